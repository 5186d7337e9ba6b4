"""The kubelet's log endpoint, which the API server calls for `kubectl logs`."""

import contextlib
import select
import socket
import ssl
import threading
from collections.abc import Callable, Iterator
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from ..credentials import Authority
from ..workspace import LOOPBACK
from .container_log import Line
from .pod import Pod
from .runs import Run


class LogServer(ThreadingHTTPServer):
    request_queue_size = 128
    follow_pause = 0.05

    def __init__(self, authority: Authority, find_pod: Callable[[str, str], Pod | None]) -> None:
        super().__init__((LOOPBACK, 0), _Handler)
        self.find_pod = find_pod
        self._tls = ssl.create_default_context(
            ssl.Purpose.CLIENT_AUTH, cafile=authority.certificate
        )
        self._tls.load_cert_chain(authority.server.certificate, authority.server.key)
        self._tls.verify_mode = ssl.CERT_REQUIRED
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def finish_request(self, request: object, client_address: tuple[str, int]) -> None:
        assert isinstance(request, socket.socket)
        with contextlib.suppress(OSError), self._tls.wrap_socket(request, server_side=True) as tls:
            super().finish_request(tls, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: LogServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        match url.path.split("/"):
            case ["", "containerLogs", namespace, pod_name, name]:
                pod = self.server.find_pod(namespace, pod_name)
            case _:
                return self._reply(404, "the sandbox's hosts serve only logs")
        if not pod:
            return self._reply(404, f'pod "{pod_name}" does not exist')
        if not pod.host.reachable:
            return self._reply(503, f"host {pod.host.name} does not answer")
        container = next(c for c in pod.containers if c.name == name)
        run = container.previous if query.get("previous") == "true" else container.run
        if not run:
            return self._reply(400, f'container "{name}" in pod "{pod_name}" is waiting to start')
        return self._stream(self._read(run, query))

    def log_message(self, format: str, *args: object) -> None:
        """Requests are not logged."""

    def _read(self, run: Run, query: dict[str, str]) -> Iterator[bytes]:
        since = (
            datetime.fromisoformat(query["sinceTime"]).timestamp() if "sinceTime" in query else 0
        )
        stamps = query.get("timestamps") == "true"

        def render(lines: list[Line]) -> bytes:
            chosen = (line for line in lines if line.written_ns >= since * 1e9)
            return b"".join(line.stamped() if stamps else line.text for line in chosen)

        following, rotations = query.get("follow") == "true", run.log.rotations
        lines = run.log.lines(is_complete=not following or run.exit is not None)
        read = len(lines)
        yield render(lines[max(0, read - int(query.get("tailLines", read))) :])
        while following:
            following = run.exit is None and not self._hangs_up_within(self.server.follow_pause)
            # Some kubelets stay with the old file, so the stream is open and brings nothing.
            if rotations == run.log.rotations:
                lines = run.log.lines(read, is_complete=not following)
                read += len(lines)
                yield render(lines)

    def _hangs_up_within(self, seconds: float) -> bool:
        poller = select.poll()
        poller.register(self.connection, select.POLLIN)
        return bool(poller.poll(seconds * 1000))

    def _reply(self, code: int, text: str) -> None:
        self._stream(iter([text.encode()]), code)

    def _stream(self, chunks: Iterator[bytes], code: int = 200) -> None:
        self.send_response(code)
        self.send_header("Content-Type", "text/plain")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for chunk in filter(None, chunks):
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")
