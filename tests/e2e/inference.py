"""A model server that really answers, and a client that picks pods as an InferencePool does."""

import collections
import contextlib
import threading
import time

import urllib3

from sandbox import is_true, name_of, wait_until

PORT = 8000
# As a model server does, it answers for a while after SIGTERM.
PROGRAM = f"""
import http.server, os, signal, socketserver, threading

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()

socketserver.TCPServer.allow_reuse_address = True
server = socketserver.TCPServer((os.environ["POD_IP"], {PORT}), Handler)
signal.signal(signal.SIGTERM, lambda *_: threading.Timer(1.5, os._exit, [0]).start())
server.serve_forever()
"""


def serve(template):
    address = {"name": "POD_IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}
    template["spec"]["containers"][0] |= {
        "command": ["python", "-c", PROGRAM],
        "env": [address],
        "readinessProbe": {"tcpSocket": {"port": PORT}},
    }
    return template


class Client(contextlib.AbstractContextManager):
    """Sends requests, in turn, to the selected pods that are ready and not being deleted."""

    def __init__(self, api, selector):
        self.failures = []
        self.answers = collections.Counter()  # by the pod's UID
        self._endpoints = {}
        self._stopped = threading.Event()
        self._watch = api.watch("pods", self._observe, selector)
        wait_until(lambda: self._endpoints, "a ready pod")
        self._thread = threading.Thread(target=self._send)
        self._thread.start()

    def __exit__(self, *_):
        self._stopped.set()
        self._thread.join()
        self._watch.close()

    def expect_answers_from(self, pods):
        __tracebackhide__ = True
        wait_until(lambda: all(self.answers[pod["metadata"]["uid"]] for pod in pods), "answers")
        assert not self.failures

    def _observe(self, event):
        pod = event.object
        leaves = event.type == "DELETED" or "deletionTimestamp" in pod["metadata"]
        if is_true(pod, "Ready") and not leaves:
            self._endpoints[pod["metadata"]["uid"]] = pod
        else:
            self._endpoints.pop(pod["metadata"]["uid"], None)

    def _send(self):
        with urllib3.PoolManager(retries=False, timeout=10) as http:
            turn = 0
            while not self._stopped.is_set():
                endpoints = list(self._endpoints.copy().values())
                turn += 1
                if not endpoints:
                    self.failures.append("no pod is ready")
                else:
                    self._request(http, endpoints[turn % len(endpoints)])
                time.sleep(0.01)

    def _request(self, http, pod):
        try:
            http.request("GET", f"http://{pod['status']['podIP']}:{PORT}/")
            self.answers[pod["metadata"]["uid"]] += 1
        except urllib3.exceptions.HTTPError as error:
            self.failures.append(f"{name_of(pod)}: {error}")
