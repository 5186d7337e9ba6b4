"""LeaderWorkerSets, under their real controller."""

import pytest
from inference import Client, serve
from kit import (
    add_slices,
    causes,
    held,
    job,
    pods,
    queue,
    start,
    status,
    wait_reason,
    wait_running,
    wait_state,
)
from owners import APP, leader_worker_set, server_template
from queueing import LOWER_PRIORITY, add_priorities, edit, finish, label, save_later_than
from workloads import OPTIONS, POOL, add_budget, bare_pod, is_gated, live_pods, managed, wait_event  # noqa: F401

from sandbox import REPOSITORY, dig, load, name_of, stays, wait_until
from sandbox.policies import manage

KIND = "leaderworkersets"
PREFIX = "leaderworkerset.sigs.k8s.io/"
EXCLUSIVE = {f"{PREFIX}exclusive-topology": POOL}
LEADERS = APP | {f"{PREFIX}worker-index": "0"}


def gang(index):
    return f"leaderworkerset-server-{index}"


def pools(found):
    return [pod["spec"]["nodeName"].rpartition("-")[0] for pod in found]


def uids(found):
    return {pod["metadata"]["uid"] for pod in found}


def scale(api, replicas):
    api.patch(KIND, "server", {"spec": {"replicas": replicas}}, subresource="scale")


def wait_groups(api, count):
    """Until that many groups are ready and up to date, and no other exists."""
    __tracebackhide__ = True

    def is_done(found):
        counts = {
            dig(found, "status", key) or 0
            for key in ("replicas", "readyReplicas", "updatedReplicas")
        }
        return (
            counts == {count}
            and dig(found, "status", "observedGeneration") == found["metadata"]["generation"]
        )

    api.wait(KIND, "server", is_done, f"{count} groups", timeout=60)
    api.wait_count("tsj", count)
    for index in range(count):
        wait_running(api, gang(index))


def roll_out(api, **pod):
    template = {"metadata": {"labels": {"version": "2"}}, "spec": pod}
    api.patch(KIND, "server", {"spec": {"leaderWorkerTemplate": {"workerTemplate": template}}})


def allow_preemption(api):
    add_priorities(api)
    edit(api, "tq", "default", preemption=LOWER_PRIORITY)


@pytest.mark.parametrize("policy", ["LeaderCreated", "LeaderReady"])
@pytest.mark.parametrize("annotations", [{}, EXCLUSIVE], ids=["anywhere", "exclusive"])
def test_each_group_gets_a_slice_and_a_lost_host_costs_only_its_group(
    api, fleet, faults, policy, annotations
):
    api.create(leader_worker_set(2, annotations=annotations, startupPolicy=policy))
    wait_groups(api, 2)
    for index in range(2):
        assert pools(pods(api, gang(index))) == 2 * held(api.get("tsj", gang(index)))

    other = pods(api, gang(1))
    add_slices(api, fleet, "spare")
    faults.delete(pods(api, gang(0))[1]["spec"]["nodeName"])
    assert causes(wait_running(api, gang(0), 2)) == ["SliceLost"]
    assert pools(pods(api, gang(0))) == ["spare", "spare"]
    assert uids(pods(api, gang(1))) == uids(other)


def test_groups_come_and_go_under_a_quota(api, tpu):
    api.create(queue("serving", chips=8))
    api.create(leader_worker_set(2, labels={"kueue.x-k8s.io/queue-name": "serving"}))
    assert "queue serving" in wait_event(api, "LeaderWorkerSet", "server", "WaitingForQuota")
    summary = "1 of 2 groups running; 1 waits for quota"
    wait_until(lambda: summary in tpu("status lws/server"), "the summary")
    assert len(live_pods(api)) == 2
    assert "has a job for each group" in tpu.error("logs lws/server")

    edit(api, "tq", "serving", quotas=[{"flavor": "v5e", "nominalQuota": 16}])
    wait_groups(api, 2)
    assert "0/1" in tpu(f"status {gang(1)}")
    freed = held(api.get("tsj", gang(1)))[0]
    scale(api, 1)
    wait_groups(api, 1)
    wait_state(api, freed, "free")
    api.delete(KIND, "server")
    api.wait_count("tsj", 0)


