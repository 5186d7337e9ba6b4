"""Users' own JobSets, Jobs and pods in a managed namespace, from the queue to their end."""

import pytest
import yaml
from attempts import blame, stays_in
from kit import (
    add_slices,
    causes,
    held,
    job,
    pods,
    queue,
    start,
    wait_phase,
    wait_reason,
    wait_running,
    wait_state,
)
from queueing import LOWER_PRIORITY, add_priorities, edit, finish, label
from workloads import (
    EXCLUSIVE,
    OPTIONS,
    POOL,
    bare_pod,
    batch_job,
    cpu_role,
    is_gated,
    job_spec,
    jobset,
    live_pods,
    managed,  # noqa: F401
    manifest,
    pod_spec,
    role,
    wait_condition,
    wait_event,
    wait_suspended,
)

from sandbox import condition, dig, name_of, phase, stays, wait_until

GANGS = {
    "jobsets": (jobset, "jobset-train", "Completed"),
    "jobs": (batch_job, "job-train", "Complete"),
}
each_kind = pytest.mark.parametrize("kind", GANGS)


def submit(api, kind, **spec):
    """`spec` goes into the Job, alone or in a JobSet. Returns the name of the TpuSliceJob."""
    inner = job_spec(**spec)
    api.create(
        jobset("train", role(spec=inner)) if kind == "jobsets" else batch_job("train", inner)
    )
    return GANGS[kind][1]


def crash(api, fleet, name, attempt, code=1):
    wait_running(api, name, attempt)
    fleet.exit_pod(
        next(p for p in pods(api, name, attempt) if POOL in p["spec"]["nodeSelector"]), code
    )


@pytest.mark.parametrize("annotations", [{}, EXCLUSIVE], ids=["plain", "exclusive"])
def test_each_replica_gets_a_slice(api, fleet, annotations):
    api.create(
        jobset("train", role(replicas=2), annotations=annotations, ttlSecondsAfterFinished=2)
    )
    slices = held(wait_running(api, "jobset-train", 1))
    hosts = [pod["spec"]["nodeName"].rpartition("-")[0] for pod in pods(api, "jobset-train")]
    assert hosts == [slices[0], slices[0], slices[1], slices[1]]

    finish(api, fleet, "jobset-train")
    wait_condition(api, "jobsets", "train", "Completed")
    assert [phase(pod) for pod in api.list("pods")] == ["Succeeded"] * 4
    api.wait_gone("jobsets", "train")
    api.wait_gone("tsj", "jobset-train")


@each_kind
def test_it_waits_without_pods_and_says_why(sandbox, api, fleet, kind):
    start(api, job("first", slices=2))
    name = submit(api, kind)
    wait_reason(api, name, "WaitingForSlices")
    wait_event(api, api.get(kind, "train")["kind"], "train", "WaitingForSlices")
    assert (
        "WaitingForSlices" in sandbox.kubectl("describe", kind, "train", "-n", api.namespace).stdout
    )
    assert len(api.list("pods")) == 4

    finish(api, fleet, "first")
    wait_running(api, name, 1)
    finish(api, fleet, name)
    wait_condition(api, kind, "train", GANGS[kind][2])


@each_kind
@pytest.mark.controller("--host-grace=1s")
def test_disruptions_are_free(api, fleet, faults, kind):
    name = submit(api, kind)
    faults.silence(pods(api, name_of(wait_running(api, name, 1)))[0]["spec"]["nodeName"])
    wait_running(api, name, 2)
    api.evict(pods(api, name, 2)[1])
    found = wait_running(api, name, 3)
    assert (causes(found), blame(found)) == (["SliceLost", "Evicted"], (0, 2))
    assert {pod["metadata"]["labels"]["slicegate.dev/attempt"] for pod in live_pods(api)} == {"3"}


