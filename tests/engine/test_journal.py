from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from human_eval import InputError
from human_eval.engine.journal import Journal, key_of


@given(st.lists(st.text(), min_size=1, max_size=6), st.data())
def test_a_journal_cut_or_damaged_anywhere_loses_entries_but_never_changes_one(texts, data):
    path = Path("journal")
    path.unlink(missing_ok=True)
    journal = Journal(path)
    journal.add([(key_of(n), [text]) for n, text in enumerate(texts)])
    journal.close()
    raw = bytearray(path.read_bytes())
    raw[data.draw(st.integers(raw.index(b"\n") + 1, len(raw) - 1))] ^= data.draw(
        st.integers(0, 255)
    )
    path.write_bytes(raw[: data.draw(st.integers(0, len(raw)))])
    journal = Journal(path)
    journal.add([(key_of("new"), 1)])
    journal.close()
    journal = Journal(path)
    assert all(journal.get(key_of(n)) in (None, [text]) for n, text in enumerate(texts))
    assert journal.get(key_of("new")) == 1
    journal.close()


def test_a_journal_of_a_later_version_is_left_alone():
    Path("j").write_text("human-eval journal 2\n")
    with pytest.raises(InputError, match="upgrade"):
        Journal(Path("j"))
    assert Path("j").read_text() == "human-eval journal 2\n"
