import csv
import io
import json
import re
import shutil
from pathlib import Path

import pytest
from helpers import (
    PROBLEM,
    RIGHT,
    STDIN,
    SUM_STDIN,
    WRONG,
    cli,
    command,
    fenced,
    write_rows,
    write_samples,
)
from hypothesis import given
from hypothesis import strategies as st
from servers import Model

from human_eval.evaluation import evaluate_functional_correctness
from human_eval.reports.table_formats import csv_of

NAMES = ["=1+1 & 50%_a|b", r"[x]*y*\input{z}--$#~^<é中>"]


def score(path, right, problems="mine.jsonl", samples=1, **settings):
    write_rows("mine.jsonl", [{**PROBLEM, "task_id": f"t/{n}"} for n in range(20)])
    write_rows("other.jsonl", [{**PROBLEM, "task_id": f"t/{n}", "x": 1} for n in range(20)])
    given = write_samples(*([RIGHT] * right + [WRONG] * (20 - right)) * samples, tasks=20)
    evaluate_functional_correctness(given, problem_file=problems, out_dir=path, **settings)


def table(*words):
    return json.loads(cli("table", *words, "--format=json").stdout)


def marks(document):
    return {(c["model"], c["benchmark"], c["k"]): c["mark"] for c in document["cells"]}


def test_the_best_is_marked_and_so_is_all_that_cannot_be_told_from_it():
    score("runs/big/mine", 18, samples=2)
    score("runs/close/mine", 16, judge="strict")
    score("runs/x", 2, model="small")
    score("runs/big/other", 9, "other.jsonl")
    found = table("runs", "--k=1,2")
    assert marks(found) == {
        ("big", "mine", 1): "best",
        ("close", "mine", 1): "tied",
        ("small", "mine", 1): None,
        ("big", "mine", 2): None,
        ("big", "other", 1): None,
    }
    assert found["footnotes"] == {
        "mine": [
            "The runs differ in judge: official for big, small; strict for close.",
            "The runs differ in samples per task: 2 for big; 1 for close, small.",
        ]
    }
    text = cli("table", "runs").stdout
    assert (
        re.search(r"big +90\.0\* \(69\.9 to 97\.2\) +45\.0 ", text) and "* marks the best" in text
    )
    assert "no run has 3 samples" in cli("table", "runs", "--k=3", status=1).stderr
    assert cli("verify", "runs/x").stdout.startswith("verified")


@pytest.mark.parametrize(
    ("settings", "footnote"),
    [
        ({"judge": "strict"}, "The judge was strict."),
        ({"timeout": 50}, "The time limit was set to 50 s."),
        ({"total_timeout": 9}, "The total time limit was set to 9 s."),
        ({"memory_limit": "1GiB"}, "The memory limit was set to 1024 MiB."),
    ],
)
def test_a_condition_that_all_runs_share_has_a_footnote_unless_it_is_standard(settings, footnote):
    score("a", 18, **settings)
    score("b", 2, **settings)
    assert table("a", "b")["footnotes"] == {"mine": [footnote]}


def test_a_published_sets_own_time_limit_has_no_footnote(humaneval):
    samples = write_rows("s", [{"task_id": "HumanEval/53", "completion": "    return x + y\n"}])
    evaluate_functional_correctness(samples, timeout=3, ignore_incomplete=True, out_dir="a")
    assert "time limit" not in cli("table", "a").stdout


def test_repair_turns_have_a_footnote():
    flags = "--model=m", "--repair_turns=1", f"--problem_file={write_rows('rows', [STDIN])}"
    with Model(lambda request: fenced(SUM_STDIN)) as model:
        cli("run", *flags, "--out_dir=a", f"--base_url={model.url}")
    assert "repair_turns set to 1" in cli("table", "a").stdout


def test_a_base_column_has_its_sets_footnotes_and_no_part_in_the_average():
    problems = write_rows("plus", [{**PROBLEM, "base_input": [[4]], "plus_input": [[-1]]}])
    settings = {"problem_file": problems, "judge": "strict", "model": "m"}
    evaluate_functional_correctness(write_samples(RIGHT), out_dir="a", **settings)
    score("b", 2, model="m")
    footnotes = table("a", "b", "--average")["footnotes"]
    assert footnotes["plus base"] == footnotes["plus"] == ["The judge was strict."]
    assert "mean of plus, mine," in footnotes["average"][0]


