import gzip
import json
import os
import tracemalloc
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from helpers import (
    PROBLEM,
    RIGHT,
    STDIN,
    WRONG,
    cli,
    fenced,
    read_json,
    read_rows,
    write_rows,
    write_samples,
)
from hypothesis import given
from hypothesis import strategies as st

from human_eval import InputError, benchmarks
from human_eval.core.findings import Finding
from human_eval.evaluation import evaluate_functional_correctness
from human_eval.inputs import records
from human_eval.samples.file import SampleFile
from human_eval.settings import Settings

ROWS = [
    {"task_id": "t/0", "completion": RIGHT + "# é\u2028☃"},
    {"task_id": "t/1", "completion": WRONG},
    {"task_id": "t/2", "completion": RIGHT},
]
WHOLE = [PROBLEM["prompt"] + row["completion"] for row in ROWS]


def lines(rows, **how):
    return "".join(json.dumps(row, ensure_ascii=False, **how) + "\n" for row in rows)


def with_ids(*ids):
    return lines({**row, "task_id": each} for row, each in zip(ROWS, ids)).encode()


TEXT = lines(ROWS)
FORMS = {
    "bom": TEXT.encode("utf-8-sig"),
    "powershell": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 with no bom": TEXT.encode("utf-16-be"),
    "blank lines": TEXT.replace("\n", "\r\n \r\n").encode(),
    "files joined with their boms": b"".join(lines([row]).encode("utf-8-sig") for row in ROWS),
    "utf-32": TEXT.encode("utf-32"),
    "carriage returns": TEXT.replace("\n", "\r").encode(),
    "no line ends": TEXT.replace("\n", "").encode(),
    "array on one line": json.dumps(ROWS).encode(),
    "array": json.dumps(ROWS, indent=1).encode(),
    "pretty objects": lines(ROWS, indent=2).encode(),
    "gzip members": b"".join(gzip.compress(lines([row]).encode()) for row in ROWS),
    "old results": lines({**row, "result": "passed", "passed": True} for row in ROWS).encode(),
    "evalplus": lines({"task_id": f"t/{n}", "solution": w} for n, w in enumerate(WHOLE)).encode(),
    "bigcode": json.dumps([[each] for each in WHOLE]).encode(),
    "numbers": with_ids(0, "1", 2.0),
    "spellings": with_ids("T/0", "t_1", "T-2"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_scores_as_the_clean_file_does(problems, form):
    Path("s.txt").write_bytes(FORMS[form])
    assert evaluate_functional_correctness("s.txt", problem_file=problems) == {"pass@1": 2 / 3}
    assert [row["passed"] for row in read_rows("s.txt_results.jsonl")] == [True, False, True]


def test_the_locale_does_not_matter(problems):
    Path("s").write_bytes(TEXT.encode())
    environment = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    cli("evaluate", "s", "-p", problems, env=environment)
    assert read_rows("s_results.jsonl")[0] == {**ROWS[0], "result": "passed", "passed": True}


REFUSED = {
    "holds no samples": b"\n",
    "JSON needs double quotes": TEXT.replace('"', "'").encode(),
    "line 3: this record is cut short": TEXT.encode()[:-9],
    "gzip stream is cut short": gzip.compress(TEXT.encode())[:-12],
    "line 2: this is not UTF-8": b"\n" + '{"task_id": "é"}'.encode("latin-1"),
    "line 301: this is not UTF-8": TEXT.encode() * 100 + b"\xe9",
    "line 4: this is not UTF-16": TEXT.encode("utf-16") + b"\0\xd8a\0",
    "line 6: unknown task 'no'": json.dumps([ROWS[0], {"task_id": "no"}], indent=1).encode(),
    "filled with zero bytes": bytes(4096),
    "line 1: the JSON is nested": b'{"a":' * 100_000,
    "line 1: the array is cut short": json.dumps(ROWS).encode()[:-1],
    "2 lists for 3 tasks": json.dumps([["a"], ["b"]]).encode(),
    "line 1: 'completion' is a list": b'{"task_id": 0, "completion": ["a"]}',
    "line 1: 'code' may or may not": b'{"task_id": 0, "code": "a"}',
    "line 1: expected an object": b"3",
    "line 1: unknown task 'other/0'": with_ids("other/0"),
    "line 1: .* inflates more than": gzip.compress(b'"' + b"a" * (1 << 20))
    + gzip.compress(b"a" * (1 << 20)) * 5000,
    "inflates more than 400 times": gzip.compress(b" " * (1 << 20)) * 5000,
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_cannot_be_read_is_refused_with_its_cause(problems, message):
    Path("s").write_bytes(REFUSED[message])
    with pytest.raises(InputError, match=message):
        evaluate_functional_correctness("s", problem_file=problems)


def test_an_id_that_could_mean_two_tasks_is_refused():
    problems = write_rows("p", [{**PROBLEM, "task_id": name} for name in ("a/1", "b/1")])
    with pytest.raises(InputError, match="line 1: task 1 could be 'a/1' or 'b/1'"):
        evaluate_functional_correctness(
            write_rows("s", [{"task_id": 1, "completion": ""}]), problem_file=problems
        )


def test_null_completions_fail_with_one_warning(problems, caplog):
    scores = evaluate_functional_correctness(
        write_samples(None, None, RIGHT), problem_file=problems
    )
    assert scores == {"pass@1": 1 / 3}
    assert caplog.text.count("2 of 3 completions are null") == 1


def test_replies_get_a_note_and_then_pass_with_extract(problems, caplog):
    samples = write_samples(*[fenced(WHOLE[0])] * 3)
    assert evaluate_functional_correctness(samples, problem_file=problems) == {"pass@1": 0}
    assert "3 of 3 samples failed because they are not plain code" in caplog.text
    assert "about 3 would pass with `extract=True`" in caplog.text
    assert "note: about 3 of 3" in (said := cli("evaluate", samples, "-p", problems).stderr)
    assert "would pass with --extract" in said
    assert evaluate_functional_correctness(samples, problem_file=problems, extract=True) == {
        "pass@1": 1
    }
    row = read_rows("samples.jsonl_results.jsonl")[0]
    assert row["completion"] == fenced(WHOLE[0]) and "fence" in row["extraction_steps"]
    assert RIGHT in row["extracted_code"] and "```" not in row["extracted_code"]


def open_samples(path, problems, **options):
    benchmark = benchmarks.load(Settings.of({"problem_file": problems}))
    return closing(SampleFile(path, benchmark, **options))


def test_each_note_is_also_a_finding(problems, caplog):
    rows = [{"task_id": task_id, "completion": None} for task_id in ("t/0", "t/0", "other/7")]
    with open_samples(write_rows("s", rows), problems, skip_unknown=True) as samples:
        samples.require_every_task(ignore_incomplete=True)
    assert [finding._replace(message="") for finding in samples.findings] == [
        Finding("unknown_task", "", samples=1, tasks=("other/7",)),
        Finding("null_completion", "", samples=2),
        Finding("incomplete", "", tasks=("t/1", "t/2")),
    ]
    assert caplog.messages == [f"note: {finding.message}" for finding in samples.findings]


def test_a_clean_file_has_no_findings(problems):
    with open_samples(write_rows("s", ROWS), problems) as samples:
        samples.require_every_task(ignore_incomplete=False)
    assert samples.findings == []


def large_results():
    """One object of 65 MiB, most of which is a failed test's input."""
    result = {"solution": WHOLE[0], "plus_fail_tests": ["x" * (65 << 20)]}
    return {"hash": "", "eval": {"t/0": [result]}}


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.slow
def test_one_object_of_over_64_mib_is_read(problems, indent):
    Path("s").write_text(json.dumps(large_results(), indent=indent))
    with open_samples("s", problems) as samples:
        assert [sample.row["solution"] for sample in samples] == [WHOLE[0]]
    os.remove("s")


def test_an_archives_member_of_over_64_mib_is_read(problems):
    with zipfile.ZipFile("s", "w") as archive:
        archive.writestr("header.json", '{"eval": {}, "status": "success"}')
        archive.writestr("samples/0.json", json.dumps(large_results()))
    with open_samples("s", problems) as samples:
        assert len(samples) == 1
    os.remove("s")


@pytest.mark.parametrize("indent", [None, 2])
def test_a_record_over_the_limit_is_refused(indent):
    Path("f").write_text("{}\n" + json.dumps(["x" * 1024] * 1024, indent=indent))
    with pytest.raises(InputError, match="line 2: a record is larger than the limit of 1 MiB"):
        list(records.read_records("f", max_record=1 << 20))


@pytest.mark.parametrize("second_line", ["", '{"task_id": "t/0", "compl'])
def test_json_lines_are_not_held_in_memory_even_after_a_bad_line(problems, second_line):
    line = lines([{"task_id": "t/0", "completion": "#" * 10_000}])
    Path("s").write_text(line + second_line + "\n" + line * 2000)
    benchmark = benchmarks.load(Settings.of({"problem_file": problems}))
    tracemalloc.start()
    try:
        if second_line:
            with pytest.raises(InputError, match="line 2: this record is cut short"):
                SampleFile("s", benchmark)
        else:
            SampleFile("s", benchmark).close()
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < os.path.getsize("s") / 4


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3)
    ),
    max_leaves=8,
)


