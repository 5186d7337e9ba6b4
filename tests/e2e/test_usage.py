"""The usage history, and `kubectl tpu usage`."""

import csv
import io

import chart
import pytest
from attempts import crash
from kit import (
    add_slices,
    job,
    pods,
    queue,
    resource,
    start,
    status,
    wait_phase,
    wait_reason,
    wait_running,
    wait_state,
)
from plugin import plugin_for, row
from queueing import edit, finish, quota, wait_status
from test_controller import documented_rules, grant
from usage_history import accounted_chip_ms, stored_chip_ms, stored_rows
from workloads import jobset

from sandbox import dig, wait_until
from sandbox.history import DAY, HOUR, Period, table, timestamp, today
from sandbox.policies import manage


@pytest.fixture(autouse=True)
def default_queue(api):
    api.create(queue())


def hours(tpu, by, *more):
    found = tpu.json(" ".join(["usage --by", by, *more]))
    return {item[by.split("=")[0]]: item["chipHours"] for item in found["items"]}


def last_versions(recording):
    return {event.object["metadata"]["name"]: event.object for event in list(recording.events)}


def test_each_chip_second_counts_once_through_deletions_crashes_and_lost_replies(
    api, fleet, start_controller, proxy, tpu
):
    first = start_controller(via=proxy)
    add_slices(api, fleet, "a", "b", "c")
    with api.record("tsj") as recording:
        for name, ttl in [("deleted", None), ("expires", 0), ("stays", None)]:
            start(api, job(name, ttlSecondsAfterFinished=ttl))
        crash(api, fleet, "stays")
        wait_running(api, "stays", 2)
        edit(api, "tsj", "stays", suspend=True)
        wait_phase(api, "stays", "Suspended")
        proxy.stall(replies_only=True)
        first.kill()
        proxy.heal()
        first.start()
        second = start_controller()
        edit(api, "tsj", "stays", suspend=False)
        wait_running(api, "stays", 3)
        api.delete("tsj", "deleted")
        first.stop()
        second.wait_ready()
        for name in ("stays", "expires"):
            for pod in pods(api, name):
                fleet.exit_pod(pod)
        wait_phase(api, "stays", "Succeeded")
        api.wait_count("tsj", 1)
        wait_until(lambda: sum(e.type == "DELETED" for e in recording.events) == 2, "the watch")
        api.wait("tsj", "stays", lambda found: not found["metadata"].get("finalizers"))
        expected = {name: accounted_chip_ms(one) for name, one in last_versions(recording).items()}

    assert min(expected.values()) > 0
    for kind in ("tpuclusterusages", "tpuusages"):
        assert {name: stored_chip_ms(api, name, kind) for name in expected} == expected
    shown = {f"{api.namespace}/{name}": ms / 1000 / HOUR for name, ms in expected.items()}
    assert hours(tpu, "job") == pytest.approx(shown, abs=1e-4)


def test_a_period_that_is_stored_and_still_in_the_status_counts_once(api, fleet, controller, tpu):
    add_slices(api, fleet, "a")
    with api.record("tsj") as recording:
        start(api, job("train"))
        edit(api, "tsj", "train", suspend=True)
        wait_until(lambda: stored_rows(api), "the period")
        api.wait("tsj", "train", lambda found: not unstored(found))
        before = [event.object for event in recording.events if unstored(event.object)][-1]
    rows, shown = stored_rows(api), hours(tpu, "job")

    controller.kill()
    api.patch("tsj", "train", {"status": before["status"]}, subresource="status")
    assert hours(tpu, "job") == shown
    controller.start()
    api.wait("tsj", "train", lambda found: not unstored(found))
    assert stored_rows(api) == rows


def test_a_refused_history_holds_up_no_deletion(api, sandbox, fleet, start_controller):
    grant(api, "gate", [r for r in documented_rules() if r["resources"] != ["tpuclusterusages"]])
    replica = start_controller(access=sandbox.user("gate"))
    add_slices(api, fleet, "a")
    start(api, job("train"))
    api.delete("tsj", "train")
    api.wait_gone("tsj", "train")
    assert "tpuclusterusages" in replica.log()


