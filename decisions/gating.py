"""Applying teams' policies to answers. They come from the snapshot, so a request makes no query for them."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from decisions.models import AskedQuestion, Policy
from decisions.models.policies import Weights
from inference.answers import Abstention, Answer, PolicyMark
from inference.questions import DecisionRequest
from inference.results import Outcome, Result

logger = logging.getLogger(__name__)

TeamPolicies = Mapping[str, Sequence[Policy]]  # by their question's digest, the newest first


def read_policies() -> dict[int, TeamPolicies]:
    """The active ones, by team."""
    found: defaultdict[int, dict[str, list[Policy]]] = defaultdict(dict)
    for policy in Policy.objects.filter(active=True).select_related("question").defer("question__content"):
        found[policy.team_id].setdefault(policy.question.digest, []).append(policy)
    return dict(found)


def gated(outcome: Outcome, request: DecisionRequest, policies: TeamPolicies) -> Outcome:
    """`request` is as it was sent, without the team's default `min_confidence`."""
    if not policies:
        return outcome
    digests = {id_: AskedQuestion.digest_of(request, id_) for id_ in request.questions}
    ruling = {id_: policies[digest] for id_, digest in digests.items() if digest in policies}

    def gate(result: Result) -> Result:
        weights = Weights.of(result)
        changed = {id_: _answer(result.answers[id_], weights, request, found) for id_, found in ruling.items()}
        return replace(result, answers={**result.answers, **changed})

    return replace(outcome, results=tuple(map(gate, outcome.results)))


def abstentions(result: Result) -> int:
    return sum(answer.abstention is Abstention.ABSTAINED for answer in result.answers.values())


def _answer(answer: Answer, weights: Weights, request: DecisionRequest, policies: Sequence[Policy]) -> Answer:
    own = request.threshold(answer.question)
    for policy in policies:
        # Confidences from a final among a few options are not those of one pass over all.
        if policy.weights == weights and (policy.temperature is None) == (answer.tournament is not None):
            threshold = policy.threshold if own is None else own
            temperature = policy.temperature or answer.temperature
            return replace(answer, temperature=temperature, threshold=threshold, policy=PolicyMark(policy.name))
    _warn_once(policies[0], weights)
    return replace(answer, threshold=1.0, policy=PolicyMark(policies[0].name, covers=False))


@lru_cache(maxsize=1024)
def _warn_once(policy: Policy, weights: Weights) -> None:
    logger.warning(
        "The policy %r of team %d does not cover %s, whose answers abstain", policy.name, policy.team_id, weights
    )
