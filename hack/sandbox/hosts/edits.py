"""Writes to Nodes and Pods what GKE's and Kubernetes' own controllers would."""

from collections.abc import Collection, Mapping, Sequence

from ..client import Client
from ..errors import ApiError
from ..objects import Object, phase, timestamp
from .host import Host
from .nodes import parse_taint
from .pod import patch_status


class Edits:
    def __init__(self, api: Client) -> None:
        self._api = api

    def node(
        self,
        host: Host,
        *,
        labels: Mapping[str, str | None] | None = None,
        taints: Sequence[str] = (),
        untaint: Collection[str] = (),
        unschedulable: bool | None = None,
    ) -> None:
        """One write, which keeps what others have set. A label of None is removed."""
        added = [parse_taint(taint) for taint in taints]
        for taint in added:
            if taint["effect"] == "NoExecute":
                taint["timeAdded"] = timestamp()

        def change(node: Object) -> None:
            merged = {**node["metadata"].get("labels", {}), **(labels or {})}
            node["metadata"]["labels"] = {k: v for k, v in merged.items() if v is not None}
            kept = [t for t in node["spec"].get("taints", []) if t["key"] not in untaint]
            node["spec"]["taints"] = list(
                {(t["key"], t["effect"]): t for t in kept + added}.values()
            )
            if unschedulable is not None:
                node["spec"]["unschedulable"] = unschedulable

        self._api.update("nodes", host.name, change)

    def node_status(self, host: Host, status: Object) -> None:
        patch = {"status": status}
        self._api.patch("nodes", host.name, patch, subresource="status", how="strategic-merge")

    def pods(self, host: Host) -> list[Object]:
        return self._api.within(None).list("pods", fields=f"spec.nodeName={host.name}")

    def pods_unready(self, host: Host) -> None:
        unready = {"type": "Ready", "status": "False", "lastTransitionTime": timestamp()}
        for pod in self.pods(host):
            if phase(pod) == "Running":
                patch_status(self._api, pod, {"conditions": [unready]})

    def evict_pods(self, host: Host, longest_grace: int) -> list[Object]:
        """Returns the pods that a disruption budget protects."""
        protected = []
        for pod in self.pods(host):
            grace = min(pod["spec"]["terminationGracePeriodSeconds"], longest_grace)
            try:
                self._api.evict(pod, grace=grace)
            except ApiError as error:
                if error.code == 429:
                    protected.append(pod)
                elif error.code not in (404, 409):
                    raise
        return protected

    def collect_pods(self, host: Host) -> None:
        """What GKE does with the pods of a Node that is gone."""
        disruption = {
            "type": "DisruptionTarget",
            "status": "True",
            "reason": "DeletionByGCPControllerManager",
            "message": "GCPControllerManager: node no longer exists",
            "lastTransitionTime": timestamp(),
        }
        for pod in self.pods(host):
            if phase(pod) not in ("Succeeded", "Failed"):
                patch_status(self._api, pod, {"phase": "Failed", "conditions": [disruption]})
            self._api.delete("pods", pod, grace=0)
