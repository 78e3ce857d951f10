"""Whether other work in the server slows a pass: python -m benchmarks.contention BUNDLE

The same admin browsing and 2 MiB uploads go first to the server that is timed, then to a second one. Both use the
same cores, so the ratio shows only what sharing a process costs.
"""

import argparse
import json
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import httpx

from benchmarks.servers import MANAGE, Server, manage, serving
from benchmarks.workloads import Workloads
from inference.catalog import ENGLISH

PAGES = ["/admin/", "/admin/decisions/record/", "/admin/decisions/team/"]
UPLOAD = json.dumps({"state": "a", "questions": {}, "notes": [{"n": n} for n in range(140_000)]}).encode()
PAUSE_SECONDS = 0.25


def signed_in(server: Server) -> httpx.Client:
    printed = manage(server.environment, "create_operator")
    name, password = re.findall(r":\s+(\S+)$", printed, re.MULTILINE)[-2:]
    client = httpx.Client(base_url=f"http://127.0.0.1:{server.port}", timeout=60, trust_env=False)
    token = client.get("/admin/login/").cookies["csrftoken"]
    client.post("/admin/login/", data={"username": name, "password": password, "csrfmiddlewaretoken": token})
    return client


@contextmanager
def loaded(client: httpx.Client) -> Iterator[None]:
    done = threading.Event()

    def repeat(*requests: Callable[[], httpx.Response]) -> None:
        while not done.is_set():
            for request in requests:
                request().raise_for_status()
                time.sleep(PAUSE_SECONDS)

    browsing = [lambda page=page: client.get(page) for page in PAGES]
    uploading = [lambda: client.post("/v1/systemone", content=UPLOAD)]
    threads = [threading.Thread(target=repeat, args=requests) for requests in (browsing, uploading)]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        done.set()
        for thread in threads:
            thread.join()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", type=Path)
    bundle = parser.parse_args().bundle
    work, command = Workloads(bundle, ENGLISH, None), [*MANAGE, "serve"]
    with serving(command, bundle, LAYA_MODELS=ENGLISH) as timed, serving(command, bundle, LAYA_PRELOAD="0") as other:
        clients = {"in the same server": signed_in(timed), "in another": signed_in(other)}
        timed.decide(work.single(10))
        seconds: dict[str, list[float]] = {where: [] for where in clients}
        for _ in range(5):
            bodies = [work.single(100, 2) for _ in range(8)]
            for where, client in clients.items():
                with loaded(client):
                    seconds[where].append(timed.time(bodies)[0] / len(bodies))
    for where, times in seconds.items():
        print(f"With the load {where}: {1000 * median(times):.0f} ms")
    print(f"Ratio: {median(same / apart for same, apart in zip(*seconds.values(), strict=True)):.2f}")


if __name__ == "__main__":
    main()
