"""The plugin's commands about one job, run by a user with rights in one namespace only."""

import re
import signal

import pytest
from kit import add_slices, causes, job, pods, queue, report, start, status, template, wait_phase
from plugin import CONTROL, plugin_for, row

from sandbox import wait_until

SHAPE = "--accelerator v5e --topology 2x4 --image example.com/train:1"
RBAC = "rbac.authorization.k8s.io"
READ = ["get", "list", "watch"]


@pytest.fixture
def researcher(api, sandbox, fleet, controller):
    add_slices(api, fleet, "a", "b")
    api.create(queue())
    rules = [
        {
            "apiGroups": ["slicegate.dev"],
            "resources": ["tpuslicejobs"],
            "verbs": [*READ, "create", "patch"],
        },
        {"apiGroups": [""], "resources": ["pods", "pods/log"], "verbs": READ},
    ]
    head = {"apiVersion": f"{RBAC}/v1", "metadata": {"name": "researcher"}}
    api.create(head | {"kind": "Role", "rules": rules})
    role = {"apiGroup": RBAC, "kind": "Role", "name": "researcher"}
    subjects = [{"apiGroup": RBAC, "kind": "User", "name": "researcher"}]
    api.create(head | {"kind": "RoleBinding", "roleRef": role, "subjects": subjects})
    may = ("auth", "can-i", "list", "pods", "--as=researcher", "-n", api.namespace)
    wait_until(lambda: sandbox.kubectl(*may, check=False).returncode == 0, "the role to apply")
    return sandbox.user("researcher")


@pytest.fixture
def tpu(sandbox, namespace, researcher):
    return plugin_for(sandbox, namespace, researcher)


def shell(script):
    return template({"command": ["sh", "-c", script]})


def test_submit_follows_a_job_from_the_queue_through_a_restart_to_its_end(api, fleet, tpu):
    start(api, job("ahead", slices=2))
    script = "echo attempt $SLICEGATE_ATTEMPT of $WHO; exec sleep 600"
    with tpu.start(f"submit train {SHAPE} -e WHO=me --follow -- sh -c", script) as submit:
        submit.expect("Queued (WaitingForSlices): needs 1 free v5e 2x4 slice")
        api.delete("tsj", "ahead")
        submit.expect("attempt 1 of me")
        fleet.exit_pod(pods(api, "train", 1)[0], 3)
        submit.expect("attempt 2 of me")
        wait_phase(api, "train", "Running", 2)
        for pod in pods(api, "train", 2):
            fleet.exit_pod(pod)
        text = submit.finish()
    assert text.startswith("tpuslicejob.slicegate.dev/train created\n")
    assert re.search(r"Attempt 1 ended \(Crashed\): .* exited with code 3", text)
    assert text.count("of me") == 2
    assert text.splitlines()[-1].startswith("Succeeded")
    assert "already has a job" in tpu.error(f"submit train {SHAPE}")


def test_a_failed_job_shows_the_pod_that_failed_and_can_be_restarted(api, tpu):
    script = (
        '[ "$SLICEGATE_WORKER_INDEX$SLICEGATE_ATTEMPT" = 11 ] && echo broken && exit 7; sleep 600'
    )
    followed = tpu.run(f"submit train {SHAPE} --max-restarts 0 -f -- sh -c", script, status=1)
    assert "Failed (RestartsExhausted)" in followed.stderr
    assert "broken\n" in followed.stdout
    assert tpu("logs train --worker 1") == "broken\n"
    assert "'kubectl tpu restart train" in tpu("status train --watch", status=1)
    assert "already ended" in tpu.error("suspend train")
    assert "Running: attempt 2" in tpu.run("restart train --wait").stderr


def test_the_log_of_a_failed_job_is_not_that_of_a_pod_that_was_stopped_with_it(api, fleet, tpu):
    start(api, job("train", restart={"maxRestarts": 0}))
    stopped, failed = pods(api, "train")
    name = stopped["metadata"]["name"]
    api.patch("pod", name, {"metadata": {"finalizers": ["example.com/slow"]}})
    try:
        fleet.log_of(failed).write(b"broken")
        fleet.exit_pod(failed, 7)
        wait_phase(api, "train", "Failed")
        assert tpu("logs train") == tpu("logs train -f") == "broken\n"
    finally:
        api.patch("pod", name, {"metadata": {"finalizers": None}})


