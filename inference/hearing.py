"""One request's work on one checkpoint: its states, from tokens to results."""

from collections.abc import Mapping
from functools import partial

from inference.checkpoints.base import Checkpoint
from inference.elimination import Bracket, Contest
from inference.questions import DecisionRequest
from inference.results import Result, Usage
from inference.routing import Route
from inference.scheduler import Job
from inference.ticket import Ticket


class Hearing:
    """Runs on the request's own thread, and tokenizes each state and each question once."""

    def __init__(
        self, checkpoint: Checkpoint, request: DecisionRequest, routes: Mapping[int, Route], group_size: int
    ) -> None:
        """`routes` has the states that came to this checkpoint, by their index in the request."""
        self._checkpoint, self._routes, self._most_states = checkpoint, routes, request.batch_size
        brackets = [Bracket(id_, request, checkpoint, group_size) for id_ in request.questions]
        tokenized = checkpoint.tokenize([request.states[index] for index in routes], request.max_len)
        self._states = dict(zip(routes, tokenized, strict=True))
        self._contests = {index: [Contest(b, state) for b in brackets] for index, state in self._states.items()}
        self._open = [(index, contest) for index, contests in self._contests.items() for contest in contests]
        self._precision, self._on_cpu = "", False

    @property
    def finished(self) -> bool:
        return not self._open

    def next_round(self, ticket: Ticket) -> Job:
        states, rows = zip(*((index, row) for index, contest in self._open for row in contest.rows()), strict=True)
        return Job(self._checkpoint, ticket, rows, states, self._most_states, on_cpu=self._on_cpu)

    def advance(self, job: Job) -> None:
        unread = iter(job.scored)
        for _, contest in self._open:
            contest.advance(unread)
        self._open = [(index, contest) for index, contest in self._open if contest.answer is None]
        self._precision, self._on_cpu = job.precision, job.on_cpu

    def results(self) -> dict[int, Result]:
        return {index: self._result(index) for index in self._routes}

    def _result(self, index: int) -> Result:
        state, contests = self._states[index], {contest.bracket.id: contest for contest in self._contests[index]}
        room = min(contest.room for contest in contests.values())
        usage = Usage(
            input_tokens=sum(contest.input_tokens for contest in contests.values()),
            state_tokens=state.count,
            state_tokens_dropped=state.count - room,
            truncated_questions=tuple(id_ for id_, contest in contests.items() if contest.room < state.count),
            look_alikes={id_: contest.look_alikes for id_, contest in contests.items() if contest.look_alikes},
            read_span=partial(state.locate, room) if room < state.count else None,
        )
        answers = {id_: contest.answer for id_, contest in contests.items() if contest.answer}
        return Result(self._routes[index], answers, usage, self._checkpoint.snapshot.revision, self._precision)
