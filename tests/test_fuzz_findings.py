"""The fuzzer's targets on their seeds, and on each input that once broke one."""

import pytest
from fuzz_targets import TARGETS
from helpers import PROBLEM

# Neither reply defines the function, so the likeliest code is given as it stands.
FINDINGS = [
    ("extractor", b"```\nx = 1\n```\n```\nx = (\n```", PROBLEM["prompt"] + "x = 1"),
    ("extractor", b"\x1d", PROBLEM["prompt"] + "\x1d"),
]


@pytest.mark.parametrize("name", TARGETS)
def test_every_seed_is_read_and_not_refused(name, tmp_path):
    target, seeds = TARGETS[name]
    assert [seed for seed in seeds if not target(seed, tmp_path / "file")] == []


@pytest.mark.parametrize(("name", "data", "expected"), FINDINGS)
def test_an_input_that_once_crashed_a_parser_gets_the_right_value(name, data, expected, tmp_path):
    assert TARGETS[name][0](data, tmp_path / "file") == expected
