"""What a release offered keeps working. Add to this file and its fixtures; never take away."""

import dataclasses
import importlib
import inspect
import pickle
import re
import shutil

import pytest
from helpers import ROOT, cli, read_json
from servers import Model

from human_eval import cli as verbs
from human_eval.engine.journal import Journal
from human_eval.generation.settings import GenerationSettings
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
    found = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in found.parameters.values()]
    return str(found.replace(parameters=bare, return_annotation=found.empty))


def surface():
    """A line for each public name, method, keyword and flag."""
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
        command = importlib.import_module("human_eval.cli." + verb.replace("-", "_")).COMMAND
        yield " ".join(
            ["human-eval", verb, *command.required, *command.flags[: command.by_position]]
        )
        yield from (f"human-eval {verb} --{flag}" for flag in command.flags)


def test_the_public_names_signatures_and_flags(humaneval):
    now, pinned = set(surface()), set((FIXTURES / "surface.txt").read_text().splitlines())
    assert now <= pinned
    for line in pinned - now:  # it has gained keywords, each with a default
        more = re.escape(line.removesuffix(")")) + r"(, \*)?(, \w+=[^,]+)+\)"
        assert any(re.fullmatch(more, each) for each in now), line


@pytest.mark.parametrize(
    "path",
    [
        "evaluator.Evaluator",
        "jobs.Verdict",
        "reward.CodeReward",
        "errors.InputError",
        "livecodebench.grading.ModelOutput",
        "livecodebench.dataset.LiveCodeBenchInstance",
    ],
)
def test_a_pickle_finds_a_public_class_where_it_used_to_be(path):
    module, _, name = path.rpartition(".")
    public = importlib.import_module("human_eval" + ".livecodebench" * ("." in module))
    assert pickle.loads(f"chuman_eval.{module}\n{name}\n.".encode()) is getattr(public, name)


@pytest.fixture
def stored():
    shutil.copytree(ROOT / "data", "data")
    shutil.copytree(FIXTURES / "run-v1", "run")


def test_a_version_1_run_folder_is_verified_reported_and_explained(stored):
    assert cli("verify", "run").stdout.startswith("verified: custom@v1.0-multisample-sampled")
    assert "1 of 2 samples passed" in cli("report", "run").stdout
    assert "Expected:  42" in cli("explain", "run", "test/0").stdout


def test_a_version_1_run_resumes_without_a_request_and_keeps_its_fingerprint(stored):
    flags = "--model=example --n_samples=2 --temperature=0.8 --seed=0 --out_dir=run".split()
    with Model(lambda request: None) as model:
        cli("run", *flags, "--problem_file=data/example_problem.jsonl", f"--base_url={model.url}")
    old, new = read_json(FIXTURES / "run-v1/results.json"), read_json("run/results.json")
    assert not model.requests and {**new, "runAt": old["runAt"], "harnessUrl": None} == old


def test_a_version_1_journal_of_verdicts_opens_whole(tmp_path):
    path = tmp_path / "journal"
    shutil.copy(FIXTURES / "verdicts-v1.journal", path)
    keys = [bytes.fromhex(line[:32]) for line in path.read_text().splitlines()[1:]]
    journal = Journal(path)
    kinds = sorted(journal.get(key)[1] for key in keys)
    journal.close()
    assert kinds == ["exception", "exception", "passed", "passed", "passed"]
