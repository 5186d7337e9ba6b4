"""The simulated autoscaler and sub-slice labels, without the controller."""

import shlex
from collections import defaultdict

import pytest

from sandbox import ApiError, SandboxError, condition, is_true, name_of, stays
from sandbox.cli.commands import execute

GKE = "cloud.google.com/"
POOL = f"{GKE}gke-nodepool"
V5E_2X4 = {f"{GKE}gke-tpu-accelerator": "tpu-v5-lite-podslice", f"{GKE}gke-tpu-topology": "2x4"}
BOOKING = "autoscaling.gke.io/provisioning-request"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def pod_spec(**more):
    return {
        "nodeSelector": V5E_2X4,
        "tolerations": [{"operator": "Exists", "effect": "NoSchedule"}],
        "containers": [{"name": "c", "image": "c", "resources": {"limits": {"google.com/tpu": 4}}}],
    } | more


def create_pod(api, name, labels=None, **spec):
    metadata = {"name": name, "labels": labels or {}}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod_spec(**spec)}
    return api.create(pod)


def create_in_group(api, group, index):
    """A group wants a pool to itself."""

    def term(operator):
        rule = {"key": "group", "operator": operator, "values": [group]}
        return {REQUIRED: [{"topologyKey": POOL, "labelSelector": {"matchExpressions": [rule]}}]}

    affinity = {"podAffinity": term("In"), "podAntiAffinity": term("NotIn")}
    return create_pod(api, f"{group}-{index}", {"group": group}, affinity=affinity)


def create_request(api, name="r", template="t", pod_sets=1, count=2, **parameters):
    api.apply(
        {
            "apiVersion": "v1",
            "kind": "PodTemplate",
            "metadata": {"name": "t"},
            "template": {"spec": pod_spec()},
        }
    )
    spec = {
        "provisioningClassName": "queued-provisioning.gke.io",
        "podSets": [{"count": count, "podTemplateRef": {"name": template}}] * pod_sets,
        "parameters": parameters,
    }
    kind = {"apiVersion": "autoscaling.x-k8s.io/v1", "kind": "ProvisioningRequest"}
    return api.create(kind | {"metadata": {"name": name}, "spec": spec})


def wait_condition(api, request, kind, reason):
    return api.wait(
        "provreq", request, lambda r: condition(r, kind).get("reason") == reason, reason
    )


def provisioned(api, name="r", **parameters):
    """Returns once its nodes have come too."""
    request = create_request(api, name, **parameters)
    request = wait_condition(api, request, "Provisioned", "Provisioned")
    booking = request["status"]["provisioningClassDetails"]["ResizeRequestName"]
    api.wait_count("nodes", 2, labels={BOOKING: booking})
    return request


def node_names(api):
    return sorted(map(name_of, api.list("nodes")))


def bound(pod):
    return "nodeName" in pod["spec"]


def test_each_group_of_pods_gets_one_pool_and_idle_pools_go(sandbox, api, fleet):
    for name in "abc":
        fleet.add_scalable_pool(name, "v5e", "2x4", delay=0.3)
    for group, index in [("x", 0), ("y", 0), ("x", 1)]:
        create_in_group(api, group, index)
    api.wait_count("pods", 3, bound)
    api.wait_count("nodes", 4)
    stays(lambda: node_names(api) == ["a-0", "a-1", "b-0", "b-1"], "two pools suffice", 0.5)
    assert sandbox.autoscaler.scale_down() == []

    api.delete_all("pods", grace=0)
    protection = {"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"}
    api.patch("nodes", "a-1", {"metadata": {"annotations": protection}})
    assert execute(sandbox, ["scale-down"]) == "removed b-0, b-1"
    execute(sandbox, ["heal"])
    assert node_names(api) == ["a-0", "a-1"]


