"""No queue and no controller: a bare JobSet, onto hosts that were labelled for it."""

from collections import deque
from collections.abc import Sequence

from sandbox import Object, Pool

from ..jobs import POOL_LABEL, REPLICATED_JOB, Job
from .base import System

_JOBSET = "alpha.jobset.sigs.k8s.io/"
_PIN_TAINT = {"key": f"{_JOBSET}no-schedule", "value": "true", "effect": "NoSchedule"}


class Floor(System):
    name = "floor"
    job_kind = "jobsets"

    def start(self) -> None:
        pass

    def stop(self) -> None:
        pass

    def adopt(self, pools: Sequence[Pool]) -> None:
        self._free = deque(pools)

    def prepare(self, job: Job) -> Object:
        """Labels and taints the next free slices, with one patch for each host."""
        for index in range(job.slices):
            pin = f"{self.api.namespace}_{job.name}-{REPLICATED_JOB}-{index}"
            for host in self._free.popleft().hosts:
                patch = {
                    "metadata": {"labels": {f"{_JOBSET}namespaced-job": pin}},
                    "spec": {"taints": [*host.manifest["spec"]["taints"], _PIN_TAINT]},
                }
                self.api.patch("nodes", host.name, patch)
        pinned = {f"{_JOBSET}exclusive-topology": POOL_LABEL, f"{_JOBSET}node-selector": "true"}
        return job.jobset({"annotations": pinned})

    def count_waiting(self) -> int:
        return 0
