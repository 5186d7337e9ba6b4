"""Compares the latencies of two builds. They take turns, so the machine's drift hits both alike."""

import argparse
import contextlib
import math
import os
import statistics
from pathlib import Path

from .latency import EVENTS
from .report import figure
from .rows import PORTABLE, SERVING
from .runner import Cluster, new_sandbox
from .systems import SYSTEMS, System
from .trial import Trial, TrialOptions

ROWS = [row for row in EVENTS if not row.startswith((PORTABLE, SERVING))]


def seconds(system: System, row: str) -> float:
    with contextlib.closing(Trial(system, row, TrialOptions())) as trial:
        return EVENTS[row](trial).figures[row]


def compare(systems: list[System], row: str, pairs: int) -> str:
    times: list[list[float]] = [[], []]
    for pair in range(1 + pairs):
        for side in (pair % 2, 1 - pair % 2):
            times[side].append(seconds(systems[side], row))
    old, new = (side[1:] for side in times)  # the first pair warms up
    logs = [math.log(after / before) for before, after in zip(old, new, strict=True)]
    ratio, error = math.exp(statistics.mean(logs)), statistics.stdev(logs) / math.sqrt(pairs)
    medians = " s to ".join(figure(statistics.median(side)) for side in (old, new))
    return f"{row}: {medians} s, ratio {ratio:.2f} ± {ratio * error:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", type=Path)
    parser.add_argument("new", type=Path)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS)
    parser.add_argument("--pairs", type=int, default=12)
    options = parser.parse_args()
    if options.pairs < 2:
        parser.error("--pairs must be at least 2")
    with contextlib.ExitStack() as stack:
        systems = []
        for binary in (options.old, options.new):
            os.environ["SLICEGATE_BIN"] = str(binary)
            system = stack.enter_context(new_sandbox(SYSTEMS["slicegate"], Cluster.FOR_JOBS))
            system.start()
            stack.callback(system.stop)
            systems.append(system)
        for row in options.rows:
            print(compare(systems, row, options.pairs), flush=True)


if __name__ == "__main__":
    main()
