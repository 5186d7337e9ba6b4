"""One sandbox: a real control plane, simulated hosts, and the controllers run against them."""

import contextlib
import dataclasses
import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from . import addons, gke_admission, operators, webhook
from .autoscaler import Autoscaler
from .cleanup import Baseline
from .client import Client, load
from .control_plane import ControlPlane
from .controller import Controller
from .credentials import Access
from .errors import SandboxError
from .hosts import Faults, Fleet
from .objects import Object, name_of
from .proxy import Proxy
from .slicing import Slicing
from .workspace import REPOSITORY, Workspace, program


class Sandbox:
    """Running once constructed. Close it, or use it in a `with` statement."""

    def __init__(
        self,
        *,
        jobset: bool = True,
        crds: bool = True,
        warden: bool = True,
        provisioning_api: bool = True,
        lws: bool = False,
        kuberay: bool = False,
        more_crds: Sequence[Object] = (),
    ) -> None:
        self._starts_with_provisioning_api = self._has_provisioning_api = provisioning_api
        self._controllers: list[Controller] = []
        self._proxies: list[Proxy] = []
        with contextlib.ExitStack() as teardown:
            self.workspace = teardown.enter_context(contextlib.closing(Workspace()))
            self.control_plane = plane = ControlPlane(self.workspace)
            teardown.callback(plane.api.transport.close)
            self.api = plane.api
            self.admin = plane.admin
            self.kubeconfig = plane.kubeconfig
            plane.start_etcd()
            plane.start_api_server()
            if warden:
                self.api.apply(addons.WARDEN)
                concerns, complete = gke_admission.CONCERNS, gke_admission.complete
                teardown.enter_context(webhook.serve(plane, "gke", "pods", concerns, complete))
            # The garbage collector looks for new kinds only twice a minute, so these come first.
            files = sorted(REPOSITORY.glob("crds/*.yaml")) if crds else []
            files += [addons.jobset_crd()] if jobset else []
            files += [addons.PROVISIONING_CRD] if provisioning_api else []
            from_files = [crd for file in files for crd in load(file)]
            from_files += operators.crds("lws") if lws else []
            from_files += operators.crds("kuberay") if kuberay else []
            addons.install_crds(self.api, [*from_files, *more_crds])
            plane.start_controllers()
            if jobset:
                addons.start_jobset(plane)
            if lws:
                operators.start_lws(plane)
            if kuberay:
                operators.start_kuberay(plane)
            self.fleet = Fleet(self.api, self.workspace, plane.authority)
            teardown.callback(self.fleet.close)
            self.faults = Faults(self.api, self.fleet)
            teardown.callback(self.faults.cancel)
            self.autoscaler = Autoscaler(self.api, self.fleet, self.faults)
            teardown.callback(self.autoscaler.close)
            self.slicing = Slicing(self.api, self.fleet)
            teardown.callback(self.slicing.close)
            teardown.callback(self._dismiss_clients)
            self.api.wait("serviceaccounts", "default", timeout=120)
            self._baseline = Baseline(self.api)
            self._teardown = teardown.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._teardown.close()

    def reset(self) -> None:
        """Removes controllers, proxies, pools, workloads and new cluster-scoped objects."""
        self._dismiss_clients()
        self.autoscaler.forget()
        self.faults.cancel()
        if not self.control_plane.processes["kube-apiserver"].running:
            self.control_plane.start_api_server()
        self.slicing.forget()
        self.fleet.forget_pools()
        self._baseline.restore()
        if self._has_provisioning_api != self._starts_with_provisioning_api:
            self.set_provisioning_api(self._starts_with_provisioning_api)
        if failures := self.failures():
            raise SandboxError("\n".join(failures))

    def failures(self) -> list[str]:
        """What went wrong in the sandbox itself."""
        return self.control_plane.failures() + self.fleet.kubelet.take_errors()

    def keep(self, kind: str, name: str) -> None:
        """Spares a cluster-scoped object from `reset`."""
        self._baseline.keep(kind, name)

    def install_jobset(self) -> None:
        """For a sandbox that started without it."""
        addons.install_crds(self.api, addons.jobset_crd())
        addons.start_jobset(self.control_plane)
        self.keep("mutatingwebhookconfigurations", "jobset")
        self.keep("validatingwebhookconfigurations", "jobset")

    def set_provisioning_api(self, installed: bool) -> None:
        """Installs or removes the ProvisioningRequest CRD, until the next `reset`."""
        self._has_provisioning_api = installed
        (addons.install_crds if installed else addons.remove_crds)(
            self.api, addons.PROVISIONING_CRD
        )

    def create_namespace(self, name: str = "", labels: Mapping[str, str] | None = None) -> Client:
        """Returns a client in it, once pods can be created. Without a name it gets a fresh one."""
        naming = {"name": name} if name else {"generateName": "test-"}
        metadata = {**naming, "labels": dict(labels or {})}
        if name and self._terminating(name):
            self.api.wait_gone("namespaces", name, timeout=60)
        created = self.api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
        api = self.api.within(name_of(created))
        api.wait("serviceaccounts", "default")
        return api

    def user(self, name: str, group: str = "sandbox") -> Access:
        """A client certificate, with no rights until a role is bound to that user or group."""
        pair = self.control_plane.authority.issue(name, group)
        return dataclasses.replace(self.admin, identity=pair)

    def service_account(self, namespace: str, name: str, seconds: int = 3600) -> Access:
        """A token of that ServiceAccount, which is created if need be."""
        api = self.api.within(namespace)
        api.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}})
        path = api.transport.resource("serviceaccounts").path(namespace, name, "token")
        reply = api.transport.send("POST", path, {"spec": {"expirationSeconds": seconds}})
        return dataclasses.replace(self.admin, identity=reply.json()["status"]["token"])

    def write_kubeconfig(
        self, access: Access | None = None, *, namespace: str = "default", via: Proxy | None = None
    ) -> Path:
        access = access or self.admin
        if via:
            access = dataclasses.replace(access, port=via.port)
        return access.write_kubeconfig(self.workspace.new_folder("user") / "kubeconfig", namespace)

    def proxy(self) -> Proxy:
        """A new proxy in front of the API server."""
        self._proxies.append(Proxy(self.admin.port))
        return self._proxies[-1]

    def controller(
        self,
        *flags: str,
        kubeconfig: Path | None = None,
        env: Mapping[str, str] | None = None,
        binary: Path | None = None,
    ) -> Controller:
        """A new replica, not yet started."""
        replica = Controller(
            self.workspace, kubeconfig or self.kubeconfig, flags, env=env, binary=binary
        )
        self._controllers.append(replica)
        return replica

    def kubectl(
        self, *arguments: str, stdin: str = "", check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        own = {"KUBECONFIG": self.kubeconfig, "KUBECACHEDIR": self.workspace.folder / "kubectl"}
        result = subprocess.run(
            [program("kubectl"), *arguments],
            input=stdin,
            env=os.environ | own,
            capture_output=True,
            text=True,
            timeout=60,
        )
        if check and result.returncode != 0:
            raise SandboxError(f"kubectl {' '.join(arguments)}: {result.stderr.strip()}")
        return result

    def _terminating(self, namespace: str) -> bool:
        existing = self.api.find("namespaces", namespace)
        return existing is not None and "deletionTimestamp" in existing["metadata"]

    def _dismiss_clients(self) -> None:
        while self._controllers:
            self._controllers.pop().kill()
        while self._proxies:
            self._proxies.pop().close()
