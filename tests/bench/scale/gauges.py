"""What can be read off a running controller."""

import re
import time
from collections.abc import Callable
from pathlib import Path

from sandbox import Controller, Sandbox, SandboxError, wait_until

TIMEOUT = 900.0
QUIET_SECONDS = 1.0
# One renewal of the Lease, and one postponed check: two dry runs and a status write.
QUIET_REQUESTS = 4


def start(sandbox: Sandbox) -> tuple[Controller, float]:
    """A leader that is ready, and how many seconds that took."""
    controller = sandbox.controller()
    began = time.monotonic()
    controller.start(wait=False)
    wait_for(controller, lambda: controller.ready() and total(controller, "leader"), "it to lead")
    return controller, time.monotonic() - began


def stop(controller: Controller) -> None:
    controller.stop()
    if problems := controller.problems():
        raise SandboxError("the controller: " + "\n".join(problems))


def wait_for(controller: Controller, probe: Callable[[], object], what: str) -> None:
    def reached() -> object:
        if not controller.running:
            raise SandboxError(f"the controller has ended:\n{controller.log()[-4000:]}")
        return probe()

    wait_until(reached, what, TIMEOUT, lambda: controller.log()[-4000:])


def wait_total(controller: Controller, wanted: int, name: str, label: str = "") -> None:
    wait_for(
        controller, lambda: total(controller, name, label) == wanted, f"{wanted} {name} {label}"
    )


def wait_quiet(controller: Controller) -> None:
    """Until it sends no more than it does at a fixed rate."""

    def is_quiet() -> bool:
        before = total(controller, "api_requests_total")
        time.sleep(QUIET_SECONDS)
        return total(controller, "api_requests_total") - before <= QUIET_REQUESTS

    wait_for(controller, is_quiet, "the controller to fall quiet")


def total(controller: Controller, name: str, label: str = "") -> float:
    """The sum of a metric's series, or of those with a label such as `phase="Running"`."""
    return sum(
        value
        for series, value in controller.metrics().items()
        if series.partition("{")[0] == f"slicegate_{name}" and label in series
    )


def memory_mib(controller: Controller, field: str) -> float:
    """`field` is VmRSS for now, or VmHWM for the peak."""
    status = Path(f"/proc/{controller.pid}/status").read_text()
    return int(re.findall(rf"{field}:\s*(\d+) kB", status)[0]) / 1024


def longest_turn_ms(controller: Controller) -> float:
    return controller.metrics()["slicegate_longest_turn_seconds"] * 1000


def lease_losses(controller: Controller) -> int:
    return sum(record["message"].startswith("lost the Lease") for record in controller.records())
