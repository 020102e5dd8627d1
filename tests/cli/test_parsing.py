"""From a command line to a verb's arguments, in process."""

import os
import shlex

import fire
import pytest

from human_eval.cli import VERBS, command_of
from human_eval.cli.parsing import parse
from human_eval.core.errors import UsageError
from human_eval.settings import DEFAULT_K, Settings, k_values

# In shell syntax, so the inner of two pairs of quotes reaches the command.
LINES_THAT_THE_REFERENCE_ACCEPTS = """
s.jsonl
--sample_file=s.jsonl
--sample-file s.jsonl
'"s.jsonl"'
s.jsonl '"1,10"' 2 5 p.jsonl
s.jsonl --k='"1,10"'
s.jsonl --k "'1, 10'" 2
s.jsonl --k=01,10
-s s.jsonl -k '"1"' -n 2 -t 5 -p p.jsonl
-s=s.jsonl -n=2 -t=5 -p=p.jsonl
s.jsonl --n 2 --t 5 --p p.jsonl
s.jsonl -timeout 5 -n_workers=2
s.jsonl ---timeout=5
--timeout 5 s.jsonl '"1"' 2 p.jsonl
s.jsonl --problem_file='"p.jsonl"'
s.jsonl --problem-file "'with space.jsonl'"
s.jsonl --n_workers=None
s.jsonl '"1"' None 5
s.jsonl --n_workers=0x10
s.jsonl --n_workers=1_0
s.jsonl --n_workers=+2
s.jsonl --n_workers=2.0
s.jsonl --n_workers --timeout=5
s.jsonl --timeout=0
s.jsonl --timeout=1e1
s.jsonl --timeout=.5
s.jsonl '--timeout=(5)'
s.jsonl --timeout=True
s.jsonl --timeout
s.jsonl --timeout=1 --timeout=5
s.jsonl --
s.jsonl -
s.jsonl --timeout=5 - --
s.jsonl -- --verbose
""".strip().splitlines()


def as_the_reference_reads(words):
    """What the reference would do. None is a default that it leaves to someone else."""
    calls = []

    def entry_point(sample_file, k="1,10,100", n_workers=None, timeout=None, problem_file=None):
        if timeout == 0:
            timeout = 1  # no alarm is set, and the sample is killed one second later
        calls.append((sample_file, list(map(int, k.split(","))), n_workers, timeout, problem_file))

    fire.Fire(entry_point, command=words)
    return calls[0]


def as_we_read(words):
    keywords = parse(command_of("evaluate"), words).keywords
    settings = Settings.of(keywords, also=["sample_file", "k"])
    return (
        keywords["sample_file"],
        k_values(keywords.get("k", DEFAULT_K)),
        settings.host.n_workers,
        settings.judging.timeout,
        settings.tasks.problem_file,
    )


def parsed(line):
    verb, *words = shlex.split(line)
    return parse(command_of(verb), words)


@pytest.mark.parametrize("line", LINES_THAT_THE_REFERENCE_ACCEPTS)
def test_a_line_that_the_reference_accepts_means_the_same_here(line):
    words = shlex.split(line)
    assert as_we_read(words) == as_the_reference_reads(words)


@pytest.mark.parametrize("text", ["007", "a, b", "1e3", "None", "True", "[x]", '"hi"', "a#b", "-1"])
def test_text_stays_text(text):
    words = [f"--model={text}", "--system_prompt", text]
    assert parse(command_of("generate"), words).keywords == {"model": text, "system_prompt": text}
    assert parse(command_of("compare"), [text, text]).variadic == [text, text]


@pytest.mark.parametrize(
    ("line", "is_on"),
    [
        ("--extract s", True),
        ("s --extract", True),
        ("--noextract s", False),
        ("--extract=False s", False),
        ("--extract false s", False),
        ("--extract 0 s", False),
        ("s --extract 0", False),
        ("s --extract 1", True),
    ],
)
def test_a_switch_may_come_before_a_positional_argument(line, is_on):
    assert parsed(f"evaluate {line}").keywords == {"sample_file": "s", "extract": is_on}


def test_a_run_or_a_task_named_0_may_follow_a_switch():
    os.mkdir("0")
    assert parsed("table --average 0 500").variadic == ["0", "500"]
    assert parsed("report --json 0").keywords == {"run": "0", "json": True}
    assert parsed("explain results --allow_processes 1").keywords["task_id"] == "1"
    assert parsed("evaluate s --extract 0").keywords == {"sample_file": "s", "extract": False}


def test_a_repeated_path_flag_keeps_every_value():
    keywords = parsed("evaluate --copy a s --allow-read=x --copy=b --allow_read y").keywords
    assert keywords["sample_file"] == "s"
    assert keywords["copy"].split(os.pathsep) == ["a", "b"]
    assert keywords["allow_read"].split(os.pathsep) == ["x", "y"]


def test_a_second_problem_file_replaces_the_first_with_a_note(caplog):
    assert parsed("evaluate s -p a --problem_file=b").keywords["problem_file"] == "b"
    assert "only the last --problem_file counts, so a is not used" in caplog.text


def test_a_timeout_with_no_value_gets_a_note(caplog):
    parsed("evaluate s --timeout")
    assert "--timeout has no value, so it is 1" in caplog.text


def test_a_value_that_would_crash_fire_is_left_for_its_setting_to_refuse():
    assert parsed("evaluate s --timeout={[1]}").keywords["timeout"] == "{[1]}"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("evaluate", "SAMPLE_FILE is missing"),
        ("explain results", "TASK_ID is missing"),
        ("evaluate s --timout 3", "there is no setting --timout. Did you mean `timeout`?"),
        ("doctor --timeout=3", "there is no setting --timeout"),
        ("report a b", "'b' is one argument too many"),
        ("doctor __doc__", "'__doc__' is one argument too many"),
        ("evaluate s --output", "--output needs a value"),
        ("evaluate s --output --extract", "--output needs a value"),
        ("evaluate s --timeout=", "--timeout needs a value"),
        ("evaluate s --extract=maybe", "`extract` must be True or False"),
        ("evaluate s --k=1 10", "--k takes one list"),
        ("evaluate -", "For standard input, give /dev/stdin"),
        ("evaluate s - 1", "- is not understood here"),
        ("evaluate s -- --timeout=5", "-- is not understood here"),
        ("evaluate s -- --interactive", "-- is not understood here"),
        ("evaluate s -- --interactive --", "-- is not understood here"),
    ],
)
def test_a_line_that_does_not_fit_is_refused(line, message):
    with pytest.raises(UsageError) as refusal:
        parsed(line)
    assert message in str(refusal.value)


@pytest.mark.parametrize("verb", VERBS)
def test_the_example_in_each_verbs_help_fits_the_verb(verb):
    parsed(f"{verb} {command_of(verb).example}")
