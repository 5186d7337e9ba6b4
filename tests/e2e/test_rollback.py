"""Going back to an earlier checkpoint, and the hint that one may be bad."""

from attempts import blame, crash, witness  # noqa: F401
from kit import job, pods, report, start, variables, wait_phase, wait_reason, wait_running
from queueing import edit

from sandbox import condition

DIR = "gs://b/run"


def resumption(api, attempt):
    __tracebackhide__ = True
    wait_running(api, "train", attempt)
    env = variables(pods(api, "train", attempt)[0])
    return env["SLICEGATE_RESUME_FROM"], env.get("SLICEGATE_ROLLED_BACK")


def commit(api, attempt, step):
    assert report(pods(api, "train", attempt)[0], step=step, checkpoint=f"{DIR}/{step}") == 204


def test_a_rollback_holds_until_the_next_commit_and_is_not_repeated(api, fleet, tpu):
    start(api, job("train", checkpoint={"dir": DIR}))
    commit(api, 1, 200)
    slow = fleet.behave(sigterm_seconds=2)
    tpu("restart", "train", "--from", "100")
    wait_phase(api, "train", "Restarting")
    commit(api, 1, 210)
    slow.cancel()
    assert resumption(api, 2) == (f"{DIR}/100", "true")
    assert "rolled back" in tpu("status", "train")
    crash(api, fleet, "train")
    assert resumption(api, 3) == (f"{DIR}/100", "true")

    commit(api, 3, 110)
    edit(api, "tsj", "train", restartRequest="by hand")
    assert resumption(api, 4) == (f"{DIR}/110", None)
    tpu("restart", "train", "--from=none")
    assert resumption(api, 5) == ("", "true")
    assert blame(api.get("tsj", "train")) == (1, 3)


def test_a_job_that_keeps_crashing_after_one_checkpoint_says_so(api, fleet, tpu):
    start(api, job("train", restart={"maxRestarts": 2}))
    commit(api, 1, 200)
    for attempt in (1, 2):
        crash(api, fleet, "train")
        assert not condition(wait_running(api, "train", attempt + 1), "CheckpointSuspect")
    crash(api, fleet, "train")
    wait_phase(api, "train", "Failed")
    message = wait_reason(api, "train", "CrashesAfterResume", kind="CheckpointSuspect")
    assert f"2 attempts have crashed soon after resuming from {DIR}/200" in message
    assert "--from CHECKPOINT" in " ".join(tpu("status", "train").split())

    assert "whole path" in tpu.error("restart", "train", "--from=100")
    tpu("restart", "train", f"--from={DIR}/100")
    assert resumption(api, 4) == (f"{DIR}/100", "true")
    assert not condition(api.get("tsj", "train"), "CheckpointSuspect")
