"""kubectl tpu convert. tests/convert holds inputs, and in expected/ their results and notes."""

import codecs
import json
import os
import subprocess

import pytest
import yaml
from kit import held, pods, queue, variables, wait_phase, wait_reason, wait_running

from sandbox import REPOSITORY, dig, is_true, load

PLUGIN = REPOSITORY / os.environ.get("KUBECTL_TPU_BIN", "build/kubectl-tpu")
CASES = REPOSITORY / "tests/convert"
GKE = "cloud.google.com/"
ACCELERATOR = f"{GKE}gke-tpu-accelerator"
TOPOLOGY = f"{GKE}gke-tpu-topology"
TPU = "google.com/tpu"


def run(manifest):
    if isinstance(manifest, (dict, list)):
        manifest = json.dumps(manifest)
    text = manifest.encode() if isinstance(manifest, str) else manifest
    result = subprocess.run([PLUGIN, "convert", "-f", "-"], input=text, capture_output=True)
    errors = result.stderr.decode()
    assert "Sanitizer" not in errors
    assert "runtime error" not in errors
    return result.returncode, result.stdout.decode(), errors


def convert(manifest):
    """The objects, and what was said about them."""
    code, output, notes = run(manifest)
    assert code == 0, notes
    return load(output), notes


def case(name):
    return (CASES / f"{name}.yaml").read_text()


def replicated(name="w", replicas=1, pods=4, chips=4, selector=None, metadata=None, **pod_spec):
    if selector is None:
        selector = {ACCELERATOR: "tpu-v6e-slice", TOPOLOGY: "4x4"}
    container = {"name": "c", "image": "i", "resources": {"limits": {TPU: chips} if chips else {}}}
    pod_spec = {"nodeSelector": selector, "containers": [container], **pod_spec}
    job = {"parallelism": pods, "template": {"metadata": metadata, "spec": pod_spec}}
    return {"name": name, "replicas": replicas, "template": {"spec": job}}


def helper(name="head", **fields):
    return replicated(name, pods=1, chips=0, selector={}) | fields


def other_kind(kind, version="example.com/v1"):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": "x"}}


def jobset(*jobs, metadata=None, **spec):
    return {
        "apiVersion": "jobset.x-k8s.io/v1alpha2",
        "kind": "JobSet",
        "metadata": {"name": "train", **(metadata or {})},
        "spec": {"replicatedJobs": list(jobs) or [replicated()], **spec},
    }


def with_job(**fields):
    job = replicated()
    job["template"]["spec"] |= fields
    return job


