"""Runs a function for keys that are due, on a few threads, never twice at once for one key."""

import heapq
import math
import threading
import time
from collections.abc import Callable


class WorkQueue:
    def __init__(self, work: Callable[[str], float], threads: int) -> None:
        """`work` returns when its key is next due on the monotonic clock, or math.inf."""
        self._work = work
        self._changed = threading.Condition()
        self._heap: list[tuple[float, str]] = []
        self._due: dict[str, float] = {}
        self._busy: set[str] = set()
        self._closed = False
        self._threads = [threading.Thread(target=self._run, daemon=True) for _ in range(threads)]
        for thread in self._threads:
            thread.start()

    def wake(self, key: str) -> None:
        with self._changed:
            self._schedule(key, time.monotonic())

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()

    def _schedule(self, key: str, due: float) -> None:
        if due < self._due.get(key, math.inf):
            self._due[key] = due
            if key not in self._busy:
                heapq.heappush(self._heap, (due, key))
                self._changed.notify()

    def _take(self) -> str | None:
        with self._changed:
            while not self._closed:
                wait = self._heap[0][0] - time.monotonic() if self._heap else None
                if wait is None or wait > 0:
                    self._changed.wait(wait)
                    continue
                due, key = heapq.heappop(self._heap)
                if self._due.get(key) == due and key not in self._busy:
                    del self._due[key]
                    self._busy.add(key)
                    # Another thread must take over the watch for the next deadline.
                    self._changed.notify()
                    return key
            return None

    def _run(self) -> None:
        while (key := self._take()) is not None:
            due = self._work(key)
            with self._changed:
                self._busy.remove(key)
                self._schedule(key, min(due, self._due.pop(key, math.inf)))
