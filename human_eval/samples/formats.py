"""Other tools' sample files: one table of how to know each, and how to get its samples."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from .. import benchmarks
from ..benchmarks.task import Benchmark, Task
from ..core.errors import InputError, UnknownTaskError
from ..inputs.records import Row
from . import harness_logs
from .fields import as_list, failed_request, id_fields_of, reply_row

TEXT_KEYS = "completion", "solution", "code"  # one of our own rows is scored by the first it has

_CODET_STOP = re.compile(r"\n(?:class|def|#|if|print)")
_SAMPLE_NUMBER = re.compile(r"[-_:#/|]{1,3}(?:[a-z]{1,9}[-_]?)?\d+$")  # such as -3 or _sample_3
_HTTP_OK = 200
_LAID_OUT_OTHERWISE = LookupError, TypeError, AttributeError
_SHOWN_OF_TESTS = 80  # characters


class Format(NamedTuple):
    name: str
    keys: set[str]  # a record is of the first format whose keys it has
    rows: Callable[[Row, Benchmark], Iterable[Row]] | str  # or why it cannot be scored
    problems: Callable[[Row], Iterable[Row]] | None = None  # for a log that may hold its own


def _first_task(benchmark: Benchmark) -> Task:
    return next(iter(benchmark.tasks.values()))


def _livecodebench(record: Row, benchmark: Benchmark) -> Iterator[Row]:
    for code in as_list(record["code_list"]):
        yield {"question_id": record.get("question_id"), "solution": code}


def _opencompass(record: Row, benchmark: Benchmark) -> Iterator[Row]:
    """`gold` is the task's row, its tests or its id."""
    gold = record["gold"]
    if isinstance(gold, dict):
        id_fields = id_fields_of(gold)
    elif isinstance(gold, str) and "assert" in gold:
        id_fields = {"task_id": _id_by_tests(gold.strip(), benchmark)}
    else:
        id_fields = {"task_id": gold}
    for text in as_list(record["prediction"]):
        yield {**id_fields, "completion": text}


def _opencompass_problems(record: Row) -> Iterator[Row]:
    if isinstance(record["gold"], dict):
        yield record["gold"]


def _id_by_tests(tests: str, benchmark: Benchmark) -> str | int:
    tasks = [task for task in benchmark.tasks.values() if task.fields.get("tests") == tests]
    if len(tasks) == 1:
        return tasks[0].id
    return tests[:_SHOWN_OF_TESTS]  # which is then reported as an unknown task


def _results_by_task(record: Row, benchmark: Benchmark) -> Iterator[Row]:
    for task_id, results in record["eval"].items():
        if not isinstance(results, list):
            raise InputError("these EvalPlus results hold no code. Give the file that was scored")
        for result in results:
            yield {"task_id": task_id, "solution": result["solution"]}


def _openai_batch(record: Row, benchmark: Benchmark) -> Iterator[Row]:
    response = record["response"] or {}
    body = response.get("body") or {}
    error = record.get("error") or body.get("error")
    if error:
        raise failed_request(error)
    if response.get("status_code") != _HTTP_OK:
        raise failed_request(f"status {response.get('status_code')}")
    custom_id = record["custom_id"]
    id_fields = {"task_id": _id_in_custom_id(custom_id, benchmark), "custom_id": custom_id}
    if "choices" not in body:  # the Responses API
        yield reply_row(id_fields, _last_message(body), body.get("status") == "incomplete")
        return
    for choice in body["choices"]:
        text = choice["message"].get("content") if "message" in choice else choice["text"]
        yield reply_row(id_fields, text, choice.get("finish_reason") == "length")


def _last_message(body: Row) -> str:
    messages = [item["content"] for item in body["output"] if item["type"] == "message"]
    if not messages:
        return ""
    return "".join(part.get("text", "") for part in messages[-1])


def _id_in_custom_id(custom_id: str, benchmark: Benchmark) -> str:
    """A `custom_id` is a task's id, perhaps with a sample's number after it."""
    try:
        benchmark.find(custom_id)
    except UnknownTaskError:
        if custom_id in benchmark.left_out:
            return custom_id
    else:
        return custom_id
    task_id = _SAMPLE_NUMBER.sub("", custom_id)
    is_known = task_id in benchmark.tasks or task_id in benchmark.left_out
    may_be_another_spelling = any(character.isdigit() for character in task_id)
    if not is_known and not may_be_another_spelling:
        raise InputError(
            f"custom_id {custom_id!r} names no task. Make it a task's id, perhaps "
            "with a number after it"
        )
    return task_id


def _completions_by_id(record: Row) -> Iterator[Row]:
    for task_id in record:
        for text in record[task_id]:
            yield {"task_id": task_id, "completion": text}


def _cruxeval(record: Row, benchmark: Benchmark) -> Iterator[Row]:
    return _completions_by_id(record["raw_generations"])


def _codet(record: Row, benchmark: Benchmark) -> Iterator[Row]:
    """The tool's own rows have no id, and it cuts each sample where the function ends."""
    id_fields = id_fields_of(record)
    for text in as_list(record["samples"]) or [None]:
        if "prompt" in id_fields and isinstance(text, str):
            text = _CODET_STOP.split(text, maxsplit=1)[0]
        yield {**id_fields, "completion": text}


