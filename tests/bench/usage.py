"""CPU time and memory of processes, from /proc."""

import os
from pathlib import Path

from .systems import System

CONTROLLER = "controller"
API_SERVER = "kube-apiserver"
OTHERS = "other programs"

_TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")


def cpu_seconds(pid: int) -> float:
    """User and system time, over all threads."""
    after_name = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    utime, stime = after_name[11:13]
    return (int(utime) + int(stime)) / _TICKS_PER_SECOND


def peak_mebibytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


class CpuMeter:
    """What each process of a sandbox has used since the meter was made."""

    def __init__(self, system: System) -> None:
        self._pids = {CONTROLLER: system.pid} if system.pid else {}
        self._pids |= {name: p.pid for name, p in system.sandbox.control_plane.processes.items()}
        self._pids["python"] = os.getpid()  # the simulated hosts, and the benchmark itself
        self._start = {name: cpu_seconds(pid) for name, pid in self._pids.items()}
        self._machine_start = _machine_cpu_seconds()

    def read(self) -> dict[str, float]:
        used = {name: cpu_seconds(pid) - self._start[name] for name, pid in self._pids.items()}
        used[OTHERS] = max(_machine_cpu_seconds() - self._machine_start - sum(used.values()), 0)
        return {name: round(seconds, 2) for name, seconds in used.items()}


def _machine_cpu_seconds() -> float:
    user, nice, system = Path("/proc/stat").read_text().split(maxsplit=4)[1:4]
    return (int(user) + int(nice) + int(system)) / _TICKS_PER_SECOND
