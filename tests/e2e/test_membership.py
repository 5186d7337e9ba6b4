"""What belongs to a job follows from owner references, and a finished pod may be deleted."""

from datetime import UTC, datetime

import pytest
from attempts import blame, crash, stays_in
from copies import copy_of, lookalike
from kit import (
    add_slices,
    causes,
    job,
    pods,
    queue,
    start,
    status,
    template,
    wait_phase,
    wait_running,
)
from queueing import label, seconds

from sandbox import dig, name_of, phase

OUR_LABELS = [f"slicegate.dev/{name}" for name in ("job", "job-uid", "attempt", "leader")]

across_a_restart = pytest.mark.parametrize("restarts", [False, True], ids=["live", "restarted"])


@pytest.fixture(autouse=True)
def cluster(api, fleet, controller):
    fleet.add_cpu_pool("cpu")
    add_slices(api, fleet, "a", "b")
    api.create(queue())


def with_companion(**options):
    return job("train", companions=[{"name": "head", "template": template(), **options}])


def is_untouched(api, obj, kind="pods"):
    found = api.find(kind, obj)
    return found and "deletionTimestamp" not in found["metadata"]


@pytest.mark.parametrize("elsewhere", [True, False], ids=["other namespace", "same namespace"])
def test_copied_labels_make_no_member(sandbox, api, fleet, elsewhere):
    start(api, job("train"))
    worker = pods(api, "train")[0]
    other = sandbox.create_namespace() if elsewhere else api
    failing, running = (other.create(lookalike(worker, name, "cpu-0")) for name in ("x", "y"))
    fleet.exit_pod(failing, 1, "a secret")
    other.wait("pods", failing, lambda pod: phase(pod) == "Failed")
    stays_in(api, "train", "Running", 1)

    fleet.exit_pod(worker, 7)
    assert "a secret" not in str(wait_running(api, "train", 2)["status"])
    api.delete("tsj", "train")
    api.wait_gone("tsj", "train")
    assert is_untouched(other, failing)
    assert is_untouched(other, running)


def test_a_copied_owner_does_not_count_in_another_namespace(sandbox, api):
    start(api, job("train"))
    worker = pods(api, "train")[0]
    forged = lookalike(worker, name_of(worker), "cpu-0")
    forged["metadata"]["ownerReferences"] = worker["metadata"]["ownerReferences"]
    forged["spec"]["subdomain"] = "train"
    other = sandbox.create_namespace()
    other.wait_gone("pods", other.create(forged))  # the garbage collector's doing
    stays_in(api, "train", "Running", 1)


def test_a_renamed_copy_of_a_jobset_is_left_alone(api, fleet):
    start(api, with_companion())
    manifest = copy_of(api.get("jobsets", "train"), "JobSet", name="train-copy")
    manifest["spec"] = {"replicatedJobs": manifest["spec"]["replicatedJobs"][1:]}
    copied = api.create(manifest)
    (pod,) = api.wait_count("pods", 1, labels={"jobset.sigs.k8s.io/jobset-name": "train-copy"})
    api.delete("tsj", "train")
    api.wait_gone("tsj", "train")
    assert is_untouched(api, copied, "jobsets")
    assert is_untouched(api, pod)


@across_a_restart
@pytest.mark.parametrize("removed", [OUR_LABELS[1:2], OUR_LABELS], ids=["uid", "all"])
def test_a_companion_without_our_labels_is_still_one(api, fleet, controller, restarts, removed):
    start(api, with_companion(leader=True))
    head = pods(api, "train")[0]
    label(api, "pods", head, dict.fromkeys(removed))
    if restarts:
        controller.restart()
    stays_in(api, "train", "Running", 1)
    fleet.exit_pod(head)
    assert causes(wait_phase(api, "train", "Succeeded")) == ["Completed"]


