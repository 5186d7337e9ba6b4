"""Node Leases, renewed as kubelets do, and the real controller that watches them."""

import contextlib
import threading
import time
from collections.abc import Iterator
from datetime import UTC, datetime

from .control_plane import ControlPlane
from .hosts.fleet import Fleet
from .hosts.host import Host

_NAMESPACE = "kube-node-lease"
_RENEWAL_SECONDS = 10


class Heartbeats:
    def __init__(self, plane: ControlPlane, fleet: Fleet) -> None:
        self.paused: set[str] = set()  # hosts that renew nothing, though their kubelets work
        self.clock_offsets: dict[str, float] = {}
        self._api = plane.api.within(_NAMESPACE)
        self._fleet = fleet
        self._renewed: dict[Host, float] = {}

    def renew(self, host: Host, seconds_ago: float = 0) -> None:
        offset = self.clock_offsets.get(host.name, 0) - seconds_ago
        moment = datetime.fromtimestamp(time.time() + offset, UTC)
        self._renewed[host] = time.monotonic()
        self._api.apply(
            {
                "apiVersion": "coordination.k8s.io/v1",
                "kind": "Lease",
                "metadata": {"name": host.name},
                "spec": {
                    "holderIdentity": host.name,
                    "leaseDurationSeconds": 4 * _RENEWAL_SECONDS,
                    "renewTime": f"{moment:%Y-%m-%dT%H:%M:%S.%f}Z",
                },
            }
        )

    def renew_due(self) -> None:
        for host in list(self._fleet.kubelet.hosts.values()):
            is_due = time.monotonic() >= self._renewed.get(host, 0) + _RENEWAL_SECONDS
            if is_due and host.registered and host.reachable and host.name not in self.paused:
                self.renew(host)

    def remove_leases(self) -> None:
        self._api.delete_all("leases")


@contextlib.contextmanager
def heartbeats(plane: ControlPlane, fleet: Fleet) -> Iterator[Heartbeats]:
    """Within it, a host that is silenced with `noticed=False` is missed as on a real cluster."""
    beats, ended = Heartbeats(plane, fleet), threading.Event()

    def keep_renewing() -> None:
        while not ended.wait(0.1):
            beats.renew_due()

    beats.renew_due()
    thread = threading.Thread(target=keep_renewing, daemon=True)
    thread.start()
    controller = plane.start_node_lifecycle_controller()
    try:
        yield beats
        controller.expect_running("the node lifecycle controller")
    finally:
        controller.kill()
        ended.set()
        thread.join()
        beats.remove_leases()
