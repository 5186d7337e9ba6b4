"""Small jobs on labelled parts of a large slice."""

import pytest
from kit import (
    CLAIM,
    STATE,
    add_slices,
    causes,
    job,
    pods,
    priority_class,
    queue,
    start,
    status,
    wait_phase,
    wait_reason,
    wait_running,
    wait_state,
)

from sandbox import ApiError

GKE = "cloud.google.com/"
ID = GKE + "gke-tpu-slice-%s-id"


@pytest.fixture(autouse=True)
def cluster(api, controller):
    api.create(queue(preemption={"withinQueue": "LowerPriority"}))


def add_divisible(api, fleet, *names):
    add_slices(api, fleet, *names, accelerator="v6e", topology="4x8", subslices=["2x4", "4x4"])


def small(name, topology="2x4", **spec):
    return job(name, accelerator="v6e", topology=topology, allowSubslice=True, **spec)


def labels_under(api, name, key):
    hosts = (api.get("nodes", pod["spec"]["nodeName"]) for pod in pods(api, name))
    return {host["metadata"]["labels"][key] for host in hosts}


def pool_of(api, name):
    return status(api, name)["slices"][0]["pool"]


def test_small_jobs_are_packed_so_that_large_ones_still_fit(api, fleet, namespace):
    add_divisible(api, fleet, "a", "b")
    for manifest in (small("one"), small("two"), small("half", "4x4")):
        start(api, manifest)

    assert {pool_of(api, name) for name in ("one", "two", "half")} == {"a"}
    assert len(labels_under(api, "one", ID % "2x4")) == 1
    assert labels_under(api, "one", ID % "4x4") == labels_under(api, "two", ID % "4x4")
    holders = [f"{namespace}/{name}" for name in ("one", "two", "half")]
    api.wait("tpuslices", "a", lambda found: found["status"]["holders"] == holders)
    api.wait("tq", "default", lambda found: found["status"]["usage"][0]["chips"] == 32)
    assert len(api.list("tpuslices")) == 2
    start(api, job("whole", accelerator="v6e", topology="4x8"))

    pod = pods(api, "one")[0]
    assert pod["spec"]["nodeSelector"][GKE + "gke-tpu-topology"] == "4x8"
    assert pod["metadata"]["annotations"][GKE + "gke-tpu-slice-topology"] == "2x4"
    annotations = api.get("jobsets", "one")["metadata"]["annotations"]
    assert annotations["alpha.jobset.sigs.k8s.io/exclusive-topology"] == ID % "2x4"


def test_overlapping_parts_are_accounted_by_host(api, fleet):
    add_divisible(api, fleet, "a")
    start(api, small("one"))
    marks = [
        (n["metadata"]["labels"][STATE], CLAIM in n["metadata"]["labels"])
        for n in api.list("nodes")
    ]
    assert sorted(marks) == [("claimed", True)] * 2 + [("free", False)] * 6

    start(api, small("half", "4x4"))
    api.create(small("other-half", "4x4"))
    api.create(job("whole", accelerator="v6e", topology="4x8"))
    wait_reason(api, "other-half", "WaitingForSlices", "/one")
    wait_reason(api, "whole", "WaitingForSlices", "0 free")
    api.delete("tsj", "one")
    wait_running(api, "other-half")
    for name in ("half", "other-half"):
        api.delete("tsj", name)
    wait_running(api, "whole")
    api.delete("tsj", "whole")
    wait_state(api, "a", "free")


def test_an_exact_shape_comes_first_and_a_part_only_by_consent(api, fleet):
    add_divisible(api, fleet, "a")
    add_slices(api, fleet, "exact", accelerator="v6e")
    start(api, small("one"))
    assert pool_of(api, "one") == "exact"
    api.create(job("strict", accelerator="v6e"))
    wait_reason(api, "strict", "WaitingForSlices")


def test_the_loss_of_any_host_restarts_every_job_on_the_slice(api, fleet, faults, controller):
    add_divisible(api, fleet, "a")
    names = ("one", "two", "three")
    for name in names:
        start(api, small(name))
    controller.restart(kill=True)
    add_divisible(api, fleet, "b")
    idle = next(node for node in api.list("nodes") if CLAIM not in node["metadata"]["labels"])
    faults.lose_chips(idle["metadata"]["name"])

    for name in names:
        assert causes(wait_running(api, name, 2)) == ["SliceLost"]
        assert pool_of(api, name) == "b"
    wait_state(api, "a", "unhealthy")


def test_a_whole_job_evicts_all_jobs_on_one_slice_and_no_others(api, fleet):
    add_divisible(api, fleet, "a")
    for name in ("one", "two"):
        start(api, small(name, "4x4"))
    add_divisible(api, fleet, "b")
    api.create(priority_class("high", 10))
    start(api, small("safe", "4x4", priorityClassName="high"))
    start(api, small("spared", "4x4"))

    start(api, job("whole", accelerator="v6e", topology="4x8", priorityClassName="high"))
    assert pool_of(api, "whole") == "a"
    for name in ("one", "two"):
        assert causes(wait_phase(api, name, "Queued")) == ["Preempted"]
    assert status(api, "spared")["disruptions"] == 0


def test_tpu7x_partitions_are_used_only_while_they_are_healthy(api, fleet):
    add_slices(api, fleet, "a", accelerator="tpu7x", topology="2x2x4", subslices=["2x2x2"])
    key = GKE + "gke-tpu-partition-2x2x2-"
    sick = api.get("nodes", "a-0")["metadata"]["labels"][key + "id"]
    api.patch("nodes", "a-0", {"metadata": {"labels": {key + "state": "UNHEALTHY"}}})
    for name in ("one", "two"):
        api.create(job(name, accelerator="tpu7x", topology="2x2x2", allowSubslice=True))

    wait_reason(api, "two", "WaitingForSlices", "UNHEALTHY")
    wait_running(api, "one")
    assert sick not in labels_under(api, "one", key + "id")


def test_without_the_labels_the_job_says_that_it_cannot_be_done(api, fleet):
    add_slices(api, fleet, "a", accelerator="v6e", topology="4x4")
    api.create(small("one"))
    wait_reason(api, "one", "NoMatchingSlices", ID % "2x4")
    with pytest.raises(ApiError, match="one slice"):
        api.create(small("two", slices=2))
