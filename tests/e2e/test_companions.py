"""Pods without chips that start, stop and restart with the workers."""

import pytest
from kit import (
    add_slices,
    causes,
    job,
    pods,
    queue,
    start,
    status,
    template,
    variables,
    wait_phase,
    wait_reason,
    wait_running,
    wait_state,
)

from sandbox import ApiError, phase, stays

EXCLUSIVE = "alpha.jobset.sigs.k8s.io/exclusive-topology"


@pytest.fixture(autouse=True)
def cluster(api, fleet, controller):
    fleet.add_cpu_pool("cpu")
    add_slices(api, fleet, "a", "b")
    api.create(queue(chips=16))


def headed(name, pod=None, restart=None, **options):
    head = {"name": "head", "template": pod or template(), **options}
    return job(name, companions=[head], restart=restart)


def test_heads_share_a_cpu_host_and_cost_no_quota(api):
    for name in ("first", "second"):
        start(api, headed(name, leader=True))

    head, worker, _ = pods(api, "first")
    assert head["spec"]["nodeName"] == pods(api, "second")[0]["spec"]["nodeName"] == "cpu-0"
    assert "google.com/tpu" not in str(head["spec"])
    assert variables(worker)["SLICEGATE_COORDINATOR"] == "first-head-0-0.first"
    assert variables(head)["SLICEGATE_WORKER_COUNT"] == "2"
    jobset = api.get("jobsets", "first")
    assert jobset["spec"]["coordinator"]["replicatedJob"] == "head"
    assert EXCLUSIVE not in jobset["metadata"].get("annotations", {})
    assert EXCLUSIVE in jobset["spec"]["replicatedJobs"][0]["template"]["metadata"]["annotations"]


def test_a_leader_alone_decides_success_and_keeps_its_log(api, fleet):
    start(api, headed("train", leader=True))
    head, worker, _ = pods(api, "train")
    saving = fleet.behave("train-slice-*", linger=True)
    fleet.exit_pod(head)
    api.wait("pods", head, lambda pod: phase(pod) == "Succeeded")
    fleet.exit_pod(worker, 1, "lost the head")
    saving.cancel()

    done = wait_phase(api, "train", "Succeeded")
    assert (causes(done), done["status"]["restarts"]) == (["Completed"], 0)
    wait_state(api, "a", "free")
    (kept,) = api.wait_count("pods", 1)
    assert kept["metadata"]["uid"] == head["metadata"]["uid"]


def test_finished_workers_wait_for_their_leader(api, fleet):
    start(api, headed("train", leader=True))
    head, *workers = pods(api, "train")
    for worker in workers:
        fleet.exit_pod(worker)
    stays(lambda: status(api, "train")["phase"] == "Running", "the head still runs", 1.5)
    fleet.exit_pod(head)
    wait_phase(api, "train", "Succeeded")


def test_without_a_leader_the_workers_decide_and_companions_are_stopped(api, fleet):
    start(api, headed("train"))
    for worker in pods(api, "train")[1:]:
        fleet.exit_pod(worker)
    wait_phase(api, "train", "Succeeded")
    assert {phase(pod) for pod in api.wait_count("pods", 2)} == {"Succeeded"}


def test_a_companion_restarts_with_the_set_and_gets_its_grace_period(api, fleet):
    start(api, headed("train", leader=True))
    fleet.exit_pod(pods(api, "train")[0], 7)
    assert "train-head-0-0" in wait_running(api, "train", 2)["status"]["history"][0]["message"]

    saving = fleet.behave("train-head-*", linger=True)
    fleet.exit_pod(pods(api, "train", 2)[1], 1)
    wait_phase(api, "train", "Restarting")
    stays(lambda: not pods(api, "train", 3), "the next attempt waits for the head", 1.5)
    saving.cancel()
    assert causes(wait_running(api, "train", 3)) == ["Crashed", "Crashed"]


def test_workers_are_created_only_once_a_head_that_starts_first_is_ready(api, fleet):
    slow = fleet.behave("train-head-*", never_ready=True)
    api.create(headed("train", leader=True, startFirst=True))
    wait_reason(api, "train", "Starting", "train-head-0-0", kind="Running")
    assert len(pods(api, "train")) == 1
    slow.cancel()
    wait_running(api, "train", 1)


def test_a_head_that_never_starts_is_the_jobs_own_failure(api, fleet):
    fleet.behave("train-head-*", image_pull_error=True)
    api.create(
        headed("train", restart={"maxRestarts": 0, "startTimeoutSeconds": 4}, startFirst=True)
    )
    assert causes(wait_phase(api, "train", "Failed")) == ["StartTimeout"]


@pytest.mark.controller("--host-grace=1s")
def test_a_head_on_a_silent_host_is_a_disruption(api, fleet, faults):
    start(api, headed("train", leader=True))
    fleet.add_cpu_pool("spare")
    faults.silence("cpu")
    again = wait_running(api, "train", 2)
    assert (causes(again), again["status"]["restarts"]) == (["SliceLost"], 0)
    assert "cpu-0" in again["status"]["history"][0]["message"]


@pytest.mark.parametrize(
    ("container", "complaint"),
    [
        ({"comand": ["ray"]}, "spec.companions[0].template.spec.containers[0].comand"),
        ({"ports": [{"containerPort": 0}]}, "spec.companions[0].template.spec.containers[0].ports"),
        ({"resources": {"limits": {"google.com/tpu": 4}}}, "only the workers"),
    ],
)
def test_a_mistake_in_a_companion_names_its_field(api, container, complaint):
    manifest = headed("train", template(container))
    manifest["spec"]["suspend"] = True
    api.create(manifest)
    wait_reason(api, "train", "InvalidTemplate", complaint, kind="Accepted")


def test_the_schema_refuses_two_leaders_and_the_workers_name(api):
    leaders = [{"name": name, "leader": True, "template": template()} for name in "ab"]
    with pytest.raises(ApiError, match="at most one"):
        api.create(job("train", companions=leaders))
    with pytest.raises(ApiError, match="replicatedJobName"):
        api.create(job("train", companions=[{"name": "slice", "template": template()}]))


def test_a_long_companion_name_shortens_the_jobsets(api):
    start(api, job("n" * 40, companions=[{"name": "c" * 30, "pods": 2, "template": template()}]))
