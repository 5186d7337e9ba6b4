"""Follows the pods of a namespace, and tells when a job's new set is running."""

import threading
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

from sandbox import Client, Object, SandboxError, name_of
from sandbox.watch import Event

from .jobs import JOB_LABEL, Job

_TIMEOUT = 60.0


@dataclass(frozen=True)
class RunningSet:
    pods: list[Object]
    since: float  # when the watch showed the last of them running

    @property
    def pools(self) -> set[str]:
        return set(map(_pool_of, self.pods))


class Workers:
    def __init__(self, api: Client) -> None:
        self._changed = threading.Condition()
        self._running: defaultdict[str, dict[str, Event]] = defaultdict(dict)  # by job, then UID
        self._watch = api.watch("pods", self._observe, fields="status.phase=Running")

    def close(self) -> None:
        self._watch.close()

    def comes_within(self, job: Job, old: Collection[Object], seconds: float) -> bool:
        """Waits until each of the job's workers runs, in a pod that is not one of `old`."""
        with self._changed:
            return self._changed.wait_for(
                lambda: len(self._fresh(job, old)) >= job.workers, seconds
            )

    def wait_running(self, job: Job, old: Collection[Object] = ()) -> RunningSet:
        with self._changed:
            self.comes_within(job, old, _TIMEOUT)
            events = self._fresh(job, old)
        pods = sorted((event.object for event in events), key=name_of)
        _expect_whole_slices(job, pods)
        return RunningSet(pods, max(event.time for event in events))

    def _fresh(self, job: Job, old: Collection[Object]) -> list[Event]:
        old_uids = {pod["metadata"]["uid"] for pod in old}
        return [event for uid, event in self._running[job.name].items() if uid not in old_uids]

    def _observe(self, event: Event) -> None:
        metadata = event.object["metadata"]
        stops = event.type == "DELETED" or "deletionTimestamp" in metadata
        with self._changed:
            running = self._running[metadata["labels"][JOB_LABEL]]
            if stops:
                running.pop(metadata["uid"], None)
            else:
                running.setdefault(metadata["uid"], event)
                self._changed.notify_all()


def _pool_of(pod: Object) -> str:
    return str(pod["spec"]["nodeName"]).rpartition("-")[0]


def _expect_whole_slices(job: Job, pods: list[Object]) -> None:
    hosts = {pod["spec"]["nodeName"] for pod in pods}
    placements = {(pod["metadata"]["ownerReferences"][0]["uid"], _pool_of(pod)) for pod in pods}
    if job.is_server:  # a leader and its workers have different owners
        placements = {(job.name, pool) for _, pool in placements}
    if len(hosts) != job.workers or len(placements) != job.slices:
        raise SandboxError(f"{job.name} does not run on {job.slices} whole slices: {sorted(hosts)}")
