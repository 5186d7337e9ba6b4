"""Pools that have no nodes until a job asks for them."""

import pytest
from kit import (
    add_slices,
    held,
    job,
    pods,
    priority_class,
    start,
    status,
    wait_phase,
    wait_reason,
    wait_running,
    wait_state,
)
from provisioning import CONSUME, PLACEHOLDER, REQUESTS, either_method, offer

from sandbox import condition, is_true, stays, wait_until

pytestmark = pytest.mark.usefixtures("controller")


def capacity_requests(api):
    return api.list(REQUESTS) + api.list("podtemplates") + api.list("pods", PLACEHOLDER)


def wait_no_requests(api):
    wait_until(lambda: not capacity_requests(api), "nothing to be left behind")


def test_a_one_slice_job_consumes_its_own_request(api, fleet, sandbox):
    offer(api, fleet, "request", "a", in_stock=False)
    api.create(job("train", maxRunSeconds=7200))
    wait_reason(api, "train", "Provisioning", "ResourcePoolExhausted")
    (request,) = api.list(REQUESTS)
    assert request["spec"]["parameters"] == {"maxRunDurationSeconds": "7200"}
    assert request["spec"]["podSets"][0]["count"] == 2
    assert not api.list("pods") + api.list("jobsets")
    api.wait("tq", "default", lambda found: found["status"]["usage"][0]["chips"] == 8)

    sandbox.autoscaler.restock("a")
    wait_running(api, "train")
    for pod in pods(api, "train"):
        assert pod["metadata"]["annotations"][CONSUME] == request["metadata"]["name"]
        fleet.exit_pod(pod)
    wait_phase(api, "train", "Succeeded")
    wait_no_requests(api)


@either_method
def test_several_slices_are_kept_until_all_have_come(api, fleet, sandbox, controller, method):
    offer(api, fleet, method, "a", "b", in_stock=False)
    api.create(job("train", slices=2))
    api.wait_count("pods", 4, labels=PLACEHOLDER)
    sandbox.autoscaler.restock("a")
    wait_reason(api, "train", "Provisioning", "has 1 of 2")
    assert status(api, "train")["reservation"]["slices"] == ["a"]
    wait_state(api, "a", "claimed")

    asked = {order["metadata"]["uid"] for order in capacity_requests(api)}
    controller.restart(kill=True)
    api.create(job("other"))
    wait_reason(api, "other", "Provisioning", "has 0 of 1")
    api.delete("tsj", "other")
    assert not api.list("jobsets")
    wait_until(
        lambda: {order["metadata"]["uid"] for order in capacity_requests(api)} == asked,
        "no new orders",
    )

    sandbox.autoscaler.restock("b")
    assert held(wait_running(api, "train", 1)) == ["a", "b"]
    assert not api.list("pods", PLACEHOLDER)
    assert CONSUME not in pods(api, "train")[0]["metadata"]["annotations"]
    api.delete("tsj", "train")
    wait_no_requests(api)


@either_method
def test_it_asks_only_for_what_is_missing_and_again_after_a_loss(api, fleet, faults, method):
    offer(api, fleet, method, "b", "c")
    add_slices(api, fleet, "a", capacity="queued" if method == "request" else "spot")
    first = held(start(api, job("train", slices=2)))
    assert len(api.list("nodes")) == 4

    faults.lose_chips("a")
    again = held(wait_running(api, "train", 2))
    assert (sorted(again), again[1]) == (["b", "c"], first[1])


@either_method
def test_after_its_timeout_it_withdraws_and_takes_the_next_flavor(api, fleet, method):
    offer(api, fleet, method, "a", flavors=("new", "v5e"), timeout=2, in_stock=False)
    add_slices(api, fleet, "spare")
    assert start(api, job("impatient"))["status"]["flavor"] == "v5e", "free slices come first"
    api.delete("tsj", "impatient")
    wait_state(api, "spare", "free")

    seen = api.record("tsj")
    assert start(api, job("train", flavors=["new", "v5e"]))["status"]["flavor"] == "v5e"
    seen.wait(
        lambda event: condition(event.object, "Admitted")["reason"] == "Provisioning", "a try"
    )
    wait_no_requests(api)
    assert "gke-queued" not in str(pods(api, "train")[0]["spec"])


