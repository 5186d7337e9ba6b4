"""Attempts that would otherwise never end, or be repeated for nothing without end."""

import pytest
from attempts import blame, stays_in, wait_ended, witness  # noqa: F401
from kit import (
    add_slices,
    causes,
    held,
    job,
    pods,
    start,
    status,
    template,
    wait_phase,
    wait_reason,
    wait_running,
    wait_state,
)
from queueing import LOWER_PRIORITY, add_priorities, edit

from sandbox import condition, phase

POOL = "cloud.google.com/gke-nodepool"


@pytest.mark.parametrize("resource", ["memory", "ephemeral-storage"])
def test_an_eviction_for_the_pods_own_use_spends_the_budget(api, fleet, resource):
    start(api, job("train", restart={"maxRestarts": 0}))
    fleet.evict_under_pressure(pods(api, "train")[0], resource)
    assert blame(wait_running(api, "train", 2)) == (0, 1)

    fleet.evict_under_pressure(pods(api, "train", 2)[0], resource, using="90Gi")
    failed = wait_phase(api, "train", "Failed")
    assert causes(failed) == ["Evicted", "Crashed"]
    assert "was using 90Gi" in wait_ended(api, "train", 2)["message"]


def with_helper(**spec):
    pod = template()
    pod["spec"]["containers"].append({"name": "proxy", "image": "example.com/proxy:1"})
    return job("train", template=pod, **spec)


def finish_training(api, fleet):
    for pod in pods(api, "train"):
        fleet.exit_pod(pod, container="train")


def test_a_helper_is_named_and_then_stopped(api, fleet):
    start(api, with_helper(restart={"progressTimeoutSeconds": 60}))
    first, second = pods(api, "train")
    fleet.exit_pod(first, container="train")
    api.patch("tsj", "train", {"spec": {"helperTimeoutSeconds": 0}})
    stays_in(api, "train", "Running", 1)

    api.patch("tsj", "train", {"spec": {"helperTimeoutSeconds": 600}})
    fleet.exit_pod(second, container="train")
    wait_reason(api, "train", "WaitingForHelper", "container proxy still runs", kind="Running")
    api.patch("tsj", "train", {"spec": {"restart": {"progressTimeoutSeconds": 1}}})
    stays_in(api, "train", "Running", 1, 2)

    api.patch("tsj", "train", {"spec": {"helperTimeoutSeconds": 1}})
    assert causes(wait_phase(api, "train", "Succeeded")) == ["Completed"]
    assert "container proxy was stopped" in wait_ended(api, "train")["message"]
    wait_state(api, "a", "free")


@pytest.mark.parametrize(("code", "cause"), [(0, "Completed"), (1, "Crashed")])
def test_a_helper_that_ends_in_time_has_its_say(api, fleet, code, cause):
    start(api, with_helper())
    finish_training(api, fleet)
    wait_reason(api, "train", "WaitingForHelper", kind="Running")
    for pod in pods(api, "train")[code:]:
        fleet.exit_pod(pod, code, container="proxy")
    assert wait_ended(api, "train")["cause"] == cause


def volume_in_zone(api, zone):
    """Bound by hand, since the sandbox has no volume controller."""
    name = f"{api.namespace}-data"
    in_zone = {"key": "topology.kubernetes.io/zone", "operator": "In", "values": [zone]}
    common = {"accessModes": ["ReadOnlyMany"], "storageClassName": ""}
    volume = common | {
        "capacity": {"storage": "1Gi"},
        "claimRef": {"namespace": api.namespace, "name": "data"},
        "csi": {"driver": "example.com", "volumeHandle": name},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [in_zone]}]}},
    }
    claim = common | {"volumeName": name, "resources": {"requests": {"storage": "1Gi"}}}
    bound = {"name": "data", "annotations": {"pv.kubernetes.io/bind-completed": "yes"}}
    for kind, metadata, spec in [
        ("PersistentVolume", {"name": name}, volume),
        ("PersistentVolumeClaim", bound, claim),
    ]:
        made = api.create({"apiVersion": "v1", "kind": kind, "metadata": metadata, "spec": spec})
        api.patch(f"{kind.lower()}s", made, {"status": {"phase": "Bound"}}, subresource="status")
    return template(volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])


SOON = {"startTimeoutSeconds": 4}


def test_after_the_scheduler_refuses_the_next_attempt_is_in_another_zone(api, fleet):
    add_slices(api, fleet, "x", "y", "z", zone="us-central1-b")
    api.create(job("train", template=volume_in_zone(api, "us-central1-b"), restart=SOON))
    found = wait_running(api, "train", 2)
    first = found["status"]["history"][0]
    assert (first["slices"], first["cause"], held(found)) == (["a"], "Unplaced", ["x"])
    assert "node affinity" in first["message"]
    assert "unplaced" not in found["status"]["record"]


def test_a_job_waits_for_a_slice_that_was_not_refused_and_quotes_the_scheduler(api, fleet, faults):
    faults.delete("b")
    add_slices(api, fleet, "x", zone="us-central1-b")
    start(api, job("ahead", template=template(nodeSelector={POOL: "x"})))
    api.create(job("train", template=volume_in_zone(api, "us-central1-b"), restart=SOON))
    message = wait_reason(api, "train", "WaitingForSlices", "1 refused by the scheduler (a)")
    assert "node affinity" in message
    api.delete("tsj", "ahead")
    assert held(wait_running(api, "train", 2)) == ["x"]


def test_a_job_that_every_slice_refuses_backs_off(api):
    api.create(job("train", template=volume_in_zone(api, "nowhere"), restart=SOON))
    wait_reason(api, "train", "BackingOff", "the scheduler refused its workers: Unschedulable")
    assert [one["slices"] for one in status(api, "train")["history"]] == [["a"], ["b"]]
    wait_state(api, "b", "free")


def test_nobody_is_preempted_twice_for_a_head_that_finds_no_node(api, fleet):
    add_priorities(api)
    edit(api, "tq", "default", preemption=LOWER_PRIORITY)
    start(api, job("healthy", slices=2, priorityClassName="low"))
    head = {"name": "head", "startFirst": True, "template": template(nodeSelector={POOL: "cpu"})}
    api.create(job("train", priorityClassName="high", companions=[head], restart=SOON))
    assert "0 of 2 workers and 0 of 1 companion pods" in wait_ended(api, "train")["message"]
    wait_running(api, "healthy", 2)

    message = wait_reason(api, "train", "WaitingForSlices", "it preempts nobody")
    assert "refused its companion head" in message
    stays_in(api, "healthy", "Running", 2)
    fleet.add_cpu_pool("cpu")
    api.patch("tsj", "train", {"spec": {"restartRequest": "mended"}})
    wait_running(api, "train", 2)


def test_workers_that_were_drained_unseen_before_they_were_ready_are_replaced(
    api, fleet, controller
):
    unready = fleet.behave("train-*", never_ready=True, sigterm_exit_code=0)
    api.create(job("train"))
    workers = api.wait_count("pods", 2)
    for pod in workers:
        api.wait("pods", pod, lambda found: phase(found) == "Running", "to run")
    controller.stop()
    for pod in workers:
        fleet.exit_pod(pod)
    api.wait("jobsets", "train", lambda found: condition(found, "Completed"), "to complete")
    api.delete_all("pods")
    api.wait_count("pods", 0)
    unready.cancel()

    controller.start()
    assert causes(wait_running(api, "train", 2)) == ["Evicted"]
