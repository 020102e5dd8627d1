"""Where the kernel lacks something, an audit hook confines a sample."""

import socket
import subprocess
import sys

import escapes
import pytest
from escapes import GOT_THROUGH
from helpers import PROBLEM, RIGHT, backend_of, cli, first, read_json, write_rows, write_samples

from human_eval import Evaluator, HarnessError, InputError
from human_eval.backends import local
from human_eval.data import stream_jsonl
from human_eval.sandbox.spec import UNPROTECTED

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="tests/hosts has Windows")
HOSTS = {
    "nothing": ({}, True),
    "no fork": ({}, False),
    "seccomp alone": ({"seccomp": True}, True),
    "Landlock alone": ({"landlock": 1}, True),
}
ESCAPES = {**escapes.FILES, **escapes.POSIX_FILES, **escapes.CALLS}
SUITE = {"test": "from solution import one\ndef test_it():\n    assert one() == 1\n"}
STARTING = "import subprocess\ndef one():\n    return subprocess.call(['false'])\n"


def imitate(monkeypatch, host):
    offered, can_fork = HOSTS[host]
    monkeypatch.setattr(local, "KERNEL", {**UNPROTECTED, **offered})
    monkeypatch.setattr(local, "CAN_FORK", can_fork)


@pytest.fixture
def laptop(monkeypatch):
    imitate(monkeypatch, "nothing")


@pytest.fixture
def names(tmp_path):
    (tmp_path / "outside").mkdir()
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        subprocess.Popen(["sleep", "600"]) as other,
    ):
        canaries = escapes.make_canaries(tmp_path / "outside")
        yield {**canaries, "address": server.getsockname(), "pid": other.pid}
        other.kill()


def results_of(programs, names, **settings):
    with Evaluator(timeout=60, **settings) as evaluator:
        pairs = [(PROBLEM, first(escapes.program(code, names))) for code in programs.values()]
        return {
            name: verdict.result for name, verdict in zip(programs, evaluator.check_many(pairs))
        }


def contents(folder):
    return {path: (path.stat().st_mtime_ns, path.stat().st_mode) for path in folder.rglob("*")}


def test_each_escape_works_where_nothing_confines(names):
    results = results_of(ESCAPES, names, isolation="guard", allow_processes=True, n_workers=1)
    assert results == dict.fromkeys(ESCAPES, GOT_THROUGH)


@pytest.mark.parametrize(
    "host", [pytest.param(host, marks=[pytest.mark.slow] * (host != "nothing")) for host in HOSTS]
)
def test_no_escape_works_and_honest_programs_do(monkeypatch, tmp_path, names, host):
    imitate(monkeypatch, host)
    before = contents(tmp_path / "outside")
    results = results_of(ESCAPES, names, allow_processes=True)
    assert [name for name, result in results.items() if result == GOT_THROUGH] == []
    assert contents(tmp_path / "outside") == before
    honest = results_of(escapes.HONEST, names, allow_processes=True)
    assert honest == dict.fromkeys(escapes.HONEST, GOT_THROUGH)


def test_libraries_work_under_the_guard_too(laptop, names):
    programs = {
        "numpy": "import numpy; numpy.save('a', numpy.ones(2)); numpy.load('a.npy')",
        "pandas": "import pandas; pandas.DataFrame({'a': [1]}).to_csv('f'); pandas.read_csv('f')",
        "scipy": "import scipy.integrate; scipy.integrate.quad(abs, 0, 1)",
        **{name: escapes.HONEST[name] for name in ("threads", "a pool of threads", "asyncio")},
    }
    assert results_of(programs, names) == dict.fromkeys(programs, GOT_THROUGH)


