"""Reading uv's settings."""

import os
from pathlib import Path

import pytest

from human_eval.inputs import package_index


def sources_from(monkeypatch, name, text):
    for variable in [variable for variable in os.environ if variable.startswith("UV_")]:
        monkeypatch.delenv(variable)
    Path(name).write_text(text)
    monkeypatch.setattr(package_index, "_uv_files", lambda: [Path(name)])
    return list(package_index.uv_sources())


def test_indexes_and_folders_are_found_in_any_spelling_of_toml(monkeypatch):
    text = """
        project.urls.url = "not an index"
        [tool.uv]
        publish-url = "nor this"
        index = [{ name = "mine", url = "a" }]
        pip.find-links = ["b"]  # index-url = "a comment"
    """
    assert sources_from(monkeypatch, "pyproject.toml", text) == [
        (("PIP_INDEX_URL", "a"),),
        (("PIP_FIND_LINKS", Path("b").absolute().as_uri()), ("PIP_NO_INDEX", "1")),
    ]


@pytest.mark.parametrize("text", ["not toml", "index = 3", "pip = 3", "[[index]]"])
def test_a_file_that_uv_could_not_use_is_passed_over(monkeypatch, text):
    assert sources_from(monkeypatch, "uv.toml", text) == []
