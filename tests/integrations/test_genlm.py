import asyncio
import json
import math
import os
import pickle
from pathlib import Path

import pytest
from helpers import FUNCTIONAL, ROOT, SECRET, STDIN, SUM_FUNCTIONAL, SUM_STDIN, fenced, write_rows

from human_eval import InputError
from human_eval import livecodebench as lcb
from human_eval.integrations.genlm import partial


def load(*rows, **selection):
    return lcb.LiveCodeBenchDataset.from_jsonl(write_rows("rows", rows), **selection)


@pytest.fixture
def instance():
    return next(iter(load(STDIN)))


class Letters:
    """A tokenizer whose tokens are characters."""

    def encode(self, text, add_special_tokens=True):
        start = [0] if add_special_tokens else []
        return start + list(map(ord, text))

    def apply_chat_template(self, turns, tokenize, add_generation_prompt):
        return "".join(f"<{turn['role']}>{turn['content']}" for turn in turns)


def text_of(tokens):
    return "".join(map(chr, tokens))


def test_a_data_set_survives_saving_with_its_tests_decoded():
    load(STDIN, FUNCTIONAL, STDIN, max_tests_per_problem=2).to_jsonl("saved")
    stdin, functional = lcb.LiveCodeBenchDataset.from_jsonl("saved")
    assert (stdin.instance_id, stdin.testtype) == ("sum_a", "stdin")
    assert functional.testtype == "functional"
    assert stdin.eval_sample == stdin.public_eval_sample
    tests = {"inputs": ["1\n2", f"{SECRET}\n0"], "outputs": ["3", SECRET], "fn_name": "total"}
    assert json.loads(functional.eval_sample["input_output"]) == tests
    result = lcb.LiveCodeBenchEvaluator().evaluate_sample(functional, fenced(SUM_FUNCTIONAL))
    assert result.score == 1


def test_a_holdout_splits_each_group_and_max_instances_comes_last():
    rows = [
        {**row, "question_id": f"{row['difficulty']}{n}"}
        for row in (STDIN, FUNCTIONAL)
        for n in range(10)
    ]

    def ids(**selection):
        return [instance.instance_id for instance in load(*rows, **selection)]

    test = ids(holdout="test")
    assert [name[:4] for name in test] == ["easy"] * 3 + ["hard"] * 3
    assert sorted(test + ids(holdout="train")) == ids() and test != ids(holdout="test", seed=1)
    assert ids(shuffle=True, max_instances=5) == ids(shuffle=True)[:5] != ids()[:5]
    assert ids(testtypes=["Functional"]) == ids()[10:]


def test_an_instance_without_tests_scores_0_with_a_note(caplog):
    instance = lcb.LiveCodeBenchInstance("bare", "Add.")
    assert lcb.LiveCodeBenchEvaluator().evaluate_sample(instance, fenced(SUM_STDIN)).score == 0
    assert "bare has no tests" in caplog.text


def test_run_evaluation_weighs_replicates_and_reuses_what_it_saved():
    calls = []

    async def model(instance, output_dir, replicate):
        calls.append(replicate)
        right = lcb.ModelResponse(fenced(SUM_STDIN), 0.25 + replicate / 2)
        return lcb.ModelOutput([right, lcb.ModelResponse("no code", 0.5)], runtime_seconds=2)

    def run(**more):
        dataset = load({**STDIN, "question_id": "../a"}, FUNCTIONAL)
        return asyncio.run(
            lcb.run_evaluation(dataset, model, lcb.LiveCodeBenchEvaluator(), "out", 2, **more)
        )

    summary = run()
    assert (summary["average_weighted_accuracy"], summary["n_instances"]) == (0.25, 2)
    assert summary["all_instance_results"][0][1]["weighted_accuracy"] == 0.75
    assert run(resume=True) == summary and len(calls) == 4 and len(os.listdir("out")) == 8
    Path("out/100-1-output.json").write_text("{")
    assert run(resume=True) == summary and len(calls) == 5
    assert run(max_instances=1, overwrite_outputs=True, overwrite_results=True)["n_instances"] == 1
    assert len(calls) == 7
    with pytest.raises(ValueError, match="overwrite_results"):
        run(overwrite_outputs=True)


def accuracy_of(reply, dataset, evaluator, **how):
    """With no reply there is no model, so the output must come from its file."""

    async def model(instance, output_dir, replicate):
        return lcb.ModelOutput([lcb.ModelResponse(reply, 1)])

    work = lcb.run_evaluation(dataset, model if reply else None, evaluator, "out", **how)
    return asyncio.run(work)["average_weighted_accuracy"]


