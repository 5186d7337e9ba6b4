"""A container through its restarts, and its entry in the pod's status."""

import math
from dataclasses import dataclass, field
from typing import Literal

from ..objects import Object
from .runs import Run

Role = Literal["init", "sidecar", "main"]

_NEVER_STARTED = {
    "exitCode": 137,
    "reason": "ContainerStatusUnknown",
    "message": "The container could not be located when the pod was terminated",
}


@dataclass
class Container:
    spec: Object
    role: Role
    restart_policy: str
    run: Run | None = None
    previous: Run | None = None
    restarts: int = 0
    is_listening: bool = False
    restart_at: float = math.inf
    waiting: Object = field(default_factory=lambda: {"reason": "ContainerCreating"})

    @property
    def name(self) -> str:
        return str(self.spec["name"])

    @property
    def running(self) -> bool:
        return self.run is not None and self.run.exit is None

    @property
    def exit_code(self) -> int | None:
        return self.run.exit.code if self.run and self.run.exit else None

    @property
    def finished(self) -> bool:
        """It has exited and will not be restarted."""
        if self.exit_code is None or self.restart_policy == "Always":
            return False
        return self.exit_code == 0 or self.restart_policy == "Never"

    @property
    def lets_next_start(self) -> bool:
        if self.role == "init":
            return self.exit_code == 0
        return self.role == "main" or self.run is not None

    def begin(self, run: Run) -> None:
        self.restarts += self.run is not None
        self.is_listening = False
        self.previous, self.run, self.restart_at = self.run, run, math.inf

    def status(self, *, pod_ended: bool, may_be_ready: bool) -> Object:
        if self.run:
            state = _state(self.run)
        else:
            state = {"terminated": _NEVER_STARTED} if pod_ended else {"waiting": self.waiting}
        return {
            "name": self.name,
            "image": self.spec["image"],
            "imageID": "",
            "state": state,
            "lastState": _state(self.previous) if self.previous else {},
            "started": self.running,
            "ready": self.exit_code == 0 if self.role == "init" else self.running and may_be_ready,
            "restartCount": self.restarts,
        }


def containers_of(pod: Object) -> list[Container]:
    """In the order in which they start."""
    policy = pod["spec"]["restartPolicy"]
    init_policy = "Never" if policy == "Never" else "OnFailure"
    return [
        Container(spec, "sidecar", "Always")
        if spec.get("restartPolicy") == "Always"
        else Container(spec, "init", init_policy)
        for spec in pod["spec"].get("initContainers", [])
    ] + [Container(spec, "main", policy) for spec in pod["spec"]["containers"]]


def _state(run: Run) -> Object:
    if not run.exit:
        return {"running": {"startedAt": run.started_at}}
    terminated = {
        "exitCode": run.exit.code,
        "reason": run.exit.reason or ("Error" if run.exit.code else "Completed"),
        "message": run.exit.message,
        "startedAt": run.started_at,
        "finishedAt": run.exit.at,
    }
    return {"terminated": terminated}
