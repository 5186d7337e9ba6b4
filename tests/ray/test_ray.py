"""Real Ray under KubeRay, with its TPUs declared as custom resources: run `make test-ray`."""

import json
import os
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from kit import add_slices, causes, held, queue, status, wait_running
from owners import ray_cluster, worker_group
from workloads import ACCELERATOR

from sandbox import Sandbox, wait_until
from sandbox.policies import manage

HEAD = "127.250.0.1"
SERVICE = "ray-head-svc.default.svc.cluster.local"
# With that file the head asks no cloud who it is.
RAY = """#!/bin/sh
echo {{}} >"$HOME/ray_bootstrap_config.yaml"
exec {venv}/bin/ray "$@"
"""
SMALL = {"object-store-memory": "80000000", "num-cpus": "1"}
FREE_PORTS = dict.fromkeys(
    ["min-worker-port", "max-worker-port", "metrics-export-port", "dashboard-agent-listen-port"],
    "0",
)


def from_field(name, path):
    return {"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}}


def cluster():
    group = worker_group(replicas=2, topology="2x2x2")
    group["rayStartParams"] = SMALL | FREE_PORTS | {"node-ip-address": "$POD_IP"}
    pod = group["template"]["spec"]
    pod["nodeSelector"][ACCELERATOR] = "tpu-v4-podslice"
    pod["containers"][0]["env"] = [
        from_field("POD_IP", "status.podIP"),
        from_field("TPU_NAME", "metadata.labels['ray.io/worker-group-replica-name']"),
        from_field("TPU_WORKER_ID", "metadata.labels['ray.io/replica-host-index']"),
        {"name": "TPU_ACCELERATOR_TYPE", "value": "v4-16"},
        {"name": "TPU_TOPOLOGY", "value": "2x2x2"},
    ]
    made = ray_cluster(group)
    head = {"node-ip-address": HEAD, "include-dashboard": "false", "num-cpus": "0"}
    made["spec"]["headGroupSpec"]["rayStartParams"] = SMALL | FREE_PORTS | head
    return made


@pytest.fixture
def environment(tmp_path):
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this with 'make test-ray'"
    hosts = tmp_path / "hosts"
    hosts.write_text(f"127.0.0.1 localhost {socket.gethostname()}\n{HEAD} {SERVICE}\n")
    subprocess.run(["mount", "--bind", hosts, "/etc/hosts"], check=True)
    (tmp_path / "ray").write_text(RAY.format(venv=os.environ["RAY_VENV"]))
    (tmp_path / "ray").chmod(0o755)
    # The path of a socket must be short.
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as short:
        yield {
            "PATH": f"{tmp_path}:{os.environ['PATH']}",
            "RAY_TMPDIR": short,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_health_check_period_ms": "1000",
        }


@pytest.mark.timeout(600)
def test_a_driver_gets_whole_slices_and_a_new_one_for_one_that_is_lost(environment, tmp_path):
    with Sandbox(kuberay=True) as box:
        api, fleet = box.api, box.fleet
        box.controller("--namespace=default").start()
        fleet.runtime.image_environment |= environment
        fleet.add_cpu_pool("cpu")
        api.create(queue())
        add_slices(api, fleet, "a", "b", "c", accelerator="v4", topology="2x2x2")
        manage(api)
        api.create(cluster())
        gangs = ["raycluster-ray-tpu-0", "raycluster-ray-tpu-1"]
        lost, kept = (held(wait_running(api, gang, 1, timeout=180)) for gang in gangs)

        def workers():
            labels = [
                pod["metadata"]["labels"] for pod in api.list("pods", {"ray.io/group": "tpu"})
            ]
            name, index = "ray.io/worker-group-replica-name", "ray.io/replica-host-index"
            return sorted([each[name], int(each[index])] for each in labels)

        log = tmp_path / "driver.log"
        driver = box.workspace.spawn(
            [f"{os.environ['RAY_VENV']}/bin/python", Path(__file__).with_name("driver.py")],
            log,
            env=environment | {"HOME": str(tmp_path), "HEAD": f"{HEAD}:6379"},
        )

        def seen(stage):
            def find():
                is_over = not driver.running
                lines = [
                    line for line in log.read_text().splitlines() if f'"stage": "{stage}"' in line
                ]
                assert lines or not is_over, log.read_text()
                return lines

            return json.loads(wait_until(find, stage, 180, log.read_text)[0])["workers"]

        before = workers()
        assert seen("one") in (before[:2], before[2:])
        assert seen("two") == before

        box.faults.delete(lost)
        assert causes(wait_running(api, gangs[0], 2, timeout=180)) == ["SliceLost"]
        after = seen("after")
        assert after == workers()
        assert len([worker for worker in after if worker in before]) == 2
        assert [each["name"] for each in status(api, gangs[1])["slices"]] == kept
        assert status(api, gangs[1])["attempt"] == 1
