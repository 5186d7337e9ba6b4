"""Builders for Slicegate's objects, and the waits that most tests share."""

import json

import urllib3

from sandbox import condition, dig, phase, wait_until

API_VERSION = "slicegate.dev/v1alpha1"
STATE = "slicegate.dev/state"
CLAIM = "slicegate.dev/claim"


def resource(kind, name, **spec):
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name}, "spec": spec}


def template(container=None, **pod_spec):
    """Without a command, its pods only move through their statuses."""
    main = {"name": "train", "image": "example.com/train:1", **(container or {})}
    return {"spec": {"containers": [main], **pod_spec}}


def job(name, **spec):
    defaults = {"accelerator": "v5e", "topology": "2x4", "template": template()}
    merged = {key: value for key, value in (defaults | spec).items() if value is not None}
    return resource("TpuSliceJob", name, **merged)


def queue(name="default", chips=None, flavor="v5e", **spec):
    if chips is not None:
        spec["quotas"] = [{"flavor": flavor, "nominalQuota": chips}]
    if "quotas" not in spec:
        spec["unlimited"] = True
    return resource("TpuQueue", name, **{"namespaceSelector": {}, **spec})


def priority_class(name, value):
    return {
        "apiVersion": "scheduling.k8s.io/v1",
        "kind": "PriorityClass",
        "metadata": {"name": name},
        "value": value,
    }


def add_slices(api, fleet, *names, accelerator="v5e", topology="2x4", **options):
    """Free pools of the shape that `job` asks for by default: two hosts each."""
    for name in names:
        fleet.add_pool(name, accelerator, topology, **options)
    for name in names:
        wait_state(api, name, "free")


def status(api, name):
    return api.get("tsj", name).get("status", {})


def held(found):
    return [holding["name"] for holding in dig(found, "status", "slices", default=[])]


def causes(found):
    history = dig(found, "status", "history", default=[])
    return [attempt["cause"] for attempt in history if "cause" in attempt]


def wait_phase(api, name, wanted, attempt=None, **options):
    __tracebackhide__ = True

    def reached(found):
        return phase(found) == wanted and attempt in (None, found["status"]["attempt"])

    return api.wait("tsj", name, reached, f"to be {wanted} in attempt {attempt}", **options)


def wait_running(api, name, attempt=None, **options):
    __tracebackhide__ = True
    return wait_phase(api, name, "Running", attempt, **options)


def wait_reason(api, name, reason, text="", kind="Admitted", **options):
    """Returns the condition's message, once it has that reason and contains that text."""
    __tracebackhide__ = True

    def reached(found):
        current = condition(found, kind)
        return current.get("reason") == reason and text in current["message"]

    found = api.wait("tsj", name, reached, f"to have {kind} {reason} {text!r}", **options)
    return condition(found, kind)["message"]


def start(api, manifest):
    __tracebackhide__ = True
    return wait_running(api, api.create(manifest))


def pods(api, name, attempt=None):
    """By name, and so by slice and worker."""
    labels = {"slicegate.dev/job": name}
    if attempt:
        labels["slicegate.dev/attempt"] = str(attempt)
    return sorted(api.list("pods", labels), key=lambda pod: pod["metadata"]["name"])


def variables(pod):
    """The first container's plain values."""
    return {entry["name"]: entry.get("value", "") for entry in pod["spec"]["containers"][0]["env"]}


def states(api, pool):
    hosts = api.list("nodes", {"cloud.google.com/gke-nodepool": pool})
    return {host["metadata"]["labels"].get(STATE) for host in hosts}


def wait_state(api, pool, state):
    __tracebackhide__ = True
    wait_until(
        lambda: states(api, pool) == {state},
        f"the hosts of {pool} to be {state}",
        explain=lambda: str(states(api, pool)),
    )


def report(pod, url=None, **body):
    """Posts progress as that worker would, and returns the HTTP status."""
    env = variables(pod)
    headers = {"Authorization": f"Bearer {env['SLICEGATE_TOKEN']}"}
    with urllib3.PoolManager(retries=False, timeout=10) as http:
        target = url or env["SLICEGATE_PROGRESS_URL"]
        return http.request("POST", target, body=json.dumps(body), headers=headers).status
