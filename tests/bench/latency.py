"""The six events whose latency is measured. Every system gets the same."""

from collections.abc import Callable

from .jobs import LARGE, SMALL, Job
from .sample import Sample
from .trial import Trial


def start(trial: Trial) -> Sample:
    trial.add_slices(SMALL, 1)
    return trial.time_submission(Job(trial.name("job")))


def handover(trial: Trial) -> Sample:
    trial.add_slices(SMALL, 2)
    first = trial.run(Job(trial.name("first"), slices=2))
    following = Job(trial.name("next"), slices=2)
    trial.submit(following)

    def finish() -> None:
        for pod in first.pods:
            trial.system.sandbox.fleet.exit_pod(pod)

    return trial.time(finish, following)


def crash(trial: Trial) -> Sample:
    trial.add_slices(SMALL, 1)
    job = Job(trial.name("job"))
    old = trial.run(job)
    return trial.time(lambda: trial.system.sandbox.fleet.exit_pod(old.pods[-1], 1), job, old.pods)


def slice_loss(trial: Trial) -> Sample:
    trial.add_slices(SMALL, 2)
    job = Job(trial.name("job"))
    old = trial.run(job)
    return trial.time(lambda: trial.system.sandbox.faults.delete(old.pools), job, old.pods)


def preemption(trial: Trial) -> Sample:
    trial.add_slices(SMALL, 1)
    trial.run(Job(trial.name("victim")))
    return trial.time_submission(Job(trial.name("urgent"), urgent=True))


def large_start(trial: Trial) -> Sample:
    trial.add_slices(LARGE, 4)
    return trial.time_submission(Job(trial.name("job"), LARGE, slices=4))


EVENTS: dict[str, Callable[[Trial], Sample]] = {
    "start": start,
    "handover": handover,
    "crash": crash,
    "slice-loss": slice_loss,
    "preemption": preemption,
    "large-start": large_start,
}
# The others need a queue or a recovery, which the floor has not.
FLOOR_EVENTS = ("start", "large-start")
