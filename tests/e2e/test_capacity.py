"""Falling back through flavors, and slices whose end is known."""

from datetime import UTC, datetime, timedelta

import pytest
from kit import (
    add_slices,
    causes,
    held,
    job,
    pods,
    queue,
    resource,
    start,
    template,
    wait_phase,
    wait_reason,
    wait_running,
    wait_state,
)

pytestmark = pytest.mark.usefixtures("controller")


def in_seconds(seconds):
    return (datetime.now(UTC) + timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")


def test_a_job_falls_back_in_order_and_carries_nothing_along(api, fleet, faults):
    toleration = {"key": "reserved", "operator": "Exists"}
    api.create(
        resource("TpuFlavor", "reserved", nodeLabels={"paid": "yes"}, tolerations=[toleration])
    )
    order = ["reserved", "v5e-spot", "v5e-flex", "v5e"]
    api.create(queue(quotas=[{"flavor": flavor, "nominalQuota": 8} for flavor in order]))
    add_slices(api, fleet, "reserved", labels={"paid": "yes"}, taints=["reserved:NoSchedule"])
    add_slices(api, fleet, "v5e-spot", capacity="spot")
    add_slices(api, fleet, "v5e-flex", capacity="flex")
    add_slices(api, fleet, "v5e")
    api.create(job("train"))

    marks = {"reserved": "'reserved'", "v5e-spot": "gke-spot", "v5e-flex": "gke-flex-start"}
    for attempt, flavor in enumerate(order, 1):
        running = wait_running(api, "train", attempt)
        assert (running["status"]["flavor"], held(running)) == (flavor, [flavor])
        spec = str(pods(api, "train", attempt)[0]["spec"]["tolerations"])
        assert [name for name, mark in marks.items() if mark in spec] == [flavor][: attempt < 4]
        faults.lose_chips(flavor)


def test_a_set_moves_whole_when_another_zone_has_one(api, fleet, faults):
    api.create(queue())
    add_slices(api, fleet, "a", "b", zone="east-a")
    start(api, job("train", slices=2))
    add_slices(api, fleet, "c", zone="west-a")
    faults.lose_chips("a")
    wait_reason(api, "train", "WaitingForSlices", "keeps 1 of 2")

    fleet.add_pool("d", "v5e", "2x4", zone="west-a")
    assert held(wait_running(api, "train", 2)) == ["c", "d"]
    wait_state(api, "b", "free")


@pytest.mark.controller("--maintenance-lead=1m")
@pytest.mark.parametrize("end", ["maintenance", "expiry", "reservation"])
def test_a_job_leaves_in_time_for_its_grace_period_and_does_not_return(api, fleet, faults, end):
    api.create(queue())
    add_slices(api, fleet, "a", labels={"booked": "yes"})
    start(api, job("train", template=template(terminationGracePeriodSeconds=600)))

    # The lead alone would leave the slice free for ten more minutes.
    if end == "maintenance":
        faults.announce_maintenance("a-1", 662)
    elif end == "expiry":
        annotations = {"node.gke.io/machine-termination-datetime": in_seconds(662)}
        api.patch("nodes", "a-1", {"metadata": {"annotations": annotations}})
    else:
        api.create(
            resource(
                "TpuFlavor", "booked", nodeLabels={"booked": "yes"}, availableUntil=in_seconds(662)
            )
        )
    assert causes(api.wait("tsj", "train", causes)) == ["Maintenance"]
    wait_state(api, "a", "free")
    assert wait_phase(api, "train", "Restarting")["status"]["attempt"] == 1
    fleet.add_pool("b", "v5e", "2x4")
    assert held(wait_running(api, "train", 2)) == ["b"]


def test_a_job_is_not_placed_where_it_cannot_finish(api, fleet, faults):
    api.create(queue())
    add_slices(api, fleet, "a")
    faults.announce_maintenance("a", 3600)
    api.wait("tpuslices", "a", lambda found: found["status"]["availableUntil"])
    api.create(job("long", maxRunSeconds=3600))
    wait_reason(api, "long", "WaitingForSlices", "ending before spec.maxRunSeconds")
    start(api, job("short", maxRunSeconds=600))


def test_a_hold_outlives_a_rebuild_of_the_pool(api, fleet, faults, controller):
    add_slices(api, fleet, "a")
    api.wait("tpuslices", "a")
    api.patch("tpuslices", "a", {"spec": {"hold": "Hold"}})
    wait_state(api, "a", "held")
    faults.delete("a")
    api.wait("tpuslices", "a", lambda found: found["status"]["readyHosts"] == 0)
    controller.restart()
    faults.restore("a")
    wait_state(api, "a", "held")
