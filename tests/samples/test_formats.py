"""Other tools' files. Those in cases/tools were written by the tools themselves."""

import gzip
import json
import shutil
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from helpers import read_rows, write_rows

import human_eval
from human_eval import InputError, benchmarks
from human_eval.checks.problems import misbehaving
from human_eval.evaluation import evaluate_functional_correctness
from human_eval.samples.file import SampleFile
from human_eval.settings import Settings

CASES = Path(__file__).parent.parent / "cases"
PROBLEMS = CASES / "files/problems.jsonl"
CONTESTS = {"problem_file": CASES / "files/contest_problems.jsonl"}
PROMPT = read_rows(PROBLEMS)[0]["prompt"]
RIGHT, WRONG = "    return 2 * x\n", "    return x * x\n"


def score(path, **settings):
    settings = {"problem_file": PROBLEMS, "output": "out", **settings}
    return evaluate_functional_correctness(path, [1], **settings)["pass@1"]


@pytest.mark.parametrize(
    ("name", "settings", "expected", "note"),
    [
        ("files/contest_eval_all.json", {**CONTESTS, "start_date": "2024-06-01"}, 1, "1 rows are"),
        ("files/contest_harmony.jsonl", {**CONTESTS, "extract": True, "judge": "strict"}, 1, ""),
        ("files/contest_harmony.jsonl", CONTESTS, 0, "about 2 of 2"),
        ("files/superset.jsonl", {"ignore_incomplete": True}, 1, "1 rows of unknown tasks"),
        ("files/solution_is_a_body.jsonl", {}, 0, "about 2 of 2"),
        ("files/three_spaces.jsonl", {}, 0, "would pass with `extract=True`"),
        ("files/tabs.jsonl", {}, 0, "would pass with `extract=True`"),
        ("files/evalplus_eval_results.json", {}, 0.5, ""),
        ("files/opencompass_predictions.json", {}, 0.5, ""),
        ("files/lm_eval_samples.jsonl", {}, 0.5, ""),
        ("tools/evalplus.json", {}, 0.5, ""),
        ("tools/lm_eval.jsonl", {}, 0.5, ""),
        ("tools/inspect.eval", {"extract": True}, 0.5, ""),
        ("tools/inspect.json.gz", {"extract": True}, 0.5, ""),
        ("tools/inspect.eval", {}, 0, "about 2 would pass"),
    ],
)
def test_a_file_is_scored_as_it_stands(caplog, name, settings, expected, note):
    assert score(CASES / name, **settings) == expected
    assert note in caplog.text if note else not caplog.text


def test_a_problems_id_may_be_its_name():
    settings = Settings.of({"problem_file": CASES / "files/problems_named.jsonl"})
    benchmark = benchmarks.load(settings)
    complaints = misbehaving(benchmark, settings)
    assert (list(benchmark.tasks), complaints) == (["tiny_0"], [])


def test_evalplus_folders_are_read_in_numeric_order():
    for task, number, body in ((0, 10, WRONG), (0, 2, RIGHT), (1, 0, RIGHT)):
        Path(f"ep/Tiny_{task}").mkdir(parents=True, exist_ok=True)
        Path(f"ep/Tiny_{task}/{number}.py").write_text(PROMPT + body)
    assert score("ep/", output=None) == 0.75
    assert [row["passed"] for row in read_rows("ep_results.jsonl")] == [True, False, True]


def batch(custom_id, body, status=200):
    return {"custom_id": custom_id, "response": {"status_code": status, "body": body}}


def test_openai_batch_output_of_each_endpoint():
    message = {"type": "message", "content": [{"type": "output_text", "text": RIGHT}]}
    rows = [
        batch("Tiny/0", {"choices": [{"message": {"content": x}} for x in (RIGHT, WRONG)]}),
        batch("Tiny/1-0", {"choices": [{"text": WRONG, "finish_reason": "length"}]}),
        batch("Tiny_1_sample_1", {"output": [{"type": "reasoning"}, message]}),
    ]
    assert score(write_rows("s", rows)) == 0.5
    assert read_rows("out")[2]["finish_reason"] == "length"


