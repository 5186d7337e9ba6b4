"""Slices that exist only while the autoscaler has made them."""

import math
from dataclasses import dataclass
from typing import Literal

from ..objects import Object
from .host import Host

Method = Literal["pods", "request"]


@dataclass(eq=False)
class Supply:
    """Scaled as one: a multi-host pool, or one host of a single-host pool."""

    pool: str
    hosts: list[Host]
    blank_nodes: list[Object]  # what the hosts register, but for the marks of a request
    method: Method
    delay: float  # until its VMs exist
    node_delay: float  # from then until their Nodes register
    in_stock: bool
    due: float | None = None  # while it is on its way: when, on the monotonic clock
    has_vms: bool = False
    request: Object | None = None  # the ProvisioningRequest that it was last provisioned for
    expires: float = math.inf  # Unix time

    @property
    def present(self) -> bool:
        return any(host.registered for host in self.hosts)

    @property
    def can_scale_up(self) -> bool:
        return self.in_stock and self.due is None and not self.present
