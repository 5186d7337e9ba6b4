"""The benchmark of scale at its smallest. Nothing here depends on how long anything takes."""

import re

import pytest

from tests.bench.scale import gauges
from tests.bench.scale.memory import bare_cluster, measure_churn, measure_footprint
from tests.bench.scale.recovery import measure_recovery


@pytest.fixture
def figures(capsys, monkeypatch):
    """Gives a function that returns what has been printed since its last call."""
    monkeypatch.setattr(gauges, "QUIET_SECONDS", 0.05)

    def read():
        lines = re.findall(r"^ +(\S.*?)  +(-?[\d.]+)", capsys.readouterr().out, re.M)
        return {name: float(value) for name, value in lines}

    return read


def test_memory_is_measured_on_copies_that_the_server_accepts(figures):
    with bare_cluster(pods=70, hosts_with_pods=16) as cluster:
        cluster.grow_to(16)
        api = cluster.sandbox.api.within(None)
        pods, hosts = api.list("pods"), {host["metadata"]["name"] for host in api.list("nodes")}
        assert len({pod["metadata"]["uid"] for pod in pods}) == 70
        assert {pod["spec"]["nodeName"] for pod in pods} == hosts

        measure_footprint(cluster)
        assert {"time to ready", "peak memory", "longest loop turn"} <= figures().keys()
        measure_churn(cluster, jobs=2)
        assert figures()["memory after draining 3"] > 0


def test_restarts_are_measured(sandbox, figures):
    measure_recovery(sandbox, hosts=16, jobs=2, samples=1)
    found = figures()
    assert found["restarts when quiet"] == 1
    assert {
        "median",
        "restarts while the fleet is labelled",
        "restarts in the flood",
    } <= found.keys()
    assert sandbox.api.within("flood").list("pods") == []
