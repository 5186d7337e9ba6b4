"""What guards a managed namespace, how a cluster moves in and out, and the plugin there."""

import chart
import pytest
import yaml
from attempts import stays_in
from kit import add_slices, job, pods, resource, start, wait_reason, wait_running, wait_state
from queueing import finish, label
from workloads import (
    EXCLUSIVE,
    bare_pod,
    batch_job,
    is_gated,
    job_spec,
    jobset,
    live_pods,
    managed,  # noqa: F401
    pod_spec,
    refusal,
    role,
    wait_condition,
)

from sandbox import Client, dig, load, name_of, phase, stays, wait_until
from sandbox.policies import MANAGED, manage

FORGED = {"slicegate.dev/job": "x", "slicegate.dev/job-uid": "1", "slicegate.dev/attempt": "1"}


@pytest.fixture
def researcher(sandbox, api):
    """May do anything to workloads in the namespace, but not to their status."""
    kinds = ["pods", "jobs", "jobsets", "tpuslicejobs"]
    rules = [{"apiGroups": ["*"], "resources": kinds, "verbs": ["*"]}]
    rbac = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole"}
    api.create(rbac | {"metadata": {"name": "researcher"}, "rules": rules})
    chart.bind(api, "researcher", {"kind": "User", "name": "researcher"}, "RoleBinding")
    wait_until(lambda: chart.may(api, "researcher", "create", "pods", api.namespace), "the binding")
    client = Client(sandbox.user("researcher"), api.namespace)
    yield client
    client.transport.close()


def owned_by(obj, owner):
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"controller": True}
    reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
    return obj | {"metadata": obj["metadata"] | {"ownerReferences": [reference]}}


def test_no_tpu_pod_passes_the_queue(api, researcher):
    make, patch = researcher.create, researcher.patch
    assert "nodeName" in refusal(make, bare_pod("placed", pod_spec(nodeName="a-0")))
    assert "to set" in refusal(make, bare_pod("forged", labels=FORGED))
    forging = job_spec()
    forging["template"]["metadata"] = {"labels": FORGED}
    assert "to set" in refusal(make, batch_job("forged", forging))
    assert "to set" in refusal(make, jobset("forged", role(spec=forging)))

    waiting = make(bare_pod("waiting"))
    assert "lifts" in refusal(patch, "pods", waiting, {"spec": {"schedulingGates": None}})
    assert "lifts" in refusal(api.patch, "pods", waiting, {"spec": {"schedulingGates": None}})
    assert "to set" in refusal(patch, "pods", waiting, {"metadata": {"labels": FORGED}})

    unmanaged = make(batch_job("cpu", job_spec(1, pod_spec(None))))
    adopted = owned_by(bare_pod("adopted"), unmanaged)
    assert "controller" in refusal(make, adopted)
    owners = {"metadata": {"ownerReferences": adopted["metadata"]["ownerReferences"]}}
    assert "controller" in refusal(patch, "pods", waiting, owners)

    theirs = make(jobset("theirs", suspend=True))
    unlabelled = patch("jobsets", theirs, {"metadata": {"labels": {MANAGED: None}}})
    assert MANAGED in unlabelled["metadata"]["labels"]
    named = {"apiVersion": theirs["apiVersion"], "kind": "JobSet", "name": "theirs"}
    workload = named | {"uid": theirs["metadata"]["uid"]}
    mine = resource("TpuSliceJob", "mine", accelerator="v5e", workload=workload)
    wait_until(lambda: refusal(make, mine, dry_run=True), "the policy for TpuSliceJobs")
    api.wait("tsj", "jobset-theirs")
    assert "edit the workload" in refusal(patch, "tsj", "jobset-theirs", {"spec": {"slices": 2}})
    patch("tsj", "jobset-theirs", {"spec": {"suspend": True}})


