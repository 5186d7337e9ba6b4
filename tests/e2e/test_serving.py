"""Deployments and StatefulSets on slices of one host, beside training."""

import pytest
from inference import Client, serve
from kit import add_slices, causes, held, job, pods, queue, start, status, wait_reason, wait_running
from plugin import plugin_for
from queueing import LOWER_PRIORITY, add_priorities, edit
from workloads import (
    OPTIONS,
    add_budget,
    is_gated,
    live_pods,
    managed,  # noqa: F401
    manifest,
    pod_spec,
    wait_event,
)

from sandbox import REPOSITORY, dig, name_of, stays, wait_until

KINDS = {"deployments": "Deployment", "statefulsets": "StatefulSet"}
APP = {"app": "server"}
each_kind = pytest.mark.parametrize("kind", KINDS)


@pytest.fixture(autouse=True)
def hosts(api, fleet, managed):  # noqa: F811
    add_slices(api, fleet, "x", "y", topology="2x2")


def server(kind, replicas, topology="2x2", pod=None, annotations=None, **spec):
    template = {
        "metadata": {"labels": APP, "annotations": annotations or {}},
        "spec": pod_spec(topology, restartPolicy="Always", **(pod or {})),
    }
    spec |= {"replicas": replicas, "selector": {"matchLabels": APP}, "template": template}
    return manifest("apps/v1", KINDS[kind], "server", spec)


def servers(api):
    return [pod for pod in live_pods(api) if APP.items() <= pod["metadata"]["labels"].items()]


def wait_ready(api, kind, count):
    """Returns the pods, once their owner counts that many as ready and up to date."""
    __tracebackhide__ = True

    def is_ready(found):
        counts = [dig(found, "status", key) or 0 for key in ("readyReplicas", "updatedReplicas")]
        is_current = dig(found, "status", "observedGeneration") == found["metadata"]["generation"]
        return is_current and counts[0] == count and counts[1] == found["spec"]["replicas"]

    api.wait(kind, "server", is_ready, f"{count} ready")
    wait_until(lambda: len(servers(api)) == count, f"{count} pods")
    return servers(api)


def wait_gated(api):
    return wait_until(lambda: list(filter(is_gated, api.list("pods"))), "a gated pod")[0]


def scale(api, kind, replicas):
    api.patch(kind, "server", {"spec": {"replicas": replicas}})


def gang(pod):
    return f"pod-{name_of(pod)}"


def uids(found):
    return {pod["metadata"]["uid"] for pod in found}


@each_kind
def test_replicas_are_admitted_one_by_one(api, fleet, kind):
    api.create(server(kind, 3))
    assert {pod["spec"]["nodeName"] for pod in wait_ready(api, kind, 2)} == {"x-0", "y-0"}
    assert "needs 1 free" in wait_event(api, "Pod", name_of(wait_gated(api)), "WaitingForSlices")

    add_slices(api, fleet, "z", topology="2x2")
    wait_ready(api, kind, 3)
    scale(api, kind, 1)
    wait_ready(api, kind, 1)
    api.wait_count("tsj", 1)


@each_kind
def test_a_lost_host_costs_only_its_replica(api, fleet, faults, kind):
    api.create(server(kind, 2))
    lost, other = wait_ready(api, kind, 2)
    add_slices(api, fleet, "z", topology="2x2")
    faults.delete([lost["spec"]["nodeName"].removesuffix("-0")])
    wait_until(lambda: "z-0" in {pod["spec"]["nodeName"] for pod in servers(api)}, "a new pod")
    assert other["metadata"]["uid"] in uids(wait_ready(api, kind, 2))


@each_kind
def test_a_container_restarts_in_place(api, fleet, kind):
    api.create(server(kind, 1))
    (pod,) = wait_ready(api, kind, 1)
    for count, code in enumerate((1, 0), 1):
        fleet.exit_pod(pod, code)
        api.wait(
            "pods",
            pod,
            lambda found, count=count: (
                dig(found, "status", "containerStatuses")[0]["restartCount"] == count
                and dig(found, "status", "containerStatuses")[0]["ready"]
            ),
        )
    stays(lambda: status(api, gang(pod))["phase"] == "Running", "it runs on", 0.5)
    assert uids(servers(api)) == uids([pod])


