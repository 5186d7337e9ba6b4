"""What the tests of admission, quotas and preemption share."""

import time
from datetime import datetime

from kit import held, pods, priority_class, report, template, wait_phase, wait_reason

from sandbox import condition, dig, is_true, name_of, stays, wait_until

TPU = "google.com/tpu"
POD_SECURITY = "pod-security.kubernetes.io/enforce"
LOWER_PRIORITY = {"withinQueue": "LowerPriority"}


def asking(chips):
    return template({"resources": {"limits": {TPU: chips}}})


def quota(chips, flavor="v5e", **limits):
    return {"flavor": flavor, "nominalQuota": chips, **limits}


def add_priorities(api):
    for name, value in {"low": 10, "medium": 20, "high": 30}.items():
        api.create(priority_class(name, value))


def submit(api, manifest, reason, text="", kind="Admitted"):
    """Creates a job that has to wait, and returns what it says about that."""
    __tracebackhide__ = True
    return wait_reason(api, api.create(manifest), reason, text, kind)


def edit(api, kind, name, **spec):
    """Queues and jobs have a watch each, so only a queue's status shows that its edit counts."""
    generation = api.patch(kind, name, {"spec": spec})["metadata"]["generation"]

    def is_heeded(found):
        return condition(found, "Active").get("observedGeneration") == generation

    if kind == "tq":
        api.wait(kind, name, is_heeded, f"to be in generation {generation}")


def label(api, kind, name, labels):
    api.patch(kind, name, {"metadata": {"labels": labels}})


def limit_namespace(api, hard):
    cap = {"metadata": {"name": "cap"}, "spec": {"hard": hard}}
    api.apply({"apiVersion": "v1", "kind": "ResourceQuota", **cap})
    api.wait("resourcequotas", "cap", lambda found: found["status"]["hard"] == hard)


def finish(api, fleet, name):
    __tracebackhide__ = True
    for pod in pods(api, name):
        fleet.exit_pod(pod)
    wait_phase(api, name, "Succeeded")


def undisturbed(api, *names):
    """Whether each of these jobs still runs its first attempt."""
    jobs = [api.get("tsj", name) for name in names]
    return all(is_true(found, "Running") and found["status"]["attempt"] == 1 for found in jobs)


def wait_status(api, kind, name, **wanted):
    """Returns the status, once it has those values. None stands for a field that is absent."""
    __tracebackhide__ = True

    def reached(found):
        return all(found["status"].get(key) == value for key, value in wanted.items())

    return api.wait(kind, name, reached, f"to have {wanted}")["status"]


def wait_usage(api, name, chips, borrowed=0, flavor="v5e", kind="tq"):
    __tracebackhide__ = True
    wanted = {"flavor": flavor, "chips": chips, "borrowed": borrowed}
    api.wait(kind, name, lambda found: wanted in found["status"]["usage"], f"to use {wanted}")


def seconds(timestamp):
    return datetime.fromisoformat(timestamp).timestamp()


def last_attempt(found):
    return found["status"]["history"][-1]


def save_later_than(api, name, other):
    """Saves in a later second than `other` began in, as checkpoint times are whole seconds."""
    started = seconds(last_attempt(api.get("tsj", other))["startedAt"])
    wait_until(lambda: time.time() > started + 1, "a second of unsaved work")
    assert report(pods(api, name)[0], step=100, checkpoint="gs://bucket/100") == 204
    api.wait("tsj", name, lambda found: found["status"]["progress"]["checkpoint"])


def ever_held(recording):
    """Each job's slices over a whole recording. Fails if two jobs ever listed the same one."""
    now, ever = {}, {}
    for event in list(recording.events):
        name = name_of(event.object)
        now[name] = [] if event.type == "DELETED" else held(event.object)
        listed = [one for slices in now.values() for one in slices]
        assert len(listed) == len(set(listed)), now
        if now[name]:
            ever.setdefault(name, set()).update(now[name])
    return ever


def assert_falls_quiet(api, *kinds):
    """No object of these kinds is written any more, once what was under way has landed."""
    __tracebackhide__ = True

    def versions():
        return [dig(one, "metadata", "resourceVersion") for kind in kinds for one in api.list(kind)]

    def is_quiet():
        before = versions()
        try:
            stays(lambda: versions() == before, "nothing is written", 1.5)
        except AssertionError:
            return False
        return True

    wait_until(is_quiet, f"the writes to {kinds} to end")
