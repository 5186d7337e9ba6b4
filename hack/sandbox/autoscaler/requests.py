"""Reading and answering ProvisioningRequests, as GKE's queued provisioning does."""

import copy
import hashlib
from datetime import UTC, datetime

from ..client import Client
from ..errors import ApiError
from ..hosts.nodes import GKE
from ..hosts.supply import Supply
from ..objects import Object, condition, dig, name_of, timestamp
from ..transport import Resource

RESOURCE = Resource(
    "autoscaling.x-k8s.io", "v1", "provisioningrequests", "ProvisioningRequest", namespaced=True
)
KIND = f"{RESOURCE.plural}.{RESOURCE.group}"
CONSUMES = "autoscaling.x-k8s.io/consume-provisioning-request"
BOOKING = "autoscaling.gke.io/provisioning-request"

_LONGEST_RUN_SECONDS = 7 * 24 * 3600


class UnsatisfiableError(Exception):
    """The request fails for good."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


def list_all(api: Client) -> list[Object]:
    """Oldest first. None where the API is not installed."""
    try:
        found = api.transport.send("GET", RESOURCE.path(None)).json()["items"]
    except ApiError as error:
        if error.code != 404:
            raise
        return []
    return sorted(found, key=lambda request: request["metadata"]["creationTimestamp"])


def run_seconds(request: Object) -> int:
    text = dig(request, "spec", "parameters", "maxRunDurationSeconds", default=_LONGEST_RUN_SECONDS)
    if not str(text).isdecimal() or not 0 < int(text) <= _LONGEST_RUN_SECONDS:
        message = f"maxRunDurationSeconds must be from 1 to {_LONGEST_RUN_SECONDS}, not {text!r}"
        raise UnsatisfiableError("InvalidParameter", message)
    return int(text)


def booking_of(namespace: str, name: str) -> str:
    """The label value of a request's nodes. It follows from the request's name alone."""
    digest = hashlib.sha256(f"{namespace}/{name}".encode()).hexdigest()
    return f"gke-{namespace[:20]}-{name[:20]}-{digest[:16]}"


def details(request: Object, supply: Supply) -> dict[str, str]:
    return {
        "ResizeRequestName": booking_of(request["metadata"]["namespace"], name_of(request)),
        "NodePoolName": supply.pool,
        "SelectedZone": supply.blank_nodes[0]["metadata"]["labels"]["topology.kubernetes.io/zone"],
    }


def marked_node(blank: Object, request: Object, supply: Supply) -> Object:
    node = copy.deepcopy(blank)
    node["metadata"]["labels"] |= {
        BOOKING: details(request, supply)["ResizeRequestName"],
        f"{GKE}gke-max-run-duration-seconds": str(run_seconds(request)),
    }
    end = datetime.fromtimestamp(supply.expires, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    node["metadata"]["annotations"]["node.gke.io/machine-termination-datetime"] = end
    return node


def set_condition(
    api: Client,
    request: Object,
    kind: str,
    holds: bool,
    reason: str,
    message: str,
    class_details: dict[str, str] | None = None,
) -> None:
    """Writes only a change, and nothing to a request that is gone or was replaced."""
    wanted = {"type": kind, "status": str(holds), "reason": reason, "message": message}
    if wanted.items() <= condition(request, kind).items():
        return
    current = api.find(KIND, request)
    if current is None or current["metadata"]["uid"] != request["metadata"]["uid"]:
        return
    others = [c for c in dig(current, "status", "conditions", default=[]) if c["type"] != kind]
    status: Object = {"conditions": [*others, wanted | {"lastTransitionTime": timestamp()}]}
    if class_details:
        status["provisioningClassDetails"] = class_details
    patch = {"metadata": {"uid": request["metadata"]["uid"]}, "status": status}
    try:
        api.patch(KIND, request, patch, subresource="status")
    except ApiError as error:
        if error.code not in (404, 409, 422):
            raise