def test_a_hand_made_job_gets_nothing_even_without_the_policy(api):
    api.delete("validatingadmissionpolicybindings", "slicegate-gangs")
    api.create(jobset("theirs"))
    spec = wait_running(api, "jobset-theirs", 1)["spec"]
    wait_until(lambda: not refusal(api.create, resource("TpuSliceJob", "mine", **spec)), "it")
    wait_reason(api, "mine", "WorkloadNotFound", kind="Accepted")
    api.delete("tsj", "mine")
    stays_in(api, "jobset-theirs", "Running", 1)


def test_a_tpuslicejob_runs_there_as_anywhere(api, fleet):
    start(api, job("train", slices=2))
    fleet.exit_pod(pods(api, "train")[0], 1)
    wait_running(api, "train", 2)
    assert [name_of(found) for found in api.list("tsj")] == ["train"]


def test_with_the_controller_down_only_tpu_work_waits(api, controller):
    controller.stop()
    api.create(jobset("train"))
    api.create(bare_pod("notebook", pod_spec(None)))
    api.wait("pods", "notebook", lambda pod: phase(pod) == "Running")
    assert [name_of(pod) for pod in api.list("pods")] == ["notebook"]
    controller.start()
    wait_running(api, "jobset-train", 1)


def test_what_ran_before_the_label_is_left_alone_and_counted(sandbox, tpu, fleet):
    old = sandbox.create_namespace()
    old.create(jobset("old", annotations=EXCLUSIVE, failurePolicy={"maxRestarts": 1}))
    wait_until(lambda: len(live_pods(old)) == 2, "its pods")
    manage(old)
    first = live_pods(old)
    wait_state(old, first[0]["spec"]["nodeName"].rpartition("-")[0], "occupied")
    assert "2 running TPU pods from before" in tpu("doctor")

    fleet.exit_pod(first[0], 1)
    names = set(map(name_of, first))
    wait_until(lambda: len(set(map(name_of, live_pods(old))) - names) == 2, "its new pods")
    assert not old.list("tsj")


@pytest.mark.parametrize("how", ["label", "uninstall"])
def test_leaving_holds_nothing_back(api, tpu, controller, how):
    api.create(jobset("running", role(replicas=2)))
    wait_running(api, "jobset-running", 1)
    running = live_pods(api)
    api.create(jobset("waiting"))
    api.create(jobset("paused", suspend=True))
    api.create(batch_job("indexed", job_spec(backoffLimit=3)))
    api.create(bare_pod("alone"))
    api.wait_count("tsj", 5)

    if how == "label":
        label(api, "namespaces", api.namespace, {MANAGED: None})
        api.wait_count("tsj", 0)
        wait_state(api, "a", "occupied")
    else:
        controller.stop()
        assert "3 JobSets handed back" in tpu("uninstall --yes")

    def suspended():
        objects = api.list("jobsets") + api.list("jobs", "!jobset.sigs.k8s.io/jobset-name")
        return [name_of(obj) for obj in objects if dig(obj, "spec", "suspend")]

    wait_until(lambda: suspended() == ["paused"], "all but the user's own suspension to end")
    wait_until(lambda: len(api.list("pods")) == 9, "the pods of those that waited")
    wait_until(lambda: not any(map(is_gated, api.list("pods"))), "every gate to be lifted")
    assert api.get("jobs", "indexed")["spec"]["backoffLimit"] == 3
    uids = [pod["metadata"]["uid"] for pod in running]
    stays(
        lambda: [pod["metadata"]["uid"] for pod in live_pods(api)] == uids, "the pods run on", 0.5
    )


