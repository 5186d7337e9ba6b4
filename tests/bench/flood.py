"""Many different jobs at once onto a large fleet, on a cluster that makes no pods."""

import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from sandbox import SandboxError, dig, name_of, wait_until
from sandbox.watch import Event

from .jobs import ACCELERATOR, LARGE, Job
from .request_counts import count_requests
from .sample import Sample
from .systems import Floor, System
from .usage import API_SERVER, CONTROLLER, CpuMeter, cpu_seconds, peak_mebibytes

_SUBMITTERS = 8
_QUIET_CORES = 0.1
_LOOKS_PER_QUIET_SPELL = 6
_TIMEOUT = 1200.0


@dataclass(frozen=True)
class Flood:
    jobs: int = 2000
    slices: int = 256
    quiet_seconds: float = 3.0

    def measure(self, system: System) -> Sample:
        """Starts and stops the system, so that its peak memory is this flood's."""
        fleet = system.sandbox.fleet
        pools = [fleet.add_pool(f"p{i}", ACCELERATOR, LARGE.topology) for i in range(self.slices)]
        start_up = CpuMeter(system)
        system.start()
        system.adopt(pools)
        self._wait_until_quiet(system)
        notes = {"API server CPU before the flood": start_up.read()[API_SERVER]}
        if system.pid:
            notes["controller CPU before the flood"] = cpu_seconds(system.pid)
        sample = self._pour(system)
        sample.notes |= notes
        system.stop()
        return sample

    def _pour(self, system: System) -> Sample:
        # The floor has no queue, so it gets only the jobs that fit.
        count = self.slices if isinstance(system, Floor) else self.jobs
        jobs = [Job(f"job-{i}", LARGE, millicores=1000 + i) for i in range(count)]
        runnable_at: dict[str, float] = {}

        def observe(event: Event) -> None:
            if event.type == "DELETED" or dig(event.object, "spec", "suspend"):
                runnable_at.pop(name_of(event.object), None)
            else:
                runnable_at.setdefault(name_of(event.object), event.time)

        requests_before = count_requests(system.api)
        with system.api.watch("jobsets", observe), ThreadPoolExecutor(_SUBMITTERS) as submitters:
            meter = CpuMeter(system)
            start = time.monotonic()
            list(submitters.map(lambda job: system.api.create(system.prepare(job)), jobs))
            notes = {"seconds to submit": time.monotonic() - start}
            wait_until(lambda: len(runnable_at) >= self.slices, "every slice's JobSet", _TIMEOUT)
            cpu, end = self._finish(system, meter, waiting=count - self.slices)
        if len(runnable_at) != self.slices:
            raise SandboxError(f"{system.name} ran {len(runnable_at)} jobs on {self.slices} slices")
        notes["seconds in the CPU window"] = end - start

        figures = {"flood-time": max(runnable_at.values()) - start, "flood-api": cpu[API_SERVER]}
        if system.pid:
            figures |= {"flood-cpu": cpu[CONTROLLER], "flood-memory": peak_mebibytes(system.pid)}
        requests = count_requests(system.api) - requests_before
        return Sample(figures, cpu, dict(requests), notes)

    def _finish(
        self, system: System, meter: CpuMeter, waiting: int
    ) -> tuple[dict[str, float], float]:
        """The CPU used, and the time, at the first quiet that leaves no job without an answer."""
        deadline = time.monotonic() + _TIMEOUT
        while True:
            self._wait_until_quiet(system)
            cpu, now = meter.read(), time.monotonic()
            if (told := system.count_waiting()) >= waiting:
                return cpu, now
            if now > deadline:
                raise SandboxError(f"{system.name} told only {told} of {waiting} jobs to wait")

    def _wait_until_quiet(self, system: System) -> None:
        """Until the controller and the API server together have used next to no CPU for a while."""
        meter = CpuMeter(system)
        readings: deque[float] = deque(maxlen=_LOOKS_PER_QUIET_SPELL + 1)
        deadline = time.monotonic() + _TIMEOUT
        while time.monotonic() < deadline:
            used = meter.read()
            readings.append(used[API_SERVER] + used.get(CONTROLLER, 0))
            lately = readings[-1] - readings[0]
            if len(readings) == readings.maxlen and lately < _QUIET_CORES * self.quiet_seconds:
                return
            time.sleep(self.quiet_seconds / _LOOKS_PER_QUIET_SPELL)
        raise SandboxError(f"{system.name} was still busy after {_TIMEOUT:g}s")
