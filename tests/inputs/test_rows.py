import bz2
import csv
import gzip
import io
import pickle
import sys
from pathlib import Path

import pandas
import pytest
from helpers import FUNCTIONAL, MBPP, PROBLEM, RIGHT, STDIN, WRONG, read_rows
from hypothesis import given
from hypothesis import strategies as st

from human_eval import Evaluator, InputError, benchmarks
from human_eval.data import read_problems
from human_eval.evaluation import evaluate_functional_correctness
from human_eval.inputs import rows
from human_eval.settings import Settings

SAMPLES = [
    {"task_id": "t/0", "completion": '    s = "a,b;\u00e9\t"\n\n' + RIGHT},
    {"task_id": "t/1", "completion": "    return n"},
]
SAVES = {
    "csv": lambda frame: frame.to_csv("f"),
    "csv without index": lambda frame: frame.to_csv("f", index=False),
    "tsv": lambda frame: frame.to_csv("f", sep="\t"),
    "Excel": lambda frame: frame.to_csv("f", sep=";", encoding="utf-8-sig", lineterminator="\r\n"),
    "Excel's Unicode text": lambda frame: frame.to_csv("f", sep="\t", encoding="utf-16"),
    "gzip": lambda frame: frame.to_csv("f", compression="gzip"),
    "parquet": lambda frame: frame.to_parquet("f"),
    "gzipped parquet": lambda frame: Path("f").write_bytes(gzip.compress(frame.to_parquet())),
    **{
        orient: lambda frame, orient=orient: frame.to_json("f", orient=orient)
        for orient in ("columns", "index", "split", "records")
    },
    "table": lambda frame: frame.to_json("f", orient="table", index=False),
}


def read(data=None):
    if data is not None:
        Path("f").write_bytes(data.encode() if isinstance(data, str) else data)
    return [row for _, row in rows.read_rows("f")]


def keys(source):
    tasks = benchmarks.load(Settings.of({"problem_file": source})).tasks
    return {key: task.fields for key, task in tasks.items()}


@pytest.mark.parametrize("save", SAVES.values(), ids=list(SAVES))
def test_a_table_gives_the_rows_that_were_saved(save):
    for saved in (SAMPLES, [PROBLEM], [{**MBPP, "code": "a\nb"}]):
        save(pandas.DataFrame(saved))
        assert read() == saved
    save(pandas.DataFrame([STDIN, FUNCTIONAL]))
    assert keys("f") == keys([STDIN, FUNCTIONAL])


@pytest.mark.parametrize(
    "text",
    [
        'sep=;\ntask_id;completion\n1;"a\nb"\n',
        'Results, March\n\nTask ID,Completion,,\n1,"a\nb",,\n,,,\n\n',
        'task_id, completion\n1.0, "a\r\nb"',
        '"task_id","completion"\r1,"a\rb"\r"task_id","completion"\r',
    ],
)
def test_what_people_do_to_a_csv_file_changes_nothing(text):
    assert read(text) == [{"task_id": 1, "completion": "a\nb"}]


@pytest.mark.parametrize("orient", ["columns", "index", "split"])
def test_the_ids_may_be_a_frames_index(orient):
    pandas.DataFrame(SAMPLES).set_index("task_id").to_json("f", orient=orient)
    assert read() == SAMPLES


def test_a_space_after_each_comma_is_not_taken_from_the_code():
    found = read('task_id, completion\n1,     pass\n2, "f(a, ""b, c""\n, d)"')
    assert [row["completion"] for row in found] == ["    pass", 'f(a, "b, c"\n, d)']