@pytest.mark.parametrize("policy", ["RecreateGroupOnPodRestart", "RecreateGroupAfterStart", "None"])
def test_a_deleted_worker_restarts_its_group_once(api, policy):
    api.create(leader_worker_set(group={"restartPolicy": policy}))
    first = wait_running(api, gang(0), 1)
    old = pods(api, gang(0))
    api.delete("pods", old[1])
    second = wait_running(api, gang(0), 2)
    assert (causes(second), held(second)) == (["Evicted"], held(first))
    assert not uids(old) & uids(pods(api, gang(0)))
    stays(lambda: status(api, gang(0))["attempt"] == 2, "it runs on", 1.5)


def test_a_group_that_is_made_again_while_nobody_leads_goes_on(api, controller, start_controller):
    api.create(leader_worker_set(2))
    wait_groups(api, 2)
    controller.stop()
    leader = pods(api, gang(0))[0]
    api.delete("pods", leader)
    api.wait("pods", name_of(leader), is_gated)
    start_controller()
    wait_running(api, gang(0), 2)
    assert status(api, gang(1))["attempt"] == 1


def test_serving_and_training_lend_to_each_other(api):
    allow_preemption(api)
    api.create(leader_worker_set(worker=server_template(priorityClassName="high")))
    wait_running(api, gang(0))
    start(api, job("train"))
    scale(api, 2)
    wait_running(api, gang(1))
    scale(api, 1)
    assert causes(wait_running(api, "train", 2)) == ["Preempted"]


def test_a_scale_up_takes_quota_back_from_the_job_with_the_least_unsaved_work(api):
    api.create(
        queue("serving", chips=16, cohortName="all", preemption={"reclaimWithinCohort": "Any"})
    )
    api.create(queue("training", chips=0, cohortName="all"))
    api.create(leader_worker_set(0, labels={"slicegate.dev/queue": "serving"}))
    for name in ("saved", "unsaved"):
        start(api, job(name, queue="training"))
    save_later_than(api, "saved", "unsaved")
    scale(api, 1)
    wait_running(api, gang(0))
    assert causes(api.get("tsj", "saved")) == ["Preempted"]
    assert status(api, "unsaved")["phase"] == "Running"


def test_preemption_takes_the_newest_group_and_keeps_to_a_budget(api, fleet):
    allow_preemption(api)
    api.create(leader_worker_set())
    wait_groups(api, 1)
    scale(api, 2)
    wait_groups(api, 2)
    add_budget(api, LEADERS, minAvailable=1)

    start(api, job("first", priorityClassName="high"))
    api.create(job("second", priorityClassName="high"))
    wait_reason(api, "second", "WaitingForSlices", "PodDisruptionBudget")
    api.delete("tsj", "second")
    finish(api, fleet, "first")
    assert causes(wait_running(api, gang(1), 2)) == ["Preempted"]
    assert status(api, gang(0))["attempt"] == 1


def test_a_rollout_in_a_full_queue_keeps_its_slices(api):
    api.create(leader_worker_set(2))
    wait_groups(api, 2)
    api.create(job("train"))
    wait_reason(api, "train", "WaitingForSlices")
    roll_out(api)
    for index in (1, 0):
        wait_running(api, gang(index), 2)
    assert not status(api, "train").get("attempt")
    assert {pod["metadata"]["labels"]["version"] for pod in live_pods(api)} == {"2"}


def test_a_rollout_that_must_surge_says_which_quota_it_waits_for(api):
    edit(api, "tq", "default", unlimited=False, quotas=[{"flavor": "v5e", "nominalQuota": 8}])
    surge = {"rollingUpdateConfiguration": {"maxSurge": 1, "maxUnavailable": 0}}
    api.create(leader_worker_set(rolloutStrategy=surge))
    wait_groups(api, 1)
    roll_out(api)
    message = wait_event(api, "LeaderWorkerSet", "server", "WaitingForQuota")
    assert message.startswith("group 1: ")
    assert "queue default" in message
    edit(api, "tq", "default", quotas=[{"flavor": "v5e", "nominalQuota": 16}])
    wait_running(api, gang(0), 2)
    wait_groups(api, 1)


def test_a_rollout_may_change_the_shape(api, fleet):
    add_slices(api, fleet, "large", topology="4x4")
    api.create(leader_worker_set())
    wait_groups(api, 1)
    larger = {"size": 4, "workerTemplate": server_template("4x4")}
    api.patch(KIND, "server", {"spec": {"leaderWorkerTemplate": larger}})
    wait_until(lambda: pools(live_pods(api)) == 4 * ["large"], "the new shape")


