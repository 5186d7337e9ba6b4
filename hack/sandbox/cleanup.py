"""Puts a cluster back as it was, much faster than the namespace controller would."""

import contextlib

from .client import Client
from .errors import ApiError
from .objects import Object
from .waiting import wait_until

_OUR_GROUP = "slicegate.dev"
_CLUSTER_KINDS = [
    "mutatingadmissionpolicybindings",
    "mutatingadmissionpolicies",
    "validatingadmissionpolicybindings",
    "validatingadmissionpolicies",
    "validatingwebhookconfigurations",
    "mutatingwebhookconfigurations",
    "clusterrolebindings",
    "clusterroles",
    "priorityclasses",
    "namespaces",
]
# Owners come first, so that nothing is made again.
_WORKLOAD_KINDS = [
    "leaderworkersets",
    "rayjobs",
    "rayclusters",
    "deployments",
    "replicasets",
    "statefulsets",
    "cronjobs",
    "jobsets",
    "jobs",
    "pods",
    "provisioningrequests",
    "podtemplates",
]
_TIMEOUT = 120.0
_METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"


class Baseline:
    """Remembers which cluster-scoped objects exist, so that later ones can be removed."""

    def __init__(self, api: Client) -> None:
        self._api = api.within(None)
        self._kept = {_uid(obj) for kind in _CLUSTER_KINDS for obj in self._list(kind)}

    def keep(self, kind: str, name: str) -> None:
        self._kept.add(_uid(self._api.get(kind, name)))

    def restore(self) -> None:
        """Removes all workloads too. New namespaces finish terminating in the background."""
        served = self._api.transport.discover()
        ours = [f"{r.plural}.{r.group}" for r in served if r.group == _OUR_GROUP]
        workloads = [kind for kind in _WORKLOAD_KINDS if any(r.plural == kind for r in served)]
        for kind in _CLUSTER_KINDS:
            for obj in self._added(kind):
                if "deletionTimestamp" not in obj["metadata"]:
                    self._api.delete(kind, obj)
        # A namespace outlives the reset by seconds, so it must not say anything to the next test.
        for namespace in self._added("namespaces"):
            with contextlib.suppress(ApiError):
                bare = {"metadata": {"labels": None, "annotations": None}}
                self._api.patch("namespaces", namespace, bare)
        wait_until(lambda: self._purge([*ours, *workloads, "nodes"]), "an empty cluster", _TIMEOUT)
        # The plugin would take one that is still held, in any namespace, for a live controller's.
        for lease in self._api.list("leases", fields="metadata.name=slicegate"):
            with contextlib.suppress(ApiError):
                self._api.delete("leases", lease)

    def _purge(self, kinds: list[str]) -> bool:
        """True if there was nothing left to remove."""
        clean = True
        for kind in kinds:
            objects = self._list(kind)
            clean = clean and not objects
            for namespace in {obj["metadata"].get("namespace") for obj in objects}:
                with contextlib.suppress(ApiError):
                    self._api.within(namespace).delete_all(kind, grace=0)
            for obj in objects:
                if obj["metadata"].get("finalizers"):
                    with contextlib.suppress(ApiError):
                        self._api.patch(kind, obj, {"metadata": {"finalizers": None}})
        return clean

    def _added(self, kind: str) -> list[Object]:
        return [obj for obj in self._list(kind) if _uid(obj) not in self._kept]

    def _list(self, kind: str) -> list[Object]:
        transport = self._api.transport
        listing = transport.send("GET", transport.resource(kind).path(None), accept=_METADATA_ONLY)
        return list(listing.json()["items"] or [])


def _uid(obj: Object) -> str:
    return str(obj["metadata"]["uid"])
