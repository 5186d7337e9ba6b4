"""The dashboard, in Chromium."""

import contextlib
import re
import signal
from pathlib import Path

import chart
import pytest
import urllib3
import yaml
from kit import (
    add_slices,
    held,
    job,
    pods,
    queue,
    report,
    resource,
    start,
    status,
    wait_phase,
    wait_running,
)
from playwright.sync_api import expect
from plugin import plugin_for, row
from queueing import LOWER_PRIORITY, add_priorities, submit
from workloads import jobset

from demo import sample
from sandbox import history, wait_until
from sandbox.browser import chromium
from sandbox.history import DAY, HOUR, Period, today
from sandbox.policies import manage

HOSTILE = "<img src=x onerror=alert(1)><script>alert(2)</script>"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@contextlib.contextmanager
def serve(tpu, flags="--no-browser"):
    """Yields the server, its origin and its token. It must end cleanly."""
    with tpu.start(f"dashboard --port 0 {flags}") as server:
        server.expect("Ctrl-C")
        yield server, *re.match(r"(http://\S+)/#token=(\w+)", server.text).groups()
        server.process.send_signal(signal.SIGINT)
        server.finish()


@pytest.fixture
def visit(browser):
    """Opens the dashboard of that user. No script may fail, and no policy be broken."""
    troubles = []
    with contextlib.ExitStack() as stack:

        def open_page(tpu):
            context = stack.enter_context(browser.new_context())
            server, origin, token = stack.enter_context(serve(tpu))
            page = context.new_page()
            page.on("pageerror", troubles.append)
            page.on("dialog", troubles.append)
            page.on("console", lambda line: "Policy" in line.text and troubles.append(line.text))
            page.on("request", lambda to: origin in to.url or troubles.append(to.url))
            page.goto(f"{origin}/#token={token}")
            page.server = server
            page.go = lambda path: page.goto(f"{origin}/#/{path}")
            return page

        yield open_page
    assert not troubles


def card(page, title):
    return page.get_by_role("region", name=title)


def tile(page, name):
    return page.locator(f"[data-slice={name}]")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def test_the_fleet_is_live_and_says_why_chips_are_idle(api, fleet, faults, controller, tpu, visit):
    page = visit(tpu)
    expect(page.get_by_text("There are no slices")).to_be_visible()
    assert "token" not in page.url
    api.create(queue(chips=8))
    add_slices(api, fleet, "a", "b", "c", "d")
    idle = card(page, "Idle chips")
    expect(idle).to_contain_text("32No job is waiting")

    faults.cordon("d-0")
    tpu("hold c --reason", HOSTILE)
    (taken,) = held(start(api, job("train")))
    submit(api, job("next"), "WaitingForQuota")
    for text in ("24of 32 chips are idle", "8Unhealthy", "8Held by", "8Jobs for them lack quota"):
        expect(idle).to_contain_text(text)
    expect(card(page, "Faults")).to_contain_text(HOSTILE)
    idle.get_by_text("Unhealthy").click()
    expect(page.locator(".map .dimmed")).to_have_count(3)

    tile(page, "a").focus()
    for key in ("ArrowRight", "ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    page.reload()
    expect(page.locator("aside")).to_contain_text(re.compile("d-0.*Cordoned.*d-1.*Ready"))
    page.get_by_label("Colour by").select_option("Queue")
    expect(tile(page, taken).locator(".hosts")).to_have_attribute("data-sign", "1")
    assert row(tpu("slices d"), "d-0") == ["d-0", "Cordoned", "4"]
    faults.delete("d")
    expect(tile(page, "d")).to_have_count(0)


@pytest.mark.controller("--read-logs")
def test_a_jobs_page_shows_its_life_and_acts_on_it(api, fleet, controller, tpu, visit):
    api.create(queue())
    add_slices(api, fleet, "a")
    start(api, job("train", checkpoint={"dir": "gs://b"}))
    page = visit(tpu)
    page.go(f"jobs/{api.namespace}/train")
    worker = pods(api, "train")[0]
    expect(card(page, "Workers")).to_contain_text(f"0/0 {worker['spec']['nodeName']}")
    fleet.log_of(worker).write(b"\x1b[31mr\xc3\xa9d\x1b[0m \xff " + HOSTILE.encode())
    expect(page.locator(".log")).to_contain_text(f"réd \ufffd {HOSTILE}")
    fleet.exit_pod(worker, 1, HOSTILE)
    wait_running(api, "train", 2)
    expect(card(page, "Attempts")).to_contain_text(re.compile(f"Crashed.*{re.escape(HOSTILE)}"))
    expect(card(page, "The log of attempt 1")).to_contain_text(HOSTILE)
    report(pods(api, "train", 2)[0], step=7, checkpoint="gs://b/7")
    expect(card(page, "Summary")).to_contain_text(re.compile("gs://b/7.*goodput"))

    press(page, "Restart")
    expect(page.get_by_role("dialog")).to_contain_text("That work is lost")
    page.keyboard.press("Escape")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert "restartRequest" not in api.get("tsj", "train")["spec"]
    for action, phase, attempt in [("Restart", "Running", 3), ("Suspend", "Suspended", 3)]:
        expect(page.locator("h1 + .badge")).to_contain_text("Running")
        press(page, action)
        page.get_by_role("dialog").get_by_role("button", name=action).click()
        wait_phase(api, "train", phase, attempt)
    press(page, "Resume")
    wait_running(api, "train", 4)
    press(page, "Delete")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("There are no jobs")).to_be_visible()
    children = Path(f"/proc/{page.server.process.pid}/task/{page.server.process.pid}/children")
    wait_until(lambda: not children.read_text(), "the commands of the job's page to be ended")


