"""What the engine returns for a request."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from inference.answers import Answer
from inference.checkpoints.base import LookAlikes
from inference.routing import Route


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0
    state_tokens: int = 0
    state_tokens_dropped: int = 0  # by the question that lost most
    truncated_questions: tuple[str, ...] = ()
    look_alikes: Mapping[str, LookAlikes] = field(default_factory=dict)
    # For a cut state: finds the characters of its text that every question read.
    read_span: Callable[[], tuple[int, int]] | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Result:
    """The answers about one state. Without questions no checkpoint is read, so revision and precision are blank."""

    route: Route
    answers: Mapping[str, Answer] = field(default_factory=dict)
    usage: Usage = Usage()
    revision: str = ""
    precision: str = ""


@dataclass(frozen=True)
class Outcome:
    results: tuple[Result, ...]  # in the order of the states
    inference_ms: float  # in the passes that held its rows
    queue_ms: float  # waiting for the worker


@dataclass(frozen=True)
class ResidentStatus:
    revision: str
    device: str
    precision: str
    cpu_fallbacks: int
    last_fallback_reason: str | None


@dataclass(frozen=True)
class EngineStatus:
    ready: bool
    worker_fault: str | None
    resident: Mapping[str, ResidentStatus]
    load_errors: Mapping[str, str]
    idle_seconds: float
    fallbacks: Mapping[str, str] = field(default_factory=dict)  # unavailable checkpoint: the model answering for it
