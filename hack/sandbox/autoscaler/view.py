"""The autoscaler's picture of the cluster's pods and Nodes."""

from collections.abc import Callable

from ..client import Client
from ..objects import Object, condition, dig, name_of, phase
from ..watch import Event
from .requests import CONSUMES


class View:
    def __init__(self, api: Client) -> None:
        self.nodes: dict[str, Object] = {}
        self._pods: dict[str, Object] = {}
        self._watches = [
            api.watch("nodes", _mirror(self.nodes, name_of)),
            api.watch("pods", _mirror(self._pods, lambda pod: pod["metadata"]["uid"])),
        ]

    def close(self) -> None:
        for watch in self._watches:
            watch.close()

    def live_pods(self) -> list[Object]:
        return [pod for pod in list(self._pods.values()) if unfinished(pod)]


def unfinished(pod: Object) -> bool:
    return phase(pod) not in ("Succeeded", "Failed")


def wants_a_node(pod: Object) -> bool:
    """A pod that consumes a ProvisioningRequest waits for that instead."""
    return (
        "nodeName" not in pod["spec"]
        and "deletionTimestamp" not in pod["metadata"]
        and condition(pod, "PodScheduled").get("reason") == "Unschedulable"
        and not dig(pod, "metadata", "annotations", CONSUMES)
    )


def _mirror(store: dict[str, Object], key: Callable[[Object], str]) -> Callable[[Event], None]:
    def observe(event: Event) -> None:
        if event.type == "DELETED":
            store.pop(key(event.object), None)
        else:
            store[key(event.object)] = event.object

    return observe
