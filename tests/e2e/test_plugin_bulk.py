"""Commands on several jobs."""

import pytest
import yaml
from attempts import witness  # noqa: F401
from kit import job, queue, status, wait_phase, wait_running
from workloads import jobset

from sandbox import name_of
from sandbox.policies import manage

SHAPE = "--accelerator v5e --topology 2x4 --image example.com/train:1"


def listed(tpu, flags=""):
    return sorted(map(name_of, tpu.json(f"list {flags}")["items"]))


def test_names_labels_and_queues_select_and_one_failure_stops_nothing(api, tpu):
    api.create(queue("other"))
    tpu(f"submit one {SHAPE} --label team=nlp,size=s")
    tpu(f"submit two {SHAPE} --label team=nlp --queue other")
    api.create(job("three", slices=3))
    assert listed(tpu, "-l team=nlp") == ["one", "two"]
    assert listed(tpu, "-l team --queue other") == ["two"]

    tpu("suspend -l team=nlp --wait")
    assert [status(api, name)["phase"] for name in ("one", "two")] == ["Suspended"] * 2
    assert "1 of 3 jobs failed: missing" in tpu.error("resume one missing two")
    for name in ("one", "two"):
        wait_phase(api, name, "Running")
    assert len(tpu.json("status one two")["items"]) == 2

    for line in ("delete", "delete one -l a=b", "delete --selector=", "delete -l a==="):
        tpu.error(line, status=2)
    with tpu.start("delete --all", columns=80) as asking:
        asking.expect("Delete 3 jobs")
        asking.type("n\n")
        asking.finish(1)
    tpu("delete --queue default --wait")
    assert listed(tpu) == ["two"]


def test_deleting_a_gang_deletes_its_workload(api, tpu):
    manage(api)
    api.create(jobset("own", labels={"team": "nlp"}))
    wait_running(api, "jobset-own")
    assert tpu("delete -l team=nlp --wait") == "JobSet own deleted\n"
    assert api.list("jobsets") + api.list("tsj") == []


def test_each_variant_has_its_own_checkpoints(tpu):
    text = tpu(f"submit s {SHAPE} --sweep a=x,y --checkpoint-dir gs://b/s/ --dry-run")
    dirs = [one["spec"]["checkpoint"]["dir"] for one in yaml.safe_load_all(text)]
    assert dirs == ["gs://b/s/s-1", "gs://b/s/s-2"]


@pytest.mark.parametrize(
    "flags", ["--label team", "--label a=-", "--sweep a", "--sweep a=9..1", "--max-running 8"]
)
def test_a_bad_flag_is_named(tpu, flags):
    assert flags.split()[0] in tpu.error(f"submit s {SHAPE} {flags}", status=2)