def test_a_trial_on_a_few_tasks_takes_no_mark():
    score("good", 18)
    score("bad", 2)
    trial = {"problem_file": "mine.jsonl", "ignore_incomplete": True, "out_dir": "trial"}
    evaluate_functional_correctness(write_samples(RIGHT), **trial)
    assert list(marks(table("good", "bad", "trial")).values()) == ["best", None, None]
    assert "on the 1 tasks that both have" in cli("compare", "good", "trial").stdout


def test_two_runs_of_one_model_get_a_row_each_and_one_run_is_not_counted_twice():
    score("cold", 18, model="m", output="cold.jsonl_results.jsonl")
    score("hot", 3, model="m")
    assert table(".", "hot")["models"] == ["m (cold)", "m (hot)"]
    shutil.copyfile("samples.jsonl_results.jsonl", "copy")
    assert marks(table("cold", "copy")) == {
        ("m (cold)", "mine", 1): "best",
        ("m (copy)", "mine", 1): None,
    }
    Path("empty").mkdir()
    assert "holds no finished run" in cli("table", "empty", status=1).stderr


@pytest.fixture
def named():
    for at, name in enumerate(NAMES):
        score(f"runs/{at}", 18 - at, model=name, timeout=3 + at)


def test_names_stay_text(named):
    assert r"| =1+1 \& 50%\_a\|b | **90.0** (" in cli("table", "runs", "--format=markdown").stdout
    rows = csv.DictReader(io.StringIO(cli("table", "runs", "--format=csv").stdout))
    assert [row["model"] for row in rows] == ["'" + NAMES[0], NAMES[1]]
    assert r"\input" not in cli("table", "runs", "--format=latex").stdout


@given(st.text())
def test_no_text_becomes_a_formula_or_another_cell(text):
    [[cell, number]] = csv.reader(io.StringIO(csv_of([[text, -1]]), newline=""))
    assert number == "-1" and not cell.lstrip().startswith(tuple("=+-@"))


@pytest.mark.latex
def test_the_latex_table_compiles_and_shows_the_names(named):
    start = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    body = cli("table", "runs", "--format=latex").stdout
    Path("paper.tex").write_text(f"{start}\n{body}\\end{{document}}\n")
    assert "Overfull" not in command("pdflatex", "-halt-on-error", "paper.tex").stdout
    text = command("pdftotext", "paper.pdf", "-").stdout
    assert all(part in text for part in ("=1+1 & 50%", r"[x]*y*\input{z}--$#", "<U+4E2D>", "90.0"))


def test_compare_takes_k_and_all_pairs():
    for name, right in (("a", 10), ("b", 2), ("c", 19)):
        score(name, right, samples=2)

    def pairs(*words):
        found = json.loads(cli("compare", "a", "b", "c", "--json", *words).stdout)["comparisons"]
        return [(pair["a"] + pair["b"], pair["k"]) for pair in found]

    assert pairs("--k=1,2") == [("ab", 1), ("ac", 1), ("ab", 2), ("ac", 2)]
    assert pairs("--all_pairs") == pairs("--html=page") == [("ab", 1), ("ac", 1), ("bc", 1)]
    text = cli("compare", "a", "c", "--k=2").stdout
    assert "45.0 points above a in pass@2" in text and "would detect a true difference" in text
    assert "needs 3 samples" in cli("compare", "a", "b", "--k=3", status=1).stderr


def test_report_writes_a_row_for_each_task_and_splits_the_error():
    score("a", 10, samples=2)
    assert "has 0.00 from sampling" in cli("report", "a", "--k=1,2", "--csv=tasks.csv").stdout
    header, first, *_, last = Path("tasks.csv").read_text().splitlines()
    assert header.startswith("task_id,samples,passed,pass@1,pass@2,wrong_answer,")
    assert first.startswith("t/0,2,2,1.0,1.0,0,") and last.startswith("t/19,2,0,0.0,0.0,2,")
    assert "an input" in cli("report", "a", "--csv=a/summary.json", status=1).stderr
