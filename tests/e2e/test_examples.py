"""Every example runs, and every manifest in the manual is valid."""

import re
import textwrap

import pytest
from kit import pods, variables, wait_phase, wait_running

from sandbox import REPOSITORY, dig, load, name_of

EXAMPLES = REPOSITORY / "examples"
TPU = "google.com/tpu"
POLICY = {"cloud.google.com/placement-policy-name": "POLICY"}

# The accelerator and topology of each example's slices, and how many workers it has.
JOBS = {
    "jax": ("v5e", "2x4", 4),
    "maxtext.yaml": ("v6e", "4x4", 8),
    "pathways.yaml": ("v6e", "4x4", 8),
    "pytorch-xla.yaml": ("v5e", "4x4", 4),
    "ray.yaml": ("v6e", "4x4", 4),
    "tpu7x.yaml": ("tpu7x", "2x2x2", 2),
}


@pytest.fixture
def apply(sandbox, namespace):
    """As a user would. Returns the jobs in it, as written."""

    def run(example):
        source = ["-k" if (EXAMPLES / example).is_dir() else "-f", str(EXAMPLES / example)]
        applied = sandbox.kubectl("apply", "-n", namespace, *source, "-o", "yaml").stdout
        (listing,) = load(applied)
        return [obj for obj in listing.get("items", [listing]) if obj["kind"] == "TpuSliceJob"]

    return run


def contains(whole, part):
    """All of `part` is in `whole`, in the same order. Lists may have gained other items."""
    if isinstance(part, dict):
        return all(key in whole and contains(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        rest = iter(whole)
        return all(any(contains(candidate, item) for candidate in rest) for item in part)
    return str(whole) == str(part)


def all_containers(pod):
    return pod["spec"].get("initContainers", []) + pod["spec"]["containers"]


def chips(pod):
    return sum(int(dig(c, "resources", "limits", TPU, default=0)) for c in all_containers(pod))


def assert_references_resolve(container):
    """The kubelet leaves $(NAME) as it is unless NAME is defined, and defined earlier."""
    defined = set()
    for entry in container.get("env", []):
        assert set(re.findall(r"\$\((\w+)\)", entry.get("value", ""))) <= defined, entry
        defined.add(entry["name"])
    words = " ".join(container.get("command", []) + container.get("args", []))
    assert set(re.findall(r"\$\((\w+)\)", words)) <= defined, container["name"]


def test_no_example_is_left_out():
    elsewhere = {
        "demo",
        "xpk",
        "minimal.yaml",
        "quota.yaml",
        "server.yaml",
        "server-groups.yaml",
        "ray-cluster.yaml",
    }
    assert {path.name for path in EXAMPLES.iterdir()} == JOBS.keys() | elsewhere


def test_the_minimal_job_greets_from_every_host(api, fleet, controller, apply):
    fleet.add_pool("a", "v5e", "4x4")
    apply("quota.yaml")
    apply("minimal.yaml")
    wait_phase(api, "hello", "Succeeded")
    assert [api.logs(pod) for pod in pods(api, "hello")] == [f"worker {i} of 4\n" for i in range(4)]


@pytest.mark.parametrize("example", JOBS)
def test_an_example_runs_with_its_templates_intact(api, fleet, controller, apply, example):
    accelerator, topology, worker_count = JOBS[example]
    fleet.behave(status_only=True)
    fleet.add_cpu_pool("cpu")
    for name in "ab":
        fleet.add_pool(name, accelerator, topology, labels=POLICY)
    apply("quota.yaml")
    (job,) = apply(example)
    wait_running(api, job)

    running = pods(api, name_of(job))
    workers = [pod for pod in running if chips(pod)]
    heads = [pod for pod in running if not chips(pod)]
    assert [chips(pod) for pod in workers] == [4] * worker_count
    for pod in workers:
        assert contains(pod, job["spec"]["template"])
    for head, companion in zip(heads, job["spec"].get("companions", []), strict=True):
        assert contains(head, companion["template"])
        assert head["spec"]["nodeName"] == "cpu-0"
        assert all("running" in c["state"] for c in head["status"].get("initContainerStatuses", []))
        address = f"{head['spec']['hostname']}.{head['spec']['subdomain']}"
        assert {variables(pod)["SLICEGATE_COORDINATOR"] for pod in running} == {address}
    for pod in running:
        for container in all_containers(pod):
            assert_references_resolve(container)

    for pod in heads or workers:
        fleet.exit_pod(pod)
    wait_phase(api, job, "Succeeded")


def manifests_in_the_manual():
    for page in sorted([*REPOSITORY.glob("README.md"), *REPOSITORY.glob("docs/*.md")]):
        text = page.read_text()
        for block in re.finditer(r"^ *```yaml\n(.*?)^ *```", text, re.M | re.S):
            line = text.count("\n", 0, block.start()) + 1
            yield f"{page.relative_to(REPOSITORY)}:{line}", textwrap.dedent(block[1])


def test_the_api_server_accepts_every_manifest_in_the_manual(api):
    """The schema does not look into pod templates, so those are tried as PodTemplates."""
    blocks = dict(manifests_in_the_manual())
    assert blocks
    refused = []
    for place, text in blocks.items():
        try:
            for obj in load(text):
                obj["metadata"].pop("namespace", None)
                for candidate in [obj, *pod_templates(obj)]:
                    api.create(candidate, dry_run=True)
        except Exception as error:
            refused.append(f"{place}: {error!r}")
    assert not refused, "\n".join(refused)


def pod_templates(obj):
    if obj["kind"] != "TpuSliceJob":
        return []
    head = {"apiVersion": "v1", "kind": "PodTemplate", "metadata": {"name": "template"}}
    parts = [obj["spec"], *obj["spec"].get("companions", [])]
    return [head | {"template": part["template"]} for part in parts]
