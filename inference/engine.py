"""The engine: requests in, results out. It needs no Django, and any thread may call it."""

import threading
import time
from collections import defaultdict
from datetime import date

from inference import language
from inference.checkpoints.library import Library
from inference.config import EngineConfig
from inference.errors import CheckpointUnavailable, InferenceFailed
from inference.executor import Executor
from inference.hearing import Hearing
from inference.questions import DecisionRequest
from inference.results import EngineStatus, Outcome, Result
from inference.routing import Route, Router
from inference.scheduler import Job
from inference.ticket import Ticket


class Engine:
    def __init__(self, config: EngineConfig) -> None:
        self.config = config
        self._router = Router(config)
        self._library = Library(config)
        self._executor = Executor(config, self._library)
        self._awaited = set(config.preloaded)
        self._started = threading.Lock()
        self._stopping = threading.Event()

    def start(self) -> None:
        """Returns at once, and preloads in the background. Calling it again does nothing."""
        if self._started.acquire(blocking=False):
            self._executor.start()
            threading.Thread(target=self._preload, name="preload", daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()
        if self._started.locked():
            self._executor.stop()

    def decide(self, request: DecisionRequest, ticket: Ticket | None = None) -> Outcome:
        self.start()
        self._executor.note_activity()
        routes = self._router.route(request)
        if not request.questions:
            return Outcome(tuple(map(Result, routes)), 0.0, 0.0)
        ticket = ticket or Ticket()
        hearings = self._hearings(request, routes, ticket)
        started, seconds = time.perf_counter(), 0.0
        while unfinished := [hearing for hearing in hearings if not hearing.finished]:
            seconds += self._run_round(unfinished, ticket)
        waited = max(0.0, time.perf_counter() - started - seconds)
        results = {index: result for hearing in hearings for index, result in hearing.results().items()}
        return Outcome(tuple(results[index] for index in range(len(routes))), 1000 * seconds, 1000 * waited)

    def status(self) -> EngineStatus:
        fault = self._executor.fault
        return EngineStatus(
            ready=not fault and not self._awaited,
            worker_fault=fault,
            resident=self._executor.residents.status,
            load_errors=self._library.errors,
            idle_seconds=self._executor.idle_seconds,
        )

    def weights_date(self, name: str) -> date | None:
        """When this machine's copy of a checkpoint was written, if it has been opened."""
        checkpoint = self._library.peek(name)
        return checkpoint.snapshot.written if checkpoint else None

    def _hearings(self, request: DecisionRequest, routes: list[Route], ticket: Ticket) -> list[Hearing]:
        by_name: defaultdict[str, dict[int, Route]] = defaultdict(dict)
        for index, route in enumerate(routes):
            by_name[route.model][index] = route
        opening = {name: self._library.open(name) for name in by_name}
        return [
            Hearing(ticket.wait_for(opening[name]), request, routed, self.config.tournament_group)
            for name, routed in by_name.items()
        ]

    def _run_round(self, hearings: list[Hearing], ticket: Ticket) -> float:
        jobs = [hearing.next_round(ticket) for hearing in hearings]
        self._executor.submit(*jobs)
        try:
            for hearing, job in zip(hearings, jobs, strict=True):
                hearing.advance(self._executor.wait(job), job.precision)
        finally:
            for job in jobs:
                job.withdrawn = True  # when one fails, the rest are of no use
        return sum(job.seconds for job in jobs)

    def _preload(self) -> None:
        """In the configured order, then again for those that failed, until each has loaded once."""
        while not self._stopping.is_set():
            delays = [self._try_loading(name) for name in self.config.preloaded if name in self._awaited]
            language.warm_up()
            if not self._awaited:
                return
            self._stopping.wait(min(delay for delay in delays if delay is not None))

    def _try_loading(self, name: str) -> float | None:
        """None, or the seconds until another attempt is due."""
        try:
            job = Job(self._library.open(name).result(), Ticket())
            self._executor.submit(job)
            self._executor.wait(job)
        except CheckpointUnavailable as error:
            return error.retry_after
        except InferenceFailed:  # the worker is stuck or gone, which `status` reports
            return 1.0
        self._awaited.discard(name)
        return None
