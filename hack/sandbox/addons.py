"""What a cluster needs beside its control plane: CRDs, upstream JobSet and GKE's Warden."""

import os
from pathlib import Path

import yaml

from .client import Client, Manifest, load
from .control_plane import ControlPlane
from .credentials import encoded
from .errors import ApiError
from .objects import Object, is_true, name_of
from .waiting import wait_until
from .workspace import LOOPBACK, cache_folder, free_port, program

WARDEN = Path(__file__).with_name("warden.yaml")
PROVISIONING_CRD = Path(__file__).with_name("provisioning.yaml")

_PROBE_JOBSET = """
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: probe}
spec:
  replicatedJobs:
  - {name: probe, template: {spec: {template: {spec: {containers: [{name: c, image: c}]}}}}}
"""


def install_crds(api: Client, manifest: Manifest) -> None:
    """Returns once the kinds are established and discovery lists them."""
    crds = api.apply(manifest)
    for crd in crds:
        api.wait("crds", crd, lambda crd: is_true(crd, "Established"), "to be established")
    wanted = set(map(name_of, crds))
    wait_until(lambda: wanted <= _served(api), f"discovery of {sorted(wanted)}")


def remove_crds(api: Client, manifest: Manifest) -> None:
    """Returns once the kinds and their objects are gone."""
    names = set(map(name_of, load(manifest)))
    for name in names:
        api.delete("crds", name)
        api.wait_gone("crds", name)
    wait_until(lambda: names.isdisjoint(_served(api)), f"discovery to forget {sorted(names)}")


def jobset_program() -> str:
    """SANDBOX_JOBSET=oldest picks the oldest version that Slicegate supports."""
    version = os.environ.get("SANDBOX_JOBSET")
    return f"jobset-{version}" if version else "jobset"


def jobset_crd() -> Path:
    program(jobset_program())
    return cache_folder() / jobset_program() / "crd.yaml"


def start_jobset(plane: ControlPlane) -> None:
    """Starts the controller and its webhooks. Its CRD must be installed."""
    port = free_port()
    settings = {
        "apiVersion": "config.jobset.x-k8s.io/v1alpha1",
        "kind": "Configuration",
        "leaderElection": {"leaderElect": False},
        "internalCertManagement": {"enable": False},
        "webhook": {
            "host": LOOPBACK,
            "port": port,
            "certDir": str(plane.authority.server.key.parent),
        },
        "metrics": {"bindAddress": "0"},
        "health": {"healthProbeBindAddress": "0"},
        "clientConnection": {"qps": 500, "burst": 1000},
    }
    config = plane.kubeconfig.with_name("jobset.yaml")
    config.write_text(yaml.safe_dump(settings))
    process = plane.run(
        jobset_program(),
        f"--config={config}",
        f"--kubeconfig={plane.kubeconfig}",
        "--zap-log-level=info",
    )
    for configuration in load(jobset_crd().with_name("webhooks.yaml")):
        configuration["metadata"]["name"] = "jobset"
        for webhook in configuration["webhooks"]:
            label = "jobset.sigs.k8s.io/jobset-name"
            redirect_webhook(webhook, port, plane.authority.certificate, pods_with=label)
        plane.api.apply(configuration)
    process.wait_ready(lambda: _webhook_answers(plane.api), "the JobSet controller")


def redirect_webhook(webhook: Object, port: int, authority: Path, pods_with: str = "") -> None:
    path = webhook["clientConfig"]["service"]["path"]
    url = f"https://{LOOPBACK}:{port}{path}"
    webhook["clientConfig"] = {"url": url, "caBundle": encoded(authority)}
    if webhook["rules"][0]["resources"] == ["pods"] and pods_with:
        # As in the release manifests, pods without that label do not pass through it.
        only_its_own = {"key": pods_with, "operator": "Exists"}
        webhook["objectSelector"] = {"matchExpressions": [only_its_own]}


def _served(api: Client) -> set[str]:
    return {f"{resource.plural}.{resource.group}" for resource in api.transport.discover()}


def _webhook_answers(api: Client) -> bool:
    try:
        return "successPolicy" in api.create(load(_PROBE_JOBSET)[0], dry_run=True)["spec"]
    except ApiError:
        return False
