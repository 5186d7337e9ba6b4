"""One measurement of one system."""

from dataclasses import dataclass, field


@dataclass
class Sample:
    figures: dict[str, float]  # by the key of their row
    cpu_seconds: dict[str, float]  # by process
    requests: dict[str, int] = field(default_factory=dict)
    notes: dict[str, float] = field(default_factory=dict)
    timeline: list[str] = field(default_factory=list)
