"""How nodes become slices, and which slices are free."""

from typing import NamedTuple

import pytest
from kit import (
    STATE,
    add_slices,
    causes,
    held,
    job,
    pods,
    queue,
    resource,
    start,
    states,
    template,
    wait_running,
    wait_state,
)
from queueing import (
    TPU,
    asking,
    assert_falls_quiet,
    edit,
    label,
    quota,
    submit,
    undisturbed,
    wait_status,
    wait_usage,
)

from sandbox import name_of, stays

GKE = "cloud.google.com/"


@pytest.fixture(autouse=True)
def cluster(api, controller):
    api.create(queue())


def wait_slice(api, name, state, reason):
    __tracebackhide__ = True

    def reached(found):
        return found["status"]["state"] == state and reason in found["status"]["reason"]

    return api.wait("tpuslices", name, reached, f"to be {state}: {reason}")["status"]


def run_on(api, host, name, pod):
    labels = api.get("nodes", host)["metadata"]["labels"]
    selector = {key: value for key, value in labels.items() if "gke-tpu" in key}
    spec = pod["spec"] | {"nodeName": host, "nodeSelector": selector, "restartPolicy": "Never"}
    return api.create({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec})


class Hardware(NamedTuple):
    generation: str
    topology: str
    hosts: int
    chips_per_host: int
    request: dict


HARDWARE = {
    "v3-device": Hardware("v3", "2x2", 1, 4, {"accelerator": "v3-8", "topology": None}),
    "v3": Hardware("v3", "4x4", 4, 4, {"accelerator": "v3"}),
    "v4": Hardware("v4", "2x2x2", 2, 4, {"accelerator": "v4-16", "topology": None}),
    "v5e-chip": Hardware("v5e", "1x1", 1, 1, {"accelerator": "v5litepod-1", "topology": None}),
    "v5e-host": Hardware("v5e", "2x4", 1, 8, {"template": asking(8)}),
    "v5e": Hardware("v5e", "2x4", 2, 4, {"accelerator": "V5E", "topology": "2X4"}),
    "v5p": Hardware("v5p", "2x2x2", 2, 4, {"accelerator": "tpu-v5p-slice"}),
    "v6e": Hardware("v6e", "2x2", 1, 4, {"accelerator": "Trillium"}),
    "tpu7": Hardware("tpu7", "1x1x1", 1, 1, {"accelerator": "tpu7"}),
    "tpu7x": Hardware("tpu7x", "2x2x2", 2, 4, {"accelerator": "ironwood"}),
    "unlisted-shape": Hardware("v6e", "2x6", 3, 4, {"accelerator": "v6e"}),
    "unlisted-generation": Hardware("tpu9", "2x2x2", 2, 4, {"accelerator": "tpu9"}),
}


def test_every_generation_gets_its_own_hardware_by_any_of_its_names(api, fleet, namespace):
    for pool, kind in HARDWARE.items():
        fleet.add_pool(pool, kind.generation, kind.topology, chips_per_host=kind.chips_per_host)
        api.create(job(pool, **{"topology": kind.topology, **kind.request}))

    for pool, kind in HARDWARE.items():
        name = pool if kind.hosts > 1 else f"{pool}-0"
        shape = {"accelerator": kind.generation, "topology": kind.topology}
        running = wait_running(api, pool)["status"]
        assert [(one["name"], one["pool"]) for one in running["slices"]] == [(name, pool)]
        assert running.items() >= (shape | {"chips": kind.hosts * kind.chips_per_host}).items()
        limits = [pod["spec"]["containers"][0]["resources"]["limits"] for pod in pods(api, pool)]
        assert limits == [{TPU: str(kind.chips_per_host)}] * kind.hosts
        hosts = {"hosts": kind.hosts, "readyHosts": kind.hosts, "zone": "us-central1-a"}
        use = {"state": "claimed", "flavor": kind.generation, "holders": [f"{namespace}/{pool}"]}
        wait_status(api, "tpuslices", name, **shape, **hosts, **use)


