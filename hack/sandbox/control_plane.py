"""Real etcd, kube-apiserver, kube-controller-manager and kube-scheduler, on loopback."""

import secrets
import shutil
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .client import Client
from .credentials import Access, Authority
from .errors import ApiError
from .workspace import LOOPBACK, Process, Workspace, free_port, program

# The node lifecycle controller runs only on request: the simulator plays its part, so that
# thousands of hosts need no heartbeats and a test need not wait 50 seconds for a host to be missed.
_CONTROLLERS = [
    "clusterrole-aggregation-controller",
    "cronjob-controller",
    "daemonset-controller",  # also builds the index of pods by node that taint eviction reads
    "deployment-controller",
    "disruption-controller",
    "garbage-collector-controller",
    "job-controller",
    "namespace-controller",
    "pod-garbage-collector-controller",
    "replicaset-controller",
    "resourcequota-controller",
    "serviceaccount-controller",
    "statefulset-controller",
    "taint-eviction-controller",
    "ttl-after-finished-controller",
]


class ControlPlane:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._etcd_url = f"http://{LOOPBACK}:{free_port()}"
        self._etcd_data = workspace.folder / "etcd"
        self.processes: dict[str, Process] = {}
        self._flags: dict[str, tuple[str | Path, ...]] = {}
        self.authority = Authority(workspace.new_folder("pki"))
        self.admin = Access(free_port(), self.authority.certificate, secrets.token_hex(16))
        self.kubeconfig = self.admin.write_kubeconfig(workspace.folder / "kubeconfig")
        self.api = Client(self.admin)
        self._signing_key = self.authority.issue("service-accounts").key
        self._tokens = workspace.folder / "tokens.csv"
        self._tokens.write_text(f"{self.admin.identity},admin,admin,system:masters\n")

    def start_etcd(self) -> None:
        peer_url = f"http://{LOOPBACK}:{free_port()}"
        self.run(
            "etcd",
            f"--data-dir={self._etcd_data}",
            f"--listen-client-urls={self._etcd_url}",
            f"--advertise-client-urls={self._etcd_url}",
            f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
            f"--quota-backend-bytes={8 << 30}",
            # A lone member elects itself after this long.
            "--heartbeat-interval=20",
            "--election-timeout=100",
        )

    def start_api_server(self) -> None:
        server = self.authority.server
        process = self.run(
            "kube-apiserver",
            f"--etcd-servers={self._etcd_url}",
            f"--bind-address={LOOPBACK}",
            f"--advertise-address={LOOPBACK}",
            "--endpoint-reconciler-type=none",
            f"--secure-port={self.admin.port}",
            "--permit-address-sharing",
            f"--tls-cert-file={server.certificate}",
            f"--tls-private-key-file={server.key}",
            f"--client-ca-file={self.authority.certificate}",
            f"--token-auth-file={self._tokens}",
            "--authorization-mode=RBAC",
            f"--service-account-issuer={self.admin.url}",
            f"--service-account-key-file={self._signing_key}",
            f"--service-account-signing-key-file={self._signing_key}",
            "--service-cluster-ip-range=10.96.0.0/16",
            f"--kubelet-certificate-authority={self.authority.certificate}",
            f"--kubelet-client-certificate={server.certificate}",
            f"--kubelet-client-key={server.key}",
            "--kubelet-preferred-address-types=InternalIP",
            "--feature-gates=MutatingAdmissionPolicy=true",
            "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
            "--allow-privileged",
            "--delete-collection-workers=8",
            # Its not-ready taint is the node lifecycle controller's to remove.
            "--disable-admission-plugins=TaintNodesByCondition",
            "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
        )
        process.wait_ready(self._api_server_ready, "kube-apiserver")

    def stop_api_server(self) -> None:
        self.processes["kube-apiserver"].kill()

    def restart_api_server(self) -> None:
        self.stop_api_server()
        self.start_api_server()

    @contextmanager
    def frozen(self, program: str) -> Iterator[None]:
        self.processes[program].signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.processes[program].signal(signal.SIGCONT)

    def save_snapshot(self) -> Path:
        snapshot = self._workspace.new_folder("snapshot")
        with self.frozen("etcd"):
            shutil.copytree(self._etcd_data, snapshot, dirs_exist_ok=True)
        return snapshot

    def restore_snapshot(self, snapshot: Path) -> None:
        """Revisions go back with the data. Every program of the control plane starts afresh."""
        for process in self.processes.values():
            process.kill()
        shutil.rmtree(self._etcd_data)
        shutil.copytree(snapshot, self._etcd_data)
        for name, flags in list(self._flags.items()):
            process = self.run(name, *flags)
            if name == "kube-apiserver":
                process.wait_ready(self._api_server_ready, name)

    def start_controllers(self) -> None:
        common = [
            f"--kubeconfig={self.kubeconfig}",
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=500",
            "--kube-api-burst=1000",
        ]
        self.run("kube-controller-manager", *common, f"--controllers={','.join(_CONTROLLERS)}")
        self.run("kube-scheduler", *common)

    def start_node_lifecycle_controller(self) -> Process:
        """The caller ends it."""
        flags = ["--leader-elect=false", "--secure-port=0", f"--kubeconfig={self.kubeconfig}"]
        return self._workspace.spawn(
            [program("kube-controller-manager"), *flags, "--controllers=node-lifecycle-controller"],
            self._workspace.folder / "node-lifecycle-controller.log",
            env={"HOME": str(self._workspace.folder)},
        )

    def run(self, name: str, *flags: str | Path) -> Process:
        log = self._workspace.folder / f"{name}.log"
        # A bare environment keeps the user's proxy and ETCD_* settings out.
        env = {"HOME": str(self._workspace.folder), "TMPDIR": str(self._workspace.folder)}
        self._flags[name] = flags
        self.processes[name] = self._workspace.spawn([program(name), *flags], log, env=env)
        return self.processes[name]

    def failures(self) -> list[str]:
        return [
            f"{name} exited with status {process.returncode}:\n{process.tail()}"
            for name, process in self.processes.items()
            if not process.running
        ]

    def _api_server_ready(self) -> bool:
        self.processes["etcd"].expect_running("etcd")
        try:
            self.api.transport.send("GET", "/readyz")
        except ApiError:
            return False
        return True
