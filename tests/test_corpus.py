"""Real model output against the reference graders' own verdicts."""

import asyncio
import importlib.util
import re
import sys

import pytest
from helpers import SAME_PYTHON, contest_row, read_json, read_rows, write_rows

from human_eval import Evaluator, benchmarks, extract_code
from human_eval.backends import local
from human_eval.checks.problems import misbehaving
from human_eval.data import stream_jsonl
from human_eval.evaluation import evaluate_functional_correctness
from human_eval.livecodebench import LCBRuntimeNoErrorPotential, LiveCodeBenchDataset
from human_eval.reports.explanation import explain
from human_eval.reports.loading import Run
from human_eval.settings import Settings

full = pytest.mark.corpus_full
FILES = [
    *"davinci002_n1 gpt4o_n1 gpt4omini_n1 llama3.2_3b_n1 qwen2.5coder7b_n1 cushman001_n10".split(),
    pytest.param("codegen16b_n100", marks=full),
]


def score(path, **settings):
    evaluate_functional_correctness(path, output="out", **settings)
    return read_rows("out")


def imports_what_the_reference_lacked(row):
    """The row failed for want of a package when it was recorded, and that package is here."""
    missing = re.fullmatch(r"failed: No module named '(\w+)'", row["expected"])
    return missing and importlib.util.find_spec(missing[1])


@pytest.mark.parametrize("name", FILES)
def test_real_samples_get_the_references_results_and_keep_passing_strictly_or_extracted(
    public_sets, name
):
    rows = score(public_sets / f"samples/{name}.jsonl.gz")
    same = [row for row in rows if not imports_what_the_reference_lacked(row)]
    assert [row for row in same if row["passed"] != (row["expected"] == "passed")] == []
    # The corpus marks the messages that hold an address, or differ between the reference's runs.
    fixed = [row for row in same if SAME_PYTHON and not row.get("message_varies")]
    assert [row for row in fixed if row["result"] != row["expected"]] == []

    # The time-outs are left out for the sake of time alone. Each would take its whole limit again.
    quick = [row for row in rows if row["expected"] != "timed out"]
    with Evaluator(judge="strict") as strict, Evaluator(extract=True) as extracting:
        verdicts = strict.check_many((row["task_id"], row["completion"]) for row in quick)
        assert [row for row, each in zip(quick, verdicts) if each.passed != row["passed"]] == []
        good = [row for row in rows if row["passed"]]
        verdicts = extracting.check_many((row["task_id"], row["completion"]) for row in good)
        assert [row for row, each in zip(good, verdicts) if not each.passed] == []


@pytest.mark.parametrize(
    ("judge", "can_fork"),
    [("official", True), ("strict", True), pytest.param("official", False, marks=full)],
)
def test_the_recorded_behaviours(corpus, monkeypatch, judge, can_fork):
    monkeypatch.setattr(local, "CAN_FORK", can_fork)
    rows = list(stream_jsonl(corpus / "behaviours.jsonl"))
    with Evaluator(judge=judge, n_workers=4 if can_fork else 1) as evaluator:
        jobs = [
            evaluator._engine.answer(row["problem"], row["completion"], refuse=False).job
            for row in rows
        ]
        jobs = [job and job._replace(timeout=row["timeout"]) for job, row in zip(jobs, rows)]
        for row, verdict in zip(rows, evaluator._engine.check_many(jobs)):
            varies = row.get("needs") or re.search("recursion|numpy|once_then", row["name"])
            if varies and not SAME_PYTHON:
                continue  # with the versions of Python and of numpy, in the reference too
            # The reference calls a crash a time-out, and we name its cause: docs/differences.md.
            if row.get("crash") or row.get("message_varies"):
                assert verdict.result.startswith("failed: "), row["name"]
            elif SAME_PYTHON:
                assert verdict.result == row["expected"], row["name"]
            else:
                assert verdict.passed == (row["expected"] == "passed"), row["name"]


@pytest.mark.parametrize(
    ("name", "least"),
    # The counts were taken on the corpus's Python. On 3.9, GPT-4 has one pass fewer.
    [("gpt4", 139 + SAME_PYTHON), ("qwen2.5coder7b_json", 132), ("codegemma7b_json", 75)],
)
def test_chat_replies_with_extract(public_sets, name, least):
    # GPT-4's answer to task 129 needs about the default 3 s.
    rows = score(public_sets / f"chat/{name}.jsonl", extract=True, timeout=15)
    assert sum(row["passed"] for row in rows) >= least


