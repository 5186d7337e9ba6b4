"""Runs a sandbox in the foreground until it is interrupted."""

import argparse
import contextlib
import signal
import socket
import sys
import textwrap
from functools import partial

from ..cluster import Sandbox
from ..controller import Controller, controller_binary
from ..errors import SandboxError
from ..hosts import Fleet
from . import channel, commands

_HEALTH_CHECK_SECONDS = 1.0


def interrupt_on_signals() -> None:
    """Makes every request to stop a KeyboardInterrupt, so that clean-up runs."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)


def run(args: argparse.Namespace) -> None:
    interrupt_on_signals()
    with contextlib.suppress(KeyboardInterrupt), channel.listen(args.name) as listener:
        print("Starting etcd, Kubernetes and JobSet...", flush=True)
        with Sandbox() as sandbox:
            sandbox.fleet.behave(status_only=args.status_only)
            if not args.empty:
                _add_default_pools(sandbox.fleet)
            controller = None
            if not args.no_controller and controller_binary().exists():
                controller = sandbox.controller(*args.flags)
                controller.start()
            print(_welcome(sandbox, controller, args), flush=True)
            _serve(listener, sandbox, controller)
    print("\nStopped; nothing is left behind.")


def _add_default_pools(fleet: Fleet) -> None:
    for name in ("v5e-a", "v5e-b", "v5e-c"):
        fleet.add_pool(name, "v5e", "4x4")
    fleet.add_pool("v5e-spot", "v5e", "4x4", capacity="spot")
    fleet.add_pool("v5p", "v5p", "2x2x4")
    fleet.add_pool("v6e-single", "v6e", "2x2", hosts=2)
    fleet.add_cpu_pool("cpu")


def _welcome(sandbox: Sandbox, controller: Controller | None, args: argparse.Namespace) -> str:
    name = "" if args.name == "default" else f" --name {args.name}"
    if controller:
        slicegate = f"Slicegate serves {controller.url} and logs to {controller.log_path}"
    elif args.no_controller:
        slicegate = "Slicegate is not running."
    else:
        slicegate = f"Slicegate is not running: `make` builds {controller_binary()}"
    suggestions = [commands.shell_settings(sandbox), "kubectl get nodes"]
    if controller:
        suggestions += [
            "kubectl apply -k examples/demo",
            "kubectl get tpu -A",
            "kubectl tpu dashboard",
        ]
    suggestions += [
        f"hack/sandbox/ctl {f'add-pool v5e-a{name}' if args.empty else f'preempt v5e-a{name}'}",
        f"hack/sandbox/ctl heal{name}",
        "hack/sandbox/ctl --help",
    ]
    paragraphs = [
        f"\n{commands.pool_table(sandbox)}",
        slicegate,
        "In another terminal:",
        textwrap.indent("\n".join(suggestions), "  "),
        "No pod's command is run."
        if args.status_only
        else "Pods' commands run as you, unconfined.",
        "Ready. Ctrl-C stops everything.",
    ]
    return "\n\n".join(paragraphs)


def _serve(listener: socket.socket, sandbox: Sandbox, controller: Controller | None) -> None:
    listener.settimeout(_HEALTH_CHECK_SECONDS)
    execute = partial(commands.execute, sandbox)
    while True:
        with contextlib.suppress(TimeoutError):
            connection, _ = listener.accept()
            channel.answer(connection, execute)
        for error in sandbox.fleet.kubelet.take_errors():
            print(error, file=sys.stderr)
        if failures := sandbox.control_plane.failures():
            raise SandboxError("\n".join(failures))
        if controller and not controller.running:
            print(
                "Slicegate:", *controller.problems(), f"See {controller.log_path}", file=sys.stderr
            )
            controller = None
