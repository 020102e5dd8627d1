"""The journal in which a model's replies are saved, beside a sample file or in a run folder."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from ..engine import journal
from ..inputs.records import Document
from . import manifest

# Beside a sample file, the journal also holds the manifest. The last entry with this key counts.
MANIFEST_KEY = journal.key_of("manifest")


def journal_beside(sample_file: Path) -> Path:
    return sample_file.with_name(sample_file.name + ".journal")


def unfinished_beside(sample_file: Path) -> Path:
    """Where the samples so far are written, so that no tool takes them for the whole file."""
    return sample_file.with_name(sample_file.name + ".unfinished")


def replies_in(path: Path) -> Iterator[tuple[bytes, Document]]:
    """Each reply in the journal at `path`, if there is one, with its key."""
    for key, value in journal.entries(path):
        if isinstance(value, dict) and "reply" in value:
            yield key, value


def holds_a_reply(path: Path) -> bool:
    return next(replies_in(path), None) is not None


def manifest_in(path: Path) -> Document | None:
    """The manifest in the journal at `path`. Those of earlier releases have none."""
    manifests = _manifests_in(path)
    if not manifests:
        return None
    return manifest.checked(manifests[-1], path)


def filtered_in(path: Path) -> dict[str, int]:
    """By task, the samples that a content filter stopped, when the sample file was last written."""
    finished = [stored for stored in _manifests_in(path) if "finished" in stored]
    if not finished:
        return {}
    filtered: dict[str, int] = finished[-1].get("filtered", {})
    return filtered


def _manifests_in(path: Path) -> list[Document]:
    return [value for key, value in journal.entries(path) if key == MANIFEST_KEY]