def test_nothing_that_has_lost_our_labels_outlives_its_attempt(api, fleet, controller):
    start(api, with_companion())
    members = [(kind, obj) for kind in ("jobsets", "jobs", "pods") for obj in api.list(kind)]
    for kind, obj in members:
        label(api, kind, obj, dict.fromkeys(OUR_LABELS))
    controller.restart()
    stays_in(api, "train", "Running", 1)
    fleet.exit_pod(members[-1][1], 1)
    assert causes(wait_running(api, "train", 2)) == ["Crashed"]
    for kind, obj in members:
        api.wait_gone(kind, obj)

    label(api, "pods", pods(api, "train")[0], dict.fromkeys(OUR_LABELS))
    api.delete("tsj", "train")
    api.wait_gone("tsj", "train")
    api.wait_count("pods", 0)


def finish_and_delete(api, fleet, controller, finished, restarts, remove):
    for pod in finished:
        fleet.exit_pod(pod)
    for pod in finished:
        api.wait("pods", pod, lambda pod: phase(pod) == "Succeeded")
    if restarts:
        on_record = ("status", "record", "finished", "pods")
        api.wait("tsj", "train", lambda found: dig(found, *on_record) == len(finished))
        controller.kill()
    for pod in finished:
        remove("pods", pod)
        api.wait_gone("pods", pod)
    if restarts:
        controller.start()
    stays_in(api, "train", "Running", 1)


@across_a_restart
@pytest.mark.parametrize("how", ["deleted", "evicted"])
def test_a_companion_that_has_succeeded_may_go(api, fleet, controller, restarts, how):
    start(api, with_companion())
    head, *workers = pods(api, "train")
    remove = api.delete if how == "deleted" else lambda _, pod: api.evict(pod)
    finish_and_delete(api, fleet, controller, [head], restarts, remove)
    for worker in workers:
        fleet.exit_pod(worker)
    assert causes(wait_phase(api, "train", "Succeeded")) == ["Completed"]


@across_a_restart
@pytest.mark.parametrize("leader", [True, False], ids=["all, under a leader", "one"])
def test_workers_that_have_finished_may_go(api, fleet, controller, restarts, leader):
    start(api, with_companion(leader=leader))
    head, *workers = pods(api, "train")
    finish_and_delete(api, fleet, controller, workers[: 1 + leader], restarts, api.delete)
    fleet.exit_pod(head if leader else workers[1])
    assert causes(wait_phase(api, "train", "Succeeded")) == ["Completed"]


def test_a_finished_pod_excuses_no_other_deletion(api, fleet, controller):
    start(api, with_companion())
    head, worker, _ = pods(api, "train")
    finish_and_delete(api, fleet, controller, [head], True, api.delete)
    controller.kill()
    api.delete("pods", worker)
    api.wait_gone("pods", worker)
    controller.start()
    assert causes(wait_running(api, "train", 2)) == ["Evicted"]


def test_the_job_of_a_finished_companion_may_be_deleted(api, fleet):
    start(api, with_companion())
    head = pods(api, "train")[0]
    fleet.exit_pod(head)
    api.wait("tsj", "train", lambda found: found["status"]["record"]["finished"])
    api.delete("jobs", "train-head-0")
    api.wait_gone("pods", head)
    api.wait_count("pods", 3, lambda pod: phase(pod) == "Running")
    stays_in(api, "train", "Running", 1)


def test_a_crash_while_no_controller_runs_is_a_crash(api, fleet, controller):
    """The Job controller deletes the peer, often within the second of the crash."""
    start(api, job("train"))
    peer = pods(api, "train")[0]
    saving = fleet.behave(name_of(peer), linger=True)
    controller.kill()
    failed = crash(api, fleet, "train", worker=1)
    peer = api.wait("pods", peer, lambda pod: pod["metadata"]["deletionTimestamp"])
    ended = api.get("pods", failed)["status"]["containerStatuses"]
    deletion = seconds(peer["metadata"]["deletionTimestamp"]) - 30
    at = datetime.fromtimestamp(deletion, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    ended[0]["state"]["terminated"]["finishedAt"] = at
    api.patch("pods", failed, {"status": {"containerStatuses": ended}}, subresource="status")
    controller.start()
    wait_phase(api, "train", "Restarting")
    saving.cancel()

    found = wait_running(api, "train", 2)
    assert (causes(found), blame(found)) == (["Crashed"], (1, 0))
    assert name_of(failed) in status(api, "train")["history"][0]["message"]
