"""One pod's life on its host."""

import math
import socket
import threading
import time
from collections.abc import Callable

from ..client import Client
from ..errors import ApiError
from ..objects import Object, dig
from .behavior import Behavior
from .container import Container, containers_of
from .environment import ConfigError
from .host import Host
from .runs import Exit, ProcessRun, Run, ScriptedRun
from .runtime import Runtime
from .status import SHUTDOWN, KubeletStop, StatusWriter

_SHORTEST_GRACE = 2.0  # as in the kubelet
_RETRY_SECONDS = 1.0
_PROBE_SECONDS = 0.05
_LONGEST_BACK_OFF = 30.0


class Pod:
    """`sync` does whatever is due. Everything else only records what happened, and wakes it."""

    def __init__(
        self, obj: Object, host: Host, api: Client, runtime: Runtime, wake: Callable[[], None]
    ) -> None:
        self.obj = obj
        self.host = host
        self.containers = containers_of(obj)
        self.wake = wake
        self.vanished = False  # no longer in the API
        self._api = api
        self._runtime = runtime
        self._lock = threading.Lock()
        self._status = StatusWriter(runtime.network.address_of(obj))
        self._published: Object | None = None
        self._arrived = time.monotonic()
        self._kill_at = math.inf
        self._stopped_by: KubeletStop | None = None
        self._confirmed_deletion = False

    @property
    def running(self) -> bool:
        return any(container.running for container in self.containers)

    @property
    def stopping(self) -> bool:
        return self._kill_at < math.inf

    @property
    def reported_ended(self) -> bool:
        return self._published is not None and self._published["phase"] in ("Succeeded", "Failed")

    def sync(self, behavior: Behavior) -> float:
        """Returns when it is next due, on the monotonic clock."""
        with self._lock:
            if not self.host.reachable:
                return math.inf
            now = time.monotonic()
            due = self._advance(now, behavior)
            if not self.vanished:
                self._report(behavior)
            return due

    def end_containers(self, result: Exit, only: Callable[[Container], bool] = bool) -> None:
        with self._lock:
            for container in filter(only, self.containers):
                if container.run:
                    container.run.end(result)
        self.wake()

    def evict(self, message: str) -> None:
        """As at a hard eviction threshold, which grants no grace period."""
        with self._lock:
            self._stopped_by = KubeletStop("Evicted", message)
            self._kill_at = time.monotonic()
        self.end_containers(Exit(137))

    def set_frozen(self, frozen: bool) -> None:
        """Once it returns, no report that began earlier is still on its way."""
        with self._lock:
            self._published = None
            for container in self.containers:
                if container.run:
                    container.run.set_frozen(frozen)
        self.wake()

    def _advance(self, now: float, behavior: Behavior) -> float:
        self._poll(now, behavior)
        self._notice_reasons_to_stop(now, behavior)
        due = math.inf
        if not self.stopping:
            due = self._start(now, behavior)
            self._notice_reasons_to_stop(now, behavior)
        if self.stopping:
            self._stop(now, behavior)
            due = self._kill_at if self.running else math.inf
        # A scripted run may end in this very call, which the next one must follow up.
        was_running = [c.running for c in self.containers]
        due = min(due, self._poll(now, behavior))
        if not all(self._passes_probe(c) for c in self.containers):
            due = min(due, now + _PROBE_SECONDS)
        return due if was_running == [c.running for c in self.containers] else now

    def _passes_probe(self, container: Container) -> bool:
        """Only a process's tcpSocket readiness probe is run, and only until it has passed."""
        port = dig(container.spec, "readinessProbe", "tcpSocket", "port")
        if isinstance(container.run, ProcessRun) and container.running and port:
            if not container.is_listening:
                with socket.socket() as probe:
                    address = self._runtime.network.address_of(self.obj)
                    container.is_listening = probe.connect_ex((address, port)) == 0
            return container.is_listening
        return True

    def _poll(self, now: float, behavior: Behavior) -> float:
        dues = [c.run.poll(now, behavior) for c in self.containers if c.run and c.running]
        return min(dues, default=math.inf)

    def _notice_reasons_to_stop(self, now: float, behavior: Behavior) -> None:
        own_grace = self.obj["spec"]["terminationGracePeriodSeconds"]
        graces: list[float] = []
        if self.vanished:
            graces.append(0)
        if "deletionTimestamp" in self.obj["metadata"] and not behavior["linger"]:
            graces.append(self.obj["metadata"].get("deletionGracePeriodSeconds", own_grace))
        if self._work_is_done():
            graces.append(own_grace)
        elif self.host.shutdown_grace is not None and (self.running or not self.stopping):
            self._stopped_by = self._stopped_by or SHUTDOWN
            graces.append(min(own_grace, self.host.shutdown_grace))
        if graces:
            self._kill_at = min(self._kill_at, now + max(min(graces), _SHORTEST_GRACE))

    def _work_is_done(self) -> bool:
        init_failed = any(c.role == "init" and c.finished and c.exit_code for c in self.containers)
        return init_failed or all(c.finished for c in self.containers if c.role == "main")

    def _start(self, now: float, behavior: Behavior) -> float:
        if now < (created := self._arrived + behavior["start_seconds"]):
            return created
        due = math.inf
        for container in self.containers:
            if not container.running and not container.finished:
                due = min(due, self._start_container(container, now, behavior))
            if not container.lets_next_start:
                break
        return due

    def _start_container(self, container: Container, now: float, behavior: Behavior) -> float:
        if container.run:
            back_off = min(_RETRY_SECONDS * (container.restarts + 1), _LONGEST_BACK_OFF)
            container.restart_at = min(container.restart_at, now + back_off)
            if now < container.restart_at:
                return container.restart_at
        if behavior["image_pull_error"]:
            message = f'Back-off pulling image "{container.spec["image"]}"'
            container.waiting = {"reason": "ImagePullBackOff", "message": message}
            return math.inf
        try:
            container.begin(self._new_run(container, now, behavior))
        except ConfigError as error:
            container.waiting = {"reason": "CreateContainerConfigError", "message": str(error)}
            return now + _RETRY_SECONDS
        return math.inf if container.running or container.finished else now

    def _new_run(self, container: Container, now: float, behavior: Behavior) -> Run:
        if container.spec.get("command") and not behavior["status_only"]:
            number = container.restarts + (container.run is not None)
            return self._runtime.start(self.obj, container.spec, number, now, self.wake)
        if container.role == "main":
            return ScriptedRun(now)
        return Run(now, Exit(0) if container.role == "init" else None)

    def _stop(self, now: float, behavior: Behavior) -> None:
        """Sidecars get their SIGTERM after the others have exited, the last one first."""
        sidecars = [[c] for c in reversed(self.containers) if c.role == "sidecar"]
        for group in ([c for c in self.containers if c.role != "sidecar"], *sidecars):
            for run in (c.run for c in group if c.run and c.running):
                run.terminate(now)
                run.poll(now, behavior)
                if now >= self._kill_at:
                    run.end(Exit(137))
            if any(c.running for c in group):
                return

    def _report(self, behavior: Behavior) -> None:
        ended = self.stopping and not self.running
        status = self._status.render(
            self.containers,
            ended=ended,
            may_be_ready=not behavior["never_ready"]
            and all(map(self._passes_probe, self.containers)),
            stopped_by=self._stopped_by,
        )
        if status != self._published:
            patch_status(self._api, self.obj, status)
            self._published = status
        deleted = "deletionTimestamp" in self.obj["metadata"] and not behavior["linger"]
        if ended and deleted and not self._confirmed_deletion:
            self._api.delete("pods", self.obj, grace=0)
            self._confirmed_deletion = True


def patch_status(api: Client, pod: Object, status: Object) -> None:
    """Does nothing if the pod is gone, or has a successor of the same name."""
    patch = {"metadata": {"uid": pod["metadata"]["uid"]}, "status": status}
    try:
        api.patch("pods", pod, patch, subresource="status", how="strategic-merge")
    except ApiError as error:
        if error.code not in (404, 409) and "metadata.uid" not in error.message:
            raise
