"""The sandbox itself, driven with bare JobSets and pods."""

import math
import os
import re
import signal
import subprocess
import sys
import time
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import pytest

from sandbox import (
    REPOSITORY,
    ApiError,
    Client,
    SandboxError,
    condition,
    dig,
    is_true,
    name_of,
    phase,
    stays,
    taints,
    wait_until,
)

GKE = "cloud.google.com/"
V5E_4X4 = {f"{GKE}gke-tpu-accelerator": "tpu-v5-lite-podslice", f"{GKE}gke-tpu-topology": "4x4"}
IDLE = "echo up; while :; do sleep 0.05; done"


def shell(script, name="main", **more):
    return {"name": name, "image": "none", "command": ["sh", "-c", script], **more}


def jobset(container=None, selector=V5E_4X4):
    container = container or {"name": "main", "image": "none"}
    pod = {
        "restartPolicy": "Never",
        "nodeSelector": selector,
        "tolerations": [{"operator": "Exists", "effect": "NoSchedule"}],
        "containers": [container | {"resources": {"limits": {"google.com/tpu": 4}}}],
    }
    job = {"parallelism": 4, "completions": 4, "backoffLimit": 0, "template": {"spec": pod}}
    return {
        "apiVersion": "jobset.x-k8s.io/v1alpha2",
        "kind": "JobSet",
        "metadata": {"name": "train"},
        "spec": {"replicatedJobs": [{"name": "slice", "template": {"spec": job}}]},
    }


@pytest.fixture
def pool(fleet):
    return fleet.add_pool("a")


@pytest.fixture
def create_pod(api, pool):
    """Makes a pod on host a-0."""

    def create(container=None, name="p", **spec):
        containers = [container or {"name": "main", "image": "none"}]
        spec = {"nodeName": "a-0", "restartPolicy": "Never", "containers": containers} | spec
        return api.create(
            {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}
        )

    return create


def ready(pod):
    return is_true(pod, "Ready")


def ended(pod):
    return phase(pod) in ("Succeeded", "Failed")


def terminated(pod):
    return pod["status"]["containerStatuses"][0]["state"]["terminated"]


def first_line(api, pod):
    api.wait("pods", pod, ready)
    return wait_until(lambda: api.logs(pod), "its first line").strip()


def process_stat(pid):
    """Its state as in ps, with Z for one that is gone, and its parent."""
    try:
        state, parent, *_ = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return "Z", 0
    return state, int(parent)


def process_state(pid):
    return process_stat(pid)[0]


def children_of(parent):
    pids = [path.name for path in Path("/proc").glob("[0-9]*")]
    return [pid for pid in pids if process_stat(pid)[1] == parent]


def test_a_jobset_runs_as_processes_that_know_their_peers(sandbox, api, pool):
    env = [
        {"name": "HOST", "valueFrom": {"fieldRef": {"fieldPath": "spec.nodeName"}}},
        {"name": "LEADER", "value": "train-slice-0-0.train:8476"},
        {"name": "WHERE", "value": "on $(HOST)"},
    ]
    api.create(jobset(shell("echo $(JOB_COMPLETION_INDEX) $WHERE to $LEADER", env=env)))

    api.wait("jobsets", "train", lambda js: is_true(js, "Completed"))
    pods = api.list("pods")
    assert [pod["spec"]["nodeName"] in pool.names for pod in pods] == [True] * 4
    leader = pods[0]["status"]["podIP"]
    for index, pod in enumerate(pods):
        assert api.logs(pod) == f"{index} on {pod['spec']['nodeName']} to {leader}:8476\n"


def test_warden_refuses_a_job_without_both_selectors(api):
    job = jobset(selector={})["spec"]["replicatedJobs"][0]["template"]
    with pytest.raises(ApiError, match="tpu-accelerator-topology-constraints"):
        api.create(job | {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "j"}})


