"""Measures Slicegate, Kueue and bare JobSets, one after the other, and compares them."""

import argparse
import dataclasses
import sys
from pathlib import Path

from sandbox import REPOSITORY, SandboxError

from . import report
from .flood import Flood
from .latency import EVENTS
from .replicas import MEMORY
from .results import Results
from .runner import FLOOD, Plan, run
from .systems import SYSTEMS
from .trial import TrialOptions


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "bench", description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add, events = parser.add_argument, [*EVENTS, MEMORY, FLOOD]
    add("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS), help="what to compare")
    add("--rows", nargs="+", choices=events, default=events, help="what to measure")
    add("--repeats", type=positive, default=Plan.repeats, help="samples of each latency")
    add("--floods", type=positive, default=Plan.floods, help="floods of each system")
    add("--flood-jobs", type=positive, default=Flood.jobs, help="jobs in a flood")
    add("--flood-slices", type=positive, default=Flood.slices, help="slices of 16 hosts")
    add("--details", action="store_true", help="show CPU by process, and API requests")
    add("--trace", action="store_true", help="show a timeline of each latency, which slows it")
    add("--output", type=Path, default=REPOSITORY / "build" / "bench.json", help="every sample")
    options = parser.parse_args(argv)
    if options.flood_jobs < options.flood_slices:
        parser.error("a flood needs at least one job for each slice")
    return options


def main(argv: list[str]) -> int:
    options = parse(argv)
    plan = Plan(
        options.systems,
        options.rows,
        repeats=options.repeats,
        floods=options.floods,
        trial=TrialOptions(count_requests=options.details, trace=options.trace),
        flood=Flood(options.flood_jobs, options.flood_slices),
    )
    results = Results(dataclasses.asdict(plan))
    try:
        for system, event, sample in run(plan):
            results.add(system, event, sample)
            results.save(options.output)
    except SandboxError as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    if options.details or options.trace:
        print(*report.details(results), "", sep="\n")
    if FLOOD in plan.events:
        print(f"A flood is {plan.flood.jobs} jobs onto {plan.flood.slices} slices of 16 hosts.\n")
    print(report.table(results), "", report.disturbance(results), sep="\n")
    print(f"Every sample is in {options.output}.")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
