"""When saved replies may be used again. Only the user can say that a model is the same one."""

from __future__ import annotations

import collections
from pathlib import Path
from typing import Any, NamedTuple

from ..core.errors import InputError, UsageError
from ..engine.journal import Journal
from ..inputs.records import Document, read_records
from ..runs import identity
from ..runs.omissions import UNFINISHED_KEY
from ..runs.replies import replies_in
from ..settings import switch
from .answers import is_whole
from .sampling import Sampler


class Intent(NamedTuple):
    """What the user has said about any replies that are already saved."""

    resume: bool
    overwrite: bool
    setting: str  # the one that names the output

    @classmethod
    def of(cls, resume: object, overwrite: object, setting: str) -> Intent:
        intent = cls(switch("resume", resume), switch("overwrite", overwrite), setting)
        if intent.resume and intent.overwrite:
            raise UsageError("`resume=True` keeps replies, and `overwrite=True` does not. Give one")
        return intent

    def require(self, path: Path) -> None:
        """Raise InputError unless the user has said what to do with the replies in `path`."""
        if not self.resume and not self.overwrite:
            raise InputError(
                f"{path} holds saved replies, and nothing can tell whether this model wrote them. "
                f"If it did, go on with `resume=True`. If not, choose another `{self.setting}`, or "
                "move them aside and start afresh with `overwrite=True`"
            )

    def refusal(self, path: Path, reason: str) -> InputError:
        return InputError(
            f"{path} cannot be resumed: {reason}. Choose another `{self.setting}`, or move its "
            "replies aside and start afresh with `overwrite=True`"
        )


def take_over(sampler: Sampler, stored: Document, path: Path, intent: Intent) -> None:
    """Let `sampler` go on with the run whose manifest is `stored`. Raises InputError."""
    old = stored["generation"]
    if old is None:
        raise intent.refusal(path, "its samples were not generated here")
    new = sampler.generation()
    differences = [*identity.model_differences(old, new), *identity.decoding_differences(old, new)]
    if stored["inputs"]["datasetHash"] != sampler.benchmark.sha256:
        differences.append("the data set")
    if differences:
        reason = f"its replies and this command differ in {'; '.join(differences)}"
        raise intent.refusal(path, reason)
    sampler.continue_run(old)


def check_none_is_dropped(sampler: Sampler, sample_file: Path, intent: Intent) -> None:
    """Raise InputError if the file has a sample that the resumed run would not write again.

    An unfinished run has no score to lose, so its samples need only be in the journal.
    """
    if not sample_file.exists():
        return
    kept = collections.Counter(
        (str(sampler.wanted[number].task.id), reply["reply"]) for number, reply in sampler.saved()
    )
    in_the_journal = {reply["reply"] for reply in sampler.all_saved()}
    dropped = 0
    for _, row in read_records(sample_file):
        if not isinstance(row, dict) or "reply" not in row:
            raise intent.refusal(sample_file, "its samples were not generated here")
        turns: list[Any] = row.get("earlier_turns") or [row]
        first_turn = turns[0]
        sample = str(row.get("task_id")), first_turn["reply"]
        if row.get(UNFINISHED_KEY) and first_turn["reply"] in in_the_journal:
            continue
        if kept[sample]:
            kept[sample] -= 1
        elif is_whole(first_turn):
            dropped += 1
    if dropped:
        reason = (
            f"this command would leave out {dropped} of its samples. It asks for fewer or other "
            "ones, or their journal is missing"
        )
        raise intent.refusal(sample_file, reason)


def migrate_function_replies(sampler: Sampler, journal: Journal) -> None:
    """Save a function's replies again under today's keys, in a journal that has no manifest.

    Releases up to 1.2 keyed them by the function's bytecode. Their prompts tell what they answer.
    """
    by_prompt: dict[str, list[Document]] = {}
    for _, reply in replies_in(journal.path):
        if reply["request"].keys() == {"prompt"}:
            by_prompt.setdefault(reply["request"]["prompt"], []).append(reply)
    entries = []
    for task, repeat in sampler.wanted:
        prompt = sampler.plan.prompt(task)
        replies = by_prompt.get(prompt.text, ())
        if repeat < len(replies):
            entries.append((sampler.key(task, repeat, 0, prompt), replies[repeat]))
    journal.add([(key, reply) for key, reply in entries if key not in journal], sync=True)
