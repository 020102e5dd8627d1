"""Ask an OpenAI-compatible server: one request for each sample, since many servers ignore `n`."""

from __future__ import annotations

import functools
import random
import socket
import threading
import time
from collections.abc import Callable
from http import HTTPStatus
from typing import Any

from ..benchmarks.prompts import Prompt
from ..core.errors import (
    HarnessError,
    InputError,
    UsageError,
    first_few,
    note_once,
    require,
    without_key,
)
from ..inputs.records import Document
from ..runs.fingerprint import PARAMETERS
from ..runs.manifest import without_credentials
from .answers import ErrorBody, Request, TryAgain, reply_in, retry_after, served_models
from .endpoint import find_endpoint
from .models import Client, Reply, RequestFailed
from .settings import GenerationSettings
from .suffixes import SuffixCheck

ATTEMPTS = 6
_RATE_LIMIT_ATTEMPTS = 10  # together, their waits outlast a limit for each minute
_FILTERED_ATTEMPTS = 3
FIRST_WAIT = 0.5  # seconds; it doubles each time
_MAX_DOUBLINGS = 7
_LONGEST_WAIT = 3600  # seconds, for a reply or before another attempt
_CONNECT_SECONDS = 15
_KEEP_ALIVE_SECONDS = 30
_LISTING_SECONDS = 30
_MAX_STOPS = 4  # the API's limit. The other stop strings are applied to the reply
_OPTIONAL = (*PARAMETERS, "stop")  # each is left out if the server refuses it

_FILTER_STATUSES = (HTTPStatus.BAD_REQUEST, HTTPStatus.FORBIDDEN)
_ACCOUNT_STATUSES = (HTTPStatus.UNAUTHORIZED, HTTPStatus.PAYMENT_REQUIRED, HTTPStatus.FORBIDDEN)
_ADDRESS_STATUSES = (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED)
# Any other status of a request for the list of models means that the server has no such list.
_BUSY_STATUSES = (
    HTTPStatus.TOO_MANY_REQUESTS,
    HTTPStatus.BAD_GATEWAY,
    HTTPStatus.SERVICE_UNAVAILABLE,
    HTTPStatus.GATEWAY_TIMEOUT,
)
_PASSING_STATUSES = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.CONFLICT)


def _trace_connections(request: Any) -> None:
    """An httpx hook. Only a request's trace is shown the socket."""
    request.extensions["trace"] = _keep_alive


def _keep_alive(event: str, info: dict[str, Any]) -> None:
    """Gateways drop a connection that is silent while a model thinks, and do not say so."""
    if event != "connection.connect_tcp.complete":
        return
    connection = info["return_value"].get_extra_info("socket")
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name in ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL"):  # each system has some
        if hasattr(socket, name):
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), _KEEP_ALIVE_SECONDS)


class _Retries:
    """How often one sample's request has met a passing fault."""

    def __init__(self, reply_count: int) -> None:
        self._failures = 0
        self._rate_limits = 0
        self._waits = 0
        self._replies_seen = reply_count

    def count(self, fault: TryAgain, reply_count: int) -> None:
        """`reply_count` is how many replies all of the client's requests have had."""
        if not fault.is_rate_limit:
            self._failures += 1
            return
        if reply_count != self._replies_seen:
            # Other requests are succeeding, so this one's turn will come.
            self._rate_limits = 0
            self._replies_seen = reply_count
        self._rate_limits += 1

    @property
    def are_used_up(self) -> bool:
        return self._failures == ATTEMPTS or self._rate_limits == _RATE_LIMIT_ATTEMPTS

    def next_wait(self, fault: TryAgain) -> float:
        """The seconds that the server asked for, or else an exponential backoff."""
        doublings = min(self._waits, _MAX_DOUBLINGS)
        self._waits += 1
        if fault.wait is not None:
            return fault.wait
        jitter = random.uniform(0.75, 1)
        return FIRST_WAIT * 2.0**doublings * jitter


