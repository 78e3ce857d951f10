"""One request to the API, from its arrival to its response."""

import secrets
import threading
import time
from dataclasses import dataclass, field

from decisions.callers import Caller

REQUEST_ID_HEADER = "x-typesafe-request-id"
SCOPE_KEY = "laya.call"  # where the gate leaves a call for its view


@dataclass
class Call:
    caller: Caller | None
    id: str = field(default_factory=lambda: f"req_{secrets.token_hex(12)}")
    started: float = field(default_factory=time.perf_counter)
    gone: threading.Event = field(default_factory=threading.Event)

    @property
    def elapsed_ms(self) -> float:
        return 1000 * (time.perf_counter() - self.started)
