"""One run of a container: a real process, or only a script of what its status will say."""

import math
import signal
from dataclasses import dataclass, field
from pathlib import Path

from ..objects import timestamp
from ..workspace import Process
from .behavior import Behavior
from .container_log import ContainerLog

_MESSAGE_BYTES = 4096
_LOG_MESSAGE_BYTES = 2048
_LOG_MESSAGE_LINES = 80


@dataclass(frozen=True)
class Exit:
    code: int
    message: str = ""
    reason: str = ""  # Completed or Error, by the code, unless given
    at: str = field(default_factory=timestamp)


class Run:
    """The base class runs until it is told to end."""

    def __init__(self, now: float, result: Exit | None = None) -> None:
        self.started = now
        self.started_at = timestamp()
        self.exit = result
        self.log = ContainerLog()

    def poll(self, now: float, behavior: Behavior) -> float:
        """Notices an exit. Returns when to look again, unless woken."""
        return math.inf

    def terminate(self, now: float) -> None:
        """SIGTERM, once however often it is called."""
        self.end(Exit(0))

    def end(self, result: Exit) -> None:
        """Stops at once, with this result."""
        self.exit = self.exit or result

    def set_frozen(self, frozen: bool) -> None:
        """Only a process has anything to freeze."""


class ScriptedRun(Run):
    _terminated = math.inf

    def poll(self, now: float, behavior: Behavior) -> float:
        finishes = self.started + behavior["run_seconds"]
        gives_in = self._terminated + behavior["sigterm_seconds"]
        if now < min(finishes, gives_in):
            return min(finishes, gives_in)
        if finishes <= gives_in:
            self.end(Exit(behavior["exit_code"], behavior["exit_message"]))
        else:
            self.end(Exit(behavior["sigterm_exit_code"]))
        return math.inf

    def terminate(self, now: float) -> None:
        self._terminated = min(self._terminated, now)


class ProcessRun(Run):
    def __init__(self, now: float, process: Process, message: Path, log_as_message: bool) -> None:
        super().__init__(now)
        self.log = ContainerLog(process.log)
        self._process = process
        self._message = message
        self._log_as_message = log_as_message
        self._terminated = False

    def poll(self, now: float, behavior: Behavior) -> float:
        status = self._process.returncode
        if status is not None and not self.exit:
            code = status if status >= 0 else 128 - status
            self.exit = Exit(code, self._termination_message(code))
        return math.inf

    def terminate(self, now: float) -> None:
        if not self._terminated:
            self._terminated = True
            self._process.signal(signal.SIGTERM)

    def end(self, result: Exit) -> None:
        self._process.kill()
        super().end(result)

    def set_frozen(self, frozen: bool) -> None:
        self._process.signal(signal.SIGSTOP if frozen else signal.SIGCONT, whole_group=True)

    def _termination_message(self, code: int) -> str:
        written = self._message.read_bytes() if self._message.exists() else b""
        if not written and code != 0 and self._log_as_message:
            return self._process.tail(_LOG_MESSAGE_LINES)[-_LOG_MESSAGE_BYTES:]
        return written[-_MESSAGE_BYTES:].decode(errors="replace")
