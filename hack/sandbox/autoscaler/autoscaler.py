"""Provisions slices for unschedulable pods and ProvisioningRequests, and takes them away again."""

import math
import threading
import time
from collections.abc import Iterable
from functools import partial

from ..client import Client
from ..errors import ApiError, SandboxError
from ..hosts import Faults, Fleet, Host
from ..hosts.supply import Supply
from ..objects import Object, dig, is_true, name_of
from . import requests
from .fit import PlacedPod, fits
from .requests import UnsatisfiableError
from .templates import Templates
from .view import View, unfinished, wants_a_node

_TICK_SECONDS = 0.05
_SCALE_DOWN_DISABLED = "cluster-autoscaler.kubernetes.io/scale-down-disabled"


class Autoscaler:
    """Acts only while the fleet has a scalable pool. Requests are given as objects."""

    template_patience = 5.0  # seconds that a request's PodTemplate may be missing; GKE's are 120

    def __init__(self, api: Client, fleet: Fleet, faults: Faults) -> None:
        self._api = api.within(None)
        self._fleet = fleet
        self._faults = faults
        self._set = partial(requests.set_condition, self._api)
        self._lock = threading.Lock()
        self._view: View | None = None
        self._first_seen: dict[str, float] = {}
        self._templates = Templates()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()
        self.forget()

    def forget(self) -> None:
        """Forgets the scalable pools, and so goes back to sleep."""
        with self._lock:
            self._fleet.supplies.clear()
            self._first_seen.clear()
            self._templates = Templates()
            if self._view:
                self._view.close()
            self._view = None

    def restock(self, *pools: str) -> None:
        with self._lock:
            for supply in self._supplies_of(pools):
                supply.in_stock = True

    def sell_out(self, *pools: str) -> None:
        """A stock-out: hosts that have arrived stay, and no more slices are begun."""
        with self._lock:
            for supply in self._supplies_of(pools):
                supply.in_stock = False
                if not supply.present and not supply.has_vms:
                    supply.due = None

    def fail_request(
        self, request: Object, reason: str = "ProvisioningFailed", message: str = "told to fail"
    ) -> None:
        with self._lock:
            self._set(request, "Failed", True, reason, message)

    def expire_booking(self, request: Object) -> None:
        """BookingExpired. Its nodes go, unless they are in use or scale-down is disabled."""
        with self._lock:
            supplies = self._provided_for(request)
            self._set(request, "BookingExpired", True, "BookingExpired", "the booking has ended")
            self._remove(filter(self._idle, supplies))

    def revoke_capacity(self, request: Object) -> None:
        """What happens by itself after maxRunDurationSeconds: its nodes go, in use or not."""
        with self._lock:
            self._revoke(request, self._provided_for(request))

    def scale_down(self, *pools: str) -> list[str]:
        """Removes the idle, unbooked slices of those pools, or of all. Returns the hosts' names."""
        with self._lock:
            booked = {
                _uid(request)
                for request in requests.list_all(self._api)
                if not is_true(request, "BookingExpired") and not is_true(request, "Failed")
            }
            spare = [s for s in self._supplies_of(pools) if _uid(s.request) not in booked]
            return self._remove(filter(self._idle, spare))

    def _run(self) -> None:
        while not self._closed.wait(_TICK_SECONDS):
            with self._lock:
                try:
                    if self._fleet.supplies:
                        self._tick()
                except Exception as error:
                    # The API server may be restarting, or the ProvisioningRequest API going.
                    if not (isinstance(error, ApiError) and _passes(error)):
                        self._fleet.kubelet.record_error()
                        self._fleet.supplies.clear()

    def _tick(self) -> None:
        self._view = self._view or View(self._api)
        self._templates.learn(self._fleet.supplies, self._view.nodes)
        self._scale_up_for_pods(self._view)
        standing = [r for r in requests.list_all(self._api) if not is_true(r, "Failed")]
        unanswered = [request for request in standing if not is_true(request, "Provisioned")]
        for request in unanswered:
            try:
                self._answer(request)
            except UnsatisfiableError as error:
                self._set(request, "Failed", True, error.reason, str(error))
        wanted = set(map(_uid, standing))
        for supply in self._fleet.supplies:
            if supply.request and supply.due is not None and _uid(supply.request) not in wanted:
                self._remove([supply])
            elif supply.due is not None and supply.due <= time.monotonic():
                (self._deliver_a_host if supply.has_vms else self._create_vms)(supply)
            elif supply.request and supply.expires <= time.time():
                self._revoke(supply.request, [supply])

    def _scale_up_for_pods(self, view: View) -> None:
        """Places each waiting pod on a host that is there or on its way, else on a new slice."""
        pods = view.live_pods()
        waiting = sorted(filter(wants_a_node, pods), key=name_of)
        if not waiting:
            return
        coming = [host for s in self._fleet.supplies if s.due is not None for host in s.hosts]
        present = [host for host in list(self._fleet.kubelet.hosts.values()) if host.registered]
        nodes = {host.name: view.nodes.get(host.name, host.manifest) for host in present + coming}
        taken: list[PlacedPod] = [
            (pod, node) for pod in pods if (node := nodes.get(pod["spec"].get("nodeName")))
        ]
        for pod in waiting:
            suits = partial(fits, pod, taken=taken)
            if not any(map(suits, nodes.values())):
                for supply in self._fleet.supplies:
                    if (
                        supply.method == "pods"
                        and supply.can_scale_up
                        and suits(self._templates.of(supply))
                    ):
                        self._order(supply)
                        nodes |= {host.name: host.manifest for host in supply.hosts}
                        break
            if node := next(filter(suits, nodes.values()), None):
                taken.append((pod, node))

    def _answer(self, request: Object) -> None:
        if any(
            s.due is not None and _uid(s.request) == _uid(request) for s in self._fleet.supplies
        ):
            return
        suitable = self._suitable(request)
        if not suitable:
            return
        self._set(request, "Accepted", True, "SuccessfullyQueued", "the request is queued")
        if supply := next((s for s in suitable if s.can_scale_up), None):
            self._set(request, "Provisioned", False, "NotProvisioned", "the nodes are on their way")
            self._order(supply, request)
        else:
            message = f"no capacity is left in {suitable[0].pool}"
            self._set(request, "Provisioned", False, "ResourcePoolExhausted", message)

    def _suitable(self, request: Object) -> list[Supply]:
        """Empty while its PodTemplate may yet appear."""
        pod_set, *more = request["spec"]["podSets"]
        if more:
            raise UnsatisfiableError("MultiplePodSetsUnsupported", "only one podSet is supported")
        requests.run_seconds(request)
        name = dig(pod_set, "podTemplateRef", "name", default="")
        api = self._api.within(request["metadata"]["namespace"])
        template = api.find("podtemplates", name) if name else None
        if not template:
            since = self._first_seen.setdefault(_uid(request), time.monotonic())
            if time.monotonic() - since < self.template_patience:
                return []
            raise UnsatisfiableError("MissingPodTemplates", f"there is no PodTemplate {name!r}")
        suitable = [
            supply
            for supply in self._fleet.supplies
            if supply.method == "request"
            and pod_set["count"] <= len(supply.hosts)
            and fits(template["template"], self._templates.of(supply))
        ]
        if not suitable:
            message = f"no pool with queued provisioning fits {pod_set['count']} pods of {name!r}"
            raise UnsatisfiableError("NoQueuedNodepoolAvailable", message)
        return suitable

    def _order(self, supply: Supply, request: Object | None = None) -> None:
        supply.due, supply.request = time.monotonic() + supply.delay, request
        supply.has_vms, supply.expires = False, math.inf
        if request:
            supply.expires = time.time() + supply.delay + requests.run_seconds(request)
            for host, blank in zip(supply.hosts, supply.blank_nodes, strict=True):
                host.manifest = requests.marked_node(blank, request, supply)

    def _create_vms(self, supply: Supply) -> None:
        if request := supply.request:
            details = requests.details(request, supply)
            self._set(request, "Provisioned", True, "Provisioned", "the VMs exist", details)
        supply.has_vms, supply.due = True, time.monotonic() + supply.node_delay

    def _deliver_a_host(self, supply: Supply) -> None:
        if missing := [host for host in supply.hosts if not host.registered]:
            self._faults.restore(missing[0])
        if len(missing) <= 1:
            supply.due = None

    def _idle(self, supply: Supply) -> bool:
        def unneeded(host: Host) -> bool:
            node = self._api.find("nodes", host.name)
            pods = self._api.list("pods", fields=f"spec.nodeName={host.name}")
            protected = dig(node, "metadata", "annotations", _SCALE_DOWN_DISABLED) == "true"
            return not protected and not any(map(unfinished, pods))

        return supply.due is None and all(map(unneeded, supply.hosts))

    def _revoke(self, request: Object, supplies: list[Supply]) -> None:
        self._remove(supplies)
        self._set(request, "CapacityRevoked", True, "CapacityRevoked", "the nodes were taken back")

    def _remove(self, supplies: Iterable[Supply]) -> list[str]:
        removed = []
        for supply in list(supplies):
            removed += [host.name for host in supply.hosts if host.registered]
            self._faults.delete(supply.hosts)
            supply.due, supply.request = None, None
        return removed

    def _provided_for(self, request: Object) -> list[Supply]:
        if not is_true(self._api.get(requests.KIND, request), "Provisioned"):
            raise SandboxError(f"the request {name_of(request)} has not been provisioned")
        return [s for s in self._fleet.supplies if _uid(s.request) == _uid(request)]

    def _supplies_of(self, pools: tuple[str, ...]) -> list[Supply]:
        known = {supply.pool for supply in self._fleet.supplies}
        if unknown := sorted(set(pools) - known):
            there_are = ", ".join(sorted(known)) or "none"
            raise SandboxError(f"{unknown[0]!r} is not a scalable pool (there are: {there_are})")
        return [supply for supply in self._fleet.supplies if supply.pool in (pools or known)]


def _uid(obj: Object | None) -> str:
    return str(dig(obj, "metadata", "uid", default=""))


def _passes(error: ApiError) -> bool:
    return error.code in (0, 404, 429) or error.code >= 500
