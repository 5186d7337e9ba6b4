"""Opens the dashboard on the sample fleet. Arguments go to `kubectl tpu dashboard`."""

import contextlib
import itertools
import os
import subprocess
import sys
import time

from sandbox import REPOSITORY, Sandbox, SandboxError
from sandbox.cli.commands import shell_settings
from sandbox.cli.up import interrupt_on_signals

from . import sample


def _show(sandbox: Sandbox) -> int:
    sandbox.controller("--read-logs", "--host-grace=3s").start()
    worker = sample.fill(sandbox)[0]
    print(f"\nFor kubectl, in another terminal:\n{shell_settings(sandbox)}\n", flush=True)
    command = [str(REPOSITORY / "build" / "kubectl-tpu"), "dashboard", *sys.argv[1:]]
    plugin = subprocess.Popen(command, env=os.environ | {"KUBECONFIG": str(sandbox.kubeconfig)})
    try:
        for step in itertools.takewhile(lambda _: plugin.poll() is None, itertools.count(1)):
            with contextlib.suppress(SandboxError):  # someone has stopped the job
                sample.log_step(sandbox, worker, step)
            time.sleep(1)
    finally:
        plugin.terminate()
    return plugin.wait()


def main() -> int:
    interrupt_on_signals()
    print("Starting a control plane, and filling a simulated fleet with jobs...", flush=True)
    try:
        with Sandbox() as sandbox:
            return _show(sandbox)
    except KeyboardInterrupt:
        print("\nStopped; nothing is left behind.")
        return 0
    except SandboxError as error:
        print(f"\nThe sample fleet failed: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
