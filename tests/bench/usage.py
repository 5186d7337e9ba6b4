"""CPU time and memory of processes, from /proc."""

import os
from pathlib import Path

from .systems import System

CONTROLLER = "controller"
API_SERVER = "kube-apiserver"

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

    def read(self) -> dict[str, float]:
        return {
            name: round(cpu_seconds(pid) - self._start[name], 2) for name, pid in self._pids.items()
        }
