"""The database locked, full or stopped, and Redis stopped or frozen, each for 15 seconds under load."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial

import psutil

from benchmarks.servers import Server
from benchmarks.services import Service, postgresql, redis
from benchmarks.trials.callers import Target, crowd, statuses
from benchmarks.trials.trial import Site, Trial, seconds_until

SECONDS = 15
LIMIT = 5  # requests a minute

Fault = Callable[[], AbstractContextManager[None]]


def run(trial: Trial) -> None:
    with trial.site(LAYA_RECORD_ALL="1") as site, site.serving() as server:
        faults: dict[str, Fault] = {"SQLite locked": partial(_locked, site), "SQLite full": partial(_full, server)}
        _endure(trial, site, server, faults)
    with (
        postgresql() as database,
        redis() as cache,
        trial.site(LAYA_RECORD_ALL="1", DATABASE_URL=database.url, REDIS_URL=cache.url) as site,
        site.serving() as server,
    ):
        faults = {
            "PostgreSQL locked": partial(_locked, site),
            "PostgreSQL stopped": partial(_stopped, database),
            "Redis stopped": partial(_stopped, cache),
            "Redis frozen": partial(_frozen, cache),
        }
        _endure(trial, site, server, faults)
        shared = seconds_until(lambda: b'laya_failing{task="sharing rate limits"} 0' in server.request("/metrics")[1])
        trial.expect(shared is not None, "rate limits are shared again", "no task is failing")


def _endure(trial: Trial, site: Site, server: Server, faults: dict[str, Fault]) -> None:
    body = trial.workloads.single(24)
    known = Target(server.port, site.new_key("known", "--requests-per-minute", "1000000"))
    unknown = Target(server.port, known.key[:-8] + "x" * 8)
    for number, (name, fault) in enumerate(faults.items()):
        print(name)
        limited = Target(server.port, site.new_key(f"limited-{number}", "--requests-per-minute", str(LIMIT)))
        time.sleep(2)  # for the key to be read, and earlier usage saved
        counted_before = site.usage()
        with crowd(known, [body], 4, pause=0.05) as replies, crowd(unknown, [body], 1, pause=0.05) as strangers:
            with fault():
                time.sleep(SECONDS * trial.scale)
                capped = statuses([limited.ask(body) for _ in range(2 * LIMIT)])
            recovery = seconds_until(lambda: replies[-1].id in site.recorded())
            time.sleep(3)  # past the rest that Redis is given
        slowest = f"{statuses(replies)}, the slowest in {max(reply.seconds for reply in replies):.2f} s"
        trial.expect(statuses(replies).keys() == {200}, "a known key works", slowest)
        trial.expect(statuses(strangers).keys() == {401}, "an unknown key never does", statuses(strangers))
        trial.expect(capped == {200: LIMIT, 429: LIMIT}, "a rate limit holds", capped)
        trial.expect(recovery is not None, "records are stored again", f"after {recovery} s")
        given = counted_before + len(replies) + LIMIT
        saved = seconds_until(lambda given=given: site.usage() == given, 10)
        trial.expect(saved is not None, "no usage is lost", f"{site.usage()} of {given}")
        stored, lost = len(site.recorded()), site.usage("lost_records")
        trial.expect(stored + lost == given, "each record is stored or counted as lost", f"{stored} and {lost} so far")


@contextmanager
def _locked(site: Site) -> Iterator[None]:
    tables = "decisions_apikey, decisions_team, decisions_record, decisions_hourlyusage"
    with site.connect() as link:
        link.execute(f"BEGIN; LOCK {tables}" if "DATABASE_URL" in site.settings else "BEGIN EXCLUSIVE")
        yield


@contextmanager
def _full(server: Server) -> Iterator[None]:
    """The kernel refuses the server's every write to a file, its log included."""
    process = psutil.Process(server.process.pid)
    usual = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (0, usual[1]))
    yield
    process.rlimit(psutil.RLIMIT_FSIZE, usual)


@contextmanager
def _stopped(service: Service) -> Iterator[None]:
    service.stop()
    yield
    service.start()


@contextmanager
def _frozen(service: Service) -> Iterator[None]:
    process = psutil.Process(service.process.pid)
    process.suspend()
    try:
        yield
    finally:
        process.resume()
