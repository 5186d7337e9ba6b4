"""examples/jax, with the real JAX and Orbax on CPU. Run it with `make test-jax`."""

import re

import pytest
from kit import add_slices, causes, held, pods, queue, wait_phase

from sandbox import REPOSITORY, Sandbox, load, wait_until
from sandbox.workspace import cache_folder

PATIENCE = 300
WORKERS = 4


@pytest.fixture
def sandbox():
    with Sandbox() as running:
        image = running.fleet.runtime.image_environment
        image["PATH"] = f"{cache_folder() / 'jax-venv/bin'}:{image['PATH']}"
        image["JAX_PLATFORMS"] = "cpu"
        controller = running.controller()
        controller.start()
        yield running
        controller.stop()
        assert controller.problems() + running.failures() == []


def submit(sandbox, name, *arguments):
    program, job = load(sandbox.kubectl("kustomize", f"{REPOSITORY}/examples/jax").stdout)
    job["metadata"]["name"] = name
    job["spec"]["checkpoint"]["dir"] = str(sandbox.workspace.new_folder(name))
    job["spec"]["restart"]["maxRestarts"] = 0
    job["spec"]["template"]["spec"]["containers"][0]["args"] = list(arguments)
    sandbox.api.apply([program, job])


def all_log(api, name, attempt, pattern):
    """What the pattern's group matches in the log of every worker, which must agree."""

    def logs():
        started = [pod for pod in pods(api, name, attempt) if pod["status"]["phase"] != "Pending"]
        return [api.logs(pod) for pod in started]

    def found():
        matches = [match[1] for log in logs() if (match := re.search(pattern, log))]
        return len(matches) == WORKERS and set(matches)

    (agreed,) = wait_until(found, f"{pattern!r} in every log", PATIENCE, lambda: "\n".join(logs()))
    return agreed


def final_weights(api, name, attempt):
    digest = all_log(api, name, attempt, r"final weights: sha256 (\w{64})")
    job = wait_phase(api, name, "Succeeded", attempt, timeout=PATIENCE)
    assert job["status"]["progress"]["checkpointStep"] == 200
    print(f"{name}: {', '.join(causes(job))}; final weights {digest}")
    return digest, job


def wait_checkpoint(api, attempt):
    """Returns the step that the attempt saved, and the job's last slice."""

    def saved(job):
        return job["status"]["progress"]["checkpointAttempt"] == attempt

    job = api.wait("tsj", "disturbed", saved, f"to save in attempt {attempt}", PATIENCE)
    return job["status"]["progress"]["checkpointStep"], held(job)[-1]


def resumed_step(api, attempt):
    step = int(all_log(api, "disturbed", attempt, r"resumed from step (\d+) after SliceLost"))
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

    weights, job = final_weights(api, "disturbed", 3)
    assert causes(job) == ["SliceLost", "SliceLost", "Completed"]
    assert weights == expected