@each_kind
def test_a_drained_set_does_not_complete(api, fleet, faults, kind):
    fleet.behave(sigterm_exit_code=0)
    ignore = {
        "action": "Ignore",
        "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}],
    }
    name = submit(api, kind, podFailurePolicy={"rules": [ignore]})
    faults.drain(held(wait_running(api, name, 1))[0])
    wait_running(api, name, 2)
    stays_in(api, name, "Running", 2, seconds=2)
    assert not condition(api.get(kind, "train"), GANGS[kind][2])


def test_what_completed_unseen_is_no_success_on_record(api, fleet, faults, controller):
    fleet.behave(sigterm_exit_code=0)
    name = submit(api, "jobsets", podReplacementPolicy="Failed")
    wait_running(api, name, 1)
    controller.freeze()
    for pod in pods(api, name):
        api.evict(pod)
    wait_condition(api, "jobsets", "train", "Completed")
    controller.thaw()
    assert "was evicted" in wait_reason(api, name, "WorkloadEnded", kind="Failed")
    wait_event(api, "JobSet", "train", "WorkloadEnded")


@each_kind
def test_own_failures_spend_the_users_budget(api, fleet, kind):
    if kind == "jobsets":
        api.create(jobset("train", failurePolicy={"maxRestarts": 1}))
    else:
        api.create(batch_job("train", job_spec(backoffLimit=1)))
    name = GANGS[kind][1]
    crash(api, fleet, name, 1)
    crash(api, fleet, name, 2, code=7)
    failed = wait_condition(api, kind, "train", "Failed")
    assert failed["reason"] == "RestartsExhausted"
    assert "exited with code 7" in failed["message"]
    wait_until(
        lambda: [phase(pod) for pod in api.list("pods")] == ["Failed"], "only the failed pod"
    )
    wait_state(api, "a", "free")


def test_a_job_runs_an_index_again_that_had_succeeded(api, fleet):
    name = submit(api, "jobs", backoffLimit=1)
    first, second = pods(api, name_of(wait_running(api, name, 1)))
    fleet.exit_pod(first)
    api.wait("jobs", "train", lambda found: dig(found, "status", "completedIndexes") == "0")
    fleet.exit_pod(second, 1)
    wait_running(api, name, 2)
    assert len(live_pods(api)) == 2


def test_a_job_completes_though_it_has_missed_a_pods_success(api, fleet):
    name = submit(api, "jobs")
    api.patch(
        "pods",
        pods(api, name_of(wait_running(api, name, 1)))[0],
        {"metadata": {"finalizers": None}},
    )
    finish(api, fleet, name)
    wait_condition(api, "jobs", "train", "Complete")


def test_failure_rules_keep_their_meaning(api, fleet):
    def on(action, code):
        return {"action": action, "onExitCodes": {"operator": "In", "values": [code]}}

    spec = job_spec(podFailurePolicy={"rules": [on("Ignore", 42), on("FailJob", 3)]})
    rule = {"action": "FailJobSet", "onJobFailureReasons": ["PodFailurePolicy"]}
    api.create(jobset("train", role(spec=spec), failurePolicy={"maxRestarts": 1, "rules": [rule]}))
    crash(api, fleet, "jobset-train", 1, code=42)
    crash(api, fleet, "jobset-train", 2, code=42)
    crash(api, fleet, "jobset-train", 3, code=3)
    assert "failed 1 time," in wait_condition(api, "jobsets", "train", "Failed")["message"]


def test_containers_that_restart_in_place_count_against_the_backoff_limit(api, fleet):
    name = submit(api, "jobsets", pod=pod_spec(restartPolicy="OnFailure"), backoffLimit=2)
    pod = pods(api, name_of(wait_running(api, name, 1)))[0]
    fleet.exit_pod(pod, 5)
    api.wait(
        "pods", pod, lambda found: found["status"]["containerStatuses"][0]["restartCount"] == 1
    )
    stays_in(api, name, "Running", 1)
    fleet.exit_pod(pod, 5)
    assert "code 5" in wait_condition(api, "jobsets", "train", "Failed")["message"]


