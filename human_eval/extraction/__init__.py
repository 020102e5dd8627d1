"""From a model's reply to code. Workers do this, so it uses the standard library alone."""

from typing import NamedTuple

from ..judges.job import Extractor
from ..tables import resolve


class Extracted(NamedTuple):
    code: str  # all that runs before the tests
    steps: tuple[str, ...] = ()  # what the extractor did


def extract(reply: str, extractor: Extractor) -> Extracted:
    found: Extracted = resolve("extraction", extractor[0])(reply, *extractor[1:])
    return found
