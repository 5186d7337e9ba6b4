"""The controller as a process: its flags, its start and end, its election and its routes."""

import contextlib
import http.client
import json
import re
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
import urllib3

from sandbox import REPOSITORY, Sandbox, addons, dig, phase, stays, wait_until
from sandbox.controller import controller_binary

STATE = "slicegate.dev/state"
ATTEMPT = "slicegate.dev/attempt"
KEY_SECRET = "slicegate-progress-key"
QUEUE = """
apiVersion: slicegate.dev/v1alpha1
kind: TpuQueue
metadata: {name: default}
spec: {namespaceSelector: {}, unlimited: true}
"""
JOB = """
apiVersion: slicegate.dev/v1alpha1
kind: TpuSliceJob
metadata: {name: train}
spec:
  accelerator: v5e
  topology: 2x4
  template: {spec: {containers: [{name: train, image: train}]}}
"""


def run(*arguments):
    return subprocess.run(
        [controller_binary(), *arguments], capture_output=True, text=True, timeout=30
    )


def logged(replica, text):
    return [record for record in replica.records() if text in record["message"]]


def wait_logged(replica, text):
    return replica.wait_record(lambda record: text in record["message"], f"a line with {text!r}")


def troubles(replica):
    own = [record for record in replica.records() if "event" not in record]
    return [record["message"] for record in own if record["severity"] != "INFO"]


def identity(replica):
    return [r for r in replica.records() if "identity" in r][-1]["identity"]


def holder(api):
    return dig(api.find("leases", "slicegate"), "spec", "holderIdentity")


def wait_leading(api, replica):
    api.wait("leases", "slicegate", lambda _: holder(api) == identity(replica), "to change hands")
    replica.wait_record(lambda record: record.get("leading"), "the leader to list everything")


def state_of(api, node):
    return dig(api.get("nodes", node), "metadata", "labels", STATE)


def wait_free(api, node):
    wait_until(lambda: state_of(api, node) == "free", f"{node} to be labelled free")


def give_lease_away(api):
    api.patch(
        "leases", "slicegate", {"spec": {"holderIdentity": "other", "leaseDurationSeconds": 600}}
    )


def run_job(api, fleet):
    """Returns the variables of a running job's workers."""
    fleet.add_pool("a", "v5e", "2x4")
    api.apply(QUEUE + "---" + JOB)
    api.wait("tsj", "train", lambda job: phase(job) == "Running", "to run")
    return variables(api)


def variables(api):
    job = api.get("jobsets", "train")["spec"]["replicatedJobs"][0]["template"]
    container = job["spec"]["template"]["spec"]["containers"][0]
    return {entry["name"]: entry.get("value") for entry in container["env"]}


def report(url, token, body, method="POST"):
    headers = {"Content-Type": "application/x-www-form-urlencoded"}  # as curl -d sends
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    body = json.dumps(body) if isinstance(body, dict) else body
    with urllib3.PoolManager(retries=False, timeout=30) as pool:
        return pool.request(method, url, body=body, headers=headers)


def progress(api):
    return dig(api.get("tsj", "train"), "status", "progress", default={})


def test_help_and_the_manual_list_the_same_flags():
    result = run("--help")
    manual = (REPOSITORY / "docs" / "controller.md").read_text()
    assert result.returncode == 0
    assert set(re.findall(r"^  (--[a-z-]+)", result.stdout, re.M)) == set(
        re.findall(r"^\| `(--[a-z-]+)`", manual, re.M)
    )
    assert re.fullmatch(r"slicegate \d+\.\d+\.\d+\n", run("--version").stdout)


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("--host-grase=1s", 'unknown argument "--host-grase=1s"'),
        ("run", 'unknown argument "run"'),
        ("--host-grace", "--host-grace needs a value"),
        ("--host-grace=30", '--host-grace: "30" is not a duration'),
        ("--fence-timeout=-1s", "is not a duration"),
        ("--leader-elect=no", "is not true or false"),
        ("--tpu-env=on", "is not auto, always or never"),
        ("--progress-url=gate:8080", "is not a URL"),
        ("--node-selector=a in b", '--node-selector: "a in b" is not a label selector'),
        ("--namespace=a/b", "is not a name"),
    ],
)
def test_a_bad_flag_gets_one_line(argument, message):
    result = run(argument)
    assert result.returncode == 2
    assert message in result.stderr
    assert result.stderr.count("\n") == 1


