"""A container's command line and variables, resolved as a kubelet would."""

import base64
import re
from collections.abc import Mapping

from ..client import Client
from ..errors import SandboxError
from ..objects import Object, dig

_REFERENCE = re.compile(r"\$\$|\$\(([^)]*)\)")
_SUBSCRIPT = re.compile(r"metadata\.(labels|annotations)\['(.+)'\]")


class ConfigError(SandboxError):
    """A variable's source is missing; the container waits for it."""


def expand(text: str, variables: Mapping[str, str]) -> str:
    """`$(NAME)` becomes its value if it has one, and `$$` becomes `$`."""
    return _REFERENCE.sub(lambda m: "$" if m[0] == "$$" else variables.get(m[1], m[0]), text)


def resolve_variables(api: Client, pod: Object, container: Object) -> dict[str, str]:
    """The pod must carry its addresses in its status."""
    api = api.within(pod["metadata"]["namespace"])
    variables: dict[str, str] = {}
    for source in container.get("envFrom", []):
        kind, key = (
            ("secrets", "secretRef") if "secretRef" in source else ("configmaps", "configMapRef")
        )
        for name, value in read_data(api, kind, source[key]).items():
            variables[source.get("prefix", "") + name] = value
    for entry in container.get("env", []):
        if "valueFrom" not in entry:
            variables[entry["name"]] = expand(entry.get("value", ""), variables)
        elif (found := _look_up(api, pod, container, entry["valueFrom"])) is not None:
            variables[entry["name"]] = found
    return variables


def _look_up(api: Client, pod: Object, container: Object, source: Object) -> str | None:
    if path := dig(source, "fieldRef", "fieldPath"):
        subscript = _SUBSCRIPT.fullmatch(path)
        steps = ["metadata", *subscript.groups()] if subscript else path.split(".")
        return str(dig(pod, *steps, default=""))
    if resource := dig(source, "resourceFieldRef", "resource"):
        return str(dig(container, "resources", *resource.split(".", 1), default="0"))
    for kind, key in (("secrets", "secretKeyRef"), ("configmaps", "configMapKeyRef")):
        if reference := source.get(key):
            value = read_data(api, kind, reference).get(reference["key"])
            if value is None and not reference.get("optional"):
                raise ConfigError(f"couldn't find key {reference['key']} in {reference['name']}")
            return value
    raise ConfigError(f"the sandbox cannot resolve {source}")


def read_data(api: Client, kind: str, reference: Object) -> dict[str, str]:
    obj = api.find(kind, reference["name"])
    if obj is None and not reference.get("optional"):
        raise ConfigError(f'{kind} "{reference["name"]}" not found')
    data: dict[str, str] = dig(obj, "data", default={})
    if kind == "secrets":
        return {key: base64.b64decode(text).decode(errors="replace") for key, text in data.items()}
    return data
