"""Start the service."""

from __future__ import annotations

import contextlib
import json
import os
import re
import signal
import socket
from collections.abc import Iterable
from http import HTTPStatus
from typing import TYPE_CHECKING, Any

import uvicorn
from fastapi import FastAPI, Request
from fastapi.encoders import jsonable_encoder
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

from ...core import integers
from ...core.errors import HarnessError, InputError, UsageError
from ...engine.engine import Engine
from ...engine.evaluator import mode_for
from ...keywords import CommonKeywords, Path
from ...settings import Settings, number, whole
from ..rewarding import REWARD_DEFAULTS, OnError
from . import rewards, sandbox_fusion
from .gate import Gate, is_loopback
from .judging import UNPROCESSABLE, Judging

if TYPE_CHECKING:
    from typing_extensions import Unpack

_KEEP_ALIVE_SECONDS = 75
_BACKLOG = 4096  # connections that wait to be accepted


class ServiceKeywords(CommonKeywords, total=False):
    """`Evaluator`'s keywords but `timeout`, which has a meaning of its own in `serve`."""

    problem_file: Path | Iterable[Any] | None
    n_workers: int | None


def serve(
    host: str = "127.0.0.1",
    port: object = 8080,
    token: str | None = None,
    max_queue: object = 4096,
    timeout: object = 120,
    partial_credit: bool = False,
    on_error: object = "raise",
    **settings: Unpack[ServiceKeywords],
) -> None:
    """Serve until SIGTERM or Ctrl-C, and return once the requests under way are answered.

    `timeout` is the longest time limit that a request may ask for.
    """
    token = token or os.environ.get("HUMAN_EVAL_TOKEN")
    _check_access(host, token)
    max_timeout = number("timeout", timeout, 1e-6, 1e6, "seconds above 0")
    queue_bound = whole("max_queue", max_queue)
    engine_settings = Settings.of({**REWARD_DEFAULTS, **settings})
    skipping = OnError.of(on_error)
    mode = mode_for(partial_credit)

    with (
        _listen(host, whole("port", port, 0)) as listener,
        contextlib.closing(Engine(engine_settings)) as engine,
        integers.of_any_length(),  # in a request's tests
    ):
        engine.start()
        registry = CollectorRegistry()
        app = _make_app(Judging(engine, max_timeout, mode, skipping, registry), registry)
        config = uvicorn.Config(
            Gate(app, token, queue_bound, registry, is_closing=lambda: server.should_exit),
            lifespan="off",
            ws="none",
            log_level="error",
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        )
        server = uvicorn.Server(config)
        print(f"Listening on {_url(host, listener)}", flush=True)
        # uvicorn handles these signals, and raises them again when it has ended.
        for signal_number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(signal_number, lambda *_: None)
        server.run([listener])


def _check_access(host: str, token: str | None) -> None:
    if not token and not is_loopback(host):
        raise UsageError(f"anyone who can reach {host} could run code here. Give a `token`")
    if token and not re.fullmatch(r"[\w.~-]{8,}", token, re.ASCII):
        raise UsageError("`token` must be 8 or more letters, digits, or any of _.~-")


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except (OSError, OverflowError) as error:
        raise InputError(f"{host}:{port} cannot be used ({error}). Choose another `port`") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit this
    return listener


def _url(host: str, listener: socket.socket) -> str:
    _, port, *_ = listener.getsockname()
    if listener.family == socket.AF_INET6:
        return f"http://[{host}]:{port}"
    return f"http://{host}:{port}"


def _make_app(judging: Judging, registry: CollectorRegistry) -> FastAPI:
    app = FastAPI(openapi_url=None)
    sandbox_fusion.add_routes(app, judging)
    rewards.add_routes(app, judging)

    @app.get("/metrics")
    async def metrics() -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    app.add_exception_handler(RequestValidationError, _validation_response)
    app.add_exception_handler(ValueError, _error_response)
    app.add_exception_handler(HarnessError, _error_response)
    return app


async def _validation_response(request: Request, error: Exception) -> Response:
    """FastAPI's own reply quotes the request, and fails if that holds a lone surrogate."""
    assert isinstance(error, RequestValidationError)
    body = json.dumps({"detail": jsonable_encoder(error.errors())})
    return Response(body, UNPROCESSABLE, media_type="application/json")


async def _error_response(request: Request, error: Exception) -> Response:
    # A message may quote a lone surrogate, so it is escaped, without the quotes that `ascii` adds.
    body = {"detail": ascii(str(error))[1:-1]}
    if isinstance(error, ValueError):
        return JSONResponse(body, UNPROCESSABLE)
    return JSONResponse(body, HTTPStatus.INTERNAL_SERVER_ERROR)
