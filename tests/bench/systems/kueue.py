"""Upstream Kueue with topology-aware scheduling, set up to be as fast as it can be."""

from collections.abc import Sequence

from sandbox import Object, Pool, condition, is_true
from sandbox.hosts.nodes import TPU

from ..jobs import ACCELERATOR_SELECTOR, KUEUE, KUEUE_QUEUE, POOL_LABEL, URGENT, Job
from . import kueue_process
from .base import URGENT_PRIORITY, System

_GROUP = KUEUE
_NAME = KUEUE_QUEUE  # of the topology, the flavor and both queues
_AMPLE_QUOTA = "100M"


class Kueue(System):
    name = "kueue"
    job_kind = "jobsets"
    own_kinds = ("workloads",)

    @staticmethod
    def crds() -> list[Object]:
        return kueue_process.crds()

    def start(self) -> None:
        self._process = kueue_process.start(self.sandbox, *self._controller_account(), self.serves)
        self.pid = self._process.pid
        self._add_priority_class()
        for obj in _queue_objects():
            self.api.create(obj)
        self.api.wait("localqueues", _NAME, lambda queue: is_true(queue, "Active"), timeout=300)

    def stop(self) -> None:
        self._process.expect_running("Kueue")
        self._process.kill()

    def adopt(self, pools: Sequence[Pool]) -> None:
        """It reads hosts into its cache, and shows nothing that could be waited for."""

    def prepare(self, job: Job) -> Object:
        return job.kueue_jobset()

    def count_waiting(self) -> int:
        workloads = self.api.list("workloads")
        return sum(condition(w, "QuotaReserved").get("status") == "False" for w in workloads)


def _queue_objects() -> list[Object]:
    def resource(kind: str, name: str = _NAME, **fields: object) -> Object:
        return {
            "apiVersion": f"{_GROUP}/v1beta2",
            "kind": kind,
            "metadata": {"name": name},
        } | fields

    levels = [{"nodeLabel": POOL_LABEL}, {"nodeLabel": "kubernetes.io/hostname"}]
    covered = [TPU, "cpu"]
    quotas = [{"name": name, "nominalQuota": _AMPLE_QUOTA} for name in covered]
    queue = {
        "namespaceSelector": {},
        "preemption": {"withinClusterQueue": "LowerPriority"},
        "resourceGroups": [
            {"coveredResources": covered, "flavors": [{"name": _NAME, "resources": quotas}]}
        ],
    }
    return [
        resource("WorkloadPriorityClass", URGENT, value=URGENT_PRIORITY),
        resource("Topology", spec={"levels": levels}),
        resource(
            "ResourceFlavor", spec={"nodeLabels": ACCELERATOR_SELECTOR, "topologyName": _NAME}
        ),
        resource("ClusterQueue", spec=queue),
        resource("LocalQueue", spec={"clusterQueue": _NAME}),
    ]