def test_pools_grow_only_in_stock_and_for_pods_that_would_fit(sandbox, api, fleet):
    fleet.add_scalable_pool("a", "v5e", "2x4")
    fleet.add_scalable_pool("queued", "v5e", "2x4", method="request", zone="far-a")
    execute(sandbox, shlex.split("add-pool b --topology 2x4 --zone far-a --scale-for pods"))
    execute(sandbox, ["sell-out", "b"])
    far = {"key": "topology.kubernetes.io/zone", "operator": "In", "values": ["far-a"]}
    in_far_zone = {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": [far]}]}}}
    create_pod(api, "claimed", nodeSelector=V5E_2X4 | {"slicegate.dev/claim": "x"})
    create_pod(api, "intolerant", tolerations=[])
    create_pod(api, "far", affinity=in_far_zone)
    api.wait_count("pods", 3, lambda pod: condition(pod, "PodScheduled"))
    stays(lambda: not node_names(api), "no pool grows", 0.5)

    execute(sandbox, ["restock", "b"])
    api.wait_count("nodes", 2)
    assert api.wait("pods", "far", bound)["spec"]["nodeName"].startswith("b-")


def test_a_request_waits_for_stock_and_then_brings_marked_nodes(sandbox, api, fleet):
    fleet.add_scalable_pool("a", "v5e", "2x4", method="request", in_stock=False)
    with api.record("provreq") as seen:
        request = create_request(api, maxRunDurationSeconds="3600")
        waiting = wait_condition(api, request, "Provisioned", "ResourcePoolExhausted")
        assert is_true(waiting, "Accepted")
        sandbox.autoscaler.restock("a")
        seen.wait(
            lambda e: condition(e.object, "Provisioned")["reason"] == "NotProvisioned", "wait"
        )
    details = wait_condition(api, request, "Provisioned", "Provisioned")["status"]
    details = details["provisioningClassDetails"]
    assert (details["NodePoolName"], details["SelectedZone"]) == ("a", "us-central1-a")
    marks = {
        BOOKING: details["ResizeRequestName"],
        f"{GKE}gke-max-run-duration-seconds": "3600",
        f"{GKE}gke-queued": "true",
    }
    first, _ = api.wait_count("nodes", 2, labels=marks)
    assert "node.gke.io/machine-termination-datetime" in first["metadata"]["annotations"]
    with pytest.raises(ApiError, match="immutable"):
        api.patch("provreq", request, {"spec": {"parameters": {"maxRunDurationSeconds": "1"}}})


def test_a_pool_is_remembered_with_the_taints_of_its_last_node(api, fleet, faults):
    fleet.add_scalable_pool("a", "v5e", "2x4")
    usual = [{"key": "google.com/tpu", "operator": "Exists"}]
    create_pod(api, "first", tolerations=usual)
    api.wait_count("nodes", 2)
    faults.taint("a", "example.com/mine:NoSchedule")
    create_pod(api, "second", tolerations=usual)
    create_pod(api, "third", tolerations=usual)
    stays(lambda: not bound(api.get("pods", "third")), "the taint keeps it off", 0.5)
    faults.delete("a")
    stays(lambda: not node_names(api), "the pool does not grow", 0.5)
    create_pod(api, "tolerant")
    api.wait_count("nodes", 2)


def test_a_pod_that_consumes_a_request_runs_only_on_its_nodes(api, fleet):
    fleet.add_pool("other", "v5e", "2x4")
    fleet.add_scalable_pool("a", "v5e", "2x4", method="request")
    consumes = {"autoscaling.x-k8s.io/consume-provisioning-request": "r"}
    metadata = {"name": "p", "annotations": consumes}
    api.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod_spec()})
    api.wait("pods", "p", lambda pod: condition(pod, "PodScheduled")["status"] == "False")
    provisioned(api)
    assert api.wait("pods", "p", bound)["spec"]["nodeName"].startswith("a-")


