"""The demo's lines: a time, whom it is about, and what was seen."""

import os
import sys
import textwrap
import time

_WIDTH = 96
_MARGIN = len(" 12.3s  llama  ")


class Narrator:
    def __init__(self) -> None:
        self._start = time.monotonic()

    def heading(self, text: str) -> None:
        styled = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        print(f"\n\033[1m{text}\033[0m" if styled else f"\n{text}", flush=True)

    def say(self, subject: str, text: str, at: float | None = None) -> None:
        """`at` is when it was seen, on the monotonic clock."""
        seconds = (time.monotonic() if at is None else at) - self._start
        lines = textwrap.wrap(text, _WIDTH - _MARGIN, break_on_hyphens=False)
        print(f"{seconds:5.1f}s  {subject:<5}  " + f"\n{' ' * _MARGIN}".join(lines), flush=True)