def test_jobs_queues_and_plans(api, fleet, controller, tpu, visit):
    add_priorities(api)
    lent = queue("lender", 16, cohortName="all")
    api.apply([queue(chips=8, cohortName="all", preemption=LOWER_PRIORITY), lent])
    add_slices(api, fleet, "a", "b")
    manage(api)
    start(api, job("train", slices=2, maxRunSeconds=3600, priorityClassName="low"))
    api.create(jobset("own", labels={"team": "nlp"}))
    page = visit(tpu)
    page.get_by_role("link", name="Queues").click()
    expect(card(page, "Quotas")).to_contain_text(
        re.compile("all cohort.*16 / 88.*lenderv5e0 / 1616")
    )
    expect(card(page, "Waiting in default")).to_contain_text(re.compile("jobset-own.*, in .*Wait"))
    expect(card(page, "What runs").locator(".track .span")).to_have_count(2)

    page.get_by_role("link", name="Jobs", exact=True).click()
    expect(card(page, "Jobs")).to_contain_text("2 jobs")
    page.keyboard.press("/")
    page.keyboard.type("team=nlp")
    expect(card(page, "Jobs")).to_contain_text(re.compile("1 of 2 jobs.*jobset-own.*JobSet"))
    page.get_by_label("Phase").select_option("Running")
    page.reload()
    expect(page.get_by_text("No job matches")).to_be_visible()

    page.go("what-if")
    page.get_by_label("Manifest").fill("kind: [")
    press(page, "Plan")
    expect(page.get_by_role("alert")).to_contain_text("line")
    page.get_by_label("Manifest").fill(yaml.safe_dump(job("urgent", priorityClassName="high")))
    press(page, "Plan")
    expect(card(page, "What would")).to_contain_text(re.compile("urgentstarts.*trainpreempted"))
    expect(page.locator(".map [data-sign='+']")).not_to_have_count(0)
    assert status(api, "train")["attempt"] == 1

    page.set_viewport_size({"width": 360, "height": 700})
    for path in ("fleet?slice=a", "queues", "jobs", f"jobs/{api.namespace}/train", "usage"):
        page.go(path)
        expect(page.get_by_text("Reading the")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path


def test_a_large_fleet_draws_the_rows_in_view(api, tpu, visit):
    for number in range(300):
        api.create(resource("TpuSlice", f"pool-{number}"))
        seen = {"state": "free", "accelerator": "v5p", "topology": "8x8x16", "hosts": 256}
        api.patch("tpuslices", f"pool-{number}", {"status": seen}, subresource="status")
    page = visit(tpu)
    expect(tile(page, "pool-0")).to_be_visible()
    expect(tile(page, "pool-299")).to_have_count(0)
    page.keyboard.press("End")
    expect(tile(page, "pool-299")).to_be_in_viewport()
    expect(tile(page, "pool-0")).to_have_count(0)


def test_the_sample_fleet_is_busy(sandbox, start_controller, tpu, visit):
    start_controller("--read-logs", "--host-grace=3s")
    sample.fill(sandbox)
    page = visit(tpu)
    expect(card(page, "Idle chips")).to_contain_text("256of 688 chips")
    expect(card(page, "Slices")).to_contain_text("2 free of 4 cubes")


def test_usage_equals_the_commands(api, tpu, visit):
    periods = [Period("a", today() - 3 * DAY, DAY, 8, "team=nlp", user=HOSTILE)]
    api.create(history.table(api.namespace, 1, [*periods, Period("b", today() - DAY, HOUR, 4)]))
    page = visit(tpu)
    page.go("usage?by=label&period=30d")
    expect(card(page, "Usage")).to_contain_text(re.compile(r"nlp192\.00384\.00.*\(none\)4\.00"))
    expect(card(page, "Usage").locator("canvas")).to_have_attribute("width", re.compile(r"\d{3}"))
    page.get_by_label("By").first.select_option("user")
    expect(card(page, "Usage")).to_contain_text(HOSTILE)
    with page.expect_download() as download:
        press(page, "Download CSV")
    assert download.value.path().read_text() == tpu("usage -A --since 30d --by user -o csv")
    page.go("usage?period=dates&since=soon")
    expect(card(page, "Usage")).to_contain_text("--since takes")


def test_a_restricted_user_is_told_what_is_left_out(api, sandbox, fleet, controller, visit):
    api.create(queue(chips=16))
    add_slices(api, fleet, "a", "b")
    start(api, job("mine"))
    start(sandbox.create_namespace(), job("theirs"))
    chart.bind(api, "view", {"kind": "User", "name": "reader"}, "RoleBinding")
    wait_until(lambda: chart.may(api, "reader", "list", "pods", api.namespace), "the binding")
    page = visit(plugin_for(sandbox, api.namespace, sandbox.user("reader")))
    expect(page.locator("main")).to_contain_text("you may not list tpuslices")
    page.go("queues")
    expect(card(page, "Your queues")).to_contain_text("defaultv5e16160")
    page.go("jobs")
    expect(page.locator("main")).to_contain_text(re.compile(f"namespace {api.namespace}.*1 job"))
    page.get_by_role("link", name="mine").click()
    press(page, "Suspend")
    page.get_by_role("dialog").get_by_role("button", name="Suspend").click()
    expect(page.get_by_role("alert")).to_contain_text("forbidden")
    page.go("usage?by=job")
    expect(card(page, "Usage")).to_contain_text("/mine")
    expect(card(page, "Usage")).not_to_contain_text("theirs")


def test_a_lost_connection_is_shown_and_mends_itself(api, sandbox, tpu, visit):
    api.create(job("before"))
    page = visit(tpu)
    page.go("jobs")
    expect(card(page, "Jobs")).to_contain_text("before")
    sandbox.control_plane.stop_api_server()
    expect(page.get_by_role("alert")).to_contain_text("The connection to the cluster is lost")
    sandbox.control_plane.start_api_server()
    api.delete("tsj", "before")
    api.create(job("after"))
    expect(card(page, "Jobs")).to_contain_text(re.compile("1 job.*after"), timeout=60_000)
    expect(page.get_by_role("alert")).to_have_count(0, timeout=60_000)
    page.server.process.send_signal(signal.SIGTERM)
    page.server.finish()
    expect(page.get_by_role("alert")).to_contain_text("kubectl tpu dashboard is lost")


def test_only_our_own_page_with_this_runs_token_is_served(api, tpu):
    api.create(job("train"))
    with serve(tpu) as (_, _, earlier):
        pass
    with serve(tpu) as (_, origin, token), urllib3.PoolManager(retries=False) as http:

        def ask(path, method="POST", body=None, **headers):
            headers = {"Authorization": f"Bearer {token}"} | headers
            return http.request(method, origin + path, body=body, headers=headers)

        delete = "/api/run/delete?name=train"
        for wrong in ("", f"Bearer {earlier}", f"Bearer {token[:-1]}"):
            assert ask(delete, Authorization=wrong).status == 401
            assert ask("/api/state", "GET", Authorization=wrong).status == 401
        for headers in ({"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}, {"Host": "a.test"}):
            assert ask(delete, **headers).status == ask("/", "GET", **headers).status == 403
        assert ask(delete, "GET").status == ask("/api/run/uninstall").status == 404
        assert ask("/api/run/plan", body="x" * 2**21).status == 413
        assert b"no job" in ask("/api/run/delete?name=--all&all=true").data
        assert api.find("tsj", "train")
        assert "default-src 'none'" in ask("/", "GET").headers["Content-Security-Policy"]
        assert ask(delete, Origin=origin).data.endswith(b"deleted\n\x02\x00\x01\x00")
        assert "--port 0" in tpu.error(f"dashboard --port {origin.rsplit(':', 1)[1]}")


def test_the_clusters_token_never_reaches_the_page(api, sandbox):
    access = sandbox.service_account(api.namespace, "reader")
    with serve(plugin_for(sandbox, api.namespace, access)) as (_, origin, token):
        headers = {"Authorization": f"Bearer {token}"}
        for method, path in [("GET", "state?slices=0&jobs=0"), ("POST", "run/usage")]:
            text = urllib3.request(method, f"{origin}/api/{path}", headers=headers).data.decode()
            assert "you may not list" in text
            assert access.identity not in text


def test_commands_stay_with_the_context_that_it_started_in(api, tpu):
    api.create(job("train"))
    file = Path(tpu.env["KUBECONFIG"])
    with serve(tpu) as (_, origin, token), urllib3.PoolManager(retries=False) as http:
        file.write_text(yaml.safe_dump(yaml.safe_load(file.read_text()) | {"current-context": "b"}))
        headers = {"Authorization": f"Bearer {token}"}
        http.request("POST", f"{origin}/api/run/suspend?name=train", headers=headers)
    assert api.get("tsj", "train")["spec"]["suspend"]


def test_the_browser_gets_the_token_through_a_private_file(tpu, browser, tmp_path):
    opener, given = tmp_path / "xdg-open", tmp_path / "given"
    opener.write_text(f'#!/bin/sh\necho "$@" >{given}\n')
    opener.chmod(0o755)
    with serve(tpu.but(PATH=str(tmp_path)), "") as (_, _, token), browser.new_page() as page:
        file = Path(wait_until(lambda: given.exists() and given.read_text().strip(), "xdg-open"))
        assert token not in str(file)
        assert file.stat().st_mode & 0o777 == 0o600
        page.goto(file.as_uri())
        expect(page.get_by_text("There are no slices")).to_be_visible()
    assert not file.exists()
