"""Draws a run's medians as SVG: python -m tests.bench.chart RESULTS.json CHART.svg"""

import sys
from collections.abc import Iterator
from html import escape
from pathlib import Path

from .report import figure
from .results import Results
from .rows import Row

# One palette for light and dark pages, since an image cannot know which it is on.
_INK = "#767d86"
_SERIES = {
    "slicegate": ("Slicegate", "#2f81f7"),
    "kueue": ("Kueue", "#d9730d"),
    "floor": ("Floor: no controller", "#8b949e"),
}
_WIDTH = 820
_BARS_LEFT = 290
_BARS_WIDTH = 450
_BAR_PITCH = 16
_GAP = 14


def draw(results: Results) -> str:
    flood = [row for row in results.rows() if row.key.startswith("flood") or row.unit != "s"]
    latencies = [row for row in results.rows() if row not in flood and not row.limit]
    parts, y = list(_legend(results)), 30
    for heading, rows, one_scale in (
        ("Latency, on one scale", latencies, True),
        ("Under load, each on its own scale", flood, False),
    ):
        if not rows:
            continue
        parts.append(_text(0, y + 12, heading, 'font-weight="bold"'))
        y += 26
        for row in rows:
            longest = max(max(results.medians(r).values()) for r in (rows if one_scale else [row]))
            parts += _bars(row, results.medians(row), longest, y)
            y += len(results.medians(row)) * _BAR_PITCH + _GAP
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{y}"'
            f' viewBox="0 0 {_WIDTH} {y}" font-family="sans-serif" font-size="13" fill="{_INK}">',
            "<title>Medians of the benchmark. Shorter is better.</title>",
            *parts,
            "</svg>\n",
        ]
    )


def _legend(results: Results) -> Iterator[str]:
    shown = [series for system, series in _SERIES.items() if system in results.samples]
    for index, (label, color) in enumerate(shown):
        x = _BARS_LEFT + index * 110
        yield _bar(x, 4, 12, color)
        yield _text(x + 18, 15, label)


def _bars(row: Row, medians: dict[str, float], longest: float, top: int) -> Iterator[str]:
    yield _text(0, top + len(medians) * _BAR_PITCH / 2 + 3, row.title)
    for index, system in enumerate(system for system in _SERIES if system in medians):
        y = top + index * _BAR_PITCH
        length = medians[system] / longest * _BARS_WIDTH if longest else 0
        yield _bar(_BARS_LEFT, y, length, _SERIES[system][1])
        yield _text(_BARS_LEFT + length + 6, y + 11, f"{figure(medians[system])} {row.unit}")


def _bar(x: float, y: float, length: float, color: str) -> str:
    return f'<rect x="{x}" y="{y}" width="{length:.1f}" height="12" fill="{color}"/>'


def _text(x: float, y: float, words: str, attributes: str = "") -> str:
    opening = f'text x="{x:.0f}" y="{y:.0f}" {attributes}'.rstrip()
    return f"<{opening}>{escape(words)}</text>"


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    source, chart = map(Path, sys.argv[1:])
    if not source.exists():
        sys.exit(f"{source} is missing: run make bench")
    chart.write_text(draw(Results.load(source)))