def test_an_array_that_pandas_wrote_without_commas_is_a_list():
    assert read("name,test_list\na,\"['x'\n 'y']\"")[0]["test_list"] == ["x", "y"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("task_id,completion\n1,max(a, b)", "line 2: the row has 3 cells"),
        ("task_id,completion\n1,if a:\n  b", "line 3: the row has 1 cells"),
        ('task_id,completion\n1,"a\nb"\n2,"cut', "line 4: this row is not CSV"),
        ("task_id,code,code\n1,a,b", "two columns are named 'code'"),
        ("task_id,completion\n1,#NAME?", "took it for a formula"),
        ("task_id,completion\n1," + "x" * 32767, "cut a cell short"),
        (b"task_id,completion\n1,\xe9", "line 2: .* Save the file as UTF-8"),
        (b"PAR1 and no more", "the Parquet file is cut short"),
        (pickle.dumps([]), "a pickle"),
        (bz2.compress(b"{}"), "bzip2"),
        ("version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        ("<!DOCTYPE html>", "a web page"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_file_that_cannot_be_read_rightly_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        read(data)


def test_parquet_names_its_extra_and_may_not_inflate_without_end(monkeypatch):
    pandas.DataFrame({"completion": ["a" * (1 << 20)] * 70}).to_parquet("f")
    with pytest.raises(InputError, match="inflates more than 400 times"):
        read()
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match=r"is a Parquet file.*\[parquet\]"):
        read()


TEXT = st.text(st.sampled_from("ab ,;|\t\n\"'#\\\u00e9"))


@given(st.lists(TEXT, min_size=1), st.sampled_from(",;\t|"), st.sampled_from([0, 1]))
def test_whatever_the_csv_module_writes_is_read_back(tmp_path_factory, texts, delimiter, quoting):
    text, path = io.StringIO(), tmp_path_factory.getbasetemp() / "written.csv"
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting)
    writer.writerows([("task_id", "completion"), *enumerate(texts)])
    path.write_bytes(text.getvalue().encode())
    assert [row["completion"] for _, row in rows.read_rows(path)] == texts


@pytest.mark.parametrize(
    "given_as", [list, iter, pandas.DataFrame, lambda x: pandas.DataFrame(x).set_index("task_id")]
)
def test_rows_in_memory_stand_for_a_file(given_as):
    samples = [{"task_id": "t/0", "completion": text} for text in (RIGHT, WRONG, None, RIGHT)]
    scores = evaluate_functional_correctness(
        given_as(samples), [1], problem_file=given_as([PROBLEM])
    )
    assert scores == {"pass@1": 0.5} and not list(Path().glob("*results*"))
    assert read_problems(given_as([PROBLEM])) == {"t/0": PROBLEM}
    with Evaluator(problem_file=given_as([PROBLEM])) as evaluator:
        assert evaluator.check("t/0", RIGHT).passed


def test_rows_in_memory_have_results_where_output_says():
    samples = [{"task_id": "t/0", "completion": RIGHT}]
    evaluate_functional_correctness(samples, problem_file={"t/0": PROBLEM}, output="out")
    assert read_rows("out") == [{**samples[0], "result": "passed", "passed": True}]
    with pytest.raises(InputError, match="item 1 of this list is a str"):
        evaluate_functional_correctness([RIGHT], problem_file=[PROBLEM])


BY_NUMBER = {n: {"prompt": f"Return {n}.", "test_list": [f"assert f() == {n}"]} for n in (10, 2, 0)}


@pytest.mark.parametrize("form", ["index", "columns", "split", "in memory"])
def test_problems_keep_the_numbers_that_they_are_keyed_by(form):
    source = BY_NUMBER
    if form != "in memory":
        source = "f"
        pandas.DataFrame.from_dict(BY_NUMBER, orient="index").to_json(source, orient=form)
    prompts = {key: fields["prompt"] for key, fields in keys(source).items()}
    assert prompts == {str(n): f"Return {n}." for n in BY_NUMBER}


def test_the_numbers_that_label_samples_are_not_ids():
    row = {"prompt": PROBLEM["prompt"], "completion": RIGHT}
    assert evaluate_functional_correctness({7: row}, problem_file=[PROBLEM]) == {"pass@1": 1}
