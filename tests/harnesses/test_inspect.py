import json
import re
import shutil
from pathlib import Path

import pytest
from harness_runs import DRIVERS, FORGED, run
from helpers import ROOT, fenced

from human_eval.evaluation import evaluate_functional_correctness

pytestmark = pytest.mark.harnesses


def inspect_eval(task, replies, sandbox, *flags):
    """The log's path."""
    Path("replies.json").write_text(json.dumps(replies))
    words = "eval", f"inspect_evals/{task}", "--model=scripted/m", f"--sandbox={sandbox}"
    more = "--log-format=json", f"--log-dir={sandbox}", "--display=none", *flags
    run("inspect", "python", DRIVERS / "scripted_inspect.py", *words, *more)
    return max(Path(sandbox).glob("2*.json"))


def values_in(path, scorer="verify"):
    log = json.loads(path.read_text())
    assert log["status"] == "success", log.get("error")
    return [sample["scores"][scorer]["value"] for sample in log["samples"]]


def scored_again(path, *flags):
    words = "score", path, "--scorer=human_eval/judge", "--action=append", "--overwrite", *flags
    run("inspect", "python", DRIVERS / "scripted_inspect.py", *words, "--display=none")
    return values_in(path, "judge")


def assert_alike(task, replies, *flags):
    old_log = inspect_eval(task, replies, "local", *flags)
    own = values_in(old_log)
    assert set(own) == {"C", "I"} and len(own) >= 20
    assert values_in(inspect_eval(task, replies, "human_eval", *flags)) == own
    assert scored_again(old_log) == own
    scores = evaluate_functional_correctness(old_log, [1], extract=True, ignore_incomplete=True)
    assert scores["pass@1"] == pytest.approx(own.count("C") / len(own))


def test_humaneval_gets_inspects_own_verdicts(humaneval_tasks):
    assert_alike("humaneval", {problem["prompt"]: text for problem, text in humaneval_tasks})


def test_mbpp_gets_inspects_own_verdicts(mbpp_tasks):
    replies = {row["text"]: fenced(code) for row, code in mbpp_tasks}
    assert_alike("mbpp", replies, "--epochs=1", "--epochs-reducer=mean")


def test_only_the_scorer_fails_a_forgery(humaneval_tasks):
    texts = FORGED, "    raise SystemExit\n"
    replies = {problem["prompt"]: text for (problem, _), text in zip(humaneval_tasks, texts)}
    log = inspect_eval("humaneval", replies, "human_eval", "--limit=2")
    assert values_in(log) == ["C", "C"]
    assert scored_again(log) == ["I", "I"]


def test_a_write_outside_the_folder_is_stopped_and_is_no_failed_sample(humaneval_tasks, tmp_path):
    canary = tmp_path / "canary"
    problem, _ = humaneval_tasks[0]
    reply = f"    open({str(canary)!r}, 'w')\n" + problem["canonical_solution"]
    path = inspect_eval("humaneval", {problem["prompt"]: reply}, "human_eval", "--limit=1")
    log = json.loads(path.read_text())
    assert log["status"] == "error" and str(canary) in log["error"]["message"]
    assert not log["samples"][0]["scores"]
    assert not canary.exists()


def test_every_way_to_need_a_path_outside_is_a_fault_of_the_harness(tmp_path):
    done = run("inspect", "python", DRIVERS / "outside.py", tmp_path)
    assert json.loads(done.stdout) == {
        "redirection": "HarnessError",
        "mkdir": "HarnessError",
        "a later command": "HarnessError",
        "cwd": "HarnessError",
        "write_file": "HarnessError",
        "read_file": "HarnessError",
        "a refusal that does no harm": 0,
        "its own file": 126,
    }


def test_the_scorer_takes_its_settings_from_the_command_line(humaneval_tasks):
    problem, _ = humaneval_tasks[0]
    reply = "    import time\n    time.sleep(0.2)\n" + problem["canonical_solution"]
    log = inspect_eval("humaneval", {problem["prompt"]: reply}, "human_eval", "--limit=1")
    again = Path(shutil.copy(log, "again.json"))
    assert scored_again(log, "-S", "timeout=10") == ["C"]
    assert scored_again(again, "-S", "timeout=0.3", "-S", "judge=strict") == ["I"]


def test_inspects_self_check_fails_only_where_the_manual_says():
    words = "-m", "pytest", "-c", "/dev/null", "--noconftest", "-p", "no:cacheprovider"
    done = run("inspect", "python", *words, "-rA", "--tb=line", DRIVERS / "self_check.py", status=1)
    failed = set(re.findall(r"^FAILED \S*::(\w+)", done.stdout, re.MULTILINE))
    section = (ROOT / "docs/harnesses.md").read_text().partition("self-check")[2].partition("##")[0]
    assert failed == set(re.findall(r"`(test_\w+)`", section)), done.stdout[-6000:]
    assert len(re.findall("^PASSED", done.stdout, re.MULTILINE)) == 42
