"""Who is admitted where, in which order, and what a job that waits is told."""

import json

import pytest
from attempts import assert_names
from kit import (
    add_slices,
    causes,
    held,
    job,
    pods,
    priority_class,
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
    assert_falls_quiet,
    edit,
    ever_held,
    finish,
    label,
    submit,
    undisturbed,
    wait_status,
    wait_usage,
)

from sandbox import name_of, phase

pytestmark = pytest.mark.usefixtures("controller")


def requesting(**requests):
    return {"resources": {"requests": requests}}


SIDECAR = {"name": "fuse", "image": "fuse", "restartPolicy": "Always", **requesting(cpu="1")}


def required_affinity(*terms):
    expressions = [{"matchExpressions": [term]} for term in terms]
    required = {"nodeSelectorTerms": expressions}
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}}


def test_a_job_gets_all_its_slices_or_nothing(api, fleet):
    add_slices(api, fleet, "a", "b")
    api.create(queue(chips=64))
    start(api, job("first"))
    message = submit(api, job("wide", slices=2), "WaitingForSlices")

    assert message == f"needs 2 free v5e 2x4 slices; 1 free, 1 held by {api.namespace}/first"
    assert not held(api.get("tsj", "wide"))
    assert [name_of(one) for one in api.list("jobsets")] == ["first"]
    wait_state(api, "b", "free")
    finish(api, fleet, "first")
    assert held(wait_running(api, "wide")) == ["a", "b"]


def test_quota_without_hardware_admits_nothing_and_shuts_nobody_out(api, fleet):
    add_slices(api, fleet, "large")
    fleet.add_pool("small", "v5e", "2x2", hosts=2)
    api.create(queue(chips=16))
    start(api, job("first"))
    submit(api, job("second"), "WaitingForSlices")

    start(api, job("third", topology="2x2"))
    wait_usage(api, "default", 12)
    assert not api.find("jobsets", "second")


def test_a_quota_in_chips_limits_neither_cpu_nor_memory(api, fleet):
    add_slices(api, fleet, "a", accelerator="v6e")
    api.create(queue(chips=8, flavor="v6e"))
    hungry = template(requesting(cpu="100", memory="200Gi"), initContainers=[SIDECAR])
    start(api, job("train", accelerator="v6e", template=hungry))


def test_every_host_must_meet_the_selector_and_the_affinity(api, fleet):
    add_slices(api, fleet, "a", host_labels=lambda index: {} if index else {"disk": "ssd"})
    add_slices(api, fleet, "b", labels={"disk": "ssd"})
    add_slices(api, fleet, "c", labels={"rack": "7"})
    api.create(queue())
    nowhere = {"key": "disk", "operator": "In", "values": ["tape"]}
    high_rack = {"key": "rack", "operator": "Gt", "values": ["5"]}

    selective = template(nodeSelector={"disk": "ssd"})
    assert held(start(api, job("selector", template=selective))) == ["b"]
    either = template(affinity=required_affinity(nowhere, high_rack))
    assert held(start(api, job("affinity", template=either))) == ["c"]
    submit(api, job("half", template=selective), "WaitingForSlices", "0 free")
    taped = template(nodeSelector={"disk": "tape"})
    submit(api, job("tape", template=taped), "NoMatchingSlices", "nodeSelector disk")
    picky = template(affinity=required_affinity(nowhere))
    submit(api, job("picky", template=picky), "NoMatchingSlices", "node affinity")

    label(api, "nodes", "a-1", {"disk": "ssd"})
    assert held(wait_running(api, "half")) == ["a"]


def test_taints_and_requests_rule_slices_out(api, fleet):
    add_slices(api, fleet, "a", cpu="8", memory="16Gi", taints=["soft=1:PreferNoSchedule"])
    add_slices(api, fleet, "b", taints=["dedicated=vision:NoSchedule"])
    api.create(queue())
    misfits = {
        "cpu": template(requesting(cpu="7500m"), initContainers=[SIDECAR]),
        "memory": template({"resources": {"limits": {"memory": "17Gi"}}}),
    }
    for resource, misfit in misfits.items():
        submit(api, job(resource, template=misfit), "NoMatchingSlices", resource)
    submit(api, job("wide", slices=2), "NoMatchingSlices", "taint dedicated")
    api.delete("tsj", "wide")

    assert held(start(api, job("exact", template=template(requesting(cpu="8"))))) == ["a"]
    tolerations = [{"key": "dedicated", "value": "vision"}]
    edit(api, "tsj", "cpu", template={"spec": {"tolerations": tolerations}})
    assert held(wait_running(api, "cpu")) == ["b"]


