"""LeaderWorkerSet and KubeRay, which a sandbox runs only if it is asked to."""

import yaml

from .addons import redirect_webhook
from .client import Client, load
from .control_plane import ControlPlane
from .errors import ApiError, SandboxError
from .objects import Object
from .workspace import LOOPBACK, cache_folder, free_port

_PROBE_SET = """
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata: {name: probe}
spec: {leaderWorkerTemplate: {workerTemplate: {spec: {containers: [{name: c, image: c}]}}}}
"""


def crds(name: str) -> list[Object]:
    """Of `lws` or `kuberay`."""
    files = sorted(cache_folder().glob(f"{name}/crds/*.yaml"))
    if not files:
        raise SandboxError(f"{name} is not in {cache_folder()}: run hack/setup groups")
    return [crd for file in files for crd in load(file)]


def start_lws(plane: ControlPlane) -> None:
    """Starts the controller, with webhook configurations named `lws`."""
    port = free_port()
    certificates = str(plane.authority.server.key.parent)
    settings = {
        "apiVersion": "config.lws.x-k8s.io/v1alpha1",
        "kind": "Configuration",
        "leaderElection": {"leaderElect": False},
        "internalCertManagement": {"enable": False},
        "webhook": {"host": LOOPBACK, "port": port, "certDir": certificates},
        "metrics": {"bindAddress": "0"},
        "health": {"healthProbeBindAddress": "0"},
    }
    config = plane.kubeconfig.with_name("lws.yaml")
    config.write_text(yaml.safe_dump(settings))
    process = plane.run(
        "lws", f"--config={config}", f"--kubeconfig={plane.kubeconfig}", "--zap-log-level=info"
    )
    for configuration in load(cache_folder() / "lws" / "webhooks.yaml"):
        configuration["metadata"]["name"] = "lws"
        for webhook in configuration["webhooks"]:
            label = "leaderworkerset.sigs.k8s.io/name"
            redirect_webhook(webhook, port, plane.authority.certificate, pods_with=label)
        plane.api.apply(configuration)
    process.wait_ready(lambda: _webhook_answers(plane.api), "the LeaderWorkerSet controller")


def start_kuberay(plane: ControlPlane) -> None:
    """It asks for Ray's dashboards through the API server, so that it looks up no name."""
    plane.run(
        "kuberay",
        f"--kubeconfig={plane.kubeconfig}",
        "--enable-leader-election=false",
        "--metrics-addr=0",
        "--health-probe-bind-address=0",
        "--use-kubernetes-proxy",
        "--qps=500",
        "--burst=1000",
    )


def _webhook_answers(api: Client) -> bool:
    try:
        return "networkConfig" in api.create(load(_PROBE_SET)[0], dry_run=True)["spec"]
    except ApiError:
        return False
