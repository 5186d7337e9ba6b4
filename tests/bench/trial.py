"""One timed event, on slices and with jobs of its own."""

import contextlib
import itertools
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass

from sandbox import Object, SandboxError, wait_until

from .jobs import ACCELERATOR, SMALL, Job, Shape
from .request_counts import count_requests
from .rows import PORTABLE, SERVING
from .sample import Sample
from .systems import System
from .timeline import Timeline
from .usage import CpuMeter
from .workers import RunningSet, Workers

_numbers = itertools.count(1)


@dataclass(frozen=True)
class TrialOptions:
    # The Job controller waits a second after a pod's change, and another after its own write.
    settle_seconds: float = 2.2
    count_requests: bool = False
    trace: bool = False


class Trial:
    def __init__(self, system: System, row: str, options: TrialOptions) -> None:
        self.system = system
        self._row = row
        self._options = options
        self._prefix = f"t{next(_numbers)}"
        self._pools: list[str] = []
        if row.startswith((PORTABLE, SERVING)):
            system.take_jobsets()
        self._workers = Workers(system.api)

    def add_slices(self, shape: Shape, count: int) -> None:
        """They are new, so that no system holds an earlier trial's faults against them."""
        self._pools = [f"{self._prefix}-p{index}" for index in range(count)]
        fleet = self.system.sandbox.fleet
        self.system.adopt([fleet.add_pool(p, ACCELERATOR, shape.topology) for p in self._pools])

    def job(self, role: str, shape: Shape = SMALL, slices: int = 1, urgent: bool = False) -> Job:
        is_portable = self._row.startswith((PORTABLE, SERVING))
        return Job(f"{self._prefix}-{role}", shape, slices, urgent, is_portable=is_portable)

    def submit(self, job: Job) -> None:
        self.system.api.create(self.system.prepare(job))

    def run(self, job: Job) -> RunningSet:
        self.submit(job)
        return self._workers.wait_running(job)

    def serve(self) -> tuple[Job, RunningSet]:
        """Runs a LeaderWorkerSet of one group."""
        server = Job(f"{self._prefix}-server", is_server=True)
        self.system.api.create(server.kueue_server(1))
        return server, self._workers.wait_running(server)

    def time_scale_up(self, server: Job, old: RunningSet) -> Sample:
        api, two = self.system.api, {"spec": {"replicas": 2}}
        return self.time(lambda: api.patch("leaderworkersets", server.name, two), server, old.pods)

    def time_submission(self, job: Job) -> Sample:
        manifest = self.system.prepare(job)
        return self.time(lambda: self.system.api.create(manifest), job)

    def time(
        self,
        cause: Callable[[], object],
        job: Job,
        old: Collection[Object] = (),
        limit: float | None = None,
    ) -> Sample:
        """From just before the cause, until a watch shows a new set of the job's pods running.

        With a limit, a set that has not come by then counts as having taken that long.
        """
        api, options = self.system.api, self._options
        with contextlib.ExitStack() as stack:
            timeline = None
            if options.trace:
                timeline = stack.enter_context(contextlib.closing(Timeline(self.system)))
            requests_before = count_requests(api) if options.count_requests else None
            time.sleep(options.settle_seconds)
            meter = CpuMeter(self.system)
            start = time.monotonic()
            cause()
            if limit and not self._workers.comes_within(job, old, limit):
                return Sample({self._row: limit}, meter.read())
            end = self._workers.wait_running(job, old).since
            sample = Sample({self._row: end - start}, meter.read())
            if end < start:
                raise SandboxError(f"{job.name} ran before it had cause to")
            if requests_before is not None:
                sample.requests = dict(count_requests(api) - requests_before)
            if timeline:
                sample.timeline = timeline.lines(start, end)
        return sample

    def close(self) -> None:
        self._workers.close()
        wait_until(self._remove_workloads, "an empty namespace")
        self.system.sandbox.faults.delete(self._pools, collect_pods=False)

    def _remove_workloads(self) -> bool:
        """Owners first, without waiting for the garbage collector. True if nothing was left."""
        api = self.system.api
        kinds = ["leaderworkersets", "statefulsets"] if self.system.serves else []
        kinds += ["jobsets", self.system.job_kind, "jobs", "pods", *self.system.own_kinds]
        left = [kind for kind in dict.fromkeys(kinds) if api.list(kind)]
        for kind in left:
            api.delete_all(kind, grace=0 if kind == "pods" else None)  # a host may be silent
        return not left
