"""Queues that share a fleet. A slice has 8 chips; tests/sim has the arithmetic at length."""

import pytest
from attempts import assert_names
from kit import (
    add_slices,
    causes,
    held,
    job,
    queue,
    resource,
    start,
    wait_reason,
    wait_running,
    wait_state,
)
from queueing import (
    LOWER_PRIORITY,
    add_priorities,
    edit,
    ever_held,
    finish,
    quota,
    submit,
    undisturbed,
    wait_status,
    wait_usage,
)

from sandbox import condition, name_of

pytestmark = pytest.mark.usefixtures("controller")


def member(name, chips, cohort="company", **spec):
    limits = {key: spec.pop(key) for key in ("borrowingLimit", "lendingLimit") if key in spec}
    return queue(name, quotas=[quota(chips, **limits)], cohortName=cohort, **spec)


def wait_active(api, name, status, text="", kind="tq"):
    __tracebackhide__ = True

    def reached(found):
        active = condition(found, "Active")
        return active["status"] == status and text in active["message"]

    api.wait(kind, name, reached, f"to have Active={status} {text!r}")


def test_a_queue_borrows_idle_quota_and_its_status_shows_it(api, fleet):
    add_slices(api, fleet, "a", "b", "c")
    api.apply([member("vision", 8), member("speech", 8)])
    start(api, job("own", queue="vision"))
    start(api, job("borrowed", queue="vision"))
    message = submit(api, job("lender", queue="speech"), "WaitingForQuota")
    assert_names(message, "uses 0 of its nominal 8", "vision")
    submit(api, job("vast", queue="vision", slices=3), "ExceedsQuota", "more than 16")

    wait_usage(api, "vision", 16, borrowed=8)
    wait_status(api, "tq", "vision", admittedJobs=2, pendingJobs=1, share=500)
    wait_status(api, "tq", "speech", admittedJobs=0, pendingJobs=1, share=0)
    finish(api, fleet, "own")
    wait_running(api, "lender")
    wait_usage(api, "vision", 8)


def test_limits_cap_what_is_borrowed_and_what_is_lent(api, fleet):
    add_slices(api, fleet, "a", "b", "c", "d")
    api.apply([member("owner", 32, lendingLimit=16), member("capped", 0, borrowingLimit=8)])
    api.create(member("guest", 0))
    start(api, job("capped-1", queue="capped"))
    submit(api, job("capped-2", queue="capped"), "WaitingForQuota", "has 0 available")
    submit(api, job("capped-wide", queue="capped", slices=2), "ExceedsQuota", "more than 8")
    start(api, job("guest-1", queue="guest"))
    submit(api, job("guest-2", queue="guest"), "WaitingForQuota")
    start(api, job("kept", queue="owner", slices=2))

    finish(api, fleet, "kept")
    edit(api, "tq", "owner", quotas=[quota(32)])
    wait_running(api, "guest-2")
    wait_reason(api, "capped-2", "WaitingForQuota")


def test_a_tree_of_cohorts_adds_quota_and_limits_at_each_level(api, fleet):
    add_slices(api, fleet, "a", "b", "c")
    api.create(resource("TpuCohort", "company", quotas=[quota(16)]))
    limited = [quota(8, borrowingLimit=8)]
    api.create(resource("TpuCohort", "research", parentName="company", quotas=limited))
    api.apply([member("vision", 0, "research"), member("speech", 0, "research")])
    api.create(member("product", 0))
    start(api, job("vision", queue="vision", slices=2))
    submit(api, job("speech", queue="speech"), "WaitingForQuota")
    start(api, job("product", queue="product"))

    wait_usage(api, "vision", 16, borrowed=16)
    wait_usage(api, "research", 16, borrowed=8, kind="tpucohorts")
    wait_usage(api, "company", 24, kind="tpucohorts")


def test_a_cycle_of_cohorts_is_reported_and_stops_only_its_own_tree(api, fleet):
    add_slices(api, fleet, "a", "b", "c")
    api.create(resource("TpuCohort", "hen", parentName="egg"))
    api.apply([member("vision", 16, "hen"), queue()])
    start(api, job("before", queue="vision"))
    api.create(resource("TpuCohort", "egg", parentName="hen"))

    wait_active(api, "vision", "False", "cycle")
    wait_active(api, "hen", "False", "cycle", kind="tpucohorts")
    submit(api, job("during", queue="vision"), "QueueStopped", "cycle")
    start(api, job("outside"))
    api.delete("tpucohorts", "egg")
    wait_running(api, "during")
    assert undisturbed(api, "before")


def test_flavors_are_tried_in_order_until_one_has_quota_and_slices(api, fleet):
    add_slices(api, fleet, "standard-1", "standard-2")
    add_slices(api, fleet, "spot", capacity="spot")
    add_slices(api, fleet, "flex", capacity="flex")
    quotas = [quota(64, "v5e-spot"), quota(8), quota(8, "v5e-flex"), quota(8, "v6e")]
    api.create(queue(quotas=quotas))
    wait_active(api, "default", "True", "no slice has the flavor v6e")

    assert held(start(api, job("choosy", flavors=["v5e-flex", "v5e-spot"]))) == ["flex"]
    finish(api, fleet, "choosy")
    flavors = [start(api, job(f"job-{number}"))["status"]["flavor"] for number in range(3)]
    assert flavors == ["v5e-spot", "v5e", "v5e-flex"]
    submit(api, job("steady", flavors=["v5e"]), "WaitingForQuota", "flavor v5e;")
    api.create(queue("spot-only", 8, "v5e-spot"))
    submit(api, job("barred", queue="spot-only", flavors=["v5e"]), "ExceedsQuota", "no quota")


