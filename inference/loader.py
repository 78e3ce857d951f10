"""Loading that no request waits for: at the start, and again after a failure."""

import logging
import threading
from collections.abc import Sequence

from inference import language
from inference.checkpoints.library import Library
from inference.errors import CheckpointUnavailable, InferenceFailed
from inference.executor import Executor
from inference.fallback import Fallback
from inference.scheduler import Job
from inference.ticket import Ticket

logger = logging.getLogger(__name__)


class Loader:
    def __init__(self, preloaded: Sequence[str], library: Library, executor: Executor, fallback: Fallback) -> None:
        self._preloaded, self._library, self._executor, self._fallback = preloaded, library, executor, fallback
        self._lock = threading.Lock()
        self._awaited = set(preloaded)  # being tried until they load
        self._loaded_once: set[str] = set()
        self._fallback_called = threading.Lock()
        self._stopping = threading.Event()

    def start(self) -> None:
        self._in_background(self._preloaded)

    def stop(self) -> None:
        self._stopping.set()

    def keep_trying(self, name: str) -> None:
        with self._lock:
            if name in self._awaited:
                return
            self._awaited.add(name)
        self._in_background([name])

    @property
    def ready(self) -> bool:
        """Preloading is done, or all that is left of it has failed, and the fallback is there to answer instead."""
        left, failed = set(self._preloaded) - self._loaded_once, self._library.failures
        covered = self._fallback.name in self._loaded_once and bool(self._fallback.standing_in(failed))
        return not left or (covered and left <= failed.keys())

    def _in_background(self, names: Sequence[str]) -> None:
        threading.Thread(target=self._load, args=(names,), name="preload", daemon=True).start()

    def _load(self, names: Sequence[str]) -> None:
        """In order, then again for those that failed, until each has loaded."""
        while not self._stopping.is_set():
            delays = {name: delay for name in names if (delay := self._try_loading(name)) is not None}
            language.warm_up()
            if not (names := list(delays)):
                return
            self._stopping.wait(min(delays.values()))

    def _try_loading(self, name: str) -> float | None:
        """None, or the seconds until another attempt is due."""
        try:
            job = Job(self._library.open(name).result(), Ticket())
            self._executor.submit(job)
            self._executor.wait(job)
        except CheckpointUnavailable as error:
            self._call_fallback(name)
            return error.retry_after
        except InferenceFailed:  # the worker is stuck or gone, which the engine's status reports
            return 1.0
        with self._lock:
            self._loaded_once.add(name)
            self._awaited.discard(name)
        return None

    def _call_fallback(self, name: str) -> None:
        """Its download starts with the first failure that it covers, and not with the first request."""
        if self._fallback.standing_in([name]) and self._fallback_called.acquire(blocking=False):
            message = "The fallback %s will answer until %s loads. It is another model, so its answers will differ."
            logger.warning(message, self._fallback.name, name)
            self.keep_trying(self._fallback.name)
