"""The samples of one run, and their file."""

import dataclasses
import json
import os
import platform
import statistics
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from sandbox import Object

from .rows import ROWS, Row
from .sample import Sample


def describe_machine() -> Object:
    model = Path("/proc/cpuinfo").read_text().partition("model name")[2].partition("\n")[0]
    return {
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
        "processor": model.strip("\t :") or platform.machine(),
        "cores": len(os.sched_getaffinity(0)),
        "memoryGiB": round(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30),
        "loadBefore": round(os.getloadavg()[0], 2),
    }


@dataclass
class Results:
    plan: Object
    machine: Object = field(default_factory=describe_machine)
    samples: dict[str, dict[str, list[Sample]]] = field(default_factory=dict)  # by system, event

    def add(self, system: str, event: str, sample: Sample) -> None:
        self.samples.setdefault(system, {}).setdefault(event, []).append(sample)

    def values(self, row: Row, system: str) -> list[float]:
        samples = (s for group in self.samples.get(system, {}).values() for s in group)
        return [sample.figures[row.key] for sample in samples if row.key in sample.figures]

    def medians(self, row: Row) -> dict[str, float]:
        """Of the systems that have this measure."""
        values = {system: self.values(row, system) for system in self.samples}
        return {system: statistics.median(found) for system, found in values.items() if found}

    def ratio(self, row: Row) -> float | None:
        """Slicegate's median over its rival's, if both ran."""
        medians = self.medians(row)
        if "slicegate" in medians and medians.get(row.rival):
            return medians["slicegate"] / medians[row.rival]
        return None

    def met(self, row: Row) -> bool | None:
        ratio = self.ratio(row)
        return None if ratio is None else ratio <= row.target

    def rows(self) -> list[Row]:
        return [row for row in ROWS if self.medians(row)]

    def save(self, path: Path) -> None:
        summary = {
            row.key: {
                "unit": row.unit,
                "medians": self.medians(row),
                "rival": row.rival,
                "ratio": self.ratio(row),
                "target": float(row.target),
                "met": self.met(row),
            }
            for row in self.rows()
        }
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(
            json.dumps({"summary": summary} | dataclasses.asdict(self), indent=1) + "\n"
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = json.loads(path.read_text())
        results = cls(stored["plan"], stored["machine"])
        for system, events in stored["samples"].items():
            for event, samples in events.items():
                for sample in samples:
                    results.add(system, event, Sample(**sample))
        return results
