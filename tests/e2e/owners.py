"""LeaderWorkerSets, RayClusters and RayJobs."""

from workloads import manifest, pod_spec

APP = {"app": "server"}


def server_template(topology="2x4", labels=APP, **pod):
    return {
        "metadata": {"labels": labels},
        "spec": pod_spec(topology, restartPolicy="Always", **pod),
    }


def leader_worker_set(
    replicas=1, size=2, worker=None, group=None, labels=None, annotations=None, **spec
):
    """`group` goes into its leaderWorkerTemplate."""
    templates = {"size": size, "workerTemplate": worker or server_template(), **(group or {})}
    spec |= {"replicas": replicas, "leaderWorkerTemplate": templates}
    return manifest(
        "leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "server", spec, labels, annotations
    )


def worker_group(name="tpu", replicas=1, hosts=2, topology="2x4", pod=None, **more):
    counts = {"replicas": replicas, "minReplicas": 0, "maxReplicas": 8, "numOfHosts": hosts}
    return {"groupName": name, "template": server_template(topology, **(pod or {}))} | counts | more


def ray_spec(*groups, **more):
    head = {"template": server_template(None, {})}
    return {"headGroupSpec": head, "workerGroupSpecs": list(groups or [worker_group()]), **more}


def ray_cluster(*groups, **metadata):
    return manifest("ray.io/v1", "RayCluster", "ray", ray_spec(*groups), **metadata)


def ray_job(cluster=None, labels=None, **spec):
    """In this mode KubeRay submits nothing, and so needs no Ray in the pods."""
    usual = {"submissionMode": "InteractiveMode", "shutdownAfterJobFinishes": True}
    spec = usual | {"rayClusterSpec": cluster or ray_spec()} | spec
    return manifest("ray.io/v1", "RayJob", "ray", spec, labels)
