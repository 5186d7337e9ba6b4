"""A container's log as the kubelet keeps it: lines with times, in a file that is rotated."""

import threading
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

_NANOSECONDS = 10**9


class Line(NamedTuple):
    written_ns: int
    text: bytes

    def stamped(self) -> bytes:
        seconds, fraction = divmod(self.written_ns, _NANOSECONDS)
        moment = datetime.fromtimestamp(seconds, UTC)
        return f"{moment:%Y-%m-%dT%H:%M:%S}.{fraction:09}Z ".encode() + self.text


class ContainerLog:
    """A process's lines get the time of its file when they are first read."""

    def __init__(self, file: Path | None = None) -> None:
        self.file = file
        self.rotations = 0
        self._lock = threading.Lock()
        self._lines: list[Line] = []
        self._offset = 0

    def write(self, text: bytes) -> None:
        with self._lock:
            self._add(text + b"\n", time.time_ns())

    def rotate(self) -> None:
        with self._lock:
            self._read_file(is_complete=False)
            self._lines = []
            self.rotations += 1

    def lines(self, first: int = 0, *, is_complete: bool) -> list[Line]:
        """A line without an end shows only once the container has exited."""
        with self._lock:
            self._read_file(is_complete)
            return self._lines[first:]

    def _read_file(self, is_complete: bool) -> None:
        if not self.file:
            return
        try:
            with self.file.open("rb") as file:
                file.seek(self._offset)
                text = file.read()
            written_ns = self.file.stat().st_mtime_ns
        except FileNotFoundError:
            return
        text = text if is_complete else text[: text.rfind(b"\n") + 1]
        self._offset += len(text)
        self._add(text, written_ns)

    def _add(self, text: bytes, written_ns: int) -> None:
        *whole, rest = text.split(b"\n")
        self._lines += [Line(written_ns, line + b"\n") for line in whole]
        self._lines += [Line(written_ns, rest)] if rest else []