def test_pathways_starts_in_order_and_ends_with_its_head(api, fleet):
    workers = job_spec(pod=pod_spec(restartPolicy="OnFailure"), backoffLimit=100)
    pathways = jobset(
        "train",
        cpu_role("head"),
        role("worker", 2, workers),
        startupPolicy={"startupPolicyOrder": "InOrder"},
        successPolicy={"operator": "All", "targetReplicatedJobs": ["head"]},
        suspend=False,
    )
    pathways["spec"]["replicatedJobs"][1]["template"]["metadata"] = {"annotations": EXCLUSIVE}
    api.create(pathways)
    wait_running(api, "jobset-train", 1)
    api.evict(pods(api, "jobset-train")[-1])
    wait_running(api, "jobset-train", 2)
    head, *_ = pods(api, "jobset-train", 2)
    assert head["spec"]["nodeName"] == "cpu-0"

    fleet.exit_pod(head)
    wait_condition(api, "jobsets", "train", "Completed")
    wait_phase(api, "jobset-train", "Succeeded")
    assert phase(api.get("pods", head)) == "Succeeded"


def test_the_shape_of_a_trainjob(api, fleet):
    after = [{"name": "dataset-initializer", "status": "Complete"}]
    fleet.behave("*initializer*", run_seconds=0.2)
    api.apply(jobset("train", cpu_role("dataset-initializer"), role("node", dependsOn=after)))
    wait_running(api, "jobset-train", 1)
    for pod in live_pods(api):
        fleet.exit_pod(pod)
    wait_phase(api, "jobset-train", "Succeeded")
    wait_condition(api, "jobsets", "train", "Completed")


def test_any_one_job_may_decide_success(api, fleet):
    api.create(jobset("train", role(replicas=2), successPolicy={"operator": "Any"}))
    one, two, three, _ = pods(api, name_of(wait_running(api, "jobset-train", 1)))
    fleet.exit_pod(one)
    fleet.exit_pod(three)
    stays_in(api, "jobset-train", "Running", 1)
    fleet.exit_pod(two)
    assert causes(wait_phase(api, "jobset-train", "Succeeded")) == ["Completed"]
    wait_condition(api, "jobsets", "train", "Completed")


@each_kind
def test_a_users_suspension_holds_and_resuming_goes_through_the_queue(api, fleet, kind):
    name = submit(api, kind)
    wait_running(api, name, 1)
    api.patch(kind, "train", {"spec": {"suspend": True}})
    assert blame(wait_phase(api, name, "Suspended"))[0] == 0
    start(api, job("other", slices=2))

    assert api.patch(kind, "train", {"spec": {"suspend": False}})["spec"]["suspend"]
    wait_reason(api, name, "WaitingForSlices")
    finish(api, fleet, "other")
    wait_running(api, name, 2)


def test_what_is_submitted_suspended_stays_so(api):
    api.create(jobset("train", suspend=True))
    wait_phase(api, "jobset-train", "Suspended")
    assert not api.list("pods")


@each_kind
@pytest.mark.parametrize("how", [(), ("--server-side",)], ids=["client", "server"])
def test_applying_the_same_file_again_does_no_worse(sandbox, api, kind, how):
    def apply(namespace, obj):
        arguments = ["apply", *how, "-n", namespace, "-f", "-"]
        return sandbox.kubectl(*arguments, stdin=yaml.safe_dump(obj), check=False).returncode

    def ours(found):
        fields = ("suspend", "failurePolicy", "backoffLimit")
        return found["metadata"]["labels"], [found["spec"].get(field) for field in fields]

    obj = GANGS[kind][0]("train", labels={"kueue.x-k8s.io/queue-name": "unknown"})
    if kind == "jobsets":
        obj["spec"]["failurePolicy"] = {"rules": [{"name": "stop", "action": "FailJobSet"}]}
    assert apply(api.namespace, obj) == 0
    wait_running(api, GANGS[kind][1], 1)
    before = ours(api.get(kind, "train"))
    assert apply(api.namespace, obj) == 0
    stays_in(api, GANGS[kind][1], "Running", 1)
    assert ours(api.get(kind, "train")) == before

    unnamed = jobset("unnamed", suspend=True, failurePolicy={"rules": [{"action": "FailJobSet"}]})
    plain = sandbox.create_namespace().namespace
    without, within = ([apply(ns, unnamed), apply(ns, unnamed)] for ns in (plain, api.namespace))
    assert within <= without