def test_kubectl_follows_a_log_to_the_failure(sandbox, api, create_pod):
    script = "echo one; sleep 0.5; echo two; printf why >/dev/termination-log; exit 3"
    api.wait("pods", create_pod(shell(script)), lambda pod: phase(pod) != "Pending")

    assert sandbox.kubectl("logs", "-n", api.namespace, "-f", "p").stdout == "one\ntwo\n"
    pod = api.wait("pods", "p", ended)
    assert (phase(pod), terminated(pod)["exitCode"], terminated(pod)["message"]) == (
        "Failed",
        3,
        "why",
    )
    assert sandbox.kubectl("logs", "-n", api.namespace, "--tail=1", "p").stdout == "two\n"


def test_init_containers_go_first_and_sidecars_stop_last(api, create_pod):
    sidecar = f"trap 'cat order; exit' TERM; touch listening; {IDLE}"
    inits = [shell("echo init >order", "init"), shell(sidecar, "side", restartPolicy="Always")]
    main = shell("until [ -e listening ]; do sleep 0.01; done; echo main >>order")

    pod = api.wait("pods", create_pod(main, initContainers=inits), ended)
    assert phase(pod) == "Succeeded"
    assert api.logs(pod, "side") == "up\ninit\nmain\n"


@pytest.mark.parametrize(("trap", "code", "seconds"), [("exit 0", 0, 0), ("", 137, 2)])
def test_deletion_sends_sigterm_then_sigkill(api, create_pod, trap, code, seconds):
    pod = create_pod(shell(f"trap '{trap}' TERM; {IDLE}"))
    first_line(api, pod)
    with api.record("pods") as pods:
        began = time.monotonic()
        api.delete("pods", pod, grace=2)
        gone = pods.wait(lambda event: event.type == "DELETED", "the deletion")
    assert ended(gone.object)
    assert terminated(gone.object)["exitCode"] == code
    assert gone.time - began >= seconds


def test_status_only_pods_behave_as_told(api, fleet, create_pod):
    fleet.behave(status_only=True)
    fleet.behave("timed", run_seconds=0.1, exit_code=7, exit_message="bad")
    pull = fleet.behave("pull", image_pull_error=True, never_ready=True)
    stuck = fleet.behave("stuck", linger=True)
    for name in ("timed", "pull", "stuck", "told"):
        create_pod(shell("exit 1"), name)

    assert terminated(api.wait("pods", "timed", ended))["exitCode"] == 7
    fleet.exit_pod(api.get("pods", "told"), 137, reason="OOMKilled")
    assert terminated(api.wait("pods", "told", ended))["reason"] == "OOMKilled"
    waiting = ("status", "containerStatuses", 0, "state", "waiting", "reason")
    api.wait("pods", "pull", lambda pod: dig(pod, *waiting) == "ImagePullBackOff")
    fleet.behave("pull", never_ready=True)
    pull.cancel()
    assert not ready(api.wait("pods", "pull", lambda pod: phase(pod) == "Running"))
    api.delete("pods", api.wait("pods", "stuck", ready), grace=1)
    stays(lambda: ready(api.get("pods", "stuck")), "the pod lingers", 0.3)
    stuck.cancel()
    api.wait_gone("pods", "stuck")


def test_spot_preemption_caps_the_grace_then_takes_the_nodes(api, fleet, faults):
    pool = fleet.add_pool("spot", capacity="spot")
    fleet.behave(sigterm_seconds=math.inf)
    api.create(jobset())
    api.wait_count("pods", 4, ready)

    with api.record("pods") as pods:
        done = faults.preempt(pool, grace=2)
        node = api.get("nodes", "spot-0")
        done.result(timeout=20)
        pod = pods.wait(lambda event: ended(event.object), "a pod to end").object
    assert node["metadata"]["labels"][f"{GKE}gke-spot"] == "true"
    assert condition(node, "Ready")["message"] == "node is shutting down"
    assert (phase(pod), pod["status"]["reason"]) == ("Failed", "Terminated")
    assert condition(pod, "DisruptionTarget")["reason"] == "TerminationByKubelet"
    assert api.list("nodes") == []


