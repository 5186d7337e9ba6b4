"""What the autoscaler expects a pool's next node to look like: like the last one that it saw."""

import copy
from collections.abc import Iterable, Mapping

from ..hosts.supply import Supply
from ..objects import Object, is_true

_IGNORED_TAINTS = (
    "node.kubernetes.io/",
    "cloud.google.com/impending-node-termination",
    "ToBeDeletedByClusterAutoscaler",
    "DeletionCandidateOfClusterAutoscaler",
    "status-taint.cluster-autoscaler.kubernetes.io/",
    "startup-taint.cluster-autoscaler.kubernetes.io/",
)


class Templates:
    def __init__(self) -> None:
        self._last_seen: dict[str, Object] = {}

    def learn(self, supplies: Iterable[Supply], nodes: Mapping[str, Object]) -> None:
        for supply in supplies:
            for node in filter(None, (nodes.get(host.name) for host in supply.hosts)):
                if is_true(node, "Ready") and not node["spec"].get("unschedulable"):
                    self._last_seen[supply.pool] = node

    def of(self, supply: Supply) -> Object:
        blank, seen = supply.blank_nodes[0], self._last_seen.get(supply.pool)
        if not seen:
            return blank
        node = copy.deepcopy(blank)
        hostname = {"kubernetes.io/hostname": blank["metadata"]["name"]}
        node["metadata"]["labels"] = seen["metadata"]["labels"] | hostname
        taints = seen["spec"].get("taints", [])
        node["spec"]["taints"] = [t for t in taints if not t["key"].startswith(_IGNORED_TAINTS)]
        return node
