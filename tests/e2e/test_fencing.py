"""No attempt starts before the last one has stopped, and no dead host holds a job up for ever."""

import math
import time

import pytest
from attempts import assert_names, blame, crash, stays_in, wait_ended, witness  # noqa: F401
from kit import (
    add_slices,
    causes,
    held,
    job,
    pods,
    start,
    template,
    wait_phase,
    wait_running,
    wait_state,
)

from sandbox import name_of, phase

FIRST = {"slicegate.dev/attempt": "1"}


def with_grace(seconds):
    return template(terminationGracePeriodSeconds=seconds)


def wait_only_pod(api, host):
    """Until every other worker has stopped."""
    (pod,) = api.wait_count("pods", 1, lambda pod: phase(pod) == "Running")
    assert pod["spec"]["nodeName"] == host
    return pod


def test_a_slow_worker_on_another_slice_holds_back_the_whole_next_attempt(api, fleet):
    slow = fleet.behave(host="b-1", sigterm_seconds=math.inf)
    start(api, job("train", slices=2, template=with_grace(300)))
    crash(api, fleet, "train")
    pod = wait_only_pod(api, "b-1")
    stays_in(api, "train", "Restarting", 1)
    assert api.get("pods", pod)["metadata"]["deletionGracePeriodSeconds"] == 300
    assert not pods(api, "train", attempt=2)

    slow.cancel()
    assert causes(wait_running(api, "train", attempt=2)) == ["Crashed"]


@pytest.mark.controller("--host-grace=1s", "--fence-timeout=1h")
def test_a_silent_pod_is_fenced_only_once_a_peer_has_stopped(api, fleet, faults):
    slow = fleet.behave(sigterm_seconds=math.inf)
    start(api, job("train", template=with_grace(300)))
    (silent,) = api.list("pods", fields="spec.nodeName=a-1")
    faults.silence("a-1", "run")
    api.wait_count("pods", 2, lambda pod: "deletionTimestamp" in pod["metadata"])
    stays_in(api, "train", "Restarting", 1)
    assert api.get("pods", silent)["metadata"]["deletionGracePeriodSeconds"] == 300

    slow.cancel()
    assert held(wait_running(api, "train", attempt=2)) == ["b"]
    api.wait_count("pods", 0, labels=FIRST)
    wait_state(api, "a", "unhealthy")
    faults.heal("a")
    wait_state(api, "a", "free")
    assert_names(wait_ended(api, "train")["message"], "a-1", silent)


@pytest.mark.controller("--host-grace=1s", "--fence-timeout=3s")
def test_a_wholly_silent_attempt_is_fenced_after_the_timeout(api, faults):
    start(api, job("train", template=with_grace(300)))
    began = time.monotonic()
    faults.silence("a", "run")
    assert wait_ended(api, "train")["cause"] == "SliceLost"
    assert time.monotonic() - began >= 1 + 3
    assert held(wait_running(api, "train", attempt=2)) == ["b"]


@pytest.mark.controller("--host-grace=1h")
def test_a_crashed_peer_cuts_a_silent_hosts_grace_short(api, fleet, faults):
    start(api, job("train", slices=2))
    add_slices(api, fleet, "spare")
    faults.silence("b-1")
    crash(api, fleet, "train")
    again = wait_running(api, "train", attempt=2)
    assert (held(again), causes(again)) == (["a", "spare"], ["SliceLost"])


@pytest.mark.parametrize("fault", ["delete", "repair"])
def test_pods_of_vanished_hosts_need_no_garbage_collector(api, faults, fault):
    start(api, job("train", template=with_grace(300)))
    getattr(faults, fault)("a", collect_pods=False)
    assert blame(wait_running(api, "train", attempt=2)) == (0, 1)
    api.wait_count("pods", 0, labels=FIRST)


def test_workers_of_a_host_that_shuts_down_keep_their_time_to_save(api, fleet, faults):
    saving = fleet.behave(host="a-1", sigterm_seconds=math.inf)
    start(api, job("train", template=with_grace(120)))
    faults.preempt("a", grace=120)
    pod = wait_only_pod(api, "a-1")
    stays_in(api, "train", "Restarting", 1)
    assert api.get("pods", pod)["metadata"]["deletionGracePeriodSeconds"] > 0

    saving.cancel()
    wait_running(api, "train", attempt=2)


@pytest.mark.controller("--stuck-timeout=1s")
def test_a_pod_stuck_on_a_ready_host_is_removed_and_its_slice_quarantined(api, fleet):
    fleet.behave(host="a-1", linger=True)
    start(api, job("train", template=with_grace(1)))
    began = time.monotonic()
    api.patch("tsj", "train", {"spec": {"restartRequest": "now"}})
    assert held(wait_running(api, "train", attempt=2)) == ["b"]
    assert time.monotonic() - began >= 1 + 1

    wait_state(api, "a", "quarantined")
    found = api.wait("tpuslices", "a", lambda found: found["status"]["state"] == "quarantined")
    assert "a-1" in found["status"]["reason"]


@pytest.mark.controller("--host-grace=1s")
@pytest.mark.parametrize("ending", ["deleted", "suspended"])
def test_a_dead_host_does_not_keep_a_job_from_leaving(api, faults, ending):
    start(api, job("train", slices=2, template=with_grace(300)))
    faults.silence("b-1")
    if ending == "deleted":
        api.delete("tsj", "train")
        api.wait_gone("tsj", "train")
    else:
        api.patch("tsj", "train", {"spec": {"suspend": True}})
        wait_phase(api, "train", "Suspended")
    wait_state(api, "a", "free")
    api.wait_count("pods", 0)


def test_a_stop_that_was_under_way_outlives_the_controller(api, fleet, controller):
    slow = fleet.behave(host="a-1", sigterm_seconds=math.inf)
    start(api, job("train", slices=2, template=with_grace(300)))
    culprit = crash(api, fleet, "train", 9, worker=3)
    api.wait_gone("pods", culprit)
    controller.restart(kill=True)
    stays_in(api, "train", "Restarting", 1)

    slow.cancel()
    again = wait_running(api, "train", attempt=2)
    assert (causes(again), blame(again)) == (["Crashed"], (1, 0))
    assert name_of(culprit) in again["status"]["history"][0]["message"]


def test_a_straggler_of_an_earlier_attempt_is_deleted_and_never_bound(api, witness):  # noqa: F811
    start(api, job("train"))
    old = pods(api, "train")[0]
    api.patch("tsj", "train", {"spec": {"restartRequest": "now"}})
    wait_running(api, "train", attempt=2)

    ours = {key: value for key, value in old["metadata"]["labels"].items() if "slicegate" in key}
    annotations = old["metadata"]["annotations"].items()
    name = "train-slice-0-0-later"
    metadata = {
        "name": name,
        "labels": ours,
        "annotations": {key: value for key, value in annotations if "slicegate" in key},
    }
    copied = ("nodeSelector", "tolerations", "subdomain")
    spec = {key: old["spec"][key] for key in copied} | template()["spec"]
    api.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
    api.wait_gone("pods", name)
    versions = [pod for pod in witness.seen("pods") if name_of(pod) == name]
    assert {pod["spec"].get("nodeName") for pod in versions} == {None}
    stays_in(api, "train", "Running", 2)
