"""The real XPK against the sandbox, with a stand-in for gcloud: run `make test-xpk`."""

import json
import os
import socket
import subprocess

import pytest
from kit import add_slices, causes, pods, priority_class, queue, wait_reason, wait_running
from workloads import wait_condition

from sandbox import REPOSITORY, Sandbox, load
from sandbox.policies import manage
from sandbox.workspace import program

GCLOUD = """#!/bin/sh
case "$*" in
*"clusters list"*) echo us-central1 ;;
*"node-pools list"*) echo cpu-np ;;
esac
"""
# XPK makes a Cloud Storage client, and without buckets never uses it.
NO_ONE = {"type": "authorized_user", "client_id": "", "client_secret": "", "refresh_token": ""}
CLUSTER = ["--cluster=sandbox", "--project=sandbox", "--zone=us-central1-a", "--skip-validation"]


@pytest.fixture(scope="module")
def sandbox():
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "run this with 'make test-xpk'"
    with Sandbox(more_crds=load(REPOSITORY / "examples/xpk/workloads-crd.yaml")) as box:
        box.controller("--namespace=default").start()
        box.api.create(priority_class("medium", 500))
        box.api.create(queue("multislice-queue"))
        box.fleet.behave(status_only=True)
        box.fleet.add_cpu_pool("cpu-np", cpu="128", memory="512Gi")
        add_slices(box.api, box.fleet, "a", "b", topology="4x4")
        manage(box.api)
        yield box


@pytest.fixture
def xpk(sandbox, tmp_path):
    (tmp_path / "gcloud").write_text(GCLOUD)
    (tmp_path / "gcloud").chmod(0o755)
    (tmp_path / "kubectl").symlink_to(program("kubectl"))
    (tmp_path / "kubeconfig").write_text(sandbox.kubeconfig.read_text())
    (tmp_path / "no-one.json").write_text(json.dumps(NO_ONE))
    env = {
        "GOOGLE_APPLICATION_CREDENTIALS": tmp_path / "no-one.json",
        "GOOGLE_CLOUD_PROJECT": "sandbox",
        "HOME": tmp_path,
        "KUBECONFIG": tmp_path / "kubeconfig",
        "PATH": f"{tmp_path}:/usr/bin:/bin",
        "TELEMETRY_ENABLED": "false",
    }

    def run(verb, name, *flags):
        command = [os.environ["XPK"], "workload", verb, f"--workload={name}", *CLUSTER, *flags]
        if verb != "delete":
            command += ["--tpu-type=v5litepod-16", "--project-number=1", "--command=train"]
            command += ["--docker-image=example.com/train:1"]
        result = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr

    return run


def test_workloads_are_queued_recovered_and_deleted(sandbox, xpk):
    api = sandbox.api
    xpk("create", "first", "--num-slices=2")
    assert wait_running(api, "jobset-first", 1)["status"]["queue"] == "multislice-queue"
    xpk("create", "second")
    wait_reason(api, "jobset-second", "WaitingForSlices")

    sandbox.faults.repair("a")
    assert causes(wait_running(api, "jobset-first", 2)) == ["SliceLost"]
    xpk("delete", "first")
    api.wait_gone("tsj", "jobset-first")

    wait_running(api, "jobset-second", 1)
    sandbox.fleet.exit_pod(pods(api, "jobset-second")[0], 1)
    assert "code 1" in wait_condition(api, "jobsets", "second", "Failed")["message"]


def test_pathways(sandbox, xpk):
    xpk("create-pathways", "pw", "--num-slices=2")
    wait_running(sandbox.api, "jobset-pw", 1)
    sandbox.fleet.exit_pod(pods(sandbox.api, "jobset-pw")[0])
    wait_condition(sandbox.api, "jobsets", "pw", "Completed")