def test_a_saved_output_is_graded_again_on_other_tests():
    evaluator = lcb.LiveCodeBenchEvaluator()
    assert accuracy_of(fenced("print(3)"), load(STDIN, max_tests_per_problem=1), evaluator) == 1
    assert accuracy_of(None, load(STDIN), evaluator, resume=True) == 0


@pytest.mark.parametrize(
    "change",
    [{"timeout_seconds": 1}, {"max_total_seconds": 1}, {"extraction_style": "genericbase"}],
)
def test_a_saved_output_is_graded_again_under_other_settings(change):
    dataset = load(STDIN, max_tests_per_problem=1)
    slow = fenced("import time\ntime.sleep(1.3)\nprint(3)")
    assert accuracy_of(slow, dataset, lcb.LiveCodeBenchEvaluator()) == 1
    assert accuracy_of(None, dataset, lcb.LiveCodeBenchEvaluator(**change), resume=True) == 0


def test_a_saved_grade_is_used_only_with_its_digest():
    evaluator = lcb.LiveCodeBenchEvaluator()
    accuracy_of(fenced(SUM_STDIN), load(STDIN), evaluator)
    path = Path("out/sum_a-0-results.json")
    saved = {**json.loads(path.read_text()), "weighted_accuracy": 0.5}
    path.write_text(json.dumps(saved))
    assert accuracy_of(None, load(STDIN), evaluator, resume=True) == 0.5
    del saved["grading_digest"]
    path.write_text(json.dumps(saved))
    assert accuracy_of(None, load(STDIN), evaluator, resume=True) == 1


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("difficulties", ["easy", "meduim"]),
        ("testtypes", "stdio"),
        ("test_frac", 30),
        ("start_date", "2024/01/01"),
        ("end_date", "2024-01-01T00:00+01:00"),
        ("max_instances", -1),
        ("max_tests_per_problem", 0),
    ],
)
def test_a_selection_that_cannot_be_meant_is_refused(name, value):
    with pytest.raises(InputError, match=f"`{name}` must be"):
        load(STDIN, **{name: value})


@pytest.mark.parametrize(
    ("code", "alive"),
    [
        ("a, b = map(int, input().split())\n", True),
        ("print('wrong')\n", True),
        ("1 / 0", True),
        ("x = [1,\n", True),
        ("x = 1 + \\\n", True),
        ("s = '''\n", True),
        ("try:\n    1 / 0\n", True),
        ("for x in [0]:\n    1 / x\n", True),
        ("@cache\n", True),
        ("return\n", True),
        ("x = np.zeros(1)\n", True),
        ("def f():\n    nonlocal n\npass\n", True),
        ("if __name__ == '__main__':\n    1 / 0\ndef f():\n    pass\n", True),
        ("exit(0)\n", True),
        ("while True: pass\nx = 1\n", True),
        ("1 / 0\n```\n", True),
        ("```\n```text\n1 2 3\n", True),
        ("x = int(input())\n", False),
        ("for x in [0]:\n    1 / x\nprint()\n", False),
        ("import no_such_module\n", False),
        ("x = = 1\n", False),
        ("x = (]\n", False),
        ("def f():\nx = 1\n", False),
    ],
)
def test_the_runtime_potential_kills_only_what_cannot_run(instance, code, alive):
    potential = lcb.LCBRuntimeNoErrorPotential(public_eval_sample=instance.public_eval_sample)
    text = "Sure.\n```python\n" + code
    contexts = text, text.encode(), list(text.encode()), [text.encode()[:9], text.encode()[9:]]
    expected = 0.0 if alive else -math.inf
    for context in contexts:
        assert asyncio.run(potential.prefix(context)) == expected


def test_no_line_prefix_of_valid_python_is_beyond_repair():
    for name in ("evaluation.py", "judges/loops/rules.py", "benchmarks/mbpp.py"):
        lines = (ROOT / "human_eval" / name).read_text().splitlines(keepends=True)
        assert [n for n in range(len(lines)) if partial.is_beyond_repair("".join(lines[:n]))] == []


