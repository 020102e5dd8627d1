"""LiveCodeBench's published files, and the problems that the settings select."""

from __future__ import annotations

import datetime
import hashlib
import os
import re

from ...core.errors import InputError, UsageError, require
from ...core.job import FileSpan
from ...settings import TaskSettings
from ..family import Published
from ..task import CUSTOM, Benchmark, Task
from .index import index
from .leaderboard import Leaderboard
from .task import ContestTask

REPOSITORY = "livecodebench/code_generation_lite"
REVISION = "0fe84c3912ea0c4d4a78037083943e8f0c4dd505"
FILES = {
    "test.jsonl": "2bd02b38beb48e8c46b5b9987095d999ff38cd8efc255ea5d58974317c48f63f",
    "test2.jsonl": "095df7c5daf15f882c51a9deb84085cff1e073495a5dbcf95015a564d485f3a3",
    "test3.jsonl": "28ed26cc83363ce3f1fe2d5fad9f8393077beb1907b167a31bd3b32f80801b79",
    "test4.jsonl": "d711138ddaebfcf5f8ec6a4283ee677298c0f5c5d374a235af92aaf0584510da",
    "test5.jsonl": "7f77571c2a6df0c2a72a3277650309f67e01e0008e18117e624633df53f81214",
    "test6.jsonl": "bb4c364f71921c4495a6ad15abe1a927350b720009f4933e2e71f8af0f6fd1f5",
}
_FAULTS = {
    "it has several right answers, and only one is accepted": (
        "abc311_c abc326_d abc327_b abc333_e abc343_a abc343_e abc362_c arc185_c 3194 3221 3453 "
        "abc363_f abc366_g abc373_g abc396_e abc397_d arc181_c arc183_d arc188_c arc190_a "
        "arc191_c arc195_c"
    ),
    "it is interactive": "abc337_e abc355_e",
    "its tests are wrong": "abc350_c arc189_a 3308 3363 abc392_f arc192_b",
}
PUBLISHED = Published(
    "livecodebench", faults={key: fault for fault, keys in _FAULTS.items() for key in keys.split()}
)


def release_files(release: str) -> list[str]:
    """The names of a release's files. Each version added one file."""
    if release == "latest":
        return list(FILES)
    latest = len(FILES)
    first, last = _versions(release.replace("latest", f"v{latest}"))
    if not 1 <= first <= last <= latest:
        raise UsageError(
            f"`release` must be release_latest, release_vN, vN or vA_vB, with numbers up to "
            f"{latest}, not {release!r}"
        )
    return list(FILES)[first - 1 : last]


def _versions(release: str) -> tuple[int, int]:
    """The first and last version that a release holds. They are 0 for a name of no known form."""
    if match := re.fullmatch(r"release_v(\d)", release):
        return 1, int(match[1])
    if match := re.fullmatch(r"v(\d)", release):
        return int(match[1]), int(match[1])
    if match := re.fullmatch(r"v(\d)_v(\d)", release):
        return int(match[1]), int(match[2])
    return 0, 0


def download(names: list[str], cache_dir: str | None = None) -> list[str]:
    """The raw files, so that the data set's loading script never runs."""
    hub = require("huggingface_hub", "livecodebench")
    where = {"repo_type": "dataset", "revision": REVISION, "cache_dir": cache_dir}
    try:
        return [hub.hf_hub_download(REPOSITORY, name, **where) for name in names]
    except Exception as error:
        raise InputError(
            f"{REPOSITORY} could not be fetched ({error}). Download its files by hand, and pass "
            "one as `problem_file`"
        ) from error


def index_release(paths: list[str]) -> tuple[list[ContestTask], list[str]]:
    """The tasks in downloaded files, and each file's SHA-256."""
    tasks = []
    hashes = []
    for path in paths:
        tasks_of_file, sha256 = index(path)
        if sha256 != FILES[os.path.basename(path)]:
            real = os.path.realpath(path)  # the hub's cache would only make the link anew
            raise InputError(f"{real} is damaged: its SHA-256 is wrong. Delete it, and run again")
        tasks += tasks_of_file
        hashes.append(sha256)
    return tasks, hashes


def is_between(origin: str, contest_date: str, start: str | None, end: str | None) -> bool:
    """Both bounds mean midnight, as on the leaderboard, so an evening on the last day is out."""
    if not start and not end:
        return True
    if not contest_date:
        return False
    try:
        date = datetime.datetime.fromisoformat(contest_date.removesuffix("Z")).replace(tzinfo=None)
    except ValueError:
        problem = f"contest_date {contest_date!r} is not an ISO date. Write it as YYYY-MM-DD"
        raise InputError(f"{origin}: {problem}") from None
    if start and date < datetime.datetime.fromisoformat(start):
        return False
    return not end or date <= datetime.datetime.fromisoformat(end)


def load(settings: TaskSettings, path: str | None) -> Benchmark:
    """The problems of the file at `path`, or else of a release, that pass the filters."""
    if path is None:
        paths = download(release_files(settings.release or "release_latest"))
        indexed, hashes = index_release(paths)
    elif settings.release is not None:
        raise UsageError("`release` and `problem_file` both choose the problems. Give only one")
    else:
        indexed, sha256 = index(path)
        paths = [path]
        hashes = [sha256]

    by_id = _by_id(indexed)
    selected: dict[str, Task] = {
        key: by_id[key] for key in sorted(by_id) if _passes_the_filters(by_id[key], settings)
    }
    if indexed and not selected:
        raise InputError("no problem matches `start_date`, `end_date` and `difficulty`. Widen them")

    is_published = set(hashes) <= set(FILES.values())
    lacks_some_files = is_published and hashes != list(FILES.values())
    return Benchmark(
        name=PUBLISHED.name if is_published else f"{PUBLISHED.name}-{CUSTOM}",
        tasks=selected,
        files=_with_plain_copies(paths, indexed),
        sha256=_combined(hashes),
        standard=set() if lacks_some_files else set(by_id),
        faults=PUBLISHED.faults,
        native_results=Leaderboard,
        left_out=by_id.keys() - selected.keys(),
    )


def _by_id(tasks: list[ContestTask]) -> dict[str, ContestTask]:
    by_id: dict[str, ContestTask] = {}
    for task in tasks:
        if earlier := by_id.get(str(task.id)):
            raise InputError(
                f"{task.tests.origin} is also at {earlier.tests.origin}. Keep only one"
            )
        by_id[str(task.id)] = task
    return by_id


def _passes_the_filters(task: ContestTask, settings: TaskSettings) -> bool:
    date = task.fields["contest_date"]
    if not is_between(task.tests.origin, date, settings.start_date, settings.end_date):
        return False
    return not settings.difficulty or task.fields["difficulty"].lower() in settings.difficulty


def _with_plain_copies(paths: list[str], tasks: list[ContestTask]) -> list[str]:
    """A file that could not be read in place has a plain copy, which samples must not read."""
    files = list(paths)
    for task in tasks:
        span = task.tests.attachment
        if isinstance(span, FileSpan) and span.path not in files:
            files.append(span.path)
    return files


def _combined(hashes: list[str]) -> str:
    if len(hashes) == 1:
        return hashes[0]
    return hashlib.sha256("".join(hashes).encode()).hexdigest()
