"""Run a model over a data set, keeping each output and result so that a rerun skips them."""

from __future__ import annotations

import asyncio
import dataclasses
import json
import math
import urllib.parse
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path
from statistics import fmean
from typing import Any, TypeVar

from ...core import files
from ...core.errors import InputError, UsageError, note
from ...inputs.records import Document, PathLike
from ...settings import whole
from .grading import LiveCodeBenchEvaluator, ModelOutput, digest_of_grading
from .instance import LiveCodeBenchInstance

T = TypeVar("T")

VERSION = 1  # of the saved files. genlm-eval's own files carry no version, and are the same
_DIGEST = "grading_digest"  # a saved result's key. One that lacks it is graded again


async def run_evaluation(
    dataset: Iterable[LiveCodeBenchInstance],
    model: Callable[..., Awaitable[ModelOutput]],
    evaluator: LiveCodeBenchEvaluator,
    output_dir: PathLike | None = None,
    n_replicates: int = 1,
    overwrite_results: bool = False,
    overwrite_outputs: bool = False,
    max_instances: float | None = math.inf,
    verbosity: int = 0,
    resume: bool = False,
) -> Document:
    """Ask a model about each problem, and grade its replies.

    Args:
        dataset: The problems.
        model: It is awaited as `model(instance, output_dir, replicate=i)`.
        evaluator: Grades each output.
        output_dir: Where outputs and results are saved.
        n_replicates: How many times to ask about each problem.
        overwrite_results: Grade again, even where a result is saved for the same tests and limits.
        overwrite_outputs: Move the saved files aside, and ask again. It needs `overwrite_results`.
        max_instances: Stop after this many problems.
        verbosity: Above 0, print each problem's accuracy.
        resume: Whether this is the model whose outputs are saved, so that they are used again.

    Returns:
        A dict of `average_weighted_accuracy`, `n_instances`, `all_instance_results` and
        `all_instance_outputs`. The last two have a list for each problem, with an item for each
        replicate.

    Raises:
        InputError: The data set is empty, `overwrite_outputs` came without `overwrite_results`,
            outputs are saved and neither `resume` nor `overwrite_outputs` is given, or a saved file
            has another version.
        HarnessError: No verdict could be reached.
    """
    if overwrite_outputs and not overwrite_results:
        raise UsageError("new outputs need new results. Pass overwrite_results=True as well")
    if overwrite_outputs and resume:
        raise UsageError("resume=True keeps outputs, and overwrite_outputs=True does not. Give one")
    n_replicates = whole("n_replicates", n_replicates)
    folder = None
    if output_dir is not None:
        folder = Path(output_dir).expanduser()
        folder.mkdir(parents=True, exist_ok=True)
        _settle_saved_outputs(folder, resume, overwrite_outputs)

    async def run_replicate(
        instance: LiveCodeBenchInstance, replicate: int
    ) -> tuple[ModelOutput, Document]:
        stem = urllib.parse.quote(str(instance.instance_id), safe="")
        output_file = _SavedFile(folder, f"{stem}-{replicate}-output.json")
        result_file = _SavedFile(folder, f"{stem}-{replicate}-results.json")
        output = output_file.load(_as_output)
        if output is None:
            output = await model(instance, output_dir, replicate=replicate)
            result_file.delete()  # it graded an earlier output
            output_file.save(dataclasses.asdict(output))
        return output, await asyncio.to_thread(grade, instance, output, result_file)

    def grade(instance: LiveCodeBenchInstance, output: ModelOutput, file: _SavedFile) -> Document:
        digest = digest_of_grading(evaluator, instance, output)
        if digest is not None and not overwrite_results:
            saved = file.load(_as_result)
            if saved is not None and saved.pop(_DIGEST, None) == digest:
                return saved
        result = evaluator.evaluate_ensemble(instance, output)
        file.save({**result, _DIGEST: digest})
        return result

    all_outputs = []
    all_results = []
    accuracies = []
    for count, instance in enumerate(dataset, 1):
        if max_instances is not None and count > max_instances:
            break
        replicates = [await run_replicate(instance, number) for number in range(n_replicates)]
        all_outputs.append([output for output, _ in replicates])
        all_results.append([result for _, result in replicates])
        accuracy = fmean(result["weighted_accuracy"] for _, result in replicates)
        accuracies.append(accuracy)
        if verbosity > 0:
            so_far = fmean(accuracies)
            print(f"{instance.instance_id!r}: {accuracy:.4f}; mean of {count}: {so_far:.4f}")
    if not accuracies:
        raise UsageError("the data set is empty, so there is no accuracy. Widen its filters")
    return {
        "average_weighted_accuracy": fmean(accuracies),
        "n_instances": len(accuracies),
        "all_instance_results": all_results,
        "all_instance_outputs": all_outputs,
    }


def _settle_saved_outputs(folder: Path, resume: bool, overwrite: bool) -> None:
    """Afterwards, any output in the folder is this model's."""
    outputs = list(folder.glob("*-[0-9]*-output.json"))
    if not outputs or resume:
        return
    if not overwrite:
        raise InputError(
            f"{folder} holds saved outputs, and nothing can tell whether this model wrote them. If "
            "it did, pass resume=True. If not, choose another output_dir, or move them aside with "
            "overwrite_outputs=True and overwrite_results=True"
        )
    aside = files.new_folder_for_replaced(folder)
    files.move_into(aside, [*outputs, *folder.glob("*-[0-9]*-results.json")])
    note(f"the outputs that were in {folder} are now in {aside}")


class _SavedFile:
    """A JSON file in the output folder. With no folder, nothing is saved and nothing is found."""

    def __init__(self, folder: Path | None, name: str) -> None:
        self._path = None if folder is None else folder / name

    def load(self, convert: Callable[[Document], T]) -> T | None:
        """None if the file is absent or corrupt."""
        if self._path is None:
            return None
        try:
            document = json.loads(self._path.read_bytes())
            version = document.pop("version", VERSION)
            if version == VERSION:
                return convert(document)
        except (OSError, ValueError, TypeError, KeyError, AttributeError):
            return None
        raise UsageError(f"{self._path} has format version {version}. Upgrade human-eval")

    def save(self, document: Document) -> None:
        if self._path is not None:
            with files.replacing(self._path) as file:
                json.dump({"version": VERSION, **document}, file, default=_as_json_value)

    def delete(self) -> None:
        if self._path is not None:
            self._path.unlink(missing_ok=True)


def _as_output(document: Document) -> ModelOutput:
    output = ModelOutput(**document)
    for reply in output.responses:
        if not isinstance(reply.response, str):
            raise TypeError("a saved response must be text")
        reply.weight = float(reply.weight)
    return output


def _as_result(document: Document) -> Document:
    return {**document, "weighted_accuracy": float(document["weighted_accuracy"])}


def _as_json_value(value: Any) -> Any:
    """Weights and metadata often hold numpy's or torch's numbers."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return str(value)
