"""Takes the systems through a plan, one after the other."""

import contextlib
import enum
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from sandbox import Sandbox, SandboxError, load
from sandbox.addons import jobset_crd

from .flood import Flood
from .latency import EVENTS, FLOOR_EVENTS, ONCE_ONLY
from .replicas import MEMORY, measure_replicas
from .report import figure
from .rows import SERVING
from .sample import Sample
from .systems import SYSTEMS, Floor, System
from .trial import Trial, TrialOptions

FLOOD = "flood"


class Cluster(enum.Enum):
    WITHOUT_PODS = enum.auto()
    FOR_JOBS = enum.auto()
    FOR_SERVERS = enum.auto()  # apart, since Kueue then has a webhook for every pod


# Gives a system an empty cluster.
Stage = Callable[[type[System], Cluster], contextlib.AbstractContextManager[System]]


@dataclass(frozen=True)
class Plan:
    systems: Sequence[str]
    events: Sequence[str]
    repeats: int = 5
    warm_ups: int = 1
    floods: int = 1
    replicas: int = 1000
    trial: TrialOptions = field(default_factory=TrialOptions)
    flood: Flood = field(default_factory=Flood)


@contextlib.contextmanager
def new_sandbox(kind: type[System], cluster: Cluster) -> Iterator[System]:
    makes_pods, serves = cluster != Cluster.WITHOUT_PODS, cluster == Cluster.FOR_SERVERS
    crds = kind.crds() + ([] if makes_pods else load(jobset_crd()))
    with Sandbox(jobset=makes_pods, lws=serves, more_crds=crds) as sandbox:
        yield kind(sandbox, serves)
        if failures := sandbox.failures():
            raise SandboxError("\n".join(failures))


def run(plan: Plan, stage: Stage = new_sandbox) -> Iterator[tuple[str, str, Sample]]:
    """Yields each sample that counts, after its system and its event."""
    kinds = [SYSTEMS[name] for name in plan.systems]
    for cluster in (Cluster.FOR_JOBS, Cluster.FOR_SERVERS):
        wanted = [
            e for e in plan.events if e.startswith(SERVING) == (cluster == Cluster.FOR_SERVERS)
        ]
        for kind in kinds:
            if events := [e for e in wanted if e in (FLOOR_EVENTS if kind is Floor else EVENTS)]:
                with stage(kind, cluster) as system:
                    system.start()
                    for event in events:
                        for sample in _trials(system, event, plan):
                            yield kind.name, event, sample
                    system.stop()
    for kind in kinds:
        if MEMORY in plan.events and kind is not Floor:
            with stage(kind, Cluster.FOR_SERVERS) as system:
                sample = measure_replicas(system, plan.replicas)
            _show_progress(system, sample)
            yield kind.name, MEMORY, sample
    if FLOOD in plan.events:
        for kind in kinds * plan.floods:
            with stage(kind, Cluster.WITHOUT_PODS) as system:
                sample = plan.flood.measure(system)
            _show_progress(system, sample)
            yield kind.name, FLOOD, sample


def _trials(system: System, event: str, plan: Plan) -> Iterator[Sample]:
    def take(options: TrialOptions, remark: str = "") -> Sample:
        with contextlib.closing(Trial(system, event, options)) as trial:
            sample = EVENTS[event](trial)
        _show_progress(system, sample, remark)
        return sample

    for _ in range(0 if event in ONCE_ONLY else plan.warm_ups):
        take(TrialOptions(settle_seconds=0), " (warm-up)")
    for _ in range(1 if event in ONCE_ONLY else plan.repeats):
        yield take(plan.trial)


def _show_progress(system: System, sample: Sample, remark: str = "") -> None:
    figures = ", ".join(f"{key} {figure(value)}" for key, value in sample.figures.items())
    print(f"{system.name}: {figures}{remark}", file=sys.stderr)
