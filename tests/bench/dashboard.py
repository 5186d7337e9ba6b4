"""The dashboard on a large fleet. No controller runs: the statuses are written here."""

import argparse
import contextlib
import os
import re
import statistics
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from subprocess import PIPE

from playwright.sync_api import Page

from sandbox import REPOSITORY, Client, Object, Sandbox
from sandbox.browser import chromium

SLICES = 2560  # of 16 hosts
JOBS = 10_000
SAMPLES = 11
_PLUGIN = str(REPOSITORY / "build" / "kubectl-tpu")
# Resolves when the selector matches and the next frame has been drawn.
_SHOWN = """selector => new Promise(done => {
    const look = () => requestAnimationFrame(document.querySelector(selector) ? drawn : look);
    const drawn = () => setTimeout(() => done(Date.now() / 1000));
    look();
})"""
_FRAMES = """async selector => {
    const box = document.querySelector(selector), frames = [];
    for (let last, step = 60; frames.length < 300; box.scrollTop += step) {
        const now = await new Promise(requestAnimationFrame);
        if (last) frames.push(now - last);
        last = now;
        if (box.scrollTop + box.clientHeight >= box.scrollHeight) step = -60;
        if (box.scrollTop === 0) step = 60;
    }
    return frames;
}"""


def _store(api: Client, kind: str, name: str, spec: Object, status: Object) -> None:
    head = {"apiVersion": "slicegate.dev/v1alpha1", "kind": kind, "metadata": {"name": name}}
    api.create(head | {"spec": spec})
    api.patch(f"{kind.lower()}s", name, {"status": status}, subresource="status")


def _add(api: Client, index: int) -> None:
    """A job, and for the first ones the slice that it runs on."""
    shape = {"accelerator": "v5e", "topology": "8x8"}
    template = {"spec": {"containers": [{"name": "train", "image": "example.com/train:1"}]}}
    status: Object = {**shape, "queue": f"queue-{index % 20}", "chips": 64}
    if index < SLICES:
        status |= {"phase": "Running", "slices": [{"index": 0, "name": f"pool-{index}"}]}
        place = {"flavor": "v5e", "zone": f"zone-{index % 4}", "hosts": 16, "readyHosts": 16}
        holders = {"state": "claimed", "holders": [f"default/job-{index}"]}
        _store(api, "TpuSlice", f"pool-{index}", {}, shape | place | holders)
    else:
        status |= {"phase": "Queued", "queuePosition": 1 + (index - SLICES) // 20}
    _store(api, "TpuSliceJob", f"job-{index}", shape | {"template": template}, status)


@contextlib.contextmanager
def _serve(env: dict[str, str]) -> Iterator[tuple[int, str]]:
    command = [_PLUGIN, "dashboard", "--port=0", "--no-browser"]
    with subprocess.Popen(command, env=env, stdout=PIPE, stderr=PIPE, text=True) as server:
        assert server.stdout
        try:
            yield server.pid, server.stdout.readline().strip()
        finally:
            server.terminate()


def _seconds_until(page: Page, selector: str, began: float) -> float:
    return float(page.evaluate(_SHOWN, selector)) - began


def _summary(samples: list[float]) -> str:
    return f"{statistics.median(samples):.2f} s ({min(samples):.2f} to {max(samples):.2f})"


def _time_the_map(page: Page, env: dict[str, str]) -> None:
    terminal, browser, again = [], [], []
    for _ in range(SAMPLES):
        page.goto("about:blank")
        time.sleep(2)
        began = time.time()
        subprocess.run([_PLUGIN, "slices"], env=env, check=True, capture_output=True)
        terminal.append(time.time() - began)
        began = time.time()
        with _serve(env) as (_, address):
            page.goto(address, wait_until="commit")
            browser.append(_seconds_until(page, ".map .tile", began))
            page.goto("about:blank")
            time.sleep(3)
            began = time.time()
            page.goto(address, wait_until="commit")
            again.append(_seconds_until(page, ".map .tile", began))
    ratio = statistics.median(browser) / statistics.median(terminal)
    print(f"kubectl tpu slices: {_summary(terminal)}")
    print(f"From the command to the map: {_summary(browser)}, {ratio:.2f} times that")
    print(f"Opening the page while the command runs: {_summary(again)}")


def _set_state(api: Client, index: int, state: str) -> None:
    api.patch("tpuslices", f"pool-{index}", {"status": {"state": state}}, subresource="status")


def _time_changes(page: Page, api: Client) -> None:
    delays = []
    page.evaluate("scrollTo(0, 0)")
    for index in range(0, 80, 4):  # those of the first zone
        time.sleep(0.3 + index / 300)
        began = time.time()
        _set_state(api, index, "unhealthy")
        delays.append(_seconds_until(page, f".unhealthy[data-slice=pool-{index}]", began))
    print(f"A change shows after {_summary(delays)}")


def _time_frames(page: Page, what: str, selector: str) -> None:
    frames = sorted(page.evaluate(_FRAMES, selector))
    print(f"Frames on {what}: median {frames[150]:.0f} ms, 95% within {frames[285]:.0f} ms")


def _watch_memory(page: Page, api: Client, pid: int, minutes: int) -> None:
    """Five slices and five jobs change each second, and the view once a minute."""
    session = page.context.new_cdp_session(page)
    for minute in range(minutes + 1):
        page.get_by_role("navigation").first.get_by_role("link").nth(minute % 3).click()
        for tick in range(300 * minute, 300 * (minute + 1)):
            began = time.monotonic()
            _set_state(api, tick % SLICES, "claimed" if tick // SLICES % 2 else "unhealthy")
            moved = {"status": {"progress": {"step": tick}}}
            api.patch("tsj", f"job-{tick % SLICES}", moved, subresource="status")
            page.wait_for_timeout(max(0, 200 - 1000 * (time.monotonic() - began)))
        if minute % 6 == 0:
            session.send("HeapProfiler.collectGarbage")
            heap = session.send("Runtime.getHeapUsage")["usedSize"] / 2**20
            (resident,) = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
            text = f"plugin {int(resident) / 1024:.1f} MiB, the page's heap {heap:.1f} MiB"
            print(f"Minute {minute}: {text}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=60, help="for which memory is watched")
    minutes = parser.parse_args().minutes
    with Sandbox(jobset=False) as sandbox, chromium() as browser:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda index: _add(sandbox.api, index), range(JOBS)))
        env = os.environ | {"KUBECONFIG": str(sandbox.kubeconfig)}
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        _time_the_map(page, env)
        with _serve(env) as (pid, address):
            page.goto(address)
            page.get_by_role("link", name="Jobs").click()
            page.get_by_text(f"{JOBS:,} jobs").wait_for()
            _time_frames(page, "the jobs", ".jobs")
            page.get_by_role("link", name="Fleet").click()
            _time_frames(page, "the map", "html")
            _time_changes(page, sandbox.api)
            if minutes:
                _watch_memory(page, sandbox.api, pid, minutes)


if __name__ == "__main__":
    main()
