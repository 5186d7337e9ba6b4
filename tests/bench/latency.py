"""The events whose latency is measured. Every system gets the same."""

from collections.abc import Callable

from .jobs import LARGE, SMALL
from .rows import SILENCE_LIMIT
from .sample import Sample
from .trial import Trial


def start(trial: Trial) -> Sample:
    trial.add_slices(SMALL, 1)
    return trial.time_submission(trial.job("job"))


def handover(trial: Trial) -> Sample:
    trial.add_slices(SMALL, 2)
    first = trial.run(trial.job("first", slices=2))
    following = trial.job("next", slices=2)
    trial.submit(following)

    def finish() -> None:
        for pod in first.pods:
            trial.system.sandbox.fleet.exit_pod(pod)

    return trial.time(finish, following)


def crash(trial: Trial) -> Sample:
    trial.add_slices(SMALL, 1)
    job = trial.job("job")
    old = trial.run(job)
    return trial.time(lambda: trial.system.sandbox.fleet.exit_pod(old.pods[-1], 1), job, old.pods)


def slice_loss(trial: Trial) -> Sample:
    trial.add_slices(SMALL, 2)
    job = trial.job("job")
    old = trial.run(job)
    return trial.time(lambda: trial.system.sandbox.faults.delete(old.pools), job, old.pods)


def preemption(trial: Trial) -> Sample:
    trial.add_slices(SMALL, 1)
    trial.run(trial.job("victim"))
    return trial.time_submission(trial.job("urgent", urgent=True))


def large_start(trial: Trial) -> Sample:
    trial.add_slices(LARGE, 4)
    return trial.time_submission(trial.job("job", LARGE, slices=4))


def silent_host(trial: Trial) -> Sample:
    trial.add_slices(SMALL, 2)
    job = trial.job("job")
    old = trial.run(job)
    host = old.pods[-1]["spec"]["nodeName"]
    return trial.time(
        lambda: trial.system.sandbox.faults.silence(host), job, old.pods, SILENCE_LIMIT
    )


def scale_up(trial: Trial) -> Sample:
    trial.add_slices(SMALL, 2)
    return trial.time_scale_up(*trial.serve())


def scale_up_by_preemption(trial: Trial) -> Sample:
    trial.add_slices(SMALL, 2)
    server, first = trial.serve()
    trial.run(trial.job("victim"))
    return trial.time_scale_up(server, first)


EVENTS: dict[str, Callable[[Trial], Sample]] = {
    "start": start,
    "handover": handover,
    "crash": crash,
    "slice-loss": slice_loss,
    "preemption": preemption,
    "large-start": large_start,
    "jobset-start": start,
    "jobset-handover": handover,
    "jobset-preemption": preemption,
    "jobset-silent-host": silent_host,
    "server-start": scale_up,
    "server-preemption": scale_up_by_preemption,
}

# They take minutes, nearly all of it waiting for a timer.
ONCE_ONLY = ("jobset-silent-host",)
# The others need a queue or a recovery, which the floor has not.
FLOOR_EVENTS = ("start", "large-start")