def test_without_mutating_policies_prepared_files_run(api, fleet, tpu):
    add_slices(api, fleet, "small", topology="2x2")
    api.delete_all("mutatingadmissionpolicybindings")
    objects = [jobset("train", annotations=EXCLUSIVE), batch_job("indexed"), bare_pod("alone")]
    for obj in objects:
        words = wait_until(lambda: refusal(api.create, obj, dry_run=True), "a refusal")  # noqa: B023
        assert "kubectl tpu prepare" in words
    assert "a mutating policy or its binding is missing" in tpu.run("doctor", status=1).stdout

    start(api, job("first", slices=2))
    for obj in load(tpu("prepare -f -", stdin=objects)):
        api.create(obj)
    api.wait("jobsets", "train", lambda found: found["spec"].get("suspend"), "to be suspended")
    finish(api, fleet, "first")
    for name in ("jobset-train", "job-indexed", "pod-alone"):
        wait_running(api, name, 1)
    api.evict(pods(api, "jobset-train")[0])
    wait_running(api, "jobset-train", 2)


@pytest.mark.parametrize(("kind", "make"), [("job", batch_job), ("jobset", jobset)])
def test_a_gang_is_resumed_only_once_its_suspension_has_taken_effect(
    sandbox, api, fleet, controller, tpu, kind, make
):
    """A Job controller that acts on the suspension late would delete the new attempt's pods."""
    api.delete_all("mutatingadmissionpolicybindings")
    wait_until(lambda: refusal(api.create, make("train"), dry_run=True), "a refusal")
    start(api, job("first", slices=2))
    [prepared] = load(tpu("prepare -f -", stdin=[make("train")]))
    controller.freeze()
    api.create(prepared)
    wait_until(lambda: sum(map(is_gated, api.list("pods"))) == 2, "its gated pods")

    def is_suspended():
        return api.get(f"{kind}s", "train")["spec"].get("suspend")

    with sandbox.control_plane.frozen("kube-controller-manager"):
        controller.thaw()
        wait_until(is_suspended, "the suspension")
        fleet.add_pool("c", "v5e", "2x4")
        wait_condition(api, "tsj", f"{kind}-train", "Admitted")
        stays(is_suspended, "it is suspended", 1)
    wait_running(api, f"{kind}-train", 1)


def test_the_plugin_takes_them(api, fleet, tpu):
    talking = pod_spec()
    talking["containers"][0]["command"] = ["sh", "-c", "echo hello; exec sleep 600"]
    train = jobset("train", role(spec=job_spec(pod=talking)))
    planned = [train, batch_job("indexed"), jobset("late")]
    outcomes = {
        item["name"]: item["outcome"] for item in tpu.json("plan -f -", stdin=planned)["items"]
    }
    assert outcomes == {"jobset-train": "starts", "job-indexed": "starts", "jobset-late": "waits"}
    assert not api.list("jobsets")

    api.create(train)
    wait_running(api, "jobset-train", 1)
    shown = tpu("status jobset/train")
    assert "JobSet train" in shown
    assert "0/1" in shown
    wait_until(lambda: "hello" in tpu("logs jobset/train"), "its log")
    tpu("restart jobset/train --wait")
    tpu("suspend jobset/train --wait")
    api.wait("jobsets", "train", lambda found: found["spec"]["suspend"])
    tpu("resume jobset/train --wait")
    assert "jobset-train" in tpu("usage --by job")
    assert "the admission policies queue" in tpu("doctor")

    fleet.exit_pod(pods(api, "jobset-train", 3)[0], 1)
    wait_condition(api, "jobsets", "train", "Failed")
    assert "submit it anew" in tpu.error("restart jobset/train")


def test_the_file_is_what_the_chart_installs(sandbox):
    api_version = "admissionregistration.k8s.io/v1beta1/MutatingAdmissionPolicy"
    enabled = ["--set=workloads.enabled=true"]
    rendered = chart.render(sandbox, *enabled, f"--api-versions={api_version}")
    for obj in yaml.safe_load_all((chart.CHART.parent / "admission.yaml").read_text()):
        assert rendered[obj["kind"], name_of(obj)] == obj, "run 'make manifest'"
    kinds = {kind for kind, _ in chart.render(sandbox, *enabled)}
    assert "ValidatingAdmissionPolicy" in kinds
    assert "MutatingAdmissionPolicy" not in kinds
