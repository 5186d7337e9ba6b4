"""Runs Kueue's manager outside a pod, with its CRDs and webhooks."""

import os
from pathlib import Path

import yaml

from sandbox import ApiError, Client, Object, Sandbox, SandboxError, load
from sandbox.addons import redirect_webhook
from sandbox.workspace import LOOPBACK, Process, cache_folder, free_port

# Kueue reads its certificate from a fixed folder. Only its own mount namespace sees this /etc.
_WITH_CERTIFICATE = """
set -e
mount -t tmpfs tmpfs /etc
mkdir -p /etc/kueue/metrics
ln -s "$1" /etc/kueue/metrics/certs
shift
exec "$@"
"""
# The webhooks of the other integrations, for pods and Jobs too, would only slow it down.
_WEBHOOK_GROUPS = {"kueue.x-k8s.io", "jobset.x-k8s.io"}
_SERVING = ["pod", "deployment", "leaderworkerset.x-k8s.io/leaderworkerset"]
_SERVED = {"pods", "deployments", "leaderworkersets"}
_CONCURRENT_KINDS = ["JobSet.jobset.x-k8s.io", "Pod", "Workload.kueue.x-k8s.io"]


def crds() -> list[Object]:
    """As upstream generates them: without the conversion webhook, which would slow it down."""
    return [crd for file in sorted(_home().glob("crds/*.yaml")) for crd in load(file)]


def start(sandbox: Sandbox, namespace: str, kubeconfig: Path, serves: bool) -> Process:
    authority = sandbox.control_plane.authority
    certificates = authority.server.key.parent
    port = free_port()
    folder = sandbox.workspace.new_folder("kueue")
    config = folder / "config.yaml"
    config.write_text(yaml.safe_dump(_settings(namespace, port, certificates, serves)))
    manager: list[str | Path] = [
        _home() / "kueue",
        f"--config={config}",
        f"--kubeconfig={kubeconfig}",
        "--zap-log-level=info",
    ]
    process = sandbox.workspace.spawn(
        ["unshare", "-rm", "sh", "-c", _WITH_CERTIFICATE, "sh", certificates, *manager],
        folder / "log",
        env={"HOME": str(folder), "TMPDIR": str(folder), "PATH": os.environ["PATH"]},
    )
    for configuration in load(_home() / "webhooks.yaml"):
        configuration["metadata"]["name"] = "kueue"
        configuration["webhooks"] = [w for w in configuration["webhooks"] if _is_needed(w, serves)]
        for webhook in configuration["webhooks"]:
            redirect_webhook(webhook, port, authority.certificate)
        sandbox.api.apply(configuration)
    process.wait_ready(lambda: _webhook_answers(sandbox.api), "Kueue")
    return process


def _home() -> Path:
    home = cache_folder() / "kueue"
    if not (home / "go.mod").exists():
        raise SandboxError(f"Kueue is not in {home}: run hack/setup kueue")
    return home


def _settings(namespace: str, webhook_port: int, certificates: Path, serves: bool) -> Object:
    return {
        "apiVersion": "config.kueue.x-k8s.io/v1beta2",
        "kind": "Configuration",
        "namespace": namespace,
        "leaderElection": {"leaderElect": True, "resourceNamespace": namespace},
        "clientConnection": {"qps": 500, "burst": 1000},
        "controller": {"groupKindConcurrency": dict.fromkeys(_CONCURRENT_KINDS, 5)},
        "integrations": {"frameworks": ["jobset.x-k8s.io/jobset", *(_SERVING if serves else [])]},
        "internalCertManagement": {"enable": False},
        # The webhooks are its only listener.
        "webhook": {"host": LOOPBACK, "port": webhook_port, "certDir": str(certificates)},
        "metrics": {"bindAddress": "0"},
        "health": {"healthProbeBindAddress": "0"},
        "featureGates": {"VisibilityOnDemand": False},
    }


def _is_needed(webhook: Object, serves: bool) -> bool:
    rule = webhook["rules"][0]
    return rule["apiGroups"][0] in _WEBHOOK_GROUPS or (serves and rule["resources"][0] in _SERVED)


def _webhook_answers(api: Client) -> bool:
    probe = {
        "apiVersion": "kueue.x-k8s.io/v1beta2",
        "kind": "ResourceFlavor",
        "metadata": {"name": "probe"},
    }
    try:
        return "finalizers" in api.create(probe, dry_run=True)["metadata"]
    except ApiError:
        return False