def test_on_its_last_flavor_it_outwaits_the_timeout_and_asks_again_after_a_failure(
    api, fleet, sandbox
):
    offer(api, fleet, "request", "a", timeout=1, in_stock=False)
    api.create(job("train"))
    (request,) = api.wait_count(REQUESTS, 1)
    stays(lambda: api.find(REQUESTS, request), "the request stands", 2.5)

    sandbox.autoscaler.fail_request(request)
    wait_reason(api, "train", "Provisioning", "asks again at")
    api.wait_gone(REQUESTS, request)
    sandbox.autoscaler.restock("a")
    wait_running(api, "train")


def test_an_expired_booking_matters_only_if_its_slice_has_gone(api, fleet, sandbox, faults):
    offer(api, fleet, "request", "a", "b", in_stock=False)
    sandbox.autoscaler.restock("a")
    api.create(job("train", slices=2))
    wait_reason(api, "train", "Provisioning", "has 1 of 2")
    (booked,) = api.wait_count(REQUESTS, 1, lambda request: is_true(request, "Provisioned"))
    api.wait_count("pods", 2, lambda pod: "nodeName" in pod["spec"], PLACEHOLDER)
    sandbox.autoscaler.expire_booking(booked)
    stays(lambda: api.find(REQUESTS, booked), "placeholders keep the slice", 2)

    faults.delete("a")
    wait_reason(api, "train", "Provisioning", "lost its booking")
    api.wait_gone(REQUESTS, booked)


@pytest.mark.parametrize("ending", ["suspend", "delete", "preempt"])
def test_a_job_that_stops_waiting_leaves_nothing_behind(api, fleet, sandbox, ending):
    offer(api, fleet, "request", "a", "b", chips=16, in_stock=False)
    sandbox.autoscaler.restock("a")
    api.create(job("train", slices=2))
    wait_reason(api, "train", "Provisioning", "has 1 of 2")
    if ending == "suspend":
        api.patch("tsj", "train", {"spec": {"suspend": True}})
    elif ending == "delete":
        api.delete("tsj", "train")
    else:
        add_slices(api, fleet, "other", topology="4x4", capacity="flex")
        api.create(priority_class("high", 10))
        start(api, job("urgent", topology="4x4", priorityClassName="high"))
    wait_no_requests(api)
    wait_state(api, "a", "free")
    assert "scale-down" not in str(api.get("nodes", "a-0")["metadata"]["annotations"])


def test_an_urgent_job_takes_over_the_quota_of_one_that_only_waits(api, fleet, sandbox):
    offer(api, fleet, "request", "a", chips=8, in_stock=False)
    api.create(priority_class("high", 10))
    api.create(job("train"))
    (request,) = api.wait_count(REQUESTS, 1)
    api.create(job("urgent", priorityClassName="high"))
    wait_reason(api, "train", "WaitingForQuota", "reserved for")
    api.wait_gone(REQUESTS, request)

    sandbox.autoscaler.restock("a")
    wait_running(api, "urgent")


def test_nothing_is_bought_for_a_job_that_could_not_run(api, fleet):
    offer(api, fleet, "request", "a", chips=8)
    seen = api.record(REQUESTS)
    api.create(job("typo", template={"spec": {"containers": [{"name": "a", "imag": "b"}]}}))
    api.create(job("large", slices=2))
    api.create(job("odd", topology="4x4"))
    wait_reason(api, "typo", "NotAccepted")
    wait_reason(api, "large", "ExceedsQuota")
    wait_reason(api, "odd", "NoMatchingSlices")
    assert not seen.events


def test_without_the_api_the_flavor_says_so_and_all_else_works(api, fleet, sandbox, controller):
    sandbox.set_provisioning_api(False)
    offer(api, fleet, "request", flavors=("new", "v5e"))
    flavor = api.wait("tpuflavors", "new", lambda found: not is_true(found, "Active"))
    assert "ProvisioningRequest API" in condition(flavor, "Active")["message"]
    api.create(job("train"))
    wait_reason(api, "train", "NoMatchingSlices", "flavor new cannot provision")

    add_slices(api, fleet, "spare", topology="4x4")
    start(api, job("other", topology="4x4"))
    assert controller.ready()
    sandbox.set_provisioning_api(True)
    wait_reason(api, "train", "Provisioning", timeout=60)
