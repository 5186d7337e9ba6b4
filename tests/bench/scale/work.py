"""The jobs that a measure submits."""

from concurrent.futures import ThreadPoolExecutor

from sandbox import Client, Object

from .bulky import ACCELERATOR, TOPOLOGY

_API_VERSION = "slicegate.dev/v1alpha1"
_SUBMITTERS = 4

QUEUE: Object = {
    "apiVersion": _API_VERSION,
    "kind": "TpuQueue",
    "metadata": {"name": "default"},
    "spec": {"namespaceSelector": {}, "unlimited": True},
}


def job(name: str, accelerator: str = ACCELERATOR, topology: str = TOPOLOGY) -> Object:
    """No two have the same template."""
    container = {"name": "train", "image": "example.com/train:1", "args": [f"--run={name}"]}
    return {
        "apiVersion": _API_VERSION,
        "kind": "TpuSliceJob",
        "metadata": {"name": name},
        "spec": {
            "accelerator": accelerator,
            "topology": topology,
            "template": {"spec": {"containers": [container]}},
        },
    }


def submit(api: Client, prefix: str, count: int) -> None:
    """Names count down, so that deleting them all takes the waiting ones first."""
    jobs = [job(f"{prefix}-{number:06}") for number in reversed(range(count))]
    with ThreadPoolExecutor(_SUBMITTERS) as threads:
        list(threads.map(api.create, jobs))
