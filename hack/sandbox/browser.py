"""Chromium, for the tests and the benchmark of the dashboard."""

import contextlib
import shutil
from collections.abc import Iterator

from playwright.sync_api import Browser, sync_playwright

from .errors import SandboxError
from .workspace import LOOPBACK


@contextlib.contextmanager
def chromium() -> Iterator[Browser]:
    """It can resolve no name, and so reaches only loopback."""
    path = shutil.which("chromium")
    if not path:
        raise SandboxError("chromium is not on PATH: run hack/setup e2e")
    flags = [f"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE {LOOPBACK}", "--no-proxy-server"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*flags, "--disable-quic"])
