"""The size of a year's usage history, and the time of a month's query."""

import json
import os
import random
import statistics
import subprocess
import time

from sandbox import REPOSITORY, Sandbox
from sandbox.history import DAY, Period, table

DAYS = 365
JOBS_A_DAY = 2000
NAMESPACES = 20
ROWS_IN_A_TABLE = 1700  # what the controller's limit comes to with such rows
_KINDS = ("tpuclusterusages", "tpuusages")


def _period(draw: random.Random, team: str, number: int, start: int) -> Period:
    """Each job has a team and one of three projects, and a third are in sweeps of 100."""
    labels = f"project=project-{draw.randrange(3)},team={team}"
    if draw.random() < 1 / 3:
        labels += f",slicegate.dev/sweep=sweep-{number // 300}"
    use = draw.randrange(60, 7200), draw.choice([4, 16, 64])
    flavor, user = draw.choice(["v5e", "v6e"]), f"user-{draw.randrange(5)}@example.com"
    return Period(f"{team}-finetune-{number}", start, *use, labels, "research", flavor, user)


def _fill(sandbox: Sandbox, now: int) -> None:
    """Stores every job in detail, and lets the controller roll that up and make the copies."""
    starts = range(now - (DAYS + 1) * DAY, now - DAY, DAY * NAMESPACES // JOBS_A_DAY)
    for index in range(NAMESPACES):
        namespace = f"team{index}"
        sandbox.create_namespace(namespace)
        draw = random.Random(index)
        periods = [_period(draw, namespace, *numbered) for numbered in enumerate(starts)]
        for number, first in enumerate(range(0, len(starts), ROWS_IN_A_TABLE), 1):
            sandbox.api.create(table(namespace, number, periods[first : first + ROWS_IN_A_TABLE]))
    controller = sandbox.controller()
    controller.start()
    due = f"slicegate.dev/review-day<{now // DAY + 1}"
    names = ("get", _KINDS[0], "-l", due, "--chunk-size=0", "--no-headers")
    while controller.running and sandbox.kubectl(*names).stdout:
        time.sleep(10)
    controller.stop()
    if problems := controller.problems():
        raise SystemExit(f"the controller: {problems}")


def _median_seconds(sandbox: Sandbox, *command: str) -> float:
    env = os.environ | {"KUBECONFIG": str(sandbox.kubeconfig)}
    samples = []
    for _ in range(5):
        began = time.monotonic()
        subprocess.run(command, env=env, check=True, capture_output=True)
        samples.append(time.monotonic() - began)
    return statistics.median(samples)


def main() -> None:
    now = int(time.time())
    with Sandbox() as sandbox:
        _fill(sandbox, now)
        objects = [one for kind in _KINDS for one in sandbox.api.within(None).list(kind)]
        size = sum(len(json.dumps(one, separators=(",", ":"))) for one in objects) / 2**20
        print(f"{DAYS * JOBS_A_DAY:,} jobs: {len(objects)} objects, {size:.1f} MiB with the copies")
        plugin = str(REPOSITORY / "build" / "kubectl-tpu")
        query = _median_seconds(sandbox, plugin, "usage", "-A", "--since=30d", "--by=label=team")
        month = f"slicegate.dev/last-day>{now // DAY - 31}"
        listing = _median_seconds(sandbox, "kubectl", "get", _KINDS[0], "-l", month, "-o", "json")
        print(f"The last 30 days by label: {query:.2f} s; kubectl lists them in {listing:.2f} s")


if __name__ == "__main__":
    main()
