"""Interrupted runs, killed workers and full disks."""

import contextlib
import os
import resource
import shutil
import signal
from pathlib import Path

import pytest
from helpers import (
    CLASSIC,
    PROBLEM,
    RIGHT,
    WRONG,
    backend_of,
    children,
    command,
    descendants,
    first,
    is_alive,
    linux_only,
    read_rows,
    submit,
    wait_until,
    write_rows,
    write_samples,
)

from human_eval import Evaluator, HarnessError
from human_eval.backends import local
from human_eval.engine.journal import Journal

pytestmark = linux_only
RESULTS, JOURNAL = Path("samples.jsonl_results.jsonl"), Path("samples.jsonl_results.jsonl.journal")


@pytest.fixture
def gated(problems, tmp_path):
    """A command whose last sample waits until the file gate/open exists."""
    for name in ("gate", "tmp"):
        os.mkdir(name)
    wait = f"import os, time\nwhile not os.path.exists('{tmp_path}/gate/open'): time.sleep(0.01)"
    write_samples(*(each + f"#{n}" for n in range(15) for each in (RIGHT, WRONG)), first(wait))
    return [*CLASSIC, "samples.jsonl", "-p", problems, "--timeout=300", "--allow_read=gate"]


def open_the_gate():
    """The file is given an old date, or it would count as an edit."""
    Path("gate/open").touch()
    os.utime("gate/open", (0, 0))


@pytest.fixture
def begin(start, gated):
    """Start that command, and wait until all the other samples are in the journal."""

    def begun():
        process = start(gated, env={**os.environ, "TMPDIR": os.path.abspath("tmp")})
        wait_until(lambda: JOURNAL.exists() and JOURNAL.read_bytes().count(b"\n") > 30)
        return process

    return begun


