"""What a release has stored goes on under today's controller and CRDs."""

import os
import subprocess

import pytest
from attempts import crash
from kit import (
    add_slices,
    causes,
    held,
    job,
    pods,
    queue,
    report,
    resource,
    start,
    status,
    template,
    variables,
    wait_phase,
    wait_reason,
    wait_running,
)
from provisioning import PLACEHOLDER
from queueing import edit, finish, label
from usage_history import accounted_chip_ms, stored_chip_ms

from sandbox import REPOSITORY, Sandbox, addons, load, name_of, stays, taints, wait_until
from sandbox.controller import controller_binary

RELEASES = ["2ecf25b"]
PIN_TAINT = "alpha.jobset.sigs.k8s.io/no-schedule"
KEPT = (
    "phase",
    "attempt",
    "restarts",
    "disruptions",
    "history",
    "slices",
    "progress",
    "reservation",
)
CHECKPOINT = {"dir": "gs://bucket/run"}


def build(commit):
    """Returns the folder of its source, with build/slicegate."""
    folder = REPOSITORY / "build" / "released" / commit
    source = subprocess.run(["git", "archive", commit], cwd=REPOSITORY, capture_output=True)
    if source.returncode != 0:
        pytest.skip(f"this copy of the source lacks the history with release {commit}")
    folder.mkdir(parents=True, exist_ok=True)
    subprocess.run(["tar", "-x", "-C", folder], input=source.stdout, check=True)
    command = ["make", "-s", "-j2", "CFLAGS=-O0", "WARNINGS=-w", "build/slicegate"]
    subprocess.run(command, cwd=folder, env={"PATH": os.environ["PATH"]}, check=True)
    return folder


def store_jobs_in_every_phase(box):
    api, fleet = box.api, box.fleet
    fleet.add_cpu_pool("cpu")
    add_slices(api, fleet, "a", "b", "c", "d", "e")
    fleet.add_scalable_pool("new", "v5e", "2x2", capacity="spot", in_stock=False)
    provisioning = {"method": "PlaceholderPods", "topologies": ["2x2"]}
    api.apply([queue(), resource("TpuFlavor", "spot", capacity="Spot", provisioning=provisioning)])

    start(api, job("succeeded"))
    finish(api, fleet, "succeeded")
    start(api, job("failed", restart={"maxRestarts": 0}))
    crash(api, fleet, "failed")
    wait_phase(api, "failed", "Failed")
    head = {"name": "head", "leader": True, "template": template()}
    for name, companions in [("suspended", None), ("running", [head]), ("restarting", None)]:
        start(api, job(name, checkpoint=CHECKPOINT, companions=companions))
        assert report(pods(api, name)[0], step=7, checkpoint=f"gs://bucket/run/{name}") < 300
    edit(api, "tsj", "suspended", suspend=True)
    wait_phase(api, "suspended", "Suspended")
    start(api, job("invalid-now", maxRunSeconds=10**12, restartRequest="a\0b"))
    start(api, job("moving", checkpoint=CHECKPOINT))
    assert report(pods(api, "moving")[0], checkpoint="gs://bucket/run/moving") < 300

    delays = [
        fleet.behave("starting-*", never_ready=True),
        fleet.behave("restarting-*", linger=True),
    ]
    api.create(job("starting"))
    api.wait_count(
        "pods", 2, lambda pod: "nodeName" in pod["spec"], {"slicegate.dev/job": "starting"}
    )
    crash(api, fleet, "restarting")
    wait_phase(api, "restarting", "Restarting")
    api.create(job("queued"))
    wait_reason(api, "queued", "WaitingForSlices")
    api.create(job("provisioning", topology="2x2"))
    api.wait_count("pods", 1, labels=PLACEHOLDER)
    return delays


def records(api):
    return {name_of(one): [one["status"].get(key) for key in KEPT] for one in api.list("tsj")}


def workers(api):
    found = api.list("pods", "slicegate.dev/attempt,slicegate.dev/job notin (restarting,failed)")
    return {pod["metadata"]["uid"] for pod in found if "deletionTimestamp" not in pod["metadata"]}


def tainted(api):
    return [name_of(node) for node in api.list("nodes") if PIN_TAINT in str(taints(node))]


def resumed_from(api, name):
    wait_running(api, name, 2)
    return variables(pods(api, name, 2)[0]).get("SLICEGATE_RESUME_FROM", "")


@pytest.mark.timeout(600)
@pytest.mark.parametrize("commit", RELEASES)
def test_jobs_of_every_phase_go_on(commit):
    release = build(commit)
    crds = [crd for file in release.glob("crds/*.yaml") for crd in load(file)]
    with Sandbox(crds=False, more_crds=crds) as box:
        api, fleet = box.api, box.fleet
        replica = box.controller(binary=release / "build" / "slicegate")
        replica.start()
        delays = store_jobs_in_every_phase(box)
        replica.stop()
        stored, running = records(api), workers(api)
        assert len(tainted(api)) == 10

        for file in REPOSITORY.glob("crds/*.yaml"):
            addons.install_crds(api, file)
        api.wait("tsj", "running", lambda found: found["spec"]["helperTimeoutSeconds"])
        replica.binary = controller_binary()
        replica.start()
        wait_until(lambda: not tainted(api), "the old taints to come off")
        stays(lambda: (records(api), workers(api)) == (stored, running), "nothing changes", 2)

        for delay in delays:
            delay.cancel()
        wait_running(api, "starting", 1)
        assert resumed_from(api, "restarting") == "gs://bucket/run/restarting"
        assert report(pods(api, "running")[0], step=8) < 300, "its token is still good"
        crash(api, fleet, "running", worker=1)
        assert resumed_from(api, "running") == "gs://bucket/run/running"
        edit(api, "tsj", "moving", checkpoint={"dir": "gs://bucket/other"}, restartRequest="now")
        assert resumed_from(api, "moving") == ""
        box.autoscaler.restock("new")
        assert held(wait_running(api, "provisioning", 1)) == ["new-0"]

        label(api, "tsj", "invalid-now", {"still": "editable"})
        edit(api, "tsj", "invalid-now", suspend=True)
        assert causes(wait_phase(api, "invalid-now", "Suspended")) == ["Suspended"]
        wait_running(api, "queued", 1)
        for name in ("invalid-now", "queued", "starting"):
            api.delete("tsj", name)
            api.wait_gone("tsj", name)
        edit(api, "tsj", "suspended", suspend=False)
        assert resumed_from(api, "suspended") == "gs://bucket/run/suspended"
        edit(api, "tsj", "failed", restartRequest="again")
        wait_running(api, "failed", 2)
        assert status(api, "succeeded")["phase"] == "Succeeded"
        assert api.find("jobsets", "succeeded")
        used = accounted_chip_ms(api.get("tsj", "succeeded"))
        assert stored_chip_ms(api, "succeeded") == used > 0
        replica.stop()
        assert replica.problems() + box.failures() == []
