"""Hugging Face's `code_eval` metric on this judge. Load it with `evaluate.load(PATH)`."""

from __future__ import annotations

import collections
from collections.abc import Iterable, Sequence
from typing import Any

# These imports are absolute, since `evaluate` loads a copy of this file.
from human_eval.core.errors import InputError, require
from human_eval.evaluation import estimate_pass_at_k
from human_eval.integrations.plain_tests import verdicts_on
from human_eval.integrations.shared_evaluators import evaluator_for

__all__ = ["PATH"]

PATH = __file__

evaluate = require("evaluate", "evaluate")
datasets = require("datasets", "evaluate")


class CodeEval(evaluate.Metric):  # type: ignore[name-defined, misc]
    def _info(self) -> Any:
        text = datasets.Value("string")
        return evaluate.MetricInfo(
            description="pass@k of programs on tests, each run in a sandbox.",
            citation="",
            inputs_description=self._compute.__doc__,
            features=datasets.Features(
                {"predictions": datasets.Sequence(text), "references": text}
            ),
        )

    def _compute(
        self,
        predictions: Sequence[Sequence[str]],
        references: Sequence[str],
        k: Iterable[int] = (1, 10, 100),
        num_workers: int | None = None,
        timeout: float = 3.0,
    ) -> tuple[dict[str, float], dict[int, list[tuple[int, dict[str, Any]]]]]:
        """Run each candidate, followed by its task's test.

        Args:
            predictions: For each task, its candidate programs.
            references: For each task, the text of its test.
            k: The k of each pass@k. One that some task has too few candidates for is left out.
            num_workers: How many programs run at once. By default, one for each core.
            timeout: A program's limit in seconds.

        Returns:
            `{"pass@K": score}`, and for each task's index a list of `(index, record)`.

        Raises:
            InputError: A task has no candidate, or a test that decides nothing.
            HarnessError: A verdict could not be reached.
        """
        counts = [len(candidates) for candidates in predictions]
        if 0 in counts:
            raise InputError(f"task {counts.index(0)} has no candidate. Give one, or leave it out")
        evaluator = evaluator_for({"n_workers": num_workers, "timeout": timeout})

        results: dict[int, list[tuple[int, dict[str, Any]]]] = collections.defaultdict(list)
        passes = [0] * len(counts)
        for task, verdict in verdicts_on(evaluator, references, predictions):
            index = len(results[task])
            record = {
                "task_id": task,
                "passed": verdict.passed,
                "result": verdict.result,
                "completion_id": index,
            }
            results[task].append((index, record))
            passes[task] += verdict.passed

        usable_ks = [each_k for each_k in k if each_k <= min(counts)]
        scores = {f"pass@{k}": estimate_pass_at_k(counts, passes, k).mean() for k in usable_ks}
        return scores, results