def test_a_bad_kubeconfig_or_address_gets_one_line(shared_sandbox, tmp_path):
    broken, good = tmp_path / "broken", f"--kubeconfig={shared_sandbox.kubeconfig}"
    broken.write_text("clusters: [")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        cases = {
            "missing": [f"--kubeconfig={tmp_path / 'missing'}"],
            "broken": [f"--kubeconfig={broken}"],
            "nowhere": [good, "--context=nowhere"],
            "HOST:PORT": [good, "--listen=8080"],
            "in use": [good, f"--listen=127.0.0.1:{taken.getsockname()[1]}"],
        }
        for message, arguments in cases.items():
            result = run(*arguments)
            assert (result.returncode, result.stderr.count("\n")) == (1, 1), result.stderr
            assert message in result.stderr


def test_missing_crds_are_named_once_and_awaited():
    with Sandbox(jobset=False, crds=False, warden=False) as bare:
        replica = bare.controller()
        replica.start(wait=False)
        wait_logged(replica, "a Slicegate CRD is missing")
        for file in REPOSITORY.glob("crds/*.yaml"):
            addons.install_crds(bare.api, file)
        wait_logged(replica, "install JobSet")
        assert replica.get("/healthz").status == 200
        assert b"install JobSet" in replica.get("/readyz").data

        addons.install_crds(bare.api, addons.jobset_crd())
        replica.wait_ready()
        assert [record["severity"] for record in replica.records()].count("ERROR") == 2
        replica.stop()
        assert replica.problems() == []


def documented_rules():
    """The manual's table of permissions, as RBAC rules."""
    manual = (REPOSITORY / "docs" / "controller.md").read_text()
    table = manual.split("## Permissions")[1].split("\n## ")[0]
    for group, resources, verbs in re.findall(r"^\| `(.*)` \| (.*) \| (.*) \|$", table, re.M):
        yield {
            "apiGroups": [group.strip('"')],
            "resources": resources.split(", "),
            "verbs": verbs.split(", "),
        }


def grant(api, user, rules):
    head = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": user}}
    binding = {
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": user},
        "subjects": [{"kind": "User", "name": user}],
    }
    api.apply([head | {"kind": "ClusterRole", "rules": rules}])
    api.apply([head | {"kind": "ClusterRoleBinding"} | binding])


def test_refused_permissions_are_named_once_and_the_documented_ones_suffice(
    sandbox, api, fleet, start_controller
):
    replica = start_controller(access=sandbox.user("gate"), wait=False)
    rules = list(documented_rules())
    withheld = {"secrets", "leases", "nodes"}
    for resource in ("secrets", "leases", "nodes"):
        record = wait_logged(replica, f" {resource}")
        assert "forbidden" in record["message"]
        assert '"gate"' in record["error"]
        assert b"forbidden" in replica.get("/readyz").data
        withheld.remove(resource)
        grant(api, "gate", [rule for rule in rules if not withheld & set(rule["resources"])])
    replica.wait_ready()

    run_job(api, fleet)
    api.patch("tsj", "train", {"spec": {"restart": {"maxRestarts": 0}}})
    fleet.exit_pod(api.list("pods")[0], 1)
    api.wait("tsj", "train", lambda job: phase(job) == "Failed", "to fail")
    assert wait_logged(replica, "usage")["cause"] == "Crashed"
    api.wait_count("jobs", 0)
    (kept,) = api.wait_count("pods", 1)
    assert [owner["kind"] for owner in kept["metadata"]["ownerReferences"]] == ["TpuSliceJob"]
    api.delete("tsj", "train")
    api.wait_gone("tsj", "train")
    api.wait_count("pods", 0)
    assert len(troubles(replica)) == 3


def test_an_unreachable_server_is_named_once(proxy, start_controller):
    proxy.cut(refuse_new=True)
    replica = start_controller(via=proxy, wait=False)
    wait_logged(replica, "cannot reach")
    assert replica.get("/readyz").status == 503
    proxy.heal()
    replica.wait_record(lambda record: record.get("leading"), "it to lead")
    proxy.cut(refuse_new=True)
    wait_until(lambda: not replica.ready(), "it to be unready")
    assert troubles(replica) == ["cannot reach the API server"]


def test_a_node_selector_narrows_the_fleet(api, fleet, start_controller):
    fleet.add_pool("a", "v5e", "2x2")
    fleet.add_pool("b", "v5e", "2x2")
    start_controller("--node-selector=cloud.google.com/gke-nodepool in (b, c)")
    wait_free(api, "b-0")
    assert state_of(api, "a-0") is None


