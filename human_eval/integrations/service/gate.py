"""What every request passes before it reaches a route."""

from __future__ import annotations

import asyncio
import hmac
import ipaddress
import time
from typing import Any

from fastapi.responses import JSONResponse
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

MOST_BODY = 64 << 20
_MOST_BODIES = 1 << 30  # of all the requests in the queue together
_SECONDS = 0.005, 0.02, 0.1, 0.5, 2, 10, 30, 120
ROUTES = "/run_code", "/submit", "/test_program", "/test_program_stdio", "/reward"


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


class _Refusal(Exception):
    pass


class Gate:
    """ASGI middleware."""

    def __init__(
        self, app: Any, token: str | None, max_queue: int, registry: CollectorRegistry
    ) -> None:
        self._app, self._token, self._max_queue = app, token and token.encode(), max_queue
        self._depth = self._bytes = 0
        depth = Gauge("human_eval_queue_depth", "Requests waiting or running", registry=registry)
        depth.set_function(lambda: self._depth)
        self._seconds = Histogram(
            "human_eval_request_seconds",
            "From a request to its reply",
            ["route"],
            buckets=_SECONDS,
            registry=registry,
        )
        self._refused = Counter(
            "human_eval_refused", "Requests refused", ["status"], registry=registry
        )

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        try:
            self._check_sender(scope)
            if scope["method"] == "POST" and scope["path"] in ROUTES:
                await self._queued(scope, receive, send)
            else:
                await self._app(scope, receive, send)
        except _Refusal as refusal:
            status, reason = refusal.args
            self._refused.labels(status).inc()
            await JSONResponse({"detail": reason}, status)(scope, receive, send)

    def _check_sender(self, scope: Any) -> None:
        """It also takes a token off the front of the path."""
        headers = dict(scope["headers"])
        if scope["method"] == "POST" and b"origin" in headers:
            raise _Refusal(403, "a web page may not use this service")
        if self._token:
            first, _, rest = scope["path"][1:].partition("/")
            if hmac.compare_digest(first.encode(), self._token):
                scope["path"] = f"/{rest}"
            elif not hmac.compare_digest(
                headers.get(b"authorization", b""), b"Bearer " + self._token
            ):
                raise _Refusal(
                    401, "give the token as a bearer header, or as the start of the path"
                )
            return
        # A page's own name can be made to point at this machine.
        host = headers.get(b"host", b"localhost").decode("latin-1")
        if not is_loopback(host if host.endswith("]") else host.rsplit(":", 1)[0]):
            raise _Refusal(403, "without a token, this service answers only to a loopback address")

    async def _queued(self, scope: Any, receive: Any, send: Any) -> None:
        began, body = time.perf_counter(), bytearray()
        is_full = self._depth >= self._max_queue
        self._depth += not is_full
        try:
            while (message := await receive())["type"] == "http.request":
                # A refused body is still read, or its sender would see a reset and no status.
                if not (is_full or len(body) > MOST_BODY or self._bytes > _MOST_BODIES):
                    body += message["body"]
                    self._bytes += len(message["body"])
                elif len(body) <= MOST_BODY and not is_full:
                    is_full, self._depth = True, self._depth - 1
                if not message.get("more_body"):
                    break
            else:
                return
            if len(body) > MOST_BODY:
                raise _Refusal(413, f"the body is over {MOST_BODY >> 20} MiB")
            if is_full:  # verl's client retries only 504
                raise _Refusal(504 if scope["path"] in ROUTES[:2] else 503, "the queue is full")
            await self._until_gone(scope, bytes(body), receive, send)
            self._seconds.labels(scope["path"]).observe(time.perf_counter() - began)
        finally:
            self._depth, self._bytes = self._depth - (not is_full), self._bytes - len(body)

    async def _until_gone(self, scope: Any, body: bytes, receive: Any, send: Any) -> None:
        """Run the route, and cancel it if the client goes away."""

        async def whole_body() -> dict[str, object]:
            return {"type": "http.request", "body": body}

        work, gone = (
            asyncio.ensure_future(self._app(scope, whole_body, send)),
            asyncio.ensure_future(receive()),
        )
        try:
            await asyncio.wait([work, gone], return_when=asyncio.FIRST_COMPLETED)
        finally:
            gone.cancel()
            work.cancel()
        if work.done():
            work.result()
