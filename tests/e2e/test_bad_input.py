"""A mistake is named within seconds, costs nobody a slice, and can be mended in place."""

import time

import pytest
from attempts import assert_names
from kit import (
    add_slices,
    held,
    job,
    priority_class,
    queue,
    start,
    status,
    template,
    wait_reason,
    wait_running,
    wait_state,
)
from queueing import (
    POD_SECURITY,
    asking,
    assert_falls_quiet,
    edit,
    label,
    limit_namespace,
    submit,
    wait_usage,
)

from sandbox import ApiError, condition, stays


@pytest.fixture(autouse=True)
def cluster(api, fleet, controller):
    add_slices(api, fleet, "a")
    api.create(queue(chips=64))


def assert_refused(api, reason, mistakes):
    """Each mistake is a job's spec, and what its message must mention."""
    for name, (spec, _) in mistakes.items():
        api.create(job(name, **spec))
    for name, (spec, facts) in mistakes.items():
        message = wait_reason(api, name, reason, kind="Accepted")
        assert_names(message, *facts)
        assert "replicatedJobs" not in message, "the user wrote no such field"
        wait_reason(api, name, "Suspended" if spec.get("suspend") else "NotAccepted")
        assert not held(api.get("tsj", name))


def dry_runs(api):
    """How many the API server has answered."""
    lines = api.transport.send("GET", "/metrics").data.decode().splitlines()
    counters = [line for line in lines if line.startswith("apiserver_request_total{")]
    return sum(int(line.split()[-1]) for line in counters if 'dry_run="All"' in line)


def test_an_impossible_shape_names_the_field_and_what_would_be_right(api):
    other_topology = template(nodeSelector={"cloud.google.com/gke-tpu-topology": "4x4"})
    mistakes = {
        "odd": ({"topology": "3x5"}, ["spec.topology", "3x5", "4x4"]),
        "five-hosts": ({"topology": "4x5"}, ["spec.topology", "4x4"]),
        "flat": ({"accelerator": "v5p", "topology": "4x4"}, ["spec.topology", "2x2x4"]),
        "shapeless": ({"topology": None}, ["spec.topology", "required", "2x4"]),
        "unknown": ({"accelerator": "h100"}, ["spec.accelerator", "h100", "v5e"]),
        "no-size": ({"accelerator": "v5litepod-12", "topology": None}, ["spec.accelerator"]),
        "at-odds": ({"accelerator": "v5litepod-16"}, ["spec.topology", "16", "use 4x4"]),
        "half-host": ({"template": asking(2)}, ["google.com/tpu", "has 4"]),
        "two-hosts": ({"topology": "4x4", "template": asking(8)}, ["google.com/tpu", "has 4"]),
        "multislice": ({"topology": "2x2", "slices": 2}, ["spec.slices", "multi-host"]),
        "selector": ({"template": other_topology}, ["nodeSelector", "4x4", "2x4"]),
    }
    assert_refused(api, "InvalidShape", mistakes)
    with pytest.raises(ApiError, match=r"spec\.slices"):
        api.create(job("none", slices=0))
    wait_usage(api, "default", 0)

    edit(api, "tsj", "odd", topology="2x4")
    assert condition(wait_running(api, "odd"), "Accepted")["status"] == "True"


def test_a_malformed_template_is_named_and_stops_nobody_else(api):
    script = {"args": ["x" * 300_000]}
    mistakes = {
        "node": ({"template": template(nodeName="a-0")}, ["spec.template.spec.nodeName"]),
        "host": ({"template": template(hostname="me")}, ["spec.template.spec.hostname"]),
        "domain": ({"template": template(subdomain="us")}, ["spec.template.spec.subdomain"]),
        "retry": ({"template": template(restartPolicy="OnFailure")}, ["restartPolicy", "Never"]),
        "empty": ({"template": {"spec": {}}}, ["containers"]),
        "no-list": ({"template": {"spec": {"containers": "train"}}}, ["containers"]),
        "env-map": ({"template": template({"env": {"A": "b"}})}, ["containers[0].env"]),
        "amount": ({"template": asking("four")}, ["containers[0]", "google.com/tpu"]),
        "fraction": ({"template": asking("500m")}, ["google.com/tpu", "whole"]),
        "ours": ({"template": template(nodeSelector={"slicegate.dev/claim": "x"})}, ["claim"]),
        "vast": ({"template": template(script)}, ["limit is 262144"]),
    }
    assert_refused(api, "InvalidTemplate", mistakes)
    start(api, job("sound"))


def test_a_typing_error_shows_while_the_job_waits_or_is_suspended(api):
    start(api, job("first"))
    misspelt = template({"comand": ["train"]})
    unmounted = template({"volumeMounts": [{"name": "data", "mountPath": "/data"}]})
    mistakes = {
        "waiting": ({"template": misspelt}, ["spec.template.spec.containers[0].comand"]),
        "paused": ({"template": misspelt, "suspend": True}, ["containers[0].comand"]),
        "lost": ({"template": template(nodeSelecter={}), "queue": "nope"}, ["nodeSelecter"]),
        "number": ({"template": template({"env": [{"name": "A", "value": 1}]})}, ["value"]),
        "imageless": ({"template": template({"image": None})}, ["image"]),
        "unmounted": ({"template": unmounted}, ["volumeMounts[0]", "data"]),
    }
    assert_refused(api, "InvalidTemplate", mistakes)
    before = dry_runs(api)
    assert_falls_quiet(api, "tsj", "events")
    assert dry_runs(api) == before

    edit(api, "tsj", "waiting", template=template())
    wait_reason(api, "waiting", "WaitingForSlices")
    api.delete("tsj", "first")
    wait_running(api, "waiting", attempt=1)