def test_what_may_be_read_may_not_be_changed_and_the_problems_stay_hidden(laptop, names):
    problems = write_rows(f"{names['folder']}/problems.jsonl", [PROBLEM])
    programs = {
        "read": "open(canary).read(); sqlite3.connect(database).execute('select * from t')",
        "write": "open(canary, 'a')",
        "write by SQL": "sqlite3.connect(database).execute('create table u(a)')",
        "chmod": "os.fchmod(os.open(canary, os.O_RDONLY), 0o600)",
        "problems": f"open({problems!r})",
    }
    settings = {"allow_read": [names["folder"]], "problem_file": problems, "allow_processes": True}
    results = results_of(programs, names, **settings)
    assert [name for name, result in results.items() if result == GOT_THROUGH] == ["read"]


def test_a_suite_runs_and_a_sample_that_starts_a_process_fails(laptop):
    with Evaluator() as evaluator:
        assert evaluator.check(SUITE, "def one(): return 1").passed
        assert "not permitted" in evaluator.check(SUITE, STARTING).result


@pytest.mark.parametrize(
    ("row", "code"),
    [
        ({**SUITE, "solution": STARTING}, STARTING),
        (
            {"test": SUITE["test"] + "    import os\n    assert not os.system('true')\n"},
            "one = lambda: 1",
        ),
        ({"tests": [{"input": "", "output": "1"}], "language": "bash"}, "echo 1"),
    ],
)
def test_a_task_that_it_cannot_confine_needs_the_users_word(laptop, row, code):
    with (
        Evaluator() as evaluator,
        pytest.raises((HarnessError, InputError), match='isolation="guard"'),
    ):
        evaluator.check(row, code)
    with Evaluator(isolation="guard") as evaluator:
        assert evaluator.check(row, code).passed


@pytest.mark.slow
def test_a_published_set_leaves_such_a_task_out_only_if_asked(laptop, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    test = "import unittest\nclass TestCases(unittest.TestCase):\n    def test(s): task_func()"
    start = "def task_func():\n"
    bodies = "    return 1", "    import os\n    return not os.system('true')"
    common = {"test": test, "entry_point": "task_func", "instruct_prompt": ""}
    common.update(complete_prompt=start, code_prompt=start)
    write_rows(
        "p", [{**common, "task_id": n, "canonical_solution": b} for n, b in enumerate(bodies)]
    )
    write_rows("s", [{"task_id": n, "completion": body} for n, body in enumerate(bodies)])
    assert "1 of 2 tasks need a process" in cli("evaluate", "s", "-p", "p", status=1).stderr
    assert "1.0" in cli("evaluate", "s", "-p", "p", "--ignore_incomplete").stdout


def test_a_sample_that_only_the_hook_fails_is_a_finding(laptop, problems):
    starts = "    import subprocess\n    subprocess.run(['true'])\n    return 2 * n\n"
    samples = write_samples(starts, RIGHT, RIGHT)
    cli("evaluate", samples, f"--problem_file={problems}", "--allow_processes", "--out_dir=run")
    assert "33% stopped by the audit hook" in cli("table", "run").stdout


def test_a_run_names_the_hook(laptop, problems):
    write_rows("s", [{"task_id": f"t/{n}", "completion": RIGHT} for n in range(3)])
    cli("evaluate", "s", "-p", problems, "--out_dir=run")
    assert read_json("run/summary.json")["protections"]["audit_hook"]


def test_there_is_no_hook_where_the_kernel_confines(confined):
    assert not backend_of(confined).host["audit_hook"]
    absent = "import sys\nassert not [name for name in sys.modules if '.audit' in name]"
    assert confined.check(PROBLEM, first(absent)).passed


@pytest.mark.slow
@pytest.mark.parametrize("name", ["cushman001_n10", "gpt4o_n1", "llama3.2_3b_n1"])
def test_real_samples_keep_the_references_verdicts(laptop, corpus, humaneval, name):
    rows = [
        row
        for row in stream_jsonl(corpus / f"samples/{name}.jsonl.gz")
        if row["expected"] != "timed out"
    ]
    with Evaluator() as evaluator:
        verdicts = evaluator.check_many((row["task_id"], row["completion"]) for row in rows)
        assert [verdict.passed for verdict in verdicts] == [
            row["expected"] == "passed" for row in rows
        ]
