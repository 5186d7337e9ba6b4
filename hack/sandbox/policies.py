"""Slicegate's admission policies."""

from .client import Client
from .errors import ApiError
from .objects import Object
from .waiting import wait_until
from .workspace import REPOSITORY

MANAGED = "slicegate.dev/managed"

_SHAPE = {"gke-tpu-accelerator": "tpu-v5-lite-podslice", "gke-tpu-topology": "2x4"}
_POD = {
    "restartPolicy": "Never",
    "nodeSelector": {f"cloud.google.com/{key}": value for key, value in _SHAPE.items()},
    "containers": [{"name": "c", "image": "c", "resources": {"limits": {"google.com/tpu": 4}}}],
}
_JOB = {"template": {"spec": _POD}}
_JOBSET = {"replicatedJobs": [{"name": "r", "template": {"spec": _JOB}}]}
_SERVER = {"spec": _POD | {"restartPolicy": "Always"}}
_RAY = {
    "headGroupSpec": {"template": _SERVER},
    "workerGroupSpecs": [{"groupName": "g", "template": _SERVER}],
}
_OWNERS: dict[str, tuple[str, str, Object]] = {
    "leaderworkersets": (
        "leaderworkerset.x-k8s.io/v1",
        "LeaderWorkerSet",
        {"leaderWorkerTemplate": {"workerTemplate": _SERVER}},
    ),
    "rayclusters": ("ray.io/v1", "RayCluster", _RAY),
    "rayjobs": ("ray.io/v1", "RayJob", {"rayClusterSpec": _RAY}),
}


def manage(api: Client) -> None:
    """Labels the client's namespace, and returns once the API server applies every policy to it.

    It can mutate a JobSet only some seconds after it has learnt of that kind.
    """
    api.apply(REPOSITORY / "deploy" / "admission.yaml")
    api.patch("namespaces", str(api.namespace), {"metadata": {"labels": {MANAGED: "true"}}})

    def dry_run(api_version: str, kind: str, spec: Object) -> Object:
        probe = {"apiVersion": api_version, "kind": kind, "metadata": {"name": "probe"}}
        try:
            return dict(api.create(probe | {"spec": spec}, dry_run=True)["spec"])
        except ApiError:
            return {}

    def in_force() -> bool:
        return (
            dry_run("jobset.x-k8s.io/v1alpha2", "JobSet", _JOBSET).get("suspend", False)
            and dry_run("batch/v1", "Job", _JOB).get("suspend", False)
            and "schedulingGates" in dry_run("v1", "Pod", _POD)
            and not dry_run("v1", "Pod", _POD | {"nodeName": "any"})
        )

    def takes_groups() -> bool:
        served = {resource.plural for resource in api.transport.discover()}
        return all(dry_run(*probe) for plural, probe in _OWNERS.items() if plural in served)

    wait_until(in_force, "the admission policies")
    wait_until(takes_groups, "the admission policy for groups")
