"""The path of every decision, whether it comes from the API or the console."""

import logging
from dataclasses import replace

from decisions import metrics
from decisions.api.errors import ApiError
from decisions.apps import current_books
from decisions.callers import Caller
from decisions.calls import Call
from decisions.gating import gated
from decisions.models import FailedRequest
from decisions.records.drafts import due_drafts
from decisions.records.writer import Parcel
from decisions.shapes import Shape
from inference.apps import current_engine
from inference.questions import DecisionRequest
from inference.results import Outcome
from inference.ticket import Ticket

logger = logging.getLogger(__name__)


def decide(call: Call, caller: Caller, request: DecisionRequest) -> Outcome:
    books, team = current_books(), caller.team
    threshold = team.min_confidence if request.min_confidence is None else request.min_confidence
    outcome = current_engine().decide(replace(request, min_confidence=threshold), Ticket(team.name, call.gone))
    outcome = gated(outcome, request, books.snapshot().policies.get(team.pk, {}))
    if caller.shape is not Shape.FULL:
        _log_cuts(call, outcome)
    if caller.recorded:
        _record(call, caller, request, outcome)
    books.meter.answered(caller.account, outcome, call.elapsed_ms)
    books.counted()
    metrics.answered(outcome, call.elapsed_ms)
    return outcome


def note_failure(call: Call, route: str, error: ApiError) -> None:
    """For a request for a decision that got none. The event loop may call this."""
    books = current_books()
    failure = FailedRequest(
        request_id=call.id, route=route, status=error.status, reason=error.detail, total_ms=call.elapsed_ms
    )
    if caller := call.caller:
        failure.team_id, failure.key_id = caller.team.pk, caller.key_pk
        books.meter.count(caller.account, "", requests=1, errors=1)
    books.failures.note(failure)
    books.counted()


def _record(call: Call, caller: Caller, request: DecisionRequest, outcome: Outcome) -> None:
    columns = {"request_id": call.id, "key_id": caller.key_pk, "total_ms": call.elapsed_ms}
    if drafts := due_drafts(caller.team, request, outcome, **columns):
        current_books().commit(Parcel(caller.account, drafts))


def _log_cuts(call: Call, outcome: Outcome) -> None:
    """The strict shape has no field that could tell the caller."""
    if losses := [result.usage.state_tokens_dropped for result in outcome.results if result.usage.truncated_questions]:
        logger.warning("%s: %d state(s) cut to fit, by up to %d tokens", call.id, len(losses), max(losses))
