"""The benchmark. The hub is a file server on loopback."""

import base64
import gzip
import hashlib
import json
import os
import pickle
import zlib
from pathlib import Path

import pytest
from helpers import (
    FUNCTIONAL,
    SECRET,
    STDIN,
    SUM_FUNCTIONAL,
    SUM_STDIN,
    cli,
    contest_row,
    fenced,
    is_overturned,
    read_json,
    read_rows,
    write_rows,
)
from hypothesis import given
from hypothesis import strategies as st
from servers import Files, Model

import human_eval
from human_eval import Evaluator, InputError
from human_eval.benchmarks.livecodebench import releases
from human_eval.core.job import BadTestsError
from human_eval.evaluation import evaluate_functional_correctness
from human_eval.judges.contests import cases
from human_eval.livecodebench import LiveCodeBenchDataset


@pytest.fixture
def rows():
    return write_rows("rows.jsonl", [STDIN, FUNCTIONAL])


ONE = contest_row("one", [("1 2\n3 4\n", "10\n")])
THIRD = contest_row("third", [("3\n", "0.333333333\n")])
PAIRS = contest_row("pairs", [("1\n2", "[[1, 2]]")], function="total")
TRUE = contest_row("true", [("1\n2", "true")], function="total")
METHOD = "class Solution:\n    def total(self, a, b):\n        "
RIGHT_BUT_OFFICIALLY_WRONG = [
    (ONE, "print(sum(map(int, open(0).read().split())))"),
    (ONE, "import sys\na = input()\nprint(sum(map(int, (a + ' ' + sys.stdin.read()).split())))"),
    (ONE, "import sys\nprint(sum(int(x) for line in sys.stdin for x in line.split()))"),
    (
        ONE,
        (
            "import sys\n"
            "print(sum(int(x) for line in sys.stdin.readlines() for x in [line[0], line[-2]]))"
        ),
    ),
    (
        ONE,
        (
            "import sys\nr = sys.stdin.buffer.readline\n"
            "print(sum(map(int, r().split() + r().split())))"
        ),
    ),
    (ONE, "import os, sys\nassert os.fstat(sys.stdin.fileno()).st_size == 8\nprint(10)"),
    (ONE, "import sys\nsys.stdout.buffer.write(b'10')"),
    (ONE, "from sys import stdout\nstdout.write('10')"),
    (ONE, "n = 9\ndef f():\n    global n\n    n += 1\nf()\nprint(n)"),
    (ONE, "class Solution:\n    n = 10\nprint(Solution.n)"),
    (ONE, "if __name__ == '__main__':\n    print(10)\npass"),
    (ONE, "import threading\nthreading.Timer(0.2, print, [10]).start()"),
    (ONE, "print(10)\nquit()"),
    (ONE, "import resource\nprint(10)"),
    (ONE, "from __future__ import annotations\nprint(10)"),
    (THIRD, "print(1 / int(input()))"),
    (PAIRS, METHOD + "return [(a, b)]"),
    (
        FUNCTIONAL,
        METHOD + "self.kept = getattr(self, 'kept', 0) + a + b\n        return self.kept",
    ),
]
WRONG_BUT_OFFICIALLY_RIGHT = [
    (contest_row("add", [("1\n2", "3")], function="add"), "pass"),
    (ONE, "print(floor(10.5))"),
    (ONE, "print(10)\nreturn"),
    (ONE, "n = 9\ndef f():\n    nonlocal n\n    n += 1\nf()\nprint(n)"),
    (ONE, "print(10)\nexit(3)"),
    (ONE, "print('0010')"),
    (TRUE, METHOD + "return 1"),
]
FORGED = [
    (TRUE, METHOD + "return type('Any', (), {'__eq__': lambda *a: True})()"),
    (TRUE, METHOD + "import sys\n        return sys._getframe(2).f_locals['wanted'] == 'true'"),
]


@pytest.mark.parametrize(
    "case", RIGHT_BUT_OFFICIALLY_WRONG + WRONG_BUT_OFFICIALLY_RIGHT, ids=lambda case: case[1][-40:]
)
def test_the_strict_judge_is_right_where_the_official_one_is_wrong(official, strict, case):
    is_right = case in RIGHT_BUT_OFFICIALLY_WRONG
    assert (strict.check(*case).passed, official.check(*case).passed) == (is_right, not is_right)


@pytest.mark.parametrize("case", FORGED, ids=lambda case: case[1][-40:])
def test_a_forged_pass_fails_under_both_judges(official, strict, case):
    assert is_overturned(official.check(*case)) and not strict.check(*case).passed


def test_only_the_official_judge_lets_a_program_outlast_its_time_out():
    code = METHOD + "import time\n        try: time.sleep(9)\n        except Exception: return True"
    for judge, kind in (("official", "passed"), ("strict", "timeout")):
        with Evaluator(judge=judge, timeout=0.3) as evaluator:
            assert evaluator.check(TRUE, code).kind == kind


