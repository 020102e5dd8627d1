"""What a release offered keeps working. Add to this file and its fixtures; never take away."""

import ast
import asyncio
import dataclasses
import importlib
import inspect
import json
import re
import shutil
from unittest.mock import Mock

import pytest
from fastapi import FastAPI
from helpers import ROOT, STDIN, cli, linux_only, read_json, write_rows
from servers import Model

from human_eval import cli as verbs
from human_eval import livecodebench as lcb
from human_eval.benchmarks import NAMES
from human_eval.engine.journal import Journal
from human_eval.generation.settings import GenerationSettings
from human_eval.integrations.service import rewards, sandbox_fusion
from human_eval.settings import GROUPS

FIXTURES = ROOT / "tests/fixtures"
MODULES = (
    "",
    ".data",
    ".execution",
    ".evaluation",
    ".evaluate_functional_correctness",
    ".livecodebench",
    ".integrations.verl",
)


def signature(function):
    """Without annotations, which a caller does not depend on."""
    annotated = inspect.signature(function)
    empty = inspect.Signature.empty
    bare = [parameter.replace(annotation=empty) for parameter in annotated.parameters.values()]
    return str(annotated.replace(parameters=bare, return_annotation=empty))


def surface_of_plug_ins():
    """From their text, since each needs its harness to be imported."""
    folder = ROOT / "human_eval/integrations"
    for name in ("code_eval", "inspect", "verifiers"):
        trees = [
            ast.parse(path.read_text())
            for path in (*folder.glob(f"{name}.py"), *folder.glob(f"{name}/*.py"))
        ]
        nodes = [node for tree in trees for node in tree.body]
        [public] = [node.value for node in nodes if ast.unparse(node).startswith("__all__")]
        for member in ast.literal_eval(public):
            path = f"human_eval.integrations.{name}.{member}"
            yield path
            for node in nodes:
                if getattr(node, "name", "") == member and hasattr(node, "args"):
                    names = [part.arg for part in ast.walk(node.args) if isinstance(part, ast.arg)]
                    yield from (f"{path} takes {each}" for each in names)
    for task in folder.glob("lm_eval/*.yaml"):
        yield "lm-eval " + re.search(r"^task: .*", task.read_text(), re.M)[0]


def surface():
    """A line for each public name, method, keyword, flag, benchmark and route."""
    for suffix in MODULES:
        module = importlib.import_module("human_eval" + suffix)
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            if not inspect.isclass(value):
                yield path + (signature(value) if callable(value) else "")
                continue
            yield path
            for base in value.__mro__:
                for member in vars(base) if "human_eval" in base.__module__ else ():
                    if member[0] != "_" or (member in ("__init__", "__call__") and base is value):
                        function = getattr(value, member)
                        yield f"{path}.{member}" + (
                            signature(function) if callable(function) else ""
                        )
    for kind in (*GROUPS, GenerationSettings):
        yield from (f"keyword {each.name}={each.default!r}" for each in dataclasses.fields(kind))
    for verb in verbs.VERBS:
        command = verbs.command_of(verb)
        positional = [*command.required, *command.optional]
        if command.variadic:
            positional.append(command.variadic + "...")
        yield " ".join(["human-eval", verb, *positional])
        yield from (f"human-eval {verb} --{flag}" for flag in command.flags)
    yield from surface_of_plug_ins()
    yield from (f"benchmark {name}" for name in NAMES)
    app = FastAPI(openapi_url=None)
    for module in (sandbox_fusion, rewards):
        module.add_routes(app, Mock())
    yield from (f"route {method} {each.path}" for each in app.routes for method in each.methods)


def test_the_public_names_signatures_and_flags(humaneval):
    now = set(surface())
    pinned = {line for file in FIXTURES.glob("surface*") for line in file.read_text().splitlines()}
    assert now <= pinned
    for line in pinned - now:  # it has gained keywords, each with a default
        gained = r"(, \*)?(, \w+=[^,]+)+\)"
        if line.endswith("()"):
            gained = r"(\*, )?\w+=[^,]+(, \w+=[^,]+)*\)"
        longer = re.escape(line.removesuffix(")")) + gained
        if line.endswith(", **settings)"):
            start = re.escape(line.removesuffix(", **settings)"))
            longer = start + r"(, \*)?(, \w+=[^,]+)+, \*\*settings\)"
        assert any(re.fullmatch(longer, present) for present in now), line


