"""`generate`: from a model to a sample file."""

from __future__ import annotations

import collections
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from tqdm import tqdm

from ..core import files
from ..core.errors import InputError, note, resumable
from ..engine.engine import Engine
from ..engine.journal import Journal
from ..inputs.records import PathLike, Row
from ..keywords import GenerationKeywords
from ..runs import identity, replies
from ..runs.manifest import Provenance, describe
from ..runs.overwriting import check_output, run_folder_of
from . import resuming
from .clients import client_for
from .resuming import Intent
from .sampling import Sampler, write_rows, write_unfinished
from .settings import SAMPLE_FILE, Model, split

if TYPE_CHECKING:
    from typing_extensions import Unpack


def generate(
    model: Model = None,
    *,
    output: PathLike = SAMPLE_FILE,
    overwrite: bool = False,
    resume: bool = False,
    **settings: Unpack[GenerationKeywords],
) -> Path:
    """Ask a model for samples, and write them to a file.

    Args:
        model: A server's name for the model, or a function from a prompt to a reply.
        output: The sample file.
        overwrite: Whether to move any saved replies aside, and start afresh.
        resume: Whether this is the model whose replies are saved, so that they are used again.
        **settings: The command's other flags, which docs/commands.md lists.

    Returns:
        The path of the sample file.

    Raises:
        InputError: A file or a setting cannot be used.
        HarnessError: A reply could not be had. With `resume=True`, the same call then goes on.
            Until it does, the samples so far are in `<output>.unfinished`.
    """
    intent = Intent.of(resume, overwrite, "output")
    generation, engine_settings = split({"model": model, **settings})
    with ExitStack() as stack:
        engine = stack.enter_context(closing(Engine(engine_settings)))
        path = check_output(output, "output", engine.benchmark.files, overwrite=True)
        if (folder := run_folder_of(path)) and not intent.overwrite:
            raise InputError(f"{output} is part of the run in {folder}. Choose another `output`")
        if replies.holds_a_reply(replies.journal_beside(path)):
            intent.require(path)
        elif _is_occupied(path) and not intent.overwrite:
            raise InputError(
                f"{output} exists, and has no journal of replies beside it for `resume=True`. "
                "Choose another `output`, or move it aside with `overwrite=True`"
            )
        client = stack.enter_context(closing(client_for(generation)))
        sampler = stack.enter_context(closing(Sampler(generation, engine, client)))
        sampler.generation()  # which asks the server about its weights, before anything is moved

        if intent.overwrite:
            _move_aside(path)
        journal = sampler.open(replies.journal_beside(path))
        if _is_occupied(path):  # perhaps only now, if another process held the journal
            intent.require(path)
            _take_over(sampler, journal, path, intent)

        def store_manifest(**more: object) -> None:
            counts = collections.Counter(sampler.counts) - sampler.filtered
            provenance = Provenance(sampler.generation(), filtered=sampler.filtered)
            manifest = describe(engine.benchmark, engine_settings, counts, provenance)
            journal.add([(replies.MANIFEST_KEY, {**manifest, **more})], sync=True)

        store_manifest()
        stack.callback(_remove_if_unused, journal)
        with resumable():
            _write_samples(sampler, path)
            store_manifest(finished=True)
    for finding in sampler.findings():
        note(f"{finding.message}. Scoring the file may need `ignore_incomplete=True`")
    return path


def _write_samples(sampler: Sampler, path: Path) -> None:
    """If they do not all come, `path` stays as it was, and those that came go beside it."""
    unfinished = replies.unfinished_beside(path)
    arrivals = (arrival for arrival in sampler.rows(unfinished) if arrival is not None)
    rows: dict[int, Row] = {}
    try:
        for number, row in tqdm(arrivals, total=len(sampler.wanted)):
            rows[number] = row
    except BaseException:
        write_unfinished(unfinished, rows)
        raise
    write_rows(path, rows)
    unfinished.unlink(missing_ok=True)


def _is_occupied(path: Path) -> bool:
    if path.exists() and path.stat().st_size > 0:
        return True
    return replies.holds_a_reply(replies.journal_beside(path))


def _move_aside(path: Path) -> None:
    journal_path = replies.journal_beside(path)
    Journal(journal_path).close()  # which waits for any run that is writing it
    if _is_occupied(path):
        aside = files.new_folder_for_replaced(path.parent)
        files.move_into(aside, [path, replies.unfinished_beside(path), journal_path])
        note(f"what was in {path.name} is now in {aside}")


def _take_over(sampler: Sampler, journal: Journal, path: Path, intent: Intent) -> None:
    stored = replies.manifest_in(journal.path)
    if stored is not None:
        resuming.take_over(sampler, stored, path, intent)
    else:
        if identity.is_a_function(sampler.generation()):
            resuming.migrate_function_replies(sampler, journal)
        if replies.holds_a_reply(journal.path) and next(sampler.saved(), None) is None:
            raise intent.refusal(path, "its replies are for another model, prompt or decoding")
    resuming.check_none_is_dropped(sampler, path, intent)


def _remove_if_unused(journal: Journal) -> None:
    journal.close(remove=not replies.holds_a_reply(journal.path))
