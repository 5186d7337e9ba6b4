"""Slices that are formed from cubes, with the sandbox's model of GKE's slice controller."""

import json

import pytest
from kit import (
    CLAIM,
    add_slices,
    causes,
    held,
    job,
    pods,
    queue,
    start,
    status,
    template,
    wait_phase,
    wait_reason,
    wait_running,
    wait_state,
)
from queueing import LOWER_PRIORITY, add_priorities, edit, finish, label
from workloads import (
    ACCELERATOR,
    EXCLUSIVE,
    TOPOLOGY,
    bare_pod,
    batch_job,
    job_spec,
    jobset,
    live_pods,
    pod_spec,
    role,
    wait_event,
)

from sandbox import condition, dig, name_of, stays, wait_until
from sandbox.policies import manage
from sandbox.slicing import CUBE_STATE, FINALIZER, KIND, SLICE

ANNOTATION = "cloud.google.com/gke-tpu-slice-topology"
IRONWOOD = {ACCELERATOR: "tpu7x"}
SLOW = {"timeout": 90}


@pytest.fixture
def slicing(api, sandbox):
    """Fails the test if a cube was ever in two Slices, or one was deleted under its pods."""
    api.create(queue())
    yield sandbox.slicing
    assert not sandbox.slicing.violations


@pytest.fixture
def cubes(api, slicing, controller):
    def add(prefix, count, **options):
        for pool in slicing.add_cubes(prefix, count, **options):
            wait_state(api, pool.name, "free")

    return add


def ironwood(name, topology="4x4x8", **spec):
    return job(name, accelerator="tpu7x", topology=topology, **spec)


def uids(api):
    return {found["metadata"]["uid"] for found in api.list(KIND)}


def slices_of(api, workers):
    labels = {name_of(node): node["metadata"]["labels"] for node in api.list("nodes")}
    return [labels[pod["spec"]["nodeName"]].get(SLICE) for pod in workers]


def foreign_slice(api, cube):
    ids = [dig(api.get("nodes", f"{cube}-0"), "metadata", "labels", CUBE_STATE[:-5] + "id")]
    spec = {"type": "tpu7x", "topology": "4x4x4", "partitionIds": ids}
    kind = {"apiVersion": "accelerator.gke.io/v1beta1", "kind": "Slice"}
    return api.create(kind | {"metadata": {"name": "theirs"}, "spec": spec})


def annotated(topology, hosts):
    """As for Kueue on GKE: the shape is only in an annotation."""
    spec = job_spec(hosts, pod_spec(nodeSelector=IRONWOOD))
    spec["template"]["metadata"] = {"annotations": {ANNOTATION: topology}}
    return spec


def test_the_record_comes_first_then_the_slice_and_then_the_pods(api, slicing, cubes, tpu):
    cubes("c", 3)
    slicing.timing.formation = slicing.timing.teardown = 2
    with api.record("tsj") as jobs, api.record(KIND) as formed, api.record("jobsets") as sets:
        api.create(ironwood("train"))
        wait_reason(api, "train", "Starting", "is ACTIVATING", kind="Running")
        found = wait_running(api, "train")
    order = [
        jobs.wait(lambda e: held(e.object), "the claim"),
        formed.events[0],
        formed.wait(lambda e: condition(e.object, "Ready")["status"] == "True", "ACTIVE"),
        sets.events[0],
    ]
    versions = [int(event.object["metadata"]["resourceVersion"]) for event in order]
    assert versions == sorted(versions)

    [slice_] = api.list(KIND)
    holdings = found["status"]["slices"]
    assert held(found) == ["c0", "c1"]
    assert slice_["spec"]["partitionIds"] == [holding["partitionId"] for holding in holdings]
    assert found["status"]["history"][0]["slices"] == [name_of(slice_)]
    assert found["status"]["history"][0]["cubes"] == ["c0", "c1"]
    workers = pods(api, "train")
    assert slices_of(api, workers) == [name_of(slice_)] * 32
    assert workers[0]["spec"]["nodeSelector"][TOPOLOGY] == "4x4x8"
    assert workers[0]["metadata"]["annotations"][ANNOTATION] == "4x4x8"
    assert api.get("tq", "default")["status"]["usedChips"] == 128

    api.wait("tpuslices", "c1", lambda cube: cube["status"].get("gkeSlices"))
    drawn = tpu("slices")
    assert "tpu7x block block-a  1/3 cubes free\n    AA□\n" in drawn
    assert f"A {name_of(slice_)} · {api.namespace}/train · c0" in drawn
    assert name_of(slice_) in tpu("status train")

    api.delete("tsj", "train")
    going = api.wait(KIND, slice_, lambda found: "deletionTimestamp" in found["metadata"])
    assert going["metadata"]["finalizers"] == [FINALIZER]
    with api.record("nodes", fields="metadata.name=c0-0") as node:
        free = node.wait(lambda e: "free" in e.object["metadata"]["labels"].values(), "free")
    assert SLICE not in free.object["metadata"]["labels"]
    assert not api.list(KIND)