@pytest.fixture
def stored():
    shutil.copytree(ROOT / "data", "data")
    shutil.copytree(FIXTURES / "run-v1", "run")
    shutil.copy(FIXTURES / "shell_problems.jsonl", ".")
    for name in ("shell", "again"):
        shutil.copytree(FIXTURES / "run-v1-shell", name)


def test_a_version_1_run_folder_is_verified_reported_and_explained(stored):
    assert cli("verify", "run").stdout.startswith("verified: custom@v1.0-multisample-sampled")
    assert "1 of 2 samples passed" in cli("report", "run").stdout
    assert "Expected:  42" in cli("explain", "run", "test/0").stdout


def test_a_version_1_run_resumes_without_a_request_and_keeps_its_fingerprint(stored):
    flags = (
        "--model=example --n_samples=2 --temperature=0.8 --seed=0 --out_dir=run --resume".split()
    )
    with Model(lambda request: None) as model:
        cli("run", *flags, "--problem_file=data/example_problem.jsonl", f"--base_url={model.url}")
    old = read_json(FIXTURES / "run-v1/results.json")
    new = read_json("run/results.json")
    assert not model.requests and {**new, "runAt": old["runAt"], "harnessUrl": None} == old


def test_a_version_1_journal_of_verdicts_opens_whole(tmp_path):
    path = tmp_path / "journal"
    shutil.copy(FIXTURES / "verdicts-v1.journal", path)
    keys = [bytes.fromhex(line[:32]) for line in path.read_text().splitlines()[1:]]
    journal = Journal(path)
    kinds = sorted(journal.get(key)[1] for key in keys)
    journal.close()
    assert kinds == ["exception", "exception", "passed", "passed", "passed"]


@linux_only
@pytest.mark.usefixtures("confined")
def test_a_version_1_run_in_another_language_with_filtered_samples_is_verified(stored):
    assert cli("verify", "shell").stdout.startswith("verified: custom@v1.0-subset-multisample")


@pytest.fixture
def shared_run():
    shutil.copy(FIXTURES / "fee_problems.jsonl", ".")
    shutil.copytree(FIXTURES / "run-v1-shared", "shared")


def test_a_shared_version_1_run_keeps_its_findings(shared_run):
    assert cli("verify", "shared").stdout.endswith("pass@1 = 0.5\n")
    assert "25% overturned" in cli("table", "shared").stdout
    assert "(even) can be passed by one constant" in cli("report", "shared").stdout


def holds(new, old):
    """Whether `new` has all that `old` has. It may have more keys."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], old[key]) for key in old)
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == (pytest.approx(old) if isinstance(old, float) else old)


@pytest.mark.parametrize(
    "words", ["report shell --json", "compare shell again --json", "table run shell --format=json"]
)
def test_a_version_1_document_keeps_its_keys_and_values(stored, words):
    pinned = read_json(FIXTURES / f"documents-v1/{words.split()[0]}.json")
    for pair in pinned.get("comparisons", ()):  # stored too narrow: two tasks bound no difference
        pair["difference"].update(low=-1.0, high=1.0)
        pair["exact"] = True  # and so few are now tested exactly
    for notes in pinned.get("footnotes", {}).values():  # one sentence has been reworded
        notes[0] = notes[0].replace("of its tasks", "of the benchmark's tasks")
    assert holds(json.loads(cli(*words.split()).stdout), pinned)


def test_the_version_1_document_of_strength_keeps_its_keys_and_values(shared_run):
    flags = "--strength", "--samples=shared/samples.jsonl", "--json"
    printed = cli("check-problems", "fee_problems.jsonl", *flags, status=1).stdout
    assert holds(json.loads(printed), read_json(FIXTURES / "documents-v1/strength.json"))


@pytest.mark.parametrize("name", ["run-evaluation-v1", "run-evaluation-v1-digest"])
def test_run_evaluation_reuses_its_version_1_files(name):
    shutil.copytree(FIXTURES / name, "saved")
    dataset = lcb.LiveCodeBenchDataset.from_jsonl(write_rows("rows", [STDIN]))
    for again in (False, True):  # with no model, so the output must come from its file
        work = lcb.run_evaluation(
            dataset,
            None,
            lcb.LiveCodeBenchEvaluator(),
            "saved",
            overwrite_results=again,
            resume=True,
        )
        assert asyncio.run(work)["average_weighted_accuracy"] == 0.25
