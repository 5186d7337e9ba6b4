"""Plays the kubelets of all hosts, from one watch."""

import math
import threading
import time
import traceback
from collections import defaultdict
from collections.abc import Iterable

from ..client import Client
from ..errors import ApiError
from ..objects import Object, name_of, phase
from ..watch import Event
from .behavior import ORDINARY, Behavior, Rule
from .host import Host
from .pod import Pod
from .runs import Exit
from .runtime import Runtime
from .workqueue import WorkQueue

_THREADS = 4
_RETRY_SECONDS = 0.25


class Kubelet:
    def __init__(self, api: Client, runtime: Runtime) -> None:
        self.hosts: dict[str, Host] = {}
        self._api = api
        self._runtime = runtime
        self._lock = threading.Lock()
        self._pods: dict[str, Pod] = {}
        self._pods_by_host: defaultdict[Host, set[Pod]] = defaultdict(set)
        self._rules: list[Rule] = []
        self._errors: list[str] = []
        self._queue = WorkQueue(self._sync, _THREADS)
        self._watch = api.within(None).watch("pods", self._observe, fields="spec.nodeName!=")

    def close(self) -> None:
        self._watch.close()
        self._queue.close()

    def pods_on(self, hosts: Iterable[Host]) -> list[Pod]:
        with self._lock:
            return [pod for host in hosts for pod in self._pods_by_host.get(host, ())]

    def find(self, namespace: str, name: str) -> Pod | None:
        with self._lock:
            pods = list(self._pods.values())
        for pod in reversed(pods):
            if name_of(pod.obj) == name and pod.obj["metadata"]["namespace"] == namespace:
                return pod
        return None

    def by_uid(self, uid: str) -> Pod | None:
        return self._pods.get(uid)

    def add_rule(self, rule: Rule) -> None:
        self._set_rules([*self._rules, rule])

    def remove_rule(self, rule: Rule) -> None:
        self._set_rules([other for other in self._rules if other is not rule])

    def forget_everything(self) -> None:
        with self._lock:
            for host in self.hosts.values():
                host.reachable = False
            self.hosts.clear()
            self._rules = []
            pods = list(self._pods.values())
        for pod in pods:
            pod.end_containers(Exit(137))
            self._forget(pod)

    def record_error(self) -> None:
        """Keeps the exception being handled, which would be lost on a background thread."""
        self._errors.append(f"the host simulator failed:\n{traceback.format_exc()}")

    def take_errors(self) -> list[str]:
        errors, self._errors = self._errors, []
        return errors

    def _set_rules(self, rules: list[Rule]) -> None:
        self._rules = rules
        for uid in list(self._pods):
            self._queue.wake(uid)

    def _observe(self, event: Event) -> None:
        obj, uid = event.object, event.object["metadata"]["uid"]
        gone = event.type == "DELETED"
        with self._lock:
            if pod := self._pods.get(uid):
                # Most events are echoes of the pod's own reports.
                changed = gone or _instructions(obj) != _instructions(pod.obj)
                pod.obj, pod.vanished = obj, gone
                if changed:
                    pod.wake()
            elif not gone and phase(obj) == "Pending":
                self._admit(obj)

    def _admit(self, obj: Object) -> None:
        uid = obj["metadata"]["uid"]
        if host := self.hosts.get(obj["spec"]["nodeName"]):
            pod = Pod(obj, host, self._api, self._runtime, lambda: self._queue.wake(uid))
            self._pods[uid] = pod
            self._pods_by_host[host].add(pod)
            pod.wake()

    def _sync(self, uid: str) -> float:
        pod = self._pods.get(uid)
        if not pod:
            return math.inf
        try:
            due = pod.sync(self._behavior_of(pod.obj))
        except Exception as error:
            if isinstance(error, ApiError) and _passes(error):
                return time.monotonic() + _RETRY_SECONDS
            self.record_error()
            return math.inf
        if pod.vanished and not pod.running:
            self._forget(pod)
        return due

    def _behavior_of(self, obj: Object) -> Behavior:
        behavior = ORDINARY.copy()
        for rule in self._rules:
            if rule.matches(obj):
                behavior.update(rule.behavior)
        return behavior

    def _forget(self, pod: Pod) -> None:
        with self._lock:
            self._pods.pop(pod.obj["metadata"]["uid"], None)
            self._pods_by_host[pod.host].discard(pod)
            if not self._pods_by_host[pod.host]:
                del self._pods_by_host[pod.host]
        self._runtime.remove_files(pod.obj)


def _instructions(obj: Object) -> object:
    return obj["metadata"].get("deletionGracePeriodSeconds"), obj["metadata"].get("labels")


def _passes(error: ApiError) -> bool:
    """The API server is down, starting or busy."""
    return error.code in (0, 429) or error.code >= 500