def affinity(key, *values):
    term = {"matchExpressions": [{"key": key, "operator": "In", "values": list(values)}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    return {"nodeAffinity": required}


def kueue(kind, name, namespace=None, **spec):
    metadata = {"name": name, "namespace": namespace}
    return {
        "apiVersion": "kueue.x-k8s.io/v1beta2",
        "kind": kind,
        "metadata": metadata,
        "spec": spec,
    }


def cluster_queue(name="cq", flavor="f", **quota):
    resources = [{"name": TPU, "nominalQuota": 16, **quota}]
    groups = [{"coveredResources": [TPU], "flavors": [{"name": flavor, "resources": resources}]}]
    return kueue("ClusterQueue", name, resourceGroups=groups)


def slice_annotation(topology):
    return {"annotations": {f"{GKE}gke-tpu-slice-topology": topology}}


QUEUED = {"labels": {"kueue.x-k8s.io/queue-name": "lq"}}
FATAL_ONE = {"rules": [{"action": "FailJob", "onExitCodes": {"operator": "In", "values": [1]}}]}


@pytest.mark.parametrize("name", sorted(path.stem for path in CASES.glob("*.yaml")))
def test_results_and_notes(name):
    objects, notes = convert(case(name))
    assert objects == load(CASES / f"expected/{name}.yaml")
    assert notes == (CASES / f"expected/{name}.txt").read_text()


def test_a_result_converts_to_itself():
    objects = load(CASES / "expected/xpk.yaml")
    assert convert(objects) == (objects, "")


SPELLINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "byte-order mark": lambda text: codecs.BOM_UTF8 + text.encode(),
    "PowerShell's UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "empty documents": lambda text: "---\n" + text.replace("\n---\n", "\n---\n\n---\n") + "---",
    "JSON array": load,
    "JSON stream": lambda text: "\n".join(json.dumps(item, indent="\t") for item in load(text)),
    "List": lambda text: yaml.dump({"apiVersion": "v1", "kind": "List", "items": load(text)}),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_spelling_of_a_file_changes_nothing(spelling):
    objects, _ = convert(SPELLINGS[spelling](case("xpk")))
    assert objects == load(CASES / "expected/xpk.yaml")


CHANGES = {
    "replicas as hosts": (
        jobset(replicated(replicas=8, pods=1)),
        {"topology": "4x4", "slices": 2},
        "ambiguous: replicas are used as hosts",
    ),
    "one Job on two slices": (jobset(replicated(pods=8)), {"slices": 2}, "spans several slices"),
    "super-slice": (
        jobset(
            replicated(
                pods=32,
                selector={ACCELERATOR: "tpu7x"},
                metadata=slice_annotation("4x4x8"),
                affinity=affinity(f"{GKE}gke-tpu-partition-4x4x4-state", "HEALTHY"),
            )
        ),
        {
            "topology": "4x4x8",
            "allowSubslice": None,
            "template.spec.affinity": affinity(f"{GKE}gke-tpu-partition-4x4x4-state", "HEALTHY"),
        },
        "or on a slice that is formed from cubes",
    ),
    "several sub-slices": (
        jobset(replicated(replicas=2, pods=2, metadata=slice_annotation("2x4"))),
        {"topology": "2x4", "slices": 2, "allowSubslice": None},
        "sub-slices are not supported in a job of several",
    ),
    "accelerator in a pool's name": (
        jobset(
            replicated(
                selector={TOPOLOGY: "2x2x4"}, affinity=affinity(f"{GKE}gke-nodepool", "a-7x")
            )
        ),
        {"accelerator": "tpu7x"},
        "tpu7x is a guess from the name a-7x",
    ),
    "shape from the queue": (
        [
            kueue("ResourceFlavor", "f", nodeLabels={ACCELERATOR: "tpu7x", TOPOLOGY: "2x2x4"}),
            cluster_queue(),
            kueue("LocalQueue", "lq", "a", clusterQueue="cq"),
            kueue("LocalQueue", "lq", "b", clusterQueue="other"),
            jobset(replicated(selector={}), metadata=QUEUED | {"namespace": "a"}),
        ],
        {"accelerator": "tpu7x", "topology": "2x2x4", "queue": "cq"},
        "taken from the flavors of its queue",
    ),
    "unknown generation": (
        jobset(replicated(selector={ACCELERATOR: "tpu9", TOPOLOGY: "4x4"})),
        {"accelerator": "tpu9"},
        "tpu9 is not known",
    ),
    "no request": (jobset(replicated(chips=0)), {"topology": "4x4"}, "will now get the chips"),
    "suspended by its owner": (jobset(suspend=True), {"suspend": True}, "names no queue"),
    "suspended for Kueue": (
        jobset(suspend=True, metadata=QUEUED),
        {"suspend": None, "queue": "lq"},
        "spec.suspend is dropped",
    ),
    "a failed Job only restarted the set": (
        jobset(with_job(podFailurePolicy=FATAL_ONE), failurePolicy={"maxRestarts": 2}),
        {"restart": {"maxRestarts": 2}},
        "rules[0] (FailJob) is dropped",
    ),
    "own subdomain": (
        jobset(replicated(serviceAccountName="train-w-0-0.net"), network={"subdomain": "net"}),
        {"replicatedJobName": "w"},
        "serviceAccountName has a hard-coded host name",
    ),
    "name too long for a JobSet of ours": (
        jobset(metadata={"name": "n" * 40, "namespace": "s" * 30}),
        {"replicatedJobName": "w"},
        "host names change",
    ),
    "a companion that does not lead": (
        jobset(
            replicated() | {"dependsOn": [{"name": "head", "status": "Ready"}]}, helper(replicas=2)
        ),
        {"companions.0.pods": 2, "companions.0.startFirst": True, "companions.0.leader": None},
        "the successPolicy changes",
    ),
    "priority whose name is taken": (
        [
            kueue("WorkloadPriorityClass", "high") | {"value": 9},
            load(CASES / "expected/xpk.yaml")[2] | {"metadata": {"name": "high"}},
            jobset(metadata={"labels": {"kueue.x-k8s.io/priority-class": "high"}}),
        ],
        {"priorityClassName": "high-workload"},
        "becomes the PriorityClass high-workload",
    ),
    "a field of the future": (jobset(elastic=True), {"elastic": None}, "spec.elastic is dropped"),
    "terminal escapes": (jobset(**{"\x1b[2J": 1}), {"topology": "4x4"}, "spec. [2J is dropped"),
    "the same name twice": ([jobset(), jobset()], {"topology": "4x4"}, "has the same name"),
    "overlapping flavors": (
        [
            kueue("ResourceFlavor", "any", nodeLabels={ACCELERATOR: "tpu7x"}),
            kueue("ResourceFlavor", "big", nodeLabels={ACCELERATOR: "tpu7x", TOPOLOGY: "4x4x4"}),
        ],
        {"nodeLabels": {ACCELERATOR: "tpu7x", TOPOLOGY: "4x4x4"}},
        "any: a slice has one flavor, so those that also match big",
    ),
    "a JobSet without TPUs": (
        [jobset(), jobset(helper(), metadata={"name": "cpu"})],
        {"replicatedJobs.0.name": "head"},
        "cpu: is left as it is",
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_of_meaning_is_named(change):
    manifest, fields, note = CHANGES[change]
    objects, notes = convert(manifest)
    for path, value in fields.items():
        keys = [int(key) if key.isdigit() else key for key in path.split(".")]
        assert dig(objects[-1], "spec", *keys) == value, path
    assert note in notes


ONE_HOST = {ACCELERATOR: "tpu-v6e-slice", TOPOLOGY: "2x2"}
LAUGHS = f"a0: &a0 {'x' * 1000}\n" + "".join(
    f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)
)
REFUSALS = {
    "too few pods": (jobset(replicated(pods=3)), "slice has 4 hosts"),
    "part of a host": (jobset(replicated(chips=2)), "a worker takes a whole host"),
    "no such shape": (jobset(replicated(selector=ONE_HOST | {TOPOLOGY: "3x3"})), "has no 3x3"),
    "a placeholder": (jobset(replicated(selector=ONE_HOST | {ACCELERATOR: "$TPU"})), "not known"),
    "no accelerator": (jobset(replicated(selector={TOPOLOGY: "4x4"})), f"add {ACCELERATOR}"),
    "either accelerator": (
        jobset(replicated(selector={TOPOLOGY: "4x4"}, affinity=affinity(ACCELERATOR, "a", "b"))),
        "allows both a and b",
    ),
    "several single hosts": (jobset(replicated(pods=2, selector=ONE_HOST)), "one job for each"),
    "two kinds of worker": (jobset(replicated("a"), replicated("b")), "both a and b run on TPUs"),
    "a work queue": (jobset(with_job(completions=40)), "40 completions but a parallelism of 4"),
    "a step before the workers": (
        jobset(helper(), replicated() | {"dependsOn": [{"name": "head", "status": "Complete"}]}),
        "w waits until head is complete",
    ),
    "a long companion": (jobset(helper("h" * 31), replicated()), "cannot be a companion"),
    "a bad template": (
        jobset(helper(), replicated(tolerations="all")),
        "spec.replicatedJobs[1].template.spec.template.spec.tolerations must be a list",
    ),
    "no number": (jobset(replicated(replicas="two")), "replicas must be a whole number"),
    "no quantity": (
        cluster_queue(nominalQuota="${quota}"),
        "resources[google.com/tpu].nominalQuota: ",
    ),
    "lending too much": (cluster_queue(lendingLimit=17), "above its nominalQuota"),
    "no name": (jobset(metadata={"name": None}), "metadata.name is missing"),
    "no kind": ("a: b", "needs an apiVersion and a kind"),
    "no TPUs": (jobset(helper()), ": it asks for no TPUs"),
    "another kind": (other_kind("PyTorchJob"), "PyTorchJob x: its kind is not converted"),
    "groups": (other_kind("LeaderWorkerSet"), "LeaderWorkerSet x: it needs no converting"),
    "a server": (other_kind("Deployment"), "Deployment x: it needs no converting"),
    "Ray": (other_kind("RayJob"), "RayJob x: it needs no converting"),
    "a miscased kind": (jobset() | {"kind": "Jobset"}, 'no kind Jobset; did you mean "JobSet"?'),
    "a misspelt kind of ours": (
        other_kind("TpuSlicJob", "slicegate.dev/v1alpha1"),
        'did you mean "TpuSliceJob"?',
    ),
    "a tab": ("kind: Job\nspec:\n\ta: b", "line 3: it is indented with a tab"),
    "bad syntax": ("kind: Job\n  x: [", "line 2"),
    "aliases past the limit": (LAUGHS, "counting what aliases repeat"),
    "depth past the limit": ("a: " + "[" * 100_000, "deep"),
    "size past the limit": ("#" * (17 << 20), "16 MiB"),
    "flavors past the limit": (
        [kueue("ResourceFlavor", f"f{n}", nodeLabels=ONE_HOST) for n in range(1001)],
        "than 1000 flavors",
    ),
    "objects past the limit": ([{"apiVersion": "v1", "kind": "A"}] * 10_001, "than 10000 objects"),
}


@pytest.mark.parametrize("refusal", REFUSALS)
def test_a_refusal_names_its_cause_and_prints_no_object(refusal):
    manifest, cause = REFUSALS[refusal]
    code, output, errors = run(manifest)
    assert (code, output) == (1, "")
    assert cause in errors


def test_a_flex_start_flavor_can_still_grow_from_zero():
    labels = {ACCELERATOR: "tpu-v6e-slice", f"{GKE}gke-flex-start": "true"}
    (flavor,), notes = convert(kueue("ResourceFlavor", "cheap", nodeLabels=labels))
    assert flavor["spec"]["provisioning"] == {"method": "PlaceholderPods"}
    assert "PlaceholderPods" in notes


def test_text_that_would_reorder_a_terminal_is_written_as_escapes():
    annotations = {"note": "a\u202eb\u2028c\x85d"}
    code, output, _ = run(jobset(replicated(), metadata={"name": "a", "annotations": annotations}))
    assert (code, output.isascii()) == (0, True)
    assert load(output)[0]["metadata"]["annotations"] == annotations


def test_every_refused_object_is_named():
    bad = [jobset(replicated(pods=3), metadata={"name": name}) for name in ("first", "second")]
    code, output, errors = run([bad[0], jobset(), bad[1]])
    assert (code, output) == (1, "")
    first, second = errors.splitlines()
    assert "JobSet first: " in first
    assert "JobSet second: " in second


def apply(sandbox, api, text):
    sandbox.kubectl("apply", "--validate=strict", "-n", api.namespace, "-f", "-", stdin=text)


def test_the_results_apply_and_run_on_the_hardware_that_was_asked_for(
    sandbox, api, fleet, controller
):
    fleet.add_pool("x0", "tpu7x", "2x2x2")
    fleet.add_pool("x1", "tpu7x", "2x2x2")
    fleet.add_pool("e", "v5e", "2x4")
    fleet.add_pool("p", "v5p", "2x2x2")
    fleet.add_pool("eight", "v6e", "2x4", chips_per_host=8)
    fleet.add_pool("whole", "v6e", "4x4", subslices=["2x4"])
    fleet.add_cpu_pool("cpu")
    api.create(queue())
    names = ["xpk", "indexed-job", "pathways", "exported", "subslice"]
    apply(sandbox, api, "---\n".join(run(case(name))[1] for name in names))

    expected = {
        "pretrain": ["x0", "x0", "x1", "x1"],
        "serve": ["e", "e"],
        "rl": ["cpu", "p", "p"],
        "tune": ["eight"],
        "half": ["whole", "whole"],
    }
    for name, pools in expected.items():
        assert held(wait_running(api, name))
        assert [pod["spec"]["nodeName"].split("-")[0] for pod in pods(api, name)] == pools

    assert pods(api, "pretrain")[3]["spec"]["hostname"] == "pretrain-slice-job-1-1"
    assert variables(pods(api, "serve")[1])["SLICEGATE_COORDINATOR"] == "serve-slice-0-0.serve"
    assert len(api.list("pods", api.get("services", "serve-svc")["spec"]["selector"])) == 2
    head, worker, _ = pods(api, "rl")
    assert worker["metadata"]["labels"]["jobset.sigs.k8s.io/coordinator"] == "rl-head-0-0.rl"
    fleet.exit_pod(head)
    wait_phase(api, "rl", "Succeeded")


def test_converted_quotas_apply_and_keep_a_closed_queue_closed(sandbox, api, controller):
    apply(sandbox, api, run(case("quotas"))[1])
    [job], _ = convert(jobset(metadata={"labels": {"kueue.x-k8s.io/queue-name": "closed"}}))
    api.create(job)
    wait_reason(api, "train", "NamespaceNotAllowed")
    api.wait("tpucohorts", "lab", lambda found: is_true(found, "Active"), "to be active")
