"""Jobs run while hosts, the network, the API server and the controller fail at random.

SLICEGATE_CHAOS_SEEDS=7,8,9 picks other seeds. A seed fixes the strikes, but not their timing.
"""

import os
import random
from collections import Counter

import pytest
from invariants import ATTEMPT, Replay, Witness
from kit import CLAIM, STATE, job, pods, priority_class, queue, status

from sandbox import name_of, phase, stays, taints, wait_until
from sandbox.hosts.runs import Exit
from sandbox.objects import timestamp
from sandbox.watch import Event

SEEDS = os.environ.get("SLICEGATE_CHAOS_SEEDS", "1").split(",")
FLAGS = ("--host-grace=1s", "--fence-timeout=2s")
POOLS = ("a", "b", "c", "d", "e")
HOST_FAULTS = (
    "preempt",
    "start_maintenance",
    "drain",
    "taint",
    "lose_chips",
    "silence",
    "reboot",
    "repair",
    "delete",
)
# The strikes of one run, which the seed shuffles.
STRIKES = {
    "break_host": 9,
    "disturb_job": 4,
    "crash_worker": 4,
    "finish_job": 2,
    "submit": 4,
    "kill_controller": 5,
    "cut_connections": 3,
    "stall_connections": 3,
    "restart_api_server": 1,
}
# Kubernetes' own controllers back off for up to a minute without a server.
TIME_TO_SETTLE = 240


class Chaos:
    def __init__(self, seed, sandbox, api, proxy, controller, witness):
        self.random = random.Random(seed)
        self.sandbox, self.api, self.proxy = sandbox, api, proxy
        self.controller, self.witness = controller, witness
        self.jobs = []
        self.broken = []
        self.unfolding = []
        self.crashes = Counter()

    def run(self):
        strikes = list(Counter(STRIKES).elements())
        self.random.shuffle(strikes)
        for strike in strikes:
            print(timestamp(), strike, getattr(self, strike)() or "")
            self.let_run()

    def let_run(self):
        stays(lambda: self.controller.running, "the controller lives", self.random.uniform(0, 1))

    def submit(self):
        name = f"job{len(self.jobs)}"
        self.jobs.append(name)
        self.sandbox.fleet.behave(
            f"{name}-*",
            sigterm_seconds=self.random.choice([0, 0, 1]),
            sigterm_exit_code=self.random.choice([0, 143]),
        )
        slices, priority = self.random.choice([1, 2]), self.random.choice([None, None, "high"])
        self.api.create(job(name, slices=slices, priorityClassName=priority))
        return name, slices, priority

    def break_host(self):
        """At most two pools are broken at a time, so that jobs go on starting."""
        if len(self.broken) == 2:
            self.mend(self.broken.pop(0))
        pool = self.random.choice([pool for pool in POOLS if pool not in self.broken])
        fault, target = self.random.choice(HOST_FAULTS), self.random.choice([pool, f"{pool}-1"])
        self.broken.append(pool)
        if future := getattr(self.sandbox.faults, fault)(target):
            self.unfolding.append(future)
        return fault, target

    def mend(self, pool):
        self.await_faults()
        self.sandbox.faults.heal(pool)

    def await_faults(self):
        """Those that go on in the background need their hosts and the API server as they are."""
        while self.unfolding:
            self.unfolding.pop().result(60)

    def pick(self, objects):
        """One of them, or none. It takes one draw, whatever the cluster's state."""
        index = int(self.random.random() * len(objects))
        return objects[index : index + 1]

    def running_pods(self):
        """Those of one job."""
        for found in self.pick([one for one in self.api.list("tsj") if phase(one) == "Running"]):
            return pods(self.api, name_of(found), found["status"]["attempt"])
        return []

    def end_pod(self, pod, code):
        simulated = self.sandbox.fleet.kubelet.by_uid(pod["metadata"]["uid"])
        if simulated and simulated.host.reachable:
            simulated.end_containers(Exit(code))

    def crash_worker(self):
        for pod in self.running_pods()[-1:]:
            self.crashes[pod["metadata"]["labels"]["slicegate.dev/job"]] += 1
            self.end_pod(pod, 1)

    def finish_job(self):
        for pod in self.running_pods():
            self.end_pod(pod, 0)

    def disturb_job(self):
        kind = self.random.choice(["pods", "jobs", "jobsets"])
        for part in self.pick(self.api.list(kind)):
            self.api.delete(kind, part)
        return kind

    def kill_controller(self):
        self.controller.kill()
        detail = self.break_host() if self.random.random() < 0.3 else None
        self.controller.start(wait=False)
        return detail

    def cut_connections(self):
        self.disturb_job()
        self.proxy.cut()

    def stall_connections(self):
        """Writes land late, or land without a reply."""
        self.random.choice([self.crash_worker, self.disturb_job, self.submit])()
        self.proxy.stall(replies_only=self.random.random() < 0.5)
        self.let_run()
        if self.random.random() < 0.5:
            self.proxy.cut()
        self.proxy.heal()

    def restart_api_server(self):
        self.await_faults()
        with self.witness.blind():
            self.sandbox.control_plane.restart_api_server()


