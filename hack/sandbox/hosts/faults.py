"""What goes wrong with TPU hosts on GKE, as the API shows it."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Literal

from ..client import Client
from ..errors import SandboxError
from ..objects import condition
from .edits import Edits
from .fleet import Fleet, Target, boot_status, for_each
from .host import Host
from .nodes import GKE, TPU, parse_taint, ready_condition
from .runs import Exit

Workers = Literal["die", "freeze", "run"]

_NOT_READY = "node.kubernetes.io/not-ready"
_UNREACHABLE = "node.kubernetes.io/unreachable"
_UNSCHEDULABLE = "node.kubernetes.io/unschedulable"
_ACTIVE_MAINTENANCE = f"{GKE}active-node-maintenance"
_SCHEDULED_MAINTENANCE = f"{GKE}scheduled-maintenance-time"

_MAINTENANCE_GRACE = 300
_DRAIN_GRACE = 3600
_LOOK_AGAIN_SECONDS = 0.02
_MOST_AT_ONCE = 256


class _CancelledError(Exception):
    pass


class Faults:
    """A fault shows in the API when its method returns. If it goes on, a future tells its end."""

    def __init__(self, api: Client, fleet: Fleet) -> None:
        self._api = api
        self._fleet = fleet
        self._kubelet = fleet.kubelet
        self._edits = Edits(api)
        self._added_taints: defaultdict[Host, set[str]] = defaultdict(set)
        self._cancelled = threading.Event()
        self._background = ThreadPoolExecutor(_MOST_AT_ONCE)

    def preempt(self, target: Target, *, grace: float = 15, remove: bool = True) -> Future[None]:
        """Spot preemption: the hosts shut down, pods get at most `grace`, then the Nodes go."""
        hosts = self._present(target)
        for_each(hosts, lambda host: self._not_ready(host, "node is shutting down"))
        for host in hosts:
            host.shutdown_grace = grace
        for pod in self._kubelet.pods_on(hosts):
            pod.wake()

        def finish() -> None:
            self._await_pods(hosts)
            if remove:
                self.delete(host for host in hosts if host.shutdown_grace is not None)

        return self._later(finish)

    def announce_maintenance(self, target: Target, in_seconds: float = 3600) -> None:
        """Label the hosts with the time of a coming maintenance."""
        labels = {_SCHEDULED_MAINTENANCE: str(int(time.time() + in_seconds))}
        for_each(self._present(target), lambda host: self._edits.node(host, labels=labels))

    def start_maintenance(self, target: Target) -> Future[None]:
        """Graceful termination for maintenance: label, taint and evict. The Nodes stay."""
        hosts = self._present(target)
        taint = f"{GKE}impending-node-termination:NoSchedule"
        for_each(hosts, lambda h: self._taint(h, taint, labels={_ACTIVE_MAINTENANCE: "ONGOING"}))
        for host in hosts:
            for pod in self._edits.evict_pods(host, _MAINTENANCE_GRACE):
                self._api.delete("pods", pod)

        def finish() -> None:
            self._await_pods(hosts)
            for host in hosts:
                if host.registered and self._added_taints[host]:
                    self._edits.node(host, labels={_ACTIVE_MAINTENANCE: "terminating"})

        return self._later(finish)

    def mark_for_scale_down(self, target: Target) -> None:
        """Add the taint with which the autoscaler marks hosts that it is about to delete."""
        self.taint(target, f"ToBeDeletedByClusterAutoscaler={int(time.time())}:NoSchedule")

    def taint(self, target: Target, taint: str = "sandbox/fault:NoExecute") -> None:
        """Add a taint. If it is NoExecute, Kubernetes evicts the pods that do not tolerate it."""
        for_each(self._present(target), lambda host: self._taint(host, taint))

    def cordon(self, target: Target) -> None:
        """Mark the hosts unschedulable."""
        taint = f"{_UNSCHEDULABLE}:NoSchedule"
        for_each(
            self._present(target), lambda h: self._edits.node(h, taints=[taint], unschedulable=True)
        )

    def drain(self, target: Target) -> None:
        """Cordon the hosts and evict their pods, but for those that a disruption budget guards."""
        hosts = self._present(target)
        self.cordon(hosts)
        for_each(hosts, lambda host: self._edits.evict_pods(host, _DRAIN_GRACE))

    def lose_chips(self, target: Target, chips: int = 1) -> None:
        """Make chips unallocatable. The hosts stay Ready and their pods run on."""

        def lose(host: Host) -> None:
            left = int(host.manifest["status"]["capacity"].get(TPU, 0)) - chips
            if left < 0 or chips < 1:
                raise SandboxError(f"{host.name} cannot lose {chips} of its {left + chips} chips")
            self._edits.node_status(host, {"allocatable": {TPU: str(left)}})

        for_each(self._present(target), lose)

    def silence(self, target: Target, workers: Workers = "die", *, noticed: bool = True) -> None:
        """A host error: the kubelet stops, and nothing about its pods is ever confirmed.

        With `noticed=False` the Node still looks Ready, as it does for the first minute on a real
        cluster; call again to have it noticed.
        """
        hosts = self._present(target)
        self._cut_off(hosts, workers)
        if noticed:
            for_each(hosts, lambda host: self._miss(host, evict=True))

    def lose_heartbeats(self) -> None:
        """Cut every host off from the control plane. Workers run on, and nothing is evicted."""
        hosts = [host for host in self._kubelet.hosts.values() if host.registered]
        self._cut_off(hosts, "run")
        for_each(hosts, lambda host: self._miss(host, evict=False))

    def blip(self, target: Target, seconds: float = 5) -> Future[None]:
        """Turn the hosts NotReady for a while. Their workers are untouched."""
        hosts = self._present(target)
        for_each(hosts, lambda host: self._not_ready(host, "PLEG is not healthy"))

        def recover(host: Host) -> None:
            if host.registered and host.reachable and host.shutdown_grace is None:
                self._edits.node_status(host, {"conditions": [ready_condition()]})
                self._edits.node(host, untaint=[_NOT_READY])

        def finish() -> None:
            self._pause(seconds)
            for_each(hosts, recover)

        return self._later(finish)

    def delete(self, target: Target, *, collect_pods: bool = True) -> None:
        """Delete the machines and their Nodes without warning.

        GKE then removes their pods. With `collect_pods=False` that is left to Kubernetes, which
        takes about a minute.
        """
        hosts = [host for host in self._hosts(target) if host.registered]
        self._cut_off(hosts, "die")
        for host in hosts:
            host.registered = False
            self._added_taints.pop(host, None)
        for_each(hosts, lambda host: self._api.delete("nodes", host.name))
        if collect_pods:
            for_each(hosts, self._edits.collect_pods)

    def restore(self, target: Target) -> None:
        """Bring deleted hosts back under their names, without what was patched onto them."""
        hosts = [host for host in self._hosts(target) if not host.registered]
        for_each(hosts, self._fleet.register)
        self._reconnect(hosts)

    def repair(self, target: Target, *, collect_pods: bool = True) -> None:
        """Auto-repair: the same names come back with new UIDs."""
        hosts = self._hosts(target)
        self.delete(hosts, collect_pods=collect_pods)
        self.restore(hosts)

    def reboot(self, target: Target) -> None:
        """The same Nodes come back with new boot IDs. Their containers have died."""
        hosts = self._present(target)
        self._cut_off(hosts, "die")
        for_each(hosts, lambda host: self._edits.node_status(host, boot_status()))
        self.heal(hosts)

    def heal(self, target: Target) -> None:
        """Undo every fault, and restore the hosts that are gone."""

        def heal(host: Host) -> None:
            status: dict[str, object] = {"allocatable": host.manifest["status"]["allocatable"]}
            if condition(self._api.get("nodes", host.name), "Ready")["status"] != "True":
                status["conditions"] = [ready_condition()]
            self._edits.node_status(host, status)
            self._edits.node(
                host,
                labels={_ACTIVE_MAINTENANCE: None, _SCHEDULED_MAINTENANCE: None},
                untaint={
                    _NOT_READY,
                    _UNREACHABLE,
                    _UNSCHEDULABLE,
                    *self._added_taints.pop(host, ()),
                },
                unschedulable=False,
            )

        hosts = self._hosts(target)
        present = [host for host in hosts if host.registered]
        for host in present:
            host.shutdown_grace = None
        for_each(present, heal)
        self._reconnect(present)
        self.restore(hosts)

    def cancel(self) -> None:
        """Abandons what the faults so far had still to do."""
        self._cancelled.set()
        self._background.shutdown()
        self._cancelled.clear()
        self._background = ThreadPoolExecutor(_MOST_AT_ONCE)
        self._added_taints.clear()

    def _hosts(self, target: Target) -> list[Host]:
        """A caller may have seen a Node before the reply to its creation has come."""
        hosts = self._fleet.hosts(target)
        for host in hosts:
            with host.registering:
                pass
        return hosts

    def _present(self, target: Target) -> list[Host]:
        hosts = self._hosts(target)
        if gone := [host.name for host in hosts if not host.registered]:
            raise SandboxError(f"deleted, and to be restored first: {', '.join(gone)}")
        return hosts

    def _taint(self, host: Host, taint: str, labels: dict[str, str] | None = None) -> None:
        self._added_taints[host].add(parse_taint(taint)["key"])
        self._edits.node(host, taints=[taint], labels=labels)

    def _not_ready(self, host: Host, message: str) -> None:
        ready = ready_condition("False", "KubeletNotReady", message)
        self._edits.node_status(host, {"conditions": [ready]})
        self._edits.node(host, taints=[f"{_NOT_READY}:NoSchedule", f"{_NOT_READY}:NoExecute"])

    def _miss(self, host: Host, *, evict: bool) -> None:
        """The node lifecycle controller's part. It evicts nothing when all hosts are missing."""
        ready = ready_condition(
            "Unknown", "NodeStatusUnknown", "Kubelet stopped posting node status."
        )
        self._edits.node_status(host, {"conditions": [ready]})
        effects = ["NoSchedule", "NoExecute"] if evict else ["NoSchedule"]
        self._edits.node(
            host, taints=[f"{_UNREACHABLE}:{e}" for e in effects], untaint=[_NOT_READY]
        )
        self._edits.pods_unready(host)

    def _cut_off(self, hosts: list[Host], workers: Workers) -> None:
        for host in hosts:
            host.reachable, host.is_dead = False, workers == "die"
            host.deaths += host.is_dead
        for pod in self._kubelet.pods_on(hosts):
            pod.set_frozen(workers == "freeze")
            if workers == "die":
                pod.end_containers(Exit(255, reason="Unknown"))

    def _reconnect(self, hosts: list[Host]) -> None:
        for host in hosts:
            host.reachable = True
        for pod in self._kubelet.pods_on(hosts):
            pod.set_frozen(False)

    def _await_pods(self, hosts: list[Host]) -> None:
        """Until those that are there now have ended, or their kubelet can no longer tell."""
        pods = self._kubelet.pods_on(hosts)
        while pods := [
            p for p in pods if p.host.reachable and not (p.reported_ended or p.vanished)
        ]:
            self._pause(_LOOK_AGAIN_SECONDS)

    def _pause(self, seconds: float) -> None:
        if self._cancelled.wait(seconds):
            raise _CancelledError

    def _later(self, action: Callable[[], None]) -> Future[None]:
        def guarded() -> None:
            try:
                action()
            except _CancelledError:
                pass
            except Exception:
                self._kubelet.record_error()
                raise

        return self._background.submit(guarded)
