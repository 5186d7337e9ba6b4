"""Users' own JobSets, Jobs and pods, and the fixtures of a managed namespace."""

import pytest
from kit import add_slices, queue
from queueing import TPU

from sandbox import ApiError, condition, dig, name_of, phase, wait_until
from sandbox.policies import manage

GATE = {"name": "slicegate.dev/admission"}
OPTIONS = "slicegate.dev/options"
POOL = "cloud.google.com/gke-nodepool"
EXCLUSIVE = {"alpha.jobset.sigs.k8s.io/exclusive-topology": POOL}
ACCELERATOR = "cloud.google.com/gke-tpu-accelerator"
TOPOLOGY = "cloud.google.com/gke-tpu-topology"


def pod_spec(topology="2x4", chips=4, **more):
    """Without a topology it runs on CPUs."""
    container = {"name": "train", "image": "example.com/train:1"}
    spec = {"restartPolicy": "Never", "containers": [container]}
    if topology:
        container["resources"] = {"limits": {TPU: chips}}
        spec["nodeSelector"] = {ACCELERATOR: "tpu-v5-lite-podslice", TOPOLOGY: topology}
        spec["tolerations"] = [{"key": TPU, "operator": "Exists"}]
    return spec | more


def job_spec(pods=2, pod=None, **more):
    counts = {"parallelism": pods, "completions": pods, "completionMode": "Indexed"}
    return counts | {"backoffLimit": 0, "template": {"spec": pod or pod_spec()}} | more


def role(name="slice", replicas=1, spec=None, **more):
    return {"name": name, "replicas": replicas, "template": {"spec": spec or job_spec()}, **more}


def cpu_role(name, **more):
    return role(name, spec=job_spec(1, pod_spec(None)), **more)


def manifest(api_version, kind, name, spec, labels=None, annotations=None):
    metadata = {"name": name, "labels": labels or {}, "annotations": annotations or {}}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}


def jobset(name, *roles, labels=None, annotations=None, **spec):
    spec["replicatedJobs"] = list(roles or [role()])
    return manifest("jobset.x-k8s.io/v1alpha2", "JobSet", name, spec, labels, annotations)


def batch_job(name, spec=None, **metadata):
    return manifest("batch/v1", "Job", name, spec or job_spec(), **metadata)


def bare_pod(name, spec=None, **metadata):
    return manifest("v1", "Pod", name, spec or pod_spec("2x2"), **metadata)


def add_budget(api, selector, **limit):
    """Returns once Kubernetes has worked out its status."""
    spec = {"selector": {"matchLabels": selector}, **limit}
    api.create(manifest("policy/v1", "PodDisruptionBudget", "budget", spec))
    api.wait("poddisruptionbudgets", "budget", lambda found: dig(found, "status", "desiredHealthy"))


def is_gated(pod):
    return GATE in pod["spec"].get("schedulingGates", [])


def refusal(act, *arguments, **options):
    """The server's words, or None if it agrees."""
    try:
        act(*arguments, **options)
    except ApiError as error:
        return str(error)
    return None


@pytest.fixture(autouse=True)
def managed(api, fleet, controller):
    """Two slices of two hosts, a CPU host and a queue."""
    fleet.add_cpu_pool("cpu")
    api.create(queue())
    manage(api)
    add_slices(api, fleet, "a", "b")


def live_pods(api):
    return [
        pod
        for pod in sorted(api.list("pods"), key=name_of)
        if phase(pod) == "Running" and "deletionTimestamp" not in pod["metadata"]
    ]


def wait_condition(api, kind, name, wanted):
    __tracebackhide__ = True
    found = api.wait(kind, name, lambda obj: condition(obj, wanted).get("status") == "True", wanted)
    return condition(found, wanted)


def wait_suspended(api, kind, name):
    __tracebackhide__ = True
    api.wait(kind, name, lambda found: dig(found, "spec", "suspend"), "to be suspended")


def wait_event(api, kind, name, reason):
    """Returns the message of an Event on the user's own object."""
    __tracebackhide__ = True
    fields = f"involvedObject.kind={kind},involvedObject.name={name},reason={reason}"
    return wait_until(lambda: api.list("events", fields=fields), f"the Event {reason}")[0][
        "message"
    ]
