"""Large jobs do not starve, short ones fill the gaps, and time limits tell when."""

import time

import pytest
from kit import (
    add_slices,
    causes,
    held,
    job,
    queue,
    start,
    status,
    template,
    wait_phase,
    wait_reason,
    wait_running,
    wait_state,
)
from queueing import (
    add_priorities,
    edit,
    finish,
    last_attempt,
    seconds,
    submit,
    undisturbed,
    wait_status,
)

from sandbox import condition, stays

HOUR = 3600


@pytest.fixture(autouse=True)
def cluster(api, fleet, controller):
    add_slices(api, fleet, "a", "b")
    api.create(queue(reserveAfterSeconds=0))


def timed(name, limit, grace=0, **spec):
    graceful = template(terminationGracePeriodSeconds=grace)
    return job(name, maxRunSeconds=limit, template=graceful, **spec)


def wait_estimate(api, name):
    found = api.wait("tsj", name, lambda found: found["status"]["estimatedStartTime"], "to tell")
    return seconds(found["status"]["estimatedStartTime"])


def test_a_large_job_does_not_starve_and_holds_up_no_other_hardware(api, fleet, namespace):
    add_slices(api, fleet, "v5p", accelerator="v5p", topology="2x2x2")
    fleet.add_pool("small", "v5e", "2x2")
    start(api, job("first"))
    start(api, job("second"))
    submit(api, job("big", slices=2), "WaitingForSlices", "saved up for it")
    start(api, job("other-generation", accelerator="v5p", topology="2x2x2"))
    start(api, job("other-shape", topology="2x2"))
    for number in range(3):
        submit(api, job(f"stream-{number}"), "WaitingForSlices")

    finish(api, fleet, "first")
    wait_reason(api, "stream-0", "WaitingForTurn", f"saved up for {namespace}/big")
    wait_state(api, "a", "free")
    finish(api, fleet, "second")
    wait_running(api, "big")
    finish(api, fleet, "big")
    wait_running(api, "stream-0")


def test_small_jobs_overtake_until_the_large_one_has_waited_long_enough(api, fleet):
    edit(api, "tq", "default", reserveAfterSeconds=HOUR)
    start(api, job("first"))
    submitted = time.time()
    submit(api, job("big", slices=2), "WaitingForSlices")
    start(api, job("overtaker"))

    patience = int(time.time() - submitted) + 2
    edit(api, "tq", "default", reserveAfterSeconds=patience)
    wait_reason(api, "big", "WaitingForSlices", "saved up for it")
    assert time.time() >= int(submitted) + patience
    finish(api, fleet, "overtaker")
    submit(api, job("too-late"), "WaitingForTurn")


def test_a_job_that_can_never_run_reserves_nothing(api):
    api.create(queue("tight", 8, reserveAfterSeconds=0))
    start(api, job("first"))
    submit(api, job("too-many", slices=3), "NoMatchingSlices")
    submit(api, job("too-costly", slices=2, queue="tight"), "ExceedsQuota")
    submit(api, job("typo", slices=2, template=template({"comand": []})), "NotAccepted")
    start(api, job("small"))


def test_an_urgent_job_is_not_held_up_by_what_is_saved_for_a_lesser_one(api):
    add_priorities(api)
    start(api, job("first"))
    submit(api, job("big", slices=2), "WaitingForSlices", "saved up for it")
    start(api, job("urgent", priorityClassName="high"))