def test_a_leader_without_chips_and_subgroups_on_several_slices(api):
    subgroups = {"subGroupSize": 2, "subGroupPolicyType": "LeaderExcluded"}
    group = {"leaderTemplate": server_template(None), "subGroupPolicy": subgroups}
    api.create(leader_worker_set(size=5, group=group))
    first, second = held(wait_running(api, gang(0), 1))
    assert pools(live_pods(api)) == ["cpu", first, first, second, second]
    api.delete("pods", pods(api, gang(0))[0])
    wait_until(
        lambda: status(api, gang(0))["attempt"] > 1 and len(live_pods(api)) == 5, "a restart"
    )


HELD = {
    "size": (leader_worker_set(size=3), "make size, or subGroupPolicy.subGroupSize, 2"),
    "shapes": (leader_worker_set(group={"leaderTemplate": server_template("2x2")}), "same shape"),
    "limit": (leader_worker_set(annotations={OPTIONS: "maxRunSeconds: 60"}), "maxRunSeconds"),
    "pool": (
        leader_worker_set(
            size=4, group={"subGroupPolicy": {"subGroupSize": 2}}, annotations=EXCLUSIVE
        ),
        "exclusive-topology",
    ),
}


@pytest.mark.parametrize("case", HELD)
def test_what_is_not_supported_is_held_with_an_event(api, case):
    manifest, words = HELD[case]
    api.create(manifest)
    assert words in wait_event(api, "LeaderWorkerSet", "server", "InvalidWorkload")
    assert all(map(is_gated, api.list("pods")))


def test_no_request_fails_through_a_scale_down_a_rollout_and_a_maintenance(api, fleet, faults):
    add_slices(api, fleet, "c")
    api.create(leader_worker_set(3, group={"leaderTemplate": serve(server_template())}))
    wait_groups(api, 3)
    add_budget(api, LEADERS, minAvailable=1)
    with Client(api, LEADERS) as client:
        client.expect_answers_from(api.list("pods", LEADERS))
        scale(api, 2)
        wait_groups(api, 2)
        roll_out(api)
        for index in (1, 0):
            wait_running(api, gang(index), 2)
        client.expect_answers_from(api.list("pods", LEADERS))

        add_slices(api, fleet, "d")
        for index in (0, 1):
            faults.announce_maintenance(held(api.get("tsj", gang(index))), 300)
        for index in (0, 1):
            assert causes(wait_running(api, gang(index), 3))[-1] == "Maintenance"
        client.expect_answers_from(api.list("pods", LEADERS))


def test_removing_the_label_lets_waiting_groups_go(api):
    api.create(leader_worker_set(3))
    wait_until(lambda: len(live_pods(api)) == 4, "two groups")
    api.wait_count("pods", 6)
    running = uids(live_pods(api))
    label(api, "namespaces", api.namespace, {"slicegate.dev/managed": None})
    wait_until(lambda: not any(map(is_gated, api.list("pods"))), "no gate")
    api.wait_count("tsj", 0)
    assert uids(live_pods(api)) == running


def test_a_group_from_before_the_label_is_queued_once_it_is_made_again(api):
    label(api, "namespaces", api.namespace, {"slicegate.dev/managed": None})
    wait_until(lambda: not is_gated(api.create(bare_pod("probe"), dry_run=True)), "no policy")
    api.create(leader_worker_set(annotations=EXCLUSIVE, group={"restartPolicy": "None"}))
    wait_until(lambda: len(live_pods(api)) == 2, "its pods")
    manage(api)
    assert not api.list("tsj")

    api.delete("pods", "server-0-1")
    assert "delete it" in wait_event(api, "Pod", "server-0-1", "GroupNotFound")
    api.delete("pods", "server-0")
    wait_running(api, gang(0))


def test_without_mutating_policies_a_prepared_file_runs(api, tpu):
    api.delete_all("mutatingadmissionpolicybindings")
    api.create(load(tpu("prepare -f -", stdin=[leader_worker_set()]))[0])
    wait_groups(api, 1)


def test_the_example_runs(sandbox, api, fleet):
    fleet.behave(status_only=True)
    add_slices(api, fleet, "v6e", accelerator="v6e", topology="4x4")
    sandbox.kubectl(
        "apply", "-n", api.namespace, "-f", str(REPOSITORY / "examples/server-groups.yaml")
    )
    assert held(wait_running(api, "leaderworkerset-vllm-0")) == ["v6e"]
