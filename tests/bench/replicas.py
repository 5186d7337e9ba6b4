"""One Deployment with many replicas, each a gang on a slice of one host."""

from sandbox import dig

from .jobs import ACCELERATOR, SINGLE, Job
from .sample import Sample
from .systems import System
from .usage import CpuMeter, peak_mebibytes

MEMORY = "server-memory"
_TIMEOUT = 1200.0


def measure_replicas(system: System, count: int) -> Sample:
    """Starts and stops the system, so that its peak memory is this run's."""
    pool = system.sandbox.fleet.add_pool("single", ACCELERATOR, SINGLE.topology, hosts=count)
    system.start()
    system.adopt([pool])
    system.take_jobsets()
    meter = CpuMeter(system)
    server = system.api.create(Job("server", SINGLE).kueue_server(count))
    system.api.wait(
        "deployments",
        server,
        lambda found: dig(found, "status", "readyReplicas") == count,
        "every replica to be ready",
        timeout=_TIMEOUT,
    )
    assert system.pid
    sample = Sample({MEMORY: peak_mebibytes(system.pid)}, meter.read())
    system.stop()
    return sample
