"""A thread that works on the newest item of each sensor."""

import threading
from collections import Counter
from collections.abc import Callable
from typing import Any


class NewestWorker:
    """An item that still waits when its sensor's next arrives is dropped, so nothing queues. Sensors take turns."""

    def __init__(self, work: Callable[[Any], None]) -> None:
        self._work = work
        self._changed = threading.Condition()
        self._items: dict[str, Any] = {}  # by sensor, in the order of their turns
        self._stopping = False
        self._thread: threading.Thread | None = None
        self.dropped = Counter[str]()
        self.failure = ""  # what last ended the thread

    def submit(self, sensor: str, item: Any) -> None:
        with self._changed:
            self.dropped[sensor] += sensor in self._items
            self._items[sensor] = item
            self._changed.notify()

    def revive(self) -> None:
        """Start the thread, unless it is running."""
        if self._thread is None or not self._thread.is_alive():
            self._stopping = False
            self._thread = threading.Thread(target=self._run, name="inference", daemon=True)
            self._thread.start()

    def stop(self) -> None:
        with self._changed:
            self._stopping, self._items = True, {}
            self._changed.notify()
        if self._thread:
            self._thread.join(timeout=1)  # a stuck thread must not hold up shutdown

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._items or self._stopping)
                if self._stopping:
                    return
                item = self._items.pop(next(iter(self._items)))
            try:
                self._work(item)
            except BaseException as error:  # kept for the diagnostics, which are throttled; a traceback a frame is not
                self.failure = repr(error)
                return