def test_weights_of_finished_programs_depend_on_the_public_tests_alone(instance):
    public = {"public_eval_sample": instance.public_eval_sample}
    runtime = lcb.LCBRuntimeNoErrorPotential(**public)
    tests = lcb.LCBPublicTestPotential(**public, min_score=-3)
    weights = {
        SUM_STDIN: (0, 0),
        SUM_STDIN + f"assert a != {SECRET}": (0, 0),
        "print(3)": (0, -2),
        "print(1 / (int(input()[0]) - 2))": (-math.inf, -3),
        "import os\nos._exit(0)": (-math.inf, -3),
        "": (-math.inf, -3),
    }
    for code, (runtime_weight, tests_weight) in weights.items():
        assert asyncio.run(runtime.complete(fenced(code))) == runtime_weight
        assert asyncio.run(tests.complete(fenced(code))) == tests_weight
    assert asyncio.run(tests.prefix("(")) == 0
    assert asyncio.run(lcb.LCBPublicTestPotential().complete("")) == 0


def test_a_potential_does_not_run_the_same_code_twice(instance):
    potential = lcb.LCBPublicTestPotential(public_eval_sample=instance.public_eval_sample)
    reply = fenced("import os\nprint(os.urandom(16).hex())")
    assert potential.run_public_tests(reply) == potential.run_public_tests(reply)


def test_a_used_potential_can_be_pickled(instance):
    potential = lcb.LCBRuntimeNoErrorPotential(public_eval_sample=instance.public_eval_sample)
    assert asyncio.run(potential.complete(fenced("1 / 0"))) == -math.inf
    unpickled = pickle.loads(pickle.dumps(potential))
    assert asyncio.run(unpickled.complete(fenced("1 / 0"))) == -math.inf


def test_a_potential_does_not_block_the_event_loop(instance):
    async def race():
        potential = lcb.LCBPublicTestPotential(public_eval_sample=instance.public_eval_sample)
        slow = asyncio.ensure_future(potential.complete(fenced("import time\ntime.sleep(99)")))
        await asyncio.sleep(0.2)
        return await potential.complete(fenced(SUM_STDIN)), slow.cancel()

    assert asyncio.run(race()) == (0, True)


def test_feedback_and_the_prompts_made_from_it(instance):
    reply = fenced("print(3)")
    feedback = lcb.LCBPublicTestPotential(
        public_eval_sample=instance.public_eval_sample
    ).run_public_tests(reply)
    assert (feedback.n_public, feedback.n_failed, feedback.pass_fraction) == (2, 1, 0.5)
    assert feedback.all_passed is False
    outputs = [(result.expected, result.got) for result in feedback.results]
    assert outputs == [("3\n", ""), ("4\n", "3\n")]
    repair = text_of(lcb.format_repair_prompt(Letters(), instance, reply, feedback, True))
    assert repair.startswith("<system>") and "```python\nprint(3)\n```" in repair
    assert feedback.summary() in repair and SECRET not in repair
    for style in ("generic", "genericbase", "codeqwen", "deepseek"):
        prompt = text_of(lcb.default_prompt_formatter(Letters(), instance, style=style))
        assert prompt[0] == "\0" and instance.question_content in prompt
    assert lcb.DEFAULT_STOP == ["###"]


@pytest.mark.genlm
def test_a_coerced_potential_steers_a_real_model_under_awrs(instance):
    from genlm.control import AWRS, Potential, PromptedLLM

    llm = PromptedLLM.from_name("distilbert/distilgpt2", backend="hf")
    llm.set_prompt_from_str("a = 1\nb = 2\nc = 3\n")
    settings = {
        "public_eval_sample": instance.public_eval_sample,
        "extraction_style": "genericbase",
    }
    plain = lcb.LCBRuntimeNoErrorPotential(**settings)
    potential = plain.coerce(llm)
    assert isinstance(potential, Potential) and potential.vocab == llm.vocab
    critic = lcb.LCBPublicTestPotential(**settings).coerce(llm)

    async def sample():
        assert await potential.prefix(llm.tokenize("1 / 0\n")) == -math.inf
        assert await critic.complete(llm.tokenize("print(3)")) == -2
        sequences = await AWRS(llm, potential, seed=0).smc(
            n_particles=4, ess_threshold=0.5, max_tokens=14
        )
        texts = [plain._text(context) for context in sequences.contexts]
        ends = [
            text[: at + 1] for text in texts for at, letter in enumerate(text) if letter == "\n"
        ]
        return ends, [await plain.prefix(text) for text in ends]

    lines, weights = asyncio.run(sample())
    assert lines and set(weights) == {0.0}
