"""Find out whether a server passes an infilling task's suffix on to the model."""

from __future__ import annotations

import threading
from collections.abc import Callable

from ..benchmarks.prompts import Prompt
from ..core.errors import InputError


class SuffixCheck:
    """`usage_of` makes a request, with a suffix or without, and returns the server's counts."""

    def __init__(self, usage_of: Callable[[Prompt, str | None], object]) -> None:
        self._usage_of = usage_of
        self._lock = threading.Lock()
        self._is_ignored: bool | None = None  # None until it has been tried

    def require(self, prompt: Prompt, suffix: str) -> None:
        """Raises InputError if the server counts as many tokens with the suffix as without."""
        with self._lock:
            if self._is_ignored is None:
                with_suffix = _prompt_tokens(self._usage_of(prompt, suffix))
                without = _prompt_tokens(self._usage_of(prompt, None))
                self._is_ignored = bool(without) and with_suffix == without
        if self._is_ignored:
            raise InputError(
                "the server ignores `suffix`, so the model would not see the code after the gap. "
                "Give a `prompt_template` with {prompt}, {suffix} and the model's infilling tokens"
            )


def _prompt_tokens(usage: object) -> object:
    return usage.get("prompt_tokens") if isinstance(usage, dict) else None
