"""Records what the API server showed, and checks the invariants on that history alone.

All kinds share etcd's revision counter, so sorting by resourceVersion gives the true order.
"""

import contextlib
from collections import defaultdict, deque

from kit import causes, held

from sandbox import condition, dig, name_of, phase, wait_until

KINDS = ("tsj", "jobsets", "pods")
OWN_CAUSES = {"Crashed", "StartTimeout", "Stalled"}
ATTEMPT = "slicegate.dev/attempt"
CHIPS_PER_HOST = 4
HISTORY_LENGTH = 10
EVENTS_SHOWN = 60


def version(obj):
    return int(obj["metadata"]["resourceVersion"])


def uid(obj):
    return obj["metadata"]["uid"]


def attempt_of(child):
    """The job's UID and the attempt's number, for a JobSet or pod."""
    labels = child["metadata"]["labels"]
    return labels["slicegate.dev/job-uid"], int(labels[ATTEMPT])


def summary(kind, event):
    obj = event.object
    facts = [version(obj), event.type, kind, name_of(obj), phase(obj)]
    if kind == "tsj":
        facts += [dig(obj, "status", "attempt"), dig(obj, "status", "record", "stage"), held(obj)]
    else:
        grace = obj["metadata"].get("deletionGracePeriodSeconds")
        facts += [attempt_of(obj)[1], dig(obj, "spec", "nodeName"), f"grace={grace}"]
    return " ".join(str(fact) for fact in facts if fact)


def slice_counts(job):
    return [job["spec"]["slices"], *dig(job, "spec", "elastic", "sliceCounts", default=[])]


def may_run(pod):
    fenced = pod["metadata"].get("deletionGracePeriodSeconds") == 0
    return "nodeName" in pod["spec"] and phase(pod) in ("Pending", "Running") and not fenced


def is_undisturbed(pod):
    """An eviction for the pod's own use is its own doing."""
    target = condition(pod, "DisruptionTarget")
    is_own = not target or "was using" in target.get("message", "")
    return "deletionTimestamp" not in pod["metadata"] and is_own


def has_finished(pod):
    """Its first container is the one with chips, and any other a helper."""
    first = dig(pod, "status", "containerStatuses", default=[{}])[0]
    return phase(pod) == "Succeeded" or dig(first, "state", "terminated", "exitCode") == 0


def has_crashed(pod):
    containers = dig(pod, "status", "containerStatuses", default=[])
    return phase(pod) == "Failed" or any(
        dig(container, "state", "terminated", "exitCode") for container in containers
    )


