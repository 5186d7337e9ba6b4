"""Jobs that shrink and grow, by themselves or on request."""

import pytest
from attempts import blame, crash, stays_in, wait_ended, witness  # noqa: F401
from kit import (
    add_slices,
    causes,
    held,
    job,
    pods,
    queue,
    report,
    resource,
    start,
    status,
    variables,
    wait_phase,
    wait_reason,
    wait_running,
    wait_state,
)
from queueing import LOWER_PRIORITY, add_priorities, edit, finish, submit, undisturbed, wait_status

from sandbox import ApiError, condition

CHIPS = 8


def elastic(name="train", slices=2, counts=(1,), grow_after=1800, **spec):
    settings = {"sliceCounts": list(counts), "growAfterSeconds": grow_after}
    return job(name, slices=slices, elastic=settings, **spec)


def wait_resizing(api, reason, text="", name="train"):
    __tracebackhide__ = True
    return wait_reason(api, name, reason, text, kind="Resizing")


def commit(api, step, name="train"):
    pod = pods(api, name, status(api, name)["attempt"])[0]
    assert report(pod, step=step, checkpoint=f"gs://b/{step}") == 204


def test_it_starts_at_the_largest_count_that_slices_and_quota_allow(api, fleet):
    add_slices(api, fleet, "c")
    assert len(held(start(api, elastic("first", 4, [1, 2])))) == 2
    wait_resizing(api, "WaitingForSlices", "runs on 2 slices, and spec.slices is 4", "first")
    finish(api, fleet, "first")
    assert not condition(api.get("tsj", "first"), "Resizing")

    api.apply(queue("small", chips=CHIPS))
    assert len(held(start(api, elastic(queue="small")))) == 1
    wait_resizing(api, "WaitingForQuota")
    submit(api, elastic("late", 8, [3, 4]), "WaitingForSlices", "needs 3 free")


def test_it_goes_on_without_a_lost_slice_and_grows_just_after_a_checkpoint(api, fleet, faults):
    api.create(resource("TpuFlavor", "v5e", pricePerChipHour="1"))
    start(api, elastic())
    faults.delete("a")
    found = wait_running(api, "train", attempt=2)
    assert found["status"]["slices"][0]["index"] == 0
    assert (held(found), found["status"]["chips"]) == (["b"], CHIPS)
    assert found["status"]["record"]["meter"]["chips"] == CHIPS
    env = variables(pods(api, "train", 2)[0])
    assert (env["SLICEGATE_SLICE_COUNT"], env.get("MEGASCALE_NUM_SLICES")) == ("1", None)
    wait_status(api, "tq", "default", usedChips=CHIPS)

    faults.restore("a")
    wait_resizing(api, "WaitingForCheckpoint", "it goes to 2 after its next checkpoint")
    stays_in(api, "train", "Running", 2)
    commit(api, 7)
    found = wait_running(api, "train", attempt=3)
    assert (sorted(held(found)), causes(found)) == (["a", "b"], ["SliceLost", "Resized"])
    assert blame(found) == (0, 2)
    assert not condition(found, "Resizing")
    env = variables(pods(api, "train", 3)[0])
    assert (env["SLICEGATE_SLICE_COUNT"], env["MEGASCALE_NUM_SLICES"]) == ("2", "2")
    assert (env["SLICEGATE_RESTART_CAUSE"], env["SLICEGATE_RESUME_FROM"]) == ("Resized", "gs://b/7")
    wait_status(api, "tq", "default", usedChips=2 * CHIPS)

    faults.delete("a")
    wait_running(api, "train", attempt=4)
    faults.restore("a")
    wait_resizing(api, "BackingOff", "its last growth did not last")
    commit(api, 9)
    stays_in(api, "train", "Running", 4)


def test_a_spare_comes_before_shrinking(api, fleet, faults):
    start(api, elastic())
    add_slices(api, fleet, "c")
    faults.delete("a")
    assert sorted(held(wait_running(api, "train", attempt=2))) == ["b", "c"]


def test_it_grows_without_a_checkpoint_after_a_time_or_when_it_restarts_anyway(api, fleet):
    start(api, elastic(slices=4, counts=[2, 3], grow_after=1))
    add_slices(api, fleet, "c")
    assert "from 2 to 3 slices, after 1s without" in wait_ended(api, "train")["message"]
    wait_running(api, "train", attempt=2)

    edit(api, "tsj", "train", elastic={"growAfterSeconds": 1800})
    add_slices(api, fleet, "d")
    wait_resizing(api, "WaitingForCheckpoint")
    crash(api, fleet, "train")
    found = wait_running(api, "train", attempt=3)
    assert (len(held(found)), causes(found)) == (4, ["Resized", "Crashed"])