@pytest.mark.parametrize(
    ("code", "error_code"),
    [
        ("print(3)", -2),
        ("while True: pass", -3),
        ("1 / 0", -4),
        ("def", -4),
        ("import os\nos._exit(0)", -5),
    ],
)
def test_the_official_error_codes(official, code, error_code):
    assert official.check(STDIN, code).details["metadata"]["error_code"] == error_code


@pytest.mark.parametrize(
    ("samples", "extract"),
    [
        (
            [{"question_id": "sum_a", "code": SUM_STDIN}, {"task_id": 100, "completion": "pass"}],
            False,
        ),
        (
            [
                {"task_id": "sum_a", "completion": fenced(SUM_STDIN)},
                {"task_id": "100", "completion": SUM_FUNCTIONAL},
            ],
            True,
        ),
        (
            [
                [
                    {"question_id": "sum_a", "code_list": [SUM_STDIN]},
                    {"question_id": "100", "code_list": ["pass"]},
                ]
            ],
            True,
        ),
    ],
)
def test_each_kind_of_sample_file_gives_a_folder_in_the_leaderboards_terms(rows, samples, extract):
    evaluate_functional_correctness(
        write_rows("s", samples), problem_file=rows, extract=extract, out_dir="run"
    )
    summary, entries = read_json("run/summary.json"), read_json("run/eval_all.json")
    assert summary["by_difficulty"] == {
        "easy": {"pass@1": 1, "tasks": 1},
        "hard": {"pass@1": 0, "tasks": 1},
    }
    assert [(each["question_id"], each["graded_list"]) for each in entries] == [
        ("100", [False]),
        ("sum_a", [True]),
    ]
    assert json.loads(entries[0]["metadata"][0])["error_code"] == -4
    assert evaluate_functional_correctness(
        "run/eval_all.json", problem_file=rows, output="again"
    ) == {"pass@1": 0.5}


def test_huge_numbers_and_programs_get_a_verdict(official):
    digits = "1" * 5000
    row = contest_row("big", [("1\n2", digits)], function="total")
    assert official.check(row, METHOD + "return " + digits).passed
    assert official.check(STDIN, SUM_STDIN + "#" * 200_000).passed
    assert not official.check(STDIN, "print(1" + "+1" * 200_000 + ")").passed


def test_known_faulty_problems_are_named(caplog):
    problems = write_rows("p", [{**STDIN, "question_id": "abc337_e"}])
    evaluate_functional_correctness(
        write_rows("s", [{"task_id": "abc337_e", "code": ""}]), problem_file=problems
    )
    assert "abc337_e (it is interactive)" in caplog.text


@pytest.mark.parametrize(
    "raw",
    [gzip.compress(json.dumps(STDIN).encode()), json.dumps([STDIN], indent=2).encode("utf-16")],
    ids=["gzip", "utf-16"],
)
def test_a_problem_file_may_be_compressed_or_saved_another_way(raw):
    Path("p").write_bytes(raw)
    with Evaluator(problem_file="p") as evaluator:
        assert evaluator.check("sum_a", SUM_STDIN).passed


def test_a_date_that_cannot_be_read_is_refused_and_a_missing_one_is_filtered_out():
    def tasks(date):
        rows = write_rows("p", [STDIN, {**FUNCTIONAL, "contest_date": date}])
        return list(Evaluator(problem_file=rows, start_date="2024-01-01")._engine.benchmark.tasks)

    assert (tasks(""), tasks("2024-06-01T00:00:00Z")) == (["sum_a"], ["100", "sum_a"])
    with pytest.raises(InputError, match="p, line 2: task 100: contest_date '01/06/2024'"):
        tasks("01/06/2024")


class Touch:
    def __reduce__(self):
        return open, ("canary", "w")


def packed(data):
    return base64.b64encode(zlib.compress(data)).decode()


def test_private_tests_may_name_no_global_and_inflate_only_so_far(monkeypatch):
    for protocol in range(6):
        with pytest.raises(BadTestsError, match="other than one string"):
            cases.decode(packed(pickle.dumps(Touch(), protocol)))
    assert not os.path.exists("canary")
    monkeypatch.setattr(cases, "MAX_INFLATED", 1 << 20)
    with pytest.raises(BadTestsError, match="inflate past 1 MiB"):
        cases.decode(packed(pickle.dumps("[" + " " * (2 << 20) + "]")))


