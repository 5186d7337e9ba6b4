"""How long a crashed job takes to run again: when all is quiet, and amid bulk work."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from sandbox import Controller, Object, Sandbox, dig, name_of, phase
from sandbox.watch import Recording
from sandbox.webhook import webhook

from . import bulky, gauges, report, work
from .store import Mould

_ACCELERATOR, _TOPOLOGY, _WORKERS = "v5e", "4x4", 4
_MOST_TIMES_QUIET = 3
# The flood's JobSets get Jobs, but no pods.
_SUSPEND = [{"op": "add", "path": "/spec/suspend", "value": True}]
_FIRST_SHARE, _LAST_SHARE = 0.1, 0.7  # of the bulk work that is done when a job is crashed


@dataclass(frozen=True)
class Restart:
    to_jobset: float
    to_running: float


class Probes:
    """Running jobs on slices of their own. Each is crashed three times, so none backs off."""

    def __init__(self, sandbox: Sandbox, count: int) -> None:
        self.names = [f"probe-{number}" for number in range(count)]
        self._fleet = sandbox.fleet
        self._api = sandbox.create_namespace("probes")
        for name in self.names:
            self._fleet.add_pool(name, _ACCELERATOR, _TOPOLOGY)
            self._api.create(work.job(name, _ACCELERATOR, _TOPOLOGY))
        self._api.wait_count("tsj", count, lambda job: phase(job) == "Running", timeout=120)

    def restart(self, name: str) -> Restart:
        """From a worker's crash until the next attempt has its JobSet, and all its pods running."""
        workers = self._api.list("pods", {"slicegate.dev/job": name})
        attempt = str(max(int(_attempt(worker)) for worker in workers) + 1)
        labels = {"slicegate.dev/job": name, "slicegate.dev/attempt": attempt}
        with (
            self._api.record("jobsets", labels) as jobsets,
            self._api.record("pods", labels) as pods,
        ):
            began = time.monotonic()
            self._fleet.exit_pod(workers[0], 1)
            created = jobsets.wait(bool, f"a new JobSet for {name}", gauges.TIMEOUT).time
            return Restart(created - began, _all_running_at(pods) - began)


def _attempt(pod: Object) -> str:
    return str(dig(pod, "metadata", "labels", "slicegate.dev/attempt"))


def _all_running_at(pods: Recording) -> float:
    since: dict[str, float] = {}
    while len(since) < _WORKERS:
        event = pods.wait(
            lambda event: phase(event.object) == "Running" and name_of(event.object) not in since,
            "another worker to run",
            gauges.TIMEOUT,
        )
        since[name_of(event.object)] = event.time
    return max(since.values())


def _patches(controller: Controller) -> float:
    return gauges.total(controller, "api_requests_total", 'verb="PATCH",code="200"')


def _restart_amid(
    controller: Controller, probes: Probes, first: float, last: float
) -> list[Restart]:
    """Spreads crashes over the work that takes the count of patches from `first` to `last`."""
    restarts: list[Restart] = []
    for number, name in enumerate(probes.names):
        share = _FIRST_SHARE + (_LAST_SHARE - _FIRST_SHARE) * number / len(probes.names)
        _wait_patches(controller, first + (last - first) * share)
        if _patches(controller) < last:
            restarts.append(probes.restart(name))
    return restarts


def _wait_patches(controller: Controller, count: float) -> None:
    gauges.wait_for(controller, lambda: _patches(controller) >= count, f"{count:.0f} patches")


def _report(when: str, restarts: list[Restart], quiet: list[Restart] | None = None) -> None:
    report.figure(f"restarts {when}", len(restarts))
    if not restarts:
        return
    median = statistics.median(restart.to_running for restart in restarts)
    report.figure("  median", median, "s")
    report.figure(
        "  of which until the new JobSet", statistics.median(r.to_jobset for r in restarts), "s"
    )
    report.figure("  slowest", max(restart.to_running for restart in restarts), "s")
    if quiet:
        ratio = median / statistics.median(restart.to_running for restart in quiet)
        report.figure("  median against the quiet one", ratio, "times", _MOST_TIMES_QUIET)


def measure_recovery(sandbox: Sandbox, hosts: int, jobs: int, samples: int) -> None:
    report.heading(f"Restarting a job beside {hosts:,} hosts and a flood of {jobs:,} jobs")
    slices = hosts // bulky.SLICE_HOSTS
    claimed = min(jobs, slices)
    with (
        webhook(sandbox.control_plane, "flood", "jobsets", lambda _: _SUSPEND),
        ThreadPoolExecutor(1) as aside,
    ):
        flood = sandbox.create_namespace("flood")
        node = Mould(sandbox, bulky.create_node(sandbox.api, {}))
        sandbox.api.create(work.QUEUE)
        controller, _ = gauges.start(sandbox)
        probes = Probes(sandbox, samples)

        before = _patches(controller)
        node.cast(range(hosts), watched=True)
        labelling = _restart_amid(controller, probes, before, before + hosts)
        gauges.wait_total(controller, slices, "slices", 'state="free"')
        gauges.wait_quiet(controller)

        quiet = []
        for name in probes.names:
            quiet.append(probes.restart(name))
            gauges.wait_quiet(controller)
        _report("when quiet", quiet)
        _report("while the fleet is labelled", labelling, quiet)

        before = _patches(controller)
        submitted = aside.submit(work.submit, flood, "flood", jobs)
        flooded = _restart_amid(controller, probes, before, before + claimed * bulky.SLICE_HOSTS)
        _report("in the flood", flooded, quiet)
        submitted.result()
        gauges.wait_total(controller, claimed + samples, "slices", 'state="claimed"')
        report.health(controller)
        gauges.stop(controller)
