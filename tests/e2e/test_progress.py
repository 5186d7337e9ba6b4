"""Progress reports: stalls, checkpoints, and where the time and money went."""

import itertools
import math
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from attempts import blame, crash, stays_in, wait_ended, witness  # noqa: F401
from kit import (
    add_slices,
    causes,
    job,
    pods,
    report,
    resource,
    start,
    status,
    template,
    variables,
    wait_phase,
    wait_reason,
    wait_running,
)
from queueing import edit

from sandbox import stays, wait_until

CHIPS = 8
SPENT = ("queuedSeconds", "startingSeconds", "runningSeconds", "recoveringSeconds")


def stepping_job(timeout):
    restart = {"progressTimeoutSeconds": timeout, "firstProgressTimeoutSeconds": 600}
    return job("train", restart=restart)


def worker(api, name, attempt=1):
    wait_running(api, name, attempt)
    return pods(api, name, attempt)[0]


def finish(api, fleet, name, attempt=1):
    for pod in pods(api, name, attempt):
        fleet.exit_pod(pod)
    return wait_phase(api, name, "Succeeded")["status"]


def keep_stepping(pod, seconds, url=None):
    """Returns the last step. A replaced attempt would get a 409."""
    steps = itertools.count(1)
    stays(lambda: report(pod, url, step=next(steps)) == 204, "reports are taken", seconds)
    return next(steps) - 1


def usage_records(controller, count):
    def records():
        return [record for record in controller.records() if record["message"] == "usage"]

    wait_until(lambda: len(records()) >= count, f"{count} usage records")
    return records()


def test_a_job_that_stops_advancing_is_restarted_and_one_without_a_deadline_is_not(api):
    start(api, job("quiet"))
    api.create(stepping_job(timeout=3))
    pod = worker(api, "train")
    last = keep_stepping(pod, 4)
    assert status(api, "train")["phase"] == "Running"
    wait_until(lambda: report(pod, step=last) == 409, "the same step again to be no progress")

    again = wait_running(api, "train", attempt=2)
    assert (causes(again), blame(again)) == (["Stalled"], (1, 0))
    assert f" {last} " in again["status"]["history"][0]["message"]
    assert "firstStepAt" in again["status"]["history"][0]
    assert status(api, "quiet")["attempt"] == 1


@pytest.mark.parametrize("field", ["firstProgressTimeoutSeconds", "progressTimeoutSeconds"])
def test_a_hang_at_initialisation_is_a_stall(api, field):
    api.create(job("train", restart={field: 1, "maxRestarts": 0}))
    assert "no step" in wait_reason(api, "train", "RestartsExhausted", kind="Failed")
    (entry,) = status(api, "train")["history"]
    assert (entry["cause"], "readyAt" in entry, "firstStepAt" in entry) == ("Stalled", True, False)


def test_steps_that_are_done_again_after_a_rollback_are_progress(api, fleet):
    api.create(stepping_job(timeout=3))
    pod = worker(api, "train")
    assert report(pod, step=10**6) == 204
    fleet.exit_pod(pod, 1)
    last = keep_stepping(worker(api, "train", 2), 4)
    api.wait("tsj", "train", lambda found: found["status"]["progress"]["step"] == last)


def test_time_without_a_leader_is_not_held_against_a_job(api, controller):
    api.create(stepping_job(timeout=3))
    assert report(worker(api, "train"), step=1, checkpoint="one") == 204
    controller.kill()
    stays_in(api, "train", "Running", 1, seconds=3)
    began = time.monotonic()
    controller.start()
    assert wait_ended(api, "train")["cause"] == "Stalled"
    assert time.monotonic() - began >= 3


def test_reports_to_a_standby_keep_a_job_alive(api, controller, start_controller):
    api.create(stepping_job(timeout=3))
    pod = worker(api, "train")
    url = variables(pod)["SLICEGATE_PROGRESS_URL"].replace(controller.url, start_controller().url)
    keep_stepping(pod, 4, url)
    assert status(api, "train")["phase"] == "Running"


def test_the_next_attempt_resumes_from_the_last_committed_checkpoint(api, faults):
    api.create(job("train", checkpoint={"dir": "gs://run"}))
    old = worker(api, "train")
    assert variables(old)["SLICEGATE_RESUME_FROM"] == ""
    assert report(old, step=100, checkpoint="gs://run/100") == 204
    assert report(old, step=80, checkpoint="gs://run/80") == 204, "a slow peer's report"
    assert report(old, step=120) == 204
    faults.delete("a")

    env = variables(worker(api, "train", 2))
    assert (env["SLICEGATE_RESUME_FROM"], env["SLICEGATE_CHECKPOINT_DIR"]) == (
        "gs://run/100",
        "gs://run",
    )
    assert (env["SLICEGATE_JOB"], env["SLICEGATE_ATTEMPT"]) == ("train", "2")
    assert report(old, step=120, checkpoint="gs://run/120") == 409
    progress = status(api, "train")["progress"]
    assert (progress["checkpoint"], progress["checkpointStep"]) == ("gs://run/100", 100)


def test_a_checkpoint_saved_on_sigterm_is_the_one_to_resume_from(api, fleet, faults):
    saving = fleet.behave(sigterm_seconds=math.inf)
    api.create(job("train"))
    pod = worker(api, "train")
    faults.drain("a")
    wait_phase(api, "train", "Restarting")
    assert report(pod, step=7, checkpoint="gs://run/$(SLICEGATE_JOB)/7") == 204
    echo = template({"command": ["sh", "-c", 'echo "$SLICEGATE_RESUME_FROM"']})
    api.patch("tsj", "train", {"spec": {"template": echo}})
    saving.cancel()

    done = wait_phase(api, "train", "Succeeded")
    assert api.logs(pods(api, "train", attempt=2)[0]) == "gs://run/$(SLICEGATE_JOB)/7\n"
    assert done["status"]["accounting"]["rolledBackSeconds"] == 0


