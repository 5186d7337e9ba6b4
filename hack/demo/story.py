"""What the demo does, and what it insists on seeing."""

import time
from collections.abc import Callable

from sandbox import (
    REPOSITORY,
    Object,
    Sandbox,
    SandboxError,
    condition,
    dig,
    is_true,
    load,
    name_of,
    phase,
    wait_until,
)
from sandbox.policies import manage
from sandbox.watch import Event

from .narrator import Narrator

_SLICES = ["v5e-a", "v5e-b", "v5e-c"]
_VIT = "jobset-vit"  # the TpuSliceJob that the controller makes for that JobSet
_WORKERS = 8
_FAIL_AFTER_STEP = 40
_TIMEOUT = 90.0


class Story:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._api = sandbox.api.within(None)
        self._manifests = load(sandbox.kubectl("kustomize", f"{REPOSITORY}/examples/demo").stdout)
        self._jobs = self._api.record("tsj")
        self._pods = self._api.record("pods")
        self._narrator = Narrator()
        self._heading, self._say = self._narrator.heading, self._narrator.say

    def tell(self) -> None:
        with self._jobs, self._pods:
            self._set_up()
            before = self._submit()
            failed_at = self._lose_a_host(before[1])
            self._recover(before, failed_at)
            self._finish()

    def _set_up(self) -> None:
        self._heading("Two teams share three simulated v5e 4x4 slices of four hosts each")
        for name in _SLICES:
            self._sandbox.fleet.add_pool(name, "v5e", "4x4")
        self._api.apply([obj for obj in self._manifests if name_of(obj) not in ("llama", "vit")])
        for team in ("language", "vision"):
            self._api.within(team).wait("serviceaccounts", "default")
        manage(self._api.within("vision"))
        self._api.wait_count("tpuslices", len(_SLICES), lambda s: s["status"]["state"] == "free")
        self._show_fleet()

    def _submit(self) -> list[str]:
        """Returns the slices that llama gets."""
        self._create("llama", "a TpuSliceJob")
        running = self._await("llama", "to run", lambda job: phase(job) == "Running")
        self._show_attempt(running)
        self._create("vit", "a plain JobSet")
        waiting = self._await(_VIT, "to wait", lambda job: _why(job) == "WaitingForSlices")
        message = condition(waiting.object, "Admitted")["message"]
        self._say("vit", f"{phase(waiting.object)}: {message}", waiting.time)
        return _slices(running.object)

    def _lose_a_host(self, pool: str) -> float:
        saved = self._await(
            "llama", "to save", lambda job: _progress(job)["checkpointStep"] >= _FAIL_AFTER_STEP
        )
        step = _progress(saved.object)["checkpointStep"]
        self._say("llama", f"reports a checkpoint at step {step}")
        host = self._sandbox.fleet.pools[pool][2]
        self._heading(f"Host {host.name} dies without warning")
        failed_at = time.monotonic()
        self._sandbox.faults.silence(host)
        return failed_at

    def _recover(self, before: list[str], failed_at: float) -> None:
        ended = self._await("llama", "to lose its slice", lambda job: _attempt(job, 1)["cause"])
        first = _attempt(ended.object, 1)
        self._say("llama", f"attempt 1 ends, {first['cause']}: {first['message']}", ended.time)
        _expect(first["cause"] == "SliceLost", "the lost slice to be blamed")

        again = self._await("llama", "to run again", lambda job: _attempt(job, 2)["readyAt"])
        self._show_attempt(again, f", {again.time - failed_at:.1f}s after the fault")
        (spare,) = set(_SLICES) - set(before)
        _expect(_slices(again.object) == [before[0], spare], "the spare to replace the lost slice")
        self._expect_a_whole_restart()

        restarted = self._await("llama", "to restart", lambda job: _attempt(job, 2))
        resumed = f"resumed from step {_progress(restarted.object)['checkpointStep']} "
        lines = {self._log_line(pod, "resumed from") for pod in self._workers("llama", 2)}
        _expect(all(line.startswith(resumed) for line in lines), f"{resumed!r}, not {lines}")
        self._say("llama", f'all {_WORKERS} workers log "{lines.pop()}"')
        self._show_fleet()

    def _finish(self) -> None:
        self._heading("Both jobs finish")
        status = self._await_success("llama")
        spent = f"{status['restarts']} restarts spent, {status['disruptions']} disruption forgiven"
        self._say("llama", f"Succeeded at step {status['progress']['step']}: {spent}")
        _expect((status["restarts"], status["disruptions"]) == (0, 1), "llama not to be blamed")
        self._show_attempt(self._await(_VIT, "to start", _slices))
        self._await_success(_VIT)
        self._api.within("vision").wait("jobsets", "vit", lambda found: is_true(found, "Completed"))
        self._say("vit", "Succeeded, and its JobSet is Completed")

    def _manifest(self, name: str) -> Object:
        return next(obj for obj in self._manifests if name_of(obj) == name)

    def _create(self, name: str, what: str) -> None:
        team = self._api.create(self._manifest(name))["metadata"]["namespace"]
        self._say(name, f"team {team} submits {what} for two slices: examples/demo/{name}.yaml")

    def _await(self, name: str, what: str, predicate: Callable[[Object], object]) -> Event:
        """The first time that the job was seen so, however briefly."""
        try:
            return self._jobs.wait(
                lambda event: name_of(event.object) == name and predicate(event.object),
                f"{name} {what}",
                _TIMEOUT,
            )
        except SandboxError:
            jobs = self._sandbox.kubectl("get", "tsj", "--all-namespaces", "--output=wide").stdout
            raise SandboxError(f"waited {_TIMEOUT:g}s for {name} {what}\n{jobs}") from None

    def _await_success(self, name: str) -> Object:
        job = self._await(name, "to end", lambda job: phase(job) in ("Succeeded", "Failed")).object
        _expect(phase(job) == "Succeeded", f"{name} to succeed: {job['status']['history']}")
        return dict(job["status"])

    def _workers(self, name: str, attempt: int) -> list[Object]:
        labels = {"slicegate.dev/job": name, "slicegate.dev/attempt": str(attempt)}
        return self._api.list("pods", labels)

    def _log_line(self, pod: Object, start: str) -> str:
        def find() -> str | None:
            return next((x for x in self._api.logs(pod).splitlines() if x.startswith(start)), None)

        return wait_until(find, f"{name_of(pod)} to log {start!r}", _TIMEOUT)

    def _expect_a_whole_restart(self) -> None:
        """Every old worker had stopped or been removed before the first new one was made."""
        _expect(len(self._workers("llama", 2)) == _WORKERS, f"{_WORKERS} new workers")
        first_new = self._pods.wait(lambda event: _attempt_of(event.object) == "2", "a new worker")
        earlier = self._pods.events[: self._pods.events.index(first_new)]
        old = {name_of(event.object): event for event in earlier}.values()
        _expect(all(name_of(e.object).startswith("llama-") for e in old), "no pod of vit yet")
        stopped = [e for e in old if e.type == "DELETED" or phase(e.object) == "Failed"]
        _expect(len(stopped) == len(old) == _WORKERS, "all old workers to stop first")

    def _show_attempt(self, event: Event, more: str = "") -> None:
        job = event.object
        where = " and ".join(_slices(job))
        text = f"{phase(job)}: attempt {job['status']['attempt']} on {where}{more}"
        self._say(name_of(job).removeprefix("jobset-"), text, event.time)

    def _show_fleet(self) -> None:
        states = [f"{name_of(s)} {dig(s, 'status', 'state')}" for s in self._api.list("tpuslices")]
        self._say("fleet", ", ".join(states))


def _expect(holds: object, what: str) -> None:
    if not holds:
        raise SandboxError(f"expected {what}")


def _why(job: Object) -> str:
    return str(condition(job, "Admitted").get("reason"))


def _slices(job: Object) -> list[str]:
    return list(job["status"]["history"][-1]["slices"])


def _progress(job: Object) -> Object:
    return dict(job["status"]["progress"])


def _attempt(job: Object, number: int) -> Object:
    return dict(job["status"]["history"][number - 1])


def _attempt_of(pod: Object) -> str:
    return str(pod["metadata"]["labels"]["slicegate.dev/attempt"])
