"""The run folder: everything about one run, in one place. docs/run-folder.md has the format."""

from __future__ import annotations

import collections
import contextlib
import datetime
import json
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from .. import __version__
from ..benchmarks.task import Benchmark
from ..core import files
from ..core.digests import digest, sha256_of
from ..core.errors import InputError, UsageError, note
from ..core.verdict import Verdict
from ..inputs.records import Document, PathLike
from ..samples.sample import Sample
from ..scoring.pipeline import Scored
from ..settings import DEFAULT_K, Settings
from . import fingerprint, task_folders
from .manifest import (
    MANIFEST,
    VERSION,
    Provenance,
    describe,
    model_of,
    read_document,
    read_manifest,
)
from .replies import holds_a_reply
from .summary import Totals, about_the_host, beside_the_score, stored_findings

SAMPLES = "samples.jsonl"
DETAILS = "details.jsonl"
RESULTS = "results.json"
SUMMARY = "summary.json"  # written last, so a folder that has one is finished
VERDICTS = "verdicts.journal"
REPLIES = "replies.journal"
TASK_FOLDERS = "problems"
# Both lists are in the order of removal, so that a kill on the way leaves an unfinished run.
_SCORE_FILES = (SUMMARY, RESULTS, DETAILS, "eval_all.json", "eval_results.json")
_FILES = (*_SCORE_FILES, VERDICTS, SAMPLES, REPLIES)


def files_in(folder: PathLike) -> list[Path]:
    """What is ours in a run folder, which may hold much else: it can be the working directory."""
    names = MANIFEST, *_FILES, TASK_FOLDERS, files.REPLACED
    return [Path(folder, name).expanduser() for name in names]


def check_apart(folder: PathLike, others: Sequence[PathLike]) -> None:
    """Refuse files of the user's that writing this folder would replace."""
    ours = set(map(os.path.realpath, files_in(folder)))
    for other in others:
        if os.path.realpath(os.path.expanduser(other)) in ours:
            raise InputError(f"{other} is part of the run folder. Choose another `out_dir`")


def check_harness_url(url: str | None) -> None:
    if url is not None and not re.fullmatch(r"https?://\S+", url):
        raise UsageError(f"`harness_url` must be an http or https URL, not {url!r}")


def holds_replies(folder: Path) -> bool:
    """Whether a model was asked for what the folder holds."""
    if holds_a_reply(folder / REPLIES):
        return True
    if not (folder / MANIFEST).exists() or not (folder / SAMPLES).exists():
        return False
    return read_manifest(folder)["generation"] is not None


def lock(folder: Path) -> int | None:
    """Keep other runs out of the folder, until the result is given to `unlock`."""
    if os.name == "nt":
        return None
    fd = os.open(folder, os.O_RDONLY)
    if not files.lock(fd, wait=False):
        os.close(fd)
        raise InputError(f"another run is writing to {folder}. Choose another `out_dir`")
    return fd


def unlock(fd: int | None) -> None:
    if fd is not None:
        os.close(fd)


def retire(folder: Path) -> None:
    """Move the run aside, where no other is to take its place."""
    _move_aside(folder)
    (folder / MANIFEST).unlink()


def _move_aside(folder: Path) -> None:
    """The old run becomes a whole run folder of its own."""
    aside = files.new_folder_for_replaced(folder)
    shutil.copyfile(folder / MANIFEST, aside / MANIFEST)  # a folder of replies always has one
    files.move_into(aside, [folder / name for name in (*_FILES, TASK_FOLDERS)])
    note(f"the run that was in {folder} is now in {aside}")