def test_a_confirmed_checkpoint_survives_a_sigkill(api, fleet, controller):
    api.create(job("train"))
    pod = worker(api, "train")
    for step in (1, 2, 3):
        assert report(pod, step=step, checkpoint=f"gs://run/{step}") == 204
    controller.kill()
    fleet.exit_pod(pod, 1)
    controller.start()
    assert variables(worker(api, "train", 2))["SLICEGATE_RESUME_FROM"] == "gs://run/3"


def test_a_namesakes_workers_cannot_report_for_a_new_job(api):
    api.create(job("train"))
    old = worker(api, "train")
    api.delete("tsj", "train")
    api.wait_gone("tsj", "train")
    start(api, job("train"))
    assert report(old, step=9, checkpoint="stale") == 409
    assert "progress" not in status(api, "train")


def test_a_flood_of_checkpoints_makes_few_writes_and_the_last_is_kept(api, witness):  # noqa: F811
    api.create(job("train"))
    pod = worker(api, "train")
    before, began = len(witness.seen("tsj")), time.monotonic()
    with ThreadPoolExecutor(8) as pool:
        codes = pool.map(lambda n: report(pod, step=n, checkpoint=f"at/{n}"), range(1, 1001))
    assert set(codes) == {204}
    api.wait("tsj", "train", lambda found: found["status"]["progress"]["checkpoint"] == "at/1000")
    # A second allows one awaited checkpoint, two others (their times are rounded) and a step.
    assert len(witness.seen("tsj")) - before <= 10 + 4 * (time.monotonic() - began)


def test_accounting_tells_where_the_time_went(api, fleet, faults):
    began = time.monotonic()
    edit(api, "tq", "default", stopPolicy="Hold")
    api.create(job("train", slices=2))
    wait_reason(api, "train", "QueueStopped")
    stays_in(api, "train", "Queued", 0)
    slow = fleet.behave(start_seconds=1)
    edit(api, "tq", "default", stopPolicy="None")
    pod = worker(api, "train")
    slow.cancel()
    stays_in(api, "train", "Running", 1)
    assert report(pod, step=10, checkpoint="ten") == 204
    stays_in(api, "train", "Running", 1)
    faults.delete("a")
    wait_reason(api, "train", "WaitingForSlices")
    stays_in(api, "train", "Restarting", 1)
    faults.restore("a")
    wait_running(api, "train", attempt=2)
    usage = finish(api, fleet, "train", 2)["accounting"]

    queued, starting, running, recovering = spent = [usage[field] for field in SPENT]
    assert min(queued, starting, running / 2, recovering) >= 1
    assert sum(spent) <= time.monotonic() - began
    assert 1 <= usage["rolledBackSeconds"] < running
    admitted = starting + running + recovering
    kept = running - usage["rolledBackSeconds"]
    assert usage["availabilityPercent"] == pytest.approx(100 * running / admitted, abs=0.01)
    assert usage["goodputPercent"] == pytest.approx(100 * kept / admitted, abs=0.01)
    (use,) = usage["byFlavor"]
    assert set(use) == {"flavor", "chipSeconds"}, "a flavor without a price has no cost"
    # For at least a second of its recovery it held one slice, not two.
    assert 2 * CHIPS * (starting + running) + CHIPS <= use["chipSeconds"]
    assert use["chipSeconds"] <= 2 * CHIPS * admitted - CHIPS


def test_each_attempt_is_billed_once_at_its_flavors_price(api, fleet, faults, controller):
    prices = {"reserved": 3.6, "cheap": 0.9}
    api.create(resource("TpuFlavor", "reserved", pricePerChipHour="3.6"))
    api.create(resource("TpuFlavor", "cheap", capacity="Spot", pricePerChipHour="0.9"))
    add_slices(api, fleet, "spot", capacity="spot")
    created = start(api, job("train", flavors=["cheap", "reserved"]))
    controller.restart(kill=True)
    faults.preempt("spot")
    wait_running(api, "train", attempt=2)
    done = finish(api, fleet, "train", 2)
    usage_records(controller, 2)
    controller.restart()

    usage = done["accounting"]
    assert "goodputPercent" not in usage, "it reported no steps"
    assert usage["rolledBackSeconds"] == 0
    records = usage_records(controller, 2)
    assert [(r["flavor"], r["cause"]) for r in records] == [
        ("cheap", "SliceLost"),
        ("reserved", "Completed"),
    ]
    for record, use, entry in zip(records, usage["byFlavor"], done["history"], strict=True):
        assert use["cost"] == pytest.approx(
            use["chipSeconds"] * prices[use["flavor"]] / 3600, abs=1e-5
        )
        assert use["chipSeconds"] > 0
        entry["detail"] = entry.pop("message")
        who = {"namespace": api.namespace, "job": "train", "uid": created["metadata"]["uid"]}
        what = {"queue": "default", "accelerator": "v5e", "topology": "2x4", "chips": CHIPS}
        assert (who | what | use | entry).items() <= record.items()


def test_a_deleted_job_still_leaves_its_usage_record(api, controller):
    start(api, job("train"))
    stays_in(api, "train", "Running", 1)
    api.delete("tsj", "train")
    api.wait_gone("tsj", "train")
    (record,) = usage_records(controller, 1)
    assert record["chipSeconds"] >= CHIPS
    assert "deleted" in record["detail"]