class Replay:
    """One unbroken stretch of history."""

    def __init__(self):
        self.now = {kind: {} for kind in KINDS}
        self.claimed = set()  # attempts whose record has listed every slice
        self.launched = {}  # the JobSet of each attempt
        self.succeeded = defaultdict(set)  # the pods of each attempt that finished undisturbed
        self.crashed = set()
        self.judged = set()  # attempts that were seen from their start
        self.stragglers = set()  # pods that a lagging Job controller made for a deleted JobSet

    def apply(self, kind, event):
        obj = event.object
        self.now[kind][uid(obj)] = obj
        if kind == "pods" and event.type == "ADDED":
            jobset = self.launched.get(attempt_of(obj))
            if jobset and jobset not in self.now["jobsets"]:
                self.stragglers.add(uid(obj))
        if event.type == "DELETED":
            del self.now[kind][uid(obj)]
        elif kind == "tsj" and len(held(obj)) in slice_counts(obj):
            self.claimed.add((uid(obj), obj["status"]["attempt"]))
        elif kind == "jobsets":
            self.launched.setdefault(attempt_of(obj), uid(obj))
        elif kind == "pods" and is_undisturbed(obj):
            if has_crashed(obj):
                self.crashed.add(attempt_of(obj))
            elif has_finished(obj):
                self.succeeded[attempt_of(obj)].add(uid(obj))

    def running(self):
        return [pod for pod in self.now["pods"].values() if may_run(pod)]

    def one_holder(self):
        """Records may overlap after a late write, but only one of them may have a JobSet."""
        users = defaultdict(set)
        for pod in self.running():
            users[pod["spec"]["nodeName"]].add(attempt_of(pod)[0])
        for job in self.now["tsj"].values():
            if (uid(job), dig(job, "status", "attempt")) in self.launched:
                for slice_name in held(job):
                    users[slice_name].add(uid(job))
        for place, jobs in users.items():
            if len(jobs) > 1:
                yield f"one holder: {place} serves {len(jobs)} jobs"

    def all_or_none(self, jobset):
        if attempt_of(jobset) not in self.claimed:
            yield f"all or none: {name_of(jobset)} has a JobSet, but never had all its slices"
        if self.launched[attempt_of(jobset)] != uid(jobset):
            yield f"all or none: {name_of(jobset)} has a second JobSet for one attempt"

    def no_overlap(self):
        """A straggler cannot be prevented, only deleted on sight."""
        for pod in (pod for pod in self.running() if uid(pod) not in self.stragglers):
            job_uid, number = attempt_of(pod)
            if (job_uid, number + 1) in self.launched:
                yield f"no overlap: {name_of(pod)} of attempt {number} runs beside the next"
            pool = pod["spec"]["nodeName"].rpartition("-")[0]
            if pool != "cpu" and pool not in held(self.now["tsj"].get(job_uid)):
                yield f"no overlap: {name_of(pod)} runs on a slice that its job does not hold"

    def fair_blame(self, job):
        status = job.get("status", {})
        history = status.get("history", [])
        own = sum(cause in OWN_CAUSES for cause in causes(job))
        if len(history) < HISTORY_LENGTH and status.get("restarts", 0) != own:
            yield f"fair blame: {name_of(job)} has {status['restarts']} restarts for {causes(job)}"
        for entry in history:
            attempt, cause = (uid(job), entry["attempt"]), entry.get("cause")
            if attempt not in self.judged:
                continue
            workers = status["chips"] // CHIPS_PER_HOST
            if cause == "Completed" and len(self.succeeded[attempt]) < workers:
                yield f"fair blame: {name_of(job)} was interrupted, and is called a success"
            if cause == "Crashed" and attempt not in self.crashed:
                yield f"fair blame: {name_of(job)} is called Crashed, but no pod failed by itself"

    def violations(self, kind, event):
        yield from self.one_holder()
        yield from self.no_overlap()
        if kind == "jobsets" and event.type == "ADDED":
            self.judged.add(attempt_of(event.object))
            yield from self.all_or_none(event.object)
        if kind == "tsj":
            yield from self.fair_blame(event.object)


class Witness:
    """Watches a namespace for the length of a `with` block, and fails if an invariant broke."""

    def __init__(self, api):
        self._api = api

    def __enter__(self):
        self._recordings = {
            kind: self._api.record(kind, None if kind == "tsj" else ATTEMPT) for kind in KINDS
        }
        self._first_version = self._revision()
        return self

    def __exit__(self, *_):
        self._review()

    @contextlib.contextmanager
    def blind(self):
        """For a restart of the API server, across which no watch is complete."""
        self._review()
        yield
        self.__enter__()

    def seen(self, kind):
        """Every version of every object of that kind so far."""
        self._catch_up(kind)
        return [event.object for event in self._recordings[kind].events]

    def _revision(self):
        path = self._api.transport.resource("tsj").path(self._api.namespace)
        return version(self._api.transport.send("GET", path, query={"limit": 1}).json())

    def _catch_up(self, kind):
        events = self._recordings[kind].events
        known = {uid(event.object) for event in events}
        listed = self._api.list(kind, None if kind == "tsj" else ATTEMPT)
        gone = known - set(map(uid, listed))

        def caught_up():
            last = {uid(event.object): event for event in events}
            return all(last[one].type == "DELETED" for one in gone) and all(
                version(last[uid(obj)].object) >= version(obj) for obj in listed
            )

        wait_until(caught_up, f"the recording of {kind} to catch up")

    def _review(self):
        last_version = self._revision()
        for kind, recording in self._recordings.items():
            with recording:
                self._catch_up(kind)
        history = [(kind, event) for kind in KINDS for event in self._recordings[kind].events]
        replay, trail = Replay(), deque(maxlen=EVENTS_SHOWN)
        for kind, event in sorted(history, key=lambda item: version(item[1].object)):
            trail.append(summary(kind, event))
            replay.apply(kind, event)
            is_complete = self._first_version < version(event.object) <= last_version
            if is_complete and (broken := list(replay.violations(kind, event))):
                raise AssertionError("\n".join([*broken, "after these events:", *trail]))
