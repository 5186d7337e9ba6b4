"""Fixtures for the end-to-end tests. docs/sandbox.md describes them."""

import json

import chart
import pytest
from plugin import plugin_for

from sandbox import Sandbox, SandboxError, name_of

LOG_LINES_SHOWN = 150
OBJECTS_SHOWN = 12
STATUS_BYTES_SHOWN = 300
CONTROLLERS = pytest.StashKey[list]()


@pytest.fixture(scope="session")
def shared_sandbox():
    with Sandbox() as running:
        yield running


@pytest.fixture(scope="session")
def service_account(shared_sandbox):
    """The controller's access, from the one installation of the chart."""
    return chart.install_for_good(shared_sandbox)


@pytest.fixture
def sandbox(shared_sandbox):
    """The one sandbox of the run, emptied after the test."""
    yield shared_sandbox
    shared_sandbox.reset()


@pytest.fixture
def api(sandbox):
    """A client in a namespace of the test's own."""
    return sandbox.create_namespace()


@pytest.fixture
def namespace(api):
    return api.namespace


@pytest.fixture
def fleet(sandbox):
    return sandbox.fleet


@pytest.fixture
def faults(sandbox):
    return sandbox.faults


@pytest.fixture
def proxy(sandbox):
    return sandbox.proxy()


@pytest.fixture
def tpu(sandbox, namespace):
    """The kubectl plugin, as an administrator."""
    return plugin_for(sandbox, namespace)


@pytest.fixture
def start_controller(request, sandbox, namespace, service_account):
    """Starts a replica with the given flags, by default under the chart's ServiceAccount.

    Each must end cleanly, with no sanitizer finding.
    """
    replicas = request.node.stash.setdefault(CONTROLLERS, [])

    def start(*flags, access=None, via=None, kubeconfig=None, env=None, wait=True):
        # A Lease in the test's namespace cannot keep the next test's controller waiting.
        if not any(flag.startswith("--namespace=") for flag in flags):
            flags = (f"--namespace={namespace}", *flags)
        kubeconfig = kubeconfig or sandbox.write_kubeconfig(access or service_account, via=via)
        replica = sandbox.controller(*flags, kubeconfig=kubeconfig, env=env)
        replicas.append(replica)
        replica.start(wait=wait)
        return replica

    yield start
    for replica in replicas:
        replica.stop()
    if problems := [problem for replica in replicas for problem in replica.problems()]:
        pytest.fail("the controller: " + "\n".join(problems), pytrace=False)


@pytest.fixture
def controller(request, start_controller):
    """A ready controller, with the flags of the test's `@pytest.mark.controller(...)`."""
    marks = reversed(list(request.node.iter_markers("controller")))
    return start_controller(*(flag for mark in marks for flag in mark.args))


def workloads(api):
    """What Kubernetes made of the jobs, for when their own status does not explain a failure."""
    try:
        return "\n".join(
            f"{kind}/{name_of(found)} {json.dumps(found.get('status'))[:STATUS_BYTES_SHOWN]}"
            for kind in ("jobsets", "jobs", "pods")
            for found in api.list(kind)[:OBJECTS_SHOWN]
        )
    except SandboxError as error:
        return f"they cannot be listed: {error}"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed:
        for number, replica in enumerate(item.stash.get(CONTROLLERS, []), 1):
            if replica.log_path.exists():
                tail = replica.log().splitlines()[-LOG_LINES_SHOWN:]
                report.sections.append((f"log of controller {number}", "\n".join(tail)))
        if report.when == "call" and "api" in item.funcargs:
            report.sections.append(("workloads", workloads(item.funcargs["api"])))
    return report