def test_the_tightest_block_is_taken_and_degraded_cubes_last(api, slicing, cubes):
    cubes("a", 3, block="a")
    cubes("b", 2, block="b")
    assert held(start(api, ironwood("tight"))) == ["b0", "b1"]

    slicing.set_health("a0", "DEGRADED")
    api.wait("tpuslices", "a0", lambda cube: cube["status"].get("degraded"))
    assert held(start(api, ironwood("healthy"))) == ["a1", "a2"]
    api.create(ironwood("picky", "4x4x4", template=template(nodeSelector={CUBE_STATE: "HEALTHY"})))
    wait_reason(api, "picky", "WaitingForSlices")
    assert held(start(api, ironwood("tolerant", "4x4x4"))) == ["a0"]


def test_a_waiting_job_says_what_the_best_block_has(api, slicing, cubes, faults):
    cubes("a", 3, block="a")
    cubes("b", 1, block="a", reservation="another")
    faults.cordon("a2-5")
    wait_state(api, "a2", "unhealthy")
    api.create(ironwood("waits", "4x4x12"))
    assert wait_reason(api, "waits", "WaitingForSlices") == (
        "needs 3 cubes in one block; the best has 2 free, 1 unhealthy (a2-5 is cordoned)"
    )
    api.create(ironwood("huge", "4x8x8"))
    assert "4 cubes in one block" in wait_reason(api, "huge", "NoMatchingSlices")
    api.create(ironwood("backwards", "8x4x4"))
    assert "sides that ascend" in wait_reason(api, "backwards", "NoMatchingSlices")
    assert not api.list(KIND)


def test_small_shapes_go_into_a_cube_that_is_divided_already(api, cubes):
    cubes("c", 2)
    start(api, ironwood("whole", "4x4x4"))
    first = start(api, ironwood("first", "2x2x2", slices=2))
    api.delete("tsj", "whole")
    wait_state(api, "c0", "free")
    second = start(api, ironwood("second", "2x2x1"))
    assert {name.split("/")[0] for name in held(first) + held(second)} == {"c1"}
    assert sorted(found["spec"]["topology"] for found in api.list(KIND)) == [
        "2x2x1",
        "2x2x2",
        "2x2x2",
    ]
    a, b, c, d = slices_of(api, pods(api, "first"))
    assert a == b != c == d


def test_a_fixed_pool_of_the_shape_is_taken_before_cubes(api, fleet, cubes):
    cubes("c", 1)
    add_slices(api, fleet, "fixed", accelerator="tpu7x", topology="4x4x4")
    assert held(start(api, ironwood("first", "4x4x4"))) == ["fixed"]
    assert held(start(api, ironwood("second", "4x4x4"))) == ["c0"]


def test_a_broken_link_costs_one_cube_and_no_budget(api, slicing, cubes):
    cubes("c", 3)
    start(api, ironwood("train", restart={"maxRestarts": 0}))
    slicing.timing.probe = 3
    slicing.break_link("c1")
    found = wait_running(api, "train", 2, **SLOW)
    assert (causes(found), held(found)) == (["SliceLost"], ["c0", "c2"])
    assert len(api.list(KIND)) == 1
    assert "UNHEALTHY" in api.get("tpuslices", "c1")["status"]["reason"]


