"""The settings that say which model is asked, and how."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Optional, Union

from ..errors import UsageError
from ..settings import choice, number, whole

DEFAULT_MODEL = "o3-mini"
COMPLETION_MAX_TOKENS = 1024  # servers would stop after 16
SAMPLE_FILE, RUN_FOLDER = "samples.jsonl", "results"  # where `generate` and `run` write
Model = Union[str, Callable[[str], Optional[str]], None]


@dataclass
class GenerationSettings:
    """docs/commands.md describes each of these as a flag."""

    model: Model = None
    base_url: str | None = None
    model_command: str | None = None
    mode: str = "chat"
    prompt_template: str | None = None
    max_problems: int | None = None
    n_samples: int = 1
    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None
    seed: int | None = None
    workers: int = 8
    repair_turns: int = 0

    @property
    def uses_server(self) -> bool:
        return self.model_command is None and not callable(self.model)

    def __post_init__(self) -> None:
        self.mode = choice("mode", self.mode, ("chat", "completion"))
        least = {"max_problems": 1, "n_samples": 1, "max_tokens": 1, "workers": 1}
        for name, value in {**least, "seed": 0, "repair_turns": 0}.items():
            if getattr(self, name) is not None:
                setattr(self, name, whole(name, getattr(self, name), value))
        if self.temperature is not None:
            self.temperature = number("temperature", self.temperature, 0, 100, "0 or more")
        if self.top_p is not None:
            self.top_p = number("top_p", self.top_p, 1e-9, 1, "above 0, and at most 1")
        if self.prompt_template is not None:
            self.prompt_template = os.fsdecode(self.prompt_template)
        if callable(self.model) and self.model_command is not None:
            raise UsageError("a callable and `model_command` both name the model. Give only one")
        if self.uses_server:
            self.model, self.temperature = self.model or DEFAULT_MODEL, self.temperature or 0.0
            if self.mode == "completion":
                self.max_tokens = self.max_tokens or COMPLETION_MAX_TOKENS
            return
        for name in ("base_url", "temperature", "top_p", "max_tokens", "seed"):
            if getattr(self, name) is not None:
                raise UsageError(f"`{name}` is for a server. A command or callable sets its own")
