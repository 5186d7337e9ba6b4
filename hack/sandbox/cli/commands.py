"""The commands, their options and what each does to a running sandbox."""

import argparse
import re
import shlex
from collections.abc import Callable
from typing import get_args

from ..autoscaler import requests
from ..cluster import Sandbox
from ..errors import SandboxError
from ..hosts import Host
from ..hosts.faults import Workers
from ..hosts.nodes import GENERATIONS, GKE, Capacity, PoolOptions
from ..hosts.supply import Method
from ..objects import Object, dig, is_true, name_of
from ..workspace import REPOSITORY, cache_folder

Args = argparse.Namespace
Action = Callable[[Sandbox, Args], object]
Define = Callable[[str, str, Action], argparse.ArgumentParser]

_EXAMPLES = """examples:
  eval "$(hack/sandbox/ctl env)"
  hack/sandbox/ctl add-pool big --accelerator v5p --topology 4x4x4 --capacity spot
  hack/sandbox/ctl preempt big
  hack/sandbox/ctl silence v5e-a-2 --workers freeze
  hack/sandbox/ctl heal big v5e-a
"""


def execute(sandbox: Sandbox, argv: list[str]) -> str:
    args = parser().parse_args(argv)
    result = args.action(sandbox, args)
    return result if isinstance(result, str) else f"{args.command}: ok"


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(
        prog="hack/sandbox/ctl",
        description="A real Kubernetes control plane with simulated TPU hosts, on loopback.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    group = root.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, text: str, action: Action | None = None) -> argparse.ArgumentParser:
        sub = group.add_parser(name, help=text, description=text)
        sub.add_argument("--name", default="default", help="which sandbox, if several run")
        sub.set_defaults(action=action)
        return sub

    _define_up(command("up", "run a sandbox until Ctrl-C"))
    command("env", "print the shell's settings for kubectl", lambda box, _: shell_settings(box))
    command("pools", "list the pools", lambda box, _: pool_table(box))
    _define_add_pool(command("add-pool", "add a pool of hosts", _add_pool))
    sub = command("exit-pod", "end a pod's containers with an exit code", _exit_pod)
    sub.add_argument("pod")
    sub.add_argument("-n", "--namespace", default="default")
    sub.add_argument("--code", type=int, default=1, help="default: 1")
    sub.add_argument("--message", default="", help="the termination message")
    sub = command("evict-pod", "have the kubelet evict a pod, as its host runs low", _evict_pod)
    sub.add_argument("pod")
    sub.add_argument("-n", "--namespace", default="default")
    sub.add_argument("--resource", default="memory", help="default: memory")
    sub.add_argument("--using", default="", help="what the pod used, if more than it requested")
    _define_faults(command)
    _define_autoscaler(command)
    _define_cubes(command)
    command(
        "restart-api-server",
        "kill the API server and start it again",
        lambda box, _: box.control_plane.restart_api_server(),
    )
    return root


def shell_settings(sandbox: Sandbox) -> str:
    programs = shlex.quote(f"{cache_folder() / 'bin'}:{REPOSITORY / 'build'}")
    kubectl_cache = sandbox.workspace.folder / "kubectl"
    return (
        f"export KUBECONFIG={shlex.quote(str(sandbox.kubeconfig))}\n"
        f"export KUBECACHEDIR={shlex.quote(str(kubectl_cache))} PATH={programs}:$PATH"
    )


def pool_table(sandbox: Sandbox) -> str:
    ready = {name_of(node) for node in sandbox.api.list("nodes") if is_true(node, "Ready")}
    rows = [["POOL", "ACCELERATOR", "TOPOLOGY", "CAPACITY", "READY"]]
    for pool in sandbox.fleet.pools.values():
        labels = dig(pool[0].manifest, "metadata", "labels")
        rows.append(
            [
                pool.name,
                labels.get(f"{GKE}gke-tpu-accelerator", "-"),
                labels.get(f"{GKE}gke-tpu-topology", "-"),
                labels.get(f"{GKE}gke-provisioning", "standard"),
                f"{len(ready.intersection(pool.names))}/{len(pool.hosts)}",
            ]
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("   ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _define_up(sub: argparse.ArgumentParser) -> None:
    sub.add_argument("--empty", action="store_true", help="start without pools")
    sub.add_argument("--no-controller", action="store_true", help="leave Slicegate out")
    sub.add_argument("--status-only", action="store_true", help="never run a pod's command")
    sub.add_argument("flags", nargs="*", metavar="-- FLAG", help="flags for the controller")


def _define_add_pool(sub: argparse.ArgumentParser) -> None:
    sub.add_argument("pool")
    accelerators = f"{', '.join(GENERATIONS)}, any label value, or cpu (default: v5e)"
    sub.add_argument("--accelerator", default="v5e", help=accelerators)
    sub.add_argument("--topology", default="4x4", help="default: 4x4")
    sub.add_argument("--hosts", type=int, help="default: as many as one slice has")
    sub.add_argument("--chips-per-host", type=int, help="default: 4, or all of a smaller slice")
    sub.add_argument("--capacity", choices=get_args(Capacity), help="default: standard")
    sub.add_argument("--zone", default="us-central1-a")
    sub.add_argument("--label", action="append", type=_label, default=[], metavar="KEY=VALUE")
    sub.add_argument("--taint", action="append", default=[], metavar="KEY=VALUE:EFFECT")
    sub.add_argument(
        "--subslice", action="append", default=[], metavar="SHAPE", help="add its id labels"
    )
    sub.add_argument("--compute-class", default="", metavar="NAME", help="add its label and taint")
    sub.add_argument("--dra", action="store_true", help="the chips come through DRA")
    scaling = sub.add_argument_group("scale from zero")
    scaling.add_argument(
        "--scale-for",
        choices=get_args(Method),
        help="start empty, and grow for unschedulable pods or for a ProvisioningRequest",
    )
    scaling.add_argument("--delay", type=_seconds, default=0, help="until the VMs exist")
    scaling.add_argument("--node-delay", type=_seconds, default=0, help="and then their Nodes")
    scaling.add_argument("--sold-out", action="store_true", help="start out of stock")


def _define_faults(command: Define) -> None:
    def fault(name: str, text: str, action: Action) -> argparse.ArgumentParser:
        sub = command(name, text, action)
        sub.add_argument("target", nargs="+", metavar="POOL-OR-HOST")
        return sub

    fault(
        "preempt",
        "Spot preemption: shut the hosts down, then delete them",
        lambda box, a: box.faults.preempt(a.target, grace=a.grace),
    ).add_argument("--grace", type=_seconds, default=15, help="the most a pod gets (default: 15s)")
    fault(
        "announce-maintenance",
        "label the hosts with the time of a coming maintenance",
        lambda box, a: box.faults.announce_maintenance(a.target, a.after),
    ).add_argument("--after", type=_seconds, default=3600, help="default: 1h")
    fault(
        "start-maintenance",
        "graceful termination: label, taint and evict",
        lambda box, a: box.faults.start_maintenance(a.target),
    )
    fault(
        "mark-for-scale-down",
        "add the autoscaler's ToBeDeleted taint",
        lambda box, a: box.faults.mark_for_scale_down(a.target),
    )
    fault(
        "taint",
        "add a taint; NoExecute evicts",
        lambda box, a: box.faults.taint(a.target, a.taint),
    ).add_argument("--taint", default="sandbox/fault:NoExecute", help="default: %(default)s")
    fault("cordon", "mark the hosts unschedulable", lambda box, a: box.faults.cordon(a.target))
    fault("drain", "cordon and evict", lambda box, a: box.faults.drain(a.target))
    fault(
        "lose-chips",
        "make chips unallocatable",
        lambda box, a: box.faults.lose_chips(a.target, a.chips),
    ).add_argument("--chips", type=int, default=1, help="default: 1")
    fault(
        "silence",
        "host error: Ready=Unknown, and no word of the pods",
        lambda box, a: box.faults.silence(a.target, a.workers),
    ).add_argument("--workers", choices=get_args(Workers), default="die", help="default: die")
    fault(
        "blip",
        "turn NotReady for a while, workers untouched",
        lambda box, a: box.faults.blip(a.target, a.duration),
    ).add_argument("--duration", type=_seconds, default=5, help="default: 5s")
    command(
        "lose-heartbeats",
        "cut every host off from the control plane",
        lambda box, _: box.faults.lose_heartbeats(),
    )
    fault("repair", "same names, new UIDs", lambda box, a: box.faults.repair(a.target))
    fault("reboot", "same UIDs, new boot IDs", lambda box, a: box.faults.reboot(a.target))
    fault("delete", "delete the hosts without warning", lambda box, a: box.faults.delete(a.target))
    fault("restore", "bring deleted hosts back", lambda box, a: box.faults.restore(a.target))
    command(
        "heal",
        "undo every fault",
        lambda box, a: box.faults.heal(a.target or _fixed_or_present(box)),
    ).add_argument("target", nargs="*", metavar="POOL-OR-HOST", help="default: all")


def _define_autoscaler(command: Define) -> None:
    def for_pools(name: str, text: str, action: Action) -> None:
        command(name, text, action).add_argument("pool", nargs="*", help="default: all")

    def for_request(name: str, text: str, action: Callable[[Sandbox, Object], None]) -> None:
        def act(box: Sandbox, args: Args) -> None:
            action(box, box.api.within(args.namespace).get(requests.KIND, args.request))

        sub = command(name, text, act)
        sub.add_argument("request", help="a ProvisioningRequest")
        sub.add_argument("-n", "--namespace", default="default")

    for_pools("sell-out", "stop pools from growing", lambda b, a: b.autoscaler.sell_out(*a.pool))
    for_pools("restock", "let them grow again", lambda b, a: b.autoscaler.restock(*a.pool))
    for_pools(
        "scale-down",
        "remove the idle slices of scalable pools",
        lambda box, a: f"removed {', '.join(box.autoscaler.scale_down(*a.pool)) or 'nothing'}",
    )
    for_request("fail-request", "fail a request", lambda box, r: box.autoscaler.fail_request(r))
    for_request(
        "expire-booking",
        "end a request's booking; unused nodes go",
        lambda box, r: box.autoscaler.expire_booking(r),
    )
    for_request(
        "revoke-capacity",
        "take a request's nodes back",
        lambda box, r: box.autoscaler.revoke_capacity(r),
    )
    command(
        "provisioning-api",
        "install or remove the ProvisioningRequest CRD",
        lambda box, a: box.set_provisioning_api(a.change == "install"),
    ).add_argument("change", choices=["install", "remove"])


def _define_cubes(command: Define) -> None:
    sub = command(
        "add-cubes",
        "add tpu7x pools from which slices are formed on demand",
        lambda box, a: box.slicing.add_cubes(a.prefix, a.count, block=a.block),
    )
    sub.add_argument("prefix", help="of the pools' names")
    sub.add_argument("--count", type=int, default=4, help="default: 4")
    sub.add_argument("--block", default="block-a", help="default: block-a")
    command(
        "break-link",
        "crash a cube's workers, then call it UNHEALTHY",
        lambda box, a: box.slicing.break_link(a.cube),
    ).add_argument("cube")
    sub = command(
        "cube-health", "set a cube's state", lambda box, a: box.slicing.set_health(a.cube, a.state)
    )
    sub.add_argument("cube")
    sub.add_argument("state", nargs="?", default="", help="default: what its hosts show")
    sub = command(
        "spoil-formation",
        "have a cube's next formation stop at a reason",
        lambda box, a: box.slicing.spoil(a.cube, a.reason),
    )
    sub.add_argument("cube")
    sub.add_argument("--reason", default="FAILED", help="default: FAILED")


def _fixed_or_present(sandbox: Sandbox) -> list[Host]:
    """Every host but those that only the autoscaler may add."""
    fleet = sandbox.fleet
    unmade = {host for supply in fleet.supplies if not supply.present for host in supply.hosts}
    return [host for host in fleet.hosts(fleet.pools.values()) if host not in unmade]


def _add_pool(sandbox: Sandbox, args: Args) -> str:
    options = PoolOptions(
        zone=args.zone,
        labels=dict(args.label),
        taints=args.taint,
        subslices=args.subslice,
        compute_class=args.compute_class,
        dra=args.dra,
    )
    if args.capacity:
        options["capacity"] = args.capacity
    if args.scale_for:
        return _add_scalable_pool(sandbox, args, options)
    if args.delay or args.node_delay or args.sold_out:
        raise SandboxError("--delay, --node-delay and --sold-out need --scale-for")
    if args.accelerator == "cpu":
        hosts = 1 if args.hosts is None else args.hosts
        pool = sandbox.fleet.add_cpu_pool(args.pool, hosts, **options)
    else:
        pool = sandbox.fleet.add_pool(
            args.pool,
            args.accelerator,
            args.topology,
            hosts=args.hosts,
            chips_per_host=args.chips_per_host,
            **options,
        )
    return f"added {pool.names[0]}" + (f" to {pool.names[-1]}" if len(pool.hosts) > 1 else "")


def _add_scalable_pool(sandbox: Sandbox, args: Args, options: PoolOptions) -> str:
    if args.accelerator == "cpu":
        raise SandboxError("only TPU pools scale from zero")
    pool = sandbox.fleet.add_scalable_pool(
        args.pool,
        args.accelerator,
        args.topology,
        method=args.scale_for,
        delay=args.delay,
        node_delay=args.node_delay,
        in_stock=not args.sold_out,
        hosts=args.hosts,
        chips_per_host=args.chips_per_host,
        **options,
    )
    return f"added {pool.name}, with 0 of {len(pool.hosts)} hosts"


def _exit_pod(sandbox: Sandbox, args: Args) -> None:
    pod = sandbox.api.within(args.namespace).get("pods", args.pod)
    sandbox.fleet.exit_pod(pod, args.code, args.message)


def _evict_pod(sandbox: Sandbox, args: Args) -> None:
    pod = sandbox.api.within(args.namespace).get("pods", args.pod)
    sandbox.fleet.evict_under_pressure(pod, args.resource, args.using)


def _label(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    return key, value


def _seconds(text: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?)([smh]?)", text)
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not a duration; try 90s, 5m or 1h")
    return float(match[1]) * {"m": 60, "h": 3600}.get(match[2], 1)
