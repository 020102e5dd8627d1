"""A prompt, and a template to make one from."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

_PLACEHOLDER = re.compile(r"\{(\w+)\}")


class Prompt(NamedTuple):
    system: str | None
    user: str

    @property
    def messages(self) -> list[dict[str, str]]:
        turns = ("system", self.system), ("user", self.user)
        return [{"role": role, "content": text} for role, text in turns if text is not None]

    @property
    def text(self) -> str:
        return "\n\n".join(message["content"] for message in self.messages)


class Template(NamedTuple):
    system: str | None
    user: dict[str, str]  # a text for each `Task.style`

    def fill(self, style: str, fields: Mapping[str, str]) -> Prompt:
        """In one pass, so that braces in a problem, or around any other word, stay as they are."""
        text = _PLACEHOLDER.sub(lambda match: fields.get(match[1], match[0]), self.user[style])
        return Prompt(self.system, text)