@pytest.mark.parametrize(("priority", "grows"), [("medium", False), ("low", True)])
def test_growth_goes_ahead_of_only_a_lower_priority(api, fleet, priority, grows):
    add_priorities(api)
    start(api, job("other"))
    start(api, elastic(priorityClassName="medium"))
    submit(api, job("large", slices=2, priorityClassName=priority), "WaitingForSlices")
    finish(api, fleet, "other")
    wait_resizing(api, "WaitingForCheckpoint" if grows else "WaitingForTurn")
    commit(api, 1)
    if not grows:
        stays_in(api, "train", "Running", 1)
        api.delete("tsj", "large")
        commit(api, 2)
    assert len(held(wait_running(api, "train", attempt=2))) == 2


def test_a_preemptor_shrinks_a_job_rather_than_stop_one(api, fleet, tpu):
    add_priorities(api)
    add_slices(api, fleet, "c", "d")
    edit(api, "tq", "default", preemption=LOWER_PRIORITY)
    before = held(start(api, elastic(slices=3, counts=[1, 2])))
    start(api, job("newer"))

    urgent = job("urgent", priorityClassName="high")
    assert "shrunk to 2 slices for" in tpu("plan", "-f", "-", stdin=[urgent])
    assert held(start(api, urgent)) == before[2:]
    found = wait_running(api, "train", attempt=2)
    assert (held(found), causes(found), blame(found)) == (before[:2], ["Preempted"], (0, 1))
    assert undisturbed(api, "newer")
    assert "2 of 3 \N{MULTIPLICATION SIGN} v5e 2x4" in tpu("status", "train")

    start(api, job("larger", slices=3, priorityClassName="high"))
    wait_phase(api, "train", "Queued")
    assert status(api, "train")["chips"] == CHIPS


def test_a_lender_takes_back_only_what_it_needs(api):
    reclaims = {"reclaimWithinCohort": "Any"}
    api.apply(queue("lender", chips=CHIPS, cohortName="all", preemption=reclaims))
    api.apply(queue("borrower", chips=CHIPS, cohortName="all"))
    assert len(held(start(api, elastic(queue="borrower")))) == 2
    start(api, job("own", queue="lender"))
    assert len(held(wait_running(api, "train", attempt=2))) == 1
    wait_resizing(api, "WaitingForQuota")


def test_a_rigid_job_is_resized_on_request_once_there_is_room(api, fleet, tpu):
    start(api, job("other"))
    start(api, job("train"))
    assert "now asks for 2 slices" in tpu("resize", "train", "--slices", "2")
    wait_resizing(api, "WaitingForSlices")
    assert undisturbed(api, "train")
    finish(api, fleet, "other")
    assert len(held(wait_running(api, "train", attempt=2))) == 2

    commit(api, 5)
    stays_in(api, "train", "Running", 2, seconds=5)
    kept, freed = held(api.get("tsj", "train"))
    tpu("resize", "train", "--slices=1")
    wait_resizing(api, "WaitingForCheckpoint", "it goes to 1")
    commit(api, 6)
    tpu("resize", "train", "--slices=1", "--wait")
    found = wait_running(api, "train", attempt=3)
    assert (held(found), causes(found), blame(found)) == ([kept], ["Resized"] * 2, (0, 2))
    wait_state(api, freed, "free")


def test_resizing_an_elastic_job_keeps_its_counts_valid(api, tpu):
    api.create(elastic(slices=4, counts=[2, 3], suspend=True))
    for slices, counts in [(8, [2, 3, 4]), (3, [2]), (1, [1])]:
        tpu("resize", "train", f"--slices={slices}")
        assert api.get("tsj", "train")["spec"]["elastic"]["sliceCounts"] == counts


def test_counts_that_cannot_work_are_refused(api, tpu):
    with pytest.raises(ApiError, match=r"sliceCounts.*above spec\.slices"):
        api.create(elastic(slices=2, counts=[4]))
    api.create(job("small", topology="2x2"))
    assert "one host" in tpu.error("resize", "small", "--slices=2")
    assert "--slices 4" in tpu.error("resize", "small", status=2)
