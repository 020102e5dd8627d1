"""Get every sample of a run from its model, saving each reply as it arrives."""

from __future__ import annotations

import collections
import functools
import json
import os
import queue
import threading
from collections.abc import Container, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Union

from ..benchmarks.prompts import Prompt
from ..benchmarks.task import Task
from ..core.digests import digest
from ..core.errors import HarnessError, InputError, note
from ..core.findings import Finding
from ..core.verdict import Verdict
from ..engine.engine import Engine
from ..engine.journal import Journal, key_of
from ..inputs.records import Document, Row
from ..runs import compressing, identity
from ..runs.omissions import UNFINISHED_KEY
from ..runs.replies import replies_in
from ..scoring.findings import about_filtered
from .answers import is_whole
from .extracting import Extractor
from .models import Client, Reply, RequestFailed
from .plan import Plan
from .settings import GenerationSettings

_POLL_SECONDS = 0.02
_FEWEST_FAILURES_TO_STOP = 8  # in a row. With more workers than this, it takes one for each


class Arrival(NamedTuple):
    number: int  # the sample's place in `Sampler.wanted`
    row: Row


# What a thread reports: a sample, why it has none, or None when the thread ends.
_Report = Union[Arrival, BaseException, None]


def write_rows(path: Path, rows: dict[int, Row]) -> None:
    """Write a sample file, in the order of the samples' numbers."""
    with compressing.replacing(path) as file:
        file.writelines(json.dumps(rows[number]) + "\n" for number in sorted(rows))


def write_unfinished(path: Path, rows: dict[int, Row]) -> None:
    """Write the samples so far, if there are any. `evaluate` scores them only if it is told to."""
    if rows:
        write_rows(path, {number: {**row, UNFINISHED_KEY: True} for number, row in rows.items()})


def _was_filtered(row: Row) -> bool:
    return row.get("finish_reason") == "content_filter"


def _was_asked(reply: Reply, prompt: Prompt) -> bool:
    request = reply["request"]
    return bool(request.get("messages") == prompt.messages or request.get("prompt") == prompt.text)


