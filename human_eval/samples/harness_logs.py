"""The logs of lm-evaluation-harness, Inspect and evalscope, which hold problems and replies."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .. import benchmarks
from ..benchmarks.task import Benchmark
from ..core.errors import InputError
from ..inputs.records import Row
from .fields import as_list, failed_request, id_fields_of, reply_row

FILTER_KEY = "lm_eval_filter"  # holds the name of the filter that made a sample

_CUT_OFF = "length", "max_tokens", "model_length"


def lm_eval_rows(record: Row, benchmark: Benchmark) -> Iterator[Row]:
    """The tool runs what its filter made of each reply, which may be a whole program."""
    problem = record["doc"]
    start = problem.get("prompt") if "entry_point" in problem else None
    if "test_list" not in problem:
        start = start or problem.get("code")
    for text in as_list(record["filtered_resps"][0]):
        row = id_fields_of(problem)
        if isinstance(start, str) and isinstance(text, str) and text.startswith(start):
            row["solution"] = text
        else:
            row["completion"] = text
        if "filter" in record:
            row[FILTER_KEY] = record["filter"]
        yield row


def lm_eval_problems(record: Row) -> Iterator[Row]:
    yield {**record["doc"], **id_fields_of(record["doc"])}


def set_named_in(record: Any) -> str | None:
    """Our own tasks for lm-evaluation-harness say which published set a document is from."""
    doc = record.get("doc")
    if isinstance(doc, dict) and doc.get("benchmark") in benchmarks.NAMES:
        return str(doc["benchmark"])
    return None


def set_shown_by(record: Any) -> str | None:
    """Which of the sets that share a document's row a record of lm-evaluation-harness is from."""
    try:
        problem = record["doc"]
        family = benchmarks.recognise(problem)
        requests = record.get("arguments", {}).values()
        prompt = "\n".join(str(request["arg_0"]) for request in requests)
        programs = [str(text) for text in as_list(record["filtered_resps"][0])]
    except (LookupError, TypeError, AttributeError):
        return None  # it is another tool's, or reading its samples will say what is wrong
    if family is None or family.set_in_a_log is None:
        return None
    return family.set_in_a_log(problem, prompt, programs)


def inspect_log_rows(record: Row, benchmark: Benchmark) -> Iterator[Row]:
    if record["status"] != "success":
        raise InputError(
            f"this Inspect run's status is {record['status']!r}. Finish it with inspect eval-retry"
        )
    for sample in record.get("samples") or ():
        yield from inspect_sample_rows(sample, benchmark)


def inspect_log_problems(record: Row) -> Iterator[Row]:
    for sample in record.get("samples") or ():
        yield from inspect_sample_problems(sample)


def inspect_sample_rows(record: Row, benchmark: Benchmark) -> Iterator[Row]:
    error = record.get("error") or {}
    if error or not record["output"]["choices"]:
        cause = error.get("message", "no output")
        raise failed_request(f"sample {record['id']}: {cause}")
    choice = record["output"]["choices"][0]
    reply = _text_of(choice, record.get("attachments") or {})
    yield reply_row({"task_id": record["id"]}, reply, _is_cut_off(choice), epoch=record["epoch"])


def inspect_sample_problems(record: Row) -> Iterator[Row]:
    yield problem_in_metadata(record.get("metadata") or {}, record["id"])


def problem_in_metadata(metadata: Row, task_id: object) -> Row:
    """A sample's metadata may leave out the statement, which no test needs."""
    return {"prompt": "", **metadata, "task_id": task_id}


def evalscope_rows(record: Row, benchmark: Benchmark) -> Iterator[Row]:
    """Before its version 1, a record was the server's response itself."""
    [problem] = evalscope_problems(record)
    response = record.get("model_output", record) or {}
    if response.get("error") or not response.get("choices"):
        raise failed_request(response.get("error") or "no output")
    for choice in response["choices"]:
        yield reply_row(id_fields_of(problem), _text_of(choice, {}), _is_cut_off(choice))


def evalscope_problems(record: Row) -> Iterator[Row]:
    problem = record["raw_input"] if "raw_input" in record else record["metadata"]
    yield {"prompt": "", **problem, **id_fields_of(problem)}


def _text_of(choice: Row, attachments: Row) -> str:
    content = choice["message"]["content"]
    if isinstance(content, str):
        parts = [content]
    else:
        parts = [part["text"] for part in content if part["type"] == "text"]
    # A long text is stored as an attachment, and the message holds only its address.
    texts_by_address = {f"attachment://{key}": text for key, text in attachments.items()}
    return "\n".join(texts_by_address.get(part, part) for part in parts)


def _is_cut_off(choice: Row) -> bool:
    return choice.get("stop_reason", choice.get("finish_reason")) in _CUT_OFF
