"""Make a finished run fit to be published."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path

from ..core import files
from ..core.digests import sha256_of
from ..core.errors import InputError
from ..inputs.records import Document, read_records
from .folder import DETAILS, RESULTS, SAMPLES, SUMMARY, check_harness_url, files_in
from .manifest import MANIFEST, read_document, read_manifest

# What is shared is listed, and not what is hidden, so that a key that is added later stays out.
# A program's output, an exception's message and a test's name may each quote the tests.
_SAMPLE_KEYS = (
    "task_id question_id id name completion solution code prompt reply reasoning request "
    "finish_reason usage extraction_steps earlier_turns model model_identity language"
).split()
_DETAIL_KEYS = (
    "task_id passed kind seconds error extracted_code extraction_steps overturned base_overturned "
    "cut_off refused endless_line near_limit host_memory base_status plus_status status "
    "tests_passed tests_total language"
).split()
_LEFT_OUT = "the cause is left out, since it may quote the tests"
_QUOTING_FINDINGS = "misbehaving", "misread", "missing_file"


def _finished(folder: Path) -> Document:
    manifest = read_manifest(folder)
    if not (folder / SUMMARY).exists():
        raise InputError(f"{folder} is an unfinished run. Finish it first")
    return manifest


def set_harness_url(folder: Path, url: str) -> None:
    """No hash covers it."""
    check_harness_url(url)
    files.write_json(folder / MANIFEST, {**_finished(folder), "harness_url": url})
    results = read_document(folder / RESULTS)
    files.write_json(folder / RESULTS, {**results, "harnessUrl": url})


def copy_without_tests(folder: Path, copy: Path) -> None:
    """Write a run folder that has the same score and fingerprints, and no text of the tests."""
    manifest = _finished(folder)
    summary = read_document(folder / SUMMARY)
    if sha256_of(folder / SAMPLES) != summary.get("samples_sha256"):
        raise InputError(f"{folder / SAMPLES} has changed since it was scored. Score it again")
    for path in files_in(copy):
        if path.exists():
            raise InputError(f"{path} exists already. Choose another `out_dir`")

    copy.mkdir(parents=True, exist_ok=True)
    files.write_json(copy / MANIFEST, manifest)
    _copy_rows(folder / SAMPLES, copy / SAMPLES, _shared_sample)
    _copy_rows(folder / DETAILS, copy / DETAILS, _shared_details)
    files.write_json(copy / RESULTS, read_document(folder / RESULTS))
    summary["samples_sha256"] = sha256_of(copy / SAMPLES)
    files.write_json(copy / SUMMARY, _shared_summary(summary))


def _copy_rows(source: Path, target: Path, shared: Callable[[Document], Document]) -> None:
    with files.replacing(target) as file:
        for _, row in read_records(source):
            file.write(json.dumps(shared(row)) + "\n")


def _shared_sample(row: Document) -> Document:
    return {key: value for key, value in row.items() if key in _SAMPLE_KEYS}


def _shared_details(details: Document) -> Document:
    shared = {key: value for key, value in details.items() if key in _DETAIL_KEYS}
    if details["result"] in ("passed", "timed out"):
        shared["result"] = details["result"]
    else:
        shared["result"] = f"failed: {_LEFT_OUT}"
    return shared


def _shared_summary(summary: Document) -> Document:
    if "misbehaving" in summary:
        summary["misbehaving"] = dict.fromkeys(summary["misbehaving"], _LEFT_OUT)
    for finding in summary.get("findings", ()):
        if finding["kind"] in _QUOTING_FINDINGS:
            finding["message"] = f"some tasks misbehave, though {_LEFT_OUT}"
    return summary