@pytest.mark.parametrize(
    ("fault", "taint", "reason"),
    [
        (
            "start_maintenance",
            f"{GKE}impending-node-termination:NoSchedule",
            "EvictionByEvictionAPI",
        ),
        ("drain", "node.kubernetes.io/unschedulable:NoSchedule", "EvictionByEvictionAPI"),
        ("taint", "sandbox/fault:NoExecute", "DeletionByTaintManager"),
    ],
)
def test_faults_that_evict(api, faults, create_pod, fault, taint, reason):
    api.wait("pods", create_pod(), ready)
    with api.record("pods") as pods:
        getattr(faults, fault)("a-0")
        gone = pods.wait(lambda event: event.type == "DELETED", "the eviction")
    assert condition(gone.object, "DisruptionTarget")["reason"] == reason
    assert taint in taints(api.get("nodes", "a-0"))

    faults.heal("a")
    assert taints(api.get("nodes", "a-0")) == {"google.com/tpu:NoSchedule"}


def test_faults_that_leave_workers_alone(api, faults, create_pod):
    before = api.wait("pods", create_pod(), ready)
    faults.announce_maintenance("a-0", 600)
    faults.lose_chips("a-0")
    faults.mark_for_scale_down("a-0")
    blip = faults.blip("a-0", 1)

    node = api.get("nodes", "a-0")
    assert not ready(node)
    assert node["status"]["allocatable"]["google.com/tpu"] == "3"
    assert "ToBeDeletedByClusterAutoscaler:NoSchedule" in taints(node)
    assert int(node["metadata"]["labels"][f"{GKE}scheduled-maintenance-time"]) > time.time() + 500
    blip.result(timeout=10)
    assert ready(api.get("nodes", "a-0"))
    assert api.get("pods", "p") == before


def test_a_silent_host_confirms_nothing_until_it_heals(api, faults, create_pod):
    pod = create_pod(shell("echo $$$$; exec sleep 600"))
    pid = first_line(api, pod)

    faults.silence("a-0", workers="freeze")
    api.delete("pods", pod, grace=1)
    node = api.get("nodes", "a-0")
    assert condition(node, "Ready")["status"] == "Unknown"
    assert "node.kubernetes.io/unreachable:NoExecute" in taints(node)
    stays(lambda: phase(api.get("pods", pod)) == "Running", "the pod looks alive", 0.3)
    assert process_state(pid) == "T"

    faults.heal("a-0")
    api.wait_gone("pods", pod)
    assert process_state(pid) == "Z"


def test_lost_heartbeats_evict_nothing(api, faults, create_pod):
    api.wait("pods", create_pod(), ready)
    faults.lose_heartbeats()
    for node in api.list("nodes"):
        assert condition(node, "Ready")["status"] == "Unknown"
        assert not any(taint.endswith("NoExecute") for taint in taints(node))
    assert not ready(api.get("pods", "p"))

    faults.heal("a")
    api.wait("pods", "p", ready)


def test_a_reboot_keeps_the_node_and_a_repair_only_its_name(api, faults, create_pod):
    api.wait("pods", create_pod(), ready)
    first = api.patch("nodes", "a-0", {"metadata": {"labels": {"patched": "on"}}})

    faults.reboot("a")
    rebooted = api.get("nodes", "a-0")
    assert rebooted["metadata"]["uid"] == first["metadata"]["uid"]
    assert rebooted["status"]["nodeInfo"]["bootID"] != first["status"]["nodeInfo"]["bootID"]
    assert terminated(api.wait("pods", "p", ended))["exitCode"] == 255

    faults.repair("a")
    repaired = api.get("nodes", "a-0")
    assert repaired["metadata"]["uid"] != first["metadata"]["uid"]
    assert "patched" not in repaired["metadata"]["labels"]
    assert api.list("pods") == []


def test_minted_identities_have_no_rights_of_their_own(sandbox, namespace):
    for access, who in (
        (sandbox.user("ada"), '"ada"'),
        (sandbox.service_account(namespace, "robot"), f"serviceaccount:{namespace}:robot"),
    ):
        kubeconfig = sandbox.write_kubeconfig(access)
        result = sandbox.kubectl(f"--kubeconfig={kubeconfig}", "get", "nodes", check=False)
        assert "Forbidden" in result.stderr
        assert who in result.stderr