@pytest.mark.parametrize(
    ("mistake", "field"),
    [({"comand": ["train"]}, "comand"), ({"ports": [{"containerPort": 0}]}, "containerPort")],
)
def test_a_typing_error_gives_back_slices_that_were_free_at_once(api, mistake, field):
    seen = api.record("tsj")
    submit(api, job("train", template=template(mistake)), "InvalidTemplate", field, "Accepted")
    reasons = {condition(event.object, "Accepted").get("reason") for event in seen.events}
    assert "CreateRefused" not in reasons
    wait_reason(api, "train", "NotAccepted")
    wait_state(api, "a", "free")
    assert not api.list("jobsets")

    edit(api, "tsj", "train", template=template())
    assert wait_running(api, "train")["status"]["restarts"] == 0


def test_a_missing_priority_class_or_queue_is_awaited(api):
    mistakes = {
        "own": ({"priorityClassName": "rush", "queue": "new"}, ["spec.priorityClassName", "rush"]),
        "pods": ({"template": template(priorityClassName="rsuh")}, ["spec.template.spec", "rsuh"]),
    }
    assert_refused(api, "PriorityClassNotFound", mistakes)
    api.create(priority_class("rush", 100))
    wait_reason(api, "own", "QueueNotFound", '"new"')
    api.create(queue("new"))
    wait_running(api, "own")


def test_an_object_that_has_the_jobs_name_is_never_touched(api):
    batch = {"suspend": True, "template": template(restartPolicy="Never")}
    replicated = [{"name": "w", "template": {"spec": {"template": batch["template"]}}}]
    jobset = {"suspend": True, "replicatedJobs": replicated, "network": {"subdomain": "theirs"}}
    clashes = {
        "one": ("v1", "Service", "one", {"clusterIP": "None"}),
        "two": ("batch/v1", "Job", "two-slice-0", batch),
        "three": ("jobset.x-k8s.io/v1alpha2", "JobSet", "three", jobset),
    }
    for name, (version, kind, taken, spec) in clashes.items():
        metadata = {"name": taken}
        made = api.create({"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec})
        submit(api, job(name), "NameConflict", f"{kind} named {taken}", "Accepted")
        api.delete("tsj", name)
        api.wait_gone("tsj", name)
        submit(api, job(name), "NameConflict", kind="Accepted")
        found = api.get(kind, taken)
        assert (found["metadata"]["uid"], found["spec"]) == (made["metadata"]["uid"], made["spec"])

        api.delete(kind, taken)
        wait_running(api, name)
        api.delete("tsj", name)


def test_a_waiting_job_learns_that_its_pods_would_be_refused(api, sandbox):
    start(api, job("first"))
    strict = sandbox.create_namespace(labels={POD_SECURITY: "restricted"})
    full = sandbox.create_namespace()
    limit_namespace(full, {"pods": "0"})
    submit(strict, job("train"), "CreateRefused", "PodSecurity", "Accepted")
    submit(full, job("train"), "CreateRefused", "exceeded quota: cap", "Accepted")
    nobody = template(serviceAccountName="trainer")
    submit(api, job("train", template=nobody), "CreateRefused", "trainer", "Accepted")
    before, since = dry_runs(api), time.monotonic()
    stays(lambda: dry_runs(api) - before <= 6 * (1 + time.monotonic() - since), "it is paced", 1)

    label(api, "namespaces", strict.namespace, {POD_SECURITY: None})
    limit_namespace(full, {"pods": "2"})
    sandbox.service_account(api.namespace, "trainer")
    for tenant in (strict, full, api):
        wait_reason(tenant, "train", "WaitingForSlices", timeout=60)


def test_a_refused_job_gets_no_jobset_though_one_like_it_has_passed(api, fleet):
    add_slices(api, fleet, "b")
    start(api, job("first"))
    limit_namespace(api, {"pods": "2"})
    api.wait("resourcequotas", "cap", lambda found: found["status"].get("used") == {"pods": "2"})
    made = api.record("jobsets")
    submit(api, job("second"), "CreateRefused", "exceeded quota", "Accepted")
    wait_reason(api, "second", "NotAccepted")
    wait_state(api, "b", "free")
    assert not status(api, "second").get("attempt")
    assert "second" not in {event.object["metadata"]["name"] for event in made.events}


def test_a_job_whose_pods_are_refused_gives_its_slices_back_and_recovers(api, fleet, sandbox):
    add_slices(api, fleet, "b")
    strict = sandbox.create_namespace(labels={POD_SECURITY: "restricted"})
    short = sandbox.create_namespace()
    limit_namespace(short, {"pods": "1"})
    refusals = {strict: "PodSecurity", short: "exceeded quota"}
    for tenant in refusals:
        tenant.create(job("train"))
    for tenant, refusal in refusals.items():
        wait_reason(tenant, "train", "CreateRefused", refusal, "Accepted")
        wait_reason(tenant, "train", "NotAccepted")
        assert status(tenant, "train")["phase"] == "Queued"
    start(api, job("sound", slices=2))
    assert not short.list("pods")

    label(api, "namespaces", strict.namespace, {POD_SECURITY: None})
    limit_namespace(short, {"pods": "2"})
    api.delete("tsj", "sound")
    for tenant in refusals:
        assert wait_running(tenant, "train", timeout=60)["status"]["restarts"] == 0
