"""What keys and records add to a request: python -m benchmarks.recording BUNDLE

One server answers two callers in turn. The first has no key and nothing stored. The second has a team's key, every
limit switched on and every decision masked and stored. Use a tiny bundle, or inference will drown the difference.
"""

import argparse
import json
import sqlite3
import statistics
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from benchmarks.servers import MANAGE, Server, manage, serving
from benchmarks.workloads import Workloads
from inference.catalog import ENGLISH, SUBFOLDERS

BUDGET_MS = 3.0
WARM_UP = 50
NEVER_REACHED = str(10**9)
STORE_NOTHING = "Team.objects.filter(built_in='anonymous').update(sample_rate=0, abstention_rate=0)"


def milliseconds(server: Server, body: bytes) -> float:
    started = time.perf_counter()
    status, content = server.request("/v1/systemone", body)
    if status != 200:
        raise SystemExit(f"{status}: {content[:300]!r}")
    return 1000 * (time.perf_counter() - started)


def stored_records(server: Server) -> int:
    with closing(sqlite3.connect(Path(server.environment["LAYA_DATA_DIR"]) / "laya.sqlite3")) as database:
        return int(database.execute("SELECT COUNT(*) FROM decisions_record").fetchone()[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bundle", type=Path)
    parser.add_argument("--requests", type=int, default=2000, help="from each caller")
    options = parser.parse_args()
    workloads = Workloads(options.bundle / SUBFOLDERS[ENGLISH], ENGLISH, None)
    questions = workloads.questions(2)

    with serving([*MANAGE, "serve"], options.bundle, LAYA_ANONYMOUS="loopback", LAYA_MODELS=ENGLISH) as plain:
        manage(plain.environment, "shell", "-c", STORE_NOTHING)
        limits = "--requests-per-minute", NEVER_REACHED, "--tokens-per-day", NEVER_REACHED
        manage(plain.environment, "create_team", "timed", "--sample-rate", "1", *limits)
        token = manage(plain.environment, "issue_key", "timed")
        recorded = replace(plain, headers=plain.headers | {"Authorization": f"Bearer {token}"})
        times: dict[str, list[float]] = {"plain": [], "recorded": []}
        turns = [("plain", plain), ("recorded", recorded)]
        for number in range(WARM_UP + options.requests):
            state = f"{workloads.text(40)} Write to customer{number}@example.com."
            body = json.dumps({"state": state, "questions": questions, "model": ENGLISH}).encode()
            turns.reverse()
            for name, server in turns:
                times[name].append(milliseconds(server, body))
        if (stored := stored_records(plain)) != len(times["recorded"]):
            raise SystemExit(f"{stored} records were stored for {len(times['recorded'])} requests")

    print(f"{'':<8}{'plain':>12}{'recorded':>12}{'added':>12}{'ratio':>8}")
    for label, percentile in ("median", 50), ("p99", 99):
        before, after = (statistics.quantiles(taken[WARM_UP:], n=100)[percentile - 1] for taken in times.values())
        print(f"{label:<8}{before:>9.2f} ms{after:>9.2f} ms{after - before:>9.2f} ms{after / before:>8.2f}")
    print(f"The budget for the median is {BUDGET_MS:g} ms added.")


if __name__ == "__main__":
    main()
