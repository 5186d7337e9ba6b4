"""An admission webhook on loopback, answered by a Python function."""

import contextlib
import json
import ssl
import threading
from base64 import b64encode
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .control_plane import ControlPlane
from .credentials import encoded
from .objects import Object
from .workspace import LOOPBACK

# Gets an object that is being created, may take its time, and returns a JSON patch.
Review = Callable[[Object], list[Object]]


def _handler(review: Review) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_POST(self) -> None:
            message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            request = message.pop("request")
            message["response"] = {
                "uid": request["uid"],
                "allowed": True,
                "patchType": "JSONPatch",
                "patch": b64encode(json.dumps(review(request["object"])).encode()).decode(),
            }
            body = json.dumps(message).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    return Handler


@contextlib.contextmanager
def serve(
    plane: ControlPlane, name: str, resource: str, condition: str, review: Review
) -> Iterator[None]:
    """Passes each such object that is created, and meets the CEL condition, to `review`."""
    authority = plane.authority
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(authority.server.certificate, authority.server.key)
    with ThreadingHTTPServer((LOOPBACK, 0), _handler(review)) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        rule = {"apiGroups": ["*"], "apiVersions": ["*"], "resources": [resource]}
        hook = {
            "name": "sandbox.slicegate.dev",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "timeoutSeconds": 30,
            "clientConfig": {
                "url": f"https://{LOOPBACK}:{server.server_port}",
                "caBundle": encoded(authority.certificate),
            },
            "rules": [rule | {"operations": ["CREATE"]}],
            "matchConditions": [{"name": "chosen", "expression": condition}],
        }
        configuration = {
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "MutatingWebhookConfiguration",
            "metadata": {"name": name},
            "webhooks": [hook],
        }
        try:
            plane.api.create(configuration)
            yield
        finally:
            server.shutdown()


def webhook(
    plane: ControlPlane, namespace: str, resource: str, review: Review
) -> contextlib.AbstractContextManager[None]:
    """For the objects of one namespace, dry runs apart."""
    condition = f"request.namespace == '{namespace}' && !request.dryRun"
    return serve(plane, f"{namespace}-{resource}", resource, condition, review)
