"""Attempts that would otherwise never end, or be repeated for nothing without end."""

import pytest
from attempts import blame, stays_in, wait_ended, witness  # noqa: F401
from kit import (
    causes,
    job,
    pods,
    start,
    template,
    wait_phase,
    wait_reason,
    wait_running,
    wait_state,
)


@pytest.mark.parametrize("resource", ["memory", "ephemeral-storage"])
def test_an_eviction_for_the_pods_own_use_spends_the_budget(api, fleet, resource):
    start(api, job("train", restart={"maxRestarts": 0}))
    fleet.evict_under_pressure(pods(api, "train")[0], resource)
    assert blame(wait_running(api, "train", 2)) == (0, 1)

    fleet.evict_under_pressure(pods(api, "train", 2)[0], resource, using="90Gi")
    failed = wait_phase(api, "train", "Failed")
    assert causes(failed) == ["Evicted", "Crashed"]
    assert "was using 90Gi" in wait_ended(api, "train", 2)["message"]


def with_helper(**spec):
    pod = template()
    pod["spec"]["containers"].append({"name": "proxy", "image": "example.com/proxy:1"})
    return job("train", template=pod, **spec)


def finish_training(api, fleet):
    for pod in pods(api, "train"):
        fleet.exit_pod(pod, container="train")


def test_a_helper_is_named_and_then_stopped(api, fleet):
    start(api, with_helper(restart={"progressTimeoutSeconds": 60}))
    first, second = pods(api, "train")
    fleet.exit_pod(first, container="train")
    api.patch("tsj", "train", {"spec": {"helperTimeoutSeconds": 0}})
    stays_in(api, "train", "Running", 1)

    api.patch("tsj", "train", {"spec": {"helperTimeoutSeconds": 600}})
    fleet.exit_pod(second, container="train")
    wait_reason(api, "train", "WaitingForHelper", "container proxy still runs", kind="Running")
    api.patch("tsj", "train", {"spec": {"restart": {"progressTimeoutSeconds": 1}}})
    stays_in(api, "train", "Running", 1, 2)

    api.patch("tsj", "train", {"spec": {"helperTimeoutSeconds": 1}})
    assert causes(wait_phase(api, "train", "Succeeded")) == ["Completed"]
    assert "container proxy was stopped" in wait_ended(api, "train")["message"]
    wait_state(api, "a", "free")


@pytest.mark.parametrize(("code", "cause"), [(0, "Completed"), (1, "Crashed")])
def test_a_helper_that_ends_in_time_has_its_say(api, fleet, code, cause):
    start(api, with_helper())
    finish_training(api, fleet)
    wait_reason(api, "train", "WaitingForHelper", kind="Running")
    for pod in pods(api, "train")[code:]:
        fleet.exit_pod(pod, code, container="proxy")
    assert wait_ended(api, "train")["cause"] == cause
