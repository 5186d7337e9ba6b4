"""A queue's limits on run time and on jobs, and what a waiting job is told."""

import chart
import pytest
from attempts import witness  # noqa: F401
from kit import add_slices, job, queue, start, status, wait_phase, wait_reason, wait_running
from plugin import plugin_for, row
from queueing import add_priorities, edit, finish, quota, submit, undisturbed, wait_status

from sandbox import condition, wait_until


def test_a_default_and_a_maximum_run_time(api, tpu):
    start(api, job("earlier"))
    edit(api, "tq", "default", defaultRunSeconds=2, maxRunSeconds=600)
    submit(api, job("long", maxRunSeconds=601), "ExceedsMaxRunTime", "at most 600", "Accepted")
    api.create(job("plain"))
    assert "defaultRunSeconds" in wait_reason(api, "plain", "RunTimeExceeded", kind="Failed")
    edit(api, "tsj", "long", maxRunSeconds=600)
    wait_running(api, "long")
    assert "Time limit  10m" in tpu("status long")
    assert undisturbed(api, "earlier")


def test_caps_hold_for_each_namespace(api, sandbox, fleet, tpu):
    edit(api, "tq", "default", perNamespace={"maxRunningJobs": 1, "maxWaitingJobs": 1})
    start(api, job("first"))
    submit(api, job("second"), "JobLimit", "at most 1 job of a namespace")
    submit(api, job("third"), "QueueFull", "lets 1 job", "Failed")
    start(sandbox.create_namespace(), job("theirs"))
    finish(api, fleet, "first")
    wait_running(api, "second")
    tpu("restart third")
    wait_reason(api, "third", "JobLimit")
    edit(api, "tq", "default", perNamespace=None)
    finish(api, fleet, "second")
    wait_phase(api, "third", "Running")


def test_the_position_counts_only_rivals_that_can_run(api, fleet):
    add_slices(api, fleet, "large", topology="4x4")
    start(api, job("holds-small", slices=2))
    start(api, job("holds-large", topology="4x4"))
    submit(api, job("never", slices=3), "NoMatchingSlices")
    for name, topology in [("large-1", "4x4"), ("small-1", "2x4"), ("small-2", "2x4")]:
        submit(api, job(name, topology=topology), "WaitingForSlices")
    for name in ("large-1", "small-1", "small-2"):
        wait_status(api, "tsj", name, queuePosition=int(name[-1]))
    assert "queuePosition" not in status(api, "never")


@pytest.mark.parametrize(
    ("holder", "text"),
    [
        ("mine", "preemption.withinQueue of queue mine is Never"),
        ("borrower", "preemption.reclaimWithinCohort of queue mine is Never"),
        ("default", "priority counts only within a cohort"),
    ],
)
def test_the_message_names_the_policy_that_keeps_a_job_from_preempting(api, holder, text):
    add_priorities(api)
    api.apply([queue("mine", 16, cohortName="all"), queue("borrower", 0, cohortName="all")])
    start(api, job("low", slices=2, queue=holder, priorityClassName="low"))
    api.create(job("high", queue="mine", priorityClassName="high"))
    api.wait("tsj", "high", lambda found: text in condition(found, "Admitted").get("message", ""))


def test_a_researcher_sees_their_own_queues_and_what_is_free(api, sandbox):
    edit(api, "tq", "default", unlimited=None, quotas=[quota(24)], maxRunSeconds=3600)
    api.create(queue("secret", 8, namespaceSelector={"matchLabels": {"team": "other"}}))
    start(api, job("train"))
    chart.bind(api, "edit", {"kind": "User", "name": "researcher"}, "RoleBinding")
    wait_until(
        lambda: chart.may(api, "researcher", "get", "tpuquotas.slicegate.dev", api.namespace), "it"
    )

    def is_current(found):
        return found["queues"][0]["admittedJobs"] and found["slices"][0]["free"] == 1

    api.wait("tpuquotas", "queues", is_current)
    text = plugin_for(sandbox, api.namespace, sandbox.user("researcher"))("queues")
    assert row(text, "default")[1:5] == ["v5e", "8", "24", "16"]
    assert row(text, "v5e") == ["v5e", "2x4", "1", "2"]
    assert "at most 1h" in text
    assert "secret" not in text

    api.delete("tq", "default")
    api.wait_gone("tpuquotas", "queues")
