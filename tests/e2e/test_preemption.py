"""Who makes way for whom. A slice has 8 chips."""

import json
import math
import re
import time
from functools import partial

import pytest
from attempts import assert_names
from invariants import Witness, version
from kit import (
    add_slices,
    causes,
    held,
    job,
    pods,
    queue,
    start,
    status,
    template,
    wait_reason,
    wait_running,
    wait_state,
)
from queueing import (
    LOWER_PRIORITY,
    POD_SECURITY,
    add_priorities,
    edit,
    ever_held,
    finish,
    last_attempt,
    limit_namespace,
    save_later_than,
    seconds,
    submit,
    undisturbed,
    wait_status,
    wait_usage,
)

from sandbox import condition, name_of, phase


@pytest.fixture(autouse=True)
def cluster(api, controller):
    add_priorities(api)
    api.create(queue(chips=64, preemption=LOWER_PRIORITY))
    with Witness(api):
        yield


def ranked(name, priority=None, **spec):
    """Its name is its priority class, unless another is given."""
    return job(name, priorityClassName=priority or name, **spec)


def test_an_urgent_job_stops_one_whole_job_and_no_more(api, fleet, namespace):
    add_slices(api, fleet, "a", "b", "c", "d")
    start(api, ranked("wide", "low", slices=2))
    start(api, ranked("older", "low"))
    (freed,) = held(start(api, ranked("newer", "low")))
    submit(api, ranked("waiting", "low"), "WaitingForSlices")

    assert held(start(api, ranked("high"))) == [freed]
    wait_reason(api, "newer", "WaitingForSlices")
    wait_status(api, "tsj", "newer", phase="Queued", restarts=0, disruptions=1, queuePosition=1)
    victim = api.get("tsj", "newer")
    assert condition(victim, "Running")["reason"] == "Preempted"
    assert f"{namespace}/high" in last_attempt(victim)["message"]
    assert undisturbed(api, "wide", "older")
    finish(api, fleet, "high")
    wait_running(api, "newer", attempt=2)


def test_a_victim_that_is_not_needed_is_put_back(api, fleet):
    add_slices(api, fleet, "a", "b", "c")
    start(api, ranked("low"))
    start(api, ranked("medium", slices=2))
    assert held(start(api, ranked("high", slices=2))) == ["b", "c"]
    assert undisturbed(api, "low")


def test_nobody_is_evicted_for_a_job_that_would_still_not_fit(api, fleet):
    add_slices(api, fleet, "a", "b", "c")
    start(api, ranked("low"))
    start(api, ranked("high", slices=2))
    message = submit(api, ranked("medium", slices=2), "WaitingForSlices")
    assert_names(message, "needs 2 free", "/low", "/high")
    assert undisturbed(api, "low", "high")
    wait_usage(api, "default", 24)


def test_victims_have_the_right_shape_and_zone(api, fleet):
    add_slices(api, fleet, "east-1", "east-2", zone="us-east5-a")
    add_slices(api, fleet, "west", zone="us-west4-a")
    fleet.add_pool("large", "v5e", "4x4")
    start(api, ranked("medium", slices=2))
    start(api, ranked("other-zone", "low"))
    start(api, ranked("other-shape", "low", topology="4x4"))

    assert held(start(api, ranked("high", slices=2))) == ["east-1", "east-2"]
    assert undisturbed(api, "other-zone", "other-shape")


def test_a_job_that_lacks_only_quota_evicts_a_job_of_any_shape(api, fleet):
    add_slices(api, fleet, "a")
    fleet.add_pool("large", "v5e", "4x4")
    api.create(queue("tight", 16, preemption=LOWER_PRIORITY))
    start(api, ranked("low", queue="tight", topology="4x4"))
    start(api, ranked("high", queue="tight"))
    wait_reason(api, "low", "WaitingForQuota")
    wait_usage(api, "tight", 8)


def test_the_queues_policy_says_who_may_be_evicted_within_it(api, fleet):
    add_slices(api, fleet, "a")
    api.create(queue("team", 8))
    submit(api, ranked("older", "low", queue="team", suspend=True), "Suspended")
    start(api, ranked("newer", "low", queue="team"))
    submit(api, ranked("high", queue="team"), "WaitingForQuota")
    api.delete("tsj", "high")
    api.wait_gone("tsj", "high")

    edit(api, "tq", "team", preemption=LOWER_PRIORITY)
    edit(api, "tsj", "older", suspend=False)
    wait_reason(api, "older", "WaitingForQuota")
    assert undisturbed(api, "newer")
    edit(api, "tq", "team", preemption={"withinQueue": "LowerOrNewerEqualPriority"})
    wait_running(api, "older")
    wait_reason(api, "newer", "WaitingForQuota")
    assert undisturbed(api, "older")