def test_a_job_borrows_in_an_earlier_flavor_but_moves_on_rather_than_preempt(api, fleet):
    add_slices(api, fleet, "standard")
    add_slices(api, fleet, "spot", capacity="spot")
    add_priorities(api)
    quotas = [quota(0), quota(8, "v5e-spot")]
    policy = LOWER_PRIORITY | {"reclaimWithinCohort": "Any"}
    policy["borrowWithinCohort"] = {"policy": "LowerPriority"}
    api.create(member("lender", 8))
    wait_usage(api, "lender", 0)
    api.create(queue(quotas=quotas, cohortName="company", preemption=policy))

    assert held(start(api, job("low", priorityClassName="low"))) == ["standard"]
    assert held(start(api, job("high", priorityClassName="high"))) == ["spot"]
    assert undisturbed(api, "low")


def test_a_held_queue_admits_nothing_and_a_drained_one_requeues_its_jobs(api, fleet):
    add_slices(api, fleet, "a", "b")
    api.apply([member("default", 16), member("guest", 0)])
    start(api, job("first"))
    edit(api, "tq", "default", stopPolicy="Hold")
    wait_active(api, "default", "False", "stopPolicy")
    submit(api, job("second"), "QueueStopped", "Hold")
    start(api, job("guest", queue="guest"))
    assert undisturbed(api, "first")

    edit(api, "tq", "default", stopPolicy="HoldAndDrain")
    wait_reason(api, "first", "QueueStopped", "HoldAndDrain")
    wait_state(api, "a", "free")
    edit(api, "tq", "default", stopPolicy="None")
    again = wait_running(api, "first", attempt=2)
    assert (causes(again), again["status"]["restarts"]) == (["Preempted"], 0)
    assert undisturbed(api, "guest")


def test_lowering_a_quota_or_deleting_the_queue_evicts_nobody(api, fleet):
    add_slices(api, fleet, "a", "b", "c")
    api.create(queue(chips=16))
    start(api, job("first", slices=2))
    submit(api, job("second"), "WaitingForQuota")
    edit(api, "tq", "default", quotas=[quota(8)])
    wait_reason(api, "second", "WaitingForQuota", "uses 16 of its nominal 8")
    api.delete("tq", "default")
    wait_reason(api, "second", "QueueNotFound")
    assert undisturbed(api, "first")

    edit(api, "tsj", "first", restartRequest="now")
    assert held(wait_running(api, "first", attempt=2)) == ["a", "b"]
    api.create(queue(chips=16))
    wait_usage(api, "default", 16)
    wait_reason(api, "second", "WaitingForQuota")


def test_a_job_within_its_quota_goes_before_a_more_urgent_borrower(api, fleet):
    add_slices(api, fleet, "a")
    add_priorities(api)
    api.apply([member("owner", 8), member("guest", 0)])
    start(api, job("first", queue="owner"))
    submit(api, job("urgent", queue="guest", priorityClassName="high"), "WaitingForQuota")
    submit(api, job("entitled", queue="owner", priorityClassName="low"), "WaitingForQuota")
    finish(api, fleet, "first")
    wait_running(api, "entitled")


@pytest.mark.controller("--fair-sharing=true")
def test_fair_sharing_divides_spare_chips_by_weight(api, fleet):
    add_slices(api, fleet, "a", "b", "c", "d")
    api.apply([member("light", 0), member("heavy", 0, weight=3)])
    for name in ("light", "heavy"):
        for number in range(4):
            submit(api, job(f"{name}-{number}", queue=name), "ExceedsQuota")
    for slices in range(1, 5):
        api.apply(resource("TpuCohort", "company", quotas=[quota(8 * slices)]))
        wait_status(api, "tpucohorts", "company", admittedJobs=slices)

    wait_status(api, "tq", "light", admittedJobs=1, pendingJobs=3, share=250)
    wait_status(api, "tq", "heavy", admittedJobs=3, pendingJobs=1, share=250)


@pytest.mark.controller("--fair-sharing=true")
def test_fair_sharing_preempts_until_the_shares_are_level_and_no_further(api, fleet):
    add_slices(api, fleet, "a", "b")
    reclaim = {"reclaimWithinCohort": "Any"}
    api.create(resource("TpuCohort", "company", quotas=[quota(16)]))
    api.apply([member(name, 0, preemption=reclaim) for name in ("early", "late")])
    start(api, job("early-1", queue="early"))
    start(api, job("early-2", queue="early"))

    start(api, job("late-1", queue="late"))
    wait_reason(api, "early-2", "WaitingForQuota")
    submit(api, job("late-2", queue="late"), "WaitingForQuota")
    assert undisturbed(api, "early-1", "late-1")


def test_one_slice_goes_to_one_job_however_late_the_watches(
    api, fleet, proxy, controller, start_controller
):
    add_slices(api, fleet, "a")
    api.apply([member("vision", 8), member("speech", 8)])
    controller.stop()
    start_controller("--leader-elect=false", via=proxy)
    proxy.delay(0.3)
    seen = api.record("tsj")
    api.apply([job("vision", queue="vision"), job("speech", queue="speech")])

    wait_running(api, "vision")
    wait_reason(api, "speech", "WaitingForSlices")
    assert ever_held(seen) == {"vision": {"a"}}
    assert [name_of(one) for one in api.list("jobsets")] == ["vision"]
