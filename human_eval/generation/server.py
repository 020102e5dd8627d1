"""Ask an OpenAI-compatible server: one request for each sample, since many servers ignore `n`."""

from __future__ import annotations

import email.utils
import json
import os
import random
import re
import time
from collections.abc import Mapping
from typing import Any

from ..benchmarks.prompts import Prompt
from ..errors import InputError, UsageError, note_once, require
from .models import Client, Reply, RequestFailed, without_key
from .settings import GenerationSettings

Request = dict[str, Any]  # the API's parameters
ATTEMPTS = 6
FIRST_WAIT = 0.5  # seconds; it doubles each time
_LONGEST_WAIT = 3600
_MAX_STOPS = 4  # the API's limit. The rest are applied to the reply
_REASONING = re.compile(r"(?:^|[/:])(?:o\d|gpt-5(?!.*chat))")
_OPTIONAL = "temperature", "top_p", "max_tokens", "stop", "seed"


class _TryAgain(Exception):
    def __init__(self, reason: str, wait: float | None = None) -> None:
        super().__init__(reason)
        self.wait = wait


class ServerClient(Client):
    source = "server"  # not its address: a server that comes back on another port is the same

    def __init__(self, settings: GenerationSettings) -> None:
        super().__init__()
        self._openai = require("openai", "openai")
        found = {**require("dotenv", "openai").dotenv_values(".env", encoding="utf-8-sig")}
        found.update((name, value) for name, value in os.environ.items() if value)
        self._key = (found.get("OPENAI_API_KEY") or "").strip()
        url = settings.base_url or found.get("OPENAI_BASE_URL")
        if url and not re.match(r"https?://[^/\s]", url):
            raise UsageError("`base_url` must be a URL such as http://localhost:8000/v1")
        if not url and not self._key:
            raise InputError(
                "OPENAI_API_KEY is not set. Put it in the environment or in .env, or name a local "
                "server with `base_url`"
            )
        if not re.fullmatch(r"[ -~]*", self._key):
            raise InputError("OPENAI_API_KEY holds a character that no key has. Copy it again")
        self._api = self._openai.OpenAI(
            api_key=self._key or "none", base_url=url or None, max_retries=0, timeout=3600
        )
        self.name, self._settings = str(settings.model), settings
        self._refused: set[str] = set()
        if _REASONING.search(self.name):
            self._refused = {"temperature", "top_p", "max_tokens", "stop"}

    def ask(self, prompt: Prompt, stop: list[str], index: int) -> Reply:
        failures = 0
        while True:
            try:
                if reply := self._send(self._request(prompt, stop, index)):
                    return reply
            except _TryAgain as error:
                backoff = FIRST_WAIT * 2**failures * random.uniform(0.75, 1)
                wait, failures = backoff if error.wait is None else error.wait, failures + 1
                if failures == ATTEMPTS or wait > _LONGEST_WAIT or self.stopping.wait(wait):
                    raise RequestFailed(str(error)) from None

    def _request(self, prompt: Prompt, stop: list[str], index: int) -> Request:
        settings = self._settings
        text = {"messages": prompt.messages} if settings.mode == "chat" else {"prompt": prompt.text}
        request: Request = {
            "model": self.name,
            **text,
            "temperature": settings.temperature,
            "top_p": settings.top_p,
            "max_tokens": settings.max_tokens,
            "stop": stop[:_MAX_STOPS] or None,
            "seed": None if settings.seed is None else settings.seed + index,
        }
        for name in sorted(self._refused):
            value = request.pop(name)
            if name == "max_tokens" and settings.mode == "chat":
                request["max_completion_tokens"] = value
            elif value is not None and name != "stop":
                note_once(f"{self.name} does not take {name}, so none is sent")
        return {name: value for name, value in request.items() if value is not None}

    def _send(self, request: Request) -> Reply | None:
        """None if the server refused a parameter, which later requests then leave out."""
        route = self._api.chat.completions if "messages" in request else self._api.completions
        try:
            body = route.with_raw_response.create(**request).content
        except self._openai.APIConnectionError as error:
            reason = f"the server could not be reached ({error.__cause__ or error})"
            raise _TryAgain(without_key(reason, self._key)) from None
        except self._openai.APIStatusError as error:
            status = error.status_code
            said = without_key(error.response.text, self._key)[:500].strip()
            reason = f"the server answered {status} {said}".strip()
            unsupported = re.search(r"unsupported|not support", f"{error.code} {reason}", re.I)
            if status == 400 and unsupported and error.param in request.keys() & _OPTIONAL:
                self._refused = self._refused | {error.param}
                return None
            if status in (401, 402, 403) or error.code == "insufficient_quota":
                raise InputError(f"{reason}. Check OPENAI_API_KEY and its account") from None
            if status in (404, 405) or error.code == "model_not_found" or error.param == "model":
                remedy = "Check `model`, `mode` and `base_url`, which often ends in /v1"
                raise InputError(f"{reason}. {remedy}") from None
            if status in (408, 409, 429) or status >= 500:
                raise _TryAgain(reason, retry_after(error.response.headers)) from None
            raise RequestFailed(reason) from None
        return self._read(body, request)

    def _read(self, body: bytes, request: Request) -> Reply:
        shown = without_key(body.decode("utf-8", "replace"), self._key)
        try:
            answer = json.loads(shown)
            choice = answer["choices"][0]
            text = choice["message"].get("content") if "messages" in request else choice["text"]
            if isinstance(text, list):
                text = "".join(part["text"] for part in text if part.get("type") == "text")
            # Gateways report their own failures this way, with status 200.
            finish = choice.get("finish_reason")
            if finish in ("error", "abort") or not isinstance(text, (str, type(None))):
                raise ValueError
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise _TryAgain(f"the server's answer is no completion: {shown[:200]}") from None
        usage = answer.get("usage")
        return {"reply": text, "request": request, "finish_reason": finish, "usage": usage}

    def close(self) -> None:
        super().close()
        self._api.close()


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Seconds, from a number or a date. None if the server names no time."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d+(\.\d+)?", headers.get(name, "")):
            return float(headers[name]) * unit
    try:
        date = email.utils.parsedate_tz(headers.get("retry-after"))
        return max(email.utils.mktime_tz(date) - time.time(), 0) if date else None
    except (ValueError, OverflowError):
        return None
