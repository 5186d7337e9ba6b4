"""The footprint on a large fleet, and whether it stays flat. No pod runs for either."""

import contextlib
from collections.abc import Iterator

from sandbox import Controller, Sandbox, addons, load

from ..usage import cpu_seconds
from . import bulky, gauges, report, work
from .store import Mould

_MOST_MIB = 200
_MOST_GROWTH_PERCENT = 5
_FOOTPRINT_JOBS = 64
_ROUNDS = 3


class BareCluster:
    """etcd and the API server alone, with hosts that are labelled `free` already."""

    def __init__(self, sandbox: Sandbox, pods: int, hosts_with_pods: int) -> None:
        self.sandbox = sandbox
        self.hosts = 0
        self.pods = pods
        sandbox.api.create(work.QUEUE)
        agents = sandbox.create_namespace("agents")
        sandbox.fleet.kubelet.close()
        for name in ("kube-controller-manager", "kube-scheduler"):
            sandbox.control_plane.processes.pop(name).kill()
        self.node = Mould(sandbox, bulky.create_node(sandbox.api, {"slicegate.dev/state": "free"}))
        self.pod = Mould(sandbox, bulky.create_pod(agents))
        self.pod.cast(range(pods), lambda serial: serial % hosts_with_pods)

    @property
    def slices(self) -> int:
        return self.hosts // bulky.SLICE_HOSTS

    def grow_to(self, hosts: int) -> None:
        self.node.cast(range(self.hosts, hosts))
        self.hosts = hosts

    def fill(self, controller: Controller, prefix: str, jobs: int) -> None:
        work.submit(self.sandbox.api, prefix, jobs)
        gauges.wait_total(controller, jobs, "jobs")
        gauges.wait_total(controller, min(jobs, self.slices), "slices", 'state="claimed"')
        gauges.wait_quiet(controller)

    def drain(self, controller: Controller) -> None:
        self.sandbox.api.delete_all("tpuslicejobs")
        gauges.wait_total(controller, 0, "jobs")
        self.wait_idle(controller)

    def wait_idle(self, controller: Controller) -> None:
        gauges.wait_total(controller, self.slices, "slices", 'state="free"')
        gauges.wait_quiet(controller)


@contextlib.contextmanager
def bare_cluster(pods: int, hosts_with_pods: int) -> Iterator[BareCluster]:
    with Sandbox(jobset=False, more_crds=load(addons.jobset_crd())) as sandbox:
        yield BareCluster(sandbox, pods, hosts_with_pods)


def measure_footprint(cluster: BareCluster) -> None:
    report.heading(
        f"{cluster.hosts:,} hosts of {cluster.node.json_bytes:,} bytes, and "
        f"{cluster.pods:,} unrelated pods of {cluster.pod.json_bytes:,} bytes"
    )
    controller, seconds = gauges.start(cluster.sandbox)
    report.figure("time to ready", seconds, "s")
    report.figure("controller CPU until then", cpu_seconds(controller.pid), "s")
    cluster.wait_idle(controller)
    cluster.fill(controller, "sample", min(_FOOTPRINT_JOBS, cluster.slices))
    cluster.drain(controller)
    report.figure("peak memory", gauges.memory_mib(controller, "VmHWM"), "MiB", _MOST_MIB)
    report.health(controller)
    gauges.stop(controller)


def measure_churn(cluster: BareCluster, jobs: int) -> None:
    report.heading(f"Filling and draining a queue of {jobs:,} jobs on {cluster.hosts:,} hosts")
    controller, _ = gauges.start(cluster.sandbox)
    cluster.wait_idle(controller)
    report.figure("memory at the start", gauges.memory_mib(controller, "VmRSS"), "MiB")
    drained = []
    for number in range(1, _ROUNDS + 1):
        before = cpu_seconds(controller.pid)
        cluster.fill(controller, f"round{number}", jobs)
        spent = cpu_seconds(controller.pid) - before
        report.figure(f"controller CPU for filling {number}", spent, "s")
        report.figure(
            f"memory after filling {number}", gauges.memory_mib(controller, "VmRSS"), "MiB"
        )
        cluster.drain(controller)
        drained.append(gauges.memory_mib(controller, "VmRSS"))
        report.figure(f"memory after draining {number}", drained[-1], "MiB")
    growth = (drained[-1] / drained[0] - 1) * 100
    report.figure("growth from the first draining to the last", growth, "%", _MOST_GROWTH_PERCENT)
    report.health(controller)
    gauges.stop(controller)