@each_kind
def test_serving_and_training_lend_to_each_other(api, kind):
    add_priorities(api)
    edit(api, "tq", "default", preemption=LOWER_PRIORITY)
    api.create(server(kind, 1, pod={"priorityClassName": "high"}))
    wait_ready(api, kind, 1)
    start(api, job("train", topology="2x2"))

    scale(api, kind, 2)
    wait_ready(api, kind, 2)
    wait_reason(api, "train", "WaitingForSlices")
    scale(api, kind, 1)
    assert causes(wait_running(api, "train", 2)) == ["Preempted"]


@each_kind
def test_the_newest_replica_is_preempted_first(api, fleet, kind):
    add_priorities(api)
    edit(api, "tq", "default", preemption=LOWER_PRIORITY)
    api.create(server(kind, 1))
    oldest = wait_ready(api, kind, 1)
    scale(api, kind, 2)
    wait_ready(api, kind, 2)

    start(api, job("urgent", topology="2x2", priorityClassName="high"))
    assert uids(wait_ready(api, kind, 1)) == uids(oldest)
    fleet.exit_pod(pods(api, "urgent")[0])
    wait_ready(api, kind, 2)


def roll_out(api, kind):
    api.patch(kind, "server", {"spec": {"template": {"metadata": {"labels": {"version": "2"}}}}})


def wait_rolled_out(api, count):
    def versions():
        return [pod["metadata"]["labels"].get("version") for pod in servers(api)]

    wait_until(lambda: versions() == ["2"] * count, "the new version")


def test_a_statefulset_rolls_out_on_a_full_fleet(api):
    api.create(server("statefulsets", 2))
    wait_ready(api, "statefulsets", 2)
    roll_out(api, "statefulsets")
    wait_rolled_out(api, 2)


def test_a_rollout_that_must_surge_says_which_quota_it_waits_for(api):
    api.create(queue("serving", chips=4))
    deployment = server("deployments", 1)
    deployment["spec"]["template"]["metadata"]["labels"] = APP | {"slicegate.dev/queue": "serving"}
    api.create(deployment)
    old = wait_ready(api, "deployments", 1)
    roll_out(api, "deployments")
    assert "queue serving" in wait_event(api, "Pod", name_of(wait_gated(api)), "WaitingForQuota")
    assert uids(servers(api)) == uids(old)

    strategy = {"rollingUpdate": {"maxUnavailable": 1}}
    api.patch("deployments", "server", {"spec": {"strategy": strategy}})
    wait_rolled_out(api, 1)


@each_kind
def test_a_pod_that_is_not_ready_in_time_is_replaced(api, fleet, kind):
    rule = fleet.behave(labels=APP, never_ready=True)
    api.create(server(kind, 1, annotations={OPTIONS: "restart: {startTimeoutSeconds: 3}"}))
    first = wait_until(lambda: api.list("pods"), "its pod")
    wait_until(lambda: uids(api.list("pods")) - uids(first), "another pod")
    rule.cancel()
    wait_ready(api, kind, 1)


def test_the_example_runs(sandbox, api, fleet):
    add_slices(api, fleet, "v6e", accelerator="v6e", topology="2x2")
    sandbox.kubectl("apply", "-n", api.namespace, "-f", str(REPOSITORY / "examples/server.yaml"))
    api.wait("deployments", "vllm", lambda found: dig(found, "status", "readyReplicas") == 1)
    (pod,) = api.list("pods")
    assert held(wait_running(api, gang(pod))) == ["v6e-0"]


@each_kind
def test_a_shape_of_several_hosts_is_held(api, kind):
    api.create(server(kind, 1, topology="2x4"))
    assert "has 2 hosts" in wait_event(api, "Pod", name_of(wait_gated(api)), "InvalidWorkload")


def pool_of(pod):
    return pod["spec"]["nodeName"].removesuffix("-0")


def test_preemption_keeps_to_a_disruption_budget(api):
    add_priorities(api)
    edit(api, "tq", "default", preemption=LOWER_PRIORITY)
    api.create(server("deployments", 2))
    wait_ready(api, "deployments", 2)
    add_budget(api, APP, minAvailable=1)

    # Both are tried at once, and the first has more dry runs to wait for.
    edit(api, "tq", "default", stopPolicy="Hold")
    helper = {"spec": {"containers": [{"name": "helper", "image": "example.com/helper:1"}]}}
    helpers = [{"name": name, "template": helper} for name in "abc"]
    for name, more in (("first", {"companions": helpers}), ("second", {})):
        api.create(job(name, topology="2x2", priorityClassName="high", **more))
        wait_reason(api, name, "QueueStopped")
    edit(api, "tq", "default", stopPolicy="None")
    wait_running(api, "first")
    # A job that joins the queue has the others' messages renewed without another try.
    api.create(job("third", topology="2x2", priorityClassName="high"))
    for name in ("second", "third"):
        wait_reason(api, name, "WaitingForSlices", "a PodDisruptionBudget protects")
    stays(lambda: "Budget" in str(status(api, "second")["conditions"]), "its message", 2.5)
    assert len(servers(api)) == 1
    api.delete("poddisruptionbudgets", "budget")
    wait_running(api, "second")


