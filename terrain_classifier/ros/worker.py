"""A thread that works on the newest item only."""

import threading
from collections.abc import Callable
from typing import Any


class NewestWorker:
    """An item that is still waiting when the next arrives is dropped, so nothing queues."""

    def __init__(self, work: Callable[[Any], None]) -> None:
        self._work = work
        self._changed = threading.Condition()
        self._item: Any = None
        self._stopping = False
        self._thread: threading.Thread | None = None
        self.dropped = 0
        self.failure = ""  # what last ended the thread

    def submit(self, item: Any) -> None:
        with self._changed:
            self.dropped += self._item is not None
            self._item = item
            self._changed.notify()

    def revive(self) -> None:
        """Start the thread, unless it is running."""
        if self._thread is None or not self._thread.is_alive():
            self._stopping = False
            self._thread = threading.Thread(target=self._run, name="inference", daemon=True)
            self._thread.start()

    def stop(self) -> None:
        with self._changed:
            self._stopping, self._item = True, None
            self._changed.notify()
        if self._thread:
            self._thread.join(timeout=1)  # a stuck thread must not hold up shutdown

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._item is not None or self._stopping)
                if self._stopping:
                    return
                item, self._item = self._item, None
            try:
                self._work(item)
            except BaseException as error:  # kept for the diagnostics, which are throttled; a traceback a frame is not
                self.failure = repr(error)
                return
