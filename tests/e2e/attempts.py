"""What the tests of recovery share."""

import pytest
from invariants import Witness
from kit import add_slices, pods, queue, status

from sandbox import dig, name_of, phase, stays


@pytest.fixture(autouse=True)
def witness(api, fleet, controller):
    """Gives each test a controller, two slices and a queue, and checks the invariants after it."""
    add_slices(api, fleet, "a", "b")
    api.apply(queue())
    with Witness(api) as watching:
        yield watching


def wait_ended(api, name, attempt=1, **options):
    """Returns the history's entry, once it has a cause."""
    __tracebackhide__ = True

    def entry(found):
        history = dig(found, "status", "history", default=[])
        return next((one for one in history if one["attempt"] == attempt and "cause" in one), None)

    return entry(api.wait("tsj", name, entry, f"to end attempt {attempt}", **options))


def blame(found):
    """Attempts that the job ended itself, and the others."""
    return found["status"]["restarts"], found["status"]["disruptions"]


def assert_names(message, *facts):
    __tracebackhide__ = True
    assert not [fact for fact in map(name_of, facts) if fact not in message], message


def stays_in(api, name, wanted, attempt, seconds=1):
    __tracebackhide__ = True

    def unchanged():
        found = api.get("tsj", name)
        return (phase(found), found["status"]["attempt"]) == (wanted, attempt)

    stays(unchanged, f"{name} is {wanted} in attempt {attempt}", seconds)


def crash(api, fleet, name, code=1, worker=0):
    """Ends one worker of the current attempt, and returns its pod."""
    pod = pods(api, name, status(api, name)["attempt"])[worker]
    fleet.exit_pod(pod, code)
    return pod
