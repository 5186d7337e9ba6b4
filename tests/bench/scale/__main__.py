"""Runs the parts that were asked for."""

import argparse

from sandbox import Sandbox

from .bulky import SLICE_HOSTS
from .memory import bare_cluster, measure_churn, measure_footprint
from .recovery import measure_recovery

_PARTS = ["footprint", "churn", "recovery"]


def _positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def _whole_slices(text: str) -> int:
    if _positive(text) % SLICE_HOSTS:
        raise argparse.ArgumentTypeError(f"must be a multiple of {SLICE_HOSTS}")
    return int(text)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="make bench-scale SCALE=", formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    add = parser.add_argument
    add("--parts", nargs="+", choices=_PARTS, default=_PARTS, help="what to measure")
    add(
        "--hosts",
        nargs="+",
        type=_whole_slices,
        default=[4096, 40960],
        help="sizes of the fleet; churn and recovery use the smallest",
    )
    add("--pods", type=int, default=50000, help="unrelated pods, for footprint and churn")
    add("--jobs", type=_positive, default=2000, help="jobs in a full queue and in the flood")
    add("--samples", type=_positive, default=5, help="restarts under each condition")
    return parser.parse_args()


def main() -> None:
    options = _options()
    smallest, *larger = sorted(set(options.hosts))
    if {"footprint", "churn"} & set(options.parts):
        with bare_cluster(options.pods, smallest) as cluster:
            cluster.grow_to(smallest)
            if "footprint" in options.parts:
                measure_footprint(cluster)
            if "churn" in options.parts:
                measure_churn(cluster, options.jobs)
            for hosts in larger if "footprint" in options.parts else []:
                cluster.grow_to(hosts)
                measure_footprint(cluster)
    if "recovery" in options.parts:
        with Sandbox() as sandbox:
            measure_recovery(sandbox, smallest, options.jobs, options.samples)


main()
