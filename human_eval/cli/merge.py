"""`human-eval merge`."""

from __future__ import annotations

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import InputError, UsageError, printable
from ..runs import stored
from ..runs.manifest import is_run_folder, run_folders_in
from ..runs.merging import Merge
from ..settings import k_values
from . import flags
from .command import Command

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ..keywords import EvaluatorKeywords


def merge(
    *runs: str,
    out_dir: str | None = None,
    k: str | None = None,
    overwrite: bool = False,
    harness_url: str | None = None,
    **settings: Unpack[EvaluatorKeywords],
) -> None:
    """Join RUNS, which are shards or more samples of one model, and score them as one run folder.
    Each is a run folder, a file that generate wrote, or the --out_dir of several benchmarks.
    """
    if not runs or out_dir is None:
        raise UsageError("give the runs to join, and `out_dir` for the result")
    ks = [] if k is None else k_values(k)
    parts_by_name = _parts_by_benchmark([Path(run).expanduser() for run in runs])
    with ExitStack() as stack:
        # Every benchmark is checked before any folder changes.
        merges = [
            Merge(parts, Path(out_dir, name), settings, overwrite, harness_url, stack)
            for name, parts in parts_by_name.items()
        ]
        for checked in merges:
            summary = checked.finish(ks)
            print(f"{printable(checked.folder.path)}: {summary['pass_at_k']}")


def _parts_by_benchmark(paths: list[Path]) -> dict[str, list[stored.Stored]]:
    """By the name of a benchmark's folder. Runs of one benchmark alone have the name ""."""
    names = {name for path in paths for name in _benchmarks_in(path)}
    return {name: [_part(path / name) for path in paths] for name in sorted(names) or [""]}


def _benchmarks_in(path: Path) -> list[str]:
    folders = filter(is_run_folder, run_folders_in(path))
    return ["" if folder == path else folder.name for folder in folders]


def _part(path: Path) -> stored.Stored:
    if path.is_dir():
        return stored.open_folder(path)
    if not path.exists():
        raise InputError(f"{path} does not exist. Has that run finished?")
    return stored.open_generated(path)


COMMAND = Command(
    merge,
    [
        *flags.FOLDER,
        *flags.named("k", "problem_file"),
        *flags.JUDGING,
        *flags.RUNNING,
    ],
    resumes=True,
    example="shard-1 shard-2 --out_dir=whole",
)
