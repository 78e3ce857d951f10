"""The far end of `ProcessHost`. It answers calls on its standard streams, and ends when its parent does."""

import os
import pickle
import signal
import sys
import traceback
from collections.abc import Collection
from contextlib import suppress
from itertools import accumulate
from typing import Any

from inference.checkpoints.base import Network, NetworkLoader, Placement, Row, Tokens
from inference.errors import EngineError, InferenceFailed


class Child:
    def __init__(self, threads: int | None) -> None:
        from inference.network.local import LocalHost  # after the signals are set: importing torch takes a second

        self._host = LocalHost(threads)
        self.place = self._host.place
        self._networks: dict[int, Network] = {}

    def load(self, handle: int, loader: NetworkLoader, placement: Placement) -> tuple[str, str, int]:
        network = self._networks[handle] = self._host.load(loader, placement)
        return network.device, network.precision, network.pass_tokens

    def run(self, handle: int, tokens: Tokens, outlines: list[tuple[Any, ...]]) -> list[tuple[Any, ...]]:
        ends = accumulate(length for length, *_ in outlines)
        rows = [Row((tokens[end - line[0] : end],), *line) for end, line in zip(ends, outlines, strict=True)]
        return list(map(tuple, self._networks[handle].run(rows)))

    def keep(self, handles: Collection[int]) -> None:
        self._networks = {handle: self._networks[handle] for handle in handles}
        self._host.release()

    def answer(self, method: str, arguments: tuple[Any, ...]) -> object:
        try:
            return getattr(self, method)(*arguments)
        except (EngineError, OSError) as error:
            return error.with_traceback(None)
        except Exception:  # as text, since the parent may not be able to import its class
            return InferenceFailed(traceback.format_exc())


def main() -> None:
    # A terminal or a service manager signals the whole group, and the parent still has requests to finish.
    for stop in signal.SIGINT, signal.SIGTERM:
        signal.signal(stop, signal.SIG_IGN)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints goes to the log
    child = Child(int(sys.argv[1]) or None)
    with suppress(EOFError, BrokenPipeError):
        while True:
            pickle.dump(child.answer(*pickle.load(sys.stdin.buffer)), replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()
    os._exit(0)  # tearing down torch takes long and saves nothing


if __name__ == "__main__":
    main()
