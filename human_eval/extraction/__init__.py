"""From a model's reply to code. Workers do this, so it uses the standard library alone.

A task names its extractor as "module:function". Those names are part of the journal's keys.

code.py           the extractor for a Python function
scripts.py        the extractors for a whole contest program, in any language
parts.py          the extractors for a gap and for an expression
languages.py      the extractor for a function in another language

They all find the code in one way, and differ in which piece of it they take:

chat_formats.py   the markers of each chat template
chat.py           finds the final answer among the turns and the reasoning
replies.py        unwraps that answer from tags and quotes
json_replies.py   unwraps it from a JSON object
fences.py         cuts it into blocks at its Markdown fences
prose.py          tells prose from code
finding.py        gives the blocks without their prose

syntax.py         parses Python, and says what a text defines
fitting.py        makes one block compile, as a program or as a function's body
joining.py        adds what the answer needs from other blocks
assembling.py     does that for a contest program, with whole blocks
statements.py     the names that a top-level statement reads and writes
pruning.py        drops the statements that the function does not need

outline.py        cuts a program with braces into its definitions and statements
open_prompt.py    puts those back together, so that the tests can follow them
"""

from typing import NamedTuple

from ..core.job import Extractor
from ..core.tables import resolve


class Extracted(NamedTuple):
    code: str  # all that runs before the tests
    steps: tuple[str, ...] = ()  # what the extractor did


CUT_OFF = Extracted("", ("cut_off",))  # for a reply that ends inside its reasoning


def extract(reply: str, extractor: Extractor) -> Extracted:
    from .chat import ends_in_reasoning  # late: a worker that gets no reply does without it

    if ends_in_reasoning(reply):
        return CUT_OFF
    name, *arguments = extractor
    extracted: Extracted = resolve("extraction", name)(reply, *arguments)
    return extracted._replace(steps=tuple(dict.fromkeys(extracted.steps)))  # each step once
