"""Recompute a run folder's fingerprints, and score its samples again."""

import copy
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from ..core.digests import digest, sha256_of
from ..core.errors import InputError, first_few, note
from ..core.findings import Finding
from ..core.verdict import Verdict
from ..engine.journal import Journal
from ..inputs.records import Document
from ..judges.inside import OVERTURNED
from ..reports.loading import Run
from ..runs import fingerprint
from ..runs.folder import SAMPLES
from ..runs.manifest import model_of
from ..runs.stored import open_folder
from ..runs.summary import read_findings
from ..samples.file import SampleFile
from ..scoring.pipeline import score
from ..settings import Settings

# Those that a table remarks on, and that follow from the samples alone, on any host.
_STEADY_FINDINGS = (
    "cut_off cut_off_in_reasoning repetition filtered null_completion overturned refused"
).split()


class _Claim(NamedTuple):
    """One value that a folder states."""

    name: str
    stored: object
    actual: object


class _Rejudged(NamedTuple):
    """One sample's verdict now."""

    passed: bool
    marks: set[str]
    why_unearned: str  # empty unless it fails only because its pass would be unearned


_Verdicts = dict[str, list[_Rejudged]]  # by task


def differences(run: Run) -> list[str]:
    """Each way in which the folder's claims and what is found now differ. It changes no file."""
    _check_can_repeat(run)
    claimed = run.results.get("datasetHash")
    if run.benchmark.sha256 != claimed:
        actual = f"{run.benchmark.files[0]} has {run.benchmark.sha256}"
        return [f"datasetHash: results.json has {claimed}, but {actual}"]
    with closing(SampleFile(run.path / SAMPLES, run.benchmark, run.settings.judging)) as samples:
        claims = list(_fingerprint_claims(run, samples))
        verdicts, scores, findings = _score_again(run, samples)
    claims += _score_claims(run, verdicts, scores)
    claims += _finding_claims(run, findings)
    lines = [*_changed_verdicts(run, verdicts), *_changed_marks(run, verdicts)]
    for claim in claims:
        if claim.stored != claim.actual:
            lines.append(f"{claim.name}: the folder has {claim.stored}, but it is {claim.actual}")
    return lines


def _check_can_repeat(run: Run) -> None:
    """A folder never grants its own samples more access, so the caller must grant the same."""
    if not run.manifest:
        raise InputError(f"{run.name} is not a run folder. Make one with `out_dir`")
    granted = {name: value for name, value in run.given.items() if value}
    open_folder(run.path).keywords(granted)  # which raises for a setting that is not given again


def _changed_verdicts(run: Run, verdicts: _Verdicts) -> Iterator[str]:
    before = {key: [entry.passed for entry in entries] for key, entries in run.tasks.items()}
    now = {key: [sample.passed for sample in samples] for key, samples in verdicts.items()}
    changed = [key for key in {**before, **now} if before.get(key) != now.get(key)]
    if changed:
        yield f"verdicts: those of {first_few(changed, 20)} are not reproduced"
    for key in changed:
        pairs = zip(before.get(key, ()), verdicts.get(key, ()))
        for number, (had_passed, sample) in enumerate(pairs):
            if had_passed and sample.why_unearned:
                yield (
                    f"{key}, sample {number}: the folder has a pass, "
                    f"but it is {sample.why_unearned}"
                )


def _marks(details: Document) -> set[str]:
    """What else a report takes its scores from, besides whether a sample passed."""
    marks = set()
    if details.get("base_status") == "pass":
        marks.add("base_status")
    if "refused" in details:
        marks.add("refused")
    return marks


def _changed_marks(run: Run, verdicts: _Verdicts) -> Iterator[str]:
    tasks_by_mark: dict[str, list[str]] = {}
    for key, entries in run.tasks.items():
        changed: set[str] = set()
        for entry, sample in zip(entries, verdicts.get(key, ())):
            changed |= _marks(entry.details) ^ sample.marks
        for mark in sorted(changed):
            tasks_by_mark.setdefault(mark, []).append(key)
    for mark, keys in tasks_by_mark.items():
        yield f"{mark}: that of {first_few(keys, 20)} is not reproduced"


