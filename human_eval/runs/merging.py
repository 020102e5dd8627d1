"""Join shards, or more samples of one model, and score them as one run."""

from __future__ import annotations

import collections
import itertools
import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from .. import benchmarks
from ..benchmarks.names import FILTERS
from ..benchmarks.task import Benchmark
from ..core import files
from ..core.digests import sha256_of
from ..core.errors import InputError, first_few, note
from ..core.findings import Finding
from ..engine.engine import Engine
from ..engine.journal import Journal
from ..inputs.records import Document, Row, line_error, read_records
from ..samples.file import SampleFile
from ..scoring import references
from ..scoring.findings import about_filtered
from ..scoring.pipeline import score
from ..settings import Keywords, Settings
from . import identity, recorded, replies
from .folder import REPLIES, SAMPLES, VERDICTS, RunFolder, check_apart, files_in
from .manifest import Provenance, provenance_of
from .stored import Stored


class Merge:
    """Making one checks that the parts belong together, and claims the folder. It writes nothing.

    `given` are the user's settings, and `resources` is to close all that the merge opens.
    """

    def __init__(
        self,
        parts: list[Stored],
        out_dir: Path,
        given: Keywords,
        overwrite: bool,
        harness_url: str | None,
        resources: ExitStack,
    ) -> None:
        _check_parts(parts, given)
        check_apart(out_dir, [part.samples for part in parts])
        self._parts = parts
        self._overwrite = overwrite
        self._resources = resources
        first = parts[0]
        self._settings = Settings.of(first.keywords(given))
        benchmark = benchmarks.load(self._settings)
        first.check_problems(benchmark, given={})

        rows = _rows_by_task(parts, benchmark)
        joined = Path(resources.enter_context(tempfile.TemporaryDirectory()), SAMPLES)
        with files.replacing(joined) as file:
            file.writelines(json.dumps(row) + "\n" for row in itertools.chain(*rows.values()))
        self._samples = SampleFile(joined, benchmark, self._settings.judging)
        resources.enter_context(closing(self._samples))
        trial = references.try_solutions(benchmark, self._settings, rows, may_leave_out=False)
        self._samples.findings += trial.findings

        provenance = _joined_provenance(parts)
        self._report_on_the_parts(provenance)
        self.folder = RunFolder(
            out_dir, benchmark, self._settings, self._samples.counts, harness_url
        )
        resources.enter_context(closing(self.folder))
        self._manifest = self.folder.describe(provenance)
        self._manifest["given_samples"] = self._samples.digest()
        self.folder.check_is_the_same_run(self._manifest, overwrite)

    def _report_on_the_parts(self, provenance: Provenance) -> None:
        parts = self._parts
        findings = [finding for part in parts for finding in part.lasting_findings()]
        findings += about_filtered(provenance.filtered, len(self._samples))
        if len(parts) > 1 and not all(identity.weights_digest(_generation_of(p)) for p in parts):
            message = (
                "the merged parts do not record their weights, so only a name makes them one model"
            )
            findings.append(Finding("unknown_weights", message))
        for finding in dict.fromkeys(findings):
            note(finding.message)
            self._samples.findings.append(finding)
        if any(finding.kind == "incomplete" for part in parts for finding in part.findings()):
            # Counted again, since one part may have the tasks that another lacks.
            self._samples.require_every_task(ignore_incomplete=True)

    def finish(self, ks: Sequence[int]) -> Document:
        """Score the samples, write the folder, and return its summary."""
        path = self.folder.path
        hidden = [*files_in(path), Path(self._samples.path)]
        for part in self._parts:
            hidden += [part.samples, part.journal, *files_in(part.path)]
        benchmark = self._samples.benchmark
        with closing(Engine(self._settings, hidden, capture=True, benchmark=benchmark)) as engine:
            engine.start()
            self.folder.begin(self._manifest, afresh=self._overwrite)
            verdicts = self._resources.enter_context(closing(Journal(path / VERDICTS)))
            scored = score(self._samples, engine, verdicts, ks, self._extraction_remedy())
        self._keep_replies()
        summary = self.folder.write(scored, ks)
        verdicts.close(remove=True)
        for finding in scored.findings:
            note(finding.message)
        return summary

    def _extraction_remedy(self) -> str | None:
        """In chat mode the code has been taken out of the replies already."""
        if self._settings.judging.extract or _generation_of(self._parts[0])["mode"] == "chat":
            return None
        return "`extract=True`"

    def _keep_replies(self) -> None:
        """One set of shards saved its replies as a whole run would have, so that can be resumed."""
        shards = [_generation_of(part).get("shard") for part in self._parts]
        if None in shards or len(shards) != _generation_of(self._parts[0])["shard"]["count"]:
            return
        with closing(Journal(self.folder.path / REPLIES)) as journal:
            for part in self._parts:
                saved = replies.replies_in(part.journal)
                journal.add([(key, reply) for key, reply in saved if key not in journal])


def _generation_of(part: Stored) -> Document:
    generation: Document | None = part.manifest["generation"]
    if generation is None:
        raise InputError(
            f"{part.path} was not generated here, so its model and decoding are unknown. Join the "
            "sample files yourself, and use `evaluate`"
        )
    return generation


def _check_parts(parts: list[Stored], given: Keywords) -> None:
    for part in parts:
        if not part.is_finished:
            raise InputError(f"{part.path} is unfinished. Finish it with `resume=True`")
        part.keywords(given)  # which refuses a part that needs more than the user has granted
    for one, other in itertools.combinations(parts, 2):
        _check_are_not_one_run(one, other)
        if differences := list(_differences(one, other)):
            raise InputError(
                f"{one.path} and {other.path} cannot be merged: they differ in "
                f"{'; '.join(differences)}. To set them side by side, use `table`"
            )
        _check_judging(one, other, given)
    _check_every_shard(parts)