def test_all_slices_of_a_job_share_a_zone_and_a_flavor(api, fleet):
    add_slices(api, fleet, "a", zone="us-east5-a")
    add_slices(api, fleet, "b", zone="us-east5-b")
    add_slices(api, fleet, "spot", zone="us-east5-a", capacity="spot")
    api.create(queue())
    submit(api, job("wide", slices=2), "NoMatchingSlices", "one flavor in one zone")

    fleet.add_pool("c", "v5e", "2x4", zone="us-east5-b")
    assert held(wait_running(api, "wide")) == ["b", "c"]


def test_a_namespace_selector_admits_but_never_evicts(api, fleet, namespace):
    add_slices(api, fleet, "a", "b")
    api.create(queue(namespaceSelector={"matchLabels": {"team": "vision"}}))
    submit(api, job("first"), "NamespaceNotAllowed", namespace)
    label(api, "namespaces", namespace, {"team": "vision"})
    wait_running(api, "first")

    submit(api, job("large", slices=2), "WaitingForSlices")
    label(api, "namespaces", namespace, {"team": "speech"})
    wait_reason(api, "large", "NamespaceNotAllowed", "queue default")
    assert undisturbed(api, "first")
    anyone = {"matchLabels": None, "matchExpressions": [{"key": "team", "operator": "Exists"}]}
    edit(api, "tq", "default", namespaceSelector=anyone)
    wait_reason(api, "large", "WaitingForSlices")


def test_a_namespace_names_the_queue_of_jobs_that_name_none(api, fleet, namespace):
    def set_default(name):
        annotations = {"slicegate.dev/default-queue": name}
        api.patch("namespaces", namespace, {"metadata": {"annotations": annotations}})

    add_slices(api, fleet, "a")
    api.create(queue("vision", 8))
    submit(api, job("first"), "QueueNotFound", '"default"')
    set_default("vision")
    assert wait_running(api, "first")["status"]["queue"] == "vision"
    submit(api, job("named", queue="other"), "QueueNotFound", '"other"')

    set_default("speech")
    submit(api, job("second"), "QueueNotFound", '"speech"')
    assert status(api, "first")["queue"] == "vision"
    wait_usage(api, "vision", 8)


def test_jobs_start_by_priority_and_then_by_age(api, fleet):
    add_slices(api, fleet, "a")
    api.create(queue())
    add_priorities(api)
    api.create(priority_class("usual", 15) | {"globalDefault": True})
    start(api, job("first"))
    submissions = {
        "overridden": {"priorityClassName": "low", "template": template(priorityClassName="high")},
        "older": {},
        "newer": {},
        "by-template": {"template": template(priorityClassName="medium")},
        "urgent": {"priorityClassName": "high"},
    }
    for name, spec in submissions.items():
        submit(api, job(name, **spec), "WaitingForSlices")

    order = ["urgent", "by-template", "older", "newer", "overridden"]
    for position, name in enumerate(order, 1):
        wait_status(api, "tsj", name, queuePosition=position)
    for done, following in zip(["first", *order], order, strict=False):
        finish(api, fleet, done)
        assert "queuePosition" not in wait_running(api, following)["status"]


def test_a_stuck_head_blocks_its_own_queue_only_under_strict_fifo(api, fleet, namespace):
    add_slices(api, fleet, "a", "b", "c")
    api.create(queue(queueingStrategy="StrictFIFO"))
    api.create(queue("sibling"))
    submit(api, job("paused", suspend=True), "Suspended")
    submit(api, job("wrong", topology="3x5"), "NotAccepted")
    start(api, job("first"))
    submit(api, job("wide", slices=3), "WaitingForSlices")

    submit(api, job("narrow"), "WaitingForTurn", f"StrictFIFO, and {namespace}/wide is ahead")
    start(api, job("elsewhere", queue="sibling"))
    edit(api, "tq", "default", queueingStrategy="BestEffortFIFO", reserveAfterSeconds=0)
    wait_running(api, "narrow")


def test_each_wait_has_its_reason_and_numbers_and_then_nothing_is_written(api, fleet, faults):
    add_slices(api, fleet, "a", "b")
    api.create(queue(chips=8))
    api.create(queue("roomy", 64))
    faults.cordon("b-1")
    start(api, job("first"))
    blocker = f"held by {api.namespace}/first"
    on_b = template(nodeSelector={"cloud.google.com/gke-nodepool": "b"})
    waits = {
        "lost": ({"queue": "nope"}, "QueueNotFound", ['"nope"']),
        "exotic": ({"topology": "8x8"}, "NoMatchingSlices", ["1 v5e 8x8 slice", "only v5e 2x4"]),
        "greedy": ({"slices": 2}, "ExceedsQuota", ["needs 16 chips", "more than 8"]),
        "late": ({}, "WaitingForQuota", ["needs 8 chips", "uses 8 of", f"8 {blocker}"]),
        "busy": ({"queue": "roomy"}, "WaitingForSlices", ["needs 1 free", f"1 {blocker}"]),
        "fussy": ({"queue": "roomy", "template": on_b}, "WaitingForSlices", ["b-1 is cordoned"]),
    }
    for name, (spec, reason, facts) in waits.items():
        assert_names(submit(api, job(name, **spec), reason), *facts)
        assert status(api, name)["phase"] == "Queued"

    assert_falls_quiet(api, "tsj", "tq", "tpuslices", "nodes", "events")
    assert len(api.list("jobsets")) == 1