def test_status_draws_attempts_and_workers_and_keeps_text_harmless(api, fleet, namespace, tpu):
    start(api, job("train", slices=2, checkpoint={"dir": "gs://b/\x1b[2J\x9b\u202e\nx"}))
    fleet.exit_pod(pods(api, "train")[3], 1, "out of memory")
    wait_phase(api, "train", "Running", 2)
    assert report(pods(api, "train", 2)[0], step=40) == 204
    api.wait("tsj", "train", lambda found: found["status"]["progress"]["step"] == 40)

    text = tpu("status train")
    assert text.startswith(f"{namespace}/train  Running for ")
    assert "2 × v5e 2x4 · 16 chips" in text  # noqa: RUF001
    assert row(text, "Progress")[1:3] == ["step", "40"]
    assert row(text, "Restarts")[1:5] == ["1", "of", "4", "used"]
    assert re.search(r"\n  1  [▒█]*✗ .* Crashed on a, b\n  2  +[▒█]*▶ .* running on a, b\n", text)
    assert "out of memory" in text
    hosts = [pod["spec"]["nodeName"] for pod in pods(api, "train", 2)]
    names = ["0/0", "0/1", "1/0", "1/1"]
    for name, host in zip(names, hosts, strict=True):
        assert row(text, name)[1:4] == [host[0], host, "Running"]
    workers = tpu.json(f"status tsj/train -n {namespace}")["workers"]
    assert [(w["worker"], w["host"]) for w in workers] == list(zip(names, hosts, strict=True))
    assert row(tpu("status"), "train")[1] == "Running"

    for columns in (80, 120):
        shown = tpu.in_terminal("status train", columns).text
        assert max(map(len, shown.splitlines())) <= columns
        assert "gs://b/ [2J" in shown
        assert not CONTROL.search(shown)
    assert tpu.but(LANG="C")("status train").isascii()
    assert 'did you mean "train"?' in tpu.error("status trian")


def test_a_waiting_job_says_why_and_what_to_do(api, tpu):
    api.create(job("train", queue="nowhere"))
    with tpu.start("status train --watch", columns=100) as watch:
        watch.expect("QueueNotFound: there is no TpuQueue")
        watch.expect("Change the queue with 'kubectl edit tsj train")
        assert "has no pods. It is Queued (QueueNotFound)" in tpu.error("logs train")
        assert "timed out; Queued" in tpu.error("resume train --timeout 200ms")
        api.create(queue("nowhere"))
        watch.expect("0/1")
        watch.process.send_signal(signal.SIGINT)
        assert "Workers" in watch.finish().split("\x1b[?1049l")[1]


def test_suspend_resume_and_restart(api, tpu):
    start(api, job("train"))
    assert tpu("suspend train --wait") == "tpuslicejob.slicegate.dev/train suspended\n"
    assert status(api, "train")["phase"] == "Suspended"
    assert "is suspended" in tpu.error("restart train")
    assert tpu.json("resume train --wait")["spec"]["suspend"] is False
    assert (status(api, "train")["phase"], status(api, "train")["attempt"]) == ("Running", 2)
    tpu("restart train --wait")
    assert (status(api, "train")["phase"], status(api, "train")["attempt"]) == ("Running", 3)
    assert causes(api.get("tsj", "train")) == ["Suspended", "Requested"]


def test_logs_of_one_worker_or_of_all(api, tpu):
    script = (
        'printf "\\033[1mfirst\\n"; printf "I am $SLICEGATE_SLICE_INDEX$SLICEGATE_WORKER_INDEX"'
    )
    api.create(job("train", slices=2, template=shell(script)))
    wait_phase(api, "train", "Succeeded")
    assert tpu("logs train") == "\x1b[1mfirst\nI am 00"
    assert tpu("logs train --worker 1/0 --tail=1") == "I am 10"
    lines = [f"[{s}/{w}] I am {s}{w}" for s in (0, 1) for w in (0, 1)]
    assert tpu("logs train --all --tail 1").splitlines() == lines
    assert sorted(tpu("logs train --all -f --tail 1").splitlines()) == lines
    assert "it has 0/0, 0/1, 1/0, 1/1" in tpu.error("logs train --worker 2/0")
    assert "it has 0/0, 0/1, 1/0, 1/1" in tpu.error("logs train --worker 2/0 -f")
    assert "container other is not valid" in tpu.error("logs train -f -c other")


def test_a_followed_log_survives_a_broken_connection(api, sandbox, proxy, researcher, tmp_path):
    cue = tmp_path / "cue"
    script = f"echo before; until [ -e {cue} ]; do sleep 0.1; done; echo after"
    api.create(job("train", template=shell(script)))
    with plugin_for(sandbox, api.namespace, researcher, proxy).start("logs train -f") as logs:
        logs.expect("before")
        proxy.cut()
        cue.touch()
        assert re.findall("^(before|after)$", logs.finish(), re.M) == ["before", "after"]


def test_the_other_commands_show_what_they_may_or_say_why_not(api, tpu):
    start(api, job("train"))
    assert row(tpu("usage"), "default")[1] == "1"
    top = tpu("top")
    assert row(top, "train")[1] == "Running"
    assert "you may not list tpuslices, tpuqueues, tpucohorts" in top
    assert "All is well, as far as you may look" in tpu("doctor")
    assert tpu("__complete logs t") == "train\n:4\n"
    assert "You may not read all namespaces" in tpu.run("usage -A").stderr
    for line in ("slices", "queues", "usage --fleet", "status -A", "plan -f -", "uninstall"):
        result = tpu.run(line, stdin=[job("other")], status=1)
        assert not result.stdout
        assert re.fullmatch("error: .*you may not list .*\n", result.stderr)