def test_rows_without_an_id_are_matched_by_their_prompt(caplog):
    first, second = read_rows(PROBLEMS)
    second["prompt"] = 'def twice(x):\n    """Add x to itself.\n    >>> twice(1)\n    2\n    """\n'
    rows = [
        {"prompt": f"Finish this:\n{PROMPT}", "completion": RIGHT},
        {
            "prompt": 'def twice(x):\n    """Add x to itself.\n    """\n',
            "samples": [RIGHT + "\nprint(1 / 0)", WRONG],  # CodeT's layout
        },
    ]
    assert score(write_rows("s", rows), problem_file=[first, second]) == 0.75
    assert [row["task_id"] for row in read_rows("out")] == ["Tiny/0", "Tiny/1", "Tiny/1"]
    assert "2 rows have no id" in caplog.text
    with pytest.raises(InputError, match="line 1: .* fits 'Tiny/0' and 'Tiny/1'"):
        score("s")


def test_opencompass_names_an_mbpp_task_by_its_tests():
    problem = {"task_id": 7, "text": "One.", "test_list": ["assert f() == 1", "assert f()"]}
    row = {"gold": "\n".join(problem["test_list"]), "prediction": ["def f(): return 1", "f = 0"]}
    assert score(write_rows("s", [{"0": row}]), problem_file=[problem]) == 0.5


def test_the_error_suggests_the_completion_key_that_works():
    rows = [{"name": f"Tiny/{n}", "model": "m", "generation": [RIGHT, WRONG]} for n in (0, 1)]
    with pytest.raises(InputError, match='`completion_key="generation"`'):
        score(write_rows("s", rows))
    assert score("s", completion_key="generation", out_dir="run") == 0.5
    with pytest.raises(InputError, match="line 1: the row has no 'text'"):
        score("s", completion_key="text")


def test_a_list_that_was_saved_as_text_is_not_scored_as_code_in_silence(caplog):
    rows = [{"name": f"Tiny_{n}_twice", "completion": str([RIGHT, WRONG])} for n in (0, 1)]
    assert score(rows) == 0 and "2 completions are a list" in caplog.text
    assert score(rows, completion_key="completion") == 0.5


def test_replies_that_are_all_wrong_get_the_note_and_plain_wrong_answers_none(caplog):
    assert score([{"task_id": n, "completion": WRONG} for n in (0, 1)]) == 0 and not caplog.text
    score([{"task_id": n, "completion": f"```\n{WRONG}```"} for n in (0, 1)])
    assert "about 2 of 2" in caplog.text and "about 0 would pass" in caplog.text


@pytest.mark.parametrize(
    ("reply", "note"), [(f"```\n{RIGHT}```", "2 would pass with `mode="), ("```py", "with a fence")]
)
def test_a_chat_model_in_completion_mode_gets_a_note(caplog, reply, note):
    human_eval.run(lambda prompt: reply, problem_file=PROBLEMS, mode="completion")
    assert note in caplog.text


SOLVED = {
    "task_id": 7,
    "text": "One.",
    "code": "def f():\r\n return 1",
    "test_list": ["assert f()"],
}
SUITE = {"task_id": 7, "solution": "def f(): return 1", "test": "assert f()"}
CONTEST = {"task_id": 7, "completion": "print(1)", "tests": [{"input": "", "output": "1"}]}


@pytest.mark.parametrize("added", ["completions", "reply", "generation"])
@pytest.mark.parametrize(
    ("problem", "key"), [(SOLVED, "code"), (SUITE, "solution"), (CONTEST, "completion")]
)
def test_a_sets_own_solutions_are_not_scored_in_place_of_an_added_column(problem, key, added):
    with pytest.raises(InputError, match=f'own code.*`completion_key="{key}"`'):
        score([{**problem, added: "pass"}], problem_file=[problem])


def test_a_sets_own_solutions_are_known_without_its_tests_and_its_line_ends():
    row = {"task_id": 7, "text": "One.", "code": "def f():\n return 1", "answer": "pass"}
    with pytest.raises(InputError, match="own code"):
        score([row], problem_file=[SOLVED])


