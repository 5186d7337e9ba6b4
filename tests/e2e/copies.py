"""Objects as people copy them, and as a restore from a backup brings them back."""

import copy

JOB_LABELS = ("controller-uid", "batch.kubernetes.io/controller-uid")


def copy_of(obj, kind, **metadata):
    """Without its owners, its status and its host."""
    version = {"Pod": "v1", "Job": "batch/v1"}.get(kind) or obj["apiVersion"]
    spec = copy.deepcopy(obj["spec"])
    spec.pop("nodeName", None)
    kept = {key: obj["metadata"].get(key, {}) for key in ("name", "labels", "annotations")}
    kept["labels"] = {key: value for key, value in kept["labels"].items() if key not in JOB_LABELS}
    return {"apiVersion": version, "kind": kind, "metadata": kept | metadata, "spec": spec}


def lookalike(pod, name, node):
    """A pod that has nothing of a worker's but its labels."""
    labels = pod["metadata"]["labels"]
    ours = {key: value for key, value in labels.items() if key.startswith("slicegate.dev/")}
    spec = {
        "nodeName": node,
        "restartPolicy": "Never",
        "containers": [{"name": "c", "image": "c"}],
    }
    metadata = {"name": name, "labels": ours}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
