"""RayClusters and RayJobs, under the real KubeRay. Their pods run no Ray: tests/ray has that."""

import pytest
from kit import (
    add_slices,
    causes,
    held,
    job,
    pods,
    start,
    status,
    wait_phase,
    wait_reason,
    wait_running,
)
from owners import ray_cluster, ray_job, ray_spec, worker_group
from queueing import LOWER_PRIORITY, add_priorities, edit, finish, label, limit_namespace
from workloads import is_gated, live_pods, managed, wait_event, wait_suspended  # noqa: F401

from sandbox import REPOSITORY, dig, load, name_of, stays, wait_until

JOB = "rayjob-ray"
INDEX = "ray.io/worker-group-replica-index"


def gang(index):
    return f"raycluster-ray-tpu-{index}"


def uids(found):
    return {pod["metadata"]["uid"] for pod in found}


def head(api):
    return wait_until(lambda: api.list("pods", {"ray.io/node-type": "head"}), "the head")


def workers(api):
    return [pod for pod in live_pods(api) if INDEX in pod["metadata"]["labels"]]


def assert_whole_replicas(api, count):
    places = {
        (pod["metadata"]["labels"][INDEX], pod["spec"]["nodeName"][:-2]) for pod in workers(api)
    }
    assert (len(places), len({pool for _, pool in places}), len(workers(api))) == (
        count,
        count,
        2 * count,
    )


def scale(api, replicas, remove=()):
    """As Ray's autoscaler does."""
    (cluster,) = api.list("rayclusters")
    changes = {
        "replicas": replicas,
        "scaleStrategy": {"workersToDelete": list(map(name_of, remove))},
    }
    api.update(
        "rayclusters", cluster, lambda found: found["spec"]["workerGroupSpecs"][0].update(changes)
    )


def test_replicas_are_admitted_one_slice_each(api, fleet, tpu):
    api.create(ray_cluster(worker_group(replicas=2)))
    for index in range(2):
        wait_running(api, gang(index))
    scale(api, 3)
    assert "group tpu-2: needs 1 free" in wait_event(api, "RayCluster", "ray", "WaitingForSlices")
    assert_whole_replicas(api, 2)
    assert "2 of 3 groups running; 1 waits for a slice" in tpu("status raycluster/ray")

    scale(api, 2, remove=pods(api, gang(0))[:1])
    wait_running(api, gang(2))
    api.wait_gone("tsj", gang(0))
    assert_whole_replicas(api, 2)


def test_a_lost_host_replaces_its_replica_and_nothing_else(api, fleet, faults):
    api.create(ray_cluster(worker_group(replicas=2)))
    for index in range(2):
        wait_running(api, gang(index))
    others = uids(head(api) + pods(api, gang(1)))
    add_slices(api, fleet, "spare")
    faults.delete(pods(api, gang(0))[0]["spec"]["nodeName"], collect_pods=False)
    again = wait_running(api, gang(0), 2)
    assert (causes(again), held(again)) == (["SliceLost"], ["spare"])
    assert others < uids(live_pods(api))
    assert_whole_replicas(api, 2)


@pytest.mark.controller("--host-grace=2s")
def test_a_silent_host_is_fenced_before_its_replica_starts_again(api, faults):
    api.create(ray_cluster())
    wait_running(api, gang(0), 1)
    old = pods(api, gang(0))
    faults.silence(old[0]["spec"]["nodeName"])
    assert causes(wait_running(api, gang(0), 2)) == ["SliceLost"]
    assert not uids(old) & uids(api.list("pods"))


@pytest.mark.parametrize(("code", "cause"), [(0, "Evicted"), (1, "Crashed")])
def test_a_replica_of_one_host_has_no_end(api, fleet, code, cause):
    add_slices(api, fleet, "small", topology="2x2")
    group = worker_group("Small", hosts=1, topology="2x2")
    group["template"]["spec"]["restartPolicy"] = "Never"
    api.create(ray_cluster(group))
    (made,) = api.wait_count("tsj", 1)
    wait_running(api, made, 1)
    fleet.exit_pod(workers(api)[0], code)
    assert causes(wait_running(api, made, 2)) == [cause]


def test_half_a_replica_gets_no_slice(api):
    limit_namespace(api, {"requests.google.com/tpu": "4"})
    api.create(ray_cluster())
    wait_reason(api, gang(0), "WaitingForPods", kind="Accepted")
    stays(lambda: not any(map(held, api.list("tsj"))), "it holds nothing", 2)


@pytest.mark.parametrize("shuts_down", [True, False])
def test_a_ray_job_may_use_up_its_resource_quota(api, shuts_down):
    add_priorities(api)
    edit(api, "tq", "default", preemption=LOWER_PRIORITY)
    start(api, job("victim", slices=2))
    limit_namespace(api, {"requests.google.com/tpu": "24"})
    urgent = ray_spec(worker_group(pod={"priorityClassName": "high"}))
    edit(api, "tq", "default", stopPolicy="Hold")
    api.create(ray_job(urgent, shutdownAfterJobFinishes=shuts_down))
    api.wait_count("pods", 4 if shuts_down else 7)
    edit(api, "tq", "default", stopPolicy="None")
    wait_running(api, JOB, 1)