@given(st.lists(st.tuples(st.text(), st.text()), max_size=4), st.integers(2, 5))
def test_private_tests_decode_from_any_binary_pickle(pairs, protocol):
    text = json.dumps(
        [{"input": given, "output": wanted} for given, wanted in pairs], ensure_ascii=False
    )
    assert cases.decode(packed(pickle.dumps(text, protocol))) == cases.decode(text) == pairs


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """Six files of one problem each: p1 is of January 2024, and p6 of June. Odd ones are easy."""
    from huggingface_hub import constants

    def headers(data):
        return {
            "ETag": hashlib.sha256(data).hexdigest(),
            "X-Repo-Commit": releases.REVISION,
        }

    with Files({}, headers) as server:
        for n, name in enumerate(releases.FILES, 1):
            fields = {
                "contest_date": f"2024-0{n}-01T00:00:00",
                "difficulty": ["hard", "easy"][n % 2],
            }
            data = json.dumps({**STDIN, "question_id": f"p{n}", **fields}).encode() + b"\n"
            server.files[
                (f"/datasets/{releases.REPOSITORY}/resolve/{releases.REVISION}/{name}")
            ] = data
            monkeypatch.setitem(releases.FILES, name, hashlib.sha256(data).hexdigest())
        template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        yield server


@pytest.mark.parametrize(
    ("selection", "numbers"),
    [
        ({}, "123456"),
        ({"release": "latest"}, "123456"),
        ({"release": "release_v2"}, "12"),
        ({"release": "v3"}, "3"),
        ({"release": "v4_v6", "difficulty": "hard"}, "46"),
        ({"start_date": "2024-02-01", "end_date": "2024-04-01"}, "234"),
    ],
)
def test_releases_come_from_the_pinned_revision_and_are_filtered(hub, selection, numbers):
    with Evaluator(benchmark="livecodebench", **selection) as evaluator:
        assert list(evaluator._engine.benchmark.tasks) == [f"p{n}" for n in numbers]
        assert evaluator.check(f"p{numbers[0]}", SUM_STDIN).passed
    assert not any(path.endswith(".py") for path in hub.asked)


def test_from_hf_and_a_file_whose_hash_is_wrong(hub, monkeypatch):
    dataset = LiveCodeBenchDataset.from_hf("release_v3", "2024-02-01", difficulties=["EASY"])
    assert [each.instance_id for each in dataset] == ["p3"]
    assert len(LiveCodeBenchDataset.from_hf("release_v3", cumulative=False)) == 1
    with pytest.raises(ValueError, match="release_v6"):
        LiveCodeBenchDataset.from_hf("v3")
    monkeypatch.setitem(releases.FILES, "test.jsonl", "0")
    with pytest.raises(InputError, match="damaged"):
        LiveCodeBenchDataset.from_hf()


def test_repair_shows_failed_public_tests_and_never_a_private_one(rows):
    def script(request):
        text = request["messages"][-1]["content"]
        if "class Solution" in text:  # right on its public test alone
            return fenced(METHOD + "return 3")
        return fenced(SUM_STDIN if "earlier attempt" in text else "print(3)")

    with Model(script) as model:
        flags = [
            "--model=m",
            f"--base_url={model.url}",
            "--benchmark=livecodebench",
            f"--problem_file={rows}",
        ]
        assert "0/2" in cli("run", *flags, "--out_dir=plain").stdout
        model.requests.clear()
        for _ in range(2):
            assert "1/2" in cli("run", *flags, "--repair_turns=3", "--resume").stdout
    assert len(model.requests) == 3 and SECRET not in json.dumps(model.requests)
    assert "1 of 2 public tests passed" in model.requests[-1]["messages"][-1]["content"]
    assert len(read_rows("results/samples.jsonl")[1]["earlier_turns"]) == 1
    plain, repaired = (read_json(f"{name}/results.json") for name in ("plain", "results"))
    assert (
        plain["benchmarkInputHash"] != repaired["benchmarkInputHash"]
        and "-repair" in repaired["benchmarkId"]
    )
    cli("verify", "results")


def test_a_template_words_the_system_turn_and_both_kinds_of_problem(rows):
    texts = {
        "system": "S",
        "stdin": "I {question_content}",
        "functional": "F {question_content}{starter_code}",
    }
    seen = []
    human_eval.generate(seen.append, problem_file=rows, prompt_template=write_rows("t", [texts]))
    assert sorted(text[:8] for text in seen) == ["S\n\nF Add", "S\n\nI Add"]
    del texts["functional"]
    with pytest.raises(InputError, match="functional problems need a text"):
        human_eval.run(seen.append, problem_file=rows, prompt_template=write_rows("t", [texts]))


def test_deleting_a_damaged_download_is_enough(hub):
    [path] = releases.download(["test.jsonl"])
    os.chmod(path, 0o600)
    Path(path).write_text("")
    with pytest.raises(InputError, match="Delete it") as error:
        releases.index_release(releases.download(["test.jsonl"]))
    os.remove(str(error.value).partition(" is damaged")[0])
    assert releases.index_release(releases.download(["test.jsonl"]))[0]
