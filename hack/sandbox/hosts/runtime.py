"""Starts containers as local processes."""

import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from ..client import Client
from ..objects import Object
from ..workspace import LOOPBACK, Workspace
from . import volumes
from .environment import expand, resolve_variables
from .network import Network
from .runs import Exit, ProcessRun, Run


class Runtime:
    def __init__(self, api: Client, workspace: Workspace) -> None:
        self.network = Network()
        self._api = api
        self._workspace = workspace
        self._folder = workspace.new_folder("pods")
        self._volumes = workspace.new_folder("volumes")
        # What an image would provide. `python` is the one that runs the sandbox.
        self.image_environment = {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()]),
            "LANG": "C.UTF-8",
            "PYTHONUNBUFFERED": "1",
            "PYTHONDONTWRITEBYTECODE": "1",
        }

    def start(
        self, pod: Object, container: Object, number: int, now: float, on_exit: Callable[[], None]
    ) -> Run:
        home = self._folder / pod["metadata"]["uid"]
        home.mkdir(exist_ok=True)
        log = home / f".{container['name']}.{number}.log"
        message = log.with_suffix(".message")
        mounts = volumes.mount(self._api, pod, container, home, self._volumes)

        def localize(text: str) -> str:
            text = volumes.translate(text, mounts)
            text = text.replace(container["terminationMessagePath"], str(message))
            return self.network.translate(text, pod)

        addresses = {"podIP": self.network.address_of(pod), "hostIP": LOOPBACK}
        addresses |= {f"{key}s": address for key, address in addresses.items()}
        variables = resolve_variables(self._api, pod | {"status": addresses}, container)
        words = container["command"] + container.get("args", [])
        env = {
            **self.image_environment,
            "HOME": str(home),
            "TMPDIR": str(home),
            "HOSTNAME": pod["spec"].get("hostname", pod["metadata"]["name"]),
            **{name: localize(value) for name, value in variables.items()},
        }
        try:
            process = self._workspace.spawn(
                [localize(expand(word, variables)) for word in words],
                log,
                env=env,
                cwd=Path(container.get("workingDir", home)),
                on_exit=on_exit,
            )
        except (OSError, ValueError) as error:
            return Run(now, Exit(128, f"failed to start the container: {error}", "StartError"))
        log_as_message = container["terminationMessagePolicy"] == "FallbackToLogsOnError"
        return ProcessRun(now, process, message, log_as_message)

    def erase_volumes(self) -> None:
        for folder in self._volumes.iterdir():
            shutil.rmtree(folder, ignore_errors=True)

    def remove_files(self, pod: Object) -> None:
        shutil.rmtree(self._folder / pod["metadata"]["uid"], ignore_errors=True)