def test_the_wrong_number_of_hosts_is_held(api):
    api.create(ray_cluster(worker_group(hosts=3)))
    assert "set numOfHosts to 2" in wait_event(api, "RayCluster", "ray", "InvalidWorkload")


@pytest.mark.parametrize("shuts_down", [True, False])
def test_a_ray_job_is_admitted_whole(api, fleet, tpu, shuts_down):
    start(api, job("first"))
    manifest = ray_job(ray_spec(worker_group(replicas=2)), shutdownAfterJobFinishes=shuts_down)
    assert [item["outcome"] for item in tpu.json("plan -f -", stdin=[manifest])["items"]] == [
        "waits"
    ]
    api.create(manifest)
    assert "needs 2 free" in wait_event(api, "RayJob", "ray", "WaitingForSlices")
    assert api.get("rayjobs", "ray")["spec"].get("suspend", False) == shuts_down
    assert not workers(api)

    finish(api, fleet, "first")
    wait_running(api, JOB, 1)
    assert_whole_replicas(api, 2)
    assert "1/1" in tpu("status rayjob/ray")


@pytest.mark.parametrize(("state", "phase"), [("Complete", "Succeeded"), ("Failed", "Failed")])
@pytest.mark.parametrize("shuts_down", [True, False])
def test_a_ray_job_decides_its_own_end(api, state, phase, shuts_down):
    api.create(ray_job(shutdownAfterJobFinishes=shuts_down))
    wait_running(api, JOB, 1)
    api.wait(
        "rayjobs", "ray", lambda found: dig(found, "status", "jobDeploymentStatus") == "Waiting"
    )
    ended = {"jobDeploymentStatus": state, "endTime": "2020-01-01T00:00:00Z"}
    api.patch("rayjobs", "ray", {"status": ended}, subresource="status")
    wait_phase(api, JOB, phase)
    start(api, job("next", slices=2))


def test_a_ray_job_keeps_its_head_through_a_lost_slice(api, faults):
    api.create(ray_job())
    lost = held(wait_running(api, JOB, 1))
    first = head(api)
    faults.delete(lost)
    assert causes(wait_running(api, JOB, 2)) == ["SliceLost"]
    assert uids(head(api)) == uids(first)


def test_a_preempted_ray_job_is_suspended_and_comes_back(api, fleet):
    add_priorities(api)
    edit(api, "tq", "default", preemption=LOWER_PRIORITY)
    api.create(ray_job(jobId="given"))  # KubeRay suspends none that waits for its id
    wait_running(api, JOB, 1)
    start(api, job("urgent", slices=2, priorityClassName="high"))
    wait_suspended(api, "rayjobs", "ray")
    api.wait_count("rayclusters", 0)
    finish(api, fleet, "urgent")
    assert causes(wait_running(api, JOB, 2)) == ["Preempted"]


def autoscaled(least):
    return ray_job(
        ray_spec(worker_group(replicas=least, minReplicas=least), enableInTreeAutoscaling=True)
    )


def test_replicas_that_the_autoscaler_adds_are_gangs_of_their_own(api):
    api.create(autoscaled(1))
    wait_running(api, JOB, 1)
    scale(api, 2)
    (extra,) = [found for found in api.wait_count("tsj", 2) if name_of(found) != JOB]
    wait_running(api, extra, 1)
    assert status(api, JOB)["attempt"] == 1

    scale(api, 1, remove=pods(api, JOB)[:1])
    wait_running(api, JOB, 2)
    api.wait_gone("tsj", extra)
    assert_whole_replicas(api, 1)


def test_a_ray_job_that_starts_without_workers_does_not_wait(api):
    api.create(autoscaled(0))
    head(api)
    assert not api.list("tsj")
    scale(api, 1)
    wait_running(api, api.wait_count("tsj", 1)[0])


def test_removing_the_label_resumes_a_ray_job(api):
    api.create(ray_job(ray_spec(worker_group(replicas=3))))
    api.wait_count("tsj", 1)
    label(api, "namespaces", api.namespace, {"slicegate.dev/managed": None})
    api.wait_count("pods", 7)
    assert not any(map(is_gated, api.list("pods")))


def test_uninstalling_resumes_a_ray_job(api, controller, tpu):
    api.create(ray_job(ray_spec(worker_group(replicas=3))))
    api.wait_count("tsj", 1)
    controller.stop()
    assert "1 RayJob handed back" in tpu("uninstall --yes")
    api.wait_count("pods", 7)
    assert not any(map(is_gated, api.list("pods")))


def test_without_mutating_policies_a_prepared_file_runs(api, tpu):
    api.delete_all("mutatingadmissionpolicybindings")
    api.create(load(tpu("prepare -f -", stdin=[ray_job()]))[0])
    wait_running(api, JOB)


def test_the_example_runs(sandbox, api, fleet):
    fleet.add_cpu_pool("large", cpu="32", memory="128Gi")
    add_slices(api, fleet, "v6e", accelerator="v6e", topology="4x4")
    sandbox.kubectl(
        "apply", "-n", api.namespace, "-f", str(REPOSITORY / "examples/ray-cluster.yaml")
    )
    assert held(wait_running(api, "raycluster-ray-tpu-0")) == ["v6e"]
