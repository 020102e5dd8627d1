"""`human-eval check-problems`."""

from __future__ import annotations

from collections.abc import Iterator
from json import dumps
from typing import TYPE_CHECKING

from .. import benchmarks
from ..benchmarks.task import Benchmark
from ..checks.problems import check_output_name, misbehaving, write_trusted
from ..checks.strength.survey import read_samples, survey
from ..core import files
from ..core.errors import UsageError, printable
from ..reports import html as page
from ..reports import strength as strength_report
from ..runs.overwriting import check_output
from ..settings import Settings
from . import flags
from .command import Command
from .flags import Flag, as_flags

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ..keywords import CommonKeywords

    class CheckKeywords(CommonKeywords, total=False):
        """Every setting but `problem_file`, which may go by position."""

        timeout: float | None
        n_workers: int | None


def check_problems(
    problem_file: str | None = None,
    *,
    output: str | None = None,
    overwrite: bool = False,
    strength: bool = False,
    samples: str | None = None,
    json: bool = False,
    html: str | None = None,
    **settings: Unpack[CheckKeywords],
) -> int:
    """Run each task's own solution, which must pass, and an empty one, which must fail. Lists the
    tasks that misbehave, and exits with 1 if there are any. --output gets the other rows. With
    --strength, a task that wrong programs pass is weak, and counts as one that misbehaves.
    """
    if not strength and (samples or json or html or settings.get("extract")):
        raise UsageError("`samples`, `extract`, `json` and `html` need `strength`")
    # Bad input, and an output that cannot be written, are refused before any work.
    inputs = [problem_file or "", samples or ""]
    output_path = check_output(output, "output", inputs, overwrite) if output else None
    if output:
        check_output_name(output)
    html_path = page.checked_path(html, inputs) if html else None
    all_settings = Settings.of({**settings, "problem_file": problem_file})
    benchmark = benchmarks.load(all_settings, keeps_going=True)
    samples_by_task = read_samples(samples, benchmark, all_settings)

    complaints = misbehaving(benchmark, all_settings)
    untrusted = {task_id for task_id, _ in complaints}
    lines = list(_lines_about(complaints, benchmark))
    if strength:
        document = survey(benchmark, all_settings, samples_by_task)
        document["misbehaving"] = [
            {"task_id": task_id, "complaint": as_flags(text)} for task_id, text in complaints
        ]
        untrusted.update(str(task["task_id"]) for task in document["tasks"] if task["weak"])
        lines += ["", *strength_report.lines_of(document)]
        if html_path:
            files.write_bytes(html_path, strength_report.as_html(document).encode())
    if output_path:
        rows_written = write_trusted(benchmark, untrusted, output_path)
        lines.insert(0, f"Wrote {rows_written} rows to {output}.")
    print(dumps(document, indent=2) if json else printable("\n".join(lines)))
    return 1 if untrusted else 0


def _lines_about(complaints: list[tuple[str, str]], benchmark: Benchmark) -> Iterator[str]:
    for task_id, complaint in complaints:
        line = f"{task_id}: {complaint}"
        if task_id in benchmark.faults:
            line += f" (known: {benchmark.faults[task_id]})"
        yield as_flags(line)
    total = len(benchmark.tasks) + len(benchmark.unreadable)
    yield f"{len(dict(complaints))} of {total} tasks misbehave."
    unsolved = sum(task.solution is None for task in benchmark.tasks.values())
    if unsolved:
        yield f"No right answer was tried on {unsolved} of them, for want of a solution in the row."


COMMAND = Command(
    check_problems,
    [
        *flags.named("problem_file", "output", "overwrite"),
        Flag("strength", "Also try wrong programs, and list the weak tasks.", default="False"),
        Flag("samples", "Also find those of these samples that pass, and are wrong.", "FILE"),
        *flags.named("json", "html"),
        *flags.PROBLEMS,
        *flags.without(flags.JUDGING, "dedupe"),
        *flags.RUNNING,
    ],
    example="problems.jsonl --output=trusted.jsonl",
)
