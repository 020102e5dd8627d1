"""From a model's reply to code."""

from typing import NamedTuple


class Extracted(NamedTuple):
    code: str  # all that runs before the tests
    steps: tuple[str, ...] = ()  # what the extractor did
