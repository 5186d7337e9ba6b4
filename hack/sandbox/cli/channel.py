"""Carries a command line to a running sandbox, and its answer back.

The socket is abstract, so it leaves no file. It has no permissions either, so each end checks
that the other belongs to the same user.
"""

import contextlib
import json
import os
import socket
import struct
from collections.abc import Callable

from ..errors import SandboxError

_PEER_CREDENTIALS = struct.Struct("iII")
_REQUEST_TIMEOUT = 5.0


def listen(name: str) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    try:
        listener.bind(_address(name))
    except OSError:
        listener.close()
        raise SandboxError(
            f"a sandbox called {name!r} is running already; stop it, or give this one a --name"
        ) from None
    listener.listen()
    return listener


def answer(connection: socket.socket, execute: Callable[[list[str]], str]) -> None:
    with connection, contextlib.suppress(OSError, json.JSONDecodeError):
        if not _same_user(connection):
            return
        connection.settimeout(_REQUEST_TIMEOUT)
        argv = json.loads(_read_line(connection))
        try:
            reply = {"output": execute(argv)}
        except SandboxError as error:
            reply = {"error": str(error)}
        connection.sendall(json.dumps(reply).encode() + b"\n")


def ask(name: str, argv: list[str]) -> str:
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect(_address(name))
            if not _same_user(connection):
                raise SandboxError(f"the sandbox called {name!r} is another user's")
            connection.sendall(json.dumps(argv).encode() + b"\n")
            reply = json.loads(_read_line(connection))
        except (OSError, json.JSONDecodeError):
            raise SandboxError(
                f"no sandbox called {name!r} is running; start one with `make sandbox`"
            ) from None
    if "error" in reply:
        raise SandboxError(reply["error"])
    return str(reply["output"])


def _address(name: str) -> str:
    return f"\0slicegate-sandbox-{os.getuid()}-{name}"


def _same_user(connection: socket.socket) -> bool:
    packed = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _PEER_CREDENTIALS.size)
    _, user, _ = _PEER_CREDENTIALS.unpack(packed)
    return bool(user == os.getuid())


def _read_line(connection: socket.socket) -> bytes:
    with connection.makefile("rb") as stream:
        return stream.readline()