class Sampler:
    """Making one asks for no reply. `open` a journal, and then take the `rows`.

    Attributes:
        siblings: The samplers of the run's other benchmarks. A reply that one of them has saved
            is used for an identical request.
    """

    _journal: Journal

    def __init__(
        self,
        settings: GenerationSettings,
        engine: Engine,
        client: Client,
        left_out: Container[str] = (),
    ) -> None:
        self._settings = settings
        self._engine = engine
        self._client = client
        self.benchmark = engine.benchmark
        self.plan = Plan(settings, self.benchmark, engine.settings.judging, left_out)
        self.counts = self.plan.counts
        self.wanted = self.plan.wanted
        self.filtered: collections.Counter[str] = collections.Counter()  # samples, by task
        self.siblings: Sequence[Sampler] = ()
        self._extractor = Extractor(engine.settings)
        self._source = client.source
        self._run_ids = [os.urandom(8).hex()]  # by which `merge` tells a copy from another run
        self._threads: list[threading.Thread] = []

    def generation(self) -> Document:
        """The manifest's record of the model, and of how it is asked."""
        return {
            "model": self._client.name,
            "source": self._source,
            "origin": {**self._client.origin, "runs": self._run_ids},
            **self.plan.record(),
        }

    def continue_run(self, generation: Document) -> None:
        """Be the run that has this record, so that its replies are found."""
        self._source = generation["source"]
        self._run_ids = identity.origin_of(generation).get("runs", self._run_ids)

    def open(self, path: Path) -> Journal:
        self._journal = Journal(path)
        return self._journal

    def all_saved(self) -> Iterator[Document]:
        """Every reply in the journal, wanted or not."""
        return (reply for _, reply in replies_in(self._journal.path))

    def findings(self) -> Iterator[Finding]:
        return about_filtered(self.filtered, len(self.wanted) - sum(self.filtered.values()))

    def finish_requests(self) -> None:
        """Start no more requests, and wait for those under way, since they are paid for."""
        self._client.stopping.set()
        for thread in self._threads:
            thread.join()

    def close(self) -> None:
        self._extractor.close()
        if hasattr(self, "_journal"):
            self._journal.close()

    @functools.cached_property
    def _identity(self) -> str:
        """Without the template or the stops: they vary with the tasks, and prompts hold them."""
        return digest({"model": self._client.name, "source": self._source, **self.plan.decoding()})

    def key(self, task: Task, repeat: int, turn: int, prompt: Prompt) -> bytes:
        """What a reply is saved under in a journal."""
        texts = [prompt.system, prompt.user]
        if suffix := self.plan.suffix(task):
            texts.append(suffix)
        return key_of(self._identity, task.id, *texts, repeat, turn)

    def saved(self) -> Iterator[tuple[int, Reply]]:
        """The first reply of each wanted sample that has one, after the sample's number."""
        for number, (task, repeat) in enumerate(self.wanted):
            if reply := self._saved(task, repeat, 0, self.plan.prompt(task)):
                yield number, reply

    def rows(self, unfinished: Path) -> Iterator[Arrival | None]:
        """Each sample as it comes, and None now and then while none does.

        Those that a content filter stopped are only counted. Raises HarnessError if any other is
        missing. Its message names `unfinished`, where the caller then keeps the samples so far.
        """
        saved = {number for number, _ in self.saved()}
        if saved:
            total = len(self.wanted)
            note(f"{len(saved)} of {total} samples are saved, and are not asked for again")
        reports: queue.SimpleQueue[_Report] = queue.SimpleQueue()
        running = self._start_threads(reports, saved)
        errors: list[BaseException] = []
        answered = 0
        failures_in_a_row = 0
        while running:  # after an error too: the requests under way are paid for
            try:
                report = reports.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                yield None
                continue
            if report is None:
                running -= 1
            elif isinstance(report, BaseException):
                errors.append(report)
                failures_in_a_row += 1
                if failures_in_a_row >= max(self._settings.workers, _FEWEST_FAILURES_TO_STOP):
                    self._client.stopping.set()
            else:
                answered += 1
                failures_in_a_row = 0
                if _was_filtered(report.row):
                    self.filtered[str(report.row["task_id"])] += 1
                else:
                    yield report
        self._check_complete(errors, answered, unfinished)

    def _start_threads(self, reports: queue.SimpleQueue[_Report], saved: set[int]) -> int:
        """Share the wanted samples among new threads, and count the threads.

        The saved ones go first, so that they are among the samples of a run that is stopped.
        """
        waiting: queue.SimpleQueue[int] = queue.SimpleQueue()
        for number in sorted(range(len(self.wanted)), key=lambda number: number not in saved):
            waiting.put(number)
        count = min(self._settings.workers, len(self.wanted))
        for _ in range(count):
            thread = threading.Thread(
                target=self._ask_until_done,
                args=(waiting, reports),
                name="human-eval model",
                daemon=True,  # so that Ctrl-C does not wait for a slow model
            )
            self._threads.append(thread)
            thread.start()
        return count

    def _ask_until_done(
        self, waiting: queue.SimpleQueue[int], reports: queue.SimpleQueue[_Report]
    ) -> None:
        while not self._client.stopping.is_set():
            try:
                number = waiting.get_nowait()
            except queue.Empty:
                break
            task, repeat = self.wanted[number]
            try:
                reports.put(Arrival(number, self._row(task, repeat)))
            except RequestFailed as error:  # the other requests may still succeed
                error.args = (f"{task.id}: {error}",)
                reports.put(error)
            except BaseException as error:
                self._client.stopping.set()
                reports.put(error)
        reports.put(None)

    def _check_complete(self, errors: list[BaseException], answered: int, unfinished: Path) -> None:
        for error in errors:
            if not isinstance(error, RequestFailed):
                raise error
        if errors:
            total = len(self.wanted)
            message = (
                f"the run is incomplete: {total - answered} of {total} samples "
                f"have no reply ({errors[0]})"
            )
            if answered > sum(self.filtered.values()):
                message += (
                    ". The replies so far are saved, for `resume=True`. If a request can never "
                    f"succeed, `evaluate` scores the other samples, which are in {unfinished}, "
                    "with `ignore_incomplete=True`"
                )
            raise HarnessError(message) from errors[0].__cause__
        if self.filtered == self.counts:
            raise InputError(
                "the provider's content filter stopped every sample. Change its setting or the "
                "prompt, and pass `overwrite=True`"
            )

    def _row(self, task: Task, repeat: int) -> Row:
        """A sample, after any repairs. Only replies that no journal has are asked for."""
        fields = task.fields
        earlier_turns = []
        for turn in range(self._settings.repair_turns + 1):
            prompt = self.plan.prompt(task, fields)
            reply = self._saved(task, repeat, turn, prompt)
            if reply is None:
                reply = self._of_a_sibling(task, repeat, turn) or self._ask(task, repeat, prompt)
                self._journal.add([(self.key(task, repeat, turn, prompt), reply)], sync=True)
            row = self._row_of(task, reply)
            if turn == self._settings.repair_turns or _was_filtered(row):
                break
            code = row[task.sample_key] or ""
            verdicts = self._public_verdicts(task, code)
            if all(verdict.passed for verdict in verdicts):
                break
            fields = task.repair_fields(code, verdicts)
            earlier_turns.append(reply)
        if earlier_turns:
            row["earlier_turns"] = earlier_turns
        return {**row, **self._model_columns}

    @functools.cached_property
    def _model_columns(self) -> Row:
        """By these, `evaluate` sees that a file joins the samples of two models."""
        columns = {"model": self._client.name}
        if weights := identity.weights_digest(self.generation()):
            columns["model_identity"] = weights
        return columns

    def _ask(self, task: Task, repeat: int, prompt: Prompt) -> Reply:
        return self._client.ask(prompt, self.plan.stops(task), repeat, self.plan.suffix(task))

    def _request_of(self, task: Task) -> tuple[object, ...]:
        """All of a task's first request that is not the same throughout a run."""
        return self.plan.prompt(task), self.plan.suffix(task), *self.plan.stops(task)

    @functools.cached_property
    def _tasks_by_request(self) -> dict[tuple[object, ...], Task]:
        return {self._request_of(task): task for task, _ in self.wanted}

    def first_reply_to(self, request: tuple[object, ...], repeat: int) -> Reply | None:
        task = self._tasks_by_request.get(request)
        if task is None:
            return None
        return self._saved(task, repeat, 0, self.plan.prompt(task))

    def _of_a_sibling(self, task: Task, repeat: int, turn: int) -> Reply | None:
        if turn > 0:
            return None  # a repair quotes this benchmark's own tests
        for sibling in self.siblings:
            if reply := sibling.first_reply_to(self._request_of(task), repeat):
                return reply
        return None

    def _saved(self, task: Task, repeat: int, turn: int, prompt: Prompt) -> Reply | None:
        reply: Reply | None = self._journal.get(self.key(task, repeat, turn, prompt))
        if reply is None and turn > 0:
            # Version 1.1 saved a repair under the first prompt. Its request tells what was asked.
            reply = self._journal.get(self.key(task, repeat, turn, self.plan.prompt(task)))
            if reply and not _was_asked(reply, prompt):
                return None
        if reply and is_whole(reply):
            return reply
        return None

    def _public_verdicts(self, task: Task, code: str) -> list[Verdict]:
        timeout = float(self._engine.settings.judging.timeout or task.timeout)
        jobs = (self._engine.job_for_tests(tests, code, timeout) for tests in task.public_tests())
        return list(self._engine.check_many(jobs))

    def _row_of(self, task: Task, reply: Reply) -> Row:
        """The reply with its code, in the form that any harness scores without a flag."""
        text = reply["reply"]
        key = task.sample_key
        columns = dict(reply)
        if text is None:
            return {"task_id": task.id, key: None, **columns}
        if self._settings.mode == "chat":
            answered = task.for_reply(text)
            if answered is not task:
                columns["language"] = answered.extension
            code, steps = self._extractor.extract(answered, text)
            columns["extraction_steps"] = list(steps)
            start = task.program("")
            if not code.startswith(start):
                key = "solution"
            text = code.removeprefix(start)
        else:
            text = text.removeprefix(self.plan.prompt(task).text)  # an echo
            if ends := [text.index(stop) for stop in task.stop if stop in text]:
                text = text[: min(ends)]
                columns["finish_reason"] = "stop"
            if key == "solution":
                text = text.strip()
        return {"task_id": task.id, key: text, **columns}
