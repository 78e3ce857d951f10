"""The one thread that loads checkpoints, runs passes and unloads."""

import logging
import math
import threading
import time
from collections.abc import Callable
from itertools import islice

from inference.checkpoints.base import Checkpoint, Network, Row, Scores
from inference.checkpoints.library import Library
from inference.config import EngineConfig
from inference.errors import DeviceOutOfMemory, InferenceFailed
from inference.hosts import Host
from inference.residents import Residents
from inference.scheduler import Job, Pass, Scheduler

logger = logging.getLogger(__name__)

STUCK_SECONDS = 300.0  # several times the longest row on a slow CPU
IDLE_CHECK_SECONDS = 0.25
STOP_SECONDS = 5.0

pass_observers: list[Callable[[str, int], None]] = []  # told each good pass's checkpoint and tokens


class Executor:
    def __init__(self, config: EngineConfig, library: Library, host: Host) -> None:
        self.residents = Residents(config, host)
        self._config, self._library, self._host = config, library, host
        self._scheduler = Scheduler()
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._work, name="inference", daemon=True)
        self._stopping = False
        self._active_at = time.monotonic()
        self._busy_since: float | None = None

    def start(self) -> None:
        if self._config.preloaded:
            self._host.start()
        self._thread.start()

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join(STOP_SECONDS)
        self._host.stop()

    def submit(self, *jobs: Job) -> None:
        with self._changed:
            for job in jobs:
                self._scheduler.add(job)
            self._changed.notify()

    def wait(self, job: Job) -> list[Scores]:
        return job.ticket.wait_for(job.scores, self._require_worker)

    def note_activity(self) -> None:
        self._active_at = time.monotonic()

    @property
    def idle_seconds(self) -> float:
        return time.monotonic() - self._active_at

    @property
    def fault(self) -> str | None:
        if not self._thread.is_alive():
            return "the inference worker is not running"
        if (since := self._busy_since) and time.monotonic() - since > STUCK_SECONDS:
            return "the inference worker is stuck"
        return None

    def _require_worker(self) -> None:
        if fault := self.fault:
            self._host.stop()  # frees a worker that is stuck in a pass, for the next request
            raise InferenceFailed(fault)

    def _work(self) -> None:
        while not self._stopping:
            with self._changed:
                work = self._scheduler.next_pass(self._budget)
                if work is None and not self._stopping:
                    self._changed.wait(IDLE_CHECK_SECONDS if self._config.idle_unload_seconds else None)
            if work:
                self._busy_since = time.monotonic()
                self._step(work)
                self._busy_since = None
                self.note_activity()
            elif self.residents and 0 < self._config.idle_unload_seconds <= self.idle_seconds:
                self.residents.unload(*self.residents.status)

    def _budget(self, checkpoint: Checkpoint) -> int:
        network = self.residents.find(checkpoint)
        return min(network.pass_tokens if network else 512, self._config.max_batch_tokens)

    def _step(self, work: Pass) -> None:
        checkpoint = work.checkpoint
        try:
            network = self.residents.use(checkpoint)
        except Exception as error:
            unavailable = self._library.failed(checkpoint.name, error)
            for job in work.shares:
                job.scores.set_exception(unavailable)
            return
        self._library.loaded(checkpoint.name)
        alone = dict(work.shares)
        shared = {job: rows for job, rows in alone.items() if not job.on_cpu}
        if len(shared) > 1:
            try:
                _run(network, shared)
                alone = {job: rows for job, rows in alone.items() if job not in shared}
            except Exception as error:
                logger.warning("A shared pass failed, so each of its requests runs alone: %r", error)
        for job, rows in alone.items():
            try:
                self._run_alone(network, job, rows)
            except Exception as error:
                job.scores.set_exception(error)

    def _run_alone(self, network: Network, job: Job, rows: list[Row]) -> None:
        if not job.on_cpu:
            try:
                return _run(network, {job: rows})
            except DeviceOutOfMemory as error:
                job.on_cpu = True
                self.residents.note_fallback(job.checkpoint.name, str(error))
        return _run(self.residents.cpu_copy(job.checkpoint), {job: rows})


def _run(network: Network, shares: dict[Job, list[Row]]) -> None:
    """One pass. No job is touched unless all of it is good."""
    started = time.perf_counter()
    rows = [row for share in shares.values() for row in share]
    scores = network.run(rows) if rows else []
    if not math.isfinite(sum(sum(logits) + act_probability for logits, act_probability in scores)):
        raise InferenceFailed("the network's output is not finite")
    seconds, unread = time.perf_counter() - started, iter(scores)
    for observe in pass_observers if rows else ():
        observe(next(iter(shares)).checkpoint.name, sum(row.length for row in rows))
    for job, share in shares.items():
        job.scored += islice(unread, len(share))
        job.seconds += seconds
        job.precision = network.precision
        if len(job.scored) == len(job.rows):
            job.scores.set_result(job.scored)
