"""A job's life when nothing goes wrong."""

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
    variables,
    wait_phase,
    wait_reason,
    wait_running,
    wait_state,
)

from sandbox import condition, is_true, phase, stays, wait_until

PIN = "alpha.jobset.sigs.k8s.io/namespaced-job"
SCALE_DOWN = "cluster-autoscaler.kubernetes.io/scale-down-disabled"


@pytest.fixture(autouse=True)
def cluster(api, fleet, controller):
    add_slices(api, fleet, "a", "b")
    api.create(queue())


def test_each_slice_gets_its_own_pool_and_hosts_are_pinned_first(api, namespace):
    nodes, jobsets = api.record("nodes"), api.record("jobsets")
    running = start(api, job("train", slices=2))

    assert held(running) == ["a", "b"]
    assert running["status"]["chips"] == 16
    assert [pod["spec"]["nodeName"][0] for pod in pods(api, "train")] == ["a", "a", "b", "b"]
    created = int(jobsets.events[0].object["metadata"]["resourceVersion"])
    pinned = {
        host["metadata"]["name"]: host["metadata"]["labels"][PIN]
        for host in (event.object for event in nodes.events)
        if CLAIM in host["metadata"]["labels"]
        and int(host["metadata"]["resourceVersion"]) < created
    }
    first, second = (f"{namespace}_train-slice-{index}" for index in (0, 1))
    assert pinned == {"a-0": first, "a-1": first, "b-0": second, "b-1": second}
    assert api.get("tpuslices", "a")["status"]["holders"] == [f"{namespace}/train"]


def test_the_write_that_notes_the_jobset_also_says_how_far_the_start_is(api, fleet):
    fleet.behave(never_ready=True)
    seen = api.record("tsj")
    api.create(job("train"))
    first = seen.wait(lambda event: "history" in event.object.get("status", {}), "its JobSet")
    assert "0 of 2 workers are ready" in condition(first.object, "Running")["message"]


def test_success_gives_everything_back(api, fleet):
    before = api.get("nodes", "a-0")
    start(api, job("train"))
    assert SCALE_DOWN in api.get("nodes", "a-0")["metadata"]["annotations"]
    first, second = pods(api, "train")
    fleet.exit_pod(first)
    api.wait("pods", first, lambda pod: phase(pod) == "Succeeded")
    assert status(api, "train")["phase"] == "Running"
    fleet.exit_pod(second)

    done = wait_phase(api, "train", "Succeeded")
    assert is_true(done, "Succeeded")
    assert (causes(done), held(done)) == (["Completed"], [])
    api.wait("tsj", "train", lambda found: "finalizers" not in found["metadata"])
    after = api.get("nodes", "a-0")
    assert after["metadata"]["labels"] == before["metadata"]["labels"] | {
        "slicegate.dev/state": "free"
    }
    assert after["spec"]["taints"] == before["spec"]["taints"]
    assert not after["metadata"].get("annotations")
    assert len(pods(api, "train")) == 2, "the pods stay, for their logs"


def test_workers_are_told_who_they_are(api, controller):
    script = (
        'echo "$SLICEGATE_SLICE_INDEX/$SLICEGATE_SLICE_COUNT'
        ' $SLICEGATE_WORKER_INDEX/$SLICEGATE_WORKER_COUNT $OUT $SLICEGATE_JOB $TPU_WORKER_ID"'
    )
    env = [
        {"name": "OUT", "value": "$(SLICEGATE_CHECKPOINT_DIR)/run"},
        {"name": "SLICEGATE_JOB", "value": "mine"},
    ]
    container = {"command": ["sh", "-c", script], "env": env}
    checkpoint = {"dir": "gs://bucket/$(HOME)"}
    api.create(job("train", slices=2, checkpoint=checkpoint, template=template(container)))
    wait_phase(api, "train", "Succeeded")

    assert [api.logs(pod).strip() for pod in pods(api, "train")] == [
        f"{index}/2 {worker}/2 gs://bucket/$(HOME)/run mine {worker}"
        for index in (0, 1)
        for worker in (0, 1)
    ]
    env = variables(pods(api, "train")[0])
    assert env["SLICEGATE_COORDINATOR"] == "train-slice-0-0.train"
    assert env["SLICEGATE_PROGRESS_URL"].startswith(controller.url)


def test_a_crash_restarts_the_whole_set_in_place(api, fleet):
    start(api, job("train", slices=2, checkpoint={"dir": "gs://bucket/train"}))
    culprit = pods(api, "train")[3]
    fleet.exit_pod(culprit, 3, "loss is NaN")

    again = wait_running(api, "train", attempt=2)
    assert held(again) == ["a", "b"]
    assert (again["status"]["restarts"], again["status"]["disruptions"]) == (1, 0)
    message = again["status"]["history"][0]["message"]
    for fact in (culprit["metadata"]["name"], culprit["spec"]["nodeName"], "code 3", "loss is NaN"):
        assert fact in message
    env = variables(pods(api, "train", attempt=2)[0])
    assert env["SLICEGATE_RESTART_CAUSE"] == "Crashed"
    assert env["SLICEGATE_CHECKPOINT_DIR"] == "gs://bucket/train"
    owner = api.get("jobsets", "train")["metadata"]["uid"]
    api.wait(
        "services",
        "train",
        lambda service: service["metadata"]["ownerReferences"][0]["uid"] == owner,
        "to give the new workers their names",
    )
    wait_until(
        lambda: (
            [event["reason"] for event in api.list("events", fields="source=slicegate")]
            == ["Admitted", "Running", "Crashed", "Admitted", "Running"]
        ),
        "one Event for each turn",
    )


