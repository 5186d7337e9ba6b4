"""A busy fleet with a month of invented usage, for looking at the dashboard."""

import random
import time

from sandbox import Client, Object, Sandbox, condition, dig, history, phase
from sandbox.history import DAY, HOUR, Period

_API = "slicegate.dev/v1alpha1"
_TEAMS = {"language": "research", "vision": "research", "ranking": "products", "speech": "products"}
_QUOTAS = {
    "language": {"v5e": 96, "v6e": 64, "tpu7x": 256},
    "vision": {"v5e": 64, "v6e": 32},
    "ranking": {"v5e": 32, "v5p": 64},
    "speech": {"v5e": 64, "v6e": 32},
}
_POOLS = [
    ("v5e", "4x4", 14, "us-west4-a"),
    ("v6e", "4x4", 8, "us-east5-b"),
    ("v5p", "2x2x4", 5, "us-east5-b"),
]
# The team, the name, the shape, the slices and the time limit in hours, in order of submission.
_JOBS = [
    ("language", "pretrain-70b", "tpu7x 4x4x8", 1, 30),
    ("language", "llama-sft", "v5e 4x4", 4, 9),
    ("language", "long-context", "v5e 4x4", 3, 5),
    ("vision", "vit-huge", "v5e 4x4", 2, 14),
    ("speech", "conformer", "v5e 4x4", 2, 3),
    ("language", "reward-model", "v6e 4x4", 2, 6),
    ("vision", "diffusion", "v6e 4x4", 2, 20),
    ("ranking", "two-tower", "v5p 2x2x4", 4, 12),
    ("vision", "video-tokenizer", "v5e 4x4", 4, 8),
    ("ranking", "embeddings", "v5p 2x2x4", 1, 2),
    ("speech", "whisper-distill", "v5e 4x4", 4, 6),
]


def _resource(kind: str, name: str, **spec: object) -> Object:
    return {"apiVersion": _API, "kind": kind, "metadata": {"name": name}, "spec": spec}


def _add_fleet(sandbox: Sandbox) -> None:
    for accelerator, topology, count, zone in _POOLS:
        for number in range(1, count + 1):
            sandbox.fleet.add_pool(f"{accelerator}-{number}", accelerator, topology, zone=zone)
    sandbox.slicing.add_cubes("cube-", 4)
    for flavor, price in {"v5e": "1.20", "v6e": "2.70", "v5p": "4.20", "tpu7x": "6"}.items():
        sandbox.api.create(_resource("TpuFlavor", flavor, pricePerChipHour=price))
    for cohort in sorted(set(_TEAMS.values())):
        sandbox.api.create(_resource("TpuCohort", cohort, parentName="company"))
    for team, cohort in _TEAMS.items():
        quotas = [{"flavor": name, "nominalQuota": chips} for name, chips in _QUOTAS[team].items()]
        spec = {"namespaceSelector": {}, "cohortName": cohort, "quotas": quotas}
        sandbox.api.create(_resource("TpuQueue", team, **spec))
    sandbox.api.create(_resource("TpuQueue", "default", namespaceSelector={}, unlimited=True))


def _add_history(api: Client) -> None:
    draw, now = random.Random(1), int(time.time())
    days = range(now // DAY * DAY - 30 * DAY, now, DAY)
    used = dict.fromkeys(days, 0)
    for team, quotas in _QUOTAS.items():
        periods: list[Period] = []
        for day in days:
            for flavor, chips in quotas.items():
                name, share = f"{team}-{len(periods)}", draw.uniform(0.4, 1)
                seconds = int(share * min(now - day, DAY))
                periods.append(Period(name, day, seconds, chips, f"team={team}", team, flavor))
                used[day] += int(chips * share)
        api.create(history.table(team, 1, periods))
    fleet_rows = []
    for day, chips in used.items():
        uses = {"used": chips, "broken": 16 * draw.randrange(3), "held": 16 * draw.randrange(2)}
        uses["idle"] = max(688 - sum(uses.values()), 0)
        fleet_rows += [
            Period("", day, min(now - day, DAY), some, queue=use) for use, some in uses.items()
        ]
    api.create(history.table("", 1, fleet_rows))


def _submit(api: Client, team: str, name: str, shape: str, slices: int, hours: int) -> None:
    accelerator, topology = shape.split()
    job = _resource("TpuSliceJob", name, accelerator=accelerator, topology=topology, slices=slices)
    job["metadata"]["labels"] = {"team": team}
    job["spec"] |= {
        "queue": team,
        "maxRunSeconds": hours * HOUR,
        "progress": {"fromLogs": "MaxText"},
        "checkpoint": {"dir": f"gs://runs/{name}"},
        "template": {"spec": {"containers": [{"name": "train", "image": "example.com/train:1"}]}},
    }
    api.create(job)
    api.wait("tsj", name, lambda found: condition(found, "Admitted"), timeout=120)


def _running(api: Client, name: str, attempt: int) -> list[Object]:
    def runs(found: Object) -> bool:
        return phase(found) == "Running" and dig(found, "status", "attempt") == attempt

    api.wait("tsj", name, runs, timeout=120)
    labels = {"slicegate.dev/job": name, "slicegate.dev/attempt": str(attempt)}
    return api.list("pods", labels)


def fill(sandbox: Sandbox) -> list[Object]:
    """Needs a controller with --read-logs. Returns the workers of a job that has been restarted."""
    teams = {team: sandbox.create_namespace(team) for team in _TEAMS}
    sandbox.fleet.behave(status_only=True)
    _add_history(sandbox.api)
    _add_fleet(sandbox)
    sandbox.api.wait_count("tpuslices", 31, lambda one: dig(one, "status", "state") == "free")
    hold = {"hold": "Hold", "holdDetails": {"reason": "new cables"}}
    sandbox.api.patch("tpuslices", "v6e-8", {"spec": hold})
    sandbox.faults.announce_maintenance("v5p-2", 5 * HOUR)
    for job in _JOBS:
        _submit(teams[job[0]], *job)

    api = teams["language"]
    failing = _running(api, "llama-sft", 1)[5]
    sandbox.fleet.log_of(failing).write(b"step 41: loss 2.31\nFloatingPointError: the loss is NaN")
    sandbox.fleet.exit_pod(failing, 1, "FloatingPointError: the loss is NaN")
    sandbox.faults.silence(_running(api, "llama-sft", 2)[0]["spec"]["nodeName"])
    return _running(api, "llama-sft", 3)


def log_step(sandbox: Sandbox, worker: Object, step: int) -> None:
    log = sandbox.fleet.log_of(worker)
    log.write(b"completed step: %d, seconds: 1.0, loss: %.3f" % (step, 1 + 9 / (step + 4) ** 0.5))
    if step % 20 == 5:
        words = b"Finished saving checkpoint (finalized tmp dir) to"
        log.write(b"[process=0] %s `gs://runs/llama-sft/%d`." % (words, step))
