"""A node and a pod of the size that GKE's have, each written by the managers that write it there.

Their names and IDs hold the two marks below, which `store` replaces in each copy.
"""

import hashlib
import json

from sandbox import Client, Object
from sandbox.hosts.nodes import GKE, node_manifest, ready_condition, tpu_machine
from sandbox.objects import timestamp

ACCELERATOR, TOPOLOGY = "v6e", "8x8"
MACHINE, SLICE_HOSTS = tpu_machine(ACCELERATOR, TOPOLOGY, None)
POOL_MARK, SERIAL_MARK = "zzzzz", "qqqqqq"

_POOL = f"gke-training-tpu-{POOL_MARK}"
_HOST = f"{_POOL}-{SERIAL_MARK}"
_REGISTRY = "registry.example.com/gke-release"
_IMAGES = 25
_GKE_LABELS = {
    "addon.gke.io/node-local-dns-ds-ready": "true",
    "beta.kubernetes.io/arch": "amd64",
    "beta.kubernetes.io/instance-type": MACHINE.type,
    "beta.kubernetes.io/os": "linux",
    f"{GKE}gke-boot-disk": "hyperdisk-balanced",
    f"{GKE}gke-container-runtime": "containerd",
    f"{GKE}gke-cpu-scaling-level": "180",
    f"{GKE}gke-logging-variant": "DEFAULT",
    f"{GKE}gke-max-pods-per-node": "110",
    f"{GKE}gke-memory-gb-scaling-level": "737",
    f"{GKE}gke-netd-ready": "true",
    f"{GKE}gke-os-distribution": "cos",
    f"{GKE}gke-provisioning": "standard",
    f"{GKE}gke-stack-type": "IPV4",
    f"{GKE}machine-family": "ct6e",
    f"{GKE}private-node": "true",
    f"{GKE}reservation-name": "training-reservation",
    "failure-domain.beta.kubernetes.io/region": "us-central1",
    "failure-domain.beta.kubernetes.io/zone": "us-central1-a",
    "iam.gke.io/gke-metadata-server-enabled": "true",
    "topology.gke.io/zone": "us-central1-a",
}
_PROBLEMS = [
    "CorruptDockerOverlay2",
    "DeprecatedUsingV1Alpha2Cri",
    "FrequentContainerdRestart",
    "FrequentDockerRestart",
    "FrequentKubeletRestart",
    "FrequentUnregisterNetDevice",
    "KernelDeadlock",
    "ReadonlyFilesystem",
    "SysctlChanged",
]


def create_node(api: Client, labels: dict[str, str]) -> Object:
    node = node_manifest(_POOL, 0, MACHINE, {"labels": _GKE_LABELS | labels}, 10250)
    node = json.loads(json.dumps(node).replace(f"{_POOL}-0", _HOST))
    pressures = map(_absent, ["MemoryPressure", "DiskPressure", "PIDPressure"])
    node["status"] |= {
        "conditions": [*pressures, ready_condition()],
        "images": [_image(number) for number in range(_IMAGES)],
        "nodeInfo": {
            **{key: _id(key) for key in ("bootID", "machineID", "systemUUID")},
            "architecture": "amd64",
            "containerRuntimeVersion": "containerd://2.0.6",
            "kernelVersion": "6.6.97+",
            "kubeletVersion": "v1.34.1-gke.1000",
            "operatingSystem": "linux",
            "osImage": "Container-Optimized OS from Google",
        },
    }
    applied = {
        "node.gke.io/last-applied-node-labels": ",".join(map("=".join, _GKE_LABELS.items())),
        "container.googleapis.com/instance_id": _id("instance"),
        "csi.volume.kubernetes.io/nodeid": json.dumps({"pd.csi.storage.gke.io": _HOST}),
    }
    path = f"/api/v1/nodes/{_HOST}"
    _write(api, "kubelet", "POST", "/api/v1/nodes", node)
    _write(api, "gcp-controller-manager", "PATCH", path, {"metadata": {"annotations": applied}})
    _write(api, "cloud-controller-manager", "PATCH", path, {"spec": {"podCIDR": "10.4.0.0/24"}})
    problems = {"status": {"conditions": list(map(_absent, _PROBLEMS))}}
    return _write(api, "node-problem-detector", "PATCH", f"{path}/status", problems)


def create_pod(api: Client) -> Object:
    """A running agent that has nothing to do with TPUs."""
    name, containers = f"agent-{SERIAL_MARK}", ["collector", "exporter"]
    owner = {"apiVersion": "apps/v1", "kind": "DaemonSet", "name": "agent", "uid": _digest("agent")}
    pod = {
        "metadata": {
            "name": name,
            "labels": {"k8s-app": "agent", "controller-revision-hash": "6d5f7c9b84"},
            "annotations": {"components.gke.io/component-name": "agent"},
            "ownerReferences": [owner | {"controller": True}],
        },
        "spec": {
            "nodeName": _HOST,
            "containers": list(map(_container, containers)),
            "tolerations": [{"operator": "Exists"}],
            "volumes": [{"name": "logs", "hostPath": {"path": "/var/log"}}],
        },
    }
    stages = ["PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady"]
    status = {
        "phase": "Running",
        "startTime": timestamp(),
        "conditions": [
            {"type": stage, "status": "True", "lastTransitionTime": timestamp()} for stage in stages
        ],
        "containerStatuses": list(map(_running, containers)),
    }
    path = f"/api/v1/namespaces/{api.namespace}/pods"
    _write(api, "kube-controller-manager", "POST", path, pod)
    return _write(api, "kubelet", "PATCH", f"{path}/{name}/status", {"status": status})


def _write(api: Client, manager: str, method: str, path: str, body: Object) -> Object:
    kind = "strategic-merge-patch+json" if method == "PATCH" else "json"
    query = {"fieldManager": manager}
    reply = api.transport.send(method, path, body, query=query, content_type=f"application/{kind}")
    return dict(reply.json())


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _id(purpose: str) -> str:
    return _digest(purpose)[:30] + SERIAL_MARK


def _absent(problem: str) -> Object:
    return ready_condition("False", f"No{problem}", f"there is no {problem}") | {"type": problem}


def _image(number: int) -> Object:
    name = f"{_REGISTRY}/component-{number}"
    return {"names": [f"{name}@sha256:{_digest(name)}", f"{name}:v1.{number}"], "sizeBytes": 10**8}


def _container(name: str) -> Object:
    return {
        "name": name,
        "image": f"{_REGISTRY}/{name}@sha256:{_digest(name)}",
        "args": [f"--config=/etc/{name}/config.yaml", "--log-level=info"],
        "env": [{"name": f"SETTING_{number}", "value": "enabled"} for number in range(6)],
        "resources": {"requests": {"cpu": "50m", "memory": "100Mi"}, "limits": {"memory": "250Mi"}},
        "livenessProbe": {"httpGet": {"path": "/healthz", "port": 2020}},
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        "volumeMounts": [{"name": "logs", "mountPath": "/var/log"}],
    }


def _running(name: str) -> Object:
    image = _container(name)["image"]
    return {
        "name": name,
        "image": image,
        "imageID": image,
        "containerID": f"containerd://{_id(name)}",
        "ready": True,
        "started": True,
        "state": {"running": {"startedAt": timestamp()}},
    }
