"""Hosts and pools, as the simulator knows them."""

import threading
from dataclasses import dataclass, field

from ..objects import Object


@dataclass(eq=False, repr=False)
class Host:
    name: str
    manifest: Object  # the Node that a fresh machine registers
    registered: bool = False  # its Node exists
    registering: threading.Lock = field(default_factory=threading.Lock)
    reachable: bool = True  # its kubelet acts and reports
    is_dead: bool = False  # it was last cut off by a failure of the machine
    deaths: int = 0
    shutdown_grace: float | None = None  # while it shuts down, the most that a pod gets

    def __repr__(self) -> str:
        return f"Host({self.name})"


@dataclass(frozen=True)
class Pool:
    name: str
    hosts: list[Host]

    @property
    def names(self) -> list[str]:
        return [host.name for host in self.hosts]

    def __getitem__(self, index: int) -> Host:
        return self.hosts[index]
