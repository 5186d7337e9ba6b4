"""What ends an attempt, what does not, and who is blamed."""

import json
import time

import pytest
import yaml
from attempts import assert_names, blame, crash, stays_in, wait_ended, witness  # noqa: F401
from kit import (
    add_slices,
    causes,
    held,
    job,
    pods,
    priority_class,
    queue,
    start,
    template,
    variables,
    wait_phase,
    wait_reason,
    wait_running,
)

from sandbox import name_of, wait_until

TERMINATION = "cloud.google.com/impending-node-termination"
NO_RESTARTS = {"maxRestarts": 0}


def wait_ready_hosts(api, name, count):
    """Shows that the controller has seen what happened to them."""
    api.wait("tpuslices", name, lambda found: found["status"]["readyHosts"] == count)


@pytest.mark.controller("--host-grace=1s")
@pytest.mark.parametrize(
    ("fault", "arguments", "cause", "facts"),
    [
        ("preempt", ["a"], "SliceLost", ["host a-", "shutting down"]),
        ("start_maintenance", ["a"], "Maintenance", ["host a-", "maintenance"]),
        ("taint", ["a-1", f"{TERMINATION}:NoSchedule"], "Maintenance", ["a-1", TERMINATION]),
        ("announce_maintenance", ["a", 60], "Maintenance", ["slice a", "maintenance"]),
        ("mark_for_scale_down", ["a"], "SliceLost", ["host a-", "ToBeDeleted"]),
        ("drain", ["a-1"], "Evicted", ["train-slice-0-", "a-1", "evicted"]),
        ("taint", ["a-1", "broken:NoExecute"], "Evicted", ["a-1", "broken"]),
        ("lose_chips", ["a-1"], "SliceLost", ["a-1", "3 of 4 chips"]),
        ("silence", ["a-1"], "SliceLost", ["a-1", "NotReady"]),
        ("delete", ["a-1"], "SliceLost", ["a-1", "deleted"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_lost_slice_is_replaced_at_its_index_for_free(
    api, fleet, faults, fault, arguments, cause, facts
):
    assert held(start(api, job("train", slices=2, restart=NO_RESTARTS))) == ["a", "b"]
    add_slices(api, fleet, "spare")
    getattr(faults, fault)(*arguments)

    again = wait_running(api, "train", attempt=2)
    assert (held(again), causes(again), blame(again)) == (["spare", "b"], [cause], (0, 1))
    assert_names(again["status"]["history"][0]["message"], *facts)
    workers = pods(api, "train", attempt=2)
    assert [pod["spec"]["nodeName"][:-2] for pod in workers] == ["spare", "spare", "b", "b"]
    assert variables(workers[0])["SLICEGATE_RESTART_CAUSE"] == cause


@pytest.mark.parametrize("watched", [True, False], ids=["watched", "while-nobody-leads"])
@pytest.mark.parametrize("fault", ["repair", "reboot"])
def test_hosts_that_come_back_under_their_names_are_a_loss(api, faults, controller, fault, watched):
    start(api, job("train", slices=2, restart=NO_RESTARTS))
    if not watched:
        controller.kill()
    getattr(faults, fault)("a")
    if not watched:
        controller.start()

    again = wait_running(api, "train", attempt=2)
    assert (held(again), causes(again), blame(again)) == (["a", "b"], ["SliceLost"], (0, 1))
    assert "slice a" in again["status"]["history"][0]["message"]


def test_the_termination_taint_on_spot_is_a_preemption(api, fleet, faults):
    add_slices(api, fleet, "spot", capacity="spot")
    start(api, job("train", flavors=["v5e-spot"]))
    faults.taint("spot", f"{TERMINATION}:NoSchedule")
    assert wait_ended(api, "train")["cause"] == "SliceLost"


@pytest.mark.parametrize("kind", ["pods", "jobs", "jobsets"])
def test_deleting_any_part_replaces_every_pod_once(api, kind):
    start(api, job("train", slices=2, restart=NO_RESTARTS))
    part = api.list(kind)[-1]
    api.delete(kind, part)

    again = wait_running(api, "train", attempt=2)
    assert (held(again), causes(again), blame(again)) == (["a", "b"], ["Evicted"], (0, 1))
    # A pod's name begins with its Job's.
    assert_names(again["status"]["history"][0]["message"], part, "deleted")
    assert len(pods(api, "train", attempt=2)) == 4
    api.wait_count("pods", 4)


def test_a_cordon_ends_nothing_but_the_slice_is_not_kept(api, fleet, faults):
    start(api, job("train"))
    faults.cordon("a-1")
    stays_in(api, "train", "Running", 1)
    crash(api, fleet, "train")
    again = wait_running(api, "train", attempt=2)
    assert (held(again), causes(again)) == (["b"], ["Crashed"])


def test_harmless_signs_end_nothing(api, fleet, faults):
    tolerant = template(
        initContainers=[{"name": "fuse", "image": "fuse", "restartPolicy": "Always"}],
        tolerations=[{"key": "tolerated", "operator": "Exists"}],
    )
    start(api, job("train", template=tolerant))
    for taint in (
        "tolerated:NoExecute",
        "other:NoSchedule",
        "DeletionCandidateOfClusterAutoscaler:PreferNoSchedule",
    ):
        faults.taint("a", taint)
    faults.announce_maintenance("a", 86400)
    pod = pods(api, "train")[0]
    fleet.exit_pod(pod, 1, container="fuse")
    api.wait("pods", pod, lambda now: now["status"]["initContainerStatuses"][0]["restartCount"])
    stays_in(api, "train", "Running", 1)


@pytest.mark.controller("--host-grace=4s")
def test_a_blip_is_ignored_and_a_lasting_fault_gets_its_own_grace(api, faults):
    start(api, job("train"))
    faults.blip("a-1", 1).result()
    stays_in(api, "train", "Running", 1)

    began = time.monotonic()
    faults.blip("a-1", 600)
    assert wait_ended(api, "train")["cause"] == "SliceLost"
    assert time.monotonic() - began >= 4
    assert held(wait_running(api, "train", attempt=2)) == ["b"]


@pytest.mark.controller("--host-grace=2s")
def test_a_fleet_that_loses_its_heartbeat_keeps_its_jobs(api, faults):
    start(api, job("train", slices=2))
    faults.lose_heartbeats()
    wait_ready_hosts(api, "b", 0)
    stays_in(api, "train", "Running", 1, seconds=3)
    faults.heal(["a", "b"])
    wait_ready_hosts(api, "b", 2)
    stays_in(api, "train", "Running", 1)


@pytest.mark.controller("--host-grace=1s", "--fence-timeout=2s")
def test_a_fleet_that_stays_silent_is_given_up_in_the_end(api, faults):
    start(api, job("train", slices=2))
    faults.lose_heartbeats()
    assert wait_ended(api, "train")["cause"] == "SliceLost"
    faults.heal(["a", "b"])
    assert blame(wait_running(api, "train", attempt=2)) == (0, 1)


def test_a_tainted_host_means_one_stop_one_wait_and_one_restart(api, faults):
    start(api, job("train", slices=2))
    faults.taint("a-1", "broken:NoExecute")
    wait_reason(api, "train", "WaitingForSlices", "a-1")
    stays_in(api, "train", "Restarting", 1)
    assert not api.list("jobsets")

    faults.heal("a-1")
    assert blame(wait_running(api, "train", attempt=2)) == (0, 1)


def test_peers_that_crash_before_the_node_shows_anything_are_not_blamed(api, fleet, faults):
    fatal = {"maxRestarts": 0, "fatalExitCodes": {"operator": "In", "values": [1]}}
    start(api, job("train", slices=2, restart=fatal))
    add_slices(api, fleet, "spare")
    faults.silence("b-1", noticed=False)
    crash(api, fleet, "train")
    wait_reason(api, "train", "Crashed", kind="Running")
    faults.silence("b-1")

    again = wait_running(api, "train", attempt=2)
    assert (held(again), causes(again), blame(again)) == (["a", "spare"], ["SliceLost"], (0, 1))
    assert "b-1" in again["status"]["history"][0]["message"]


def test_peers_that_the_job_controller_deletes_do_not_excuse_a_crash(api, fleet, controller):
    start(api, job("train"))
    controller.kill()
    culprit = crash(api, fleet, "train", 7)
    api.wait_count("pods", 1)
    controller.start()

    ended = wait_ended(api, "train")
    assert ended["cause"] == "Crashed"
    assert_names(ended["message"], culprit, "code 7")


@pytest.mark.parametrize("watched", [True, False], ids=["watched", "while-nobody-leads"])
@pytest.mark.parametrize("fault", ["drain", "preempt"])
def test_exit_0_on_sigterm_is_no_success(api, fleet, faults, controller, fault, watched):
    fleet.behave(sigterm_exit_code=0)
    start(api, job("train"))
    if not watched:
        controller.kill()
    getattr(faults, fault)("a")
    if not watched:
        api.wait_count("pods", 0)
        controller.start()
    again = wait_running(api, "train", attempt=2)
    assert (held(again), blame(again)) == (["b"], (0, 1))


def test_a_preempted_job_saves_in_full_before_the_next_one_starts(api, tmp_path):
    api.apply([queue(preemption={"withinQueue": "LowerPriority"}), priority_class("high", 10)])
    script = (
        f'trap "until [ -e {tmp_path}/go ]; do sleep 0.1; done; echo >>{tmp_path}/saved; exit" TERM'
        f"; echo >>{tmp_path}/trapped; while :; do sleep 0.1; done"
    )
    saving = template({"command": ["sh", "-c", script]}, terminationGracePeriodSeconds=300)
    start(api, job("low", slices=2, template=saving))
    trapped = tmp_path / "trapped"
    wait_until(lambda: trapped.exists() and trapped.read_text() == "\n" * 4, "the handlers")
    api.create(job("high", priorityClassName="high"))
    wait_reason(api, "high", "Preempting")
    stays_in(api, "high", "Queued", 0)
    assert {pod["metadata"]["deletionGracePeriodSeconds"] for pod in pods(api, "low")} == {300}

    (tmp_path / "go").touch()
    wait_running(api, "high")
    assert (tmp_path / "saved").read_text() == "\n" * 4
    assert causes(wait_phase(api, "low", "Queued")) == ["Preempted"]


def test_a_deleted_namespace_stops_its_jobs_and_frees_their_slices(sandbox, api):
    doomed = sandbox.create_namespace()
    start(doomed, job("running", slices=2))
    doomed.create(job("waiting"))
    wait_reason(doomed, "waiting", "WaitingForSlices")
    api.create(job("next", slices=2))
    with doomed.record("jobsets") as jobsets:
        api.delete("namespaces", doomed.namespace)
        wait_running(api, "next", timeout=60)
        doomed.wait_count("tsj", 0, timeout=90)
    assert [event.type for event in jobsets.events].count("ADDED") == 1


def test_a_deaf_controller_notices_lists_again_and_takes_its_new_token(
    sandbox,
    api,
    fleet,
    faults,
    proxy,
    controller,
    witness,  # noqa: F811
    tmp_path,
):
    def issue_token():
        token.write_text(sandbox.service_account(api.namespace, "gate").identity)

    token, kubeconfig = tmp_path / "token", sandbox.write_kubeconfig(via=proxy)
    config = yaml.safe_load(kubeconfig.read_text())
    config["users"][0]["user"] = {"tokenFile": str(token)}
    kubeconfig.write_text(json.dumps(config))
    issue_token()
    sandbox.kubectl(
        *("create", "clusterrolebinding", "gate", "--clusterrole=cluster-admin"),
        f"--serviceaccount={api.namespace}:gate",
    )
    controller.kubeconfig = kubeconfig
    controller.restart()
    start(api, job("train"))
    add_slices(api, fleet, "big", topology="4x4")

    proxy.stall()
    faults.delete(["a-1", "big"])
    api.create(job("late", topology="4x4"))
    api.delete("serviceaccounts", "gate")
    issue_token()
    # A new API server knows neither the old token nor the old resource versions.
    with witness.blind():
        sandbox.control_plane.restart_api_server()
    proxy.stall(spare_new=True)

    again = wait_running(api, "train", attempt=2, timeout=120)
    assert (held(again), causes(again)) == (["b"], ["SliceLost"])
    wait_reason(api, "late", "NoMatchingSlices")
    assert not any(held(found) for found in witness.seen("tsj") if name_of(found) == "late")
