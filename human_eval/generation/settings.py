"""The settings that say which model is asked, and how: each one's type, default and help."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Optional, Union

from ..core.errors import UsageError
from ..runs.fingerprint import PARAMETERS
from ..settings import Keywords, Settings, choice, group_of, names_of, number, setting, whole

COMPLETION_MAX_TOKENS = 1024  # servers would stop after 16
SAMPLE_FILE = "samples.jsonl"  # where `generate` writes
RUN_FOLDER = "results"  # where `run` writes
Model = Union[str, Callable[[str], Optional[str]], None]

# The settings that are whole numbers, and the least that each may be.
_LEAST = {
    "max_problems": 1,
    "n_samples": 1,
    "max_tokens": 1,
    "workers": 1,
    "seed": 0,
    "repair_turns": 0,
}
# The parameters of a request that the harness decides.
_HARNESS_PARAMETERS = "messages", "prompt", "suffix", "stop", "n", "stream"


@dataclass
class GenerationSettings:
    """Which model is asked, and how."""

    model: Model = setting(
        None,
        "The model to ask. For evaluate, a label.",
        "NAME",
        default_text="the server's only model; no label",
    )
    base_url: str | None = setting(
        None,
        "Any OpenAI-compatible server. The key comes from OPENAI_API_KEY or .env.",
        "URL",
        default_text="OPENAI_BASE_URL, or else OpenAI's",
    )
    model_command: str | None = setting(
        None,
        "In place of a server, a shell command that reads a prompt and prints a completion.",
        "CMD",
    )
    mode: str = setting(
        "chat",
        "chat gives an instruction and extracts the code; completion gives the bare prompt.",
        "NAME",
    )
    prompt_template: str | None = setting(
        None, "Your own wording of the prompt.", "FILE", default_text="the built-in wording"
    )
    max_problems: int | None = setting(
        None, "Use only the first N problems.", "N", default_text="all"
    )
    n_samples: int = setting(1, "Samples for each problem.", "N")
    temperature: float | None = setting(
        None, "The sampling temperature, or none to send none.", "NUMBER", default_text="0"
    )
    top_p: float | None = setting(
        None, "The share of probability to sample from.", "NUMBER", default_text="the server's"
    )
    max_tokens: int | None = setting(
        None,
        "The longest reply.",
        "N",
        default_text=f"the server's in chat mode; {COMPLETION_MAX_TOKENS} in completion mode",
    )
    seed: int | None = setting(
        None, "The seed of a problem's first sample. Each later one adds 1.", "N"
    )
    workers: int = setting(8, "How many requests to the model are under way at once.", "N")
    repair_turns: int = setting(
        0, "Show the model its failed public LiveCodeBench tests, and ask again up to N times.", "N"
    )
    reasoning_effort: str | None = setting(
        None,
        "How hard a reasoning model thinks, such as low or high.",
        "LEVEL",
        default_text="the server's",
    )
    extra_body: dict[str, Any] | None = setting(
        None, "More parameters for each request, as one object.", "JSON"
    )
    system_prompt: str | None = setting(
        None, "The system message, in place of the template's.", "TEXT"
    )
    requests_per_minute: float | None = setting(
        None, "Send no more requests than this.", "N", default_text="no limit"
    )
    shard: str | None = setting(
        None,
        "Ask only for part I of N of the problems, counted from 1. merge joins the parts.",
        "I/N",
        default_text="all",
    )

    @property
    def shard_numbers(self) -> tuple[int, int]:
        """I and N. Raises UsageError."""
        numbers = re.fullmatch(r"(\d{1,9})/(\d{1,9})", str(self.shard).strip())
        if not numbers or not 1 <= int(numbers[1]) <= int(numbers[2]):
            raise UsageError(
                f"`shard` must be I/N with I from 1 to N, such as 1/4, not {self.shard!r}"
            )
        return int(numbers[1]), int(numbers[2])

    @property
    def uses_server(self) -> bool:
        return self.model_command is None and not callable(self.model)

    def __post_init__(self) -> None:
        self._read_values()
        self._refuse_conflicts()
        if self.uses_server:
            self._fill_in_server_defaults()

    @property
    def _sends_no_temperature(self) -> bool:
        return isinstance(self.temperature, str) and self.temperature.strip().lower() == "none"

    def _read_values(self) -> None:
        self.mode = choice("mode", self.mode, ("chat", "completion"))
        for name, least in _LEAST.items():
            value = getattr(self, name)
            if value is not None:
                setattr(self, name, whole(name, value, least))
        if self.requests_per_minute is not None:
            rate = self.requests_per_minute
            self.requests_per_minute = number("requests_per_minute", rate, 1e-3, 1e9, "above 0")
        if self.extra_body is not None:
            self.extra_body = _extra_body(self.extra_body)
        if self.temperature is not None and not self._sends_no_temperature:
            self.temperature = number("temperature", self.temperature, 0, 100, "0 or more, or none")
        if self.top_p is not None:
            self.top_p = number("top_p", self.top_p, 1e-9, 1, "above 0, and at most 1")
        if self.prompt_template is not None:
            self.prompt_template = os.fsdecode(self.prompt_template)
        if self.shard is not None:
            self.shard = "{}/{}".format(*self.shard_numbers)

    def _refuse_conflicts(self) -> None:
        for name in ("reasoning_effort", "system_prompt"):
            if getattr(self, name) is not None and self.mode != "chat":
                raise UsageError(f'`{name}` needs `mode="chat"`')
        if callable(self.model) and self.model_command is not None:
            raise UsageError("a callable and `model_command` both name the model. Give only one")
        for name in ("base_url", "extra_body", "requests_per_minute", *PARAMETERS):
            if getattr(self, name) is not None and not self.uses_server:
                raise UsageError(f"`{name}` is for a server. A command or callable sets its own")

    def _fill_in_server_defaults(self) -> None:
        if self._sends_no_temperature:
            self.temperature = None
        elif not self.temperature:
            self.temperature = 0.0
        if self.mode == "completion" and self.max_tokens is None:
            self.max_tokens = COMPLETION_MAX_TOKENS


def split(keywords: Keywords) -> tuple[GenerationSettings, Settings]:
    """The settings of the model, and all the others."""
    settings = Settings.of(keywords, also=[*names_of(GenerationSettings), "ignore_incomplete"])
    return group_of(GenerationSettings, keywords), settings


def _extra_body(value: object) -> dict[str, Any] | None:
    """The parameters in a dict or in JSON text, or None if there are none."""
    try:
        text = value if isinstance(value, str) else json.dumps(value)
        body = json.loads(text)
    except (ValueError, TypeError, RecursionError):
        body = None
    if not isinstance(body, dict):
        raise UsageError(
            f'`extra_body` must be a JSON object such as {{"top_k": 20}}, not {value!r}'
        )
    for name in body:
        if name in _HARNESS_PARAMETERS:
            raise UsageError(f"`extra_body` may not set {name}. Leave it out")
        if name in ("model", *PARAMETERS):
            raise UsageError(f"`extra_body` may not set {name}. Use `{name}`")
    return body or None