def test_the_proxy_stalls_cuts_and_delays(sandbox, api, proxy):
    proxied = Client(replace(sandbox.admin, port=proxy.port), api.namespace)
    with proxied.record("secrets") as secrets:
        proxy.stall()
        api.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s"}})
        stays(lambda: not secrets.events, "nothing passes", 0.3)
        proxy.heal()
        assert name_of(secrets.wait(bool, "the event that was held").object) == "s"

    proxy.cut(refuse_new=True)
    with pytest.raises(ApiError, match="Unreachable"):
        proxied.list("secrets")

    proxy.heal()
    proxy.delay(0.1)
    began = time.monotonic()
    assert proxied.list("secrets")
    assert time.monotonic() - began >= 0.2


def test_the_controller_runner_reports_findings_and_unclean_exits(sandbox, tmp_path):
    binary = tmp_path / "broken"
    binary.write_text(
        "#!/bin/sh\necho '==1==ERROR: AddressSanitizer: heap-use-after-free' >&2\nexit 1\n"
    )
    binary.chmod(0o755)
    controller = sandbox.controller(binary=binary)

    with pytest.raises(SandboxError, match="exited with status 1"):
        controller.start()
    exit_problem, finding = controller.problems()
    assert "status 1" in exit_problem
    assert "heap-use-after-free" in finding


def test_a_sandbox_survives_an_api_server_restart_and_leaves_nothing_after_sigkill():
    script = """
import sys
from sandbox import Sandbox, phase

box = Sandbox(jobset=False, crds=False)
box.fleet.add_pool("a")
box.control_plane.restart_api_server()
box.api.apply('''{apiVersion: v1, kind: Pod, metadata: {name: p},
    spec: {nodeName: a-0, containers: [{name: c, image: c, command: [sleep, "600"]}]}}''')
box.api.wait("pods", "p", lambda pod: phase(pod) == "Running")
print(box.workspace.folder, flush=True)
sys.stdin.read()
"""
    env = os.environ | {"PYTHONPATH": str(REPOSITORY / "hack")}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], env=env, text=True, **pipes) as owner:
        folder = Path(owner.stdout.readline().strip())
        assert (folder / "kubeconfig").exists()
        children = children_of(owner.pid)
        owner.send_signal(signal.SIGKILL)

    assert len(children) == 6  # the watchdog, four of the control plane and the pod
    wait_until(lambda: all(process_state(pid) == "Z" for pid in children), "its processes to end")
    assert not folder.exists()


def test_the_command_line_drives_a_sandbox_until_it_is_interrupted():
    ctl = REPOSITORY / "hack/sandbox/ctl"
    name = f"--name=test-{os.getpid()}"

    def run(*arguments):
        result = subprocess.run([ctl, *arguments, name], capture_output=True, text=True)
        return result.returncode, " ".join((result.stdout + result.stderr).split())

    with subprocess.Popen(
        [ctl, "up", "--no-controller", name], stdout=subprocess.PIPE, text=True
    ) as up:
        try:
            welcome = "".join(takewhile(lambda line: not line.startswith("Ready."), up.stdout))
            kubeconfig = Path(re.search(r"KUBECONFIG=(\S+)", welcome)[1])
            children = children_of(up.pid)
            assert run("add-pool", "big", "--topology=4x8") == (0, "added big-0 to big-7")
            assert run("silence", "big-3") == (0, "silence: ok")
            assert "big tpu-v5-lite-podslice 4x8 standard 7/8" in run("pools")[1]
            status, message = run("drain", "bog")
            assert (status, "no pool or host called 'bog'" in message) == (1, True)
        finally:
            up.send_signal(signal.SIGINT)
        assert up.wait(30) == 0

    assert {process_state(pid) for pid in children} == {"Z"}
    assert not kubeconfig.parent.exists()
    assert "make sandbox" in run("pools")[1]