@given(
    st.lists(values, max_size=5),
    st.sampled_from(["utf-8", "utf-16", "utf-32"]),
    st.sampled_from([None, 2]),
)
def test_any_values_are_read_back(items, encoding, indent):
    Path("f").write_bytes(lines(items, indent=indent).encode(encoding))
    assert [value for _, value in records.read_records("f", open_arrays=False)] == items


@given(st.binary(max_size=40) | st.text('[]{}",:1e\\ \n', max_size=20).map(str.encode))
def test_any_bytes_are_read_or_refused_with_a_line(raw):
    Path("f").write_bytes(raw)
    try:
        assert all(line >= 1 for line, _ in records.read_records("f"))
    except InputError as error:
        assert str(error).startswith("f, line ")


CONTEST = {"task_id": "t", "question": "Echo.", "tests": [{"input": "1", "output": "1"}]}


@pytest.mark.parametrize("extract", [False, True])
@pytest.mark.parametrize(
    ("columns", "key"),
    [
        ({"language": "JavaScript"}, "js"),
        ({"language": "C++17"}, "cpp"),
        ({"lang": "c"}, "cpp"),
        ({"language": "PyPy 3"}, "py"),
    ],
)
def test_a_contest_sample_is_in_the_language_that_it_names(columns, key, extract):
    path = write_rows(
        "s", [{"task_id": "t", "completion": "```rust\nfn main() {}\n```", **columns}]
    )
    with open_samples(
        path, [CONTEST], judging=Settings.of({"extract": extract}).judging
    ) as samples:
        assert [sample.task.extension for sample in samples] == [key]