def test_maintenance_takes_the_newest_first_and_keeps_to_a_budget(api, fleet, faults):
    api.create(server("statefulsets", 2))
    oldest, newest = wait_ready(api, "statefulsets", 2)
    add_budget(api, APP, maxUnavailable=1)
    faults.announce_maintenance(pool_of(newest), 300)
    api.wait_gone("pods", newest)
    faults.announce_maintenance(pool_of(oldest), 300)
    wait_reason(api, gang(oldest), "MovePostponed", "PodDisruptionBudget budget", "Running")
    assert uids(servers(api)) == uids([oldest])

    add_slices(api, fleet, "z", topology="2x2")
    api.wait_gone("pods", oldest)
    assert [pool_of(pod) for pod in servers(api)] == ["z"]


def test_a_budget_holds_only_as_long_as_the_slice_lasts(api, faults):
    api.create(server("statefulsets", 1, pod={"terminationGracePeriodSeconds": 5}))
    (pod,) = wait_ready(api, "statefulsets", 1)
    add_budget(api, APP, minAvailable=1)
    faults.announce_maintenance(pool_of(pod), 300)
    wait_reason(api, gang(pod), "MovePostponed", kind="Running")
    faults.heal(pool_of(pod))
    wait_reason(api, gang(pod), "Running", kind="Running")
    faults.announce_maintenance(pool_of(pod), 7)
    api.wait_gone("pods", pod)


def test_a_deployment_that_may_not_surge_moves_at_once(api, fleet, faults):
    api.create(server("deployments", 1, strategy={"type": "Recreate"}))
    (pod,) = wait_ready(api, "deployments", 1)
    fleet.behave(never_ready=True, host="y-0" if pool_of(pod) == "x" else "x-0")
    faults.announce_maintenance(pool_of(pod), 300)
    api.wait_gone("pods", pod)


def test_a_pod_that_was_replaced_goes_although_its_maintenance_is_called_off(
    api, fleet, faults, controller, start_controller
):
    api.create(server("deployments", 1))
    (pod,) = wait_ready(api, "deployments", 1)
    slow = fleet.behave(never_ready=True, host="y-0" if pool_of(pod) == "x" else "x-0")
    faults.announce_maintenance(pool_of(pod), 300)
    wait_until(lambda: len(servers(api)) == 2, "a replacement")
    controller.stop()
    faults.heal(pool_of(pod))
    start_controller()
    wait_reason(api, gang(pod), "MovePostponed", "asked for a replacement", "Running")
    slow.cancel()
    api.wait_gone("pods", pod)


def test_no_request_fails_through_a_scale_down_a_rollout_and_a_maintenance(api, faults):
    deployment = server("deployments", 2)
    serve(deployment["spec"]["template"])
    api.create(deployment)
    with Client(api, APP) as client:
        client.expect_answers_from(wait_ready(api, "deployments", 2))
        scale(api, "deployments", 1)
        api.wait_count("pods", 1)
        roll_out(api, "deployments")
        wait_rolled_out(api, 1)
        (pod,) = api.wait_count("pods", 1)
        client.expect_answers_from([pod])

        faults.announce_maintenance(pool_of(pod), 300)
        api.wait_gone("pods", pod)
        client.expect_answers_from(wait_ready(api, "deployments", 1))


@each_kind
def test_the_plugin_shows_the_pods_together(sandbox, api, kind):
    api.create(server(kind, 3))
    wait_ready(api, kind, 2)
    wait_reason(api, gang(wait_gated(api)), "WaitingForSlices")
    for pod in servers(api):
        wait_running(api, gang(pod))
    start(api, job("other"))
    tpu = plugin_for(sandbox, api.namespace)
    assert "2 of 3 pods running; 1 waits for a slice" in tpu(f"status {kind}/server")
    assert len(tpu.json(f"status {kind}/server")["items"]) == 3
    assert f'there is no {KINDS[kind]} "x"' in tpu.error(f"status {kind}/x")
