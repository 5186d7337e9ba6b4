"""The plugin's commands for administrators."""

import csv
import json
from datetime import datetime

import pytest
from kit import (
    add_slices,
    causes,
    held,
    job,
    pods,
    priority_class,
    queue,
    resource,
    start,
    status,
    template,
    wait_reason,
    wait_running,
    wait_state,
)
from plugin import plugin_for, row

from sandbox import Sandbox, phase, taints, wait_until

SCALE_DOWN = "cluster-autoscaler.kubernetes.io/scale-down-disabled"
PIN = "alpha.jobset.sigs.k8s.io/namespaced-job"


def wait_slice(api, name, state):
    api.wait("tpuslices", name, lambda found: found["status"]["state"] == state, f"to be {state}")


def wait_usage(api, name, chips):
    api.wait("tq", name, lambda found: found["status"]["usage"][0]["chips"] == chips)


def test_slices_queues_and_top(api, fleet, faults, namespace, controller, tpu):
    add_slices(api, fleet, "a", "b", "c")
    add_slices(api, fleet, "big", accelerator="v5p", topology="2x2x4")
    api.create(resource("TpuCohort", "labs", parentName="company"))
    api.create(queue("default", 4, cohortName="labs"))
    api.create(queue("ads", 12, cohortName="company"))
    start(api, job("train"))
    faults.blip("c-1", 600)
    for name, state in {"a": "claimed", "b": "free", "c": "unhealthy", "big": "free"}.items():
        wait_slice(api, name, state)
    wait_usage(api, "default", 8)

    text = tpu("slices")
    assert text.startswith("4 slices, 40 chips: 8 claimed, 24 free, 8 unavailable\n")
    assert row(text, "v5e") == ["v5e", "2x4", "1/3", "free", "■■", "□□", "✗✗"]
    assert row(text, "a")[-3:] == ["2/2", "claimed", f"{namespace}/train"]
    assert "c-1" in row(text, "c")
    assert [s["metadata"]["name"] for s in tpu.json("slices")["items"]] == ["a", "b", "big", "c"]

    tree = [line.split() for line in tpu("queues").splitlines()[1:]]
    assert tree == [
        ["company", "v5e", "█████░░░░░", "8", "16", "1", "0"],
        ["├", "labs", "v5e", "█████▒▒▒▒▒", "8", "4", "4", "1", "0"],
        ["│", "└", "default", "v5e", "█████▒▒▒▒▒", "8", "4", "4", "1", "0"],
        ["└", "ads", "v5e", "░░░░░░░░░░", "0", "12", "0", "0"],
    ]
    for line in ("slices", "queues", "top --once -A"):
        assert max(map(len, tpu.in_terminal(line).text.splitlines())) <= 80

    with tpu.start("top", columns=120) as top:
        top.expect("■■ □□ ✗✗")
        start(api, job("second"))
        top.expect("■■ ■■ ✗✗")
        top.expect("second")
        top.type("q")
        assert top.finish().endswith("\x1b[?25h\x1b[?1049l")


def outcomes(tpu, *objects, flags=""):
    return {item["name"]: item for item in tpu.json(f"plan -f - {flags}", stdin=objects)["items"]}


def snapshot(api):
    """The status of the others moves without us."""
    ours = [api.list(kind) for kind in ("tsj", "tq", "tpuslices", "priorityclasses")]
    others = [item["metadata"] for kind in ("nodes", "jobsets", "pods") for item in api.list(kind)]
    return ours, [(m["uid"], m["labels"], m.get("deletionTimestamp")) for m in others]


