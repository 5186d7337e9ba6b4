"""A TCP proxy on loopback that cuts, stalls or delays what passes through it."""

import asyncio
import contextlib
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from .workspace import LOOPBACK, free_port

_CHUNK_BYTES = 1 << 16
_CHUNKS_HELD = 256


@dataclass(eq=False)
class _Connection:
    ends: list[asyncio.StreamWriter]
    requests_flow: asyncio.Event = field(default_factory=asyncio.Event)
    replies_flow: asyncio.Event = field(default_factory=asyncio.Event)

    def let_through(self, requests: bool, replies: bool) -> None:
        for gate, is_open in ((self.requests_flow, requests), (self.replies_flow, replies)):
            (gate.set if is_open else gate.clear)()


class Proxy:
    """Each method has taken effect when it returns."""

    def __init__(self, upstream_port: int) -> None:
        self.port = free_port()
        self.accepted = 0
        self._upstream_port = upstream_port
        self._connections: dict[_Connection, asyncio.Task[None]] = {}
        self._refusing = False
        self._new_flow = (True, True)
        self._delay = 0.0
        self._loop = asyncio.new_event_loop()
        self._server = self._loop.run_until_complete(
            asyncio.start_server(self._accept, LOOPBACK, self.port)
        )
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def cut(self, *, refuse_new: bool = False) -> None:
        """Drops every open connection, and with `refuse_new` later ones too, until `heal`."""

        def cut() -> None:
            self._refusing = refuse_new
            for task in self._connections.values():
                task.cancel()

        self._call(cut)

    def stall(self, *, replies_only: bool = False, spare_new: bool = False) -> None:
        """Holds connections open but passes nothing, until `heal`.

        With `replies_only`, writes on open connections land but are never confirmed. With
        `spare_new` only the connections open now go dead, as behind a NAT that has forgotten them.
        """

        def stall() -> None:
            self._new_flow = (True, True) if spare_new else (replies_only, False)
            for connection in self._connections:
                connection.let_through(replies_only, False)

        self._call(stall)

    def delay(self, seconds: float) -> None:
        """Adds latency in each direction."""
        self._delay = seconds

    def heal(self) -> None:
        """Ends every fault. What was held back is delivered."""

        def heal() -> None:
            self._refusing, self._new_flow, self._delay = False, (True, True), 0.0
            for connection in self._connections:
                connection.let_through(True, True)

        self._call(heal)

    def close(self) -> None:
        async def drain() -> None:
            self._server.close()
            await asyncio.gather(*self._connections.values(), return_exceptions=True)

        if self._loop.is_closed():
            return
        self.cut(refuse_new=True)
        asyncio.run_coroutine_threadsafe(drain(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _call(self, action: Callable[[], None]) -> None:
        async def on_loop() -> None:
            action()

        asyncio.run_coroutine_threadsafe(on_loop(), self._loop).result()

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        def finish(_: object) -> None:
            del self._connections[connection]
            for end in connection.ends:
                end.close()

        if self._refusing:
            writer.transport.abort()
            return
        self.accepted += 1
        connection = _Connection([writer])
        connection.let_through(*self._new_flow)
        self._connections[connection] = self._loop.create_task(self._serve(connection, reader))
        self._connections[connection].add_done_callback(finish)

    async def _serve(self, connection: _Connection, from_client: asyncio.StreamReader) -> None:
        with contextlib.suppress(OSError, ExceptionGroup):
            from_server, to_server = await asyncio.open_connection(LOOPBACK, self._upstream_port)
            connection.ends.append(to_server)
            async with asyncio.TaskGroup() as tasks:
                for source, gate, sink in (
                    (from_client, connection.requests_flow, to_server),
                    (from_server, connection.replies_flow, connection.ends[0]),
                ):
                    held = asyncio.Queue[tuple[float, bytes]](_CHUNKS_HELD)
                    tasks.create_task(self._receive(source, held))
                    tasks.create_task(self._deliver(held, gate, sink))

    async def _receive(
        self, source: asyncio.StreamReader, held: asyncio.Queue[tuple[float, bytes]]
    ) -> None:
        while True:
            try:
                data = await source.read(_CHUNK_BYTES)
            except OSError:
                data = b""
            await held.put((self._loop.time() + self._delay, data))
            if not data:
                return

    async def _deliver(
        self,
        held: asyncio.Queue[tuple[float, bytes]],
        gate: asyncio.Event,
        sink: asyncio.StreamWriter,
    ) -> None:
        while True:
            due, data = await held.get()
            await asyncio.sleep(due - self._loop.time())
            await gate.wait()
            if not data:
                sink.write_eof()
                return
            sink.write(data)
            await sink.drain()