def test_all_kinds_preempt_each_other(api, fleet):
    add_priorities(api)
    edit(api, "tq", "default", preemption=LOWER_PRIORITY)
    fleet.behave(sigterm_exit_code=0)
    start(api, job("low", slices=2, priorityClassName="low"))
    medium = job_spec(pod=pod_spec(priorityClassName="medium"))
    api.create(batch_job("one", medium))
    api.create(batch_job("two", medium))
    wait_running(api, "job-one", 1)
    wait_running(api, "job-two", 1)

    api.create(jobset("high", role(replicas=2), annotations={OPTIONS: "priorityClassName: high"}))
    wait_running(api, "jobset-high", 1)
    wait_suspended(api, "jobs", "one")
    assert "jobset-high" in wait_event(api, "Job", "one", "Preempted")

    api.delete("jobsets", "high")
    assert causes(wait_running(api, "job-one", 2)) == ["Preempted"]
    assert not dig(api.get("jobs", "one"), "status", "failed")


def test_a_preempted_jobset_waits_suspended(api, fleet):
    add_priorities(api)
    edit(api, "tq", "default", preemption=LOWER_PRIORITY)
    api.create(jobset("train", role(replicas=2)))
    wait_running(api, "jobset-train", 1)
    start(api, job("urgent", priorityClassName="high"))
    wait_suspended(api, "jobsets", "train")
    wait_until(lambda: len(api.list("pods")) == 2, "only the urgent job's pods")
    finish(api, fleet, "urgent")
    wait_running(api, "jobset-train", 2)


def test_pods_of_one_host_are_queued_one_by_one(api, fleet):
    add_slices(api, fleet, "small", topology="2x2")
    api.create(queue("sweeps", chips=4))
    spec = job_spec(3, pod_spec("2x2"))
    api.create(batch_job("sweep", spec, labels={"slicegate.dev/queue": "sweeps"}))
    for left in (2, 1, 0):
        (running,) = wait_until(lambda: live_pods(api), "a pod to run")
        wait_until(lambda: sum(map(is_gated, api.list("pods"))) == left, "the others")  # noqa: B023
        assert wait_running(api, f"pod-{name_of(running)}")["status"]["queue"] == "sweeps"
        fleet.exit_pod(running)
        wait_phase(api, f"pod-{name_of(running)}", "Succeeded")
    wait_condition(api, "jobs", "sweep", "Complete")


def test_a_preempted_pod_costs_its_job_nothing(api, fleet):
    add_slices(api, fleet, "small", topology="2x2")
    add_priorities(api)
    edit(api, "tq", "default", preemption=LOWER_PRIORITY)
    api.create(batch_job("sweep", job_spec(1, pod_spec("2x2"))))
    wait_until(lambda: live_pods(api), "its pod")
    urgent = api.create(bare_pod("urgent", pod_spec("2x2", priorityClassName="high")))
    wait_running(api, "pod-urgent")
    fleet.exit_pod(urgent, 1)
    wait_phase(api, "pod-urgent", "Failed")
    (again,) = wait_until(lambda: live_pods(api), "another pod")
    assert phase(api.get("pods", urgent)) == "Failed"
    fleet.exit_pod(again)
    wait_condition(api, "jobs", "sweep", "Complete")