def test_bigcodes_file(public_sets):
    assert (
        sum(row["passed"] for row in score(public_sets / "formats/bigcode_generations.json")) == 91
    )


@full
@pytest.mark.parametrize("name", ["gpt4omini_n1", "davinci002_n1"])
def test_humaneval_pluss_converted_file(public_sets, caplog, name):
    converted = public_sets / "problems/HumanEvalPlus-OriginFmt.jsonl.gz"
    rows = score(public_sets / f"samples/{name}.jsonl.gz", problem_file=converted, timeout=20)
    # Both answers to task 39 need 12 s or more of the 20, so a slow core times them out.
    late = [row for row in rows if (row["task_id"], row["result"]) == ("HumanEval/39", "timed out")]
    assert [row for row in rows if row["passed"] != row["expected_plus"] and row not in late] == []
    assert "faulty: HumanEval/32" in caplog.text


@pytest.mark.parametrize(
    ("chosen", "tasks"),
    [
        ("mbpp", 500),
        ("humaneval-x-python.jsonl", 164),
        pytest.param("mbpp.jsonl", 974, marks=full),
        pytest.param("humaneval+", 164, marks=full),
        pytest.param("mbpp+", 378, marks=full),
    ],
)
def test_each_sets_own_solutions_pass(public_sets, chosen, tasks):
    is_file = chosen.endswith(".jsonl")
    settings = (
        {"problem_file": public_sets / "problems" / chosen} if is_file else {"benchmark": chosen}
    )
    benchmark = benchmarks.load(Settings.of(settings))
    complaints = misbehaving(benchmark, Settings.of(settings))
    assert len(benchmark.tasks) == tasks
    assert {key for key, complaint in complaints if "own solution" in complaint} == set()


@full
@pytest.mark.parametrize(
    ("name", "benchmark"), [("humaneval_three_models", "humaneval+"), ("mbpp_phi2", "mbpp+")]
)
def test_evalpluss_two_statuses(public_sets, name, benchmark):
    rows = score(public_sets / f"evalplus/{name}.jsonl.gz", benchmark=benchmark)
    differing = [
        row
        for row in rows
        if any(row[f"{x}_status"] != row[f"expected_{x}"] for x in ("base", "plus"))
    ]
    # Only the core's speed may make a difference. The sample of Mbpp/599 is right, and needs about
    # as long as the limit.
    not_timed_out = {
        (row["task_id"], row["result"]) for row in differing if row["result"] != "timed out"
    }
    assert not_timed_out <= {("Mbpp/599", "passed")} and len(differing) < 4


@pytest.mark.parametrize(
    ("mode", "published"), [("input", (35.95, 44.9911)), ("output", (34.2125, 40.2867))]
)
def test_cruxevals_verdicts_and_scores(corpus, mode, published):
    rows = [
        x
        for x in stream_jsonl(corpus / "suites/cruxeval-samples-codellama-7b.jsonl.gz")
        if x["mode"] == mode
    ]
    samples = write_rows("s", [{row["id"]: row["generations"] for row in rows}])
    score(
        samples,
        benchmark=f"cruxeval-{mode}",
        problem_file=corpus / "suites/cruxeval.jsonl.gz",
        out_dir="run",
    )
    found = read_json("run/eval_results.json")
    assert found["raw_scored_generations"] == {row["id"]: row["scored"] for row in rows}
    assert (found["pass_at_1"], found["pass_at_5"]) == pytest.approx(published, abs=1e-4)
    assert read_json("run/summary.json")["benchmark"] == f"cruxeval-{mode}"


@pytest.mark.parametrize(
    "kind",
    [
        "RandomSpanInfillingLight",
        *(
            pytest.param(f"{x}Infilling", marks=full)
            for x in ("SingleLine", "MultiLine", "RandomSpan")
        ),
    ],
)
def test_each_infilling_sets_own_solutions_pass(corpus, kind):
    path = corpus / f"suites/HumanEval-{kind}.jsonl.gz"
    rows = score(path, problem_file=path, completion_key="canonical_solution")
    assert all(row["passed"] and row["problem_set"].startswith("infilling-") for row in rows)


