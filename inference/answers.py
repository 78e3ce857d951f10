"""The arithmetic from logits to an answer."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from inference.questions import Question, QuestionType

PLACES = 4


class Abstention(StrEnum):
    PASSED = "passed"
    ABSTAINED = "abstained"
    UNEVALUATED = "unevaluated"


@dataclass(frozen=True)
class Tournament:
    finalists: tuple[int, ...]  # indices into the question's options
    rounds: int  # before the final


@dataclass(frozen=True)
class PolicyMark:
    name: str
    covers: bool = True  # false if it was fitted to other weights, whose confidences say nothing of these


@dataclass(frozen=True)
class Answer:
    """Everything derives from these fields, so `dataclasses.replace` recalibrates or regates an answer."""

    question: Question
    logits: tuple[float, ...]  # in the caller's option order; the finalists' alone after a tournament
    temperature: float
    act_probability: float
    tournament: Tournament | None = None
    threshold: float | None = None
    policy: PolicyMark | None = None

    @cached_property
    def _contenders(self) -> list[float]:
        return softmax(self.logits, self.temperature)

    @cached_property
    def probabilities(self) -> list[float]:
        """One for each of the question's options."""
        if self.tournament is None:
            return self._contenders
        final = dict(zip(self.tournament.finalists, self._contenders, strict=True))
        return [final.get(index, 0.0) for index in range(len(self.question.options))]

    @cached_property
    def winner(self) -> int:
        return argmax(self.probabilities)

    @property
    def score(self) -> float:
        return sum(level * p for level, p in enumerate(self.probabilities))

    @property
    def answer_confidence(self) -> float:
        """Rounded as it is reported, so that a threshold taken from a response means what it shows."""
        return round(self.probabilities[self.winner], PLACES)

    @property
    def confidence(self) -> float:
        odds = self._contenders
        if self.question.type is QuestionType.NOUL or len(odds) == 1:
            return max(odds)
        entropy = -sum(p * math.log(p) for p in odds if p)
        return max(0.0, 1 - entropy / math.log(len(odds)))

    @property
    def jev_confidence(self) -> float:
        """Jev's own formula, which it defines for choices and scores."""
        odds, count = self._contenders, len(self._contenders)
        if count == 1:
            return 1.0
        if self.question.type is QuestionType.SCORE:
            spread = sum(p * abs(level - self.winner) for level, p in enumerate(odds))
            uniform_spread = sum(abs(level - (count - 1) / 2) for level in range(count)) / count
            return max(0.0, 1 - spread / uniform_spread)
        return max(0.0, (max(odds) - 1 / count) / (1 - 1 / count))

    @property
    def abstention(self) -> Abstention | None:
        if self.policy and not self.policy.covers:
            return Abstention.ABSTAINED
        if self.threshold is None:
            return None
        if not math.isfinite(self.answer_confidence):
            return Abstention.UNEVALUATED
        return Abstention.ABSTAINED if self.answer_confidence < self.threshold else Abstention.PASSED


def softmax(logits: Sequence[float], temperature: float = 1.0) -> list[float]:
    largest = max(logits)
    weights = [math.exp((logit - largest) / temperature) for logit in logits]
    total = sum(weights)
    return [weight / total for weight in weights]


def argmax(values: Sequence[float]) -> int:
    return values.index(max(values))
