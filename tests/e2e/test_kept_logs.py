"""The log of the worker at fault, after its pod is gone."""

import chart
import pytest
from attempts import crash, wait_ended, witness  # noqa: F401
from kit import job, pods, start, template, wait_running
from plugin import CONTROL, plugin_for

from sandbox import wait_until


@pytest.mark.controller("--read-logs")
def test_each_failed_attempt_keeps_the_end_of_its_log(api, sandbox, fleet, faults, tpu):
    start(api, job("train"))
    assert "no attempt of job train has ended" in tpu.error("logs train --previous")
    for attempt, text in [(1, b"x" * 500 + b"\n"), (2, b"\x1b[2J\xff\n")]:
        fleet.log_of(pods(api, "train", attempt)[1]).write(text * 300 + b"the end %d" % attempt)
        crash(api, fleet, "train", worker=1)
        wait_running(api, "train", attempt + 1)
    faults.drain(pods(api, "train", 3)[0]["spec"]["nodeName"])
    wait_running(api, "train", 4)
    api.wait_count("tpujoblogs", 2)

    first, last = tpu("logs train --attempt 1"), tpu("logs train --previous")
    assert first.startswith("x" * 500 + "\n")
    assert first.endswith("the end 1\n")
    assert 15_000 < len(first) <= 16 * 1024
    assert last.endswith("the end 2\n")
    assert last.count("\n") == 200
    assert not CONTROL.search(last)
    assert tpu("logs train -p --tail 1") == "the end 2\n"
    assert "no worker was at fault" in tpu.error("logs train --attempt 3")
    assert "has had 4 attempts" in tpu.error("logs train --attempt 9")

    for role, user in [("view", "researcher"), ("slicegate-job-viewer", "auditor")]:
        chart.bind(api, role, {"kind": "User", "name": user}, "RoleBinding")
        may = (api, user, "list", "tpuslicejobs.slicegate.dev", api.namespace)
        wait_until(lambda may=may: chart.may(*may), "the binding")
    researcher, auditor = (
        plugin_for(sandbox, api.namespace, sandbox.user(user)) for user in ("researcher", "auditor")
    )
    assert researcher("logs train --previous") == last
    assert "you may not read" in auditor.error("logs train --previous")


def test_without_the_right_to_read_logs_the_termination_message_is_kept(api, fleet, tpu):
    start(api, job("train", template=template({"command": ["sh", "-c", "exec sleep 600"]})))
    pod = pods(api, "train")[0]
    assert pod["spec"]["containers"][0]["terminationMessagePolicy"] == "FallbackToLogsOnError"
    fleet.exit_pod(pod, 1, "private line\nValueError: no\n")
    message = wait_ended(api, "train")["message"]
    assert "ValueError: no" in message
    assert "private" not in message
    api.wait_count("tpujoblogs", 1)
    result = tpu.run("logs train --previous")
    assert result.stdout == "private line\nValueError: no\n"
    assert "--read-logs" in result.stderr

    api.delete("tsj", "train")
    api.wait_count("tpujoblogs", 0)
