"""Steps and checkpoints that are read from the workers' logs."""

import chart
import pytest
from attempts import blame, stays_in, wait_ended, witness  # noqa: F401
from kit import (
    job,
    pods,
    start,
    status,
    template,
    variables,
    wait_reason,
    wait_running,
)
from queueing import TPU, edit
from workloads import OPTIONS, jobset

from sandbox import ApiError, condition, dig, stays
from sandbox.policies import manage

DIR = "gs://b/run"
reads_logs = pytest.mark.controller("--read-logs")


def maxtext(name="train", **spec):
    return job(name, **{"progress": {"fromLogs": "MaxText"}, "checkpoint": {"dir": DIR}, **spec})


def step_line(step):
    return f"I0706 16:50:26.2 1 metric_logger.py:9] completed step: {step}, seconds: 0.5".encode()


def commit_line(path):
    words = "Finished saving checkpoint (finalized tmp dir) to"
    return f"INFO:absl:[process=0][thread=async_save] {words} `{path}`.".encode()


def log_of(api, fleet, name="train", worker=0, attempt=1, container=None):
    wait_running(api, name, attempt)
    return fleet.log_of(pods(api, name, attempt)[worker], container)


def wait_progress(api, name="train", **wanted):
    __tracebackhide__ = True

    def reached(found):
        return wanted.items() <= dig(found, "status", "progress", default={}).items()

    return api.wait("tsj", name, reached, f"to show {wanted}")


@reads_logs
def test_steps_and_commits_count_as_reports_do(api, fleet):
    main = {"resources": {"limits": {TPU: 4}}}
    spec = template(main)
    spec["spec"]["containers"].insert(0, {"name": "helper", "image": "example.com/helper:1"})
    api.create(maxtext(template=spec))
    log = log_of(api, fleet, container="train")
    log.write(b"\xff\x00" + b"x" * 100_000)
    log.write(b" 10%|##\r 20%|####\r" + step_line(5))
    wait_progress(api, step=5)

    log.write(commit_line(f"{DIR}/10"))
    for decoy in (f"{DIR}/20.orbax-checkpoint-tmp/items", f"{DIR}/20/items", "/local/20"):
        log.write(commit_line(decoy))
    log.write(b"[process=0] CheckpointManager Save Finalize is done on all hosts.")
    log.write(step_line(21))
    wait_progress(api, step=21, checkpoint=f"{DIR}/10", checkpointStep=10)

    slow = fleet.behave(sigterm_seconds=2)
    edit(api, "tsj", "train", restartRequest="now")
    wait_reason(api, "train", "Requested", kind="Running")
    log.write(commit_line(f"{DIR}/22"))
    wait_running(api, "train", attempt=2)
    slow.cancel()
    assert variables(pods(api, "train", 2)[0])["SLICEGATE_RESUME_FROM"] == f"{DIR}/22"


@reads_logs
def test_the_process_that_commits_is_found_in_any_pod(api, fleet):
    api.create(maxtext(slices=2))
    log_of(api, fleet, worker=3).write(commit_line(f"{DIR}/10"))
    log_of(api, fleet).write(b"INFO:absl:[process=2][thread=MainThread] Started a save")
    wait_progress(api, checkpointStep=10)
    log_of(api, fleet, worker=3).write(commit_line(f"{DIR}/20"))
    wait_progress(api, checkpointStep=20)


@reads_logs
def test_a_queue_gives_a_default_and_an_unedited_jobset_gets_it(api, fleet):
    patterns = {"step": "iter {step} done", "checkpoint": "wrote {path} at {step}"}
    edit(api, "tq", "default", progress={"patterns": patterns})
    manage(api)
    api.create(jobset("train"))
    api.create(jobset("other", annotations={OPTIONS: "progress: {fromLogs: Levanter}"}))
    log = log_of(api, fleet, "jobset-train")
    log.write(b"wrote gs://b/x at 3\nwrote /tmp/x at 4\niter 5 done")
    wait_progress(api, "jobset-train", step=5, checkpoint="gs://b/x", checkpointStep=3)
    log_of(api, fleet, "jobset-other").write(b"Saved checkpoint to gs://b/step-8 for step 8")
    wait_progress(api, "jobset-other", checkpoint="gs://b/step-8")


@reads_logs
def test_a_rotated_or_broken_log_is_no_stall_but_a_hang_is(api, fleet, faults):
    timeouts = {"progressTimeoutSeconds": 3, "firstProgressTimeoutSeconds": 600}
    api.create(maxtext(restart=timeouts))
    log = log_of(api, fleet)
    steps = iter(range(1, 10**6))

    log.write(step_line(next(steps)))
    wait_progress(api, step=1)
    faults.silence("a", "run", noticed=False)
    log.rotate()
    wait_reason(api, "train", "LinesMissed", "log can be read", "ReadingLogs")
    stays_in(api, "train", "Running", 1, seconds=2)
    log.write(step_line(next(steps)))
    faults.heal("a")
    api.wait("tsj", "train", lambda found: not condition(found, "ReadingLogs"))
    assert wait_ended(api, "train", timeout=60)["cause"] == "Stalled"

    log = log_of(api, fleet, attempt=2)
    log.write(step_line(next(steps)))
    wait_progress(api, attempt=2)
    log.rotate()

    def takes_a_step():
        log.write(step_line(next(steps)))
        return status(api, "train")["phase"] == "Running"

    stays(takes_a_step, "it runs on, though its stream has gone silent", 7)
    assert blame(api.get("tsj", "train")) == (1, 0)


@reads_logs
def test_a_flood_of_lines_is_cut_off_and_said_so(api, fleet):
    api.create(maxtext())
    log = log_of(api, fleet)
    log.write(step_line(1))
    wait_progress(api, step=1)
    log.write(b"\n".join([b"noise " * 100] * 5000) + b"\n" + step_line(2))
    wait_reason(api, "train", "LinesMissed", "more than 64 KiB a second", "ReadingLogs")
    wait_progress(api, step=2)


def test_without_the_flag_a_job_says_so_and_a_default_changes_nothing(api):
    edit(api, "tq", "default", progress={"fromLogs": "MaxText"})
    start(api, maxtext(restart={"progressTimeoutSeconds": 1}))
    wait_reason(api, "train", "NotEnabled", "--read-logs", "ReadingLogs")
    start(api, job("posts", restart={"progressTimeoutSeconds": 2}))
    assert wait_ended(api, "posts")["cause"] == "Stalled"
    stays_in(api, "train", "Running", 1)


def test_the_chart_grants_the_right_only_when_asked(sandbox):
    def grants(*arguments):
        rules = chart.render(sandbox, *arguments)["ClusterRole", "slicegate-controller"]["rules"]
        return any("pods/log" in rule["resources"] for rule in rules)

    assert grants("--set=controller.readLogs=true")
    assert not grants()


@pytest.mark.parametrize(
    ("progress", "words"),
    [
        ({"patterns": {"step": r"step (\d+)"}}, "no regular expression"),
        ({"patterns": {"checkpoint": "saved {step}"}}, "must contain {path}"),
        ({"fromLogs": "Orbax", "patterns": {"step": "{step}"}}, "either fromLogs or patterns"),
        ({"fromLogs": "maxtext"}, "MaxText"),
    ],
)
def test_settings_that_cannot_work_are_refused(api, progress, words):
    with pytest.raises(ApiError) as refusal:
        api.create(job("train", progress=progress))
    assert words in str(refusal.value)
