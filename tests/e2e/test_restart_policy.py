"""Whether, when and where a job starts again."""

import math
import time
from datetime import datetime

import pytest
from attempts import assert_names, blame, crash, stays_in, wait_ended, witness  # noqa: F401
from kit import (
    STATE,
    add_slices,
    causes,
    held,
    job,
    pods,
    priority_class,
    queue,
    start,
    template,
    wait_phase,
    wait_reason,
    wait_running,
    wait_state,
)
from queueing import edit

from sandbox import condition, phase


def wait_failed(api, name, reason):
    """Returns the condition's message."""
    __tracebackhide__ = True
    return wait_reason(api, name, reason, kind="Failed")


def request_restart(api, name, request="now"):
    api.patch("tsj", name, {"spec": {"restartRequest": request}})


def wait_holding(api, name, *slices):
    __tracebackhide__ = True
    return api.wait("tsj", name, lambda found: held(found) == list(slices), f"to hold {slices}")


def test_only_its_own_failures_spend_the_budget(api, fleet, faults):
    api.apply([queue(preemption={"withinQueue": "LowerPriority"}), priority_class("high", 10)])
    start(api, job("train", slices=2, restart={"maxRestarts": 1}))
    for attempt in range(2, 7):
        urgent = start(api, job(f"urgent-{attempt}", priorityClassName="high"))
        api.delete("tsj", urgent)
        wait_running(api, "train", attempt)
    faults.repair("a", collect_pods=False)
    assert blame(wait_running(api, "train", attempt=7)) == (0, 6)

    crash(api, fleet, "train")
    assert blame(wait_running(api, "train", attempt=8)) == (1, 6)
    culprit = crash(api, fleet, "train", 2)
    assert_names(wait_failed(api, "train", "RestartsExhausted"), "maxRestarts", culprit, "code 2")
    failed = api.get("tsj", "train")
    assert causes(failed) == ["Preempted"] * 5 + ["SliceLost"] + ["Crashed"] * 2
    assert (blame(failed), held(failed)) == ((2, 6), [])


@pytest.mark.parametrize(
    ("rule", "spared", "fatal"),
    [
        ({"operator": "In", "values": [2, 42]}, ("train", 1), ("train", 42)),
        ({"operator": "NotIn", "values": [1]}, ("train", 1), ("train", 42)),
        ({"operator": "In", "values": [42], "containerName": "aux"}, ("train", 42), ("aux", 42)),
    ],
    ids=["In", "NotIn", "containerName"],
)
def test_a_fatal_exit_code_ends_the_job_at_once(api, fleet, rule, spared, fatal):
    containers = [{"name": name, "image": name} for name in sorted({spared[0], fatal[0]})]
    # The peers' answer to SIGTERM has no say, whichever side of the rule it is on.
    start(
        api,
        job("train", restart={"fatalExitCodes": rule}, template=template(containers=containers)),
    )
    fleet.exit_pod(pods(api, "train")[0], spared[1], container=spared[0])
    wait_running(api, "train", attempt=2)

    culprit = pods(api, "train", attempt=2)[1]
    fleet.exit_pod(culprit, fatal[1], "bad config", container=fatal[0])
    message = wait_failed(api, "train", "FatalExitCode")
    assert_names(message, culprit, f"container {fatal[0]}", "code 42", "bad config")
    wait_state(api, "a", "free")
    api.wait_count("pods", 0, lambda pod: phase(pod) == "Running")


def test_a_fatal_code_that_follows_another_failure_does_not_count(api, fleet):
    fleet.behave(sigterm_seconds=math.inf)
    start(api, job("train", restart={"fatalExitCodes": {"operator": "In", "values": [42]}}))
    first, second = pods(api, "train")
    fleet.exit_pod(first, 1)
    wait_phase(api, "train", "Restarting")  # hosts report side by side, in any order
    fleet.exit_pod(second, 42)
    assert_names(wait_running(api, "train", attempt=2)["status"]["history"][0]["message"], first)


def test_a_failed_init_container_and_a_memory_kill_are_crashes_that_say_so(api, fleet):
    fetch = {"name": "fetch", "image": "fetch", "command": ["sh", "-c", "echo no bucket; exit 5"]}
    fetch["terminationMessagePolicy"] = "FallbackToLogsOnError"
    once = {"maxRestarts": 0}
    api.create(job("init", restart=once, template=template(initContainers=[fetch])))
    assert_names(wait_failed(api, "init", "RestartsExhausted"), "fetch", "code 5", "no bucket")

    start(api, job("greedy", restart=once))
    fleet.exit_pod(pods(api, "greedy")[0], 137, reason="OOMKilled")
    assert_names(wait_failed(api, "greedy", "RestartsExhausted"), "code 137", "OOMKilled")


