"""`make demo`, as a user runs it."""

import contextlib
import os
import signal
import subprocess
import sys
from itertools import takewhile
from pathlib import Path

import pytest
from test_sandbox import children_of, process_state

from sandbox import REPOSITORY


@pytest.fixture
def demo():
    env = os.environ | {"PYTHONPATH": str(REPOSITORY / "hack")}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([sys.executable, "-m", "demo"], env=env, text=True, **pipes) as process:
        yield process
        process.kill()


def footprint_once_running(demo):
    """The demo's processes and its folder, which is the watchdog's last argument."""
    told = "".join(takewhile(lambda line: "reports a checkpoint" not in line, demo.stdout))
    assert "vit    Queued: needs 2 free v5e 4x4 slices; 1 free" in told
    children, folders = children_of(demo.pid), []
    for pid in children:
        with contextlib.suppress(OSError):
            *argv, last = Path(f"/proc/{pid}/cmdline").read_text().rstrip("\0").split("\0")
            folders += [Path(last)] if any(word.endswith("watchdog.py") for word in argv) else []
    (folder,) = folders
    assert list(folder.glob("volumes-*/*/llama/40.json"))
    return children, folder


def assert_gone(children, folder):
    assert {process_state(pid) for pid in children} == {"Z"}
    assert not folder.exists()


def test_the_demo_tells_its_whole_story_and_leaves_nothing(demo):
    footprint = footprint_once_running(demo)
    rest = demo.stdout.read()
    assert demo.wait() == 0, rest
    assert 'all 8 workers log "resumed from step' in rest
    assert "llama  Succeeded at step 100" in rest
    assert "vit    Succeeded, and its JobSet is Completed" in rest
    assert_gone(*footprint)


def test_ctrl_c_leaves_nothing(demo):
    footprint = footprint_once_running(demo)
    demo.send_signal(signal.SIGINT)
    rest = demo.stdout.read()
    assert demo.wait() == 130, rest
    assert "Traceback" not in rest
    assert_gone(*footprint)