def test_the_routes_of_health(controller):
    assert controller.get("/readyz").data == b"ok\n"
    assert logged(controller, "leading")
    assert controller.get("/healthz").data == b"ok\n"
    assert controller.get("/").status == 404
    assert report(controller.url + "/readyz", None, "").status == 405
    assert report(controller.url + "/healthz", None, None, method="HEAD").status == 200


def test_sigterm_hands_the_lease_over(api, fleet, start_controller):
    first = start_controller()
    wait_leading(api, first)
    second = start_controller()
    assert not logged(second, "leading")

    with api.record("leases") as leases:
        first.stop()
        wait_leading(api, second)
        leases.wait(lambda event: event.object["spec"]["holderIdentity"] == "", "a release")
    fleet.add_pool("a", "v5e", "2x2")
    wait_free(api, "a-0")


def test_sigterm_ends_it_without_an_api_server(api, proxy, start_controller):
    replica = start_controller(via=proxy)
    wait_leading(api, replica)
    proxy.stall()
    replica.stop()
    assert replica.problems() == []


def test_a_restarted_process_does_not_wait_for_its_own_lease(api, controller):
    wait_leading(api, controller)
    controller.kill()
    api.patch("leases", "slicegate", {"spec": {"leaseDurationSeconds": 600}})
    before = holder(api)
    controller.start()
    api.wait("leases", "slicegate", lambda _: holder(api) not in ("", before), "to be taken over")


def test_a_deposed_leader_stops_writing_until_it_leads_again(api, fleet, controller):
    wait_leading(api, controller)
    give_lease_away(api)
    wait_logged(controller, "lost the Lease")
    controller.wait_ready()
    fleet.add_pool("a", "v5e", "2x2")
    stays(lambda: not state_of(api, "a-0") and not api.list("tpuslices"), "nothing is written", 1)

    api.patch("leases", "slicegate", {"spec": {"holderIdentity": ""}})
    wait_free(api, "a-0")


@pytest.mark.controller("--leader-elect=false", "--tpu-env=never", "--progress-url=http://gate/x/")
def test_flags_reach_the_workers_without_an_election(api, fleet, controller):
    given = run_job(api, fleet)
    assert given["SLICEGATE_PROGRESS_URL"] == f"http://gate/x/progress/{api.namespace}/train"
    assert "TPU_WORKER_HOSTNAMES" not in given
    assert api.list("leases") == []


def test_bad_reports_are_refused_and_change_nothing(api, fleet, controller):
    given = run_job(api, fleet)
    url, token = given["SLICEGATE_PROGRESS_URL"], given["SLICEGATE_TOKEN"]
    assert url == f"{controller.url}/progress/{api.namespace}/train"
    assert given["TPU_WORKER_HOSTNAMES"] == "train-slice-0-0.train,train-slice-0-1.train"
    good = {"step": 99, "checkpoint": "refused"}
    padded = json.dumps(good) + " " * 8192

    assert report(url, None, good).headers["WWW-Authenticate"] == "Bearer"
    assert report(url, token.replace(".1.", ".2."), good).status == 401
    assert report(url + "2", token, good).status == 401
    assert report(url, token, good, method="PUT").headers["Allow"] == "POST"
    assert report(url, token, padded).status == 413
    assert report(url, token, iter([padded.encode()] * 100)).status == 413  # in chunks
    for body, reason in (("", b"JSON"), ({"step": -1}, b"step"), ({"checkpoint": "\n"}, b"text")):
        answer = report(url, token, body)
        assert (answer.status, reason in answer.data) == (400, True)
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", controller.port)) as client:
        client.request("POST", url.removeprefix(controller.url), headers={"Content-Length": 10**9})
        assert client.getresponse().status == 413

    assert report(url, token, {"step": 1, "checkpoint": "taken"}).status == 204
    assert (progress(api)["step"], progress(api)["checkpoint"]) == (1, "taken")
    assert token not in controller.log()


