"""Runs the story in a sandbox of its own."""

import sys

from sandbox import Sandbox, SandboxError
from sandbox.cli.up import interrupt_on_signals

from .story import Story

_INTERRUPTED = 130


def main() -> int:
    interrupt_on_signals()
    print("Starting a real Kubernetes control plane, JobSet and Slicegate...", flush=True)
    try:
        with Sandbox() as sandbox:
            controller = sandbox.controller()
            controller.start()
            Story(sandbox).tell()
            controller.stop()
            if problems := controller.problems() + sandbox.failures():
                raise SandboxError("\n".join(problems))
    except KeyboardInterrupt:
        print("\nStopped; nothing is left behind.")
        return _INTERRUPTED
    except SandboxError as error:
        print(f"\nThe demo failed: {error}", file=sys.stderr)
        return 1
    print("\nDone; nothing is left behind. `make sandbox` keeps such a cluster up for kubectl.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