@pytest.mark.parametrize(("key", "expected"), [("code", 1), ("reply", 0)])
def test_completion_key_chooses_between_a_sets_solution_and_an_answer(key, expected):
    row = {**SOLVED, "reply": "pass"}
    assert score([row], problem_file=[SOLVED], completion_key=key) == expected


@pytest.mark.parametrize(
    "rows",
    [
        [{"task_id": 7, "code": SOLVED["code"]}],
        [{**SOLVED, "completion": SOLVED["code"], "reply": "Sure."}],
        [SOLVED, {**SOLVED, "code": "def f(): return 2"}],
    ],
)
def test_an_answer_may_be_the_sets_own_solution(rows):
    assert score(rows, problem_file=[SOLVED]) == 1


def test_an_unread_key_that_looks_like_a_models_output_gets_a_note(caplog):
    row = {"task_id": 7, "code": "def f(): return 2", "generation": "no"}
    assert score([row], problem_file=[SOLVED]) == 1
    assert "another key looks like a model's output" in caplog.text


def test_samples_made_for_other_tests_are_one_finding():
    problem = {"name": "HumanEval_0_f", "language": "js", "prompt": "function f(){", "tests": "f()"}
    problems = write_rows("p", [{**problem, "stop_tokens": []}])
    benchmark = benchmarks.load(Settings.of({"problem_file": problems}))
    for tests, kinds in (("f()", []), ("f(1)", ["other_tests"])):
        path = write_rows("s", [{**problem, "tests": tests, "completions": ["}"]}] * 2)
        with closing(SampleFile(path, benchmark)) as samples:
            assert [finding.kind for finding in samples.findings] == kinds


INSPECT = json.loads(gzip.decompress((CASES / "tools/inspect.json.gz").read_bytes()))
LM_EVAL = read_rows(CASES / "tools/lm_eval.jsonl")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([batch("Tiny/0", {"error": {"message": "busy"}}, 503)], "busy.*not a wrong answer"),
        ([{"custom_id": "Tiny/0", "response": None, "error": {"code": "expired"}}], "expired"),
        ([{"custom_id": "Tiny/0", "body": {}}], "OpenAI Batch input"),
        ([{"results": {}, "configs": {}, "n": 1}], "--log_samples"),
        ([{"hash": "", "eval": {"Tiny/0": {"nfiles": 1}}}], "hold no code"),
        ([{**INSPECT, "status": "cancelled"}], "'cancelled'"),
        ([{**INSPECT["samples"][0], "error": {"message": "quota"}}], "quota"),
        ([*LM_EVAL, {**LM_EVAL[0], "filter": "other"}], "several filters"),
        ([batch("request-0", {})], "'request-0' names no task"),
        ([{"doc": 1, "filtered_resps": []}], "laid out otherwise"),
        ([{"task_id": "Other/0", "completion": ""}], "unknown task 'Other/0'"),
    ],
)
def test_what_cannot_be_scored_is_named(rows, message):
    with pytest.raises(InputError, match=message):
        score(write_rows("s", rows), ignore_incomplete=True)


def test_archives_that_are_damaged_too_large_or_no_log_are_refused():
    def archive(**members):
        with zipfile.ZipFile("a", "w", zipfile.ZIP_DEFLATED) as file:
            for name, data in members.items():
                file.writestr(name, data)
        return "a"

    sample = json.dumps({**INSPECT["samples"][0]})
    log = {"header.json": json.dumps({"eval": {}, "status": "success"}), "samples/0.json": sample}
    assert score(archive(**log), extract=True, ignore_incomplete=True) == 1
    for members, message in (
        ({**log, "samples/1.json": bytes(65 << 20)}, "inflates more than 400 times"),
        ({"xl/workbook.xml": ""}, "Save it as CSV"),
        ({"_journal/start.json": ""}, "unfinished"),
        ({"samples.jsonl": ""}, "Unpack it"),
    ):
        with pytest.raises(InputError, match=message):
            score(archive(**members))
    data = Path(shutil.copy(CASES / "tools/inspect.eval", "a")).read_bytes()
    for damaged in (data[:-30], data[:1500] + bytes(9) + data[1509:]):
        Path("a").write_bytes(damaged)
        with pytest.raises(InputError, match="cut short or damaged"):
            score("a")
