"""Where each benchmark's run stands in an `out_dir`: in that folder, or in one of its name."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path

from ..benchmarks.families import DEFAULT
from ..inputs.records import PathLike
from ..runs.folder import holds_replies
from ..runs.manifest import is_run_folder, read_manifest, run_folders_in
from ..settings import Keywords


def folders_for(out_dir: PathLike, plans: dict[str, Keywords]) -> dict[str, Path]:
    """Each benchmark's folder, by its name in `plans`. One that has run keeps the one it had."""
    top = Path(out_dir).expanduser()
    at_the_top = _benchmark_in(top)
    if "" in plans:
        name = _name_of(plans[""])
        if name != at_the_top and is_run_folder(top / name):
            return {"": top / name}
        return {"": top}
    folders = {name: top / name for name in plans}
    if at_the_top in folders and not is_run_folder(folders[at_the_top]):
        folders[at_the_top] = top
    return folders


def others_in(out_dir: PathLike, folders: Collection[Path]) -> list[Path]:
    """The runs of further benchmarks that the model of this `out_dir` was asked for."""
    top = Path(out_dir).expanduser()
    others = []
    for folder in run_folders_in(top):
        belongs = folder == top or folder.name == _benchmark_in(folder)
        if belongs and folder not in folders and holds_replies(folder):
            others.append(folder)
    return others


def _name_of(plan: Keywords) -> str:
    """Empty for a problem file of the user's."""
    if plan.get("benchmark"):
        return str(plan["benchmark"])
    return "" if plan.get("problem_file") else DEFAULT


def _benchmark_in(folder: Path) -> str:
    """Empty if it holds no run."""
    if not is_run_folder(folder):
        return ""
    return str(read_manifest(folder)["benchmark"])
