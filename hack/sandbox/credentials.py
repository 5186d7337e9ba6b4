"""The sandbox's certificate authority, and the kubeconfigs that it backs."""

import base64
import ssl
import tempfile
from dataclasses import dataclass
from pathlib import Path

import trustme
import yaml

from .workspace import LOOPBACK


@dataclass(frozen=True)
class KeyPair:
    certificate: Path
    key: Path


@dataclass(frozen=True)
class Access:
    """Where the API server is, and who is calling."""

    port: int
    authority: Path
    identity: KeyPair | str  # a client certificate or a bearer token

    @property
    def url(self) -> str:
        return f"https://{LOOPBACK}:{self.port}"

    def tls_context(self) -> ssl.SSLContext:
        context = ssl.create_default_context(cafile=self.authority)
        if isinstance(self.identity, KeyPair):
            context.load_cert_chain(self.identity.certificate, self.identity.key)
        return context

    def write_kubeconfig(self, path: Path, namespace: str = "default") -> Path:
        if isinstance(self.identity, KeyPair):
            user = {
                "client-certificate-data": encoded(self.identity.certificate),
                "client-key-data": encoded(self.identity.key),
            }
        else:
            user = {"token": self.identity}
        cluster = {"server": self.url, "certificate-authority-data": encoded(self.authority)}
        context = {"cluster": "sandbox", "user": "sandbox", "namespace": namespace}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": "sandbox", "user": user}],
            "contexts": [{"name": "sandbox", "context": context}],
            "current-context": "sandbox",
        }
        path.touch(mode=0o600)
        path.write_text(yaml.safe_dump(config))
        return path


def encoded(path: Path) -> str:
    return base64.b64encode(path.read_bytes()).decode()


class Authority:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._ca = trustme.CA(organization_name="Slicegate sandbox")
        self.certificate = folder / "ca.crt"
        self._ca.cert_pem.write_to_path(self.certificate)
        self.server = self.issue("loopback")

    def issue(self, user: str, group: str = "sandbox") -> KeyPair:
        """Good for serving on loopback, and for calling as that user."""
        leaf = self._ca.issue_cert(LOOPBACK, "localhost", common_name=user, organization_name=group)
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        pair = KeyPair(folder / "tls.crt", folder / "tls.key")
        leaf.cert_chain_pems[0].write_to_path(pair.certificate)
        leaf.private_key_pem.write_to_path(pair.key)
        return pair
