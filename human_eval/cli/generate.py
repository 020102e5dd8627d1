"""Ask a model for samples, and write them to a file that evaluate scores as it stands."""

from typing import Any

from ..generation.runs import generate
from . import flags
from .parsing import Command


def run(**given: Any) -> None:
    print(f"Wrote {generate(**given)}")


COMMAND = Command(
    run,
    __doc__,
    [],
    [*flags.MODEL, *flags.PROBLEMS, "output", "overwrite"],
    resumes=True,
    example="--model=my-model --n_samples=10 --temperature=0.8",
)
