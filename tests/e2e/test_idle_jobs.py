"""Kubernetes' Job controller may hold what it expected of a deleted Job against its namesake."""

import contextlib
import threading

from attempts import blame, witness  # noqa: F401
from invariants import ATTEMPT, uid
from kit import job, wait_running

from sandbox import stays, wait_until
from sandbox.objects import timestamp
from sandbox.webhook import webhook


@contextlib.contextmanager
def first_pods_held(sandbox, api, manifest):
    """Submits the job, and holds the Job controller's requests for the first attempt's pods."""
    creating, released = threading.Event(), threading.Event()

    def hold(pod):
        if pod["metadata"]["labels"][ATTEMPT] == "1":
            creating.set()
            released.wait()
        return []

    with webhook(sandbox.control_plane, api.namespace, "pods", hold):
        api.create(manifest)
        try:
            wait_until(creating.is_set, "the Job controller to ask for a pod")
            yield released.set
        finally:
            released.set()


def recreations(api):
    return [event["message"] for event in api.list("events") if event["reason"] == "JobRecreated"]


def test_a_restart_while_pods_are_being_created_gets_its_own_pods(sandbox, api):
    with first_pods_held(sandbox, api, job("train", slices=2)) as release:
        api.patch("tsj", "train", {"spec": {"restartRequest": "again"}})
        api.wait_count("jobs", 2, labels={ATTEMPT: "2"})
        release()
        assert blame(wait_running(api, "train", attempt=2)) == (0, 1)


def test_a_job_whose_pods_are_only_slow_to_come_is_left_alone(sandbox, api):
    with first_pods_held(sandbox, api, job("train")) as release:
        first = list(map(uid, api.list("jobs")))
        stays(lambda: list(map(uid, api.list("jobs"))) == first, "the Job is the same", 5)
        release()
        wait_running(api, "train", attempt=1)
    assert not recreations(api)


def test_a_job_that_was_started_and_has_no_pod_is_made_again(sandbox, api):
    """Holds on any version of Kubernetes, since the test writes the status of a stuck Job."""
    with first_pods_held(sandbox, api, job("train")):
        (stuck,) = api.list("jobs")
        api.patch("jobs", stuck, {"status": {"startTime": timestamp()}}, subresource="status")
        api.wait_count("jobs", 1, lambda found: uid(found) != uid(stuck))
        wait_until(lambda: recreations(api), "an Event")
        assert "Job train-slice-0 " in recreations(api)[0]