def test_without_a_spare_a_job_keeps_its_healthy_cubes_and_then_preempts(api, cubes, faults):
    add_priorities(api)
    cubes("c", 3)
    start(api, ironwood("train", priorityClassName="high"))
    start(api, ironwood("small", "4x4x4"))
    faults.delete("c1-3")
    message = wait_reason(api, "train", "WaitingForSlices")
    assert message.startswith("keeps 1 cube and needs 2 cubes in one block; the best has 0 free")
    assert dig(status(api, "train"), "record", "meter", "chips") == 64

    edit(api, "tq", "default", preemption=LOWER_PRIORITY)
    assert held(wait_running(api, "train", 2, **SLOW)) == ["c0", "c2"]
    assert causes(api.get("tsj", "small")) == ["Preempted"]


def test_a_crash_and_a_hand_over_keep_the_slice(api, fleet, cubes):
    cubes("c", 2)
    edit(api, "tq", "default", unlimited=False, quotas=[{"flavor": "tpu7x", "nominalQuota": 64}])
    start(api, ironwood("first", "4x4x4"))
    formed = uids(api)
    fleet.exit_pod(pods(api, "first")[0], 1)
    assert causes(wait_running(api, "first", 2, **SLOW)) == ["Crashed"]
    assert uids(api) == formed

    api.create(ironwood("second", "4x4x4"))
    wait_reason(api, "second", "WaitingForQuota")
    for pod in pods(api, "first", 2):
        fleet.exit_pod(pod)
    wait_running(api, "second")
    assert uids(api) == formed
    assert "_second_" in api.list(KIND)[0]["metadata"]["labels"][CLAIM]


@pytest.mark.controller("--formation-timeout=3s")
@pytest.mark.parametrize("reason", ["FAILED", "SliceCreationFailed", "SomethingNew"])
def test_a_formation_that_fails_or_hangs_is_tried_on_other_cubes(api, slicing, cubes, reason):
    cubes("c", 2)
    slicing.spoil("c0", reason)
    found = start(api, ironwood("train", "4x4x4", restart={"maxRestarts": 0}))
    assert (held(found), found["status"]["restarts"]) == (["c1"], 0)
    message = wait_event(api, "TpuSliceJob", "train", "Unplaced")
    assert message.startswith("no slice was formed from c0: ")
    assert f"is {reason}" in message
    api.wait_count(KIND, 1)


def test_a_running_job_tolerates_unknown_reasons_but_not_the_loss_of_its_slice(api, slicing, cubes):
    cubes("c", 1)
    start(api, ironwood("train", "4x4x4"))
    name = name_of(api.list(KIND)[0])
    slicing.report(name, "SliceHealthProbeFailed")
    slicing.set_health("c0", "UNKNOWN")
    stays(lambda: status(api, "train")["phase"] == "Running", "it runs", 2)
    slicing.set_health("c0")
    api.delete(KIND, name)
    assert causes(wait_running(api, "train", 2)) == ["SliceLost"]
    assert slicing.violations.pop() == f"{name} was deleted under its pods"


def test_other_peoples_slices_are_occupancy(api, cubes):
    cubes("c", 1)
    theirs = foreign_slice(api, "c0")
    wait_state(api, "c0", "occupied")
    api.create(ironwood("train", "4x4x4"))
    assert "Slice theirs" in wait_reason(api, "train", "WaitingForSlices")
    assert "deletionTimestamp" not in api.get(KIND, theirs)["metadata"]
    api.delete(KIND, theirs)
    wait_running(api, "train")


def test_victims_are_chosen_in_one_block_as_the_plan_says(api, cubes, tpu):
    add_priorities(api)
    edit(api, "tq", "default", preemption=LOWER_PRIORITY)
    cubes("a", 2, block="a")
    cubes("b", 1, block="b")
    assert held(start(api, ironwood("elsewhere", "4x4x4", priorityClassName="low"))) == ["b0"]
    start(api, ironwood("beside", "4x4x4"))
    urgent = ironwood("urgent", priorityClassName="high")
    plan = tpu.json("plan -f -", stdin=[urgent])["items"]
    assert [(item["name"], item["outcome"]) for item in plan] == [
        ("urgent", "starts"),
        ("beside", "preempted"),
    ]
    assert held(start(api, urgent)) == plan[0]["slices"] == ["a0", "a1"]
    assert status(api, "elsewhere")["attempt"] == 1


