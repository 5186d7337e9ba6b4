"""Hosts that die before Kubernetes has noticed, with the real node lifecycle controller."""

import pytest
from attempts import blame, crash, wait_ended, witness  # noqa: F401
from kit import add_slices, causes, held, job, pods, start, wait_reason, wait_running

from sandbox import is_true, stays
from sandbox.heartbeats import heartbeats

PATIENCE = 120


@pytest.fixture
def beats(sandbox, witness):  # noqa: F811
    with heartbeats(sandbox.control_plane, sandbox.fleet) as running:
        yield running


def stop_renewing(beats, fleet, target, seconds_ago=15):
    for host in fleet.hosts(target):
        beats.paused.add(host.name)
        beats.renew(host, seconds_ago)


def test_a_dead_host_costs_no_attempt_and_no_budget(api, fleet, faults, beats):
    assert held(start(api, job("train", restart={"maxRestarts": 0}))) == ["a"]
    survivor = next(pod for pod in pods(api, "train") if pod["spec"]["nodeName"] == "a-0")
    stop_renewing(beats, fleet, "a-1")
    faults.silence("a-1", noticed=False)
    fleet.exit_pod(survivor, 1)

    found = wait_running(api, "train", attempt=2, timeout=PATIENCE)
    assert (held(found), causes(found), blame(found)) == (["b"], ["SliceLost"], (0, 1))
    assert "a-1 of slice a has stopped renewing its Lease" in wait_ended(api, "train")["message"]


def test_suspicion_alone_fences_nothing(api, fleet, faults, beats):
    start(api, job("train", restart={"maxRestarts": 0, "progressTimeoutSeconds": 3}))
    stop_renewing(beats, fleet, "a-1")
    faults.silence("a-1", "run", noticed=False)
    wait_reason(api, "train", "SliceLost", "stopped renewing", "Running", timeout=PATIENCE)
    api.patch("tsj", "train", {"spec": {"restart": {"progressTimeoutSeconds": None}}})

    def is_unfenced_or_missed():
        on_host = [pod for pod in pods(api, "train", 1) if pod["spec"]["nodeName"] == "a-1"]
        return on_host or not is_true(api.get("nodes", "a-1"), "Ready")

    stays(is_unfenced_or_missed, "the pod stays while its host is Ready", 5)
    found = wait_running(api, "train", attempt=2, timeout=PATIENCE)
    assert not is_true(api.get("nodes", "a-1"), "Ready")
    assert (held(found), blame(found)) == (["b"], (0, 1))


def test_leases_that_are_late_everywhere_or_by_a_slow_clock_blame_no_host(api, fleet, beats):
    add_slices(api, fleet, "c")
    start(api, job("train"))
    stop_renewing(beats, fleet, ["a", "b", "c"], seconds_ago=30)
    crash(api, fleet, "train")
    assert held(wait_running(api, "train", attempt=2)) == ["a"]

    beats.paused.clear()
    beats.clock_offsets["a-1"] = -300
    for host in fleet.hosts(["a", "b", "c"]):
        beats.renew(host)
    crash(api, fleet, "train")
    found = wait_running(api, "train", attempt=3, timeout=PATIENCE)
    assert (held(found), causes(found)) == (["a"], ["Crashed", "Crashed"])
