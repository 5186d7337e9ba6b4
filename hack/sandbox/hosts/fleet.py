"""Pools of simulated hosts, and the pods on them."""

import uuid
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Unpack, get_args

from ..client import Client
from ..credentials import Authority
from ..errors import SandboxError
from ..objects import Object, dig, name_of, phase
from ..waiting import wait_until
from ..workspace import Workspace
from .behavior import ORDINARY, Behavior, Rule
from .container import Container
from .container_log import ContainerLog
from .host import Host, Pool
from .kubelet import Kubelet
from .logs import LogServer
from .nodes import CPU_MACHINE, Machine, PoolOptions, node_manifest, ready_condition, tpu_machine
from .pod import Pod
from .runs import Exit
from .runtime import Runtime
from .supply import Method, Supply

Target = Pool | Host | str | Iterable[Pool | Host | str]

_PARALLEL_REQUESTS = 8


def for_each(hosts: Iterable[Host], action: Callable[[Host], object]) -> None:
    with ThreadPoolExecutor(_PARALLEL_REQUESTS) as threads:
        list(threads.map(action, hosts))


def boot_status() -> Object:
    return {"conditions": [ready_condition()], "nodeInfo": {"bootID": str(uuid.uuid4())}}


class Fleet:
    def __init__(self, api: Client, workspace: Workspace, authority: Authority) -> None:
        self.pools: dict[str, Pool] = {}
        self.supplies: list[Supply] = []
        self.runtime = Runtime(api, workspace)
        self.kubelet = Kubelet(api, self.runtime)
        self._api = api
        self.log_server = LogServer(authority, self.kubelet.find)

    def close(self) -> None:
        self.kubelet.close()
        self.log_server.close()

    def add_pool(
        self,
        name: str,
        accelerator: str = "v5e",
        topology: str = "4x4",
        *,
        hosts: int | None = None,
        chips_per_host: int | None = None,
        **options: Unpack[PoolOptions],
    ) -> Pool:
        """Registers NAME-0, NAME-1 and so on: one slice's worth, unless `hosts` says otherwise."""
        machine, slice_hosts = tpu_machine(accelerator, topology, chips_per_host)
        return self._add(name, machine, slice_hosts if hosts is None else hosts, options)

    def add_scalable_pool(
        self,
        name: str,
        accelerator: str = "v5e",
        topology: str = "4x4",
        *,
        method: Method = "pods",
        delay: float = 0,
        node_delay: float = 0,
        in_stock: bool = True,
        hosts: int | None = None,
        chips_per_host: int | None = None,
        **options: Unpack[PoolOptions],
    ) -> Pool:
        """A pool without nodes. A slice's VMs exist `delay` seconds after it is wanted, and their
        Nodes `node_delay` seconds after that.

        A single-host pool grows by one host at a time, up to `hosts`.
        """
        if method not in get_args(Method):
            raise SandboxError(f"{method!r} is not a method; try pods or request")
        if method == "request":
            options.setdefault("capacity", "queued")
        machine, size = tpu_machine(accelerator, topology, chips_per_host)
        if size > 1 and hosts not in (None, size):
            raise SandboxError(f"a {topology} pool scales from 0 to {size} hosts, not to {hosts}")
        pool = self._declare(name, machine, size if hosts is None else hosts, options)
        for first in range(0, len(pool.hosts), size):
            members = pool.hosts[first : first + size]
            blank_nodes = [host.manifest for host in members]
            self.supplies.append(
                Supply(name, members, blank_nodes, method, delay, node_delay, in_stock)
            )
        return pool

    def add_cpu_pool(self, name: str, hosts: int = 1, **options: Unpack[PoolOptions]) -> Pool:
        return self._add(name, CPU_MACHINE, hosts, options)

    def hosts(self, target: Target) -> list[Host]:
        """A name is a pool's or a host's."""
        if isinstance(target, Host):
            return [target]
        if isinstance(target, Pool):
            return list(target.hosts)
        if not isinstance(target, str):
            return [host for part in target for host in self.hosts(part)]
        if found := self.pools.get(target) or self.kubelet.hosts.get(target):
            return self.hosts(found)
        known = ", ".join(self.pools) or "none"
        raise SandboxError(f"there is no pool or host called {target!r} (pools: {known})")

    def register(self, host: Host) -> None:
        """Creates the Node of a freshly made machine."""
        host.reachable, host.shutdown_grace = True, None
        with host.registering:
            self._api.create(host.manifest | {"status": host.manifest["status"] | boot_status()})
            host.registered = True

    def behave(
        self,
        pods: str = "*",
        *,
        namespace: str = "*",
        host: str = "*",
        labels: Mapping[str, str] | None = None,
        **behavior: Unpack[Behavior],
    ) -> Rule:
        """Applies to present and future pods, on top of earlier rules, until it is cancelled."""
        _refuse_unknown(behavior, ORDINARY)
        rule = Rule(behavior, pods, namespace, host, labels or {}, self.kubelet.remove_rule)
        self.kubelet.add_rule(rule)
        return rule

    def exit_pod(
        self,
        pod: Object,
        code: int = 0,
        message: str = "",
        *,
        container: str | None = None,
        reason: str = "",
    ) -> None:
        """Ends the pod's main containers, or the one named, as soon as they have started."""

        def chosen(candidate: Container) -> bool:
            return candidate.name == container if container else candidate.role == "main"

        name, found = name_of(pod), self._on_host(pod)
        containers = list(filter(chosen, found.containers))
        if not containers:
            raise SandboxError(f"pod {name} has no container called {container!r}")
        wait_until(lambda: all(c.run for c in containers), f"the containers of {name} to start")
        found.end_containers(Exit(code, message, reason), chosen)

    def log_of(self, pod: Object, container: str | None = None) -> ContainerLog:
        """Of the pod's first main container, or the one named, to write to or rotate."""
        mains = [c for c in self._on_host(pod).containers if c.role == "main"]
        chosen = next(c for c in mains if container in (None, c.name))
        return wait_until(lambda: chosen.run, f"{name_of(pod)} to start").log

    def evict_under_pressure(self, pod: Object, resource: str = "memory", using: str = "") -> None:
        """The kubelet's eviction when its host runs low. `using` is more than the pod requested."""
        found = self._on_host(pod)
        message = f"The node was low on resource: {resource}. "
        message += "Threshold quantity: 100Mi, available: 12Mi. "
        if using:
            container = pod["spec"]["containers"][0]
            request = dig(container, "resources", "requests", resource, default="0")
            message += f"Container {container['name']} was using {using}, request is {request}, "
            message += f"has larger consumption of {resource}. "
        found.evict(message)

    def forget_pools(self) -> None:
        """Ends all processes, rules and volumes. The Nodes and Pods are left to the caller."""
        self.pools.clear()
        self.kubelet.forget_everything()
        self.runtime.erase_volumes()

    def _on_host(self, pod: Object) -> Pod:
        name = name_of(pod)
        if phase(pod) in ("Succeeded", "Failed"):
            raise SandboxError(f"pod {name} has ended already")
        return wait_until(lambda: self.kubelet.by_uid(pod["metadata"]["uid"]), f"{name} on a host")

    def _declare(self, name: str, machine: Machine, count: int, options: PoolOptions) -> Pool:
        _refuse_unknown(options, PoolOptions.__annotations__)
        if name in self.pools:
            raise SandboxError(f"there is a pool called {name!r} already")
        if count < 1:
            raise SandboxError("a pool needs at least one host")
        port = self.log_server.server_port
        manifests = [node_manifest(name, index, machine, options, port) for index in range(count)]
        pool = Pool(name, [Host(name_of(manifest), manifest) for manifest in manifests])
        self.kubelet.hosts.update({host.name: host for host in pool.hosts})
        self.pools[name] = pool
        return pool

    def _add(self, name: str, machine: Machine, count: int, options: PoolOptions) -> Pool:
        pool = self._declare(name, machine, count, options)
        try:
            for_each(pool.hosts, self.register)
        except SandboxError:
            del self.pools[name]
            for host in pool.hosts:
                del self.kubelet.hosts[host.name]
                if host.registered:
                    self._api.delete("nodes", host.name)
            raise
        return pool


def _refuse_unknown(given: Iterable[str], known: Iterable[str]) -> None:
    """Tests are not type-checked, and a misspelt option must not pass in silence."""
    if unknown := set(given) - set(known):
        raise TypeError(f"unknown options {sorted(unknown)}; there are {sorted(known)}")