def test_a_cronjobs_jobs_are_queued(sandbox, api, fleet):
    add_slices(api, fleet, "small", topology="2x2")
    spec = {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": job_spec(1, pod_spec("2x2"))}}
    api.create(manifest("batch/v1", "CronJob", "yearly", spec))
    long_ago = {"status": {"lastScheduleTime": "2020-01-01T00:00:00Z"}}
    api.patch("cronjobs", "yearly", long_ago, subresource="status")
    (pod,) = wait_until(lambda: live_pods(api), "its pod")
    assert held(wait_running(api, f"pod-{name_of(pod)}")) == ["small-0"]


def test_kueues_queue_is_used_once_it_exists(api):
    start(api, job("first", slices=2))
    made = api.create(jobset("train", labels={"kueue.x-k8s.io/queue-name": "team"}))
    assert "kueue.x-k8s.io/queue-name" not in made["metadata"]["labels"]
    for name in ("default", "team", "other"):
        if name != "default":
            api.create(queue(name))
        if name == "other":
            label(api, "jobsets", "train", {"slicegate.dev/queue": name})
        api.wait("tsj", "jobset-train", lambda found: dig(found, "status", "queue") == name)  # noqa: B023


@each_kind
def test_a_queue_timeout_fails_the_users_object(api, kind):
    start(api, job("first", slices=2))
    api.create(GANGS[kind][0]("train", annotations={OPTIONS: "queueTimeoutSeconds: 1"}))
    assert wait_condition(api, kind, "train", "Failed")["reason"] == "QueueTimeout"


@each_kind
def test_a_new_leader_restarts_a_set_that_lost_a_pod_unseen(api, controller, kind):
    name = submit(api, kind, backoffLimit=3)
    kept, lost = pods(api, name_of(wait_running(api, name, 1)))
    controller.kill()
    api.patch("pods", lost, {"metadata": {"finalizers": None}})
    api.delete("pods", lost, grace=0)
    wait_until(lambda: any(map(is_gated, api.list("pods"))), "a gated replacement")
    controller.start()
    assert blame(wait_running(api, name, 2)) == (0, 1)
    assert not api.find("pods", kept)


BAD = {
    "part of a slice": (batch_job("bad", job_spec(1)), "has 2 hosts"),
    "pod of a slice": (bare_pod("bad", pod_spec()), "use an Indexed Job"),
    "part of a host": (bare_pod("bad", pod_spec("2x2", 1)), "part of a host"),
    "mixed shapes": (
        jobset("bad", role(), role("big", spec=job_spec(4, pod_spec("4x4")))),
        "only one shape",
    ),
    "not YAML": (jobset("bad", annotations={OPTIONS: "{flavors: ["}), "is not YAML"),
    "unknown option": (jobset("bad", annotations={OPTIONS: "maxRun: 5"}), '"maxRun" is no option'),
    "wrong value": (jobset("bad", annotations={OPTIONS: "maxRunSeconds: 1h"}), "maxRunSeconds"),
    "unknown queue": (jobset("bad", labels={"slicegate.dev/queue": "nowhere"}), "nowhere"),
}


def test_bad_input_holds_that_one_object(api):
    for number, (obj, _) in enumerate(BAD.values()):
        api.create(obj | {"metadata": obj["metadata"] | {"name": f"bad{number}"}})
    api.create(jobset("good"))
    wait_running(api, "jobset-good", 1)
    for number, (case, (obj, words)) in enumerate(BAD.items()):
        reason = "QueueNotFound" if case == "unknown queue" else "InvalidWorkload"
        assert words in wait_event(api, obj["kind"], f"bad{number}", reason), case
    stays(lambda: len(live_pods(api)) == 2, "only the good one runs", 0.5)

    api.patch("jobsets", "bad6", {"metadata": {"annotations": {OPTIONS: "maxRunSeconds: 3600"}}})
    assert wait_running(api, "jobset-bad6", 1)["spec"]["maxRunSeconds"] == 3600
