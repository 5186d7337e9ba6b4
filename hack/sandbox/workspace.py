"""The folder, ports and processes of one sandbox. None of them outlives it."""

import contextlib
import os
import random
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from .errors import SandboxError
from .waiting import wait_until

LOOPBACK = "127.0.0.1"
REPOSITORY = Path(__file__).resolve().parents[2]

_START_TIMEOUT = 120.0
_ports_handed_out: set[int] = set()


def cache_folder() -> Path:
    base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("SLICEGATE_CACHE") or base / "slicegate").absolute()


def program(name: str) -> Path:
    """A program that hack/setup provides."""
    path = cache_folder() / "bin" / name
    if not path.exists():
        raise SandboxError(f"{path} is missing: run hack/setup sandbox e2e")
    return path


def free_port() -> int:
    """Picks below the ephemeral range, where no outgoing connection takes it during a restart."""
    while True:
        port = random.SystemRandom().randrange(12000, 32000)
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind((LOOPBACK, port))
            if port not in _ports_handed_out:
                _ports_handed_out.add(port)
                return port


def _roomy_memory_folder() -> Path | None:
    memory = Path("/dev/shm")
    usable = os.access(memory, os.W_OK) and shutil.disk_usage(memory).free > 2 << 30
    return memory if usable else None


class Process:
    """A child in a process group of its own, which ends with it as a container would."""

    def __init__(
        self,
        child: "subprocess.Popen[bytes]",
        log: Path,
        on_exit: Callable[["Process"], None],
    ) -> None:
        self.pid = child.pid
        self.log = log
        self.returncode: int | None = None
        self._child = child
        self._reaped = threading.Event()
        threading.Thread(target=self._reap, args=[on_exit], daemon=True).start()

    @property
    def running(self) -> bool:
        return self.returncode is None

    def signal(self, number: int, *, whole_group: bool = False) -> None:
        if self.running:
            with contextlib.suppress(ProcessLookupError):
                (os.killpg if whole_group else os.kill)(self.pid, number)

    def wait(self, timeout: float | None = None) -> int | None:
        """The exit status, negative for a signal, or None if it still runs."""
        self._reaped.wait(timeout)
        return self.returncode

    def kill(self) -> None:
        self.signal(signal.SIGKILL, whole_group=True)
        self.wait()

    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def tail(self, lines: int = 20) -> str:
        return "\n".join(self.output().splitlines()[-lines:])

    def expect_running(self, what: str) -> None:
        if not self.running:
            raise SandboxError(f"{what} exited with status {self.returncode}:\n{self.tail()}")

    def wait_ready(
        self, probe: Callable[[], bool], what: str, timeout: float = _START_TIMEOUT
    ) -> None:
        def ready() -> bool:
            self.expect_running(what)
            return probe()

        wait_until(ready, f"{what} to be ready", timeout, self.tail)

    def _reap(self, on_exit: Callable[["Process"], None]) -> None:
        # Until the leader is reaped its id cannot be reused, so the group is still ours.
        os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOWAIT)
        self.signal(signal.SIGKILL, whole_group=True)
        self.returncode = self._child.wait()
        try:
            on_exit(self)
        finally:
            self._reaped.set()


class Workspace:
    def __init__(self) -> None:
        # etcd syncs every write, which costs nothing in memory.
        self.folder = Path(tempfile.mkdtemp(prefix="slicegate-", dir=_roomy_memory_folder()))
        self._lock = threading.Lock()
        self._running: set[Process] = set()
        self._closed = False
        self._watchdog = subprocess.Popen(
            [sys.executable, "-I", Path(__file__).with_name("watchdog.py"), self.folder],
            stdin=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )

    def new_folder(self, prefix: str) -> Path:
        return Path(tempfile.mkdtemp(prefix=f"{prefix}-", dir=self.folder))

    def spawn(
        self,
        argv: Sequence[str | Path],
        log: Path,
        *,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        on_exit: Callable[[], None] = lambda: None,
    ) -> Process:
        """Starts a process whose output is appended to `log`."""

        def forget(process: Process) -> None:
            with self._lock:
                self._running.discard(process)
                self._tell_watchdog(f"-{process.pid}")
            on_exit()

        with self._lock:
            if self._closed:
                raise SandboxError("the sandbox has stopped")
            with log.open("ab") as output:
                child = subprocess.Popen(
                    argv,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    env=env,
                    cwd=cwd,
                    start_new_session=True,
                )
            self._tell_watchdog(f"+{child.pid}")
            process = Process(child, log, forget)
            self._running.add(process)
        return process

    def close(self) -> None:
        with self._lock:
            self._closed = True
            running = list(self._running)
        for process in running:
            process.kill()
        with self._lock:
            self._watchdog.communicate()

    def _tell_watchdog(self, line: str) -> None:
        pipe = self._watchdog.stdin
        if pipe and not pipe.closed:
            pipe.write(f"{line}\n".encode())
