"""What GKE's Nodes look like."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict

from ..errors import SandboxError
from ..objects import Object, timestamp
from ..workspace import LOOPBACK
from .tiles import tile_labels

GKE = "cloud.google.com/"
TPU = "google.com/tpu"
COMPUTE_CLASS = f"{GKE}compute-class"

Capacity = Literal["standard", "spot", "flex", "queued"]


class PoolOptions(TypedDict, total=False):
    zone: str
    capacity: Capacity
    labels: Mapping[str, str]
    host_labels: Callable[[int], Mapping[str, str]]  # by the host's index
    subslices: Sequence[str]  # shapes that get GKE's id labels
    cube: bool  # of dynamic slicing: see slicing.py
    annotations: Mapping[str, str]
    taints: Sequence[str]  # as for kubectl: key=value:Effect
    compute_class: str
    dra: bool  # its chips come through DRA, and are no resource of the Node
    cpu: str
    memory: str


@dataclass(frozen=True)
class Machine:
    """What all hosts of a pool have in common."""

    type: str
    cpu: str = "32"
    memory: str = "128Gi"
    chips: int = 0
    accelerator: str = ""
    topology: str = ""


@dataclass(frozen=True)
class _Generation:
    label: str
    machine_family: str
    cpu: str
    memory: str


GENERATIONS = {
    "v3": _Generation("tpu-v3-slice", "ct3p-hightpu", "48", "340Gi"),
    "v4": _Generation("tpu-v4-podslice", "ct4p-hightpu", "240", "407Gi"),
    "v5e": _Generation("tpu-v5-lite-podslice", "ct5lp-hightpu", "112", "192Gi"),
    "v5p": _Generation("tpu-v5p-slice", "ct5p-hightpu", "208", "448Gi"),
    "v6e": _Generation("tpu-v6e-slice", "ct6e-standard", "180", "720Gi"),
    "tpu7": _Generation("tpu7", "tpu7-standard", "224", "960Gi"),
    "tpu7x": _Generation("tpu7x", "tpu7x-standard", "224", "960Gi"),
}
_SINGLE_HOST_V3 = _Generation("tpu-v3-device", "ct3-hightpu", "96", "340Gi")

_PARTITIONS = ("4x4x4", "2x4x4", "2x2x4", "2x2x2", "2x2x1")

CPU_MACHINE = Machine("n2-standard-32")

_FLEX = {f"{GKE}gke-provisioning": "flex-start", f"{GKE}gke-flex-start": "true"}
_CAPACITY_LABELS: dict[Capacity, dict[str, str]] = {
    "standard": {},
    "spot": {f"{GKE}gke-provisioning": "spot", f"{GKE}gke-spot": "true"},
    "flex": _FLEX,
    "queued": _FLEX | {f"{GKE}gke-queued": "true"},
}
_CAPACITY_TAINTS: dict[Capacity, list[str]] = {
    "standard": [],
    "spot": [f"{GKE}gke-spot=true:NoSchedule"],
    "flex": [f"{GKE}gke-flex-start=true:NoSchedule"],
    "queued": [f"{GKE}gke-queued=true:NoSchedule"],
}


def tpu_machine(accelerator: str, topology: str, chips_per_host: int | None) -> tuple[Machine, int]:
    """The machine, and how many of it make one slice. An unknown accelerator is its own label."""
    if not re.fullmatch(r"[1-9]\d*(x[1-9]\d*){1,2}", topology):
        raise SandboxError(f"{topology!r} is not a topology; try 4x4 or 2x2x4")
    chips = math.prod(map(int, topology.split("x")))
    per_host = min(chips, 4) if chips_per_host is None else chips_per_host
    if per_host < 1 or chips % per_host:
        raise SandboxError(f"the {chips} chips of {topology} do not make hosts of {per_host}")
    generation = GENERATIONS.get(accelerator, _Generation(accelerator, "tpu", "112", "192Gi"))
    if accelerator == "v3" and chips == per_host:
        generation = _SINGLE_HOST_V3
    machine_type = f"{generation.machine_family}-{per_host}t"
    machine = Machine(
        machine_type, generation.cpu, generation.memory, per_host, generation.label, topology
    )
    return machine, chips // per_host


def parse_taint(text: str) -> Object:
    match = re.fullmatch(r"([^=:]+)(?:=([^:]*))?:(NoSchedule|PreferNoSchedule|NoExecute)", text)
    if not match:
        raise SandboxError(f"{text!r} is not a taint; try key=value:NoSchedule or key:NoExecute")
    return {"key": match[1], "value": match[2] or "", "effect": match[3]}


def ready_condition(
    status: str = "True",
    reason: str = "KubeletReady",
    message: str = "kubelet is posting ready status",
) -> Object:
    now = timestamp()
    return {
        "type": "Ready",
        "status": status,
        "reason": reason,
        "message": message,
        "lastHeartbeatTime": now,
        "lastTransitionTime": now,
    }


def node_manifest(
    pool: str, index: int, machine: Machine, options: PoolOptions, kubelet_port: int
) -> Object:
    name = f"{pool}-{index}"
    zone = options.get("zone", "us-central1-a")
    capacity = options.get("capacity", "standard")
    labels = {
        "kubernetes.io/hostname": name,
        "kubernetes.io/os": "linux",
        "kubernetes.io/arch": "amd64",
        "node.kubernetes.io/instance-type": machine.type,
        "topology.kubernetes.io/region": zone.rpartition("-")[0],
        "topology.kubernetes.io/zone": zone,
        f"{GKE}gke-nodepool": pool,
        **_CAPACITY_LABELS[capacity],
    }
    taints = [*_CAPACITY_TAINTS[capacity], *options.get("taints", [])]
    resources = {
        "cpu": options.get("cpu", machine.cpu),
        "memory": options.get("memory", machine.memory),
        "ephemeral-storage": "100Gi",
        "pods": "110",
    }
    if machine.chips:
        labels[f"{GKE}gke-tpu-accelerator"] = machine.accelerator
        labels[f"{GKE}gke-tpu-topology"] = machine.topology
        labels[f"{GKE}gke-accelerator-count"] = resources[TPU] = str(machine.chips)
        taints.insert(0, f"{TPU}=present:NoSchedule")
    if options.get("dra"):
        labels[f"{GKE}gke-tpu-dra-driver"] = "true"
        resources.pop(TPU, None)
    if compute_class := options.get("compute_class"):
        labels[COMPUTE_CLASS] = compute_class
        taints.append(f"{COMPUTE_CLASS}={compute_class}:NoSchedule")
    if options.get("cube"):
        labels[f"{GKE}gke-accelerator-topology-mode"] = "PROVISION_ONLY"
        del labels[f"{GKE}gke-tpu-topology"]
    for shape in _PARTITIONS if options.get("cube") else options.get("subslices", []):
        labels.update(tile_labels(pool, index, machine.accelerator, machine.topology, shape))
    labels.update(options.get("labels", {}))
    if "host_labels" in options:
        labels.update(options["host_labels"](index))
    annotations = dict(options.get("annotations", {}))
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels, "annotations": annotations},
        "spec": {
            "providerID": f"gce://sandbox/{zone}/{name}",
            "taints": [parse_taint(taint) for taint in taints],
        },
        "status": {
            "capacity": resources,
            "allocatable": resources,
            "addresses": [
                {"type": "InternalIP", "address": LOOPBACK},
                {"type": "Hostname", "address": name},
            ],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": kubelet_port}},
        },
    }
