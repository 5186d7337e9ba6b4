"""Whether a pod could be scheduled on a Node that may not exist yet. CPU and memory are ignored."""

from collections.abc import Mapping, Sequence

from ..hosts.nodes import TPU
from ..objects import Object, dig

PlacedPod = tuple[Object, Object]  # a pod and its Node

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def fits(pod: Object, node: Object, taken: Sequence[PlacedPod] = ()) -> bool:
    return (
        _selects(pod, node)
        and all(_tolerates(pod, taint) for taint in node["spec"].get("taints", []))
        and _has_room(pod, node, taken)
        and all(_joins_peers(pod, node, term, taken) for term in _terms(pod, "podAffinity"))
        and not any(_repels((pod, node), s) or _repels(s, (pod, node)) for s in taken)
    )


def _labels(obj: Object) -> dict[str, str]:
    return dict(dig(obj, "metadata", "labels", default={}))


def _matches(selector: Object, labels: Mapping[str, str]) -> bool:
    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        _meets(labels.get(rule["key"]), rule["operator"], rule.get("values", []))
        for rule in selector.get("matchExpressions", [])
    )


def _meets(value: str | None, operator: str, values: list[str]) -> bool:
    if operator in ("Gt", "Lt"):
        if value is None or not value.isdecimal():
            return False
        return int(value) > int(values[0]) if operator == "Gt" else int(value) < int(values[0])
    return {
        "In": value in values,
        "NotIn": value not in values,
        "Exists": value is not None,
        "DoesNotExist": value is None,
    }[operator]


def _selects(pod: Object, node: Object) -> bool:
    spec, labels = pod["spec"], _labels(node)
    fields = {"metadata.name": node["metadata"]["name"]}
    terms = dig(spec, "affinity", "nodeAffinity", _REQUIRED, "nodeSelectorTerms", default=[{}])
    return spec.get("nodeSelector", {}).items() <= labels.items() and any(
        _matches(term, labels)
        and _matches({"matchExpressions": term.get("matchFields", [])}, fields)
        for term in terms
    )


def _tolerates(pod: Object, taint: Object) -> bool:
    return taint["effect"] == "PreferNoSchedule" or any(
        t.get("key", taint["key"]) == taint["key"]
        and t.get("effect", taint["effect"]) == taint["effect"]
        and (t.get("operator") == "Exists" or t.get("value", "") == taint.get("value", ""))
        for t in pod["spec"].get("tolerations", [])
    )


def _chips(pod: Object) -> int:
    return sum(
        int(dig(c, "resources", "limits", TPU, default=0)) for c in pod["spec"]["containers"]
    )


def _has_room(pod: Object, node: Object, taken: Sequence[PlacedPod]) -> bool:
    name = node["metadata"]["name"]
    used = sum(_chips(other) for other, its_node in taken if its_node["metadata"]["name"] == name)
    return used + _chips(pod) <= int(node["status"]["allocatable"].get(TPU, 0))


def _terms(pod: Object, kind: str) -> list[Object]:
    return list(dig(pod, "spec", "affinity", kind, _REQUIRED, default=[]))


def _is_about(term: Object, pod: Object, other: Object) -> bool:
    """Any namespace selector is taken to select all namespaces."""
    namespaces = term.get("namespaces") or [dig(pod, "metadata", "namespace")]
    in_scope = "namespaceSelector" in term or dig(other, "metadata", "namespace") in namespaces
    return in_scope and "labelSelector" in term and _matches(term["labelSelector"], _labels(other))


def _same_domain(term: Object, node: Object, other: Object) -> bool:
    domain = _labels(node).get(term["topologyKey"])
    return domain is not None and domain == _labels(other).get(term["topologyKey"])


def _joins_peers(pod: Object, node: Object, term: Object, taken: Sequence[PlacedPod]) -> bool:
    """The first pod of a group that is drawn to itself may go anywhere."""
    if homes := [its_node for other, its_node in taken if _is_about(term, pod, other)]:
        return any(_same_domain(term, node, home) for home in homes)
    return _is_about(term, pod, pod)


def _repels(one: PlacedPod, other: PlacedPod) -> bool:
    return any(
        _same_domain(term, one[1], other[1]) and _is_about(term, one[0], other[0])
        for term in _terms(one[0], "podAntiAffinity")
    )
