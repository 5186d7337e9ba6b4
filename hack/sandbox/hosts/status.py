"""The status that a kubelet reports for a pod."""

from typing import NamedTuple

from ..objects import Object, timestamp
from ..workspace import LOOPBACK
from .container import Container


class KubeletStop(NamedTuple):
    """Why the kubelet itself stopped a pod."""

    reason: str
    message: str


SHUTDOWN = KubeletStop("Terminated", "Pod was terminated in response to imminent node shutdown.")
_REJECTED_MESSAGE = "Pod was rejected: Pod was rejected as the node is shutting down."


class StatusWriter:
    """Renders one pod's status as a strategic merge patch, which leaves others' conditions be."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._start_time = timestamp()
        self._transitions: dict[str, tuple[bool, str]] = {}

    def render(
        self,
        containers: list[Container],
        *,
        ended: bool,
        may_be_ready: bool,
        stopped_by: KubeletStop | None,
    ) -> Object:
        mains = [c for c in containers if c.role == "main"]
        inits = [c for c in containers if c.role != "main"]
        if ended:
            succeeded = not stopped_by and all(c.exit_code == 0 for c in mains)
            phase = "Succeeded" if succeeded else "Failed"
        else:
            phase = "Running" if all(c.run for c in mains) else "Pending"
        ready = may_be_ready and all(c.running for c in containers if c.role != "init")
        unready = {"Succeeded": "PodCompleted", "Failed": "PodFailed"}.get(
            phase, "ContainersNotReady"
        )
        initialized = all(c.lets_next_start for c in inits)
        status: Object = {
            "phase": phase,
            "startTime": self._start_time,
            "hostIP": LOOPBACK,
            "podIP": self._address,
            "conditions": [
                self._condition("PodReadyToStartContainers", not ended),
                self._condition("Initialized", initialized, "ContainersNotInitialized"),
                self._condition("ContainersReady", ready, unready),
                self._condition("Ready", ready, unready),
            ],
        }
        for key, group in (("initContainerStatuses", inits), ("containerStatuses", mains)):
            status[key] = [c.status(pod_ended=ended, may_be_ready=may_be_ready) for c in group]
        # A kubelet holds all of this back until the containers have stopped.
        if ended and stopped_by:
            if stopped_by != SHUTDOWN or any(c.run for c in containers):
                status |= stopped_by._asdict()
                disruption = {"reason": "TerminationByKubelet", "message": stopped_by.message}
                status["conditions"].append(self._condition("DisruptionTarget", True) | disruption)
            else:
                status |= {"reason": "NodeShutdown", "message": _REJECTED_MESSAGE}
        return status

    def _condition(self, kind: str, holds: bool, reason_if_not: str | None = None) -> Object:
        if kind not in self._transitions or self._transitions[kind][0] != holds:
            self._transitions[kind] = (holds, timestamp())
        return {
            "type": kind,
            "status": str(holds),
            "reason": None if holds else reason_if_not,
            "lastTransitionTime": self._transitions[kind][1],
        }
