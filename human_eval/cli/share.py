"""`human-eval share`."""

from __future__ import annotations

from pathlib import Path

from ..core.errors import UsageError, printable
from ..runs import sharing
from ..runs.manifest import run_folders_in
from . import flags
from .command import Command


def share(dir: str, *, out_dir: str | None = None) -> None:
    """Copy the finished run in DIR to --out_dir, without its prompts, replies and output, which
    may quote its tests, and without keys, addresses or absolute paths. The copy keeps each sample
    as it was judged. It has the same score, and whoever has the problems can verify it.
    """
    if out_dir is None:
        raise UsageError("give `out_dir` for the copy")
    given = Path(dir).expanduser()
    for folder in run_folders_in(given):
        sharing.copy_without_tests(folder, Path(out_dir).expanduser() / folder.relative_to(given))
    print(f"Wrote {printable(out_dir)}")


COMMAND = Command(share, flags.named("out_dir"), example="results --out_dir=public")