def test_each_node_of_a_single_host_pool_is_a_slice(api, fleet, faults):
    fleet.add_pool("solo", "v5e", "2x2", hosts=3)
    fleet.add_cpu_pool("cpu")
    faults.cordon("solo-0")
    wait_slice(api, "solo-0", "unhealthy", "cordoned")

    for name, host in {"first": "solo-1", "second": "solo-2"}.items():
        wait_status(api, "tpuslices", host, state="free")
        assert held(start(api, job(name, topology="2x2"))) == [host]
        assert [pod["spec"]["nodeName"] for pod in pods(api, name)] == [host]
    submit(api, job("third", topology="2x2"), "WaitingForSlices", "1 unhealthy (solo-0")
    assert [name_of(one) for one in api.list("tpuslices")] == ["solo-0", "solo-1", "solo-2"]
    assert states(api, "cpu") == {None}


def test_spot_and_flex_are_flavors_whose_taints_workers_tolerate(api, fleet):
    for capacity in ("spot", "flex", "queued"):
        add_slices(api, fleet, capacity, capacity=capacity)

    assert held(start(api, job("cheap", flavors=["v5e-spot"]))) == ["spot"]
    assert held(start(api, job("brief", flavors=["v5e-flex"], slices=2))) == ["flex", "queued"]
    submit(api, job("steady", flavors=["v5e"]), "NoMatchingSlices", "spec.flavors")


def test_the_flavor_with_the_most_matching_labels_wins(api, fleet):
    both = {"reservation": "r1", "team": "a"}
    add_slices(api, fleet, "plain")
    add_slices(api, fleet, "one", labels={"reservation": "r1"})
    add_slices(api, fleet, "two", labels=both, taints=["dedicated=a:NoSchedule"])
    add_slices(api, fleet, "spot", labels=both, capacity="spot")
    tolerations = [{"key": "dedicated", "operator": "Exists"}]
    api.create(resource("TpuFlavor", "b-broad", nodeLabels={"reservation": "r1"}))
    api.create(resource("TpuFlavor", "a-broad", nodeLabels={"reservation": "r1"}))
    api.create(resource("TpuFlavor", "narrow", nodeLabels=both, tolerations=tolerations))

    flavors = {"plain": "v5e", "one": "a-broad", "two": "narrow", "spot": "v5e-spot"}
    for pool, flavor in flavors.items():
        wait_status(api, "tpuslices", pool, flavor=flavor)
    assert held(start(api, job("train", flavors=["narrow"]))) == ["two"]


def test_a_claim_keeps_the_flavor_that_it_was_admitted_in(api, fleet):
    add_slices(api, fleet, "a")
    api.create(queue("team", quotas=[quota(8), quota(8, "renamed")]))
    start(api, job("train", queue="team"))
    api.create(resource("TpuFlavor", "renamed", nodeLabels={f"{GKE}gke-nodepool": "a"}))

    wait_status(api, "tpuslices", "a", flavor="renamed")
    submit(api, job("next", queue="team"), "WaitingForSlices")
    wait_status(api, "tsj", "train", flavor="v5e")
    wait_usage(api, "team", 8)
    assert undisturbed(api, "train")
    api.delete("tsj", "train")
    assert wait_running(api, "next")["status"]["flavor"] == "renamed"


