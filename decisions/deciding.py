"""The path of every decision, whether it comes from the API or the console."""

import logging

from decisions.callers import Caller
from decisions.calls import Call
from decisions.shapes import Shape
from inference.apps import current_engine
from inference.questions import DecisionRequest
from inference.results import Outcome
from inference.ticket import Ticket

logger = logging.getLogger(__name__)


def decide(call: Call, caller: Caller, request: DecisionRequest) -> Outcome:
    outcome = current_engine().decide(request, Ticket(caller.team, call.gone))
    if caller.shape is not Shape.FULL:
        _log_cuts(call, outcome)
    return outcome


def _log_cuts(call: Call, outcome: Outcome) -> None:
    """The strict shape has no field that could tell the caller."""
    if losses := [result.usage.state_tokens_dropped for result in outcome.results if result.usage.truncated_questions]:
        logger.warning("%s: %d state(s) cut to fit, by up to %d tokens", call.id, len(losses), max(losses))
