"""The measures, and the target of each."""

from dataclasses import dataclass
from fractions import Fraction


@dataclass(frozen=True)
class Row:
    key: str
    title: str
    target: Fraction  # the most that Slicegate's median may be, over the rival's
    rival: str = "kueue"
    unit: str = "s"


ROWS = [
    Row("start", "Submit to running, one 4-host slice", Fraction(1, 5)),
    Row("handover", "Last exit to the next job running", Fraction(1, 5)),
    Row("crash", "A crash to a new set running", Fraction(1, 5)),
    Row("slice-loss", "A lost slice to a new set on the spare", Fraction(1, 3)),
    Row("preemption", "Submit to running, by preemption", Fraction(1, 3)),
    Row("large-start", "Submit to running, 4 slices of 16 hosts", Fraction(7, 5), rival="floor"),
    Row("flood-cpu", "Flood: controller CPU", Fraction(1, 40)),
    Row("flood-memory", "Flood: peak memory", Fraction(1, 9), unit="MiB"),
    Row("flood-time", "Flood: until every slice has a JobSet", Fraction(13, 10), rival="floor"),
    Row("flood-api", "Flood: API server CPU", Fraction(1, 2)),
]
