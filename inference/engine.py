"""The engine: requests in, results out. It needs no Django, and any thread may call it."""

import threading
import time
from collections import defaultdict
from datetime import date

from inference.checkpoints.library import Library
from inference.config import EngineConfig
from inference.errors import CheckpointUnavailable
from inference.executor import Executor
from inference.fallback import Fallback
from inference.hearing import Hearing
from inference.hosts import Host, ProcessHost
from inference.loader import Loader
from inference.questions import DecisionRequest
from inference.results import EngineStatus, Outcome, Result
from inference.routing import Route, Router
from inference.ticket import Ticket


class Engine:
    def __init__(self, config: EngineConfig, host: Host | None = None) -> None:
        self.config = config
        self._router = Router(config)
        self._library = Library(config)
        self._executor = Executor(config, self._library, host or ProcessHost(config.threads))
        self._fallback = Fallback(config)
        self._loader = Loader(config.preloaded, self._library, self._executor, self._fallback)
        self._started = threading.Lock()

    def start(self) -> None:
        """Returns at once, and preloads in the background. Calling it again does nothing."""
        if self._started.acquire(blocking=False):
            self._executor.start()
            self._loader.start()

    def stop(self) -> None:
        self._loader.stop()
        if self._started.locked():
            self._executor.stop()

    def decide(self, request: DecisionRequest, ticket: Ticket | None = None) -> Outcome:
        self.start()
        self._executor.note_activity()
        routes = self._router.route(request)
        while True:
            routes = self._around_failures(request, routes)
            try:
                return self._answer(request, routes, ticket or Ticket())
            except CheckpointUnavailable:
                if self._around_failures(request, routes) == routes:
                    raise

    def status(self) -> EngineStatus:
        fault = self._executor.fault
        return EngineStatus(
            ready=not fault and self._loader.ready,
            worker_fault=fault,
            resident=self._executor.residents.status,
            load_errors=self._library.errors,
            idle_seconds=self._executor.idle_seconds,
            fallbacks=self._fallback.standing_in(self._library.failures),
        )

    def weights_date(self, name: str) -> date | None:
        """When this machine's copy of a checkpoint was written, if it has been opened."""
        checkpoint = self._library.peek(name)
        return checkpoint.snapshot.written if checkpoint else None

    def _around_failures(self, request: DecisionRequest, routes: list[Route]) -> list[Route]:
        """Once a checkpoint has failed, the fallback's requests never wait for another attempt on it."""
        routes = self._fallback.reroute(request, routes, self._library.failures)
        for name in {route.fallback_from for route in routes if route.fallback_from}:
            self._loader.keep_trying(name)
        return routes

    def _answer(self, request: DecisionRequest, routes: list[Route], ticket: Ticket) -> Outcome:
        if not request.questions:
            return Outcome(tuple(map(Result, routes)), 0.0, 0.0)
        hearings = self._hearings(request, routes, ticket)
        started, seconds = time.perf_counter(), 0.0
        while unfinished := [hearing for hearing in hearings if not hearing.finished]:
            seconds += self._run_round(unfinished, ticket)
        waited = max(0.0, time.perf_counter() - started - seconds)
        results = {index: result for hearing in hearings for index, result in hearing.results().items()}
        return Outcome(tuple(results[index] for index in range(len(routes))), 1000 * seconds, 1000 * waited)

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
                self._executor.wait(job)
                hearing.advance(job)
        finally:
            for job in jobs:
                job.withdrawn = True  # when one fails, the rest are of no use
        return sum(job.seconds for job in jobs)
