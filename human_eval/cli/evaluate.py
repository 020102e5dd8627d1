"""Judge each completion in SAMPLE_FILE (JSON Lines with task_id and completion), write
SAMPLE_FILE_results.jsonl, and print pass@k.
"""

from typing import Any

from ..evaluation import evaluate_functional_correctness
from . import flags
from .parsing import Command


def run(**given: Any) -> None:
    print(evaluate_functional_correctness(**given))


_CLASSIC = ["k", "n_workers", "timeout", "problem_file", "ignore_incomplete"]
_MORE = [
    "output",
    "extract",
    "completion_key",
    "dedupe",
    "model",
    *flags.PROBLEMS,
    *flags.JUDGING,
    *flags.RUNNING,
]
COMMAND = Command(
    run,
    __doc__,
    ["sample_file"],
    list(dict.fromkeys([*_CLASSIC, *_MORE, *flags.FOLDER])),
    by_position=len(_CLASSIC),
    letters="skntp",
    resumes=True,
    example="samples.jsonl --k=1,10 --extract",
)
