"""Slicegate, with its default flags."""

from collections.abc import Sequence

from sandbox import Object, Pool, SandboxError, condition, dig, name_of, wait_until
from sandbox.policies import manage

from ..jobs import ACCELERATOR, URGENT, Job
from .base import System

_API_VERSION = "slicegate.dev/v1alpha1"
_START_TIMEOUT = 300.0


class Slicegate(System):
    name = "slicegate"
    job_kind = "tpuslicejobs"
    own_kinds = ("tpuslicejobs",)

    def start(self) -> None:
        self._add_priority_class()
        preemption = {"withinQueue": "LowerPriority"}
        queue = {"namespaceSelector": {}, "unlimited": True, "preemption": preemption}
        self.api.create(_resource("TpuQueue", "default", queue))
        _, kubeconfig = self._controller_account()
        self._controller = self.sandbox.controller(kubeconfig=kubeconfig)
        self._controller.start(wait=False)
        self._controller.wait_ready(_START_TIMEOUT)
        self.pid = self._controller.pid

    def stop(self) -> None:
        self._controller.stop()
        if problems := self._controller.problems():
            raise SandboxError("the controller: " + "\n".join(problems))

    def adopt(self, pools: Sequence[Pool]) -> None:
        awaited = {name for pool in pools for name in pool.names}
        with self.api.watch(
            "nodes",
            lambda event: awaited.discard(name_of(event.object)),
            {"slicegate.dev/state": "free"},
        ):
            wait_until(lambda: not awaited, "every host to be free", _START_TIMEOUT)

    def take_jobsets(self) -> None:
        manage(self.api)

    def prepare(self, job: Job) -> Object:
        if job.is_portable:
            return job.kueue_jobset()
        spec = {
            "accelerator": ACCELERATOR,
            "topology": job.shape.topology,
            "slices": job.slices,
            "template": job.pod_template(),
        }
        priority = {"priorityClassName": URGENT} if job.urgent else {}
        return _resource("TpuSliceJob", job.name, spec | priority)

    def count_waiting(self) -> int:
        jobs = self.api.list(self.job_kind)
        return sum(dig(condition(job, "Admitted"), "status") == "False" for job in jobs)


def _resource(kind: str, name: str, spec: Object) -> Object:
    return {"apiVersion": _API_VERSION, "kind": kind, "metadata": {"name": name}, "spec": spec}