def test_a_failed_first_worker_that_stays_in_the_api_blocks_nothing(api, fleet):
    fleet.behave(sigterm_seconds=math.inf)
    start(api, job("train"))
    leader, follower = pods(api, "train")
    api.update("pods", leader, lambda pod: pod["metadata"]["finalizers"].append("example.com/keep"))
    fleet.exit_pod(leader, 1)
    fleet.exit_pod(follower, 1)

    assert blame(wait_running(api, "train", attempt=2)) == (1, 0)
    assert [phase(pod) for pod in pods(api, "train", attempt=2)] == ["Running"] * 2
    assert phase(api.get("pods", leader)) == "Failed"


def test_a_crashed_job_keeps_its_slices_from_a_waiting_equal(api, fleet):
    start(api, job("train", slices=2))
    api.create(job("next"))
    wait_reason(api, "next", "WaitingForSlices")
    crash(api, fleet, "train")
    assert held(wait_running(api, "train", attempt=2)) == ["a", "b"]
    assert api.get("tsj", "next")["status"]["attempt"] == 0


def test_the_fourth_early_crash_backs_off_and_lends_the_slices(api, fleet):
    fleet.behave("loop-*", run_seconds=0, exit_code=1)
    with api.record("tsj") as seen:
        api.create(job("loop", slices=2))
        assert "4 attempts" in wait_reason(api, "loop", "BackingOff")
        other = start(api, job("other"))
        api.delete("tsj", other)
        wait_failed(api, "loop", "RestartsExhausted")

    backing_off = [
        e for e in seen.events if condition(e.object, "Admitted").get("reason") == "BackingOff"
    ]
    assert {event.object["status"]["attempt"] for event in backing_off} == {4}
    *_, fourth, fifth = api.get("tsj", "loop")["status"]["history"]
    pause = datetime.fromisoformat(fifth["startedAt"]) - datetime.fromisoformat(fourth["endedAt"])
    assert pause.total_seconds() >= 10


def test_a_bad_image_gives_its_slices_up_and_shows_the_pull_error(api, fleet):
    fleet.behave("typo-*", image_pull_error=True)
    api.create(job("typo", slices=2, restart={"startTimeoutSeconds": 4, "maxRestarts": 0}))
    wait_reason(api, "typo", "Starting", "ImagePullBackOff", kind="Running")
    api.create(job("next", slices=2))

    message = wait_failed(api, "typo", "RestartsExhausted")
    assert_names(message, "0 of 4", "ImagePullBackOff", "example.com/train:1")
    assert causes(api.get("tsj", "typo")) == ["StartTimeout"]
    wait_running(api, "next")


def test_pods_that_are_never_bound_are_not_the_jobs_fault(api):
    restart = {"startTimeoutSeconds": 2, "maxRestarts": 0}
    api.create(job("train", restart=restart, template=template(schedulerName="absent")))
    ended = wait_ended(api, "train")
    assert ended["cause"] == "Unplaced"

    mended = {"template": {"spec": {"schedulerName": None}}, "restart": {"startTimeoutSeconds": 60}}
    api.patch("tsj", "train", {"spec": mended | {"restartRequest": "now"}})
    assert blame(wait_running(api, "train"))[0] == 0
    assert_names(ended["message"], "0 of 2", "scheduled")


def test_requested_restarts_are_free_immediate_and_remembered_ten_deep(api):
    start(api, job("train", restartRequest="1", restart={"maxRestarts": 0}))
    for attempt in range(2, 13):
        request_restart(api, "train", str(attempt))
        again = wait_running(api, "train", attempt, timeout=20)
    assert (held(again), blame(again), set(causes(again))) == (["a"], (0, 11), {"Requested"})
    assert [entry["attempt"] for entry in again["status"]["history"]] == list(range(3, 13))


