"""hold, drain and release."""

import pytest
from attempts import blame, wait_ended, witness  # noqa: F401
from kit import held, job, start, wait_reason, wait_running, wait_state
from queueing import submit, undisturbed

from sandbox import condition


def flat(text):
    return " ".join(text.split())


def test_a_hold_lets_the_job_run_shows_its_reason_and_ends_by_itself(api, tpu):
    start(api, job("train"))
    tpu("hold a b --for 6s --reason", "slow links")
    submit(api, job("next"), "WaitingForSlices", "slow links")
    assert "(slow links)" in flat(tpu("slices"))
    wait_running(api, "next")
    assert undisturbed(api, "train")


def test_a_drain_moves_the_job_at_no_cost_until_it_is_released(api, tpu):
    (first,) = held(start(api, job("train")))
    tpu("drain --reason cabling", first)
    assert "(cabling)" in wait_ended(api, "train")["message"]
    assert blame(wait_running(api, "train", 2)) == (0, 1)
    wait_state(api, first, "held")
    tpu("release", first)
    wait_state(api, first, "free")


@pytest.mark.controller("--maintenance-lead=1s")
def test_a_planned_hold_is_a_known_maintenance(api, tpu):
    (first,) = held(start(api, job("train")))
    tpu("hold --at 48h --reason cabling", first)
    wait_reason(api, "train", "MoveScheduled", "(cabling)", "MaintenanceScheduled")
    assert f"Maintenance slice {first} is taken out (cabling)" in flat(tpu("status train"))

    tpu("hold --at 34s --reason cabling", first)  # the grace period is 30 s
    assert wait_ended(api, "train")["cause"] == "Maintenance"
    moved = wait_running(api, "train", 2)
    assert held(moved) != [first]
    assert not condition(moved, "MaintenanceScheduled")


def test_a_queue_is_drained_at_the_set_time_and_comes_back(api, tpu):
    start(api, job("train"))
    tpu("drain queue/default --at 3s --for 3s --reason audit")
    api.wait("tq", "default", lambda found: condition(found, "Active")["reason"] == "StopScheduled")
    assert "(audit)" in wait_ended(api, "train")["message"]
    assert blame(wait_running(api, "train", 2)) == (0, 1)


def test_mistakes_are_named_and_the_others_go_on(api, tpu):
    for flags in ("--at someday", "--at 2020-01-01", "--for 5"):
        assert flags.split()[0] in tpu.error(f"hold a {flags}", status=2)
    message = tpu.error("hold nowhere default b")
    assert "queue/default" in message
    assert "2 of 3 changes failed: nowhere, default" in message
    wait_state(api, "b", "held")