class RunFolder:
    """A folder that this process alone may write a run into, from `claim` until `close`.

    `claim` changes nothing that the folder holds. So a command can claim several folders and
    check them all, before `begin` changes any.
    """

    def __init__(
        self,
        path: PathLike,
        benchmark: Benchmark,
        settings: Settings,
        counts: dict[str, int],
        harness_url: str | None,
    ) -> None:
        check_harness_url(harness_url)
        self.path = Path(path).expanduser()
        self._benchmark = benchmark
        self._settings = settings
        self._counts = counts
        self._harness_url = harness_url
        self._manifest: Document = {}
        self._lock: int | None = None

    def claim(self) -> Document | None:
        """The manifest of the run that is there, if one is.

        Raises InputError if the folder holds something else, or cannot be written.
        """
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self._lock = lock(self.path)
        except OSError as error:
            raise self._unwritable(error.strerror) from None
        if not os.access(self.path, os.W_OK):
            raise self._unwritable("permission is denied")
        if (self.path / MANIFEST).exists():
            return read_manifest(self.path)
        self._refuse_files_of_others()
        return None

    def _unwritable(self, reason: str | None) -> InputError:
        return InputError(f"{self.path} cannot be written: {reason}. Choose another `out_dir`")

    def _refuse_files_of_others(self) -> None:
        for name in (*_FILES, TASK_FOLDERS):
            if os.path.lexists(self.path / name):
                raise InputError(
                    f"{self.path / name} was not written by human-eval, and would be replaced. "
                    "Choose another `out_dir`"
                )

    def close(self) -> None:
        unlock(self._lock)
        self._lock = None

    def check_is_the_same_run(self, manifest: Document, overwrite: bool) -> None:
        """Claim it for given samples. Unless `overwrite`, it must not hold another run."""
        stored = self.claim()
        if stored is None or overwrite:
            return
        old = {**stored["inputs"], "samples": stored.get("given_samples")}
        new = {**manifest["inputs"], "samples": manifest["given_samples"]}
        changed = [name for name in {**old, **new} if old.get(name) != new.get(name)]
        if changed and any((self.path / name).exists() for name in _FILES):
            raise InputError(
                f"{self.path} holds a run with other settings ({', '.join(changed)}). Choose "
                "another `out_dir`, or replace that run with `overwrite=True`"
            )

    def describe(self, provenance: Provenance) -> Document:
        """The manifest of the run that is to be written."""
        return describe(self._benchmark, self._settings, self._counts, provenance)

    def begin(self, manifest: Document, afresh: bool) -> None:
        """Make it an unfinished run. Unless `afresh`, it keeps its samples and journals."""
        if not afresh and self._harness_url is None:
            self._harness_url = self._earlier_harness_url()
        if afresh and holds_replies(self.path):
            _move_aside(self.path)
        for name in _FILES if afresh else _SCORE_FILES:
            (self.path / name).unlink(missing_ok=True)
        task_folders.remove(self.path / TASK_FOLDERS)
        self._store(manifest)

    def _earlier_harness_url(self) -> str | None:
        """The link that the run was given, which goes before the one that the installer knows."""
        url: str | None = None
        if (self.path / MANIFEST).exists():
            url = read_manifest(self.path).get("harness_url")
        if url is None and fingerprint.harness_url() is None:
            # Up to 1.2 only results.json had it. A damaged one is about to be written again.
            with contextlib.suppress(InputError):
                url = read_document(self.path / RESULTS).get("harnessUrl")
        return url

    def _store(self, manifest: Document) -> None:
        if self._harness_url is not None:
            manifest = {**manifest, "harness_url": self._harness_url}
        self._manifest = manifest
        files.write_json(self.path / MANIFEST, manifest)

    def leave_out(self, filtered: collections.Counter[str]) -> None:
        """Fingerprint the run without the samples that a content filter stopped."""
        self._counts = dict(collections.Counter(self._counts) - filtered)
        self._store(self.describe(Provenance(self._manifest["generation"], filtered=filtered)))

    def write(self, scored: Scored, named_ks: Sequence[int]) -> Document:
        """Write the finished run, the summary last, and return the summary."""
        ks = [*DEFAULT_K, *named_ks]
        totals = Totals(self._benchmark, self._manifest["generation"])
        self._write_samples(scored, totals)
        for name, value in totals.native.files().items():
            files.write_json(self.path / name, value)
        results = self._results(scored.tally.scores(ks)["pass@1"], totals.decoding)
        summary = self._summary(scored, ks, totals, results["runAt"])
        files.write_json(self.path / RESULTS, results)
        files.write_json(self.path / SUMMARY, summary)
        if results["harnessUrl"] is None:
            note(
                f"{self.path / RESULTS} has no harnessUrl, which Gaia's registry requires. To set "
                f"one: human-eval link {self.path} --harness_url=URL"
            )
        return summary

    def _write_samples(self, scored: Scored, totals: Totals) -> None:
        """In one pass, since a run's samples may not fit in memory."""
        has_one_sample_per_task = set(self._counts.values()) == {1}
        folder_names = task_folders.names_for(self._counts)
        with (
            files.replacing(self.path / SAMPLES) as samples,
            files.replacing(self.path / DETAILS) as details,
        ):
            for sample, verdict in scored.samples:
                samples.write(json.dumps(sample.row) + "\n")
                details.write(json.dumps(_details(sample, verdict)) + "\n")
                totals.add(sample, verdict)
                if has_one_sample_per_task:
                    name = folder_names[str(sample.task.id)]
                    task_folders.write(self.path / TASK_FOLDERS / name, sample, verdict)

    def _results(self, pass_at_1: float, decoding: str) -> Document:
        inputs = self._manifest["inputs"]
        task_ids = set(self._counts)
        now = datetime.datetime.now(datetime.timezone.utc)
        return {
            "benchmarkId": fingerprint.benchmark_id(self._benchmark, inputs, task_ids, decoding),
            "score": pass_at_1,
            "unit": "pass@1",
            "runAt": now.strftime("%Y-%m-%dT%H:%M:%SZ"),
            "datasetHash": inputs["datasetHash"],
            "benchmarkInputHash": digest(inputs),
            "harnessUrl": self._harness_url or fingerprint.harness_url(),
        }

    def _summary(self, scored: Scored, ks: list[int], totals: Totals, run_at: str) -> Document:
        scores = scored.tally.scores(ks)
        generation = self._manifest["generation"] or {}
        return {
            "version": VERSION,
            "model": model_of(self._manifest),
            "benchmark": self._benchmark.name,
            "pass_at_1": scores["pass@1"],
            "passed": totals.passed,
            "total": sum(self._counts.values()),
            "tasks": len(self._counts),
            "run_at": run_at,
            "pass_at_k": scores,
            **beside_the_score(scored.tally, ks),
            **totals.native.summary(),
            **self._optional_keys(scored, totals),
            "findings": stored_findings(scored.all_findings),
            "settings": {**self._manifest["settings"], **generation},
            "harness": __version__,
            **about_the_host(scored.host),
            "samples_sha256": sha256_of(self.path / SAMPLES),
        }

    def _optional_keys(self, scored: Scored, totals: Totals) -> Document:
        keys: Document = {}
        if any(totals.tokens.values()):
            keys["tokens"] = dict(totals.tokens)
        if "filtered" in self._manifest:
            keys["filtered"] = self._manifest["filtered"]
        if scored.misbehaving:
            keys["misbehaving"] = scored.misbehaving
        if totals.dropped:
            keys["dropped"] = totals.dropped
        return keys


def _details(sample: Sample, verdict: Verdict) -> Document:
    return {
        "task_id": sample.task.id,
        "passed": verdict.passed,
        "result": verdict.result,
        "kind": verdict.kind,
        "seconds": verdict.seconds,
        **verdict.details,
    }
