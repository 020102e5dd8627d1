import json
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import CLI, PROBLEM, RIGHT, WRONG, backend_of, cli, first, wait_until, write_samples

from human_eval import Evaluator, HarnessError
from human_eval.evaluation import evaluate_functional_correctness

pytestmark = pytest.mark.ray


def test_a_node_killed_in_mid_run_changes_nothing_in_the_results(
    cluster, problems, caplog, tmp_path
):
    """The later samples wait at a gate, and are more than one node may hold."""
    gate, journal = tmp_path / "gate", Path("ray.journal")
    gate.mkdir()
    wait = f"import os, time\nwhile n > 30 and not os.path.exists('{gate}/open'): time.sleep(0.01)"
    samples = write_samples(*(f"{x}n = {n}\n{wait}" for n in range(200) for x in (RIGHT, WRONG)))
    how = {"problem_file": problems, "allow_read": gate, "timeout": 300}
    on_ray = {"backend": "ray", "ray_address": cluster.address, "output": "ray"}
    with ThreadPoolExecutor() as pool:
        run = pool.submit(evaluate_functional_correctness, samples, **how, **on_ray)
        try:
            wait_until(lambda: journal.exists() and journal.read_bytes().count(b"\n") > 1)
            cluster.remove_node(next(iter(cluster.worker_nodes)), allow_graceful=False)
            wait_until(lambda: "was lost" in caplog.text, 200)
        finally:
            (gate / "open").touch()
        run.result(300)
    cluster.grow()
    evaluate_functional_correctness(samples, **how, output="local")
    assert Path("ray").read_bytes() == Path("local").read_bytes()


def test_the_command_is_confined_and_strict_on_the_cluster(cluster, problems, confined, tmp_path):
    write_samples(
        RIGHT,
        first(f"open('{tmp_path}/canary', 'w')"),
        "    from unittest.mock import ANY\n    return ANY\n",
    )
    flags = ["--backend=ray", f"--ray_address={cluster.address}", "--judge=strict", "--timeout=20"]
    done = cli("evaluate", "samples.jsonl", "-p", problems, *flags)
    assert done.stdout.endswith("{'pass@1': 0.3333333333333333}\n") and not Path("canary").exists()


def test_closing_leaves_no_scratch_folder_on_a_node(cluster):
    with Evaluator(backend="ray", ray_address=cluster.address) as evaluator:
        said = evaluator.check(PROBLEM, first("import posix; raise OSError(posix.getcwd())")).result
    assert "human-eval-" in said
    wait_until(lambda: not Path(said.removeprefix("failed: ")).parent.exists())


def test_a_node_with_another_python_or_weaker_isolation_is_reported(cluster, caplog):
    odd = {"python": "3.0.1", "landlock": 0, "seccomp": True}
    with Evaluator(backend="ray", ray_address=cluster.address) as evaluator:
        assert evaluator.check(PROBLEM, RIGHT).passed
        backend_of(evaluator).check_node("node b", odd)
        said = caplog.text
        assert (
            "node b runs Python 3.0.1" in said and "node b lacks any way to protect files" in said
        )
        evaluator._engine.settings.host.isolation = "kernel"
        with pytest.raises(HarnessError, match="node b lacks any way to protect files"):
            backend_of(evaluator).check_node("node b", odd)


def test_another_language_is_judged_with_each_nodes_tools(cluster):
    row = {"language": "sh", "prompt": "f() {\n", "tests": "}\n[[ $(f) = 1 ]]"}
    with Evaluator(backend="ray", ray_address=cluster.address) as evaluator:
        verdicts = evaluator.check_many([(row, "echo 1"), (row, "echo 2")])
        assert [each.kind for each in verdicts] == ["passed", "wrong_answer"]
        assert backend_of(evaluator).host["toolchains"]["sh"].startswith("bash")


def test_the_service_fronts_a_cluster(cluster, start):
    process = start(
        [*CLI, "serve", "--port=0", "--backend=ray", f"--ray_address={cluster.address}"]
    )
    body = json.dumps({"language": "python", "code": "print(6 * 7)"}).encode()
    url = process.stdout.readline().split()[-1] + "/run_code"
    request = urllib.request.Request(url, body, {"Content-Type": "application/json"})
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
        assert json.load(answer)["run_result"]["stdout"] == "42\n"
    process.terminate()
    process.wait(60)
