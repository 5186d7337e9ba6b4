"""A model of GKE's slice controller, which forms slices from cubes: docs/sandbox.md."""

import contextlib
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from . import addons
from .client import Client
from .errors import ApiError, SandboxError
from .hosts import Fleet, Host, Pool
from .hosts.fleet import for_each
from .hosts.nodes import GKE
from .hosts.runs import Exit
from .objects import Object, condition, dig, name_of, timestamp
from .watch import Event, Watch

CRD = Path(__file__).with_name("slices.yaml")
KIND = "slices.accelerator.gke.io"
FINALIZER = "accelerator.gke.io/slice-finalizer"
SLICE = f"{GKE}gke-tpu-slice"
TOPOLOGY = f"{GKE}gke-tpu-topology"
CUBE_STATE = f"{GKE}gke-tpu-partition-4x4x4-state"
BLOCK = f"{GKE}gce-topology-block"
RESERVATION = f"{GKE}reservation-name"

_RETRY = "slice.gke.io/retry-on-failure"
_ACTIVE = ("ACTIVE", "ACTIVE_DEGRADED")
_TICK_SECONDS = 0.05


@dataclass
class Timing:
    """In seconds. GKE takes far longer: it probes every 5, and retries after 5 to 60."""

    formation: float = 0.2
    teardown: float = 0.2
    probe: float = 0.2
    retry: float = 0.5


@dataclass
class _Slice:
    object: Object
    hosts: list[Host]
    reason: str = ""
    due: float = 0  # of its next move, on the monotonic clock
    deaths: int = 0  # of its hosts, when it took them


@dataclass
class _Cube:
    pool: Pool
    told: str = ""  # a state that it was given, in place of what its hosts show
    shown: str = "HEALTHY"
    outcomes: list[str] = field(default_factory=list)  # of its next formations


