"""The checkpoints that have been opened, and the ones that could not be."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import NamedTuple

from inference.checkpoints import laya, nli
from inference.checkpoints.base import Checkpoint
from inference.checkpoints.sources import Layout, Snapshot, fetch
from inference.config import EngineConfig
from inference.errors import CheckpointError, CheckpointUnavailable, DownloadFailed

logger = logging.getLogger(__name__)

FIRST_RETRY_SECONDS, SLOWEST_RETRY_SECONDS = 5.0, 300.0
KINDS: dict[Layout, Callable[[str, Snapshot], Checkpoint]] = {
    laya.FILES: laya.LayaCheckpoint,
    nli.FILES: nli.NliCheckpoint,
}
LAYOUTS = tuple(KINDS)


class Failure(NamedTuple):
    cause: str
    public_cause: str  # for callers, who are never told a path on the server
    delay: float
    retry_at: float


class Library:
    def __init__(self, config: EngineConfig) -> None:
        self._config = config
        self._lock = threading.Lock()
        self._opened: dict[str, Future[Checkpoint]] = {}
        self._failures: dict[str, Failure] = {}

    def open(self, name: str) -> Future[Checkpoint]:
        """Fetches on a thread of its own, once however many ask. Refuses while a recent failure stands."""
        with self._lock:
            if name not in self._opened:
                failure = self._failures.get(name)
                if failure and failure.retry_at > time.monotonic():
                    raise _unavailable(name, failure)
                future = self._opened[name] = Future()
                threading.Thread(target=self._open, args=(name, future), name=f"open {name}", daemon=True).start()
            return self._opened[name]

    def peek(self, name: str) -> Checkpoint | None:
        future = self._opened.get(name)
        return future.result() if future and future.done() and not future.exception() else None

    @property
    def failures(self) -> dict[str, Failure]:
        """Each stands until its checkpoint has loaded."""
        with self._lock:
            return dict(self._failures)

    @property
    def errors(self) -> dict[str, str]:
        return {name: failure.cause for name, failure in self.failures.items()}

    def loaded(self, name: str) -> None:
        with self._lock:
            self._failures.pop(name, None)

    def failed(self, name: str, error: Exception) -> CheckpointUnavailable:
        """Forgets the checkpoint, so that a later attempt reads all its files afresh."""
        expected = isinstance(error, CheckpointError | OSError)
        cause = str(error) if expected else f"{type(error).__name__}: {error}"
        public_cause = "could not be downloaded" if isinstance(error, DownloadFailed) else "could not be read"
        with self._lock:
            told = any(failure.cause == cause for failure in self._failures.values())
            self._opened.pop(name, None)
            last = self._failures.get(name)
            delay = min(2 * last.delay, SLOWEST_RETRY_SECONDS) if last else FIRST_RETRY_SECONDS
            failure = self._failures[name] = Failure(cause, public_cause, delay, time.monotonic() + delay)
        level = logging.ERROR if self._config.fallback_name in (None, name) else logging.WARNING
        if not told:
            message = "Checkpoint %s is unavailable: %s. %s It will be tried again."
            logger.log(level, message, name, cause, self._way_out(name), exc_info=None if expected else error)
        elif last is None:
            logger.log(level, "Checkpoint %s is unavailable for the same reason.", name)
        return _unavailable(name, failure)

    def _open(self, name: str, future: Future[Checkpoint]) -> None:
        try:
            snapshot = fetch(self._config.all_sources[name], LAYOUTS, self._config.digests(name))
            future.set_result(KINDS[snapshot.files](name, snapshot))
        except Exception as error:
            future.set_exception(self.failed(name, error))

    def _way_out(self, name: str) -> str:
        setting = self._config.setting_of(name)
        if self._config.all_sources[name].is_folder:
            return f"Restore its files, or correct {setting}."
        return f"Check that this machine can reach the Hugging Face Hub, or point {setting} at a folder with a copy."


def _unavailable(name: str, failure: Failure) -> CheckpointUnavailable:
    return CheckpointUnavailable(name, failure.cause, failure.retry_at - time.monotonic())
