"""Ask a model for samples, score them as they come, and write a run folder."""

import sys
from typing import Any

from ..generation import runs
from ..generation.settings import RUN_FOLDER
from ..reports import scores
from ..reports.loading import Run
from . import flags
from .parsing import Command
from .report import breakdown_lines, interval_of


def run(out_dir: str = RUN_FOLDER, **given: Any) -> None:
    summary = runs.run(out_dir=out_dir, **given)
    if tokens := summary.get("tokens"):
        counts = (
            "{prompt:,} in prompts, {completion:,} in replies, of which {reasoning:,} reasoning"
        )
        print("tokens: " + counts.format(**tokens), file=sys.stderr)
    report = scores.report(Run(out_dir))
    for line in breakdown_lines(report):
        print(line)
    for name, score in report["scores"].items():
        share = f"{score['value']:.1%}"
        counted = f"{summary['passed']}/{summary['total']}  ({share})"
        print(f"{name}:  {counted if name == 'pass@1' else share}")
        print(f"  95% interval: {interval_of(score)}")


_JUDGING = [*flags.JUDGING, "dedupe", *flags.RUNNING]
COMMAND = Command(
    run,
    __doc__,
    [],
    [*flags.MODEL, "repair_turns", *flags.PROBLEMS, *flags.FOLDER, "k", *_JUDGING],
    resumes=True,
)
