"""Runs the controller under test."""

import json
import os
import re
import signal
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import urllib3

from .errors import SandboxError
from .objects import Object
from .waiting import DEFAULT_TIMEOUT, wait_until
from .workspace import LOOPBACK, REPOSITORY, Process, Workspace, free_port

_SANITIZER_REPORT = re.compile(r"^.*(?:(?:ERROR|WARNING): \w+Sanitizer|: runtime error: )", re.M)
_STOP_TIMEOUT = 15.0


def controller_binary() -> Path:
    return Path(os.environ.get("SLICEGATE_BIN") or REPOSITORY / "build" / "slicegate").absolute()


class Controller:
    """One replica. It keeps its port and its log through restarts."""

    def __init__(
        self,
        workspace: Workspace,
        kubeconfig: Path,
        flags: Sequence[str] = (),
        *,
        env: Mapping[str, str] | None = None,
        binary: Path | None = None,
    ) -> None:
        self.binary = binary or controller_binary()
        self.kubeconfig = kubeconfig
        self.flags = list(flags)
        self.port = free_port()
        self.log_path = workspace.new_folder("controller") / "log"
        self.log_path.touch()
        self._env = {"UBSAN_OPTIONS": "print_stacktrace=1", **os.environ, **(env or {})}
        self._workspace = workspace
        self._process: Process | None = None
        self._unclean_exits: list[str] = []

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.port}"

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.running

    @property
    def pid(self) -> int:
        return self._current().pid

    def start(self, *, wait: bool = True) -> None:
        if self._process:
            raise SandboxError("the controller was started already")
        if not self.binary.exists():
            raise SandboxError(f"{self.binary} is missing: run make, or set SLICEGATE_BIN")
        argv = [
            str(self.binary),
            f"--kubeconfig={self.kubeconfig}",
            f"--listen={LOOPBACK}:{self.port}",
            *self.flags,
        ]
        self._process = self._workspace.spawn(argv, self.log_path, env=self._env)
        if wait:
            self.wait_ready()

    def wait_ready(self, timeout: float = DEFAULT_TIMEOUT) -> None:
        self._current().wait_ready(self.ready, "the controller", timeout)

    def ready(self) -> bool:
        try:
            return self.get("/readyz").status == 200
        except urllib3.exceptions.HTTPError:
            return False

    def stop(self) -> None:
        """SIGTERM. Anything but a prompt exit with status 0 shows in `problems`."""
        if not self._process:
            return
        if self._process.running:
            self._process.signal(signal.SIGTERM)
            self._process.signal(signal.SIGCONT)
            status = self._process.wait(_STOP_TIMEOUT)
            if status is None:
                self._unclean_exits.append(f"it still ran {_STOP_TIMEOUT:g}s after SIGTERM")
            elif status != 0:
                self._unclean_exits.append(f"it exited with status {status} on SIGTERM")
        else:
            self._unclean_exits += self._unasked_exit()
        self._discard()

    def kill(self) -> None:
        """SIGKILL, as in a crash."""
        self._unclean_exits += self._unasked_exit()
        self._discard()

    def restart(self, *, kill: bool = False, wait: bool = True) -> None:
        (self.kill if kill else self.stop)()
        self.start(wait=wait)

    def freeze(self) -> None:
        self._current().signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self._current().signal(signal.SIGCONT)

    def wait_exit(self, timeout: float = DEFAULT_TIMEOUT) -> int | None:
        """For an exit that the test expects: returns its status, which is then no problem."""
        process = self._current()
        wait_until(lambda: not process.running, "the controller to exit", timeout, process.tail)
        self._discard()
        return process.returncode

    def get(self, path: str) -> urllib3.BaseHTTPResponse:
        with urllib3.PoolManager(retries=False, timeout=5) as http:
            return http.request("GET", self.url + path)

    def metrics(self) -> dict[str, float]:
        """Samples by their names and labels, spelled as on the page."""
        lines = self.get("/metrics").data.decode().splitlines()
        samples = (line.rsplit(" ", 1) for line in lines if line and not line.startswith("#"))
        return {series: float(value) for series, value in samples}

    def log(self) -> str:
        return self.log_path.read_text(errors="replace")

    def records(self) -> list[Object]:
        """The log's JSON lines."""
        whole_lines = self.log().split("\n")[:-1]
        return [json.loads(line) for line in whole_lines if line.startswith("{")]

    def wait_record(
        self, predicate: Callable[[Object], object], what: str, timeout: float = DEFAULT_TIMEOUT
    ) -> Object:
        return wait_until(lambda: next(filter(predicate, self.records()), None), what, timeout)

    def problems(self) -> list[str]:
        """Unclean exits and sanitizer findings, over all of its runs."""
        log = self.log()
        report = _SANITIZER_REPORT.search(log)
        findings = [f"a sanitizer reported:\n{log[report.start() :][:8000]}"] if report else []
        return self._unclean_exits + self._unasked_exit() + findings

    def _unasked_exit(self) -> list[str]:
        if self._process and not self._process.running:
            return [f"it exited unasked, with status {self._process.returncode}"]
        return []

    def _current(self) -> Process:
        if not self._process:
            raise SandboxError("the controller is not running")
        return self._process

    def _discard(self) -> None:
        if self._process:
            self._process.kill()
        self._process = None
