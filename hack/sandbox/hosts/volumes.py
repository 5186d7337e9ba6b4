"""Folders in place of volumes. A process cannot be given mounts, so its paths are rewritten."""

import hashlib
import json
import re
from pathlib import Path

from ..client import Client
from ..objects import Object
from .environment import read_data

_SHARED_KINDS = ("nfs", "csi", "persistentVolumeClaim")


def mount(api: Client, pod: Object, container: Object, home: Path, shared: Path) -> dict[str, Path]:
    """The folder for each mount path. Pods that name the same storage get the same folder."""
    volumes = {volume["name"]: volume for volume in pod["spec"].get("volumes", [])}
    folders = {}
    for wanted in container.get("volumeMounts", []):
        volume, files = volumes[wanted["name"]], {}
        if "configMap" in volume:
            folder = home / f".volume.{volume['name']}"
            files = read_data(
                api.within(pod["metadata"]["namespace"]), "configmaps", volume["configMap"]
            )
        elif sources := [volume[kind] for kind in _SHARED_KINDS if kind in volume]:
            folder = shared / hashlib.sha256(json.dumps(sources).encode()).hexdigest()[:8]
        else:
            continue
        folder.mkdir(exist_ok=True)
        for name, text in files.items():
            # Another of the pod's containers may be reading it.
            if not (folder / name).exists():
                (folder / name).write_text(text)
        folders[wanted["mountPath"].rstrip("/")] = folder / wanted.get("subPath", "")
    return folders


def translate(text: str, folders: dict[str, Path]) -> str:
    if not folders:
        return text
    paths = "|".join(map(re.escape, sorted(folders, key=len, reverse=True)))
    return re.sub(rf"(?<![\w./-])({paths})(?![\w.-])", lambda m: str(folders[m[1]]), text)