def _settings_as_recorded(run: Run) -> Settings:
    """As the run was made, and not as it is being checked. Nothing is run with these."""
    stored = run.manifest["settings"]
    # Copied and not made anew, which would refuse paths that are not on this host.
    host = copy.copy(run.settings.host)
    host.isolation = stored["isolation"]
    host.allow_read = stored["allow_read"]
    host.backend = stored["backend"]
    host.boxer_image = stored["boxer_image"]
    judging = copy.copy(run.settings.judging)
    judging.allow_processes = stored.get("allow_processes", False)
    return run.settings._replace(host=host, judging=judging)


def _fingerprint_claims(run: Run, samples: SampleFile) -> Iterator[_Claim]:
    settings = _settings_as_recorded(run)
    generation = run.manifest["generation"]
    is_greedy = run.manifest["inputs"].get("greedy", False)
    inputs = fingerprint.inputs(run.benchmark, settings, samples.counts, generation, is_greedy)
    decoding = "unknown"
    if generation:
        decoding = fingerprint.decoding_of(sample.row for sample in samples)
    benchmark_id = fingerprint.benchmark_id(run.benchmark, inputs, set(samples.counts), decoding)
    samples_sha256 = sha256_of(run.path / SAMPLES)

    for key, value in inputs.items():
        yield _Claim(f"inputs.{key}", run.manifest["inputs"].get(key), value)
    yield _Claim("benchmarkInputHash", run.results.get("benchmarkInputHash"), digest(inputs))
    yield _Claim("benchmarkId", run.results.get("benchmarkId"), benchmark_id)
    yield _Claim("unit", run.results.get("unit"), "pass@1")
    yield _Claim("runAt", run.results.get("runAt"), run.summary.get("run_at"))
    yield _Claim("model", run.summary.get("model"), model_of(run.manifest))
    yield _Claim("samples_sha256", run.summary.get("samples_sha256"), samples_sha256)


def _score_again(
    run: Run, samples: SampleFile
) -> tuple[_Verdicts, dict[str, float], list[Finding]]:
    verdicts: _Verdicts = {}
    with ExitStack() as stack:
        # With a journal, a sample that stands in the file several times runs once.
        scratch = stack.enter_context(tempfile.TemporaryDirectory())
        journal = stack.enter_context(closing(Journal(Path(scratch, "journal"))))
        engine = stack.enter_context(closing(run.engine()))
        python = engine.start().host["python"]
        if python != run.summary.get("python"):
            note(f"the run used Python {run.summary.get('python')}, and this is {python}")
        scored = score(samples, engine, journal)
        for language, versions in scored.host.get("toolchains", {}).items():
            versions_then = run.summary.get("toolchains", {}).get(language)
            if versions != versions_then:
                note(f"the run used {versions_then}, and this is {versions}")
        for sample, verdict in scored.samples:
            rejudged = _Rejudged(verdict.passed, _marks(verdict.details), _why_unearned(verdict))
            verdicts.setdefault(str(sample.task.id), []).append(rejudged)
    return verdicts, scored.tally.scores([1, *run.stored_k]), scored.all_findings


def _why_unearned(verdict: Verdict) -> str:
    if verdict.result.startswith(OVERTURNED) or "cut_off" in verdict.details:
        return verdict.result.removeprefix("failed: ")
    return ""


def _score_claims(run: Run, verdicts: _Verdicts, scores: dict[str, float]) -> Iterator[_Claim]:
    passes = [sample.passed for samples in verdicts.values() for sample in samples]
    yield _Claim("score", run.results.get("score"), scores["pass@1"])
    yield _Claim("pass_at_1", run.summary.get("pass_at_1"), scores["pass@1"])
    yield _Claim("pass_at_k", run.summary.get("pass_at_k"), scores)
    yield _Claim("passed", run.summary.get("passed"), sum(passes))
    yield _Claim("total", run.summary.get("total"), len(passes))


def _finding_claims(run: Run, findings: list[Finding]) -> Iterator[_Claim]:
    if "findings" not in run.summary:  # so a report takes them from the rows
        return
    stored = read_findings(run.summary)
    for kind in _STEADY_FINDINGS:
        yield _Claim(f"findings.{kind}", _samples_in(stored, kind), _samples_in(findings, kind))


def _samples_in(findings: list[Finding], kind: str) -> int:
    return sum(finding.samples or 0 for finding in findings if finding.kind == kind)
