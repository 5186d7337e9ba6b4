"""Ordinary mistakes, and what is said about them."""

import json

import pytest
from chart import CHART, helm
from copies import lookalike
from kit import add_slices, job, pods, queue, resource, start, status, template, wait_reason
from plugin import CONTROL, row
from queueing import ever_held

from sandbox import name_of, wait_until

pytestmark = pytest.mark.usefixtures("controller")


def warnings(tpu, topic, status=0):
    findings = tpu.json("doctor", status=status)["items"]
    return [one for one in findings if one["topic"] == topic and one["level"] == "warning"]


def flavors(api):
    return {name_of(one): one["status"]["flavor"] for one in api.list("tpuslices")}


def test_a_flavor_with_a_built_in_name_only_prices_that_flavor(api, fleet, tpu):
    api.create(queue())
    for name in ("v5e", "v6e-spot"):
        api.create(resource("TpuFlavor", name, pricePerChipHour="2"))
    add_slices(api, fleet, "a")
    add_slices(api, fleet, "b", accelerator="v6e")
    add_slices(api, fleet, "c", accelerator="v6e", capacity="spot")
    wait_until(lambda: flavors(api) == {"a": "v5e", "b": "v6e", "c": "v6e-spot"}, "the flavors")
    assert start(api, job("train"))["status"]["record"]["meter"]["pricePerChipHour"] == 2
    assert not warnings(tpu, "flavors")

    api.delete("tpuflavors", "v5e")
    api.create(resource("TpuFlavor", "reserved", pricePerChipHour="1"))
    (finding,) = wait_until(lambda: warnings(tpu, "flavors"), "a warning")
    assert "reserved has slices of several generations: v5e, v6e" in finding["message"]


def test_doctor_warns_of_a_queue_that_passes_the_quotas(api, fleet, tpu):
    add_slices(api, fleet, "a")
    api.create(queue())
    assert not warnings(tpu, "queues")
    api.create(queue("team", chips=8))
    (finding,) = warnings(tpu, "queues")
    assert "default has no limit" in finding["message"]
    api.patch("tq", "default", {"spec": {"namespaceSelector": {"matchLabels": {"admin": "yes"}}}})
    assert not warnings(tpu, "queues")


def test_uninstall_names_what_it_stops_and_prints_its_usage(api, fleet, controller, tpu):
    fleet.add_cpu_pool("cpu")
    add_slices(api, fleet, "a")
    api.apply([queue(), resource("TpuFlavor", "v5e", pricePerChipHour="3600")])
    api.wait("tpuflavors", "v5e", lambda found: found["status"]["slices"])
    start(api, job("train"))
    api.create(job("waiting"))
    bystander = api.create(lookalike(pods(api, "train")[0], "bystander", "cpu-0"))
    assert "bystander" not in tpu("status train")
    controller.stop()

    named, line, *_ = tpu("uninstall").splitlines()
    assert named == f"job {api.namespace}/train stopped"
    record = json.loads(line)
    wanted = {"message": "usage", "job": "train", "queue": "default", "attempt": 1, "chips": 8}
    assert wanted.items() <= record.items()
    assert record["cost"] == pytest.approx(record["chipSeconds"], abs=0.001)
    assert record["chipSeconds"] > 0
    assert "deletionTimestamp" not in api.get("pods", bystander)["metadata"]
    assert tpu("uninstall") == ""


def test_a_job_with_a_missing_service_account_takes_no_slice(api, fleet):
    add_slices(api, fleet, "a")
    api.create(queue())
    seen = api.record("tsj")
    api.create(job("train", template=template(serviceAccountName="nobody")))
    wait_reason(api, "train", "CreateRefused", "nobody", kind="Accepted")
    assert (ever_held(seen), status(api, "train")["attempt"]) == ({}, 0)


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--topology 2x4", None),
        ("--topology 4x4", "NoMatchingSlices"),
        ("--topology 2x4 --slices 2", "ExceedsQuota"),
        ("--topology 2x4 --service-account nobody", "CreateRefused"),
    ],
)
def test_submit_warns_of_a_job_that_cannot_start(api, fleet, tpu, flags, reason):
    add_slices(api, fleet, "a", "b")
    api.create(queue(chips=8))
    api.wait("tq", "default", lambda found: found["status"])
    result = tpu.run(f"submit train --accelerator v5e --image train:1 {flags}")
    assert result.stdout == "tpuslicejob.slicegate.dev/train created\n"
    assert f"cannot start ({reason})" in result.stderr if reason else not result.stderr


def test_a_hold_on_a_mistyped_name_is_pointed_out(api, fleet, tpu):
    add_slices(api, fleet, "pool-one")
    api.create(queue())
    api.create(resource("TpuSlice", "pool-oen", hold="Hold"))
    api.wait("tpuslices", "pool-oen", lambda found: "holds nothing" in found["status"]["reason"])
    api.within("default").wait_count("events", 1, lambda event: event["reason"] == "NoSuchSlice")
    (finding,) = warnings(tpu, "slices")
    assert 'did you mean "pool-one"?' in finding["remedy"]


def test_a_suspension_is_not_shown_as_a_disruption(api, fleet, tpu):
    add_slices(api, fleet, "a")
    api.create(queue())
    start(api, job("train"))
    tpu("suspend train --wait")
    assert " ".join(row(tpu("status train"), "Restarts")[1:]) == "0 of 4 used · 1 stop on request"
    assert status(api, "train")["requestedStops"] == 1


def test_doctor_sees_a_deletion_that_does_not_end(api, fleet, tpu):
    add_slices(api, fleet, "a")
    api.create(queue())
    fleet.behave(linger=True)
    start(api, job("train", template=template(terminationGracePeriodSeconds=1)))
    api.delete("tsj", "train")
    (finding,) = wait_until(lambda: warnings(tpu, "jobs"), "a warning")
    assert "train was deleted" in finding["message"]


def test_plan_refuses_a_miscased_kind(tpu):
    error = tpu.error("plan -f -", stdin=[job("train") | {"kind": "TpuSlicejob"}])
    assert 'no kind TpuSlicejob; did you mean "TpuSliceJob"?' in error


def test_text_that_would_reorder_a_terminal_never_reaches_one(api, fleet, controller, tpu):
    text = "a\u202eb\u2028c"
    add_slices(api, fleet, "a")
    api.create(queue())
    start(api, job("train", checkpoint={"dir": text}, restart={"maxRestarts": 0}))
    fleet.exit_pod(pods(api, "train")[0], 1, text)
    wait_reason(api, "train", "RestartsExhausted", "code 1: a b c", kind="Failed")
    for shown in (tpu("status train"), tpu("status train -o json"), tpu("status train -o yaml")):
        assert not CONTROL.search(shown)
    assert not CONTROL.search(controller.log())
    assert tpu.json("status train")["spec"]["checkpoint"]["dir"] == text


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ("image.tag=v9", ["runs slicegate:v9", "in no registry", "No TpuQueue was installed"]),
        ("defaultQueue.enabled=true", ['"default" has no limit']),
        ("defaultQueue.enabled=true,defaultQueue.spec.cohortName=c", ["has the quotas of"]),
    ],
)
def test_the_charts_notes_say_what_it_installs(sandbox, values, said):
    options = ["--dry-run=client", f"--set={values}"]
    notes = helm(sandbox, "install", "trial", CHART, *options).stdout.split("NOTES:")[1]
    assert [words for words in said if words not in notes] == []
