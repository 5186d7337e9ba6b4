"""The results as text."""

import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from .results import Results
from .rows import Row
from .sample import Sample
from .usage import OTHERS


def figure(value: float) -> str:
    """Three significant digits, never as a power of ten."""
    return f"{value:.3g}" if value < 100 else f"{value:.0f}"


def table(results: Results) -> str:
    """In Markdown: medians with their ranges, and Slicegate's over its rival's."""
    systems = list(results.samples)
    lines = [["Measure", *map(str.capitalize, systems), "Ratio", "Target", "Verdict"]]
    for row in results.rows():
        spreads = [_spread(results.values(row, system), row) for system in systems]
        lines.append([row.title, *spreads, *_judgement(results, row)])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def disturbance(results: Results) -> str:
    """Systems are comparable only if the machine was as idle for one as for the others."""
    shares = []
    for system, events in results.samples.items():
        cpu = dict(_means(sample.cpu_seconds for group in events.values() for sample in group))
        shares.append(f"{system} {cpu[OTHERS] / sum(cpu.values()):.0%}")
    return f"Other programs' share of the CPU time used while measuring: {', '.join(shares)}."


def details(results: Results) -> Iterator[str]:
    """Where the time went: means over the samples, and the timeline of the median one."""
    for system, events in results.samples.items():
        for event, samples in events.items():
            yield f"{system}, {event}"
            cpu = _means(sample.cpu_seconds for sample in samples)
            yield "  CPU seconds: " + ", ".join(f"{name} {used:.2f}" for name, used in cpu)
            for note, value in _means(sample.notes for sample in samples):
                yield f"  {note}: {figure(value)}"
            for request, count in _means(sample.requests for sample in samples):
                yield f"  {count:8.1f}  {request}"
            yield from (f"  {line}" for line in _median_sample(samples).timeline)


def _spread(values: list[float], row: Row) -> str:
    if not values:
        return ""
    if row.limit and min(values) >= row.limit:
        return f"none within {figure(row.limit)} {row.unit}"
    spread = f" ({figure(min(values))} to {figure(max(values))})" if len(values) > 1 else ""
    return f"{figure(statistics.median(values))} {row.unit}{spread}"


def _judgement(results: Results, row: Row) -> list[str]:
    target = f"{_share(float(row.target))} of {'Kueue' if row.rival == 'kueue' else 'the floor'}"
    ratio = results.ratio(row)
    if ratio is None:
        return ["", target, ""]
    verdict = "met" if results.met(row) else f"missed by {ratio / row.target - 1:.0%}"
    return [_share(ratio), target, verdict]


def _share(ratio: float) -> str:
    return f"1/{figure(1 / ratio)}" if 0 < ratio < 0.5 else f"{ratio:.2f}"


def _means(mappings: Iterable[Mapping[str, float]]) -> list[tuple[str, float]]:
    """The largest first."""
    listed = list(mappings)
    totals: Counter[str] = Counter()
    for mapping in listed:
        totals.update(mapping)
    return [(name, total / len(listed)) for name, total in totals.most_common()]


def _median_sample(samples: list[Sample]) -> Sample:
    return sorted(samples, key=lambda sample: [*sample.figures.values()])[len(samples) // 2]