def test_plan_foretells_what_applying_does_and_writes_nothing(api, fleet, controller, tpu):
    add_slices(api, fleet, "a", "b", "c")
    api.create(queue(preemption={"withinQueue": "LowerPriority"}))
    start(api, job("old"))
    start(api, job("new"))
    objects = [
        priority_class("high", 100),
        job("urgent", slices=2, priorityClassName="high"),
        job("late"),
        job("typo", template=template({"imagePulPolicy": "Always"})),
    ]
    controller.stop()
    before = snapshot(api)
    plan = outcomes(tpu, *objects)
    text = tpu("plan -f -", stdin=objects)
    assert snapshot(api) == before

    assert {name: item["outcome"] for name, item in plan.items()} == {
        "urgent": "starts",
        "new": "preempted",
        "late": "waits",
        "typo": "refused",
    }
    assert "imagePulPolicy" in plan["typo"]["message"]
    assert "Plan: 1 to start, 1 preempted, 1 to wait, 1 refused." in text

    controller.start()
    for found in objects[:3]:
        api.create(found)
    assert held(wait_running(api, "urgent")) == plan["urgent"]["slices"]
    assert causes(api.get("tsj", "new")) == ["Preempted"]
    assert status(api, "old")["attempt"] == 1
    wait_reason(api, "late", plan["late"]["reason"])


def test_plan_takes_changes_of_quota_and_names_bad_input(api, fleet, controller, tpu):
    add_slices(api, fleet, "a", "b")
    api.create(queue(chips=8))
    start(api, job("first"))
    api.create(job("second"))
    wait_reason(api, "second", "WaitingForQuota")

    assert outcomes(tpu, queue(chips=8)) == {}
    assert outcomes(tpu, job("first"))["first"]["outcome"] == "unchanged"
    raised = tpu(
        "plan -f -", stdin=[{"apiVersion": "v1", "kind": "List", "items": [queue(chips=16)]}]
    )
    assert row(raised, f"{api.namespace}/second")[1:4] == ["starts", "on", "b"]
    assert row(raised, "default")[3:5] == ["16", "16"]
    swapped = outcomes(tpu, job("first", suspend=True))
    assert [swapped[name]["outcome"] for name in ("first", "second")] == ["stops", "starts"]
    assert 'unknown field "spec.slcies"' in tpu.error("plan -f -", stdin=[job("bad", slcies=2)])
    assert api.get("tq", "default")["spec"]["quotas"][0]["nominalQuota"] == 8


def test_plan_takes_its_settings_from_the_controller(api, fleet, faults, start_controller, tpu):
    fleet.add_pool("a", "v5e", "2x4", labels={"pilot": "yes"})
    fleet.add_pool("b", "v5e", "2x4")
    faults.announce_maintenance("a", 3600)
    controller = start_controller("--node-selector=pilot=yes")
    wait_state(api, "a", "free")
    api.create(queue())
    plan = outcomes(tpu, job("one"), job("two"))
    assert (plan["one"]["slices"], plan["two"]["outcome"]) == (["a"], "waits")

    pod = template({"args": ["--maintenance-lead=2h"]})
    api.create({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "leader"}, **pod})
    controller.stop()
    term = {"holderIdentity": "leader_1_2", "leaseDurationSeconds": 600}
    api.patch("leases", "slicegate", {"spec": term})
    assert outcomes(tpu, job("one"))["one"]["outcome"] == "waits"
    assert outcomes(tpu, job("one"), flags="--maintenance-lead 5m")["one"]["outcome"] == "starts"


def test_usage_runs_the_meter_on_and_is_safe_for_spreadsheets(api, sandbox, tpu):
    as_of = "2020-01-01T00:00:00Z"
    meter = {"spentAs": "Running", "flavor": "v5e", "chips": 8, "pricePerChipHour": 2}
    usage = {
        "running": {
            "queue": "research",
            "accounting": {
                "asOf": as_of,
                "byFlavor": [{"flavor": "v5e", "chipSeconds": 3600, "cost": 2}],
            },
            "record": {"meter": meter},
        },
        "done": {
            "queue": '=cmd|"calc",1',
            "accounting": {
                "asOf": as_of,
                "runningSeconds": 900,
                "recoveringSeconds": 100,
                "byFlavor": [{"flavor": "v6e", "chipSeconds": 7200}],
            },
        },
    }
    for client, name in ((api, "running"), (api, "done"), (sandbox.create_namespace(), "done")):
        client.create(job(name))
        client.patch("tsj", name, {"status": usage[name]}, subresource="status")

    usage = tpu.json("usage --by job")
    hours = (
        datetime.fromisoformat(usage["asOf"]) - datetime.fromisoformat(as_of)
    ).total_seconds() / 3600
    running, done = usage["items"]
    assert running["chipHours"] == pytest.approx(1 + 8 * hours, abs=1e-3)
    assert running["cost"] == pytest.approx(2 + 16 * hours, abs=1e-3)
    assert (done["chipHours"], done["cost"], done["availabilityPercent"]) == (2, None, 90)
    assert len(tpu.json("usage -A --by namespace")["items"]) == 2

    rows = list(csv.DictReader(tpu("usage -A -o csv").splitlines()))
    assert [(r["queue"], r["jobs"]) for r in rows] == [("research", "1"), ('\'=cmd|"calc",1', "2")]
    assert (rows[1]["chipHours"], rows[1]["cost"]) == ("4", "")
    assert row(tpu("usage"), "total")[3].startswith(">")
    assert "several jobs have that name" in tpu.error("status done -A")