def test_a_lender_reclaims_its_quota_and_neither_side_learns_a_name(api, fleet, sandbox):
    add_slices(api, fleet, "a", "b")
    theirs = sandbox.create_namespace()
    lower = {"reclaimWithinCohort": "LowerPriority"}
    api.create(queue("lender", 8, cohortName="company", preemption=lower))
    api.create(queue("borrower", 8, cohortName="company", preemption=lower))
    seen = {tenant: tenant.record("tsj") for tenant in (api, theirs)}
    start(theirs, ranked("secret-own", "high", queue="borrower"))
    start(theirs, ranked("secret-loan", "medium", queue="borrower"))
    submit(api, ranked("private", "low", queue="lender"), "WaitingForQuota")

    edit(api, "tq", "lender", preemption={"reclaimWithinCohort": "Any"})
    wait_running(api, "private")
    wait_reason(theirs, "secret-loan", "WaitingForQuota")
    submit(api, ranked("private-loan", "high", queue="lender"), "WaitingForQuota")
    assert undisturbed(theirs, "secret-own")
    assert undisturbed(api, "private")
    for tenant, name in {api: "secret", theirs: "private"}.items():
        readable = [event.object for event in seen[tenant].events] + tenant.list("events")
        assert name not in json.dumps(readable)


def test_a_borrower_evicts_another_only_below_the_threshold(api, fleet):
    def policy(threshold):
        borrow = {"policy": "LowerPriority", "maxPriorityThreshold": threshold}
        return {"reclaimWithinCohort": "Any", "borrowWithinCohort": borrow}

    add_slices(api, fleet, "a")
    api.create(queue("lender", 8, cohortName="company"))
    api.create(queue("batch", 0, cohortName="company"))
    api.create(queue("urgent", 0, cohortName="company", preemption=policy(19)))
    start(api, ranked("medium", queue="batch"))
    submit(api, ranked("high", queue="urgent"), "WaitingForQuota")
    assert undisturbed(api, "medium")

    edit(api, "tq", "urgent", preemption=policy(20))
    wait_running(api, "high")
    wait_usage(api, "urgent", 8, borrowed=8)


def test_a_queue_within_its_quota_is_safe_even_when_slices_are_short(api, fleet):
    add_slices(api, fleet, "a")
    api.create(queue("modest", 8, cohortName="company"))
    api.create(queue("pushy", 8, cohortName="company", preemption={"reclaimWithinCohort": "Any"}))
    start(api, ranked("low", queue="modest"))
    submit(api, ranked("high", queue="pushy"), "WaitingForSlices")
    assert undisturbed(api, "low")


def test_the_victim_is_the_one_that_saved_last(api, fleet):
    add_slices(api, fleet, "a", "b")
    start(api, ranked("saved", "low"))
    start(api, ranked("unsaved", "low"))
    save_later_than(api, "saved", "unsaved")

    assert held(start(api, ranked("high"))) == ["a"]
    assert undisturbed(api, "unsaved")


def test_a_young_attempt_is_safe_until_a_timer_ends_its_protection(api, fleet):
    add_slices(api, fleet, "a")
    edit(api, "tq", "default", minRunSeconds=600)
    submitted = time.time()
    start(api, ranked("low"))
    message = submit(api, ranked("high"), "WaitingForSlices", "minRunSeconds")
    ends = seconds(re.search(r"\d{4}-\S+Z", message)[0])
    assert submitted - 1 <= ends - 600 <= time.time() + 1
    assert undisturbed(api, "low")

    protection = math.ceil(time.time() - submitted) + 2
    edit(api, "tq", "default", minRunSeconds=protection)
    wait_running(api, "high")
    ended = seconds(last_attempt(api.get("tsj", "low"))["endedAt"])
    assert ended >= math.floor(submitted) + protection


def has_saved(worker, event):
    return name_of(event.object) == name_of(worker) and phase(event.object) == "Succeeded"


