"""Make a finished run fit to be published."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..core import files
from ..core.digests import digest, sha256_of
from ..core.errors import InputError, note
from ..extraction import chat
from ..inputs.records import Document, read_records
from ..samples.formats import TEXT_KEYS
from .fingerprint import PARAMETERS
from .folder import DETAILS, RESULTS, SAMPLES, SUMMARY, check_harness_url, files_in
from .manifest import MANIFEST, read_document, read_manifest

# What is shared is listed, and not what is hidden, so that a key that is added later stays out.
# A program's output, an exception's message and a test's name may each quote the tests. So may a
# prompt, and then the reply to it.
_SAMPLE_KEYS = (
    "task_id question_id problem_id id name completion solution code finish_reason usage "
    "extraction_steps model model_identity language"
).split()
_REQUEST_KEYS = "model", *PARAMETERS, "max_completion_tokens"
_DETAIL_KEYS = (
    "task_id passed kind seconds error extracted_code extraction_steps overturned base_overturned "
    "cut_off refused endless_line near_limit host_memory base_status plus_status status "
    "tests_passed tests_total language"
).split()
_LEFT_OUT = "the cause is left out, since it may quote the tests"
_QUOTING_FINDINGS = "misbehaving", "misread", "missing_file"
_TEXT_LEFT_OUT = "left out, since it may quote the tests"
_DIGEST = "sha256:"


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
    """Write a run folder that has the same score, and no test, key, address or absolute path."""
    manifest = _shared_manifest(_finished(folder))
    summary = read_document(folder / SUMMARY)
    if sha256_of(folder / SAMPLES) != summary.get("samples_sha256"):
        raise InputError(f"{folder / SAMPLES} has changed since it was scored. Score it again")
    for path in files_in(copy):
        if path.exists():
            raise InputError(f"{path} exists already. Choose another `out_dir`")

    copy.mkdir(parents=True, exist_ok=True)
    files.write_json(copy / MANIFEST, manifest)
    _write_rows(
        copy / SAMPLES, map(_shared_sample, _rows(folder / SAMPLES), _rows(folder / DETAILS))
    )
    _write_rows(copy / DETAILS, map(_shared_details, _rows(folder / DETAILS)))
    files.write_json(copy / RESULTS, _shared_results(read_document(folder / RESULTS), manifest))
    summary["samples_sha256"] = sha256_of(copy / SAMPLES)
    summary["settings"] = {**manifest["settings"], **(manifest["generation"] or {})}
    files.write_json(copy / SUMMARY, _shared_summary(summary))


def _rows(path: Path) -> Iterable[Document]:
    return (row for _, row in read_records(path))


def _write_rows(path: Path, rows: Iterable[Document]) -> None:
    with files.replacing(path) as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)


def _hidden(value: Any) -> Any:
    """`value` with a digest in place of each text, by which two runs can still be compared."""
    if isinstance(value, dict):
        return {key: _hidden(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_hidden(item) for item in value]
    if isinstance(value, str) and not value.startswith(_DIGEST):
        return _DIGEST + digest(value)
    return value


def _shared_manifest(manifest: Document) -> Document:
    settings = manifest["settings"]
    if settings.get("problem_file"):
        settings["problem_file"] = _relative(Path(settings["problem_file"]))
    for name in settings.keys() & {"allow_read", "copy", "python"}:
        settings[name] = _hidden(settings[name])
    for name in ("ray_address", "boxer_url"):
        settings.pop(name, None)
    generation = manifest["generation"] or {}
    _hide_extra_body(generation)
    _hide_places(generation.get("origin", {}))
    for name in manifest.keys() & {"inputs", "asked"}:
        inputs = manifest[name]
        inputs["allowRead"] = sorted(settings["allow_read"])
        _hide_extra_body(inputs["decoding"] or {})
    return {**manifest, "is_shared": True}


def _relative(path: Path) -> str:
    """From the working directory if it is there, so that the copy can be verified on the spot."""
    if path.absolute().is_relative_to(Path.cwd()):
        return path.absolute().relative_to(Path.cwd()).as_posix()
    return path.name


def _hide_extra_body(decoding: Document) -> None:
    if "extra_body" in decoding:
        decoding["extra_body"] = _hidden(decoding["extra_body"])


def _hide_places(origin: Document) -> None:
    origin.pop("endpoint", None)
    if "scripts" in origin:
        origin["scripts"] = {_hidden(name): sha256 for name, sha256 in origin["scripts"].items()}
    served = origin.get("served", {})
    for name, value in served.items():
        if os.path.isabs(str(value)):
            served[name] = _hidden(value)


def _shared_results(results: Document, manifest: Document) -> Document:
    input_hash = digest(manifest["inputs"])
    if input_hash != results["benchmarkInputHash"]:
        note(
            "the copy has a benchmarkInputHash of its own, since it hides the texts in "
            "`extra_body` and the paths in `allow_read`"
        )
    return {**results, "benchmarkInputHash": input_hash}


def _shared_sample(row: Document, details: Document) -> Document:
    shared = _shared_turn(row)
    if isinstance(row.get("earlier_turns"), list):
        turns = [turn for turn in row["earlier_turns"] if isinstance(turn, dict)]
        shared["earlier_turns"] = [_shared_turn(turn) for turn in turns]
    if "cut_off" in details:  # its text is all reasoning, and must still end inside that
        for key in shared.keys() & {"reply", *TEXT_KEYS}:
            shared[key] = chat.OPENING + _TEXT_LEFT_OUT
    return shared


def _shared_turn(turn: Document) -> Document:
    shared = {key: value for key, value in turn.items() if key in _SAMPLE_KEYS}
    for key in ("reply", "reasoning"):
        if key in turn:
            shared[key] = _TEXT_LEFT_OUT if turn[key] else turn[key]
    request = turn.get("request")
    if isinstance(request, dict):
        shared["request"] = {key: request[key] for key in _REQUEST_KEYS if key in request}
    return shared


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
