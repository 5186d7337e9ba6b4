"""Living with GKE's own parts: its autoscaler, node agents, compute classes and drivers."""

import pytest
from attempts import blame, crash, wait_ended
from kit import (
    add_slices,
    held,
    job,
    pods,
    queue,
    resource,
    start,
    status,
    template,
    wait_reason,
    wait_running,
    wait_state,
)
from plugin import plugin_for
from provisioning import CONSUME, PLACEHOLDER, REQUESTS, either_method, offer

from sandbox import Sandbox, addons, condition, dig, is_true, load, stays, wait_until

GKE = "cloud.google.com/"
COMPUTE_CLASS = f"{GKE}compute-class"
TPU = "google.com/tpu"

pytestmark = pytest.mark.usefixtures("controller")


def plain_pod(name, selector, **container):
    spec = {
        "nodeSelector": selector,
        "tolerations": [{"key": TPU, "operator": "Exists"}],
        "containers": [{"name": "c", "image": "c", **container}],
    }
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}


def is_bound(pod):
    return "nodeName" in pod["spec"]


@either_method
def test_a_pool_that_went_while_it_was_claimed_grows_again(api, fleet, faults, method):
    offer(api, fleet, method, "a")
    start(api, job("train"))
    faults.delete("a")
    assert held(wait_running(api, "train", 2)) == ["a"]


def test_a_pool_that_is_remembered_with_an_earlier_release_s_taint_grows(api, fleet, faults):
    offer(api, fleet, "pods", "a", taints=["alpha.jobset.sigs.k8s.io/no-schedule=true:NoSchedule"])
    api.create(job("train"))
    api.wait_count("nodes", 2)


def test_a_node_agent_lands_beside_running_workers(api, fleet):
    add_slices(api, fleet, "a")
    api.apply(queue())
    start(api, job("train"))
    api.create(plain_pod("agent", {"kubernetes.io/hostname": "a-1"}))
    api.wait("pods", "agent", lambda pod: is_true(pod, "Ready"))
    assert blame(api.get("tsj", "train")) == (0, 0)


def test_a_foreign_tpu_pod_between_two_attempts_costs_no_budget(api, fleet):
    add_slices(api, fleet, "a", "b")
    api.apply(queue())
    start(api, job("train", restart={"maxRestarts": 1}))
    selector = {
        f"{GKE}gke-tpu-accelerator": "tpu-v5-lite-podslice",
        f"{GKE}gke-tpu-topology": "2x4",
        f"{GKE}gke-nodepool": "a",
    }
    api.create(plain_pod("foreign", selector, resources={"limits": {TPU: 4}}))
    api.wait("pods", "foreign", lambda pod: condition(pod, "PodScheduled")["status"] == "False")
    # The worker that lingers keeps the next attempt back until the foreign pod has landed.
    lingering = fleet.behave("train-*-1-*", linger=True)
    crash(api, fleet, "train")
    api.wait("pods", "foreign", is_bound)
    lingering.cancel()

    assert wait_ended(api, "train")["cause"] == "Crashed"
    found = wait_running(api, "train", 2)
    assert (held(found), found["status"]["restarts"]) == (["b"], 1)
    wait_state(api, "a", "occupied")