class Slicing:
    """Acts only once it has been installed, which the first `add_cubes` does."""

    def __init__(self, api: Client, fleet: Fleet) -> None:
        self.timing = Timing()
        self.violations: list[str] = []  # what a careful scheduler never does
        self._api = api.within(None)
        self._fleet = fleet
        self._lock = threading.RLock()
        self._cubes: dict[str, _Cube] = {}
        self._slices: dict[str, _Slice] = {}  # by UID
        self._taken: dict[Host, _Slice] = {}
        self._watch: Watch | None = None
        self._thread: threading.Thread | None = None
        self._wake = threading.Event()
        self._probe_due = 0.0

    def add_cubes(
        self,
        prefix: str,
        count: int,
        *,
        block: str = "block-a",
        reservation: str = "cubes",
        install: bool = True,
    ) -> list[Pool]:
        """Adds the pools PREFIX0, PREFIX1 and so on, of 16 hosts each."""
        if install:
            self.install()
        labels = {BLOCK: block, RESERVATION: reservation}
        pools = [
            self._fleet.add_pool(f"{prefix}{n}", "tpu7x", "4x4x4", labels=labels, cube=True)
            for n in range(count)
        ]
        with self._lock:
            self._cubes |= {pool.name: _Cube(pool) for pool in pools}
        return pools

    def install(self) -> None:
        if self._watch:
            return
        addons.install_crds(self._api, CRD)
        self._watch = self._api.watch(KIND, self._on_event)
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        watch, self._watch = self._watch, None
        if watch and self._thread:
            watch.close()
            self._thread.join()

    def forget(self) -> None:
        """Removes the Slices and their CRD."""
        was_installed = self._watch is not None
        self.close()
        if was_installed:
            for found in self._api.list(KIND):
                with contextlib.suppress(ApiError):
                    self._api.patch(KIND, found, {"metadata": {"finalizers": None}})
            addons.remove_crds(self._api, CRD)
        self.timing, self.violations = Timing(), []
        self._cubes, self._slices, self._taken = {}, {}, {}

    def set_health(self, cube: str, state: str = "") -> None:
        """From the next probe on. Without a state it is again what its hosts show."""
        with self._lock:
            self._cube(cube).told = state

    def break_link(self, cube: str) -> None:
        """Its workers crash at once, and only the next probe tells why."""
        with self._lock:
            self._probe_due = time.monotonic() + self.timing.probe
            self.set_health(cube, "UNHEALTHY")
            for pod in self._fleet.kubelet.pods_on(self._cube(cube).pool.hosts):
                pod.end_containers(Exit(1, "a link is down"))

    def spoil(self, cube: str, *reasons: str) -> None:
        """Its next formations each stop at one of these reasons, such as FAILED or ACTIVATING."""
        with self._lock:
            self._cube(cube).outcomes += reasons

    def report(self, name: str, reason: str, status: str = "Unknown") -> None:
        """Shows a reason on a Slice, without anything having happened to it."""
        ready = _condition("Ready", status, reason)
        self._api.patch(KIND, name, {"status": {"conditions": [ready]}}, subresource="status")

    def _cube(self, name: str) -> _Cube:
        if name not in self._cubes:
            raise SandboxError(f"there is no cube called {name!r}")
        return self._cubes[name]

    def _cubes_of(self, hosts: Iterable[Host]) -> list[_Cube]:
        names = {_label(host, f"{GKE}gke-nodepool") for host in hosts}
        return [self._cubes[name] for name in sorted(names)]

    def _hosts_of(self, spec: Object) -> list[Host]:
        shape = spec["topology"] if spec["topology"].startswith("2x") else "4x4x4"
        key = f"{GKE}gke-tpu-partition-{shape}-id"
        hosts = [host for cube in self._cubes.values() for host in cube.pool.hosts]
        found = [host for host in hosts if _label(host, key) in spec["partitionIds"]]
        is_whole = {_label(host, key) for host in found} == set(spec["partitionIds"])
        return found if is_whole else []

    def _on_event(self, event: Event) -> None:
        found, uid = event.object, event.object["metadata"]["uid"]
        with self._lock:
            if event.type == "DELETED":
                self._note_gone(self._slices.pop(uid))
            elif uid in self._slices:
                self._slices[uid].object = found
            else:
                new = _Slice(found, self._hosts_of(found["spec"]))
                for other in self._slices.values():
                    if set(other.hosts) & set(new.hosts):
                        self.violations.append(f"{name_of(found)} overlaps {name_of(other.object)}")
                self._slices[uid] = new
        self._wake.set()

    def _note_gone(self, gone: _Slice) -> None:
        if any(holder is gone for holder in self._taken.values()):
            self.violations.append(f"{name_of(gone.object)} lost its finalizer")

    def _run(self) -> None:
        while self._watch:
            self._wake.wait(_TICK_SECONDS)
            self._wake.clear()
            with self._lock:
                try:
                    self._tick()
                except ApiError:
                    pass  # a write has met another, or the API server is restarting
                except Exception:
                    self._fleet.kubelet.record_error()
                    return

    def _tick(self) -> None:
        if time.monotonic() >= self._probe_due:
            self._probe()
            self._probe_due = time.monotonic() + self.timing.probe
        for one in self._slices.values():
            if "deletionTimestamp" in one.object["metadata"]:
                self._take_apart(one)
            elif time.monotonic() >= one.due:
                self._form(one)

    def _probe(self) -> None:
        for cube in self._cubes.values():
            state = cube.told or _state_of(cube.pool.hosts)
            if state != cube.shown:
                self._label(cube.pool.hosts, {CUBE_STATE: state})
                cube.shown = state
        for one in self._slices.values():
            if one.reason in _ACTIVE and (reason := self._health_of(one)) != one.reason:
                self._set(one, reason)

    def _health_of(self, one: _Slice) -> str:
        states = {cube.shown for cube in self._cubes_of(one.hosts)}
        if states & {"UNHEALTHY", "INCOMPLETE"} or _deaths(one.hosts) != one.deaths:
            return "FAILED"
        return "ACTIVE_DEGRADED" if "DEGRADED" in states else "ACTIVE"

    def _form(self, one: _Slice) -> None:
        retries = dig(one.object, "metadata", "annotations", _RETRY) == "true"
        if not one.reason:
            self._api.patch(KIND, one.object, {"metadata": {"finalizers": [FINALIZER]}})
            self._set(one, "SliceNotCreated")
        if one.reason == "SliceNotCreated" or (one.reason == "SliceCreationFailed" and retries):
            self._begin(one)
        if one.reason == "ACTIVATING" and time.monotonic() >= one.due:
            self._finish(one)

    def _begin(self, one: _Slice) -> None:
        if obstacle := self._obstacle(one.hosts):
            self._set(one, "SliceCreationFailed", obstacle)
            one.due = time.monotonic() + self.timing.retry
            return
        self._set(one, "ACTIVATING")
        self._taken |= dict.fromkeys(one.hosts, one)
        one.deaths, one.due = _deaths(one.hosts), time.monotonic() + self.timing.formation

    def _obstacle(self, hosts: list[Host]) -> str:
        if not hosts or _state_of(hosts) != "HEALTHY":
            return "some hosts are missing"
        if len({(_label(host, BLOCK), _label(host, RESERVATION)) for host in hosts}) > 1:
            return "the cubes are not of one block and reservation"
        return "some hosts are in another slice" if self._taken.keys() & hosts else ""

    def _finish(self, one: _Slice) -> None:
        spoilt = [cube.outcomes.pop(0) for cube in self._cubes_of(one.hosts) if cube.outcomes]
        self._set(one, spoilt[0] if spoilt else self._health_of(one))
        one.due = float("inf")
        if one.reason in _ACTIVE:
            labels = {SLICE: name_of(one.object), TOPOLOGY: one.object["spec"]["topology"]}
            self._label(one.hosts, {**labels})
            self._set(one, one.reason, labelled=True)

    def _take_apart(self, one: _Slice) -> None:
        hosts = [host for host in one.hosts if self._taken.get(host) is one]
        if one.reason not in ("DEACTIVATING", "INCOMPLETE"):
            pods = self._fleet.kubelet.pods_on([h for h in hosts if h.reachable])
            if any(not (pod.reported_ended or pod.vanished) for pod in pods):
                self.violations.append(f"{name_of(one.object)} was deleted under its pods")
            self._set(one, "DEACTIVATING")
            one.due = time.monotonic() + self.timing.teardown
        if time.monotonic() >= one.due:
            self._label(hosts, {SLICE: None, TOPOLOGY: None})
            self._taken = {host: by for host, by in self._taken.items() if by is not one}
            self._set(one, "INCOMPLETE")
            self._api.patch(KIND, one.object, {"metadata": {"finalizers": None}})
            one.due = float("inf")

    def _set(self, one: _Slice, reason: str, message: str = "", *, labelled: bool = False) -> None:
        status = (
            "True" if reason in _ACTIVE else "Unknown" if reason == "SliceNotCreated" else "False"
        )
        was_labelled = condition(one.object, "NodeLabeled").get("status") == "True"
        conditions = [
            _condition("Ready", status, reason, message),
            _condition("NodeLabeled", str(labelled or was_labelled), "NodeLabeled"),
        ]
        patch = {
            "metadata": {"uid": one.object["metadata"]["uid"]},
            "status": {"conditions": conditions},
        }
        self._api.patch(KIND, one.object, patch, subresource="status")
        one.reason = reason

    def _label(self, hosts: list[Host], labels: dict[str, str | None]) -> None:
        def patch(host: Host) -> None:
            with contextlib.suppress(ApiError):  # its Node may have gone
                self._api.patch("nodes", host.name, {"metadata": {"labels": labels}})

        for_each(hosts, patch)


def _label(host: Host, key: str) -> str:
    return str(host.manifest["metadata"]["labels"].get(key, ""))


def _deaths(hosts: list[Host]) -> int:
    return sum(host.deaths for host in hosts)


def _state_of(hosts: list[Host]) -> str:
    if not all(host.registered for host in hosts):
        return "INCOMPLETE"
    return "UNHEALTHY" if any(host.is_dead and not host.reachable for host in hosts) else "HEALTHY"


def _condition(kind: str, status: str, reason: str, message: str = "") -> Object:
    changed = {"lastTransitionTime": timestamp()}
    return {"type": kind, "status": status, "reason": reason, "message": message} | changed
