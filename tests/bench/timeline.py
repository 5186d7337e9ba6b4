"""What the watches showed during one trial. It costs time, so it is off unless asked for."""

from collections import defaultdict

from sandbox import Object, dig, phase
from sandbox.watch import Event

from .systems import System

_KINDS = ("nodes", "jobsets", "jobs", "pods")


class Timeline:
    def __init__(self, system: System) -> None:
        kinds = (*system.own_kinds, *_KINDS)
        self._recordings = {kind: system.api.record(kind) for kind in kinds}

    def close(self) -> None:
        for recording in self._recordings.values():
            recording.close()

    def lines(self, start: float, end: float) -> list[str]:
        """The first and last time of each kind of change, in milliseconds from the start."""
        times: defaultdict[str, list[float]] = defaultdict(list)
        for kind, recording in self._recordings.items():
            for event in recording.events:
                if start <= event.time <= end:
                    times[f"{kind} {_describe(event)}"].append((event.time - start) * 1000)
        ordered = sorted(times.items(), key=lambda entry: entry[1][0])
        return [f"{at[0]:6.0f} to {at[-1]:4.0f} ms {len(at):3} x {what}" for what, at in ordered]


def _describe(event: Event) -> str:
    obj = event.object
    name = dig(obj, "metadata", "name") if obj["kind"] in ("TpuSliceJob", "JobSet") else ""
    deleting = "deleting" if dig(obj, "metadata", "deletionTimestamp") else ""
    return " ".join(filter(None, [name, event.type.lower(), deleting, _state(obj)]))


def _state(obj: Object) -> str:
    match obj["kind"]:
        case "Node":
            return str(dig(obj, "metadata", "labels", "slicegate.dev/state", default=""))
        case "Pod" if phase(obj) == "Pending":
            gated = dig(obj, "spec", "schedulingGates")
            return "bound" if dig(obj, "spec", "nodeName") else "gated" if gated else "unbound"
        case "Pod" | "TpuSliceJob":
            return phase(obj)
        case _:
            conditions = dig(obj, "status", "conditions", default=[])
            return ",".join(c["type"] for c in conditions if c["status"] == "True")