def selecting_by_affinity(name):
    term = {"matchExpressions": [{"key": COMPUTE_CLASS, "operator": "In", "values": [name]}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    return template(affinity={"nodeAffinity": required})


def test_a_compute_class_is_for_the_jobs_that_select_it(api, fleet):
    add_slices(api, fleet, "a", "b", compute_class="training")
    add_slices(api, fleet, "c", compute_class="serving")
    api.apply(queue())
    api.create(job("plain"))
    wait_reason(api, "plain", "NoMatchingSlices", f"{COMPUTE_CLASS}=training")
    start(api, job("selector", template=template(nodeSelector={COMPUTE_CLASS: "training"})))
    start(api, job("affinity", template=selecting_by_affinity("training")))

    api.create(resource("TpuFlavor", "serving", nodeLabels={COMPUTE_CLASS: "serving"}))
    assert held(wait_running(api, "plain")) == ["c"]


def test_a_compute_class_grows_for_a_job_that_selects_it(api, fleet):
    offer(api, fleet, "request", "a", compute_class="training")
    start(api, job("train", template=template(nodeSelector={COMPUTE_CLASS: "training"})))


def test_nodes_may_come_long_after_their_request_is_provisioned(api, fleet):
    offer(api, fleet, "request", "a", node_delay=35)
    seen = api.record(REQUESTS)
    api.create(job("train"))
    wait_reason(api, "train", "Provisioning", "nodes have yet to register")
    wait_running(api, "train", timeout=90)
    assert len({event.object["metadata"]["uid"] for event in seen.events}) == 1


def test_workers_consume_a_request_only_on_the_slice_that_it_brought(api, fleet):
    offer(api, fleet, "request", "late", node_delay=3600)
    api.create(job("train"))
    api.wait_count(REQUESTS, 1, lambda request: is_true(request, "Provisioned"))
    fleet.add_pool("other", "v5e", "2x4", capacity="queued")
    assert held(wait_running(api, "train", 1)) == ["other"]
    assert CONSUME not in pods(api, "train")[0]["metadata"]["annotations"]


def avoided(pod):
    terms = dig(pod, "spec", "affinity", "nodeAffinity", default={}).values()
    rules = [r for t in terms for one in t["nodeSelectorTerms"] for r in one["matchExpressions"]]
    return [pool for rule in rules if rule["operator"] == "NotIn" for pool in rule["values"]]


def test_placeholders_stop_avoiding_a_pool_that_has_emptied(api, fleet, faults):
    offer(api, fleet, "pods", "a")
    start(api, job("first"))
    api.create(job("second"))
    api.wait_count("pods", 2, lambda pod: avoided(pod) == ["a"], PLACEHOLDER)
    faults.cordon("a")
    api.delete("tsj", "first")
    api.wait_gone("tsj", "first")
    faults.delete("a")
    assert held(wait_running(api, "second", timeout=60)) == ["a"]


def test_placeholders_come_to_avoid_a_pool_that_another_job_got(api, fleet, sandbox):
    offer(api, fleet, "pods", "a", in_stock=False)
    api.create(job("train"))
    first = api.wait_count("pods", 2, labels=PLACEHOLDER)
    stays(lambda: api.find("pods", first[0]), "nothing has changed for them", 1)
    sandbox.fleet.add_pool("b", "v5e", "2x4", capacity="spot", taints=["team=x:NoSchedule"])
    start(api, job("other", template=template(tolerations=[{"key": "team", "operator": "Exists"}])))
    api.wait_count("pods", 2, lambda pod: avoided(pod) == ["b"], PLACEHOLDER, timeout=60)
    assert status(api, "train")["record"]["provisioning"]["serial"] == 1


def test_multi_tier_checkpointing_runs_without_companions_and_says_why_not_with_them(api, fleet):
    add_slices(api, fleet, "a")
    api.apply(queue())
    volume = {"name": "cache", "csi": {"driver": "multitier-checkpoint.csi.storage.gke.io"}}
    head = {"name": "head", "template": template()}
    api.create(job("both", template=template(volumes=[volume]), companions=[head]))
    message = wait_reason(api, "both", "InvalidTemplate", "multi-tier", kind="Accepted")
    assert "exactly one replicatedJob" in message
    assert not status(api, "both")["attempt"]

    start(api, job("alone", template=template(volumes=[volume])))
    assert len(api.get("jobsets", "alone")["spec"]["replicatedJobs"]) == 1


def test_a_pool_whose_chips_come_through_dra_is_named_for_that(api, fleet, sandbox, namespace):
    fleet.add_pool("a", "v5e", "2x4", dra=True)
    api.apply(queue())
    api.wait("tpuslices", "a", lambda found: "through DRA" in found["status"]["reason"])
    api.create(job("train"))
    wait_reason(api, "train", "NoMatchingSlices", "through DRA")
    findings = plugin_for(sandbox, namespace).json("doctor")["items"]
    (finding,) = [one for one in findings if one["topic"] == "slices"]
    assert "Nothing is broken" in finding["remedy"]
    assert "recreate" not in str(findings)


def jobset_finding(plugin, status):
    findings = plugin.json("doctor", status=status)["items"]
    return next(finding for finding in findings if finding["topic"] == "jobset")


def test_doctor_names_a_jobset_controller_that_is_too_old(api, sandbox, namespace):
    api.apply(queue())
    plugin = plugin_for(sandbox, namespace)
    labels = {"app.kubernetes.io/part-of": "jobset"}
    for version, level in {"v0.9.1": "problem", "v0.10.0": "problem", "v0.10.1": "ok"}.items():
        pod = template({"image": f"example.com/jobset/jobset:{version}"})
        spec = {
            "selector": {"matchLabels": labels},
            "template": pod | {"metadata": {"labels": labels}},
        }
        metadata = {"name": "jobset", "labels": labels}
        api.apply(
            {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}
        )
        finding = jobset_finding(plugin, int(level == "problem"))
        assert finding["level"] == level
        assert level == "ok" or f"is {version}, and Slicegate needs v0.10.1" in finding["message"]


def test_doctor_names_a_jobset_schema_that_is_too_old():
    (crd,) = load(addons.jobset_crd())
    schema = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]
    rules = dig(schema, "properties", "spec", "properties", "failurePolicy", "properties", "rules")
    del rules["items"]["properties"]["onJobFailureMessagePatterns"]
    with Sandbox(jobset=False, more_crds=[crd]) as old:
        plugin = plugin_for(old, "default", old.user("researcher"))
        published = ("get", "--raw=/openapi/v3/apis/jobset.x-k8s.io/v1alpha2")
        wait_until(lambda: old.kubectl(*published, check=False).returncode == 0, "the schema")
        assert "that of v0.9" in jobset_finding(plugin, 1)["message"]