@pytest.mark.parametrize(
    ("sent", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
def test_an_interrupted_run_leaves_nothing_running_and_resumes_to_the_same_file(
    gated, begin, sent, status
):
    process = begin()
    family = descendants(process.pid)
    process.send_signal(sent)
    assert "pass@" not in process.communicate(timeout=30)[0] and process.returncode == status
    wait_until(lambda: not any(map(is_alive, family)) and not os.listdir("tmp"))
    assert family and not RESULTS.exists()

    open_the_gate()
    assert "which holds 30 verdicts" in command(*gated).stderr
    resumed = RESULTS.read_bytes()
    assert not JOURNAL.exists()
    assert "resuming" not in command(*gated).stderr and RESULTS.read_bytes() == resumed


@pytest.mark.slow
def test_a_journal_is_trusted_only_for_the_same_programs_and_settings(gated, begin):
    process = begin()
    process.kill()
    process.communicate()
    open_the_gate()
    keys = [bytes.fromhex(line[:32]) for line in JOURNAL.read_text().splitlines()[1:]]
    journal = Journal(JOURNAL)
    journal.add([(key, ["failed: from the journal", "exception", 0.0, {}]) for key in keys])
    journal.close()
    marked = JOURNAL.read_bytes()

    def taken(*flags):
        JOURNAL.write_bytes(marked)
        command(*gated, *flags)
        return RESULTS.read_text().count("from the journal")

    assert [
        taken(),
        taken("--timeout=200"),
        taken("--judge=strict"),
        taken("--memory_limit=1GiB"),
    ] == [30, 0, 0, 0]
    Path("problems.jsonl").write_text(
        Path("problems.jsonl").read_text().replace("(4) == 8", "(5) == 10")
    )
    assert taken() == 0


def test_no_verdict_is_reused_once_a_file_that_samples_read_has_been_edited(gated, begin, tmp_path):
    Path("gate/factor").write_text("3")
    reading = f"    return n * int(open('{tmp_path}/gate/factor').read())\n"
    rows = read_rows("samples.jsonl")
    write_rows("samples.jsonl", [{**rows[0], "completion": reading}, *rows[1:]])
    process = begin()
    process.kill()
    process.wait()

    Path("gate/factor").write_text("2")
    os.utime(JOURNAL, (1000, 1000))  # so that the edit is later by any file system's clock
    open_the_gate()
    assert "every sample is judged again" in command(*gated).stderr
    assert [row["passed"] for row in read_rows(RESULTS)] == [True, False] * 15 + [True]


def test_a_full_disk_is_an_error_and_the_run_resumes(gated, begin):
    process = begin()
    room = JOURNAL.stat().st_size + 10
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (room, room))
    open_the_gate()
    output, errors = process.communicate(timeout=60)
    assert process.returncode == 1 and "No score is given" in errors
    assert "pass@" not in output and not RESULTS.exists()
    assert "which holds 30 verdicts" in command(*gated).stderr
    assert [row["passed"] for row in read_rows(RESULTS)] == [True, False] * 15 + [True]


def test_two_runs_on_one_file_do_not_corrupt_each_other(gated, begin):
    runs = [begin(), begin()]
    assert "Waiting for it" in runs[1].stderr.readline()
    open_the_gate()
    assert len({process.communicate(timeout=60)[0] for process in runs}) == 1
    assert [process.returncode for process in runs] == [0, 0]
    assert [row["passed"] for row in read_rows(RESULTS)] == [True, False] * 15 + [True]


def sleeping_sample(evaluator):
    """The worker, the zygote and the process of a sample that has reached its sleep."""
    for worker in list(backend_of(evaluator).workers):
        for zygote in children(worker.process.pid):
            for sample in children(zygote):
                # A child that waits for the next sample is in the same folder.
                with contextlib.suppress(OSError):
                    if any(
                        fd.readlink().name == "asleep"
                        for fd in Path(f"/proc/{sample}/fd").iterdir()
                    ):
                        return worker.process.pid, zygote, sample
    return None


NAPPER = first("import time; file = open('asleep', 'w'); time.sleep(1.5)")


@pytest.mark.parametrize("sent", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.parametrize("victim", [0, 1, 2], ids=["worker", "zygote", "sample"])
@pytest.mark.slow
def test_a_process_killed_from_outside_is_replaced_and_its_sample_rerun(victim, sent):
    with Evaluator(n_workers=1) as evaluator:
        future = submit(evaluator, PROBLEM, NAPPER)
        pids = wait_until(lambda: sleeping_sample(evaluator))
        os.kill(pids[victim], sent)
        assert future.result(60).result == "passed"
        assert not is_alive(pids[2])


@pytest.mark.parametrize("victim", [0, 2], ids=["worker", "sample"])
def test_if_that_keeps_happening_there_is_an_error_and_no_verdict(confined, victim):
    with Evaluator(n_workers=1) as evaluator:
        future = submit(evaluator, PROBLEM, NAPPER)
        while (pids := wait_until(lambda: future.done() or sleeping_sample(evaluator))) is not True:
            os.kill(pids[victim], signal.SIGKILL)
            wait_until(lambda: not is_alive(pids[2]))
        with pytest.raises(HarnessError, match="times in a row"):
            future.result()


def test_a_scratch_folder_that_a_cleaner_removed_is_made_again(confined):
    with Evaluator(n_workers=1) as evaluator:
        shutil.rmtree(next(iter(backend_of(evaluator).workers)).root)
        assert evaluator.check(PROBLEM, first("open('file', 'w')")).result == "passed"


def test_a_fresh_interpreter_killed_from_outside_is_run_again(monkeypatch, tmp_path):
    monkeypatch.setattr(local, "CAN_FORK", False)
    once = f"import os, signal\nif not os.path.exists({str(tmp_path / 'mark')!r}):\n"
    once += f"    open({str(tmp_path / 'mark')!r}, 'w'); signal.raise_signal(9)"
    with Evaluator(isolation="guard") as evaluator:
        assert evaluator.check(PROBLEM, first(once)).passed and os.path.exists("mark")
