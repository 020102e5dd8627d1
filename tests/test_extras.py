"""Each extra alone does its job: from a wheel at its lowest versions, from git at the newest."""

import hashlib
import json
import os
import re
import shutil
import urllib.request
import zipfile
from pathlib import Path

import pytest
from helpers import PROBLEM, RIGHT, ROOT, command, write_rows
from servers import Boxer, Files, Model
from test_install import built, empty_cache, install  # noqa: F401

pytestmark = pytest.mark.extras
SUITE = {"task_id": "t/0", "test": "def test_it():\n    assert double(2) == 4\n"}
ALONE = "unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"
OFFLINE = {"PATH": os.environ["PATH"], "HF_HOME": "hub", "HF_HUB_OFFLINE": "1"}
CONTENT = b"{}\n"
DOWNLOAD = """
from human_eval.benchmarks.livecodebench import releases
print(open(releases.download(["test.jsonl"])[0]).read())
"""


def scores(programs, *flags, before=()):
    done = command(*before, programs / "human-eval", "evaluate", "s", "--problem_file=p", *flags)
    return done.stdout.endswith("{'pass@1': 1.0}\n")


def openai(programs, start):
    with Model(lambda request: RIGHT) as model:
        words = "run", "--problem_file=p", "--model=m", f"--base_url={model.url}"
        return "1/1" in command(programs / "human-eval", *words).stdout


def report(programs, start):
    scores(programs, "--out_dir=run")
    command(programs / "human-eval", "report", "run", "--html=page")
    return "<i class=k>return</i>" in Path("page").read_text()


def livecodebench(programs, start):
    class Hub(Files):
        def answer(self, path, headers, body):
            return super().answer("/file", headers, body)

    headers = {"X-Repo-Commit": "0" * 40, "ETag": hashlib.sha256(CONTENT).hexdigest()}
    with Hub({"/file": CONTENT}, lambda data: headers) as hub:
        variables = {"HF_ENDPOINT": hub.url, "HF_HOME": "hub"}
        return command(programs / "python", "-c", DOWNLOAD, env=variables).stdout.strip() == "{}"


def bigcodebench(programs, start):
    return livecodebench(programs, start) and parquet(programs, start)


def parquet(programs, start):
    import pandas

    pandas.DataFrame([PROBLEM]).to_parquet("p")
    return scores(programs)


def inspect(programs, start):
    shutil.copy(ROOT / "tests/cases/tools/inspect.eval", "s")
    problems = f"--problem_file={ROOT}/tests/cases/files/problems.jsonl"
    return "0.5}" in command(programs / "human-eval", "evaluate", "s", problems, "--extract").stdout


def suite(programs, start):
    write_rows("p", [{**SUITE, "prompt": PROBLEM["prompt"]}])
    return scores(programs) and scores(programs, "--judge=strict")


def serve(programs, start):
    url = start([programs / "human-eval", "serve", "--port=0"]).stdout.readline().split()[-1]
    body = json.dumps({"language": "pytest", "code": "def test_it(): pass"}).encode()
    request = urllib.request.Request(url + "/run_code", body, {"Content-Type": "application/json"})
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(request) as answer, opener.open(url + "/metrics") as metrics:
        return json.load(answer)["status"] == "Success" and b"verdicts" in metrics.read()


def boxer(programs, start):
    with Boxer() as server:
        return scores(programs, "--backend=boxer", f"--boxer_url={server.url}")


def ray(programs, start):
    return scores(programs, "--backend=ray", before=ALONE)


def prints(programs, source):
    return command(*ALONE, programs / "python", "-c", source, env=OFFLINE).stdout.split()[-1]


def evaluate(programs, start):
    source = """import evaluate, human_eval.integrations.code_eval as ours
metric = evaluate.load(ours.PATH)
print(metric.compute(predictions=[["a = 1", "a = 2"]], references=["assert a == 1"])[0]["pass@1"])
"""
    return prints(programs, source) == "0.5"


def lm_eval(programs, start):
    source = f"""from lm_eval.tasks import TaskManager
import human_eval.integrations.lm_eval.hooks
folder = {command(programs / "python", "-m", "human_eval.integrations.lm_eval").stdout.strip()!r}
print("humaneval_evalplus" in TaskManager(include_path=folder, include_defaults=False).all_tasks)
"""
    return prints(programs, source) == "True"


def verifiers(programs, start):
    source = "import verifiers\nfrom human_eval.integrations.verifiers import reward_with\n"
    return prints(programs, source + "print(callable(reward_with(max_tests=2)))") == "True"


JOBS = {
    each.__name__: each
    for each in (openai, report, livecodebench, bigcodebench, parquet, inspect, serve, boxer, ray)
}
JOBS.update({"evaluate": evaluate, "lm-eval": lm_eval, "verifiers": verifiers})
JOBS["pytest"] = suite


@pytest.mark.parametrize("versions", ["lowest", "newest"])
@pytest.mark.parametrize("extra", JOBS)
def test_an_extra_does_its_job(built, start, extra, versions):  # noqa: F811
    [wheel] = built.glob("dist/*.whl")
    wanted = [f"human-eval[{extra}] @ git+{built.as_uri()}"]
    if versions == "lowest":
        with zipfile.ZipFile(wheel) as archive:
            [name] = [each for each in archive.namelist() if each.endswith("/METADATA")]
            bounds = re.findall(
                rf'Dist: (\S+)>=(\S+); .*extra == "{extra}"', archive.read(name).decode()
            )
        assert bounds
        wanted = [f"{wheel}[{extra}]", *map("==".join, bounds)]
    write_rows("p", [PROBLEM])
    write_rows("s", [{"task_id": "t/0", "completion": RIGHT}])
    assert JOBS[extra](install("uv", *wanted), start)