def test_nine_in_ten_wrong_answers_are_explained_with_both_values(public_sets):
    score(public_sets / "samples/cushman001_n10.jsonl.gz", timeout="auto", out_dir="run")
    run = Run("run", timeout=3)
    wrong = [
        (run.problems().find(key), e)
        for key, entries in run.tasks.items()
        for e in entries
        if e.kind == "wrong_answer"
    ]
    found = [dict(each.facts) for each in explain(run, wrong)]
    real = [
        f
        for f in found
        if "Actual" in f
        and not f.get("Expected", "such that").startswith(("such that", "a true", "a false"))
    ]
    assert len(real) >= 0.9 * len(wrong) > 0


@pytest.fixture(scope="module")
def contests(corpus):
    return [corpus / f"livecodebench/problems_{name}.jsonl.gz" for name in ("partial", "full")]


@pytest.mark.parametrize("slow", [False, pytest.param(True, marks=full)])
def test_the_official_graders_verdicts_and_extraction(corpus, contests, official, slow):
    problems = {row["question_id"]: row for path in contests for row in stream_jsonl(path)}
    rows = list(stream_jsonl(corpus / "livecodebench/verdicts.jsonl"))
    assert [extract_code(row["reply"], problems[row["question_id"]]) for row in rows] == [
        row["code"] for row in rows
    ]
    # The grader lacked sortedcontainers, which Hypothesis brings here.
    rows = [row for row in rows if "sortedcontainers" not in row["code"]]
    rows = [row for row in rows if (row["official_seconds"] > 5) == slow]
    verdicts = official.check_many((problems[row["question_id"]], row["code"]) for row in rows)
    for row, verdict in zip(rows, verdicts):
        found = verdict.details["metadata"].get("error_code"), verdict.details["results"]
        # This right program needs about 5.5 s of its 6, so it falls either way with the core.
        if not (row["question_id"] == "abc301_e" and verdict.passed):
            assert found == (row["expected_error_code"], row["expected_results"]), row[
                "question_id"
            ]
            assert verdict.passed == row["expected_passed"]


def test_the_official_graders_quirks(corpus):
    rows = list(stream_jsonl(corpus / "livecodebench/quirk_probes.jsonl"))
    # Before Python 3.11, deep recursion overflows the C stack, whoever runs it.
    rows = [row for row in rows if sys.version_info >= (3, 11) or "recursion" not in row["name"]]
    with Evaluator(n_workers=6) as evaluator:
        jobs = []
        for row in rows:
            tests = [(t["input"], t["output"]) if isinstance(t, dict) else t for t in row["tests"]]
            job = evaluator._engine.answer(
                contest_row("probe", tests, function=row["func_name"]), row["code"]
            ).job
            jobs.append(job._replace(timeout=row["timeout"]))
        verdicts = list(evaluator._engine.check_many(jobs))
    found = {
        r["name"]: (v.passed, v.details["metadata"].get("error_code"))
        for r, v in zip(rows, verdicts)
    }
    expected = {row["name"]: (row["passed"], row["error_code"]) for row in rows}
    assert found == {**expected, "f_always_equal": (False, -2)}


def test_our_eval_all_has_the_official_files_keys(corpus, contests):
    official = corpus / "livecodebench/sample_eval_all.json"
    known = {row["question_id"] for row in stream_jsonl(contests[0])}
    entries = [each for each in read_json(official) if each["question_id"] in known]
    score(
        write_rows("in", [entries]), problem_file=contests[0], ignore_incomplete=True, out_dir="run"
    )
    assert list(read_json("run/eval_all.json")[0]) == list(entries[0])


def test_the_runtime_potential_spares_every_prefix_of_a_right_program(corpus, contests):
    instances = {
        each.instance_id: each
        for path in contests
        for each in LiveCodeBenchDataset.from_jsonl(path)
    }
    rows = [
        row
        for row in stream_jsonl(corpus / "livecodebench/verdicts.jsonl")
        if row["expected_passed"]
    ]

    async def weights(row):
        potential = LCBRuntimeNoErrorPotential(
            public_eval_sample=instances[row["question_id"]].public_eval_sample
        )
        lines = f"```python\n{row['code']}\n".splitlines(keepends=True)
        found = [await potential.prefix("".join(lines[: n + 1])) for n in range(len(lines))]
        return {*found, await potential.complete(row["reply"])}

    assert (
        len(rows) == 167
        and [row["code"] for row in rows if asyncio.run(weights(row)) != {0.0}] == []
    )
