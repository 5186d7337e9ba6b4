"""Following a collection through restarts of the API server."""

import contextlib
import json
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import urllib3

from .errors import ApiError
from .objects import Object, name_of
from .transport import Query, Transport
from .waiting import DEFAULT_TIMEOUT, wait_until

_RECONNECT_PAUSE = 0.2


@dataclass(frozen=True)
class Event:
    type: str  # ADDED, MODIFIED or DELETED
    object: Object
    time: float  # time.monotonic() on arrival


class Watch:
    """Reports what exists before the constructor returns, then each change from a thread."""

    def __init__(
        self, transport: Transport, path: str, query: Query, on_event: Callable[[Event], None]
    ) -> None:
        self._transport = transport
        self._path = path
        self._query = query
        self._on_event = on_event
        self._known: dict[str, Object] = {}
        self._version: str | None = None
        self._response: urllib3.BaseHTTPResponse | None = None
        self._closed = threading.Event()
        self._list()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closed.set()
        while self._thread.is_alive():
            with contextlib.suppress(OSError, ValueError, RuntimeError):
                if self._response:
                    self._response.shutdown()
            self._thread.join(0.05)

    def _run(self) -> None:
        while not self._closed.is_set():
            try:
                if self._version is None:
                    self._list()
                self._follow()
            except (ApiError, urllib3.exceptions.HTTPError):
                self._version = None
                self._closed.wait(_RECONNECT_PAUSE)
            except ValueError:
                # Closing drops the TLS layer, after which a read in progress gets ciphertext.
                if not self._closed.is_set():
                    raise

    def _list(self) -> None:
        listing = self._transport.send("GET", self._path, query=self._query).json()
        current = {obj["metadata"]["uid"]: obj for obj in listing["items"]}
        for uid in self._known.keys() - current.keys():
            self._report("DELETED", self._known[uid])
        for uid, obj in current.items():
            if uid not in self._known:
                self._report("ADDED", obj)
            elif _version_of(obj) != _version_of(self._known[uid]):
                self._report("MODIFIED", obj)
        self._version = _version_of(listing)

    def _follow(self) -> None:
        query = {**self._query, "watch": "true", "resourceVersion": self._version}
        self._response = self._transport.send("GET", self._path, query=query, stream=True)
        with contextlib.closing(self._response):
            for line in _lines(self._response):
                event = json.loads(line)
                if event["type"] == "ERROR":
                    raise ApiError(event["object"]["code"], "WatchEnded", line.decode())
                self._version = _version_of(event["object"])
                self._report(event["type"], event["object"])

    def _report(self, change: str, obj: Object) -> None:
        if change == "DELETED":
            self._known.pop(obj["metadata"]["uid"], None)
        else:
            self._known[obj["metadata"]["uid"]] = obj
        self._on_event(Event(change, obj, time.monotonic()))


class Recording(Watch):
    """Keeps every event, for checking order and states too brief to poll for."""

    def __init__(self, transport: Transport, path: str, query: Query) -> None:
        self.events: list[Event] = []
        super().__init__(transport, path, query, self.events.append)

    def wait(
        self, predicate: Callable[[Event], object], what: str, timeout: float = DEFAULT_TIMEOUT
    ) -> Event:
        """The earliest event that satisfies the predicate, past ones included."""
        __tracebackhide__ = True

        def matches(event: Event) -> bool:
            with contextlib.suppress(LookupError):
                return bool(predicate(event))
            return False

        def latest() -> str:
            return "\n".join(f"{e.type} {name_of(e.object)}" for e in self.events[-20:])

        return wait_until(lambda: next(filter(matches, self.events), None), what, timeout, latest)


def _version_of(obj: Object) -> str:
    return str(obj["metadata"]["resourceVersion"])


def _lines(response: urllib3.BaseHTTPResponse) -> Iterator[bytes]:
    partial = b""
    for chunk in response.stream(None):
        *whole, partial = (partial + chunk).split(b"\n")
        yield from whole