def test_a_job_that_fails_for_good_keeps_only_its_failed_pod(api, fleet):
    start(api, job("train", restart={"maxRestarts": 0}))
    culprit = pods(api, "train")[0]
    fleet.exit_pod(culprit, 1)

    assert condition(wait_phase(api, "train", "Failed"), "Failed")["reason"] == "RestartsExhausted"
    wait_state(api, "a", "free")
    (kept,) = api.wait_count("pods", 1)
    assert kept["metadata"]["uid"] == culprit["metadata"]["uid"]
    assert not api.list("jobsets")
    api.delete("tsj", "train")
    api.wait_count("pods", 0)


def test_a_failed_job_that_is_edited_and_restarted_is_judged_afresh(api, fleet):
    api.create(queue("small", chips=8))
    start(api, job("train", restart={"maxRestarts": 0}))
    fleet.exit_pod(pods(api, "train")[0], 1)
    wait_phase(api, "train", "Failed")
    api.patch("tsj", "train", {"spec": {"queue": "small", "slices": 2, "restartRequest": "now"}})
    wait_reason(api, "train", "ExceedsQuota", "needs 16 chips")
    assert status(api, "train")["attempt"] == 1


def test_suspending_frees_the_slices_until_it_is_resumed(api):
    start(api, job("train", slices=2))
    api.patch("tsj", "train", {"spec": {"suspend": True}})
    suspended = wait_phase(api, "train", "Suspended")
    assert (held(suspended), causes(suspended)) == ([], ["Suspended"])
    assert condition(suspended, "Admitted")["reason"] == "Suspended"
    wait_state(api, "b", "free")
    assert not api.list("jobsets")

    api.patch("tsj", "train", {"spec": {"suspend": False}})
    assert wait_running(api, "train", attempt=2)["status"]["restarts"] == 0


def test_deletion_waits_for_the_pods_and_hands_the_slices_on(api, fleet):
    wedged = fleet.behave("first-*", linger=True)
    start(api, job("first", slices=2))
    api.create(job("second", slices=2))
    api.delete("tsj", "first")
    api.wait_gone("jobsets", "first")
    stays(lambda: api.find("tsj", "first") and not pods(api, "second"), "no overlap", 1)

    wedged.cancel()
    api.wait_gone("tsj", "first")
    wait_running(api, "second")


def test_a_finished_job_goes_after_its_time_to_live(api, fleet):
    fleet.behave(run_seconds=0)
    seen = api.record("tsj")
    api.create(job("train", ttlSecondsAfterFinished=1))
    assert phase(seen.wait(lambda event: event.type == "DELETED", "deletion").object) == "Succeeded"
    api.wait_count("pods", 0)


def test_a_new_template_takes_effect_at_the_next_attempt(api):
    start(api, job("train"))
    newer = template({"image": "example.com/train:2"})
    api.patch("tsj", "train", {"spec": {"template": newer}})
    api.wait("tsj", "train", lambda found: found["status"]["observedGeneration"] == 2)
    assert status(api, "train")["attempt"] == 1

    api.patch("tsj", "train", {"spec": {"restartRequest": "now"}})
    assert causes(wait_running(api, "train", attempt=2)) == ["Requested"]
    images = {pod["spec"]["containers"][0]["image"] for pod in pods(api, "train", attempt=2)}
    assert images == {"example.com/train:2"}


def test_a_restarted_controller_picks_up_every_job_and_writes_nothing(api, controller):
    start(api, job("first", slices=2))
    api.create(job("second"))
    wait_reason(api, "second", "WaitingForSlices", "2 held by")
    api.wait("tq", "default", lambda found: found["status"]["pendingJobs"] == 1)

    def versions():
        kinds = ("tsj", "nodes", "tpuslices", "tq", "jobsets")
        return [one["metadata"]["resourceVersion"] for kind in kinds for one in api.list(kind)]

    api.wait(
        "jobsets", "first", lambda found: found["status"]["replicatedJobsStatus"][0]["ready"] == 2
    )
    before = versions()
    controller.restart(kill=True)
    stays(lambda: versions() == before, "nothing is written", 2)
    api.delete("tsj", "first")
    wait_running(api, "second")


@pytest.mark.parametrize("names", [("x" * 62 + "a", "x" * 62 + "b"), ("7b.run", "7b-run")])
def test_any_name_gives_a_jobset_that_fits(api, names):
    jobsets = {start(api, job(name))["status"]["jobSetName"] for name in names}
    assert len(jobsets) == 2
    api.patch("tsj", names[0], {"spec": {"restartRequest": "now"}})
    wait_running(api, names[0], attempt=2)


def test_a_namespace_too_long_for_pins_still_gives_each_slice_a_pool(sandbox):
    api = sandbox.create_namespace("n" * 63)
    start(api, job("train", slices=2))
    pools = [pod["spec"]["nodeName"][0] for pod in pods(api, "train")]
    assert pools in (["a", "a", "b", "b"], ["b", "b", "a", "a"])
    assert PIN not in api.get("nodes", "a-0")["metadata"]["labels"]


def test_kubectl_tells_the_story_at_a_glance(api, sandbox, namespace):
    start(api, job("first", slices=2))
    api.create(job("second"))
    wait_reason(api, "second", "WaitingForSlices")
    lines = sandbox.kubectl("get", "tpu", "-n", namespace).stdout.splitlines()
    print("\n".join(lines))

    def row(name):
        return next(line.split() for line in lines if line.partition(" ")[0].endswith(name))

    assert {"Running", "v5e", "2x4"} <= set(row("/first"))
    assert {"Queued", "WaitingForSlices"} <= set(row("/second"))
    assert "claimed" in row("/a")