def test_cubes_are_saved_up_for_a_large_job(api, fleet, cubes):
    edit(api, "tq", "default", reserveAfterSeconds=0)
    cubes("c", 2)
    start(api, ironwood("running", "4x4x4", maxRunSeconds=3600))
    api.create(ironwood("large"))
    api.wait("tsj", "large", lambda found: dig(found, "status", "estimatedStartTime"))
    api.create(ironwood("endless", "2x2x2"))
    wait_reason(api, "endless", "WaitingForTurn", "saved up for")
    start(api, ironwood("brief", "2x2x2", maxRunSeconds=600))
    finish(api, fleet, "brief")
    finish(api, fleet, "running")
    wait_running(api, "large")


def test_a_drained_cube_is_swapped(api, cubes):
    cubes("c", 3)
    start(api, ironwood("train"))
    edit(api, "tpuslices", "c0", hold="HoldAndDrain")
    found = wait_running(api, "train", 2, **SLOW)
    assert (causes(found), held(found)) == (["Maintenance"], ["c1", "c2"])


def test_no_slice_leaks_through_a_crash_of_the_controller(api, slicing, cubes, controller):
    cubes("c", 2)
    slicing.timing.formation = 2
    api.create(ironwood("stays", "4x4x4"))
    api.create(ironwood("goes", "4x4x4"))
    api.wait_count(KIND, 2)
    formed = uids(api)
    controller.kill()
    api.patch("tsj", "goes", {"metadata": {"finalizers": None}})
    api.delete("tsj", "goes")
    controller.start()
    wait_running(api, "stays", 1, **SLOW)
    api.wait_count(KIND, 1)
    assert uids(api) < formed


def test_a_users_jobset_runs_as_it_is_written_for_kueue(api, fleet, cubes, sandbox):
    cubes("a", 2, block="a")
    cubes("b", 2, block="b")
    manage(api)
    theirs = jobset("two", role(replicas=2, spec=annotated("4x4x8", 32)), annotations=EXCLUSIVE)
    for _ in range(2):
        sandbox.kubectl("apply", "-n", api.namespace, "-f", "-", stdin=json.dumps(theirs))
    wait_running(api, "jobset-two", 1, **SLOW)
    formed = slices_of(api, live_pods(api))
    assert formed == [formed[0]] * 32 + [formed[32]] * 32
    assert formed[0] != formed[32]
    for pod in live_pods(api):
        fleet.exit_pod(pod)
    wait_phase(api, "jobset-two", "Succeeded", **SLOW)
    api.wait_count(KIND, 0)


def test_work_that_is_handed_back_keeps_its_slices_until_it_ends(api, cubes):
    cubes("c", 1)
    manage(api)
    api.create(batch_job("pair", annotated("2x2x2", 2)))
    api.create(bare_pod("one", pod_spec(nodeSelector=IRONWOOD), annotations={ANNOTATION: "2x2x1"}))
    wait_until(lambda: len(live_pods(api)) == 3, "their pods")
    label(api, "namespaces", api.namespace, {"slicegate.dev/managed": None})
    api.wait_count("tsj", 0)
    stays(lambda: len(api.list(KIND)) == 2, "both Slices", 1)
    api.delete("pods", "one")
    api.wait_count(KIND, 1)


def test_uninstall_deletes_the_slices_of_what_it_stops(api, slicing, cubes, controller, tpu):
    cubes("c", 1)
    manage(api)
    start(api, ironwood("stopped", "2x2x2"))
    api.create(batch_job("goes-on", annotated("2x2x4", 4)))
    wait_running(api, "job-goes-on")
    controller.stop()
    told = tpu("uninstall --yes")
    assert "1 Slice deleted\n1 Slice cleaned\n" in told
    assert "2 Pods deleted\n4 Pods cleaned\n" in told
    [left] = api.wait_count(KIND, 1)
    assert left["spec"]["topology"] == "2x2x4"
    assert CLAIM not in left["metadata"].get("labels", {})


def test_without_the_crd_all_else_works_and_doctor_says_so(api, fleet, slicing, controller, tpu):
    def finding(status):
        items = tpu.json("doctor", status=status)["items"]
        return next(item for item in items if item["topic"] == "cubes")

    slicing.add_cubes("c", 1, install=False)
    add_slices(api, fleet, "fixed")
    api.create(ironwood("waits", "4x4x4"))
    wait_reason(api, "waits", "WaitingForSlices", "serves no Slices")
    start(api, job("runs"))
    assert "has no accelerator.gke.io/v1beta1" in finding(1)["message"]
    slicing.install()
    wait_running(api, "waits", **SLOW)
    assert finding(0)["level"] == "ok"
