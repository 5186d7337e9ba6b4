"""Fills a cluster by copying one stored object within etcd, far faster than the API would."""

import json
import re
import uuid
from base64 import b64decode, b64encode
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import urllib3

from sandbox import ApiError, Object, Sandbox, SandboxError, name_of, wait_until

from .bulky import POOL_MARK, SERIAL_MARK, SLICE_HOSTS

_FOLDERS = {"Node": "minions", "Pod": "pods"}
_COPIES_AT_ONCE = 64  # etcd takes 128 operations and 1.5 MiB in a transaction
_TIMEOUT = 300.0


class Mould:
    """Takes the place of an object, which it deletes. Making copies needs no other manager."""

    def __init__(self, sandbox: Sandbox, original: Object) -> None:
        self.json_bytes = len(json.dumps(original, separators=(",", ":")))
        self._transport = sandbox.api.transport
        self._etcd = urllib3.connection_from_url(_etcd_url(sandbox), maxsize=2, timeout=_TIMEOUT)
        self._uid: str = original["metadata"]["uid"]
        kind, namespace = original["kind"], original["metadata"].get("namespace")
        self._path = self._transport.resource(kind).path(namespace, name_of(original))
        parts = ["/registry", _FOLDERS[kind], namespace, name_of(original)]
        self._key = "/".join(filter(None, parts)).encode()
        found = self._ask("range", {"key": b64encode(self._key).decode()})
        self._stored = b64decode(found["kvs"][0]["value"])
        sandbox.api.delete(kind, original, grace=0)

    def cast(
        self, serials: range, host_of: Callable[[int], int] = int, *, watched: bool = False
    ) -> None:
        """Returns once the API server's cache has them. `host_of` places a pod.

        The copies of one transaction share a version, so a watch that resumed among them would
        miss the rest. Those that are `watched` get one each.
        """
        at_once = 1 if watched else _COPIES_AT_ONCE

        def put(first: int) -> None:
            batch = serials[first : first + at_once]
            self._ask("txn", {"success": [self._copy(serial, host_of(serial)) for serial in batch]})

        if serials:
            *others, last = range(0, len(serials), at_once)
            with ThreadPoolExecutor(2) as threads:
                list(threads.map(put, others))
            put(last)
            path = _stamp(self._path.encode(), serials[-1], host_of(serials[-1])).decode()
            wait_until(lambda: self._is_cached(path), f"{path} to be served", _TIMEOUT)

    def _copy(self, serial: int, host: int) -> Object:
        stored = self._stored.replace(self._uid.encode(), str(uuid.uuid4()).encode())
        key, value = (
            b64encode(_stamp(part, serial, host)).decode() for part in (self._key, stored)
        )
        return {"requestPut": {"key": key, "value": value}}

    def _is_cached(self, path: str) -> bool:
        try:
            self._transport.send("GET", path, query={"resourceVersion": "0"})
        except ApiError:
            return False
        return True

    def _ask(self, verb: str, body: Object) -> Object:
        reply = self._etcd.request("POST", f"/v3/kv/{verb}", json=body)
        if reply.status != 200:
            raise SandboxError(f"etcd refused a {verb}: {reply.data!r}")
        return dict(reply.json())


def _stamp(data: bytes, serial: int, host: int) -> bytes:
    """Keeps every length as it is, so the protobuf stays whole."""
    pool = f"{host // SLICE_HOSTS:0{len(POOL_MARK)}}"
    for mark, number in (
        (f"{POOL_MARK}-{SERIAL_MARK}", f"{pool}-{host:0{len(SERIAL_MARK)}}"),
        (POOL_MARK, pool),
        (SERIAL_MARK, f"{serial:0{len(SERIAL_MARK)}}"),
    ):
        data = data.replace(mark.encode(), number.encode())
    return data


def _etcd_url(sandbox: Sandbox) -> str:
    flags = Path(f"/proc/{sandbox.control_plane.processes['etcd'].pid}/cmdline").read_text()
    return str(re.findall(r"--listen-client-urls=([^\0]+)", flags)[0])
