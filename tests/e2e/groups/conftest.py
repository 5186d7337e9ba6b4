"""These tests have a sandbox with LeaderWorkerSet and KubeRay: run `make test-groups`."""

import pytest
from plugin import plugin_for

from sandbox import Sandbox


@pytest.fixture(scope="session")
def shared_sandbox():
    with Sandbox(lws=True, kuberay=True) as running:
        yield running


@pytest.fixture(autouse=True)
def without_ray(fleet):
    """KubeRay gives its containers commands."""
    fleet.behave(labels={"ray.io/is-ray-node": "yes"}, status_only=True)


@pytest.fixture
def tpu(sandbox, namespace):
    return plugin_for(sandbox, namespace)
