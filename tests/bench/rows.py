"""The measures, and the target of each."""

from dataclasses import dataclass
from fractions import Fraction

PORTABLE = "jobset-"  # starts the rows in which every system gets the very same JobSet
SERVING = "server-"  # likewise, with a LeaderWorkerSet or Deployment beside it
SILENCE_LIMIT = 120.0


@dataclass(frozen=True)
class Row:
    key: str
    title: str
    target: Fraction  # the most that Slicegate's median may be, over the rival's
    rival: str = "kueue"
    unit: str = "s"
    limit: float | None = None  # at which a sample is given up


ROWS = [
    Row("start", "Submit to running, one 4-host slice", Fraction(1, 5)),
    Row("handover", "Last exit to the next job running", Fraction(1, 5)),
    Row("crash", "A crash to a new set running", Fraction(1, 5)),
    Row("slice-loss", "A lost slice to a new set on the spare", Fraction(1, 3)),
    Row("preemption", "Submit to running, by preemption", Fraction(1, 3)),
    Row("large-start", "Submit to running, 4 slices of 16 hosts", Fraction(7, 5), rival="floor"),
    Row("jobset-start", "Same JobSet: submit to running", Fraction(1, 3)),
    Row("jobset-handover", "Same JobSet: last exit to the next running", Fraction(1, 3)),
    Row("jobset-preemption", "Same JobSet: by preemption", Fraction(1, 3)),
    Row(
        "jobset-silent-host",
        "Same JobSet: a silent host to a new set",
        Fraction(1, 3),
        limit=SILENCE_LIMIT,
    ),
    Row("server-start", "Server: scale-up to the new group running", Fraction(1, 3)),
    Row("server-preemption", "Server: the same by preemption", Fraction(1, 3)),
    Row("server-memory", "Server: peak memory with 1,000 replicas", Fraction(1, 4), unit="MiB"),
    Row("flood-cpu", "Flood: controller CPU", Fraction(1, 40)),
    Row("flood-memory", "Flood: peak memory", Fraction(1, 9), unit="MiB"),
    Row("flood-time", "Flood: until every slice has a JobSet", Fraction(13, 10), rival="floor"),
    Row("flood-api", "Flood: API server CPU", Fraction(1, 2)),
]
