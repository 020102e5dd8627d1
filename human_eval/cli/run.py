"""`human-eval run`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from .. import benchmarks
from ..generation import layout, runs
from ..generation.settings import RUN_FOLDER
from ..inputs.records import Document
from ..reports import scores
from ..reports.loading import Run
from ..reports.table import table
from ..reports.table_formats import FORMATS
from . import flags
from .command import Command
from .report import breakdown_lines, interval_of, k_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ..keywords import GenerationKeywords


def run(
    *,
    model: str | None = None,
    out_dir: str = RUN_FOLDER,
    k: str | None = None,
    overwrite: bool = False,
    harness_url: str | None = None,
    resume: bool = False,
    **settings: Unpack[GenerationKeywords],
) -> None:
    """Ask a model for samples, score them as they come, and write a run folder. With several names
    in --benchmark, each gets a folder under --out_dir.
    """
    result = runs.run(
        model,
        out_dir=out_dir,
        k=k,
        overwrite=overwrite,
        harness_url=harness_url,
        resume=resume,
        **settings,
    )
    folders = layout.folders_for(out_dir, benchmarks.each_named(settings))
    if len(folders) == 1:
        [folder] = folders.values()
        _print_one_run(folder, summary=result)
    else:
        _print_several_runs(folders, summaries=result)


def _print_one_run(folder: Path, summary: Document) -> None:
    _print_tokens("tokens", summary)
    report = scores.report(Run(folder))
    for line in breakdown_lines(report):
        print(line)
    for metric, score in report["scores"].items():
        if metric == "pass@1":
            print(f"{metric}:  {summary['passed']}/{summary['total']}  ({score['value']:.1%})")
        else:
            print(f"{metric}:  {score['value']:.1%}")
        print(f"  95% interval: {interval_of(score)}")
    for metric, score in report["base_scores"].items():
        print(f"{metric} on the base inputs:  {score['value']:.1%}")
    if report["filtered"]:
        print(f"  left out, since a content filter stopped them: {report['filtered']} samples")


def _print_several_runs(folders: dict[str, Path], summaries: dict[str, Document]) -> None:
    """Both arguments are keyed by the benchmark's name."""
    ks: set[int] = set()
    for benchmark in folders:
        summary = summaries[benchmark]
        _print_tokens(f"tokens on {benchmark}", summary)
        ks.update(k_of(metric) for metric in summary["pass_at_k"])
    loaded_runs = [Run(folder) for folder in folders.values()]
    as_text = FORMATS["text"]
    print("\n" + as_text(table(loaded_runs, sorted(ks))))


def _print_tokens(label: str, summary: Document) -> None:
    if tokens := summary.get("tokens"):
        print(
            f"{label}: {tokens['prompt']:,} in prompts, {tokens['completion']:,} in replies, "
            f"of which {tokens['reasoning']:,} reasoning",
            file=sys.stderr,
        )


COMMAND = Command(
    run,
    [
        *flags.MODEL,
        *flags.PROBLEMS,
        *flags.FOLDER,
        *flags.named("resume", "k", "ignore_incomplete"),
        *flags.without(flags.JUDGING, "extract"),
        *flags.RUNNING,
    ],
    example="--model=my-model --benchmark=humaneval,mbpp --out_dir=runs/my-model",
)
