"""What happens to a request before Django sees it: the key, the team's limits, a slot, then a capped body.

Django would spool any body to disk first, has no lifespan, and never tells a view that its caller has left.
"""

import asyncio
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.http import HttpResponse, JsonResponse

from decisions import metrics
from decisions.api.errors import ApiError, as_api_error, try_later, unauthorized
from decisions.api.probes import ReadyBody
from decisions.api.urls import ROUTES
from decisions.apps import current_books
from decisions.callers import authenticate
from decisions.calls import REQUEST_ID_HEADER, SCOPE_KEY, Call
from decisions.deciding import note_failure
from decisions.quotas import Admission, Quotas
from decisions.rates import Rates
from decisions.records.failures import masked_route
from inference.engine import Engine
from inference.errors import CallerLeft
from laya_site.handlers import PooledHandler, pages
from laya_site.logs import log_request
from laya_site.pacing import Pacer
from laya_site.server import stopping
from laya_site.transport import Receive, Scope, Send, headers_of, read_body, replaying, send_response, with_length

PROBES = ("/health", "/ready")
SHUTTING_DOWN = "the server is shutting down"


class Gate:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._books = current_books()
        self._quotas = Quotas(self._books.meter, Rates(settings.REDIS_URL))
        self._free_slots = settings.LAYA_MAX_CONCURRENT
        metrics.slots.set(self._free_slots)
        self._decisions = PooledHandler(settings.LAYA_MAX_CONCURRENT, "decision")
        self._lookups = PooledHandler(2, "lookup")  # threads of their own, which never wait for a slot
        self._refusals = Pacer()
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
            if route.startswith("/v1/") or route.rstrip("/") in (*PROBES, "/metrics"):
                await self._api(route, scope, receive, send)
            else:
                await self._page(route, scope, receive, send)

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
        is_monitoring = not route.startswith("/v1/")
        try:
            if stopping.is_set() and route.rstrip("/") == "/ready":
                response = _reply(ReadyBody(status="not ready", detail=SHUTTING_DOWN), 503, call)
            elif route.rstrip("/") in PROBES:
                response = self._lookups.respond(scope)  # never blocks, and a busy server's threads wait to be run
            elif is_monitoring or scope["method"] != "POST":
                response = await self._lookups(scope)
            else:
                response = await self._decide(call, scope, headers, receive)
        except (ApiError, CallerLeft) as cause:
            error = as_api_error(cause, call.id)
            note_failure(call, route, error)
            response = _refusal(error, call)
            await asyncio.sleep(self._refusals.wait())
        if not is_monitoring:
            team = call.caller.team.name if call.caller else ""
            metrics.requests.labels(_known(route) or "other", response.status_code, team).inc()
        await send_response(response, send)
        _log(call, scope, route, response.status_code, is_routine=is_monitoring)

    async def _decide(self, call: Call, scope: Scope, headers: Mapping[str, str], receive: Receive) -> HttpResponse:
        if call.caller is None:
            raise unauthorized()
        async with self._quotas.admit(call.caller.team) as admission:
            with self._slot(admission):
                response = await self._answer(call, scope, await read_body(headers, receive), receive)
            admission.refund = response.status_code == 503
            return response

    async def _answer(self, call: Call, scope: Scope, body: bytes, receive: Receive) -> HttpResponse:
        disconnect = asyncio.ensure_future(receive())
        disconnect.add_done_callback(lambda _: call.gone.set())
        try:
            return await self._decisions(scope, body)
        except asyncio.CancelledError:
            if not stopping.is_set():
                raise
            return _refusal(try_later(503, SHUTTING_DOWN, 1), call)  # its view notes the failure
        finally:
            disconnect.cancel()

    @contextmanager
    def _slot(self, admission: Admission) -> Iterator[None]:
        if not self._free_slots:
            admission.refund = True
            raise try_later(503, "server busy, try again later", 1)
        self._free_slots -= 1
        try:
            with metrics.slots_in_use.track_inprogress():
                yield
        finally:
            self._free_slots += 1

    async def _page(self, route: str, scope: Scope, receive: Receive, send: Send) -> None:
        call = Call(None)

        async def log_and_send(message: Mapping[str, Any]) -> None:
            if message["type"] == "http.response.start":
                _log(call, scope, route, message["status"], is_routine=route.startswith("/static/"))
            await send(message)

        try:
            body = await read_body(headers_of(scope), receive)
        except (ApiError, CallerLeft) as error:
            await send_response(_refusal(error, call), log_and_send)
        else:
            await self._pages(with_length(scope, body), replaying(body, receive), log_and_send)


def _route(scope: Scope) -> str:
    """The path within this application, whether or not a proxy or a parent application has stripped its prefix."""
    path: str = scope["path"]
    for prefix in scope.get("root_path", ""), settings.LAYA_ROOT_PATH:
        if prefix and f"{path}/".startswith(f"{prefix}/"):
            return path.removeprefix(prefix) or "/"
    return path


def _known(route: str) -> str | None:
    return route.rstrip("/") if route.strip("/") in ROUTES else None


def _log(call: Call, scope: Scope, route: str, status: int, *, is_routine: bool) -> None:
    level, team = logging.DEBUG if is_routine else logging.INFO, call.caller.team.name if call.caller else None
    log_request(level, call.id, scope["method"], _known(route) or masked_route(route), status, call.elapsed_ms, team)


def _refusal(cause: Exception, call: Call) -> HttpResponse:
    error = as_api_error(cause, call.id)
    return _reply({"detail": error.detail}, error.status, call, **error.headers)


def _reply(body: Mapping[str, object], status: int, call: Call, **headers: str) -> HttpResponse:
    return JsonResponse(body, status=status, headers=headers | {REQUEST_ID_HEADER: call.id})