def test_a_request_queues_a_failed_job_again_with_a_fresh_budget(api, fleet):
    start(api, job("train", restart={"maxRestarts": 1}))
    crash(api, fleet, "train")
    wait_running(api, "train", attempt=2)
    kept = crash(api, fleet, "train")
    wait_phase(api, "train", "Failed")

    request_restart(api, "train")
    assert not condition(wait_running(api, "train", attempt=3), "Failed")
    api.wait_gone("pods", kept)
    crash(api, fleet, "train")
    assert blame(wait_running(api, "train", attempt=4)) == (3, 0)


def test_a_holder_keeps_its_healthy_slice_and_is_first_for_a_new_one(api, fleet, faults):
    api.create(job("older", suspend=True))
    start(api, job("train", slices=2))
    api.patch("tsj", "older", {"spec": {"suspend": False}})
    faults.delete("a")
    wait_reason(api, "train", "WaitingForSlices", "keeps 1 of 2")
    stays_in(api, "older", "Queued", 0)
    assert held(api.get("tsj", "train")) == ["b"]

    fleet.add_pool("new", "v5e", "2x4")
    assert held(wait_running(api, "train", attempt=2)) == ["new", "b"]


def test_after_hold_seconds_it_gives_everything_back_and_keeps_its_age(api, faults):
    edit(api, "tq", "default", holdSeconds=2)
    start(api, job("train", slices=2))
    api.create(job("small"))
    api.create(job("younger", slices=2))
    began = time.monotonic()
    faults.delete("a")
    assert held(wait_phase(api, "train", "Queued")) == []
    assert time.monotonic() - began >= 2
    assert held(wait_running(api, "small")) == ["b"]

    faults.restore("a")
    wait_state(api, "a", "free")
    api.delete("tsj", "small")
    assert held(wait_running(api, "train", attempt=2)) == ["a", "b"]


def test_a_holder_moves_whole_to_a_full_set_in_another_zone(api, fleet, faults):
    start(api, job("train", slices=2))
    add_slices(api, fleet, "far-1", zone="far")
    faults.delete("a")
    wait_reason(api, "train", "WaitingForSlices", "keeps 1 of 2")
    fleet.add_pool("far-2", "v5e", "2x4", zone="far")
    assert held(wait_running(api, "train", attempt=2)) == ["far-1", "far-2"]
    wait_state(api, "b", "free")


def test_two_holders_of_half_a_set_do_not_deadlock(api, fleet, faults):
    start(api, job("first", slices=2))
    add_slices(api, fleet, "c", "d")
    start(api, job("second", slices=2))
    faults.delete("c")
    wait_holding(api, "second", "d")
    faults.delete("a")
    assert held(wait_running(api, "first", attempt=2)) == ["d", "b"]
    assert held(api.get("tsj", "second")) == []

    faults.restore(["a", "c"])
    assert sorted(held(wait_running(api, "second", attempt=2))) == ["a", "c"]


def test_a_slice_lost_three_times_is_quarantined_until_it_is_labelled_free(api, faults, controller):
    start(api, job("train", slices=2))
    for attempt in (2, 3):
        faults.repair("a")
        wait_running(api, "train", attempt)
    faults.repair("a")
    wait_state(api, "a", "quarantined")
    wait_reason(api, "train", "WaitingForSlices", "quarantined")
    found = api.wait("tpuslices", "a", lambda found: found["status"]["state"] == "quarantined")
    assert "three times" in found["status"]["reason"]
    left = datetime.fromisoformat(found["status"]["quarantinedUntil"]).timestamp() - time.time()
    assert 3400 < left <= 3600

    controller.kill()
    faults.repair("a")
    controller.start()
    wait_state(api, "a", "quarantined")
    api.patch("nodes", "a-1", {"metadata": {"labels": {STATE: "free"}}})
    assert held(wait_running(api, "train", attempt=4)) == ["a", "b"]


def test_a_slice_on_which_two_sound_jobs_crash_is_quarantined(api, fleet, faults):
    for name in ("first", "second"):
        faults.cordon("b")
        wait_state(api, "b", "unhealthy")
        assert held(start(api, job(name))) == ["a"]
        faults.heal("b")
        faults.cordon("a")
        wait_state(api, "b", "free")
        crash(api, fleet, name)
        assert held(wait_running(api, name, attempt=2)) == ["b"]
        faults.heal("a")
        for pod in pods(api, name, attempt=2):
            fleet.exit_pod(pod)
        wait_phase(api, name, "Succeeded")
    wait_state(api, "a", "quarantined")
    api.wait("tpuslices", "a", lambda found: "two jobs" in found["status"]["reason"])
