"""Makes parts of a usage history as docs/usage.md describes them, without the product's code."""

import time
import zlib
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from .objects import Object

HOUR = 3600
DAY = 24 * HOUR
_PRICE = 2


class Period(NamedTuple):
    job: str  # empty for the fleet
    start: int
    seconds: int
    chips: int
    labels: str = ""
    queue: str = "default"
    flavor: str = "v5e"
    user: str = "researcher"


def today() -> int:
    return int(time.time()) // DAY * DAY


def timestamp(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _row(period: Period, start: int, texts: dict[str, int]) -> str:
    whose = f"{period.job} {zlib.crc32(period.job.encode()):08x}" if period.job else "- fleet"
    named = (period.queue, period.flavor, period.user, period.labels)
    numbers = [texts.setdefault(text, len(texts) + 1) if text else 0 for text in named]
    chip_ms = period.chips * period.seconds * 1000
    numbers += [(period.start - start) * 1000, period.seconds * 1000, chip_ms]
    numbers += [chip_ms * _PRICE * 1000 // HOUR, 1, 600, 40, period.seconds, 0]
    return " ".join([whose, *map(str, numbers)])


def table(namespace: str, number: int, periods: Sequence[Period]) -> Object:
    """A TpuClusterUsage that is due for a review. The fleet's namespace is empty."""
    first = min(period.start for period in periods) // DAY
    last = max(period.start + period.seconds for period in periods) // DAY
    texts: dict[str, int] = {}
    rows = [_row(period, first * DAY, texts) for period in periods]
    labels = {"namespace": namespace, "first-day": first, "last-day": last, "review-day": first}
    return {
        "apiVersion": "slicegate.dev/v1alpha1",
        "kind": "TpuClusterUsage",
        "metadata": {
            "name": f"{namespace or 'the.fleet'}.{number}",
            "labels": {f"slicegate.dev/{key}": str(value) for key, value in labels.items()},
        },
        "format": 1,
        "start": timestamp(first * DAY),
        "texts": list(texts),
        "rows": rows,
    }