def test_any_replica_answers_and_tokens_outlive_restarts(api, fleet, controller, start_controller):
    given = run_job(api, fleet)
    token, route = given["SLICEGATE_TOKEN"], f"/progress/{api.namespace}/train"
    standby = start_controller()
    assert report(standby.url + route, token, {"step": 5, "checkpoint": "five"}).status == 204
    assert progress(api)["checkpoint"] == "five"
    assert not logged(standby, "leading")

    controller.restart(kill=True)
    assert report(controller.url + route, token, {"step": 6}).status == 204
    api.patch("tsj", "train", {"spec": {"restartRequest": "1"}})
    api.wait("jobsets", "train", lambda new: new["metadata"]["labels"][ATTEMPT] == "2", "anew")
    assert variables(api)["SLICEGATE_RESUME_FROM"] == "five"
    for replica in (controller, standby):
        wait_until(lambda r=replica: report(r.url + route, token, {}).status == 409, "a 409")


def test_a_checkpoint_is_confirmed_only_once_it_is_stored(api, fleet, proxy, start_controller):
    replica = start_controller(via=proxy)
    given = run_job(api, fleet)
    url, token = given["SLICEGATE_PROGRESS_URL"], given["SLICEGATE_TOKEN"]
    proxy.stall()
    answer = report(url, token, {"step": 7, "checkpoint": "seven"})
    assert (answer.status, answer.headers["Retry-After"]) == (503, "1")
    assert "checkpoint" not in progress(api)

    proxy.heal()
    wait_until(lambda: report(url, token, {"checkpoint": "seven"}).status == 204, "a 204")
    assert progress(api)["checkpoint"] == "seven"

    proxy.stall()
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", replica.port)) as client:
        body = json.dumps({"step": 8, "checkpoint": "eight"})
        client.request(
            "POST", url.removeprefix(replica.url), body, {"Authorization": f"Bearer {token}"}
        )
        assert replica.get("/healthz").status == 200
        replica.stop()
        assert client.getresponse().status == 503


def test_many_reports_make_few_writes(api, fleet, controller):
    given = run_job(api, fleet)
    url, token = given["SLICEGATE_PROGRESS_URL"], given["SLICEGATE_TOKEN"]
    with api.record("tsj") as jobs, ThreadPoolExecutor(8) as pool:
        codes = set(pool.map(lambda step: report(url, token, {"step": step}).status, range(500)))
        assert codes == {204}
        assert report(url, token, {"step": 500, "checkpoint": "end"}).status == 204
        jobs.wait(lambda event: event.object["status"]["progress"]["step"] == 500, "the last step")
        assert len(jobs.events) < 25


def test_slow_clients_lock_nobody_out(controller):
    with contextlib.ExitStack() as stack:
        slow = []
        for _ in range(700):
            slow.append(
                stack.enter_context(socket.create_connection(("127.0.0.1", controller.port)))
            )
            slow[-1].sendall(b"POST /progress/a/b HTTP/1.1\r\nContent-Length: 100\r\n\r\n{")
        assert controller.get("/healthz").status == 200
        slow[0].settimeout(5)
        with contextlib.suppress(ConnectionResetError):
            assert slow[0].recv(1) == b""


def test_a_weak_key_is_refused(api, start_controller):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": KEY_SECRET}}
    api.create(secret | {"stringData": {"key": "short"}})
    replica = start_controller(wait=False)
    assert "at least 32 bytes" in wait_logged(replica, KEY_SECRET)["error"]
    api.delete("secrets", KEY_SECRET)
    replica.wait_ready()


def count_writes(api):
    """Requests that could change what the controller looks after, even those that did not."""
    page = api.transport.send("GET", "/metrics").data.decode()
    ours = r'resource="(tpu\w+|jobsets|nodes|secrets)".*verb="(POST|PUT|PATCH)"'
    lines = [line for line in page.splitlines() if line.startswith("apiserver_request_total")]
    return {line for line in lines if re.search(ours, line)}


def test_idle_it_writes_only_its_lease(api, fleet, controller):
    at_first = count_writes(api)
    run_job(api, fleet)
    api.apply(JOB.replace("name: train}", "name: waiting}", 1))
    api.wait("tq", "default", lambda queue: queue["status"]["pendingJobs"] == 1, "to count it")
    api.wait("tsj", "waiting", lambda job: job["status"]["queuePosition"] == 1, "to be first")

    def await_renewal():
        last = api.get("leases", "slicegate")["spec"]["renewTime"]
        api.wait("leases", "slicegate", lambda new: new["spec"]["renewTime"] != last, "anew")

    await_renewal()
    await_renewal()
    settled, log = count_writes(api), controller.log()
    assert settled != at_first
    for _ in range(3):
        await_renewal()
    assert count_writes(api) - settled == set()
    assert controller.log() == log  # which shows each Event