def test_parts_of_slices_and_companions(api, fleet, namespace, controller, tpu):
    add_slices(api, fleet, "a", accelerator="v6e", topology="4x4", subslices=["2x4"])
    fleet.add_cpu_pool("cpu")
    api.create(queue())
    head = {"name": "head", "template": template({"command": ["sh", "-c", "echo hi; sleep 600"]})}
    start(api, job("one", accelerator="v6e", allowSubslice=True, companions=[head]))
    plan = outcomes(tpu, job("two", accelerator="v6e", allowSubslice=True))
    tpu("submit two --accelerator v6e-8 --allow-subslice --image x")
    assert held(wait_running(api, "two")) == plan["two"]["slices"]

    text = tpu("status one")
    assert row(text, "0/1")[1] == "a/2x4"
    assert row(text, "head/0")[1:4] == ["-", "cpu-0", "Running"]
    wait_until(lambda: tpu("logs one --worker head") == "hi\n", "the head's log")
    api.wait("tpuslices", "a", lambda found: len(found["status"]["holders"]) == 2)
    assert row(tpu("slices"), "a")[-2:] == [f"{namespace}/one,", f"{namespace}/two"]


def test_provisioning_is_planned_shown_and_withdrawn(api, controller, tpu):
    methods = {"asked": "ProvisioningRequest", "held": "PlaceholderPods"}
    for name, method in methods.items():
        labels = {"cloud.google.com/gke-tpu-accelerator": "tpu-v5-lite-podslice", "kind": name}
        provisioning = {"method": method, "topologies": ["2x4"]}
        api.create(resource("TpuFlavor", name, nodeLabels=labels, provisioning=provisioning))
        api.create(queue(name, 8, name))
    jobs = [job(name, queue=name) for name in methods]
    assert [item["reason"] for item in outcomes(tpu, *jobs).values()] == ["Provisioning"] * 2
    for manifest in jobs:
        api.create(manifest)
    api.wait_count("provisioningrequests", 1)
    api.wait_count("pods", 2)
    text = tpu("status held")
    assert row(text, "Requested")[1:7] == ["1", "slice", "·", "flavor", "held", "·"]
    assert "Workers" not in text

    controller.stop()
    tpu("uninstall --orphan")
    assert not api.list("provisioningrequests") + api.list("podtemplates") + api.list("pods")


def findings(tpu, status):
    items = tpu.json("doctor", status=status)["items"]
    bad = [item for item in items if item["level"] != "ok"]
    assert all(item["remedy"] for item in bad)
    return {item["topic"]: item for item in bad}


def test_doctor_finds_what_is_wrong_and_says_how_to_mend_it(
    api, sandbox, fleet, faults, start_controller, tpu
):
    fleet.add_pool("a", "v5e", "2x4")
    found = findings(tpu, 1)
    assert found.keys() == {"controller", "nodes", "queues"}

    start_controller()
    sandbox.kubectl(
        "apply", "-f", "-", stdin=found["queues"]["remedy"].removeprefix("Apply this: ")
    )
    faults.cordon("a-1")
    api.create(job("train", topology="8x8"))
    wait_slice(api, "a", "unhealthy")
    wait_reason(api, "train", "NoMatchingSlices")
    found = findings(tpu, 0)
    assert found.keys() == {"slices", "jobs"}
    assert "a-1" in found["slices"]["message"]
    assert "kubectl uncordon" in found["slices"]["remedy"]

    faults.heal("a-1")
    api.delete("tsj", "train")
    wait_slice(api, "a", "free")
    assert tpu("doctor").endswith("All is well.\n")


