import pytest
from helpers import STDIN, SUM_STDIN, backend_of, contest_row, linux_only
from hypothesis import given
from hypothesis import strategies as st

from human_eval import Evaluator, InputError
from human_eval.judges.contests.comparing import LIVECODEBENCH, OutputComparer

texts = st.lists(
    st.sampled_from([*" \n\t\ré", "1", "1.0", "2.0000001", "2.0", "\n\n"]), max_size=9
).map("".join)


def whole_comparison(printed, wanted):
    got, expected = ([line.split() for line in x.strip().split("\n")] for x in (printed, wanted))
    return list(map(len, got)) == list(map(len, expected)) and all(
        all(map(LIVECODEBENCH.same_token, *lines)) for lines in zip(got, expected)
    )


@given(texts, texts, texts, st.integers(1, 9))
def test_output_is_compared_alike_wherever_it_is_cut(start, one, other, size):
    for printed, wanted in (
        (start + one, start + other),
        (f"\n{one} ", one),
        (one.replace(" ", "  "), one),
    ):
        comparer, data = OutputComparer(wanted, LIVECODEBENCH), printed.encode()
        for at in range(0, len(data), size):
            comparer.feed(data[at : at + size])
        assert comparer.is_right() == whole_comparison(printed, wanted)
        assert comparer.shown() == printed


@linux_only
def test_a_flood_of_output_is_judged_without_being_kept():
    flood = "import sys\nfor _ in range(100): sys.stdout.write({!r} * 500_000)"
    with Evaluator(judge="strict", n_workers=1, timeout=60) as evaluator:
        assert evaluator.check(STDIN, flood.format("12\n")).kind == "wrong_answer"
        assert evaluator.check(STDIN, SUM_STDIN + flood.format("\n")).passed
        [worker] = backend_of(evaluator).workers
        with open(f"/proc/{worker.process.pid}/status") as status:
            assert int(status.read().partition("VmHWM:")[2].split()[0]) < 60_000


@pytest.mark.parametrize(
    ("work", "passes"),
    [
        ("pass", True),
        ("while time.thread_time() < 0.012: pass", True),
        ("time.sleep(0.002)", True),
        ("while time.thread_time() < 0.3: pass", False),
        ("time.sleep(0.2)", False),
        ("threading.Event().wait()", False),
    ],
)
@pytest.mark.slow
def test_a_thread_that_is_never_joined_gets_the_same_verdict_every_time(work, passes):
    row = contest_row("deep", [("", "7\n")] * 3)
    code = f"import threading, time\ndef main():\n    {work}\n    print(7)\n"
    code += "threading.Thread(target=main).start()"
    with Evaluator(dedupe=False, n_workers=6) as evaluator:
        assert {each.passed for each in evaluator.check_many([(row, code)] * 12)} == {passes}


@pytest.mark.parametrize(
    ("test", "message"),
    [
        (("1\n2\n", "3"), "line 3 of the input of test 0 is not JSON: ''. .* no newline after"),
        (("1\n2", "yes"), "the output of test 0 is not JSON: 'yes'. .* double quotes"),
    ],
)
def test_a_functional_test_that_is_not_json_is_quoted_with_a_remedy(official, test, message):
    with pytest.raises(InputError, match=message):
        official.check(contest_row("q", [test], function="add"), "def add(a, b): return a + b")
