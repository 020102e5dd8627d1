"""What identifies a result. docs/run-folder.md gives the recipe, which must not change."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable

from ..benchmarks.task import Benchmark
from ..core.digests import digest
from ..inputs.records import Document
from ..settings import HostSettings, Settings
from ..worker.environment import digest_of_copies

# Of a generation's settings, those that can move a score. The model is what is being measured.
DECODING = "mode temperature top_p max_tokens seed stop repair_turns".split()
OPTIONAL_DECODING = "reasoning_effort", "extra_body"  # absent unless given, so older hashes hold
# The settings that are a request's parameters. One that the server refuses is left out.
PARAMETERS = "temperature", "top_p", "max_tokens", "seed", "reasoning_effort"


def inputs(
    benchmark: Benchmark,
    settings: Settings,
    counts: dict[str, int],
    generation: Document | None,
    is_greedy: bool = False,
) -> Document:
    """The document whose SHA-256 is `benchmarkInputHash`.

    `is_greedy` is the user's word for samples that were not generated here.
    """
    judging = settings.judging
    host = settings.host
    document: Document = {
        "datasetHash": benchmark.sha256,
        "promptTemplate": generation["template"] if generation else None,
        "decoding": _decoding_settings(generation) if generation else None,
        "tasks": digest(sorted(counts)),
        "samplesPerTask": _one_or_digest(counts),
        "judge": judging.judge,
        "timeout": judging.timeout or _default_timeout(benchmark, counts),
        "memoryLimit": judging.memory_limit,
        "extract": judging.extract,
        "isolation": _isolation(host),
        "allowRead": sorted(host.allow_read),
    }
    if judging.total_timeout is not None:
        document["totalTimeout"] = judging.total_timeout
    if is_greedy:
        document["greedy"] = True
    if judging.allow_processes:
        document["allowProcesses"] = True
    if host.copy:
        document["copy"] = digest_of_copies(host.copy, benchmark.files)
    return document


def _decoding_settings(generation: Document) -> Document:
    names = (*DECODING, *OPTIONAL_DECODING)
    return {name: generation[name] for name in names if name in generation}


def _one_or_digest(counts: dict[str, int]) -> int | str:
    """The number of samples that every task has, or a digest if the tasks differ in that."""
    distinct = set(counts.values())
    if len(distinct) == 1:
        return distinct.pop()
    return digest(counts)


def _default_timeout(benchmark: Benchmark, task_ids: Iterable[str]) -> float | list[float]:
    timeouts = sorted({benchmark.tasks[task_id].timeout for task_id in task_ids})
    if len(timeouts) == 1:
        return timeouts[0]
    return timeouts


def _isolation(host: HostSettings) -> str | None:
    if host.backend == "boxer":
        return host.boxer_image
    return "guard" if host.isolation == "guard" else "kernel"


def decoding_of(rows: Iterable[Document]) -> str:
    """`greedy`, `sampled` or `unknown`, by what the requests really held."""
    temperatures = {_temperature_of(row) for row in rows}
    if None in temperatures:
        return "unknown"
    return "greedy" if temperatures == {0} else "sampled"


def _temperature_of(row: Document) -> float | None:
    request = row.get("request") or {}
    temperature: float | None = request.get("temperature")
    if temperature == 0 and row.get("reasoning"):
        return None  # some servers ignore it while the model reasons, and do not say so
    return temperature


def benchmark_id(benchmark: Benchmark, document: Document, tasks: set[str], decoding: str) -> str:
    """The set's name, with a suffix for each way in which the run is not the standard one."""
    standard = benchmark.standard
    parts = [benchmark.name.replace("+", "-plus") + "@v1.0"]
    if standard and not tasks <= standard:
        parts.append("beyond-test-split")
    if not standard or not standard <= tasks:
        parts.append("subset")
    if document["samplesPerTask"] != 1:
        parts.append("multisample")
    if decoding == "sampled":
        parts.append("sampled")
    if decoding == "unknown" and not document.get("greedy"):
        parts.append("unknown-decoding")
    if document["decoding"] and document["decoding"].get("repair_turns"):
        parts.append("repair")
    if document["judge"] == "strict":
        parts.append("strict")
    return "-".join(parts)


def harness_url() -> str | None:
    """A permalink to the commit that was installed, if the installer recorded one."""
    from importlib import metadata

    try:
        record = json.loads(metadata.distribution("human-eval").read_text("direct_url.json") or "")
        return permalink(record["url"], record["vcs_info"]["commit_id"])
    except (metadata.PackageNotFoundError, ValueError, KeyError, TypeError):
        return None


def permalink(url: str, commit: str) -> str | None:
    """Only for hosts whose form of link is known. Credentials in the URL are left out."""
    pattern = r"(?:https|ssh)://(?:[^/]*@)?(github\.com|gitlab\.com)/(.+?)(?:\.git)?/?"
    match = re.fullmatch(pattern, url)
    if match is None:
        return None
    host, repository = match.groups()
    return f"https://{host}/{repository}/tree/{commit}"
