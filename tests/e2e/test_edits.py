"""Edits of a job or its flavor at a bad moment."""

import pytest
from attempts import crash, stays_in
from kit import (
    add_slices,
    held,
    job,
    pods,
    queue,
    report,
    start,
    status,
    template,
    variables,
    wait_phase,
    wait_running,
)
from plugin import plugin_for
from provisioning import REQUESTS, offer
from queueing import edit

from sandbox import name_of
from sandbox.webhook import webhook

pytestmark = pytest.mark.usefixtures("controller")

ZONE = "topology.kubernetes.io/zone"


@pytest.mark.parametrize(
    ("kind", "name", "spec", "wanted"),
    [
        ("tsj", "train", {"topology": "2x4", "slices": 2}, "2x4"),
        ("tsj", "train", {"template": template(nodeSelector={ZONE: "far-a"})}, "far-a"),
        ("tpuflavors", "new", {"nodeLabels": {ZONE: "far-a"}}, "far-a"),
    ],
    ids=["as many chips in another shape", "template", "flavor"],
)
def test_requests_follow_an_edit(api, fleet, kind, name, spec, wanted):
    offer(api, fleet, "request")
    edit(api, "tpuflavors", "new", provisioning={"topologies": None})
    api.create(job("train", topology="4x4"))
    (old,) = api.wait_count(REQUESTS, 1)
    edit(api, kind, name, **spec)
    api.wait_gone(REQUESTS, old)
    count = spec.get("slices", 1)
    api.wait_count(
        "podtemplates", count, lambda t: wanted in t["template"]["spec"]["nodeSelector"].values()
    )
    api.wait_count(REQUESTS, count)


def test_a_request_keeps_its_place_through_an_edit_that_does_not_concern_it(api, fleet, sandbox):
    offer(api, fleet, "request", "a", in_stock=False)
    api.create(job("train"))
    (request,) = api.wait_count(REQUESTS, 1)
    edit(api, "tpuflavors", "new", pricePerChipHour="1")
    edit(api, "tsj", "train", template=template({"image": "example.com/train:2"}))
    api.wait("tsj", "train", lambda found: found["status"]["observedGeneration"] == 2)
    sandbox.autoscaler.restock("a")
    wait_running(api, "train")
    assert list(map(name_of, api.list(REQUESTS))) == [name_of(request)]


def head(**options):
    return [{"name": "head", "template": template(), **options}]


@pytest.mark.parametrize(
    "before", [None, head(), head(pods=3, leader=True)], ids=["added", "promoted", "shrunk"]
)
def test_companions_may_change_between_the_claim_and_the_jobset(api, fleet, sandbox, before):
    fleet.add_cpu_pool("cpu")
    add_slices(api, fleet, "a")
    api.create(queue())
    patch = [{"op": "remove", "path": "/nothing"}]  # fails the creation
    with webhook(sandbox.control_plane, api.namespace, "jobsets", lambda _: patch):
        api.wait("mutatingwebhookconfigurations", f"{api.namespace}-jobsets")
        api.create(job("train", companions=before))
        api.wait("tsj", "train", lambda found: "cannot be created yet" in str(found["status"]))
        edit(api, "tsj", "train", companions=head(leader=True))
        api.wait("tsj", "train", lambda found: found["status"]["observedGeneration"] == 2)
        patch.clear()
        attempt = wait_running(api, "train")["status"]["attempt"]

    leader, *workers = pods(api, "train")
    for worker in workers:
        fleet.exit_pod(worker)
    stays_in(api, "train", "Running", attempt)
    fleet.exit_pod(leader)
    assert wait_phase(api, "train", "Succeeded")["status"]["disruptions"] == 0


def test_a_checkpoint_is_resumed_only_under_its_own_directory(api, fleet):
    add_slices(api, fleet, "a")
    api.create(queue())
    start(api, job("train", checkpoint={"dir": "gs://b/run"}))

    def restart():
        attempt = status(api, "train")["attempt"] + 1
        edit(api, "tsj", "train", restartRequest=str(attempt))
        wait_running(api, "train", attempt)
        return variables(pods(api, "train", attempt)[0]).get("SLICEGATE_RESUME_FROM", "")

    edit(api, "tsj", "train", checkpoint={"dir": "gs://b/ru"})
    assert report(pods(api, "train")[0], checkpoint="gs://b/run/7") < 300
    assert [restart(), restart()] == ["", ""]
    edit(api, "tsj", "train", checkpoint={"dir": "gs://b/run/"})
    assert restart() == "gs://b/run/7"

    edit(api, "tsj", "train", checkpoint={"dir": "gs://b/next"})
    assert restart() == ""
    assert report(pods(api, "train", 5)[0], checkpoint="/elsewhere/1") < 300
    crash(api, fleet, "train")
    wait_running(api, "train", 6)
    assert variables(pods(api, "train", 6)[0])["SLICEGATE_RESUME_FROM"] == "/elsewhere/1"


def test_usage_stays_on_the_bill_of_the_queue_that_it_was_in(api, fleet, sandbox, namespace):
    add_slices(api, fleet, "a")
    api.apply([queue("first"), queue("second")])
    tpu = plugin_for(sandbox, namespace)

    def bills():
        return {row["queue"]: row["chipHours"] for row in tpu.json("usage")["items"]}

    start(api, job("train", queue="first"))
    stays_in(api, "train", "Running", 1)
    tpu("suspend train --wait")
    before = bills()
    assert before["first"] > 0
    edit(api, "tsj", "train", queue="second")
    api.wait("tsj", "train", lambda found: found["status"]["queue"] == "second")
    assert bills() == before | {"second": 0}

    tpu("resume train --wait")
    assert held(api.get("tsj", "train")) == ["a"]
    stays_in(api, "train", "Running", 2)
    after = bills()
    assert (after["first"], after["second"] > 0) == (before["first"], True)
    assert tpu.json("usage")["total"]["jobs"] == 1