def test_a_job_is_never_told_the_names_of_another_namespace(api, fleet, sandbox):
    add_slices(api, fleet, "a", "b")
    theirs = sandbox.create_namespace()
    api.create(queue(chips=16, reserveAfterSeconds=0))
    api.create(queue("tight", 8))
    api.create(queue("strict", queueingStrategy="StrictFIFO"))
    seen = api.record("tsj")
    start(theirs, job("secret-run", queue="tight"))
    submit(theirs, job("secret-wide", slices=2), "WaitingForSlices", "saved up")
    submit(theirs, job("secret-head", slices=2, queue="strict"), "WaitingForSlices")

    submit(api, job("quota", queue="tight"), "WaitingForQuota", "uses 8 of")
    submit(api, job("slices", slices=2), "WaitingForSlices", "1 held by")
    submit(api, job("saved"), "WaitingForTurn", "saved up")
    submit(api, job("behind", queue="strict"), "WaitingForTurn", "StrictFIFO")
    readable = json.dumps([event.object for event in seen.events] + api.list("events"))
    assert "secret" not in readable
    assert theirs.namespace not in readable


def test_losing_a_first_pod_before_the_others_bind_gives_no_pool_away(api, fleet):
    add_slices(api, fleet, "a", "b")
    api.create(queue())
    seen = api.record("tsj")
    api.create(job("first", template=template(schedulingGates=[{"name": "example.com/wait"}])))
    api.create(job("second"))
    api.wait_count("pods", 2, labels={"slicegate.dev/job": "first"})
    edit(api, "tsj", "first", template={"spec": {"schedulingGates": None}})
    api.delete("pods", pods(api, "first")[0])

    wait_running(api, "first", attempt=2)
    wait_running(api, "second", attempt=1)
    assert ever_held(seen) == {"first": {"a"}, "second": {"b"}}
    assert {pod["spec"]["nodeName"] for pod in pods(api, "first", 2)} == {"a-0", "a-1"}
    assert {pod["spec"]["nodeName"] for pod in pods(api, "second")} == {"b-0", "b-1"}


def test_a_failed_first_pod_that_stays_in_the_api_blocks_no_restart(api, fleet):
    add_slices(api, fleet, "a")
    api.create(queue())
    fleet.behave(labels={"slicegate.dev/attempt": "1"}, sigterm_seconds=float("inf"))
    # Should the deleted Job still make a pod, that ignores SIGTERM too, for its grace period.
    start(api, job("train", template=template(terminationGracePeriodSeconds=10)))
    leader, follower = pods(api, "train")
    kept = [{"op": "add", "path": "/metadata/finalizers/-", "value": "example.com/keep"}]
    api.patch("pods", leader, kept, how="json")
    fleet.exit_pod(leader, 1)
    wait_phase(api, "train", "Restarting")
    fleet.exit_pod(follower, 1)

    assert causes(wait_running(api, "train", attempt=2)) == ["Crashed"]
    assert phase(api.get("pods", leader)) == "Failed"


def test_churn_leaves_no_finalizer_and_no_usage(api, fleet, namespace):
    add_slices(api, fleet, "a", "b")
    api.create(queue(chips=16))
    fleet.behave("done-*", run_seconds=0)
    fleet.behave("failed-*", run_seconds=0, exit_code=1)
    fleet.behave("starting-*", never_ready=True)
    kinds = {
        "done": ({}, "Succeeded"),
        "failed": ({"restart": {"maxRestarts": 0}}, "Failed"),
        "starting": ({}, "Starting"),
        "running": ({}, "Running"),
        "waiting": ({}, "Queued"),
        "paused": ({"suspend": True}, "Suspended"),
        "lost": ({"queue": "nope"}, "Queued"),
    }
    for number in range(4):
        batch = [api.create(job(f"{kind}-{number}", **spec)) for kind, (spec, _) in kinds.items()]
        for doomed in batch:
            api.delete("tsj", doomed)
    api.wait_count("tsj", 0)
    wait_usage(api, "default", 0)

    for kind, (spec, reached) in kinds.items():
        wait_phase(api, api.create(job(f"{kind}-last", **spec)), reached)
    api.delete("tq", "default")
    api.delete("namespaces", namespace)
    api.wait_count("tsj", 0, timeout=90)
    api.wait_count("pods", 0)
    wait_state(api, "a", "free")
    wait_state(api, "b", "free")
    api.create(queue(chips=16))
    wait_usage(api, "default", 0)