@pytest.mark.parametrize("cause", ["Preempted", "Evicted"])
def test_a_victim_gets_its_grace_period_and_exit_0_is_no_success(api, fleet, faults, cause):
    add_slices(api, fleet, "a")
    fleet.behave("low-*", sigterm_seconds=1.5, sigterm_exit_code=0)
    start(api, ranked("low", template=template(terminationGracePeriodSeconds=300)))
    workers, jobsets = pods(api, "low"), api.record("jobsets")
    seen = api.record("pods")
    if cause == "Evicted":
        faults.drain("a")
        wait_reason(api, "low", "Evicted", kind="Running")
        submit(api, ranked("high"), "WaitingForSlices")
        faults.heal("a")
    else:
        api.create(ranked("high"))
    wait_running(api, "high")

    created = jobsets.wait(lambda event: name_of(event.object) == "high", "its JobSet").object
    for worker in workers:
        saved = seen.wait(partial(has_saved, worker), "the worker to exit with 0").object
        assert saved["metadata"]["deletionGracePeriodSeconds"] == 300
        assert version(saved) < version(created)
    wait_status(api, "tsj", "low", phase="Queued", restarts=0)
    assert causes(api.get("tsj", "low"))[0] == cause


def test_what_victims_free_is_kept_through_a_crash_of_the_controller(api, fleet, controller):
    add_slices(api, fleet, "a", "b", "c")
    api.create(queue("other"))
    seen = api.record("tsj")
    start(api, ranked("medium"))
    start(api, ranked("quick", "low"))
    start(api, ranked("slow", "low"))
    wedged = fleet.behave("slow-*", linger=True)
    submit(api, ranked("high", slices=2), "Preempting", "/slow")
    wait_reason(api, "quick", "WaitingForSlices", "reserved for")
    assert sorted(status(api, "high")["reservation"]["slices"]) == ["b", "c"]

    controller.kill()
    api.create(ranked("rival", "high", queue="other"))
    controller.start()
    wait_reason(api, "rival", "WaitingForSlices", f"reserved for {api.namespace}/high")
    assert not api.find("jobsets", "high")
    wedged.cancel()
    assert "reservation" not in wait_running(api, "high")["status"]
    assert undisturbed(api, "medium")
    assert ever_held(seen) == {"medium": {"a"}, "quick": {"b"}, "slow": {"c"}, "high": {"b", "c"}}


def test_a_preemptor_that_is_deleted_leaves_nothing_reserved(api, fleet):
    add_slices(api, fleet, "a")
    start(api, ranked("low"))
    wedged = fleet.behave("low-*", linger=True)
    submit(api, ranked("high"), "Preempting")
    api.wait_gone("jobsets", "low")
    api.delete("tsj", "high")
    api.wait_gone("tsj", "high")
    wedged.cancel()
    wait_running(api, "low", attempt=2)
    wait_usage(api, "default", 8)


def test_nobody_is_evicted_for_a_job_that_cannot_be_created(api, fleet, sandbox):
    add_slices(api, fleet, "a")
    start(api, ranked("low"))
    misspelt = template({"comand": ["train"]})
    submit(api, ranked("typo", "high", template=misspelt), "InvalidTemplate", kind="Accepted")
    strict = sandbox.create_namespace(labels={POD_SECURITY: "restricted"})
    submit(strict, ranked("high"), "CreateRefused", "PodSecurity", "Accepted")
    assert undisturbed(api, "low")


def test_nobody_is_evicted_for_a_job_of_which_only_some_pods_can_be_created(api, fleet, sandbox):
    add_slices(api, fleet, "a")
    start(api, ranked("low"))
    short = sandbox.create_namespace()
    limit_namespace(short, {"requests.google.com/tpu": "4"})
    submit(short, ranked("high"), "CreateRefused", "cap", "Accepted")
    assert undisturbed(api, "low")


def test_a_job_that_lost_a_slice_takes_one_from_a_lower_priority(api, fleet, faults):
    add_slices(api, fleet, "a", "b", "c", "d")
    start(api, ranked("medium", slices=2))
    start(api, ranked("low"))
    start(api, ranked("high"))
    faults.delete("a")

    swapped = wait_running(api, "medium", attempt=2)
    assert (held(swapped), causes(swapped)) == (["c", "b"], ["SliceLost"])
    assert causes(api.get("tsj", "low")) == ["Preempted"]
    assert undisturbed(api, "high")
    faults.restore("a")
    assert held(wait_running(api, "low", attempt=2)) == ["a"]


def test_a_job_that_lost_a_slice_prefers_a_free_one_and_spares_its_equals(api, fleet, faults):
    add_slices(api, fleet, "a", "b", "c", "d")
    start(api, ranked("train", "medium", slices=2))
    start(api, ranked("low"))
    wait_state(api, "d", "free")
    faults.delete("a")
    assert held(wait_running(api, "train", attempt=2)) == ["d", "b"]
    assert undisturbed(api, "low")

    finish(api, fleet, "low")
    start(api, ranked("equal", "medium"))
    faults.delete("b")
    wait_reason(api, "train", "WaitingForSlices", "keeps 1 of 2")
    assert undisturbed(api, "equal")
