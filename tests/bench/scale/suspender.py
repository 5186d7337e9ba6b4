"""A webhook that suspends a namespace's JobSets, so that they get Jobs but no pods."""

import contextlib
import json
import ssl
import threading
from base64 import b64encode
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from sandbox import Sandbox
from sandbox.credentials import encoded
from sandbox.workspace import LOOPBACK

_PATCH = json.dumps([{"op": "add", "path": "/spec/suspend", "value": True}])


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        review["response"] = {
            "uid": review.pop("request")["uid"],
            "allowed": True,
            "patchType": "JSONPatch",
            "patch": b64encode(_PATCH.encode()).decode(),
        }
        body = json.dumps(review).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


@contextlib.contextmanager
def jobsets_suspended(sandbox: Sandbox, namespace: str) -> Iterator[None]:
    authority = sandbox.control_plane.authority
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(authority.server.certificate, authority.server.key)
    with ThreadingHTTPServer((LOOPBACK, 0), _Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        rule = {"apiGroups": ["jobset.x-k8s.io"], "apiVersions": ["*"], "resources": ["jobsets"]}
        webhook = {
            "name": "suspend.bench.slicegate.dev",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "clientConfig": {
                "url": f"https://{LOOPBACK}:{server.server_port}",
                "caBundle": encoded(authority.certificate),
            },
            "rules": [rule | {"operations": ["CREATE"]}],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
            "matchConditions": [{"name": "for-real", "expression": "!request.dryRun"}],
        }
        try:
            sandbox.api.create(
                {
                    "apiVersion": "admissionregistration.k8s.io/v1",
                    "kind": "MutatingWebhookConfiguration",
                    "metadata": {"name": "suspend"},
                    "webhooks": [webhook],
                }
            )
            yield
        finally:
            server.shutdown()