@pytest.mark.usefixtures("confined")
def test_an_unfenced_reply_runs_in_its_samples_language():
    rows = [{"task_id": "t", "language": "bash", "completion": "read n\necho $n"}]
    assert evaluate_functional_correctness(rows, problem_file=[CONTEST], extract=True) == {
        "pass@1": 1
    }


@pytest.mark.parametrize(
    ("problem", "language", "cause"),
    [
        (CONTEST, "Haskell", "its language is 'haskell'"),
        ({**CONTEST, "language": "java"}, "python", "can only be answered in java"),
        ({**CONTEST, "fn_name": "f"}, "cpp", "can only be answered in python"),
        ({**STDIN, "question_id": "t"}, "cpp", "can only be answered in python"),
    ],
)
def test_a_language_that_the_task_cannot_take_is_refused(problem, language, cause):
    rows = [{"task_id": "t", "language": language, "completion": ""}]
    with pytest.raises(InputError, match=f"line 1: .*{cause}"):
        evaluate_functional_correctness(rows, problem_file=[problem])


def test_tests_that_a_row_keeps_in_other_files_are_a_stored_finding(caplog):
    problem = {"official_tests": CONTEST["tests"], "generated_tests": 30}
    problems = write_rows("p", [{"task_id": name, **problem} for name in "ab"])
    samples = write_rows("s", [{"task_id": "a", "completion": "print(input())"}])
    evaluate_functional_correctness(
        samples, problem_file=problems, ignore_incomplete=True, out_dir="run"
    )
    findings = read_json("run/summary.json")["findings"]
    assert [finding["tasks"] for finding in findings if finding["kind"] == "caveat"] == [["a"]]
    assert caplog.text.count("only the official ones run") == 1
    assert "only the official ones run" in cli("report", "run").stdout