def test_doctor_passes_over_a_managed_namespace_that_is_being_deleted(sandbox, tpu):
    name = sandbox.create_namespace(labels={"slicegate.dev/managed": "true"}).namespace
    assert name in findings(tpu, 1)["workloads"]["message"]
    sandbox.api.delete("namespaces", name)
    assert "workloads" not in findings(tpu, 1)


def test_a_cluster_without_slicegate_or_jobset():
    with Sandbox(jobset=False, crds=False) as bare:
        tpu = plugin_for(bare, "default")
        assert findings(tpu, 1).keys() == {"resources", "jobset", "controller"}
        for line in ("status a", "slices", "submit a --accelerator v5e-16 --image x"):
            assert "'kubectl tpu doctor' says what to install" in tpu.error(line)
        assert tpu("uninstall") == ""


def traces(api):
    """The objects that carry anything of ours outside their spec."""
    found = []
    for kind in ("nodes", "tsj", "jobsets", "jobs", "pods", "services", "namespaces"):
        for item in api.list(kind):
            metadata = {k: v for k, v in item["metadata"].items() if k != "managedFields"}
            if "slicegate.dev" in json.dumps(metadata):
                found.append(f"{kind}/{metadata['name']}")
    return found


@pytest.mark.parametrize("orphan", [False, True])
def test_uninstall_leaves_nothing_of_ours_and_all_of_others(
    api, fleet, start_controller, tpu, orphan
):
    theirs = "alpha.jobset.sigs.k8s.io/no-schedule=true:NoSchedule"
    fleet.add_pool("a", "v5e", "2x4")
    fleet.add_pool("b", "v5e", "2x4", annotations={SCALE_DOWN: "true"})
    fleet.add_pool("theirs", "v5e", "2x4", labels={PIN: "other"}, taints=[theirs])
    original = {node["metadata"]["name"]: node for node in api.list("nodes")}
    controller = start_controller()
    annotations = {"slicegate.dev/default-queue": "default"}
    api.patch("namespaces", api.namespace, {"metadata": {"annotations": annotations}})
    api.create(queue())
    manifest = job("train", slices=2)
    manifest["metadata"]["finalizers"] = ["example.com/theirs"]
    start(api, manifest)
    workers = pods(api, "train")

    assert "holds the Lease" in tpu.error("uninstall")
    controller.stop()
    before = traces(api)
    assert "1 JobSet deleted (dry run)" in tpu("uninstall --dry-run")
    with tpu.start("uninstall", columns=80) as asking:
        asking.expect("[y/N]")
        asking.type("n\n")
        asking.finish(1)
    assert traces(api) == before

    tpu("uninstall --orphan" if orphan else "uninstall")
    assert traces(api) == []
    assert api.get("tsj", "train")["metadata"]["finalizers"] == ["example.com/theirs"]
    for node in api.list("nodes"):
        was = original[node["metadata"]["name"]]
        assert taints(node) == taints(was)
        for part in ("labels", "annotations"):
            assert node["metadata"].get(part) == was["metadata"].get(part)
    assert tpu("uninstall") == ""

    if not orphan:
        wait_until(lambda: not api.list("jobsets") and not api.list("pods"), "the workers to go")
        return
    api.patch("tsj", "train", {"metadata": {"finalizers": []}})
    api.delete("tsj", "train", propagation="Foreground")
    api.wait_gone("tsj", "train")
    for worker in workers:
        assert phase(api.get("pods", worker)) == "Running"
        fleet.exit_pod(worker)
    api.wait("jobsets", "train", lambda found: found["status"]["terminalState"] == "Completed")
