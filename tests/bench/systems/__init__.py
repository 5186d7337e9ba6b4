"""What is compared."""

from .base import System
from .floor import Floor
from .kueue import Kueue
from .slicegate import Slicegate

SYSTEMS: dict[str, type[System]] = {system.name: system for system in (Floor, Slicegate, Kueue)}

__all__ = ["SYSTEMS", "Floor", "System"]
