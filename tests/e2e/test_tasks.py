"""The commands of docs/tasks.md, as they are written."""

import os
import re
import subprocess
import time

import pytest
from attempts import crash
from kit import (
    add_slices,
    job,
    pods,
    queue,
    start,
    status,
    template,
    variables,
    wait_phase,
    wait_reason,
    wait_running,
)
from plugin import BINARY, row
from queueing import wait_status

from sandbox import REPOSITORY, phase
from sandbox.history import DAY, Period, table, today
from sandbox.workspace import program

SECTIONS = (REPOSITORY / "docs" / "tasks.md").read_text().split("\n## ")[1:]


@pytest.fixture
def follow(tpu, tmp_path):
    """Runs one block of the guide whose title has that word, and returns what it printed."""
    (tmp_path / "kubectl-tpu").symlink_to(BINARY)
    (tmp_path / "kubectl").symlink_to(program("kubectl"))
    env = tpu.env | {"HOME": str(tmp_path), "PATH": f"{tmp_path}:{os.defpath}"}
    left = {}

    def run(word):
        (section,) = [one for one in SECTIONS if word in one.splitlines()[0]]
        blocks = left.setdefault(word, re.findall(r"```sh\n(.*?)```", section, re.S))
        command = ["sh", "-ec", blocks.pop(0)]
        result = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    yield run
    assert not any(left.values()), "some blocks were not run"


@pytest.fixture(autouse=True)
def default_queue(api):
    api.create(queue())


def test_chargeback(api, namespace, follow, tmp_path):
    assert len(SECTIONS) == 5
    began = today() - (time.gmtime().tm_mday + 1) * DAY
    api.create(table(namespace, 1, [Period("llama", began, DAY, 16, "team=nlp")]))
    assert row(follow("month"), "nlp")[1:3] == ["1", "384.00"]
    assert f"\n{namespace},v5e,1,384," in (tmp_path / "usage.csv").read_text()


@pytest.mark.controller("--read-logs")
def test_crash(api, fleet, controller, follow):
    add_slices(api, fleet, "v5e-a")
    start(api, job("llama"))
    fleet.log_of(pods(api, "llama")[1]).write(b"loading\nValueError: loss is NaN")
    crash(api, fleet, "llama", worker=1)
    wait_running(api, "llama", 2)
    api.wait_count("tpujoblogs", 1)
    printed = follow("crash")
    assert "Crashed" in printed
    assert printed.endswith("loading\nValueError: loss is NaN\n" * 2)


def test_sweep(api, fleet, controller, follow):
    fleet.behave(status_only=True)
    fleet.add_pool("hosts", "v5e", "2x2", hosts=9)
    printed = follow("variants")
    assert row(printed, "tune-101")[1] == "Queued"
    assert "lr=3e-4 seed=1 " in printed
    assert "200 jobs" in printed
    wait_reason(api, "tune-9", "JobLimit", "8 jobs of group tune")
    for number in range(1, 9):
        wait_running(api, f"tune-{number}")
    assert variables(pods(api, "tune-2")[0]).items() >= {"lr": "1e-3", "seed": "2"}.items()

    api.patch("tsj", "tune-2", {"spec": {"restart": {"maxRestarts": 0}}})
    crash(api, fleet, "tune-2")
    wait_phase(api, "tune-2", "Failed")
    wait_running(api, "tune-9")
    assert sum(phase(one) in ("Starting", "Running") for one in api.list("tsj")) == 8
    printed = follow("variants")
    assert (printed.count(" deleted\n"), printed.count("/tune-2 ")) == (200, 2)
    api.wait_count("tsj", 0)


def test_waiting(api, fleet, controller, follow):
    add_slices(api, fleet, "v5e-a")
    start(api, job("blocker", template=template()))
    wait_reason(api, api.create(job("llama")), "WaitingForSlices")
    assert "WaitingForSlices" in follow("start")
    follow("start")
    api.create(job("next"))
    assert "estimatedStartTime" not in status(api, "llama")
    api.delete("tsj", "blocker")
    wait_running(api, "llama")
    wait_status(api, "tsj", "next", queuePosition=1)
    api.wait("tsj", "next", lambda found: found["status"].get("estimatedStartTime"))


def test_maintenance(api, fleet, controller, follow):
    add_slices(api, fleet, "v5e-a")
    assert "(new cables)" in " ".join(follow("Tuesday").split("DETAIL")[1].split())
    follow("Tuesday")
    assert api.get("tpuslices", "v5e-a")["spec"] == {"hold": "None"}
    wait_reason(api, api.create(job("llama")), "QueueStopped", "(budget review)")