def unstored(found):
    return dig(found, "status", "record", "periods", "unstored")


def test_use_is_charged_to_the_queue_and_price_of_its_time(api, fleet, controller, tpu):
    api.apply([queue("other"), resource("TpuFlavor", "priced", pricePerChipHour="3600")])
    add_slices(api, fleet, "a")
    start(api, job("train"))
    api.patch("tpuflavors", "priced", {"spec": {"pricePerChipHour": "7200"}})
    wait_until(lambda: stored_rows(api), "the end of the first price")
    edit(api, "tsj", "train", suspend=True)
    wait_phase(api, "train", "Suspended")
    edit(api, "tsj", "train", suspend=False, queue="other")
    wait_running(api, "train", 2)
    api.delete("tsj", "train")
    api.wait_gone("tsj", "train")

    assert [round(int(words[9]) / int(words[8])) for words in stored_rows(api)] == [
        1000,
        2000,
        2000,
    ]
    items = {item["queue"]: item for item in tpu.json("usage")["items"]}
    assert items.keys() == {"default", "other"}
    assert items["other"]["cost"] == pytest.approx(int(stored_rows(api)[2][9]) / 1e6, abs=1e-3)


def test_the_history_outlives_a_namespace_and_names_its_users_and_labels(
    api, sandbox, fleet, controller, tpu
):
    add_slices(api, fleet, "a", "b")
    manage(api)
    api.create(jobset("own", labels={"team": "vision"}))
    tpu("submit short --accelerator v5e --topology 2x4 --image i --label team=nlp")
    for name in ("jobset-own", "short"):
        wait_running(api, name)
    api.delete("namespaces", api.namespace)
    api.wait_count("tsj", 0)
    assert hours(tpu, "label=team", "-A").keys() == {"nlp", "vision"}
    me = sandbox.kubectl("auth", "whoami", "-o", "jsonpath={.status.userInfo.username}").stdout
    assert hours(tpu, "user", "-A").keys() == {me}


def test_times_and_groups(api, namespace, tpu):
    noon = today() - 3 * DAY + 12 * HOUR
    periods = [Period("long", noon, DAY, 8, "team=nlp"), Period("short", noon, HOUR, 4, "")]
    api.create(table(namespace, 1, [one._replace(user='=cmd|"x",y') for one in periods]))
    first, second = timestamp(noon)[:10], timestamp(noon + DAY)[:10]
    assert hours(tpu, "day") == {first: 100, second: 96}
    assert hours(tpu, "label=team") == {"nlp": 192, "(none)": 4}
    assert hours(tpu, "flavor", "--since", second) == {"v5e": 96}
    assert hours(tpu, "queue", "--until", second, "--since 30d") == {"default": 100}
    assert hours(tpu, "namespace", "--since 24h") == {}
    (line,) = csv.DictReader(io.StringIO(tpu("usage --by user -o csv")))
    assert (line["user"], line["jobs"], line["cost"]) == ('\'=cmd|"x",y', "2", "392")


@pytest.mark.parametrize(
    ("flags", "right"),
    [
        ("--since yesterdayish", "24h"),
        ("--since 2026-02-30", "2026-11-01"),
        ("--until 5", "2026-12-01"),
        ("--month 13", "2026-11"),
        ("--by jobs", '"job"'),
        ("--by label", "label=KEY"),
        ("--since 1h --until 2h", "before"),
    ],
)
def test_a_bad_value_is_named_with_a_right_one(tpu, flags, right):
    message = tpu.error(f"usage {flags}", status=2)
    assert flags.split()[0] in message
    assert right in message


