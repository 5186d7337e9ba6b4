"""What the tests of pools that scale from zero share."""

import pytest
from kit import queue, resource

from sandbox import condition

REQUESTS = "provisioningrequests"
PLACEHOLDER = "slicegate.dev/request"
CONSUME = "autoscaling.x-k8s.io/consume-provisioning-request"
METHODS = {"request": "ProvisioningRequest", "pods": "PlaceholderPods"}

either_method = pytest.mark.parametrize("method", METHODS)


def offer(api, fleet, method, *pools, flavors=("new",), timeout=None, chips=64, **options):
    """The flavor `new`, with those empty pools."""
    provisioning = {"method": METHODS[method], "topologies": ["2x4"]}
    if timeout:
        provisioning["timeoutSeconds"] = timeout
    labels = {"cloud.google.com/gke-tpu-accelerator": "tpu-v5-lite-podslice"}
    capacity = "Flex" if method == "request" else "Spot"
    api.create(
        resource(
            "TpuFlavor", "new", capacity=capacity, nodeLabels=labels, provisioning=provisioning
        )
    )
    api.wait("tpuflavors", "new", lambda flavor: condition(flavor, "Active"))
    quotas = [{"flavor": flavor, "nominalQuota": chips} for flavor in flavors]
    api.create(queue(quotas=quotas, preemption={"withinQueue": "LowerPriority"}))
    options.setdefault("capacity", "queued" if method == "request" else "spot")
    for pool in pools:
        fleet.add_scalable_pool(pool, "v5e", "2x4", method=method, **options)
