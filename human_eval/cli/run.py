"""Ask a model for samples, score them as they come, and write a run folder.

With several names in --benchmark, each gets a folder under --out_dir.
"""

import sys
from pathlib import Path
from typing import Any

from .. import benchmarks
from ..generation import runs
from ..generation.settings import RUN_FOLDER
from ..inputs.records import Document
from ..reports import scores
from ..reports.loading import Run
from ..reports.table import table
from ..reports.table_formats import FORMATS
from . import flags
from .parsing import Command
from .report import breakdown_lines, interval_of


def run(out_dir: str = RUN_FOLDER, **given: Any) -> None:
    result = runs.run(out_dir=out_dir, **given)
    paths = runs.folders_for(out_dir, benchmarks.each_named(given))
    if len(paths) == 1:
        _print_tokens("tokens", result)
        return _print_scores(paths[""], result)
    for name in paths:
        _print_tokens(f"tokens on {name}", result[name])
    scored = {int(metric[5:]) for name in paths for metric in result[name]["pass_at_k"]}
    folders = list(map(Run, paths.values()))
    print("\n" + FORMATS["text"](table(folders, sorted(scored))))


def _print_tokens(label: str, summary: Document) -> None:
    if tokens := summary.get("tokens"):
        counts = (
            "{prompt:,} in prompts, {completion:,} in replies, of which {reasoning:,} reasoning"
        )
        print(f"{label}: {counts.format(**tokens)}", file=sys.stderr)


def _print_scores(out_dir: Path, summary: Document) -> None:
    report = scores.report(Run(out_dir))
    for line in breakdown_lines(report):
        print(line)
    for name, score in report["scores"].items():
        share = f"{score['value']:.1%}"
        counted = f"{summary['passed']}/{summary['total']}  ({share})"
        print(f"{name}:  {counted if name == 'pass@1' else share}")
        print(f"  95% interval: {interval_of(score)}")
    for name, score in report["base_scores"].items():
        print(f"{name} on the base inputs:  {score['value']:.1%}")
    if report["filtered"]:
        print(f"  left out, since a content filter stopped them: {report['filtered']} samples")


_JUDGING = [*flags.JUDGING, "dedupe", *flags.RUNNING]
COMMAND = Command(
    run,
    __doc__,
    [],
    [
        *flags.MODEL,
        "repair_turns",
        *flags.PROBLEMS,
        *flags.FOLDER,
        "k",
        "ignore_incomplete",
        *_JUDGING,
    ],
    resumes=True,
    example="--model=my-model --benchmark=humaneval,mbpp --out_dir=runs/my-model",
)