def test_a_gap_is_filled_only_by_a_job_that_is_sure_to_leave_in_time(api):
    api.create(queue("protected", minRunSeconds=2 * HOUR))
    start(api, timed("first", HOUR))
    submit(api, timed("big", HOUR, slices=2), "WaitingForSlices", "saved up for it")
    overlong = [
        job("endless"),
        timed("long", 2 * HOUR),
        timed("slow-to-stop", HOUR // 2, grace=HOUR // 2),
        timed("safe-too-long", 60, queue="protected"),
    ]
    for manifest in overlong:
        submit(api, manifest, "WaitingForTurn", "maxRunSeconds")
    assert held(start(api, timed("short", HOUR // 2))) == ["b"]


def test_quota_is_saved_up_as_slices_are(api, fleet):
    add_slices(api, fleet, "c", "d")
    api.create(queue("team", 16, reserveAfterSeconds=0))
    start(api, job("first", queue="team"))
    submit(api, job("big", slices=2, queue="team"), "WaitingForQuota")
    submit(api, job("small", queue="team"), "WaitingForTurn")
    start(api, job("other-quota"))
    finish(api, fleet, "first")
    wait_running(api, "big")


def test_what_is_saved_for_a_borrower_never_blocks_a_job_within_its_quota(api):
    for name in ("vision", "speech"):
        api.create(queue(name, 8, cohortName="company", reserveAfterSeconds=0))
    start(api, job("first", queue="vision"))
    submit(api, job("big", slices=2, queue="vision"), "WaitingForQuota")
    submit(api, job("borrower", queue="vision"), "WaitingForTurn")
    start(api, job("entitled", queue="speech"))


def test_a_job_that_outstays_its_gap_is_preempted(api, controller):
    # One pass sees all three, so that the gap is as wide as planned on any machine.
    controller.stop()
    for manifest in (timed("first", 7), job("big", slices=2), timed("filler", 6)):
        api.create(manifest)
    controller.start()
    api.wait("tsj", "filler", held, "to fill the gap")
    edit(api, "tsj", "filler", maxRunSeconds=HOUR)

    wait_running(api, "big")
    wait_status(api, "tsj", "filler", phase="Queued", restarts=0)
    assert causes(api.get("tsj", "filler")) == ["Preempted"]


def test_estimates_follow_the_time_limits_of_the_jobs_ahead(api):
    submitted = time.time()
    start(api, timed("first", HOUR, grace=60, slices=2))
    for manifest in (timed("second", HOUR, slices=2), job("third", slices=2), job("fourth")):
        submit(api, manifest, "WaitingForSlices")

    second = wait_estimate(api, "second")
    assert submitted - 1 <= second - HOUR - 60 <= time.time() + 1
    assert wait_estimate(api, "third") == second + HOUR
    wait_status(api, "tsj", "fourth", queuePosition=3, estimatedStartTime=None)
    api.delete("tsj", "second")
    wait_status(api, "tsj", "fourth", queuePosition=2)
    edit(api, "tsj", "first", maxRunSeconds=None)
    wait_status(api, "tsj", "third", queuePosition=1, estimatedStartTime=None)


def test_max_run_seconds_ends_a_job_and_counts_every_attempt(api):
    start(api, job("steady"))
    api.create(timed("brief", 2))
    api.create(job("next"))
    failed = wait_phase(api, "brief", "Failed")
    assert condition(failed, "Failed")["reason"] == "RunTimeExceeded"
    created = seconds(failed["metadata"]["creationTimestamp"])
    assert seconds(last_attempt(failed)["endedAt"]) >= created + 2
    wait_running(api, "next")

    edit(api, "tsj", "steady", suspend=True)
    wait_phase(api, "steady", "Suspended")
    edit(api, "tsj", "steady", suspend=False, maxRunSeconds=2)
    wait_reason(api, "steady", "RunTimeExceeded", kind="Failed")
    assert status(api, "steady")["attempt"] == 1


def test_the_queue_timeout_applies_until_the_first_admission_only(api):
    start(api, job("first"))
    start(api, job("admitted"))
    edit(api, "tsj", "admitted", suspend=True, queueTimeoutSeconds=1)
    start(api, job("second"))
    edit(api, "tsj", "admitted", suspend=False)
    wait_reason(api, "admitted", "WaitingForSlices")

    submit(api, job("impatient", queueTimeoutSeconds=1), "QueueTimeout", kind="Failed")
    wait_status(api, "tsj", "impatient", phase="Failed", queuePosition=None)
    stays(lambda: status(api, "admitted")["phase"] == "Queued", "it waits on", 0.5)
    assert undisturbed(api, "first", "second")
