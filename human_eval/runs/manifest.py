"""The manifest says what a run is: its problems, its settings, and where its samples came from.

A run folder keeps it in run.json. A generated sample file keeps it in its journal.
"""

from __future__ import annotations

import itertools
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ..benchmarks.task import Benchmark
from ..core.errors import InputError
from ..inputs.records import Document, read_records
from ..settings import Settings
from . import fingerprint

FORMAT = "human-eval run"
VERSION = 1
MANIFEST = "run.json"

_HEAD = 200  # bytes, within which a manifest names its format
# The keys that each object in a manifest must have.
_REQUIRED_KEYS = {
    "inputs": {"datasetHash", "decoding"},
    "settings": {"isolation", "allow_read", "backend", "boxer_image"},
}


class Provenance(NamedTuple):
    """Where a run's samples came from."""

    generation: Document | None = None  # the model and how it was asked, if that was done here
    label: str | None = None  # otherwise, the user's name for the model
    is_greedy: bool = False  # and whether the user says that they were decoded greedily
    filtered: Mapping[str, int] = {}  # by task, the samples that a content filter stopped


def describe(
    benchmark: Benchmark, settings: Settings, counts: Mapping[str, int], provenance: Provenance
) -> Document:
    """The manifest of a run that has `counts` samples of each task."""

    def inputs(counts: Mapping[str, int]) -> Document:
        return fingerprint.inputs(
            benchmark, settings, dict(counts), provenance.generation, provenance.is_greedy
        )

    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "benchmark": benchmark.name,
        "inputs": inputs(counts),
        "settings": _stored_settings(settings, benchmark),
        "generation": provenance.generation,
    }
    if provenance.label:
        manifest["model"] = provenance.label
    if filtered := provenance.filtered:
        keys = {*counts, *filtered}
        manifest["asked"] = inputs({key: counts.get(key, 0) + filtered.get(key, 0) for key in keys})
        manifest["filtered"] = dict(filtered)
    # As it would be read back, so that it compares equal to a stored one.
    as_stored: Document = json.loads(json.dumps(manifest))
    return as_stored


def provenance_of(manifest: Document) -> Provenance:
    return Provenance(
        manifest["generation"],
        manifest.get("model"),
        manifest["inputs"].get("greedy", False),
        manifest.get("filtered", {}),
    )


def model_of(manifest: Document) -> str | None:
    name: str | None = (manifest["generation"] or manifest).get("model")
    return name


def without_credentials(url: str) -> str:
    """A user's name, a password and a query may each hold a secret."""
    address, _, _query = url.partition("?")
    return re.sub(r"//[^/]*@", "//", address)


def _stored_settings(settings: Settings, benchmark: Benchmark) -> Document:
    """With a path that holds from any folder, and with no credentials."""
    stored = settings.keywords()
    if settings.tasks.problem_file:
        stored["problem_file"] = os.path.abspath(benchmark.files[0])
    stored["boxer_url"] = without_credentials(settings.host.boxer_url)
    return stored


def is_run_folder(folder: Path) -> bool:
    """Other tools write a run.json too."""
    try:
        with open(folder / MANIFEST, "rb") as file:
            return FORMAT.encode() in file.read(_HEAD)
    except OSError:
        return False


def run_folders_in(folder: Path) -> list[Path]:
    """`folder`, and the one inside it for each of several benchmarks. If none is a run, itself."""
    paths = [folder, *sorted(folder.glob("*"))]
    return list(filter(is_run_folder, paths)) or [folder]


def read_document(path: Path) -> Document:
    documents = [value for _, value in read_records(path, open_arrays=False)]
    if len(documents) != 1 or not isinstance(documents[0], dict):
        raise InputError(f"{path} is damaged: it should hold one JSON object")
    return documents[0]


def read_manifest(folder: Path) -> Document:
    path = folder / MANIFEST
    manifest = read_document(path) if path.is_file() else {}
    if manifest.get("format") != FORMAT:
        remedy = "Make one with `out_dir`"
        inside = itertools.chain(folder.glob(f"*/{MANIFEST}"), folder.glob(f"*/*/{MANIFEST}"))
        if inner := next(inside, None):
            remedy = f"Name one inside it, such as {inner.parent}"
        raise InputError(f"{folder} is not a run folder. {remedy}")
    return checked(manifest, path)


def checked(manifest: Document, path: Path) -> Document:
    """Raises InputError unless this release can use the manifest that was read from `path`."""
    if manifest.get("version") != VERSION:
        raise InputError(f"{path} has format version {manifest.get('version')}. Upgrade human-eval")
    if not _is_complete(manifest):
        raise InputError(f"{path} is damaged: keys are missing. Copy it again")
    return manifest


def _is_complete(manifest: Document) -> bool:
    for name, keys in _REQUIRED_KEYS.items():
        part = manifest.get(name)
        if not isinstance(part, dict) or not keys <= part.keys():
            return False
    return "benchmark" in manifest and "generation" in manifest
