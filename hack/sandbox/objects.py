"""Reading Kubernetes objects, which are plain dictionaries here."""

from datetime import UTC, datetime
from typing import Any

Object = dict[str, Any]


def dig(value: Any, *path: str | int, default: Any = None) -> Any:
    """Follows keys and indexes; `default` stands in for anything missing on the way."""
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return default
    return default if value is None else value


def name_of(obj: Object | str) -> str:
    return obj if isinstance(obj, str) else str(obj["metadata"]["name"])


def condition(obj: Object, kind: str) -> Object:
    """The status condition of that type, or an empty dictionary."""
    conditions: list[Object] = dig(obj, "status", "conditions", default=[])
    return next((c for c in conditions if c["type"] == kind), {})


def is_true(obj: Object, kind: str) -> bool:
    return condition(obj, kind).get("status") == "True"


def phase(obj: Object) -> str:
    return str(dig(obj, "status", "phase", default=""))


def taints(node: Object) -> set[str]:
    """A node's taints, each as `key:Effect`."""
    return {f"{t['key']}:{t['effect']}" for t in dig(node, "spec", "taints", default=[])}


def timestamp() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
