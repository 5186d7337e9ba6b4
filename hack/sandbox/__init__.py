"""A real Kubernetes control plane with simulated TPU hosts. See docs/sandbox.md."""

from .client import Client, load
from .cluster import Sandbox
from .controller import Controller
from .credentials import Access
from .errors import ApiError, SandboxError, WaitTimeoutError
from .hosts import Behavior, Faults, Fleet, Host, Pool
from .objects import Object, condition, dig, is_true, name_of, phase, taints
from .proxy import Proxy
from .waiting import stays, wait_until
from .workspace import REPOSITORY

__all__ = [
    "REPOSITORY",
    "Access",
    "ApiError",
    "Behavior",
    "Client",
    "Controller",
    "Faults",
    "Fleet",
    "Host",
    "Object",
    "Pool",
    "Proxy",
    "Sandbox",
    "SandboxError",
    "WaitTimeoutError",
    "condition",
    "dig",
    "is_true",
    "load",
    "name_of",
    "phase",
    "stays",
    "taints",
    "wait_until",
]