def test_impossible_requests_fail(sandbox, api, fleet, monkeypatch):
    monkeypatch.setattr(sandbox.autoscaler, "template_patience", 0)
    fleet.add_scalable_pool("a", "v5e", "2x4", method="request")
    for reason, flaw in {
        "MultiplePodSetsUnsupported": {"pod_sets": 2},
        "MissingPodTemplates": {"template": "other"},
        "NoQueuedNodepoolAvailable": {"count": 3},
        "InvalidParameter": {"maxRunDurationSeconds": "604801"},
    }.items():
        wait_condition(api, create_request(api, reason.lower(), **flaw), "Failed", reason)
    assert not node_names(api)
    with pytest.raises(ApiError, match="podSets"):
        create_request(api, pod_sets=33)


def test_a_failed_request_gives_way_to_the_next(sandbox, api, fleet, namespace):
    fleet.add_scalable_pool("a", "v5e", "2x4", method="request", delay=3600)
    wait_condition(api, create_request(api, "first"), "Provisioned", "NotProvisioned")
    wait_condition(api, create_request(api, "second"), "Provisioned", "ResourcePoolExhausted")
    execute(sandbox, ["fail-request", "first", "-n", namespace])
    assert is_true(api.get("provreq", "first"), "Failed")
    wait_condition(api, "second", "Provisioned", "NotProvisioned")


def test_an_expired_booking_spares_used_nodes_and_a_revocation_does_not(sandbox, api, fleet):
    for name in "ab":
        fleet.add_scalable_pool(name, "v5e", "2x4", method="request")
    used, unused = provisioned(api, "used"), provisioned(api, "unused")
    create_pod(api, "p", nodeName="a-1")
    assert sandbox.autoscaler.scale_down() == []
    for request in (used, unused):
        sandbox.autoscaler.expire_booking(request)
        assert is_true(api.get("provreq", request), "BookingExpired")
    assert node_names(api) == ["a-0", "a-1"]
    sandbox.autoscaler.revoke_capacity(used)
    assert is_true(api.get("provreq", used), "CapacityRevoked")
    assert not node_names(api)

    brief = create_request(api, "brief", maxRunDurationSeconds="1")
    wait_condition(api, brief, "CapacityRevoked", "CapacityRevoked")
    assert not node_names(api)


def test_the_provisioning_api_can_go_and_come_back(sandbox, api, fleet):
    fleet.add_scalable_pool("a", "v5e", "2x4", method="request")
    sandbox.set_provisioning_api(False)
    with pytest.raises(ApiError, match="no resource"):
        create_request(api)
    sandbox.set_provisioning_api(True)
    provisioned(api)
    assert node_names(api) == ["a-0", "a-1"]


@pytest.mark.parametrize(
    ("accelerator", "topology", "label", "small", "large"),
    [("v6e", "8x8", "slice", "2x4", "4x4"), ("tpu7x", "4x4x4", "partition", "2x2x2", "2x2x4")],
)
def test_subslices_nest_and_ignore_name_order(
    api, fleet, accelerator, topology, label, small, large
):
    fleet.add_pool("a", accelerator, topology, subslices=[small, large])
    tiles = {small: defaultdict(set), large: defaultdict(set)}
    for node in api.list("nodes"):
        for shape, members in tiles.items():
            labels, prefix = node["metadata"]["labels"], f"{GKE}gke-tpu-{label}-{shape}"
            members[labels[f"{prefix}-id"]].add(int(name_of(node).removeprefix("a-")))
            assert labels.get(f"{prefix}-state") == ("HEALTHY" if accelerator == "tpu7x" else None)
    assert [len(tile) for tile in tiles[large].values()] == [4] * 4
    for first, second in tiles[small].values():
        assert abs(first - second) > 1
        assert any({first, second} < tile for tile in tiles[large].values())
    with pytest.raises(SandboxError, match="does not tile"):
        fleet.add_pool("b", accelerator, small, subslices=[large])