def lift_quarantines(api):
    for host in api.list("nodes", {STATE: "quarantined"}):
        api.patch("nodes", host, {"metadata": {"labels": {STATE: "free"}}})


@pytest.mark.timeout(600)
@pytest.mark.parametrize("seed", SEEDS)
def test_the_invariants_hold_and_every_job_finishes(
    sandbox, api, fleet, proxy, start_controller, seed
):
    for pool in POOLS:
        fleet.add_pool(pool, "v5e", "2x4")
    preemption = {"withinQueue": "LowerPriority"}
    api.apply([queue(holdSeconds=2, preemption=preemption), priority_class("high", 10)])
    with Witness(api) as witness:
        chaos = Chaos(seed, sandbox, api, proxy, start_controller(*FLAGS, via=proxy), witness)
        for _ in range(3):
            chaos.submit()
        chaos.run()

        for pool in chaos.broken:
            chaos.mend(pool)
        fleet.behave(run_seconds=0)

        def all_succeeded():
            lift_quarantines(api)
            return {phase(found) for found in api.list("tsj")} == {"Succeeded"}

        def explain():
            return sandbox.kubectl("get", "tpu", "-n", api.namespace, "-o", "wide").stdout

        wait_until(all_succeeded, "every job to succeed", TIME_TO_SETTLE, explain)
        ended = {name: status(api, name) for name in chaos.jobs}
        print(explain())
        assert sum(one["disruptions"] for one in ended.values()) > 0
        for name, one in ended.items():
            assert one["restarts"] <= chaos.crashes[name], one["history"]

        api.delete_all("tsj")
        api.wait_count("tsj", 0, timeout=60)
        lift_quarantines(api)
        for host in api.wait_count("nodes", 2 * len(POOLS), labels={STATE: "free"}):
            assert CLAIM not in host["metadata"]["labels"]
            assert taints(host) == {"google.com/tpu:NoSchedule"}
        api.wait("tq", "default", lambda found: found["status"]["admittedJobs"] == 0)


def record(name, slices="a", attempt=1, cause=None, restarts=0):
    history = [{"attempt": attempt, "cause": cause}] if cause else []
    usage = {"chips": 4, "attempt": attempt, "restarts": restarts, "history": history}
    return "tsj", {
        "metadata": {"name": name, "uid": name},
        "spec": {"slices": 1},
        "status": usage | {"slices": [{"name": one} for one in slices]},
    }


def child(kind, name, attempt=1):
    labels = {"slicegate.dev/job-uid": name, ATTEMPT: str(attempt)}
    return kind, {
        "metadata": {"name": name, "uid": f"{name}-{attempt}", "labels": labels},
        "spec": {"nodeName": "a-0"},
        "status": {"phase": "Running"},
    }


@pytest.mark.parametrize(
    ("invariant", "events"),
    [
        ("one holder", [record("y"), child("jobsets", "y")]),
        ("all or none", [record("y", slices=""), child("jobsets", "y")]),
        ("no overlap", [record("x", attempt=2), child("jobsets", "x", 2)]),
        ("no overlap", [record("x", slices="")]),
        ("fair blame", [record("x", cause="Completed")]),
        ("fair blame", [record("x", cause="Crashed", restarts=1)]),
        ("fair blame", [record("x", cause="SliceLost", restarts=1)]),
    ],
)
def test_the_witness_catches_a_forged_history(invariant, events):
    replay, found = Replay(), []
    for kind, obj in [record("x"), child("jobsets", "x"), child("pods", "x"), *events]:
        assert not found
        replay.apply(kind, Event("ADDED", obj, 0))
        found = list(replay.violations(kind, Event("ADDED", obj, 0)))
    assert [text.partition(":")[0] for text in found] == [invariant]
