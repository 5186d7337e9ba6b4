"""A small Kubernetes client. It shares no code with the controller's, and so no bugs."""

import copy
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal, Self

import yaml

from .credentials import Access
from .errors import ApiError
from .objects import Object, dig, name_of
from .transport import Query, Transport
from .waiting import DEFAULT_TIMEOUT, wait_until
from .watch import Event, Recording, Watch

Objects = list[Object]
Labels = Mapping[str, str] | str | None
Manifest = Object | Objects | Path | str
PatchKind = Literal["merge", "strategic-merge", "json"]

_MOST_OBJECTS_DESCRIBED = 12


def load(manifest: Manifest) -> Objects:
    """The objects in a YAML file or text."""
    if isinstance(manifest, Path):
        manifest = manifest.read_text()
    if isinstance(manifest, str):
        loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
        return [document for document in yaml.load_all(manifest, loader) if document]
    return manifest if isinstance(manifest, list) else [manifest]


class Client:
    """Works in one namespace. Kinds are named as for kubectl; objects by name or as themselves."""

    def __init__(self, access: Access, namespace: str | None = "default") -> None:
        self.transport = Transport(access)
        self.namespace = namespace

    def within(self, namespace: str | None) -> Self:
        """The same connection in another namespace; None lists and watches all of them."""
        other = copy.copy(self)
        other.namespace = namespace
        return other

    def get(self, kind: str, target: Object | str) -> Object:
        return dict(self.transport.send("GET", self._path(kind, target)).json())

    def find(self, kind: str, target: Object | str) -> Object | None:
        try:
            return self.get(kind, target)
        except ApiError as error:
            if error.reason != "NotFound":
                raise
            return None

    def list(self, kind: str, labels: Labels = None, fields: str | None = None) -> Objects:
        query = _selection(labels, fields)
        return list(self.transport.send("GET", self._path(kind), query=query).json()["items"])

    def logs(self, pod: Object | str, container: str | None = None) -> str:
        path = self._path("pods", pod, "log")
        response = self.transport.send("GET", path, query={"container": container})
        return response.data.decode(errors="replace")

    def create(self, obj: Object, *, dry_run: bool = False) -> Object:
        query = {"fieldValidation": "Strict", "dryRun": "All" if dry_run else None}
        return dict(self.transport.send("POST", self._collection(obj), obj, query=query).json())

    def apply(self, manifest: Manifest) -> Objects:
        """Server-side apply."""
        return [
            self.transport.send(
                "PATCH",
                f"{self._collection(obj)}/{name_of(obj)}",
                obj,
                query={"fieldManager": "sandbox", "force": "true", "fieldValidation": "Strict"},
                content_type="application/apply-patch+yaml",
            ).json()
            for obj in load(manifest)
        ]

    def patch(
        self,
        kind: str,
        target: Object | str,
        patch: Object | Objects,
        *,
        subresource: str = "",
        how: PatchKind = "merge",
    ) -> Object:
        path = self._path(kind, target, subresource)
        content_type = f"application/{how}-patch+json"
        return dict(self.transport.send("PATCH", path, patch, content_type=content_type).json())

    def update(self, kind: str, target: Object | str, change: Callable[[Object], None]) -> Object:
        """Reads, calls `change` and writes, again if someone else wrote in between."""
        while True:
            obj = self.get(kind, target)
            change(obj)
            try:
                return dict(self.transport.send("PUT", self._path(kind, target), obj).json())
            except ApiError as error:
                if error.reason != "Conflict":
                    raise

    def delete(
        self,
        kind: str,
        target: Object | str,
        *,
        grace: int | None = None,
        propagation: str = "Background",
    ) -> bool:
        """False if it was gone already. Given an object, never deletes a successor of that name."""
        options: Object = {"gracePeriodSeconds": grace, "propagationPolicy": propagation}
        if uid := dig(target, "metadata", "uid"):
            options["preconditions"] = {"uid": uid}
        try:
            self.transport.send("DELETE", self._path(kind, target), options)
        except ApiError as error:
            if error.reason not in ("NotFound", "Conflict"):
                raise
            return False
        return True

    def delete_all(self, kind: str, labels: Labels = None, *, grace: int | None = None) -> None:
        options = {"gracePeriodSeconds": grace, "propagationPolicy": "Background"}
        self.transport.send("DELETE", self._path(kind), options, query=_selection(labels, None))

    def evict(self, pod: Object | str, *, grace: int | None = None) -> None:
        eviction = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": name_of(pod)},
            "deleteOptions": {
                "gracePeriodSeconds": grace,
                "preconditions": {"uid": dig(pod, "metadata", "uid")},
            },
        }
        self.transport.send("POST", self._path("pods", pod, "eviction"), eviction)

    def watch(
        self,
        kind: str,
        on_event: Callable[[Event], None],
        labels: Labels = None,
        fields: str | None = None,
    ) -> Watch:
        return Watch(self.transport, self._path(kind), _selection(labels, fields), on_event)

    def record(self, kind: str, labels: Labels = None, fields: str | None = None) -> Recording:
        return Recording(self.transport, self._path(kind), _selection(labels, fields))

    def wait(
        self,
        kind: str,
        target: Object | str,
        predicate: Callable[[Object], object] = bool,
        what: str = "",
        timeout: float = DEFAULT_TIMEOUT,
    ) -> Object:
        """Returns the object once it exists and satisfies the predicate."""
        __tracebackhide__ = True
        return wait_until(
            lambda: obj if (obj := self.find(kind, target)) and predicate(obj) else None,
            f"{kind} {name_of(target)} {what}".strip(),
            timeout,
            lambda: _describe([self.find(kind, target)]),
        )

    def wait_gone(self, kind: str, target: Object | str, timeout: float = DEFAULT_TIMEOUT) -> None:
        """Given an object, a successor of the same name counts as gone."""
        __tracebackhide__ = True
        uid = dig(target, "metadata", "uid")
        wait_until(
            lambda: not (obj := self.find(kind, target)) or uid not in (None, _uid(obj)),
            f"{kind} {name_of(target)} to go",
            timeout,
            lambda: _describe([self.find(kind, target)]),
        )

    def wait_count(
        self,
        kind: str,
        count: int,
        predicate: Callable[[Object], object] = bool,
        labels: Labels = None,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> Objects:
        """Waits until exactly `count` objects satisfy the predicate, and returns them."""
        __tracebackhide__ = True
        matching: Objects = []

        def reached() -> bool:
            matching[:] = filter(predicate, self.list(kind, labels))
            return len(matching) == count

        def explain() -> str:
            return f"{len(matching)} match, out of:\n{_describe([*self.list(kind, labels)])}"

        wait_until(reached, f"{count} matching {kind}", timeout, explain)
        return matching

    def _path(self, kind: str, target: Object | str = "", subresource: str = "") -> str:
        namespace = dig(target, "metadata", "namespace", default=self.namespace)
        return self.transport.resource(kind).path(namespace, name_of(target), subresource)

    def _collection(self, obj: Object) -> str:
        group, _, version = obj["apiVersion"].rpartition("/")
        namespace = dig(obj, "metadata", "namespace", default=self.namespace)
        return self.transport.resource(f"{obj['kind']}.{version}.{group}").path(namespace)


def _uid(obj: Object) -> str:
    return str(obj["metadata"]["uid"])


def _selection(labels: Labels, fields: str | None) -> Query:
    if isinstance(labels, Mapping):
        labels = ",".join(f"{key}={value}" for key, value in labels.items())
    return {"labelSelector": labels, "fieldSelector": fields}


def _describe(objects: list[Object | None]) -> str:
    def summary(obj: Object) -> Object:
        kept = ("labels", "deletionTimestamp", "finalizers")
        metadata = {key: obj["metadata"][key] for key in kept if key in obj["metadata"]}
        return metadata | {"status": obj.get("status")}

    shown = {name_of(obj): summary(obj) for obj in objects[:_MOST_OBJECTS_DESCRIBED] if obj}
    return yaml.safe_dump(shown, default_flow_style=None, width=160) if shown else "(none exists)"
