"""The work that every system is given, and its form as a JobSet."""

from dataclasses import dataclass

from sandbox import Object
from sandbox.hosts.nodes import GENERATIONS, GKE, TPU

ACCELERATOR = "v5e"
ACCELERATOR_SELECTOR = {f"{GKE}gke-tpu-accelerator": GENERATIONS[ACCELERATOR].label}
CHIPS_PER_HOST = 4
POOL_LABEL = f"{GKE}gke-nodepool"
JOB_LABEL = "bench.slicegate.dev/job"
REPLICATED_JOB = "slice"
URGENT = "urgent"
KUEUE = "kueue.x-k8s.io"
KUEUE_QUEUE = "tpu"


@dataclass(frozen=True)
class Shape:
    topology: str
    hosts: int


SINGLE = Shape("2x2", 1)
SMALL = Shape("4x4", 4)
LARGE = Shape("8x8", 16)


@dataclass(frozen=True)
class Job:
    name: str
    shape: Shape = SMALL
    slices: int = 1
    urgent: bool = False
    millicores: int = 1000
    is_portable: bool = False  # submitted as the same JobSet to every system
    is_server: bool = False  # `slices` is then what one more replica takes

    @property
    def workers(self) -> int:
        return self.shape.hosts * self.slices

    def pod_template(self) -> Object:
        """It has no command, so its pods only move through their statuses."""
        chips = {TPU: str(CHIPS_PER_HOST)}
        container = {
            "name": "train",
            "image": "example.com/train:1",
            "args": [f"--run={self.name}"],
            "resources": {"limits": chips, "requests": chips | {"cpu": f"{self.millicores}m"}},
        }
        topology = {f"{GKE}gke-tpu-topology": self.shape.topology}
        return {
            "metadata": {"labels": {JOB_LABEL: self.name}},
            "spec": {
                "containers": [container],
                "nodeSelector": ACCELERATOR_SELECTOR | topology,
                "tolerations": [{"key": TPU, "operator": "Exists", "effect": "NoSchedule"}],
            },
        }

    def jobset(self, metadata: Object, pod_annotations: dict[str, str] | None = None) -> Object:
        template = self.pod_template()
        template["metadata"]["annotations"] = pod_annotations or {}
        template["spec"]["restartPolicy"] = "Never"
        one_slice = {
            "parallelism": self.shape.hosts,
            "completions": self.shape.hosts,
            "completionMode": "Indexed",
            "backoffLimit": 0,
            "template": template,
        }
        workers = {"name": REPLICATED_JOB, "replicas": self.slices, "template": {"spec": one_slice}}
        return {
            "apiVersion": "jobset.x-k8s.io/v1alpha2",
            "kind": "JobSet",
            "metadata": {"name": self.name, **metadata},
            "spec": {"failurePolicy": {"maxRestarts": 4}, "replicatedJobs": [workers]},
        }

    def kueue_jobset(self) -> Object:
        """As a user of Kueue writes it. Only a PriorityClass means the same to other systems."""
        labels = {f"{KUEUE}/queue-name": KUEUE_QUEUE}
        whole_slices = {
            f"{KUEUE}/podset-slice-required-topology": POOL_LABEL,
            f"{KUEUE}/podset-slice-size": str(self.shape.hosts),
        }
        jobset = self.jobset({"labels": labels}, whole_slices)
        if self.urgent and self.is_portable:
            template = jobset["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]
            template["spec"]["priorityClassName"] = URGENT
        elif self.urgent:
            labels[f"{KUEUE}/priority-class"] = URGENT
        return jobset

    def kueue_server(self, replicas: int) -> Object:
        """A LeaderWorkerSet, or for one host a Deployment, as a user of Kueue writes it."""
        template = self.pod_template()
        template["metadata"]["annotations"] = {f"{KUEUE}/podset-required-topology": POOL_LABEL}
        template["spec"]["priorityClassName"] = URGENT
        metadata = {"name": self.name, "labels": {f"{KUEUE}/queue-name": KUEUE_QUEUE}}
        if self.shape.hosts == 1:
            selector = {"matchLabels": {JOB_LABEL: self.name}}
            spec = {"replicas": replicas, "selector": selector, "template": template}
            return {
                "apiVersion": "apps/v1",
                "kind": "Deployment",
                "metadata": metadata,
                "spec": spec,
            }
        group = {"size": self.shape.hosts, "workerTemplate": template}
        return {
            "apiVersion": "leaderworkerset.x-k8s.io/v1",
            "kind": "LeaderWorkerSet",
            "metadata": metadata,
            "spec": {"replicas": replicas, "leaderWorkerTemplate": group},
        }