def test_old_rows_are_rolled_up_and_expire_and_a_newer_format_is_left_alone(
    api, namespace, start_controller, tpu
):
    old = [
        Period(f"job-{n}", today() - 50 * DAY + n, HOUR, 4, f"run={n},team=a") for n in range(300)
    ]
    api.create(table(namespace, 1, [*old, Period("recent", today() - DAY, HOUR, 4, "team=a")]))
    api.create(table(namespace, 2, [Period("expired", today() - 400 * DAY, HOUR, 4, "")]))
    newer = api.create(
        table(namespace, 3, [Period("newer", today() - 400 * DAY, 1, 1, "")]) | {"format": 2}
    )
    before = tpu.json("usage --since 390d --by day,user,label=team")["items"]

    start_controller()
    api.wait_gone("tpuclusterusages", f"{namespace}.2")
    api.wait("tpuclusterusages", f"{namespace}.1", lambda found: len(found["rows"]) == 2)
    assert tpu.json("usage --since 390d --by day,user,label=team")["items"] == before
    assert hours(tpu, "job") == {f"{namespace}/(rolled up)": 1200, f"{namespace}/recent": 4}
    assert hours(tpu, "label=run") == {"(rolled up)": 1200, "(none)": 4}
    assert f"{namespace}.3 cannot be read" in tpu.run("usage").stderr
    assert api.get("tpuclusterusages", newer) == newer


def test_the_fleets_side(api, fleet, faults, controller, tpu):
    add_slices(api, fleet, "used", "idle", "broken", "held")
    start(api, job("train") | {"spec": pinned("used")})
    faults.cordon("broken-0")
    tpu("hold held")
    wait_state(api, "held", "held")
    uses = [f"{use}ChipHours" for use in ("used", "idle", "broken", "held")]

    def total():
        found = tpu.json("usage -A")["fleet"]["total"]
        return all(found[use] > 0 for use in uses) and found

    found = wait_until(total, "each use to show")
    assert sum(found[use] for use in uses) == pytest.approx(found["chipHours"], abs=1e-3)
    assert row(tpu("usage --fleet"), "FLAVOR")[1:] == [
        "CHIP-HOURS",
        "USED",
        "IDLE",
        "BROKEN",
        "HELD",
    ]


def pinned(pool):
    spec = job("any")["spec"]
    wanted = {
        "key": "kubernetes.io/hostname",
        "operator": "In",
        "values": [f"{pool}-0", f"{pool}-1"],
    }
    terms = {"nodeSelectorTerms": [{"matchExpressions": [wanted]}]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}
    spec["template"]["spec"]["affinity"] = affinity
    return spec


def test_people_see_only_their_namespaces(api, sandbox, fleet, controller):
    other = sandbox.create_namespace()
    add_slices(api, fleet, "a")
    for team in (api, other):
        start(team, job("train"))
        team.delete("tsj", "train")
        team.wait_gone("tsj", "train")
    chart.bind(api, "edit", {"kind": "User", "name": "researcher"}, "RoleBinding")
    wait_until(
        lambda: chart.may(api, "researcher", "list", "tpuusages.slicegate.dev", api.namespace), "it"
    )
    tpu = plugin_for(sandbox, api.namespace, sandbox.user("researcher"))
    assert hours(tpu, "namespace", "-A").keys() == {api.namespace}
    assert "You may not read all namespaces" in tpu.run("usage -A").stderr
    assert other.namespace in tpu.error("usage -n", other.namespace)
    assert not chart.may(api, "researcher", "update", "tpuusages.slicegate.dev", api.namespace)


@pytest.mark.parametrize(("half_life", "first"), [("0s", "greedy"), ("1m", "modest")])
def test_fair_sharing_can_remember(api, fleet, start_controller, half_life, first):
    start_controller("--fair-sharing", f"--usage-half-life={half_life}")
    api.create(resource("TpuCohort", "all", quotas=[quota(8)]))
    for name in ("greedy", "modest"):
        api.create(queue(name, 0, cohortName="all"))
    add_slices(api, fleet, "a")
    start(api, job("week", queue="greedy"))
    wait_status(api, "tq", "greedy", usedChips=8)
    for name in ("greedy", "modest"):
        wait_reason(api, api.create(job(name, queue=name)), "WaitingForQuota")
    finish(api, fleet, "week")
    wait_running(api, first)
    assert status(api, "modest" if first == "greedy" else "greedy")["phase"] == "Queued"
