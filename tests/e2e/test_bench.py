"""The benchmark at its smallest, without Kueue. Nothing here depends on how long anything takes."""

import contextlib

from tests.bench import chart, report
from tests.bench.flood import Flood
from tests.bench.latency import EVENTS, ONCE_ONLY
from tests.bench.replicas import MEMORY
from tests.bench.results import Results
from tests.bench.rows import ROWS
from tests.bench.runner import FLOOD, Plan, run
from tests.bench.sample import Sample
from tests.bench.trial import TrialOptions

# These take minutes, or need LeaderWorkerSet.
LEFT_OUT = (*ONCE_ONLY, "server-start", "server-preemption")


def test_every_row_is_measured(sandbox, tmp_path):
    @contextlib.contextmanager
    def shared(kind, _cluster):
        yield kind(sandbox)
        sandbox.reset()

    plan = Plan(
        ["floor", "slicegate"],
        [*(event for event in EVENTS if event not in LEFT_OUT), MEMORY, FLOOD],
        replicas=2,
        repeats=1,
        warm_ups=0,
        trial=TrialOptions(settle_seconds=0, trace=True),
        flood=Flood(jobs=3, slices=1, quiet_seconds=0.5),
    )
    results = Results({})
    for system, event, sample in run(plan, shared):
        results.add(system, event, sample)

    assert tuple(row.key for row in ROWS if not results.values(row, "slicegate")) == LEFT_OUT
    assert [row.key for row in ROWS if results.ratio(row)] == ["large-start", "flood-time"]
    assert results.samples["slicegate"][FLOOD][0].requests["POST tpuslicejobs 201"] == 3
    assert any("pods modified bound" in line for line in report.details(results))
    assert "slicegate" in report.disturbance(results)
    results.save(tmp_path / "bench.json")
    assert Results.load(tmp_path / "bench.json") == results


def test_medians_are_judged_against_each_rows_own_rival():
    results = Results({})
    seconds = {"floor": [1.0], "slicegate": [9.0, 2.1, 1.0], "kueue": [21.0]}
    for system, values in seconds.items():
        for value in values:
            for event in ("start", "large-start"):
                results.add(system, event, Sample({event: value}, {}))

    start, large_start = (
        [cell.strip() for cell in line.split("|")[2:-1]]
        for line in report.table(results).splitlines()[2:]
    )
    medians = ["1 s", "2.1 s (1 to 9)", "21 s"]
    assert start == [*medians, "1/10", "1/5 of Kueue", "met"]
    assert large_start == [*medians, "2.10", "1.40 of the floor", "missed by 50%"]
    assert chart.draw(results).count(">2.1 s<") == 2