def _check_are_not_one_run(one: Stored, other: Stored) -> None:
    ids = identity.origin_of(_generation_of(one)).get("runs", ())
    other_ids = identity.origin_of(_generation_of(other)).get("runs", ())
    if ids and other_ids:
        is_a_copy = not set(ids).isdisjoint(other_ids)
    else:  # an earlier release gave its runs no id
        is_a_copy = sha256_of(one.samples) == sha256_of(other.samples)
    if is_a_copy:
        raise InputError(f"{one.path} and {other.path} hold the same samples. Give only one")


def _differences(one: Stored, other: Stored) -> Iterator[str]:
    first = _generation_of(one)
    second = _generation_of(other)
    yield from identity.model_differences(first, second)
    if "served" in identity.origin_of(second) and "served" not in identity.origin_of(first):
        yield "the weights that are served, which only the second records"
    if first["seed"] is not None and second["seed"] is not None:
        second = {**second, "seed": first["seed"]}  # more samples need other seeds
    yield from identity.decoding_differences(first, second)
    if recorded.label_of(one.manifest) != recorded.label_of(other.manifest):
        yield "the data set"
    for name in FILTERS:
        if one.manifest["settings"][name] != other.manifest["settings"][name]:
            yield f"`{name}`"


def _check_judging(one: Stored, other: Stored, given: Keywords) -> None:
    for name in recorded.JUDGING:
        values = [part.manifest["settings"].get(name) for part in (one, other)]
        if name not in given and values[0] != values[1]:
            raise InputError(
                f"{one.path} and {other.path} were judged with different values of `{name}`. Give "
                "that setting, and all the samples are judged with it"
            )


def _check_every_shard(parts: list[Stored]) -> None:
    """There may be several sets of shards, each with more samples."""
    indices_by_split: dict[tuple[int, str], list[int]] = {}
    for part in parts:
        if shard := _generation_of(part).get("shard"):
            split = shard["count"], shard["tasks"]
            indices_by_split.setdefault(split, []).append(shard["index"])
    for (count, _), indices in indices_by_split.items():
        times = collections.Counter(indices)
        most = max(times.values())
        if missing := [f"{i}/{count}" for i in range(1, count + 1) if times[i] < most]:
            remedy = "Give every shard"
            if len(indices_by_split) > 1:
                remedy = "The shards given split other problems, or split them in other ways"
                remedy += ". Make them all with the same N and `max_problems`"
            raise InputError(f"shard {first_few(missing, 20)} is missing. {remedy}")


def _seed_of(row: Row) -> int | None:
    seed: int | None = row["request"].get("seed")
    return seed


def _rows_by_task(parts: list[Stored], benchmark: Benchmark) -> dict[str, list[Row]]:
    """In a whole run's order: that of the set, and within a task that of the seeds."""
    rows: dict[str, list[Row]] = {key: [] for key in benchmark.tasks}
    parts_by_seed: dict[tuple[str, int], Stored] = {}
    for part in parts:
        for line, row in read_records(part.samples):
            if (
                not isinstance(row, dict)
                or str(row.get("task_id")) not in rows
                or "request" not in row
            ):
                raise line_error(part.samples, line, "this is not a row that `generate` wrote")
            key = str(row["task_id"])
            rows[key].append(row)
            seed = _seed_of(row)
            if seed is None:
                continue
            if (key, seed) in parts_by_seed:
                raise InputError(
                    f"{parts_by_seed[key, seed].path} and {part.path} both sampled task {key} with "
                    f"seed {seed}, so it would count twice. Start a later run's `seed` at the "
                    "earlier one's plus its `n_samples`"
                )
            parts_by_seed[key, seed] = part
    for task_rows in rows.values():
        task_rows.sort(key=lambda row: _seed_of(row) or 0)
    return {key: task_rows for key, task_rows in rows.items() if task_rows}


def _joined_provenance(parts: list[Stored]) -> Provenance:
    provenances = [provenance_of(part.manifest) for part in parts]
    filtered: collections.Counter[str] = collections.Counter()
    for provenance in provenances:
        filtered.update(provenance.filtered)
    is_greedy = all(provenance.is_greedy for provenance in provenances)
    return Provenance(_joined_generation(parts), is_greedy=is_greedy, filtered=filtered)


def _joined_generation(parts: list[Stored]) -> Document:
    generations = [_generation_of(part) for part in parts]
    joined = {name: value for name, value in generations[0].items() if name != "shard"}
    texts = {}
    stops = set()
    run_ids = []
    for generation in generations:
        texts.update(generation["template"]["user"])
        stops.update(generation["stop"])
        run_ids += identity.origin_of(generation).get("runs", ())
    joined["template"] = {**joined["template"], "user": texts}
    joined["stop"] = sorted(stops)
    joined["origin"] = {**identity.origin_of(joined), "runs": run_ids}
    if joined["seed"] is not None:
        joined["seed"] = _joined_seed(parts)
    return joined


def _joined_seed(parts: list[Stored]) -> int | list[int]:
    """The first seed, if the others follow on as in one run. Otherwise each part's first."""
    firsts: set[int] = set()
    ends = set()  # each is the seed after a part's last
    for part in parts:
        seed = _generation_of(part)["seed"]
        if isinstance(seed, list):  # the part is itself a merge with gaps
            firsts.update(seed)
            continue
        firsts.add(seed)
        asked = part.manifest.get("asked") or part.manifest["inputs"]
        if isinstance(asked["samplesPerTask"], int):
            ends.add(seed + asked["samplesPerTask"])
    first, *later = sorted(firsts)
    if ends.issuperset(later):
        return first
    return [first, *later]
