"""Try every task of a set, and say what was found. docs/strength.md describes the document."""

from __future__ import annotations

import collections
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from statistics import fmean

from tqdm import tqdm

from ...benchmarks.task import Benchmark, Task
from ...core.digests import digest
from ...core.errors import InputError, note
from ...engine.engine import Engine
from ...engine.journal import Journal
from ...inputs import datasets
from ...inputs.records import Document
from ...samples.file import SampleFile
from ...samples.sample import Sample
from ...settings import Settings
from .trial import Strength, Trial, WrongProgram

VERSION = 1

Samples = dict[str, list[tuple[int, Sample]]]  # by task, each with its number from 1


def read_samples(path: str | None, benchmark: Benchmark, settings: Settings) -> Samples:
    """Raises InputError."""
    samples: Samples = collections.defaultdict(list)
    if path is not None:
        with closing(SampleFile(path, benchmark, settings.judging)) as file:
            for number, sample in enumerate(file, 1):
                samples[str(sample.task.id)].append((number, sample))
    return samples


def survey(benchmark: Benchmark, settings: Settings, samples: Samples) -> Document:
    """Verdicts are kept in the cache until the end, so that an interrupted survey resumes."""
    folder = datasets.folder_in_cache("strength")
    name = digest([benchmark.sha256, benchmark.name, sum(map(len, samples.values()))])
    with ExitStack() as stack:
        journal = stack.enter_context(closing(Journal(folder / f"{name}.journal")))
        if journal.found:
            note(f"resuming from {journal.path}, which holds {journal.found} verdicts")
        engine = Engine(settings, [journal.path], benchmark=benchmark)
        pool = ThreadPoolExecutor(engine.start().capacity)
        # In reverse: closing the engine ends the trials that the pool would wait for.
        stack.callback(pool.shutdown, cancel_futures=True)
        stack.callback(engine.close)

        def try_task(task: Task) -> Strength:
            trial = Trial(task, samples.get(str(task.id), []), engine, journal)
            try:
                trial.run()
            except InputError as error:  # the row's own fault
                trial.strength.remark = f"it could not be tried: {error}"
            return trial.strength

        tasks = list(benchmark.tasks.values())
        strengths = list(tqdm(pool.map(try_task, tasks), "Strength", total=len(tasks)))
        journal.close(remove=True)
    return _document(benchmark, strengths)


def _document(benchmark: Benchmark, strengths: list[Strength]) -> Document:
    return {
        "version": VERSION,
        "benchmark": benchmark.name,
        "weak": sum(strength.is_weak for strength in strengths),
        "cheap": sum(strength.has_a_cheap_pass for strength in strengths),
        "mutants": {
            "tried": sum(strength.mutants for strength in strengths),
            "caught": sum(strength.caught for strength in strengths),
            "missed": sum(strength.count("mutant") for strength in strengths),
            "doubtful": sum(strength.count("mutant", is_sure=False) for strength in strengths),
        },
        "samples": _about_samples([strength for strength in strengths if strength.samples]),
        "tasks": list(map(_about_task, strengths)),
    }


def _about_samples(strengths: list[Strength]) -> Document | None:
    if not strengths:
        return None
    return {
        "tasks": len(strengths),
        "passed": sum(strength.samples_passed for strength in strengths),
        "differ": sum(strength.count("sample") for strength in strengths),
        "doubtful": sum(strength.count("sample", is_sure=False) for strength in strengths),
        "pass@1": fmean(task.samples_passed / task.samples for task in strengths),
        "pass@1_without": fmean(
            (task.samples_passed - task.count("sample")) / task.samples for task in strengths
        ),
    }


def _about_task(strength: Strength) -> Document:
    return {
        "task_id": strength.task_id,
        "weak": strength.is_weak,
        "remark": strength.remark,
        "caught": strength.caught,
        "missed": strength.count("mutant"),
        "programs": list(map(_about_program, strength.passing)),
    }


def _about_program(program: WrongProgram) -> Document:
    witness = program.witness._asdict() if program.witness else None
    return {"kind": program.kind, "change": program.change, "witness": witness}
