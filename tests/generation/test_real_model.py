"""A real model behind two real servers, and the real Gaia client. See docs/testing.md."""

import re
import shutil
import socket
import subprocess
import urllib.request
from pathlib import Path

import pytest
from helpers import cli, command, read_json, read_rows, wait_until
from servers import Model

import human_eval

pytestmark = pytest.mark.model
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def program(name):
    return shutil.which(name) or pytest.fail(f"{name} is not on PATH; see docs/testing.md")


@pytest.fixture(scope="module", params=["transformers", "llama-server"])
def served(request, tmp_path_factory):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    words = ["serve", MODEL, "--device", "cpu"]
    if request.param == "llama-server":
        weights = tmp_path_factory.mktemp("llama") / "model.gguf"
        python = Path(program("transformers")).with_name("python")
        command(python, Path(__file__).with_name("to_gguf.py"), MODEL, weights)
        words = ["--model", weights, "--alias", MODEL, "--ctx-size", "2048"]
    where = ["--host", "127.0.0.1", "--port", str(port)]
    server = subprocess.Popen([program(request.param), *words, *where])

    def is_up():
        assert server.poll() is None
        try:
            return (
                urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5).status == 200
            )
        except OSError:
            return False

    try:
        wait_until(is_up, 300)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.kill()
        server.wait()


@pytest.mark.parametrize("mode", ["chat", "completion"])
def test_from_a_real_model_to_a_verified_score(served, humaneval, mode):
    flags = [f"--model={MODEL}", f"--base_url={served}", f"--mode={mode}", "--max_tokens=64"]
    assert "pass@1:" in cli("run", *flags, "--max_problems=3", "--workers=1").stdout
    for row in read_rows("results/samples.jsonl"):
        assert row["reply"] and row["finish_reason"] and row["usage"]["completion_tokens"] > 0
    assert read_json("results/summary.json")["total"] == 3
    assert any(re.search("def |return", row["reply"]) for row in read_rows("results/samples.jsonl"))
    assert "verified: humaneval@v1.0-subset," in cli("verify", "results").stdout


def test_the_gaia_client_accepts_our_results_file(humaneval):
    with Model(lambda request: "    return True") as model:
        human_eval.run("m", base_url=model.url, harness_url="https://example.com/harness/tree/abc")
    Path("gaia/registry").mkdir(parents=True)
    push = "push --benchmark humaneval --from-result-file results/results.json"
    who = "--skill-id example/skill --attestor example --dry-run"
    no_network = ["unshare", "--net", "--map-root-user"]
    done = command(*no_network, program("gaia"), "--registry", "gaia", *push.split(), *who.split())
    assert read_json("results/results.json")["benchmarkInputHash"] in done.stdout