def test_one_bad_host_withholds_its_slice_until_it_is_mended(api, fleet, faults):
    troubles = {
        "cordoned": (faults.cordon, "cordoned-1 is cordoned"),
        "silent": (faults.silence, "silent-1 NotReady"),
        "short": (faults.lose_chips, "short-1 has 3 of 4 chips"),
        "partial": (faults.delete, "1 of 2 hosts"),
        "shrinking": (faults.mark_for_scale_down, "ToBeDeletedByClusterAutoscaler"),
        "due": (lambda host: faults.announce_maintenance(host, 300), "maintenance"),
    }
    add_slices(api, fleet, *troubles)
    for pool, (cause, reason) in troubles.items():
        cause(f"{pool}-1")
        wait_slice(api, pool, "unhealthy", reason)
        wait_state(api, pool, "unhealthy")
    wait_status(api, "tpuslices", "silent", hosts=2, readyHosts=1)
    submit(api, job("train"), "WaitingForSlices", "0 free, 6 unhealthy")

    faults.heal("short")
    assert held(wait_running(api, "train")) == ["short"]
    for pool in troubles.keys() - {"short"}:
        faults.heal(pool)
        wait_state(api, pool, "free")


def test_a_foreign_pod_occupies_a_slice_while_it_holds_chips(api, fleet, sandbox):
    add_slices(api, fleet, "a")
    others = sandbox.create_namespace()
    run_on(others, "a-0", "log-agent", template())
    foreign = run_on(others, "a-1", "secret-project", asking(4))

    wait_state(api, "a", "occupied")
    wait_slice(api, "a", "occupied", "a-1")
    message = submit(api, job("train"), "WaitingForSlices", "1 occupied (a-1")
    assert "secret-project" not in message
    assert others.namespace not in message
    fleet.exit_pod(foreign)
    wait_running(api, "train")
    assert len(others.list("pods")) == 2


def test_a_state_that_someone_else_set_is_respected(api, fleet):
    add_slices(api, fleet, "a", "b")
    for pool in ("a", "b"):
        label(api, "nodes", f"{pool}-1", {STATE: "burn-in"})
        wait_slice(api, pool, "unhealthy", "burn-in")
    submit(api, job("train", slices=2), "WaitingForSlices", f"a-1 is labelled {STATE}=burn-in")
    assert "burn-in" in states(api, "a") & states(api, "b")

    label(api, "nodes", "a-1", {STATE: None})
    label(api, "nodes", "b-1", {STATE: "free"})
    wait_running(api, "train")


def test_a_hold_keeps_new_jobs_off_and_a_drain_moves_the_one_that_runs(api, fleet):
    add_slices(api, fleet, "a", "b")
    edit(api, "tpuslices", "b", hold="Hold")
    wait_state(api, "b", "held")
    start(api, job("train"))
    edit(api, "tpuslices", "a", hold="Hold")
    wait_slice(api, "a", "claimed", "hold")
    submit(api, job("next"), "WaitingForSlices", "1 on hold (b)")
    assert undisturbed(api, "train")

    edit(api, "tpuslices", "a", hold="HoldAndDrain")
    wait_state(api, "a", "held")
    edit(api, "tpuslices", "b", hold="None")
    moved = wait_running(api, "train", attempt=2)
    assert (held(moved), causes(moved), moved["status"]["restarts"]) == (["b"], ["Maintenance"], 0)


def test_a_slices_object_goes_with_its_pool_unless_it_is_on_hold(api, fleet, faults):
    add_slices(api, fleet, "a", "b")
    wait_status(api, "tpuslices", "a", state="free")
    api.delete("tpuslices", "a")
    wait_status(api, "tpuslices", "a", state="free")
    wait_status(api, "tpuslices", "b", state="free")
    edit(api, "tpuslices", "b", hold="Hold")
    wait_state(api, "b", "held")

    faults.delete(["a", "b"])
    api.wait_gone("tpuslices", "a")
    wait_status(api, "tpuslices", "b", state="held", readyHosts=0)
    faults.restore(["a", "b"])
    wait_state(api, "a", "free")
    wait_state(api, "b", "held")


