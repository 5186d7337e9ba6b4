"""The page at /metrics, and the alerts and the dashboard that read it."""

import json
import re
import subprocess

import pytest
import urllib3
from chart import CHART
from kit import add_slices, job, pods, queue, start, wait_phase, wait_reason, wait_running
from test_controller import give_lease_away, wait_logged

from sandbox import REPOSITORY, load, wait_until
from sandbox.workspace import LOOPBACK, free_port, program

ALERTS = CHART / "monitoring" / "alerts.yaml"
DASHBOARD = CHART / "monitoring" / "dashboard.json"
MANUAL = REPOSITORY / "docs" / "monitoring.md"
GRAFANA_VARIABLES = {"$queue": ".*", "$__rate_interval": "5m", "$__range": "1h"}


def promtool(*arguments, stdin=None):
    command = [program("promtool"), *arguments]
    result = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stdout + result.stderr


def checked_names(replica):
    page = replica.get("/metrics")
    assert page.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    promtool("check", "metrics", stdin=page.data.decode())
    return set(re.findall(r"^# TYPE slicegate_(\w+)", page.data.decode(), re.M))


def wait_samples(replica, wanted):
    def actual():
        samples = replica.metrics()
        return {series: samples.get(f"slicegate_{series}") for series in wanted}

    wait_until(lambda: actual() == wanted, f"the samples {wanted}", explain=lambda: str(actual()))


def chip_seconds(replica, phase=""):
    return sum(
        value
        for series, value in replica.metrics().items()
        if series.startswith("slicegate_chip_seconds_total") and f'phase="{phase}' in series
    )


def run_and_recover(api, fleet):
    """`train` runs, crashes and runs again, and `waiting` waits for its quota."""
    add_slices(api, fleet, "a", "b")
    start(api, job("train"))
    api.create(job("waiting"))
    wait_reason(api, "waiting", "WaitingForQuota")
    fleet.exit_pod(pods(api, "train")[0], 1)
    wait_running(api, "train", attempt=2)


def test_the_metrics_follow_a_job_and_outlast_the_lease(api, fleet, controller):
    api.create(queue(chips=8))
    run_and_recover(api, fleet)
    counted = {
        'attempts_ended_total{queue="default",cause="Crashed"}': 1,
        'attempts_ended_total{queue="default",cause="SliceLost"}': 0,
        "queue_wait_seconds_count": 1,
        "start_seconds_count": 2,
        "recovery_seconds_count": 1,
    }
    surveyed = {
        "leader": 1,
        'jobs{queue="default",phase="Running"}': 1,
        'jobs{queue="default",phase="Queued"}': 1,
        'waiting_jobs{queue="default",reason="WaitingForQuota"}': 1,
        'slices{flavor="v5e",topology="2x4",state="claimed"}': 1,
        'slices{flavor="v5e",topology="2x4",state="free"}': 1,
        'queue_chips{queue="default",flavor="v5e",kind="nominal"}': 8,
        'queue_chips{queue="default",flavor="v5e",kind="used"}': 8,
    }
    wait_samples(controller, counted | surveyed)
    assert checked_names(controller) == set(
        re.findall(r"^\| `([a-z_]+)`", MANUAL.read_text(), re.M)
    )
    samples = controller.metrics()
    for verb in ("GET", "PUT", "PATCH"):
        assert samples[f'slicegate_api_requests_total{{verb="{verb}",code="200"}}'] > 0

    # Nothing is written while it runs, and yet its chips are counted.
    so_far = chip_seconds(controller, "Running")
    wait_until(lambda: chip_seconds(controller, "Running") > so_far + 8, "another second of chips")
    before = controller.metrics()
    give_lease_away(api)
    wait_logged(controller, "lost the Lease")
    wait_samples(controller, counted | dict.fromkeys(surveyed) | {"leader": 0})
    api.patch("leases", "slicegate", {"spec": {"holderIdentity": ""}})
    wait_samples(controller, counted | surveyed)
    after = controller.metrics()
    assert {series for series, value in before.items() if after[series] < value} == set()


def test_chip_seconds_agree_with_the_usage_record(api, fleet, controller):
    api.create(queue())
    add_slices(api, fleet, "a")
    start(api, job("train"))
    wait_until(lambda: chip_seconds(controller, "Running") > 8, "a second of chips")
    for pod in pods(api, "train"):
        fleet.exit_pod(pod, 0)
    wait_phase(api, "train", "Succeeded")
    billed = wait_logged(controller, "usage")["chipSeconds"]
    # Two writes within a millisecond are dated one apart.
    assert chip_seconds(controller) == pytest.approx(billed, abs=8 * 0.01)


def test_a_standby_reports_only_what_it_knows(api, controller, start_controller):
    api.create(queue())
    api.create(job("train"))
    standby = start_controller()
    assert checked_names(standby) == {
        "build_info",
        "leader",
        "ready",
        "api_requests_total",
        "longest_turn_seconds",
    }
    wait_samples(standby, {"leader": 0, "ready": 1})
    assert standby.metrics()["slicegate_longest_turn_seconds"] > 0


def test_each_alert_is_tested_and_explained():
    tests = REPOSITORY / "deploy" / "alerts-test.yaml"
    promtool("test", "rules", tests)
    names = {rule["alert"] for rule in load(ALERTS)[0]["groups"][0]["rules"]}
    assert names == set(re.findall(r"alertname: (\w+)", tests.read_text()))
    assert names == set(re.findall(r"^\| `(Slicegate\w+)`", MANUAL.read_text(), re.M))


@pytest.fixture
def prometheus(sandbox, controller):
    """Scrapes the controller. Gives a function from a query to the values that answer it."""
    folder, address = sandbox.workspace.new_folder("prometheus"), f"{LOOPBACK}:{free_port()}"
    targets = [{"targets": [f"{LOOPBACK}:{controller.port}"]}]
    scrape = {"job_name": "slicegate", "scrape_interval": "500ms", "static_configs": targets}
    (folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": [scrape]}))
    flags = [f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/data"]
    command = [program("prometheus"), *flags, f"--web.listen-address={address}"]
    server = sandbox.workspace.spawn(command, folder / "log", env={})
    http = urllib3.PoolManager(retries=False, timeout=30)

    def ask(query):
        answer = http.request("GET", f"http://{address}/api/v1/query", fields={"query": query})
        assert answer.status == 200, f"{query}: {answer.data}"
        values = [sample["value"][1] for sample in answer.json()["data"]["result"]]
        return [float(value) for value in values if value != "NaN"]

    try:
        server.wait_ready(lambda: "ready to receive web requests" in server.output(), "Prometheus")
        yield ask
    finally:
        server.kill()


def test_prometheus_answers_every_query_of_the_dashboard_and_the_alerts(api, fleet, prometheus):
    api.create(queue(chips=8))
    wait_until(lambda: prometheus("slicegate_jobs"), "a scrape before anything happens", 60)
    run_and_recover(api, fleet)

    panels = json.loads(DASHBOARD.read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    assert len(queries) >= len(panels) > 0
    for query in queries:
        for variable, value in GRAFANA_VARIABLES.items():
            query = query.replace(variable, value)
        wait_until(lambda query=query: prometheus(query), f"an answer to {query}")

    # The alerts' own tests use made-up series, which would hide a name that does not exist.
    for name, labels in re.findall(r"(slicegate_\w+)(?:\{\s*(\w+))?", ALERTS.read_text()):
        assert prometheus(f'{name}{{{labels or "job"}!=""}}'), name
