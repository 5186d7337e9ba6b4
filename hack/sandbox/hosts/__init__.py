"""The host simulator: the only part of the sandbox that is not real."""

from .behavior import Behavior
from .faults import Faults
from .fleet import Fleet, Target
from .host import Host, Pool

__all__ = ["Behavior", "Faults", "Fleet", "Host", "Pool", "Target"]