class ServerClient(Client):
    source = "server"  # not its address: a server that comes back on another port is the same

    def __init__(self, settings: GenerationSettings) -> None:
        super().__init__()
        self._settings = settings
        self._openai = require("openai", "openai")
        self._endpoint = find_endpoint(settings.base_url)
        self._key = self._endpoint.key
        http_client = self._openai.DefaultHttpxClient(
            event_hooks={"request": [_trace_connections]},
            # A proxy would take a request for loopback, and its key, off this host in clear.
            trust_env=not (self._endpoint.is_loopback and self._endpoint.url.startswith("http:")),
        )
        self._api = self._openai.OpenAI(
            api_key=self._key if self._key and self._endpoint.may_send_key else "none",
            base_url=self._endpoint.url,
            max_retries=0,
            timeout=self._openai.Timeout(_LONGEST_WAIT, connect=_CONNECT_SECONDS),
            http_client=http_client,
        )
        self._refused_parameters: set[str] = set()
        self._lock = threading.Lock()
        self._next_turn = 0.0  # when `requests_per_minute` allows another request
        self._reply_count = 0
        self._suffix_check = SuffixCheck(self._usage_of)
        self.name = str(settings.model or self._only_model())

    def _only_model(self) -> str:
        if len(self._served) != 1:
            raise UsageError(
                f"`model` is required, unless the server lists exactly one{self._offered_models()}"
            )
        [name] = self._served
        return name

    @property
    def origin(self) -> Document:
        origin: Document = {"endpoint": self._address}
        if self.name in self._served:
            origin["served"] = self._served[self.name]
        elif len(self._served) == 1:  # some servers answer to any name
            [origin["served"]] = self._served.values()
        return origin

    @property
    def _address(self) -> str:
        return without_key(without_credentials(self._endpoint.url), self._key)

    @functools.cached_property
    def _served(self) -> dict[str, Document]:
        """The server's models. Raises HarnessError if it cannot be reached."""
        retries = _Retries(reply_count=0)
        while True:
            try:
                return self._list_models()
            except TryAgain as fault:
                try:
                    self._wait_or_give_up(fault, retries)
                except RequestFailed:
                    raise HarnessError(f"{self._address} gave no list of models: {fault}") from None

    def _list_models(self) -> dict[str, Document]:
        models = self._api.with_options(timeout=_LISTING_SECONDS).models
        try:
            return served_models(models.with_raw_response.list().content)
        except self._openai.APIConnectionError as error:
            raise self._unreachable(error) from None
        except self._openai.APIStatusError as error:
            status = error.response.status_code
            reason = f"the server answered {status}"
            if status in _BUSY_STATUSES:
                raise TryAgain(reason, retry_after(error.response.headers)) from None
            if status == HTTPStatus.UNAUTHORIZED and not self._settings.model:
                raise InputError(f"{reason}. {self._remedy_for_the_key()}") from None
            return {}

    def _unreachable(self, error: Exception) -> TryAgain:
        reason = f"the server could not be reached ({error.__cause__ or error})"
        return TryAgain(without_key(reason, self._key))

    def _remedy_for_the_key(self) -> str:
        if self._endpoint.may_send_key or not self._key:
            return "Check OPENAI_API_KEY and its account"
        return (
            "OPENAI_API_KEY was not sent, since plain HTTP would show it to the network. If the "
            f"key is for this server, set OPENAI_BASE_URL={self._address} beside it, in "
            f"{self._endpoint.key_place}"
        )

    def ask(self, prompt: Prompt, stop: list[str], index: int, suffix: str | None = None) -> Reply:
        if suffix:
            self._suffix_check.require(prompt, suffix)
        return self._reply_to(lambda: self._request(prompt, stop, index, suffix))

    def _usage_of(self, prompt: Prompt, suffix: str | None) -> object:
        """What the server counts for the shortest reply."""

        def short_request() -> Request:
            request = self._request(prompt, [], 0, suffix)
            if "max_tokens" in request:
                request["max_tokens"] = 1
            return request

        return self._reply_to(short_request)["usage"]

    def _reply_to(self, new_request: Callable[[], Request]) -> Reply:
        retries = _Retries(self._reply_count)
        filtered_replies = 0
        while True:
            self._wait_for_a_turn()
            try:
                reply = self._send(new_request())
            except TryAgain as fault:
                self._wait_or_give_up(fault, retries)
                continue
            if reply is None:
                continue  # the next request leaves out the parameter that was refused
            self._reply_count += 1
            if reply["finish_reason"] != "content_filter":
                return reply
            filtered_replies += 1
            if filtered_replies == _FILTERED_ATTEMPTS:
                return reply

    def close(self) -> None:
        super().close()
        self._api.close()

    def _wait_or_give_up(self, fault: TryAgain, retries: _Retries) -> None:
        retries.count(fault, self._reply_count)
        seconds = retries.next_wait(fault)
        if retries.are_used_up or seconds > _LONGEST_WAIT:
            raise RequestFailed(str(fault)) from None
        was_stopped = self.stopping.wait(seconds)
        if was_stopped:
            raise RequestFailed(str(fault)) from None

    def _wait_for_a_turn(self) -> None:
        requests_per_minute = self._settings.requests_per_minute
        if not requests_per_minute:
            return
        with self._lock:
            turn = max(self._next_turn, time.monotonic())
            self._next_turn = turn + 60 / requests_per_minute
        was_stopped = self.stopping.wait(turn - time.monotonic())
        if was_stopped:
            raise RequestFailed("the run was stopped")

    def _request(self, prompt: Prompt, stop: list[str], index: int, suffix: str | None) -> Request:
        settings = self._settings
        request: Request = {"model": self.name}
        if settings.mode == "chat":
            request["messages"] = prompt.messages
        else:
            request["prompt"] = prompt.text
        request.update(
            temperature=settings.temperature,
            top_p=settings.top_p,
            max_tokens=settings.max_tokens,
            stop=stop[:_MAX_STOPS] or None,
            seed=None if settings.seed is None else settings.seed + index,
            reasoning_effort=settings.reasoning_effort,
        )
        self._leave_out_refused(request)
        request = {name: value for name, value in request.items() if value is not None}
        if settings.extra_body:
            request.update(settings.extra_body)
        if suffix:
            request["suffix"] = suffix
        return request

    def _leave_out_refused(self, request: Request) -> None:
        for name in sorted(self._refused_parameters):
            value = request.pop(name)
            if name == "max_tokens" and self._settings.mode == "chat":
                request["max_completion_tokens"] = value
            elif value is not None and name != "stop":  # stop strings are applied to the reply
                with self._lock:
                    note_once(f"{self.name} does not take {name}, so none is sent")

    def _send(self, request: Request) -> Reply | None:
        """None if the server refused a parameter, which later requests then leave out."""
        route = self._api.chat.completions if "messages" in request else self._api.completions
        required = {key: request[key] for key in ("model", "messages", "prompt") if key in request}
        try:
            body = route.with_raw_response.create(**required, extra_body=request).content
        except self._openai.APIConnectionError as error:
            raise self._unreachable(error) from None
        except self._openai.APIStatusError as error:
            return self._handle_error_status(error.response, request)
        text = body.decode("utf-8", "replace")
        return reply_in(without_key(text, self._key), request)

    def _handle_error_status(self, response: Any, request: Request) -> Reply | None:
        """Returns as `_send` does, or raises the exception that says whether to try again."""
        status = response.status_code
        body = without_key(response.text, self._key)
        error = ErrorBody(body)
        reason = f"the server answered {status} {body[:500].strip()}".strip()

        parameter = error.refused_parameter(request.keys() & _OPTIONAL)
        if status == HTTPStatus.BAD_REQUEST and parameter:
            if parameter == "reasoning_effort" and error.blames_a_value:
                raise InputError(f"{reason}. Choose another `reasoning_effort`") from None
            # A new set, since other threads may be reading the old one.
            self._refused_parameters = self._refused_parameters | {parameter}
            return None
        if status in _FILTER_STATUSES and error.is_flagged_input:
            return Reply(reply=None, request=request, finish_reason="content_filter", usage=None)

        wait = retry_after(response.headers)
        is_rate_limit = _is_rate_limit(status, wait)
        if error.is_empty_account or (status in _ACCOUNT_STATUSES and not is_rate_limit):
            raise InputError(f"{reason}. {self._remedy_for_the_key()}") from None
        if status in _ADDRESS_STATUSES or error.is_unknown_model:
            remedy = "Check `model`, `mode` and `base_url`, which often ends in /v1"
            raise InputError(f"{reason}. {remedy}{self._offered_models()}") from None
        is_server_fault = status >= HTTPStatus.INTERNAL_SERVER_ERROR
        if is_rate_limit or is_server_fault or status in _PASSING_STATUSES:
            if wait is None:
                wait = error.wait
            raise TryAgain(reason, wait, is_rate_limit) from None
        raise RequestFailed(reason) from None

    def _offered_models(self) -> str:
        """The server's models, as a sentence to add to an error, if the server will list them."""
        if not self._served:
            return ""
        return f". The server offers: {first_few(sorted(self._served), 30)}"


def _is_rate_limit(status: int, wait: float | None) -> bool:
    if status == HTTPStatus.PAYMENT_REQUIRED:
        return wait is not None  # a limit on spending that lifts by itself
    return status == HTTPStatus.TOO_MANY_REQUESTS
