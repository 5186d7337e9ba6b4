"""What GKE adds to a pod when it is created, and so what no template shows."""

from .autoscaler.requests import BOOKING, CONSUMES, booking_of
from .hosts.nodes import COMPUTE_CLASS
from .objects import Object, dig

CONCERNS = (
    f"object.spec.?nodeSelector[?'{COMPUTE_CLASS}'].hasValue()"
    f" || object.metadata.?annotations[?'{CONSUMES}'].hasValue()"
)


def complete(pod: Object) -> list[Object]:
    """The JSON patch."""
    selector = dict(pod["spec"].get("nodeSelector", {}))
    tolerations = list(pod["spec"].get("tolerations", []))
    if name := selector.get(COMPUTE_CLASS):
        tolerations.append({"key": COMPUTE_CLASS, "value": name, "effect": "NoSchedule"})
    if request := dig(pod, "metadata", "annotations", CONSUMES):
        selector[BOOKING] = booking_of(pod["metadata"]["namespace"], request)
    return [
        {"op": "add", "path": "/spec/nodeSelector", "value": selector},
        {"op": "add", "path": "/spec/tolerations", "value": tolerations},
    ]