def test_malformed_pools_say_what_is_wrong_and_stop_nobody(api, fleet):
    topology, mode = f"{GKE}gke-tpu-topology", f"{GKE}gke-accelerator-topology-mode"
    malformed = {
        "surplus": ({"hosts": 3}, "3 of 2 hosts"),
        "garbled": ({"labels": {topology: "banana"}}, "banana"),
        "zero": ({"labels": {topology: "0x4"}}, "0x4"),
        "huge": ({"labels": {topology: "99999999999x99999999999x9"}}, "gke-tpu-topology"),
        "nameless": ({"labels": {f"{GKE}gke-tpu-accelerator": ""}}, "gke-tpu-accelerator"),
        "mixed": ({"host_labels": lambda i: {"topology.kubernetes.io/zone": f"z{i}"}}, "zone"),
        "dynamic": ({"labels": {mode: "PROVISION_ONLY"}}, "PROVISION_ONLY"),
    }
    for pool, (options, reason) in malformed.items():
        fleet.add_pool(pool, "v5e", "2x4", **options)
        wait_slice(api, pool, "unhealthy", reason)
    fleet.add_pool("stray", "v5e", "2x4", hosts=1, labels={f"{GKE}gke-nodepool": ""})
    wait_slice(api, "stray-0", "unhealthy", "gke-nodepool")
    submit(api, job("train"), "WaitingForSlices", "0 free")

    fleet.add_pool("sound", "v5e", "2x4")
    assert held(wait_running(api, "train")) == ["sound"]
    assert_falls_quiet(api, "nodes", "tpuslices")


@pytest.mark.controller("--node-selector=pilot=yes")
def test_a_pilot_neither_counts_nor_touches_other_nodes(api, fleet):
    fleet.add_pool("a", "v5e", "2x4")
    before = [api.get("nodes", host) for host in ("a-0", "a-1")]
    add_slices(api, fleet, "b", labels={"pilot": "yes"})
    assert held(start(api, job("first"))) == ["b"]
    submit(api, job("second"), "WaitingForSlices", "0 free, 1 held by")
    assert [api.get("nodes", node) for node in before] == before
    assert not api.find("tpuslices", "a")

    for node in before:
        label(api, "nodes", node, {"pilot": "yes"})
    assert held(wait_running(api, "second")) == ["a"]
    api.delete("tsj", "second")
    wait_state(api, "a", "free")
    for node in before:
        label(api, "nodes", node, {"pilot": None})
    api.wait_gone("tpuslices", "a")
    submit(api, job("third", slices=2), "NoMatchingSlices", "needs 2 v5e 2x4 slices")


@pytest.mark.controller("--node-selector=pilot=yes")
def test_a_pool_that_leaves_the_pilot_mid_run_is_handed_back_unlabelled(api, fleet):
    add_slices(api, fleet, "a", "b", labels={"pilot": "yes"})
    start(api, job("train"))
    for host in ("a-0", "a-1"):
        label(api, "nodes", host, {"pilot": None})

    assert held(wait_running(api, "train", attempt=2)) == ["b"]
    for host in ("a-0", "a-1"):
        api.wait("nodes", host, has_none_of_our_labels, "to lose our labels")


@pytest.mark.controller("--node-selector=pilot=yes")
def test_a_pool_that_leaves_the_pilot_while_nobody_leads_loses_our_labels(api, fleet, controller):
    add_slices(api, fleet, "a", "b", "c", labels={"pilot": "yes"})
    start(api, job("train"))
    saving = fleet.behave("train-*", host="a-*", linger=True)
    controller.stop()
    for host in ("a-0", "a-1", "c-0", "c-1"):
        label(api, "nodes", host, {"pilot": None})
    controller.start()

    for host in ("a-0", "a-1", "c-0", "c-1"):
        api.wait("nodes", host, has_none_of_our_labels, "to lose our labels")
    stays(lambda: len(pods(api, "train", 1)) == 2, "its workers get their grace period", 1)
    saving.cancel()
    assert held(wait_running(api, "train", attempt=2)) == ["b"]


def has_none_of_our_labels(node):
    keys = str([*node["metadata"]["labels"], *node["metadata"].get("annotations", {})])
    return not any(word in keys for word in ("slicegate", "jobset", "autoscaler"))
