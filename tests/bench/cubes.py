"""Times the reaction to a dead host: on a fixed slice, and on one that is formed from cubes."""

import statistics
import time

from sandbox import Object, Sandbox, SandboxError, dig, phase
from sandbox.slicing import KIND

from .jobs import Job, Shape
from .systems.slicegate import Slicegate
from .trial import TrialOptions

SHAPE = Shape("4x8x8", 64)
CUBES = 4
REPEATS = 5
_TIMEOUT = 120.0


def _job(name: str) -> Object:
    template = Job(name, SHAPE).pod_template()
    del template["spec"]["nodeSelector"]
    return {
        "apiVersion": "slicegate.dev/v1alpha1",
        "kind": "TpuSliceJob",
        "metadata": {"name": name},
        "spec": {"accelerator": "tpu7x", "topology": SHAPE.topology, "template": template},
    }


def measure(sandbox: Sandbox, on_cubes: bool) -> float:
    """Until a watch shows the new Slice, or for a fixed slice the new JobSet."""
    system = Slicegate(sandbox, False)
    api = system.api
    if on_cubes:
        pools = sandbox.slicing.add_cubes("c", CUBES + 1)
        sandbox.slicing.timing.teardown = 0
    else:
        pools = [sandbox.fleet.add_pool(name, "tpu7x", SHAPE.topology) for name in "ab"]
    system.start()
    system.adopt(pools)
    api.create(_job("job"))
    running = api.wait("tsj", "job", lambda job: phase(job) == "Running", timeout=_TIMEOUT)
    time.sleep(TrialOptions.settle_seconds)
    with api.record(KIND if on_cubes else "jobsets") as seen:
        old = seen.events[0]
        start = time.monotonic()
        sandbox.faults.delete(f"{dig(running, 'status', 'slices')[0]['pool']}-0")
        new = seen.wait(lambda e: e.type == "ADDED" and e is not old, "a successor", _TIMEOUT)
    api.wait(
        "tsj",
        "job",
        lambda j: (phase(j), j["status"]["attempt"]) == ("Running", 2),
        timeout=_TIMEOUT,
    )
    system.stop()
    if sandbox.slicing.violations:
        raise SandboxError("\n".join(sandbox.slicing.violations))
    sandbox.reset()
    return new.time - start


def main() -> None:
    with Sandbox() as sandbox:
        pairs = [(measure(sandbox, False), measure(sandbox, True)) for _ in range(REPEATS)]
    fixed, formed = zip(*pairs, strict=True)
    for title, times in [("fixed, to the new JobSet", fixed), ("cubes, to the new Slice", formed)]:
        spread = f"{min(times):.2f} to {max(times):.2f}"
        print(
            f"A dead host of {SHAPE.topology}, {title}: {statistics.median(times):.2f} s ({spread})"
        )
    print(f"Ratio: {statistics.median(formed) / statistics.median(fixed):.2f}")


if __name__ == "__main__":
    main()