def _multipl_e(record: Row, benchmark: Benchmark) -> Iterator[Row]:
    """A later release changed some prompts, so a completion follows the record's own prompt."""
    task = benchmark.find(record["name"])
    if task.language == "python" or record["language"] != task.extension:
        raise InputError(
            f"these are MultiPL-E's completions in {record['language']!r}, and the problems in use "
            "are not. Name its language in `benchmark`, or give its rows as `problem_file`"
        )
    has_our_prompt = record["prompt"] == task.program("")
    for text in record["completions"]:
        if has_our_prompt:
            yield {"task_id": record["name"], "completion": text}
        else:
            yield {"task_id": record["name"], "solution": record["prompt"] + text}


def _multipl_e_problems(record: Row) -> Iterator[Row]:
    columns = "language", "prompt", "tests"
    yield {"task_id": record["name"], **{key: record[key] for key in columns}, "stop_tokens": []}


def _deepseek(record: Row, benchmark: Benchmark) -> Iterator[Row]:
    """`generation` includes the prompt. In Python, other tools use that key for a bare reply."""
    row = dict(record)
    if _first_task(benchmark).language != "python":
        row["solution"] = row.pop("generation")
    yield row


FORMATS = [
    Format("LiveCodeBench's output", {"code_list"}, _livecodebench),
    Format(
        "lm-evaluation-harness's log",
        {"doc", "filtered_resps"},
        harness_logs.lm_eval_rows,
        harness_logs.lm_eval_problems,
    ),
    Format(
        "OpenCompass's predictions", {"prediction", "gold"}, _opencompass, _opencompass_problems
    ),
    Format(
        "an Inspect log",
        {"eval", "status"},
        harness_logs.inspect_log_rows,
        harness_logs.inspect_log_problems,
    ),
    Format(
        "an Inspect sample",
        {"id", "epoch", "output"},
        harness_logs.inspect_sample_rows,
        harness_logs.inspect_sample_problems,
    ),
    *(
        Format(
            "evalscope's log", keys, harness_logs.evalscope_rows, harness_logs.evalscope_problems
        )
        for keys in ({"model_output", "metadata", "index"}, {"choices", "raw_input"})
    ),
    Format("EvalPlus's results", {"eval", "hash"}, _results_by_task),
    Format("BigCodeBench's results", {"eval", "date"}, _results_by_task),
    Format("CRUXEval's results", {"raw_generations"}, _cruxeval),
    Format("OpenAI Batch output", {"custom_id", "response"}, _openai_batch),
    Format("CodeT's samples", {"prompt", "samples"}, _codet),
    Format(
        "lm-evaluation-harness's summary",
        {"results", "configs"},
        "which holds scores and no samples. Give the samples file that --log_samples writes",
    ),
    Format("OpenAI Batch input", {"custom_id", "body"}, "which holds no replies. Give the output"),
    Format(
        "Anthropic's batch results",
        {"custom_id", "result"},
        "which cannot be read. Write rows with 'task_id' and 'completion'",
    ),
    Format(
        "MultiPL-E's completions",
        {"language", "tests", "completions"},
        _multipl_e,
        _multipl_e_problems,
    ),
    Format(
        "MultiPL-E's results",
        {"language", "tests", "results"},
        "which holds no completions. Give the files that it was made from",
    ),
    Format("DeepSeek's generations", {"task_id", "generation"}, _deepseek),
    Format(
        "a SWE-bench prediction",
        {"instance_id", "model_patch"},
        "which is a patch to a repository. Score it with SWE-bench",
    ),
]


def format_of(record: Row) -> Format | None:
    """None for a row of our own."""
    has_our_text = not record.keys().isdisjoint(TEXT_KEYS)
    if has_our_text and "code_list" not in record:  # which outranks any text beside it
        return None
    return next((found for found in FORMATS if found.keys <= record.keys()), None)


def rows_in(record: Row, benchmark: Benchmark) -> list[Row]:
    """A row for each sample in a record, whether ours or another tool's. Raises InputError."""
    if tool_format := format_of(record):
        return _convert(tool_format, record, benchmark)
    is_of_lists = all(isinstance(value, list) for value in record.values())
    if is_of_lists and any(key in benchmark.tasks for key in record):
        return list(_completions_by_id(record))
    return [record]


def may_hold_problems(record: object) -> bool:
    tool_format = format_of(record) if isinstance(record, dict) else None
    return tool_format is not None and tool_format.problems is not None


def problems_in(record: Row) -> list[Row]:
    """The problems that a record of a log holds, each with its tests and a `task_id`."""
    tool_format = format_of(record)
    if tool_format is None or tool_format.problems is None:
        return []
    try:
        problems = list(tool_format.problems(record))
    except _LAID_OUT_OTHERWISE:
        return []  # `rows_in` says so
    return [row for row in problems if "task_id" in row and benchmarks.recognise(row)]


def _convert(tool_format: Format, record: Row, benchmark: Benchmark) -> list[Row]:
    if isinstance(tool_format.rows, str):
        raise InputError(f"this is {tool_format.name}, {tool_format.rows}")
    try:
        return list(tool_format.rows(record, benchmark))
    except _LAID_OUT_OTHERWISE as error:
        raise InputError(
            f"this looks like {tool_format.name}, but is laid out otherwise "
            f"({type(error).__name__}: {error}). Write rows with 'task_id' and 'completion'"
        ) from None
