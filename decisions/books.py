"""What a serving process knows of its callers and owes the database, and the threads that keep both current.

Where Django runs without the gate, as in a command, nothing is started and each step goes straight to the database.
"""

import atexit
import threading
import time
from collections.abc import Callable

from django.db import connection

from decisions.directory import REFRESH_SECONDS, Directory, Snapshot
from decisions.records import retention
from decisions.records.failures import Failures
from decisions.records.writer import Parcel, Writer
from decisions.trouble import Trouble
from decisions.usage import Meter

FLUSH_SECONDS, PRUNE_SECONDS = 1.0, 600.0
START_SECONDS, STOP_SECONDS = 5.0, 7.0  # the most that each of their two steps waits for a database in trouble


class Chore:
    """A task that is repeated on a thread of its own."""

    def __init__(self, name: str, task: Callable[[], None], seconds: float) -> None:
        self.name, self._task, self._seconds = name, task, seconds
        self.attempted = threading.Event()
        self._trouble = Trouble(name)

    def attempt(self) -> bool:
        try:
            self._task()
        except Exception as error:
            self._trouble.failed(error)
            return False
        else:
            self._trouble.worked()
            return True
        finally:
            self.attempted.set()

    def repeat(self, stopping: threading.Event) -> None:
        while not stopping.is_set():
            if not self.attempt():
                connection.close()  # the next attempt connects afresh
            stopping.wait(self._seconds)


class Books:
    def __init__(self) -> None:
        self.meter, self.failures = Meter(), Failures()
        self.started = False
        self._directory, self._writer = Directory(), Writer(self.meter)
        self._refreshing = Chore("reading keys", self._directory.refresh, REFRESH_SECONDS)
        self._flushing = Chore("saving usage", self._flush, FLUSH_SECONDS)
        self._pruning = Chore("pruning records", self._prune, PRUNE_SECONDS)
        self._threads: list[threading.Thread] = []
        self._lock, self._stopping = threading.Lock(), threading.Event()

    def start(self) -> None:
        """Returns when the keys and today's usage have been read. Calling it again does nothing."""
        with self._lock:
            if self.started:
                return
            self._spawn("storing records", self._writer.run)
            for chore in self._refreshing, self._flushing, self._pruning:
                self._spawn(chore.name, chore.repeat, self._stopping)
            for chore in self._refreshing, self._flushing:
                chore.attempted.wait(START_SECONDS)
            self.started = True
        atexit.register(self.stop)  # a mounted application is never told to shut down

    def stop(self) -> None:
        """Saves what is still owed."""
        if not self.started or self._stopping.is_set():
            return
        self._stopping.set()
        self._writer.stop()
        self._join()
        self._spawn("saving the last usage", self._flushing.attempt)  # after the writer, which counts what it loses
        self._join()

    def snapshot(self) -> Snapshot:
        if not self.started:
            self._refreshing.attempt()
        return self._directory.snapshot

    def callers_changed(self) -> None:
        """Other processes find out within `REFRESH_SECONDS`."""
        if self.started:
            self._refreshing.attempt()

    def commit(self, parcel: Parcel) -> None:
        if self.started:
            self._writer.commit(parcel)
        else:
            self._writer.save([parcel])

    def counted(self) -> None:
        if not self.started:
            self._flushing.attempt()

    def _spawn(self, name: str, run: Callable[..., object], *arguments: object) -> None:
        def run_and_disconnect() -> None:
            run(*arguments)
            connection.close()

        self._threads.append(threading.Thread(target=run_and_disconnect, name=name, daemon=True))
        self._threads[-1].start()

    def _join(self) -> None:
        deadline = time.monotonic() + STOP_SECONDS
        while self._threads:
            self._threads.pop().join(deadline - time.monotonic())

    def _flush(self) -> None:
        self.meter.flush()
        self.failures.flush()

    def _prune(self) -> None:
        while retention.prune() and not self._stopping.wait(retention.PAUSE_SECONDS):
            pass
