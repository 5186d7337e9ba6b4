"""Waiting for a condition, with a message that helps when it never comes."""

import time
from collections.abc import Callable
from typing import TypeVar

from .errors import WaitTimeoutError

T = TypeVar("T")

DEFAULT_TIMEOUT = 30.0
_SHORTEST_PAUSE = 0.01
_LONGEST_PAUSE = 0.2


def wait_until(
    probe: Callable[[], T | None],
    what: str,
    timeout: float = DEFAULT_TIMEOUT,
    explain: Callable[[], str] = str,
) -> T:
    """Returns the probe's first true result. A missing key or index in it means "not yet"."""
    __tracebackhide__ = True
    start = time.monotonic()
    while True:
        missing = ""
        try:
            if result := probe():
                return result
        except LookupError as error:
            missing = f" (the last try raised {error!r})"
        waited = time.monotonic() - start
        if waited > timeout:
            raise WaitTimeoutError(f"waited {timeout:g}s for {what}{missing}\n{explain()}".strip())
        time.sleep(min(max(waited / 10, _SHORTEST_PAUSE), _LONGEST_PAUSE))


def stays(probe: Callable[[], object], what: str, seconds: float) -> None:
    """Fails as soon as the probe is false: for showing that something does not happen."""
    __tracebackhide__ = True
    start = time.monotonic()
    while True:
        waited = time.monotonic() - start
        if not probe():
            raise AssertionError(f"after {waited:.1f}s of {seconds:g}s, no longer true: {what}")
        if waited > seconds:
            return
        time.sleep(_LONGEST_PAUSE / 4)
