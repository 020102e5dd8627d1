"""open-instruct's routes, and the route that OpenRLHF and slime ask for a reward."""

import asyncio
from http import HTTPStatus
from typing import Any, Optional, Union

from fastapi import FastAPI, HTTPException
from pydantic import BaseModel

from ... import benchmarks
from ...benchmarks.shapes import parsed
from ...benchmarks.task import Problem
from ...benchmarks.training.cases import text_pair
from ...benchmarks.training.task import tests_for
from ...core.errors import HarnessError, InputError, note
from ...core.job import BadTestsError, Tests
from ...core.verdict import Verdict
from ...inputs.records import Document
from ...judges.contests import cases
from ...samples.sample import as_continued
from ..labels import row_of, with_columns
from ..rewarding import problem_and_reply
from .judging import Judging, gather_or_cancel

_NO_RUNTIME = -1.0  # open-instruct's value for a program that did not run to its end


class TestProgram(BaseModel):
    program: str
    tests: Union[list[Any], str]
    max_execution_time: float = 1.0


class Reward(BaseModel):
    # OpenRLHF sends these three.
    query: Optional[list[str]] = None
    prompts: list[str] = []
    labels: list[Any] = []
    # slime sends these three.
    prompt: Union[str, list[Document], None] = None  # text or a chat
    response: Optional[str] = None
    label: Any = None


def add_routes(app: FastAPI, judging: Judging) -> None:
    @app.get("/health")
    async def health() -> Document:
        if not await judging.can_judge():
            raise HTTPException(HTTPStatus.SERVICE_UNAVAILABLE, "there is no worker to judge with")
        return {"status": "healthy"}

    @app.post("/test_program")
    async def test_program(request: TestProgram) -> Document:
        judging.check_timeout(request.max_execution_time)
        tests = await asyncio.to_thread(_assertion_tests, request)
        return await _run_each(judging, request, tests)

    @app.post("/test_program_stdio")
    async def test_program_stdio(request: TestProgram) -> Document:
        judging.check_timeout(request.max_execution_time)
        tests = await asyncio.to_thread(_stdio_tests, request, judging)
        return await _run_each(judging, request, tests)

    @app.post("/reward", response_model=None)
    async def reward(request: Reward) -> Union[Document, float, None]:
        if request.query is None and request.response is not None:
            return await _reward(judging, request.label, request.prompt, request.response)
        return await _rewards_of_batch(judging, request)


def _assertion_tests(request: TestProgram) -> list[Tests]:
    assertions = _listed_tests(request, str)
    return [benchmarks.task_of({"test_cases": [assertion]}).tests for assertion in assertions]


def _stdio_tests(request: TestProgram, judging: Judging) -> list[Tests]:
    is_strict = judging.engine.settings.judging.judge == "strict"
    rules = "contest" if is_strict else "leaderboard"
    stdio_cases = _listed_tests(request, dict)
    return [tests_for([text_pair(case)], None, {"rules": rules}) for case in stdio_cases]


def _listed_tests(request: TestProgram, item_type: type) -> list[Any]:
    """The request's tests, which may be a list, its JSON text, or that text packed."""
    tests = parsed(request.tests)
    if isinstance(tests, str):
        try:
            tests = parsed(cases.unpack(tests))
        except BadTestsError as error:
            raise InputError(str(error)) from None
    if not isinstance(tests, list) or not all(isinstance(test, item_type) for test in tests):
        raise InputError("tests must be a list: of assertions, or of inputs and outputs for stdio")
    if not tests:
        raise InputError("there are no tests, so every answer would pass")
    return tests


async def _run_each(judging: Judging, request: TestProgram, tests: list[Tests]) -> Document:
    """Run the program on each test, in a process of its own."""
    seconds = request.max_execution_time
    jobs = [judging.engine.job_for_tests(test, request.program, seconds) for test in tests]
    verdicts = await gather_or_cancel(judging.check(job) for job in jobs)
    return {
        "results": [int(verdict.passed) for verdict in verdicts],
        "runtimes": [_runtime(verdict) for verdict in verdicts],
    }


def _runtime(verdict: Verdict) -> float:
    if verdict.kind in ("passed", "wrong_answer"):
        return verdict.seconds
    return _NO_RUNTIME


async def _reward(judging: Judging, label: Any, prompt: Any, reply: str) -> Optional[float]:
    try:
        problem, answer = await asyncio.to_thread(_to_judge, judging, label, prompt, reply)
        verdict = await judging.check_reply(problem, answer)
    except (InputError, HarnessError) as error:
        if not judging.on_error.skips or not await judging.can_judge():
            raise
        judging.count_skipped()
        note(f"a label was skipped: {error}")
        return judging.on_error.reward
    return verdict.score


def _to_judge(
    judging: Judging, label: Any, prompt: Any, reply: str
) -> tuple[Problem, Optional[str]]:
    row = with_columns(row_of(label), {"prompt": prompt})
    return problem_and_reply(row, as_continued(reply, prompt), judging.engine.settings.tasks)


async def _rewards_of_batch(judging: Judging, request: Reward) -> Document:
    queries = request.query or []
    have_one_length = len(queries) == len(request.prompts) == len(request.labels)
    if not queries or not have_one_length:
        raise InputError("send query, prompts and labels of one length, or response and label")
    replies = [_reply_in(query, prompt) for query, prompt in zip(queries, request.prompts)]
    rewards = await gather_or_cancel(
        _reward(judging, label, prompt, reply)
        for label, prompt, reply in zip(request.labels, request.prompts, replies)
    )
    return {"rewards": rewards, "scores": rewards, "extra_logs": {}}


def _reply_in(query: str, prompt: str) -> str:
    """A query is a prompt and then a reply. The prompt may show code, which must earn nothing."""
    if prompt.strip() not in query:
        raise InputError("a query does not hold its prompt, so the reply cannot be told from it")
    if not prompt.strip():
        return query
    prompt_in_query = prompt if prompt in query else prompt.strip()
    _, _, reply = query.partition(prompt_in_query)
    return reply
