"""The rounds in which one question about one state is answered. Most questions take a single one."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice

from inference.answers import Answer, Tournament, argmax
from inference.checkpoints.base import Checkpoint, LookAlikes, Prompt, Row, Scores, TokenizedState
from inference.errors import InvalidRequest, quoted
from inference.questions import DecisionRequest, QuestionType

LARGEST_GROUP = 16

Group = tuple[int, ...]


class Bracket:
    """How a question's options are grouped, which all of a request's states share."""

    def __init__(self, id_: str, request: DecisionRequest, checkpoint: Checkpoint, group_size: int) -> None:
        self.id, self.question = id_, request.questions[id_]
        self.threshold = request.threshold(self.question)
        self.everyone: Group = tuple(range(len(self.question.options)))
        self._prompts = {self.everyone: checkpoint.prompt(self.question, request.max_len, request.head_max_len)}
        self._group_size = group_size
        self._groupings: dict[Group, list[Group]] = {}
        # A caller who lays out the options, or their budget, has asked for that very pass.
        laid_out = self.question.order is not None or (request.head_max_len is not None and not group_size)
        self._eliminates = self.question.type is QuestionType.CHOICE and not laid_out

    def prompt(self, group: Group) -> Prompt:
        if group not in self._prompts:
            self._prompts[group] = self._prompts[self.everyone].among(group)
        return self._prompts[group]

    def groups(self, contenders: Group) -> list[Group]:
        if contenders not in self._groupings:
            self._groupings[contenders] = self._group(contenders)
        return self._groupings[contenders]

    def _group(self, contenders: Group) -> list[Group]:
        """The fewest groups in which the model can tell the options apart, or pairs where it never can."""
        one_pass_will_do = not self._group_size and not self.prompt(self.everyone).collapsed
        if one_pass_will_do or not self._eliminates:
            return [contenders]
        for size in range(self._group_size or LARGEST_GROUP, 1, -1):
            groups = _split(contenders, size)
            if not any(self.prompt(group).collapsed for group in groups):
                break
        return groups


class Contest:
    """Call `rows`, then `advance` with their scores, until there is an `answer`."""

    def __init__(self, bracket: Bracket, state: TokenizedState) -> None:
        self.bracket, self._state = bracket, state
        self.answer: Answer | None = None
        self.input_tokens = 0
        self.room = state.count  # the fewest of the state's tokens that any round read
        self.look_alikes: LookAlikes | None = None
        self._contenders, self._rounds = bracket.everyone, 0
        self._row_counts: list[int] = []
        self._collapsed = False  # in any round: even a pair can outgrow a small head_max_len

    def rows(self) -> list[Row]:
        prompts = [self.bracket.prompt(group) for group in self.bracket.groups(self._contenders)]
        try:
            rows_by_group = [prompt.rows(self._state) for prompt in prompts]
        except InvalidRequest as error:
            raise InvalidRequest(f"question {quoted(self.bracket.id)} does not fit: {error}") from None
        self._row_counts = list(map(len, rows_by_group))
        rows = [row for group in rows_by_group for row in group]
        self.input_tokens += sum(row.length for row in rows)
        self.room = min(self.room, *(prompt.room for prompt in prompts))
        self._collapsed |= any(prompt.collapsed for prompt in prompts)
        return rows

    def advance(self, scores: Iterator[Scores]) -> None:
        """Takes this contest's scores from the front of `scores`."""
        bracket = self.bracket
        groups = bracket.groups(self._contenders)
        read = [
            bracket.prompt(group).read(list(islice(scores, count)))
            for group, count in zip(groups, self._row_counts, strict=True)
        ]
        if len(groups) > 1:
            self._contenders = tuple(group[argmax(one.logits)] for group, one in zip(groups, read, strict=True))
            self._rounds += 1
            return
        (final,), prompt = read, bracket.prompt(self._contenders)
        tournament = Tournament(self._contenders, self._rounds) if self._rounds else None
        self.look_alikes = bracket.prompt(bracket.everyone).look_alikes(cut=self._collapsed or not tournament)
        self.answer = Answer(
            bracket.question, final.logits, prompt.temperature, final.act_probability, tournament, bracket.threshold
        )


def _split(contenders: Sequence[int], size: int) -> list[Group]:
    total = len(contenders)
    count = math.ceil(total / size)
    return [tuple(contenders[i * total // count : (i + 1) * total // count]) for i in range(count)]
