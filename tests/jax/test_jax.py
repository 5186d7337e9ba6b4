"""examples/jax, with the real JAX and Orbax on CPU. Run it with `make test-jax`."""

import json
import re
import subprocess
from pathlib import Path

import pytest
from kit import add_slices, causes, held, job, pods, queue, template, wait_phase

from sandbox import REPOSITORY, Sandbox, load, stays, wait_until
from sandbox.workspace import cache_folder

PATIENCE = 300
WORKERS = 4


@pytest.fixture
def sandbox():
    with Sandbox() as running:
        image = running.fleet.runtime.image_environment
        image["PATH"] = f"{cache_folder() / 'jax-venv/bin'}:{image['PATH']}"
        image["JAX_PLATFORMS"] = "cpu"
        controller = running.controller("--read-logs")
        controller.start()
        yield running
        controller.stop()
        assert controller.problems() + running.failures() == []


def submit(sandbox, name, *arguments):
    program, manifest = load(sandbox.kubectl("kustomize", f"{REPOSITORY}/examples/jax").stdout)
    manifest["metadata"]["name"] = name
    manifest["spec"]["checkpoint"]["dir"] = str(sandbox.workspace.new_folder(name))
    manifest["spec"]["restart"]["maxRestarts"] = 0
    manifest["spec"]["template"]["spec"]["containers"][0]["args"] = list(arguments)
    sandbox.api.apply([program, manifest])


def all_log(api, name, attempt, pattern, workers=WORKERS):
    """What the pattern's group matches in the log of every worker, which must agree."""

    def logs():
        started = [pod for pod in pods(api, name, attempt) if pod["status"]["phase"] != "Pending"]
        return [api.logs(pod) for pod in started]

    def found():
        matches = [match[1] for log in logs() if (match := re.search(pattern, log))]
        return len(matches) == workers and set(matches)

    (agreed,) = wait_until(found, f"{pattern!r} in every log", PATIENCE, lambda: "\n".join(logs()))
    return agreed


def final_weights(api, name, attempt):
    weights = all_log(api, name, attempt, r"final weights: (\[.*\])")
    found = wait_phase(api, name, "Succeeded", attempt, timeout=PATIENCE)
    assert found["status"]["progress"]["checkpointStep"] == 200
    print(f"{name}: {', '.join(causes(found))}")
    return json.loads(weights), found


def wait_checkpoint(api, attempt):
    """Returns the step that the attempt saved, and the job's last slice."""

    def saved(found):
        return found["status"]["progress"]["checkpointAttempt"] == attempt

    found = api.wait("tsj", "disturbed", saved, f"to save in attempt {attempt}", PATIENCE)
    return found["status"]["progress"]["checkpointStep"], held(found)[-1]


def resumed_step(api, attempt, cause="SliceLost", workers=WORKERS):
    step = int(
        all_log(api, "disturbed", attempt, rf"resumed from step (\d+) after {cause}", workers)
    )
    print(f"disturbed: attempt {attempt} resumed from step {step}")
    return step


@pytest.mark.timeout(4 * PATIENCE)
def test_losing_slices_does_not_change_the_final_weights(sandbox):
    api = sandbox.api
    api.apply(queue())
    add_slices(api, sandbox.fleet, "a", "b", "c", "d")
    submit(sandbox, "undisturbed")
    print()
    expected, _ = final_weights(api, "undisturbed", 1)

    submit(sandbox, "disturbed", "--pause=0.1")
    saved, pool = wait_checkpoint(api, 1)
    print(f"disturbed: saved step {saved}; the hosts of {pool} die without warning")
    sandbox.faults.silence(pool)
    assert resumed_step(api, 2) >= saved

    saved, pool = wait_checkpoint(api, 2)
    print(f"disturbed: saved step {saved}; {pool} is preempted, and its workers get SIGTERM")
    sandbox.faults.preempt(pool)
    assert resumed_step(api, 3) >= saved

    weights, found = final_weights(api, "disturbed", 3)
    assert causes(found) == ["SliceLost", "SliceLost", "Completed"]
    assert weights == expected


@pytest.mark.timeout(4 * PATIENCE)
def test_shrinking_growing_and_rolling_back_change_them_only_by_rounding(sandbox):
    api = sandbox.api
    api.apply(queue())
    add_slices(api, sandbox.fleet, "a", "b")
    submit(sandbox, "undisturbed")
    print()
    expected, _ = final_weights(api, "undisturbed", 1)

    submit(sandbox, "disturbed", "--pause=0.2")
    saved, pool = wait_checkpoint(api, 1)
    sandbox.faults.silence(pool)
    assert resumed_step(api, 2, workers=WORKERS // 2) >= saved
    saved, _ = wait_checkpoint(api, 2)
    sandbox.faults.heal(pool)
    earlier = resumed_step(api, 3, "Resized")
    assert earlier >= saved

    saved, _ = wait_checkpoint(api, 3)
    plugin = [REPOSITORY / "build/kubectl-tpu", f"--kubeconfig={sandbox.kubeconfig}"]
    subprocess.run([*plugin, "restart", "disturbed", f"--from={earlier}"], check=True)
    assert resumed_step(api, 4, "Requested") == earlier < saved

    weights, found = final_weights(api, "disturbed", 4)
    assert causes(found) == ["SliceLost", "Resized", "Requested", "Completed"]
    difference = max(abs(a - b) for a, b in zip(weights, expected, strict=True))
    print(f"the largest difference of a weight: {difference:.1e}")
    assert difference < 1e-5


@pytest.mark.timeout(PATIENCE)
def test_only_the_real_commits_in_the_log_of_orbax_count(sandbox):
    api = sandbox.api
    api.apply(queue())
    add_slices(api, sandbox.fleet, "a", topology="2x2")
    folder = sandbox.workspace.new_folder("durable")
    program = {"command": ["python", str(Path(__file__).with_name("saver.py"))]}
    spec = {"progress": {"fromLogs": "Orbax"}, "checkpoint": {"dir": str(folder)}}
    api.create(job("saver", topology="2x2", template=template(program), **spec))

    all_log(api, "saver", 1, "(all saves have been tried)", workers=1)
    log = api.logs(pods(api, "saver")[0])
    assert "step 20 failed" in log
    assert f"{folder}/20.orbax-checkpoint-tmp" in log
    assert re.search(r"finalized tmp dir\) to `\S+/local/30`", log)
    assert sorted(path.name for path in folder.iterdir() if path.name.isdigit()) == ["10"]

    def saved():
        return api.get("tsj", "saver")["status"].get("progress", {}).get("checkpoint")

    wait_until(saved, "a checkpoint")
    stays(lambda: saved() == f"{folder}/10", "only step 10 counts", 3)
