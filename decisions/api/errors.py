"""The one table from errors to statuses. Every error's body is `{"detail": "one sentence"}`."""

import logging
import math
from collections.abc import Mapping
from typing import Any

from django.core.exceptions import SuspiciousOperation
from rest_framework import exceptions

from inference.errors import CallerLeft, CheckpointUnavailable, InvalidRequest, quoted

logger = logging.getLogger(__name__)


class ApiError(Exception):
    def __init__(self, status: int, detail: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(detail)
        self.status, self.detail, self.headers = status, detail, dict(headers or {})


def unauthorized() -> ApiError:
    return ApiError(401, "invalid or missing bearer token", {"WWW-Authenticate": "Bearer"})


def invalid(faults: Any) -> ApiError:
    """For a serializer's `errors`."""
    return ApiError(422, _first_fault(faults))


def try_later(status: int, detail: str, seconds: float) -> ApiError:
    return ApiError(status, detail, {"Retry-After": str(max(1, math.ceil(seconds)))})


def as_api_error(error: Exception, request_id: str) -> ApiError:
    match error:
        case ApiError():
            return error
        case exceptions.NotAuthenticated() | exceptions.PermissionDenied():
            return unauthorized()
        case exceptions.APIException():
            return ApiError(error.status_code, str(error.detail))
        case SuspiciousOperation():
            return ApiError(400, "the request's address or headers are malformed")
        case InvalidRequest():
            return ApiError(422, str(error))
        case CheckpointUnavailable():
            return try_later(503, "checkpoint unavailable", error.retry_after)
        case CallerLeft():
            return ApiError(499, "the caller left before the answer")
    logger.error("%s: inference failed", request_id, exc_info=error)
    return ApiError(500, "inference failed")


def _first_fault(detail: Any, path: tuple[str, ...] = ()) -> str:
    """DRF's tree of messages as a sentence about the first place that has one."""
    if isinstance(detail, dict):
        key, inner = next(iter(detail.items()))
        return _first_fault(inner, (*path, key))
    if isinstance(detail, list):
        return _first_fault(detail[0], path)
    match path:
        case ("questions", question):
            return f"question {quoted(question)} {detail}"
        case ("questions", question, field):
            return f"question {quoted(question)}: '{field}' {detail}"
    return f"'{path[0]}' {detail}"
