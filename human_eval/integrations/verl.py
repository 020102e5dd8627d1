"""A reward function for verl: set its path to pkg://human_eval.integrations.verl."""

from __future__ import annotations

import difflib
import functools
from collections.abc import Iterable, Mapping
from typing import Any

# These imports are absolute, since verl may also load this file by its path.
from human_eval.benchmarks.rules import first_rule_in
from human_eval.core.errors import UsageError, note
from human_eval.inputs.records import Row
from human_eval.integrations.labels import row_of, with_columns
from human_eval.integrations.shared_evaluators import shared
from human_eval.integrations.trl import CodeReward
from human_eval.settings import GROUPS, Keywords, names_of

__all__ = ["compute_score"]

_SETTING_NAMES = ("partial_credit", "max_tests", "on_error", *names_of(*GROUPS))


class _SharedReward(CodeReward):
    """verl calls from many processes on a node, so this reward takes turns with the others."""

    _shares_host = True

    def scores(
        self, replies: Iterable[str | None], labels: Iterable[Any], extra_infos: Any
    ) -> list[float | None]:
        replies = list(replies)
        labels = list(labels)
        if len(labels) != len(replies):
            raise UsageError(f"{len(replies)} replies came with {len(labels)} ground truths")
        if extra_infos is None or isinstance(extra_infos, Mapping):
            extra_infos = [extra_infos] * len(labels)
        if len(extra_infos) != len(replies):
            raise UsageError(f"{len(replies)} replies came with {len(extra_infos)} extra infos")
        return self._rewards(zip(zip(labels, extra_infos), replies))

    def _row_of(self, label: Any) -> Row:
        ground_truth, extra_info = label
        return with_columns(row_of(ground_truth), extra_info)

    def _prompt_of(self, label: Any, row: Row) -> object:
        _, extra_info = label
        if isinstance(extra_info, Mapping) and isinstance(extra_info.get("prompt"), str):
            return extra_info["prompt"]
        return row.get("prompt")


def compute_score(
    data_source: object = None,
    solution_str: str | Iterable[str | None] | None = None,
    ground_truth: Any = None,
    extra_info: object = None,
    **keywords: Any,
) -> Any:
    """The reward for one reply, or for a batch. Any thread or process may call it.

    Args:
        data_source: Ignored.
        solution_str: The model's reply, or a list of replies.
        ground_truth: A row, a row's tests or a task's id. A list of replies needs a list of these.
        extra_info: It may hold more of the row's columns, such as `time_limit` or `fn_name`.
        **keywords: `partial_credit`, `max_tests`, `on_error` and the settings, as for `CodeReward`.
            A batch may also come as `solution_strs`, `ground_truths` and `extra_infos`. A row's
            rule, such as `tolerance`, is refused here. Other keywords are ignored, with a note if
            one looks like a misspelt setting.

    Returns:
        A float from 0.0 to 1.0, or a list of them for a batch.

    Raises:
        InputError: A setting or a ground truth cannot be used, or a batch's lists differ in length.
        HarnessError: No verdict could be reached.
    """
    reward = _reward_for(keywords)
    if "solution_strs" in keywords:
        labels = keywords.get("ground_truths", ())
        return reward.scores(keywords["solution_strs"], labels, keywords.get("extra_infos"))
    if solution_str is None or isinstance(solution_str, str):
        (score,) = reward.scores([solution_str], [ground_truth], [extra_info])
        return score
    return reward.scores(solution_str, ground_truth, extra_info)


def _reward_for(keywords: Keywords) -> _SharedReward:
    settings = {name: keywords[name] for name in _SETTING_NAMES if name in keywords}
    others = {name: value for name, value in keywords.items() if name not in settings}
    others.pop("memory_limit_mb", None)  # which verl has for its own sandbox client
    if rule := first_rule_in(others):
        raise UsageError(f"{rule} is a rule of one row. Put it in ground_truth or extra_info")
    for name in others:
        _note_if_misspelt(name)
    return shared(_SharedReward, settings)


@functools.lru_cache(maxsize=256)  # so that each name is noted once
def _note_if_misspelt(name: str) -> None:
    """verl adds keywords of its own, so an unknown keyword is no error."""
    for setting in difflib.get_close_matches(name, _SETTING_NAMES, n=1, cutoff=0.8):
        note(f"compute_score ignores the keyword {name}. Did you mean {setting}?")
