"""Restores from a backup: of single objects, of a namespace, and of etcd."""

import pytest
from attempts import crash
from copies import copy_of
from kit import (
    add_slices,
    held,
    job,
    pods,
    queue,
    report,
    start,
    status,
    variables,
    wait_phase,
    wait_running,
)
from provisioning import PLACEHOLDER, offer
from queueing import finish

from sandbox import Sandbox, phase, stays, wait_until


@pytest.fixture
def cluster(api, fleet, controller):
    add_slices(api, fleet, "a", "b")
    api.create(queue())


def set_status(api, name, wanted):
    operation = {"op": "add", "path": "/status", "value": wanted}
    api.patch("tsj", name, [operation], subresource="status", how="json")


def uids(objects):
    return {obj["metadata"]["uid"] for obj in objects}


def assert_never_two_sets(recording):
    running = {}
    for event in list(recording.events):
        metadata = event.object["metadata"]
        running.pop(metadata["uid"], None)
        if event.type != "DELETED" and phase(event.object) == "Running":
            labels = metadata["labels"]
            running[metadata["uid"]] = (
                labels["slicegate.dev/job-uid"],
                labels["slicegate.dev/attempt"],
            )
        assert len(set(running.values())) <= 1, running


@pytest.mark.usefixtures("cluster")
@pytest.mark.parametrize("attempt", [1, 2])
@pytest.mark.parametrize("is_down", [False, True], ids=["live", "restarted"])
def test_a_job_whose_status_is_wiped_starts_over(api, fleet, controller, attempt, is_down):
    seen = api.record("pods")
    start(api, job("train"))
    if attempt > 1:
        crash(api, fleet, "train")
        wait_running(api, "train", attempt)
    fleet.behave(sigterm_seconds=1)
    if is_down:
        controller.stop()
    set_status(api, "train", {})
    if is_down:
        controller.start()
    wait_running(api, "train", attempt + 1)
    assert_never_two_sets(seen)


@pytest.mark.usefixtures("cluster")
def test_a_job_whose_status_is_wiped_can_be_deleted(api, fleet, controller):
    start(api, job("train"))
    crash(api, fleet, "train")
    wait_running(api, "train", 2)
    controller.stop()
    set_status(api, "train", {})
    api.delete("tsj", "train")
    controller.start()
    api.wait_gone("tsj", "train")


@pytest.mark.usefixtures("cluster")
def test_a_job_whose_status_is_put_back_goes_on(api, fleet):
    seen = api.record("pods")
    earlier = start(api, job("train"))["status"]
    crash(api, fleet, "train")
    wait_running(api, "train", 2)
    set_status(api, "train", earlier)
    assert wait_running(api, "train", 3)["status"]["restarts"] == 0
    assert_never_two_sets(seen)


@pytest.mark.usefixtures("cluster")
def test_a_finished_job_without_its_status_runs_again(api, fleet):
    start(api, job("train"))
    finish(api, fleet, "train")
    set_status(api, "train", {})
    wait_running(api, "train", 2)


@pytest.mark.usefixtures("cluster")
def test_jobs_that_are_restored_with_their_status_go_on_from_it(api, fleet, controller):
    start(api, job("done"))
    finish(api, fleet, "done")
    start(api, job("train"))
    assert report(pods(api, "train")[0], checkpoint="gs://bucket/7") < 300
    backup = api.list("tsj")
    api.delete_all("tsj")
    for kind in ("tsj", "pods", "services"):
        api.wait_count(kind, 0)

    controller.stop()
    for saved in backup:
        set_status(api, api.create(copy_of(saved, "TpuSliceJob")), saved["status"])
    controller.start()
    assert wait_running(api, "train", 2)["status"]["restarts"] == 0
    assert variables(pods(api, "train")[0])["SLICEGATE_RESUME_FROM"] == "gs://bucket/7"
    assert (status(api, "done")["phase"], pods(api, "done")) == ("Succeeded", [])


@pytest.mark.usefixtures("controller")
def test_placeholders_that_a_wiped_status_has_forgotten_go(api, fleet, sandbox):
    offer(api, fleet, "pods", "a", in_stock=False)
    api.create(job("train"))
    api.wait_count("pods", 2, labels=PLACEHOLDER)
    for suspend, phase_wanted in [(True, "Suspended"), (False, "Queued")]:
        api.patch("tsj", "train", {"spec": {"suspend": suspend}})
        wait_phase(api, "train", phase_wanted)
    forgotten = api.wait_count("pods", 2, labels={PLACEHOLDER: "2"})
    set_status(api, "train", {})
    api.wait_gone("pods", forgotten[0])
    sandbox.autoscaler.restock("a")
    wait_running(api, "train")


@pytest.mark.usefixtures("cluster")
@pytest.mark.parametrize("with_jobset", [False, True], ids=["pods", "pods and JobSet"])
def test_what_is_restored_without_owners_is_stopped_first(api, fleet, with_jobset):
    manifest = copy_of(start(api, job("train")), "TpuSliceJob")
    backup = [copy_of(pod, "Pod") for pod in pods(api, "train")]
    for pod, host in zip(backup, ("a-0", "a-1"), strict=True):
        pod["spec"]["nodeName"] = host
    backup += [copy_of(api.get("jobsets", "train"), "JobSet")] * with_jobset
    api.delete("tsj", "train")
    api.wait_gone("tsj", "train")
    api.wait_count("pods", 0)
    api.wait_count("services", 0)

    seen = api.record("pods")
    fleet.behave(sigterm_seconds=1)
    restored = [api.create(obj) for obj in backup]
    api.wait_count("pods", 2, lambda pod: phase(pod) == "Running")
    api.create(manifest)
    wait_running(api, "train", 1)
    assert not uids(restored) & uids(api.list("pods") + api.list("jobsets"))
    assert_never_two_sets(seen)


def test_after_etcd_is_restored_the_controller_sees_the_cluster_as_it_is():
    with Sandbox() as box:
        api = box.api
        for round_number, flags in enumerate([(), ("--leader-elect=false",)]):
            replica = box.controller(*flags)
            replica.start()
            before, lost, after = (f"{name}-{round_number}" for name in ("before", "lost", "after"))
            add_slices(api, box.fleet, f"a{round_number}", f"b{round_number}")
            api.apply(queue())
            start(api, job(before))
            snapshot = box.control_plane.save_snapshot()
            (spare,) = held(start(api, job(lost)))
            for number in range(300):
                api.patch("tsj", lost, {"metadata": {"labels": {"n": str(number)}}})

            box.control_plane.restore_snapshot(snapshot)
            assert not api.find("tsj", lost)
            api.create(job(after))
            assert held(wait_running(api, after, timeout=60)) == [spare]
            stays(lambda name=before: status(api, name)["attempt"] == 1, "it runs on", 1)
            wait_until(replica.ready, "it to be ready")
            assert "gone back to an earlier state" in replica.log()
            replica.stop()
            assert replica.problems() == []
