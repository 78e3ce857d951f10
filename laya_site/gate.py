"""What happens to a request before Django sees it: the key, the team's limits, a slot, then a capped body.

Django would spool any body to disk first, has no lifespan, and never tells a view that its caller has left.
"""

import asyncio
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from django.conf import settings
from django.http import HttpResponse, JsonResponse

from decisions.api.errors import ApiError, as_api_error, try_later, unauthorized
from decisions.apps import current_books
from decisions.callers import authenticate
from decisions.calls import REQUEST_ID_HEADER, SCOPE_KEY, Call
from decisions.deciding import note_failure
from decisions.quotas import Admission, Quotas
from inference.engine import Engine
from inference.errors import CallerLeft, quoted
from laya_site.handlers import PooledHandler, pages
from laya_site.transport import Receive, Scope, Send, headers_of, read_body, replaying, send_response, with_length

logger = logging.getLogger(__name__)

PROBES = ("/health", "/ready")


class Gate:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._books = current_books()
        self._quotas = Quotas(self._books.meter)
        self._free_slots = settings.LAYA_MAX_CONCURRENT
        self._decisions = PooledHandler(settings.LAYA_MAX_CONCURRENT, "decision")
        self._lookups = PooledHandler(2, "lookup")  # threads of their own, so that probes never wait for a slot
        self._pages = pages(settings.STATIC_URL)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._engine.start()  # here, because a mounted application gets no lifespan events
        if not self._books.started:
            await asyncio.to_thread(self._books.start)
        if scope["type"] == "lifespan":
            await self._lifespan(receive, send)
        elif scope["type"] == "http":
            route = _route(scope)
            root = settings.LAYA_ROOT_PATH or scope.get("root_path", "")
            scope = scope | {"root_path": root, "path": root + route}
            if route.startswith("/v1/") or route.rstrip("/") in PROBES:
                await self._api(route, scope, receive, send)
            else:
                await self._page(scope, receive, send)

    async def _lifespan(self, receive: Receive, send: Send) -> None:
        await receive()
        await send({"type": "lifespan.startup.complete"})
        await receive()
        await asyncio.to_thread(self._engine.stop)
        await asyncio.to_thread(self._books.stop)
        await send({"type": "lifespan.shutdown.complete"})

    async def _api(self, route: str, scope: Scope, receive: Receive, send: Send) -> None:
        headers = headers_of(scope)
        call = scope[SCOPE_KEY] = Call(authenticate(headers, scope["client"][0] if scope.get("client") else None))
        is_probe = not route.startswith("/v1/")
        try:
            if is_probe or scope["method"] != "POST":
                response = await self._lookups(scope)
            else:
                response = await self._decide(call, scope, headers, receive)
        except (ApiError, CallerLeft) as cause:
            error = as_api_error(cause, call.id)
            note_failure(call, route, error)
            response = _refusal(error, call)
        await send_response(response, send)
        logger.log(
            logging.DEBUG if is_probe else logging.INFO,
            "%s %s %s %d %.1f ms team=%s",
            *(call.id, scope["method"], quoted(route), response.status_code, call.elapsed_ms),
            call.caller.team.name if call.caller else "-",
        )

    async def _decide(self, call: Call, scope: Scope, headers: Mapping[str, str], receive: Receive) -> HttpResponse:
        if call.caller is None:
            raise unauthorized()
        with self._quotas.admit(call.caller.team) as admission, self._slot(admission):
            body = await read_body(headers, receive)
            disconnect = asyncio.ensure_future(receive())
            disconnect.add_done_callback(lambda _: call.gone.set())
            try:
                response = await self._decisions(scope, body)
            finally:
                disconnect.cancel()
            admission.refund = response.status_code == 503
            return response

    @contextmanager
    def _slot(self, admission: Admission) -> Iterator[None]:
        if not self._free_slots:
            admission.refund = True
            raise try_later(503, "server busy, try again later", 1)
        self._free_slots -= 1
        try:
            yield
        finally:
            self._free_slots += 1

    async def _page(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            body = await read_body(headers_of(scope), receive)
        except (ApiError, CallerLeft) as error:
            await send_response(_refusal(error, Call(None)), send)
        else:
            await self._pages(with_length(scope, body), replaying(body, receive), send)


def _route(scope: Scope) -> str:
    """The path within this application, whether or not a proxy or a parent application has stripped its prefix."""
    path: str = scope["path"]
    for prefix in scope.get("root_path", ""), settings.LAYA_ROOT_PATH:
        if prefix and f"{path}/".startswith(f"{prefix}/"):
            return path.removeprefix(prefix) or "/"
    return path


def _refusal(cause: Exception, call: Call) -> HttpResponse:
    error = as_api_error(cause, call.id)
    headers = error.headers | {REQUEST_ID_HEADER: call.id}
    return JsonResponse({"detail": error.detail}, status=error.status, headers=headers)
