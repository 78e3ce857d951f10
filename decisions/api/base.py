"""What every API view shares: its call, its caller and the shape of its errors."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from rest_framework.authentication import BaseAuthentication
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from decisions.api.errors import ApiError, as_api_error
from decisions.callers import Caller, authenticate
from decisions.calls import REQUEST_ID_HEADER, SCOPE_KEY, Call


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[None, Caller] | None:
        caller = request.parser_context["view"].call.caller
        return (None, caller) if caller else None


class IsCaller(BasePermission):
    def has_permission(self, request: Request, view: APIView) -> bool:
        return isinstance(request.auth, Caller)


class ApiView(APIView):
    authentication_classes: Sequence[type[BaseAuthentication]] = (BearerAuthentication,)
    permission_classes: Sequence[Any] = (IsCaller,)

    @cached_property
    def call(self) -> Call:
        """The gate's, or a new one where Django runs without the gate."""
        request = self.request
        gated: Call | None = getattr(request, "scope", {}).get(SCOPE_KEY)
        return gated or Call(authenticate(request.headers, request.META.get("REMOTE_ADDR")))

    def handle_exception(self, exc: Exception) -> Response:
        error = as_api_error(exc, self.call.id)
        self.failed(error)
        return Response({"detail": error.detail}, error.status, headers=error.headers)

    def failed(self, error: ApiError) -> None:
        """For views that keep a note of their errors."""

    def finalize_response(self, request: Request, response: Response, *args: Any, **kwargs: Any) -> Response:
        response[REQUEST_ID_HEADER] = self.call.id
        vars(response)["_has_been_logged"] = True  # by the gate; Django would add an error for each 503
        return super().finalize_response(request, response, *args, **kwargs)
