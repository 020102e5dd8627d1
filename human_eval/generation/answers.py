"""What an OpenAI-compatible server's answer means: a reply, a passing fault, or a lasting one."""

from __future__ import annotations

import email.utils
import json
import re
import time
from collections.abc import Mapping
from typing import Any

from .models import Reply

Request = dict[str, Any]  # the API's parameters
# The model's own reasons to stop, with OpenAI's name for each. Any other is the server's fault.
_FINISHES = {
    **dict.fromkeys("stop eos eos_token stop_sequence end_turn".split(), "stop"),
    **dict.fromkeys("length max_tokens model_length".split(), "length"),
    **dict.fromkeys("content_filter safety recitation refusal".split(), "content_filter"),
    "tool_calls": "tool_calls",
    "function_call": "function_call",
}
_REFUSAL = re.compile(
    "unsupported|not support|deprecated|unknown (?:name|parameter|field)|unrecognized", re.I
)


def is_whole(reply: Reply) -> bool:
    """Version 1.1 also saved the replies that a server had cut short."""
    said = reply.get("finish_reason")
    return not said or said.lower().partition(":")[0] in _FINISHES


class TryAgain(Exception):
    def __init__(self, reason: str, wait: float | None = None, is_rate_limit: bool = False) -> None:
        super().__init__(reason)
        self.wait, self.is_rate_limit = wait, is_rate_limit


def reply_in(body: str, request: Request) -> Reply:
    """From an answer with status 200, which some servers also give when they fail."""
    try:
        answer = json.loads(body)
        choice = answer["choices"][0]
        said = choice.get("finish_reason")
        finish = _FINISHES.get(said.lower().partition(":")[0]) if said else None
        if said and not finish:
            raise TryAgain(f"the server ended its reply early, for the reason {said[:80]!r}")
        message = {} if "messages" not in request else choice.get("message")
        message = message or {} if finish == "content_filter" else message
        text = message.get("content") if "messages" in request else choice["text"]
        if isinstance(text, list):
            text = "".join(part["text"] for part in text if part.get("type") == "text")
        if not isinstance(text, (str, type(None))):
            raise ValueError
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise TryAgain(f"the server's answer is no completion: {body[:200]}") from None
    usage = answer.get("usage")
    reply: Reply = {"reply": text, "request": request, "finish_reason": finish, "usage": usage}
    reasoning = message.get("reasoning_content") or message.get("reasoning")
    if reasoning and isinstance(reasoning, str):
        reply["reasoning"] = reasoning
    return reply


class ErrorBody:
    """The `error` object, which Gemini puts in a list and vLLM may not wrap at all."""

    def __init__(self, body: str) -> None:
        try:
            found = json.loads(body)
            found = found[0] if isinstance(found, list) else found
            fields = dict(found.get("error", found))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            fields = {"message": body}
        self.message, self.code, self.type, self.param = (
            str(fields.get(name) or "") for name in ("message", "code", "type", "param")
        )
        delay = re.search(r'"retryDelay":\s*"(\d{1,9}(?:\.\d+)?)s"', body)
        self.wait = float(delay[1]) if delay else None

    def refused(self, names: set[str]) -> str | None:
        """Which of the parameters `names` the server will not take."""
        if not _REFUSAL.search(f"{self.code} {self.message}"):
            return None
        if self.param:
            return self.param if self.param in names else None
        return next((word for word in re.findall(r"\w+", self.message) if word in names), None)

    @property
    def is_empty_account(self) -> bool:
        codes = "insufficient_quota", "credit_balance_exhausted", "_spend_limit_exceeded"
        return self.type == "insufficient_quota" or self.code.endswith(codes)

    @property
    def is_flagged_input(self) -> bool:
        words = set(re.findall(r"[a-z]+", self.message.lower()))
        said = words & {"flagged", "moderation"} and words & {"input", "prompt", "content"}
        return self.code == "content_filter" or bool(said and "account" not in words)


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
