"""Fetching the public sets, against a package index and a file host on loopback."""

import gzip
import hashlib
import io
import json
import os
import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import pytest
from helpers import PROBLEM, RIGHT, cli, write_samples
from servers import Files

from human_eval import InputError, data
from human_eval.benchmarks.families import SETS
from human_eval.inputs import datasets

CONTENT = gzip.compress(json.dumps(PROBLEM).encode())
WITH_A_FILE = [name for name, published in SETS.items() if published.source]
WHEEL = "human_eval-1.0.3-py3-none-any.whl"


def wheel():
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as zipped:
        zipped.writestr("human_eval/data/HumanEval.jsonl.gz", CONTENT)
        info = "human_eval-1.0.3.dist-info"
        zipped.writestr(
            f"{info}/METADATA", "Metadata-Version: 2.1\nName: human-eval\nVersion: 1.0.3"
        )
        zipped.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any")
    return archive.getvalue()


@pytest.fixture
def host(monkeypatch, tmp_path):
    """No copy is present, and every source is this server, which at first holds nothing."""
    with Files({}, lambda data: {"Content-Type": "text/html"}) as server:
        for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
        monkeypatch.setenv("PIP_NO_CACHE_DIR", "1")
        monkeypatch.setenv("PIP_INDEX_URL", server.url + "/simple")
        monkeypatch.setattr(datasets, "folders", lambda: [tmp_path / "cache"])
        for name in WITH_A_FILE:
            sha256 = hashlib.sha256(CONTENT).hexdigest()
            local = SETS[name].source._replace(folder_url=server.url, sha256=sha256)
            monkeypatch.setitem(SETS, name, SETS[name]._replace(source=local))
        yield server


def test_the_problems_come_from_the_package_index_first_and_then_work_offline(host):
    host.files["/simple/human-eval/"] = f'<a href="/{WHEEL}">{WHEEL}</a>'.encode()
    host.files[f"/{WHEEL}"] = wheel()
    assert data.read_problems() == {"t/0": PROBLEM}
    assert "/HumanEval.jsonl.gz" not in host.asked
    host.asked.clear()
    assert data.read_problems() == {"t/0": PROBLEM} and not host.asked


@pytest.mark.parametrize("name", WITH_A_FILE)
def test_starts_at_the_same_moment_all_get_an_intact_copy_from_the_pinned_url(host, name):
    host.files["/" + SETS[name].source.file] = CONTENT
    paths = list(ThreadPoolExecutor(3).map(datasets.obtain, [SETS[name].source] * 3))
    assert {path.read_bytes() for path in paths} == {CONTENT}
    assert os.listdir("cache") == [SETS[name].source.file]


def test_a_download_with_the_wrong_hash_is_not_kept(host):
    host.files["/mbpp.jsonl"] = b"something else"
    with pytest.raises(InputError, match="wrong SHA-256"):
        datasets.obtain(SETS["mbpp"].source)
    assert not os.path.exists("cache")


def test_with_no_source_the_import_works_and_first_use_says_where_to_put_the_file(host):
    path = data.HUMAN_EVAL
    with pytest.raises(
        InputError, match="put it in .*cache, or in a folder named by HUMAN_EVAL_DATA"
    ):
        data.read_problems(path)


def test_a_named_copy_is_never_swapped_for_another(humaneval, monkeypatch, tmp_path):
    monkeypatch.setattr(datasets, "folders", lambda: [humaneval.parent, tmp_path])
    (tmp_path / humaneval.name).write_bytes(CONTENT)
    with pytest.raises(InputError, match="is damaged"):
        data.read_problems(tmp_path / humaneval.name)


def test_a_corrupt_copy_gives_an_error_and_no_score(tmp_path):
    (tmp_path / "HumanEval.jsonl.gz").write_bytes(CONTENT)
    environment = {**os.environ, "HUMAN_EVAL_DATA": str(tmp_path)}
    done = cli("evaluate", write_samples(RIGHT), status=1, env=environment)
    assert "is damaged" in done.stderr and "pass@" not in done.stdout


@pytest.mark.parametrize(
    "variable, file, text",
    [
        ("UV_INDEX", "", "mine=URL"),
        ("UV_EXTRA_INDEX_URL", "", "URL"),
        ("", "uv.toml", '[[index]]\nurl = "URL"\ndefault = true'),
        (
            "",
            "pyproject.toml",
            '[project.urls]\nurl = "nowhere"\n[tool.uv]\nextra-index-url = ["URL"]',
        ),
        ("", "config/uv/uv.toml", "index-url = 'URL'"),
        ("", "config/pip/pip.conf", "[global]\nextra-index-url = URL"),
    ],
)
@pytest.mark.slow
def test_each_way_of_naming_an_index_is_honoured(host, monkeypatch, variable, file, text):
    host.files["/mine/human-eval/"] = f'<a href="/{WHEEL}">{WHEEL}</a>'.encode()
    host.files[f"/{WHEEL}"] = wheel()
    monkeypatch.setenv("XDG_CONFIG_HOME", os.path.abspath("config"))
    monkeypatch.setenv("PWD", os.getcwd())
    text = text.replace("URL", host.url + "/mine")
    if variable:
        monkeypatch.setenv(variable, text)
    else:
        Path(file).parent.mkdir(parents=True, exist_ok=True)
        Path(file).write_text(text)
    if file.endswith("pip.conf"):
        monkeypatch.setenv("PIP_CONFIG_FILE", os.path.abspath(file))
    assert data.read_problems() == {"t/0": PROBLEM}


@pytest.mark.slow
def test_an_indexs_password_is_on_no_command_line(host, monkeypatch):
    host.files["/mine/human-eval/"] = f'<a href="/{WHEEL}">{WHEEL}</a>'.encode()
    host.files[f"/{WHEEL}"] = wheel()
    monkeypatch.setenv("UV_INDEX_URL", host.url.replace("//", "//me:SECRET@") + "/mine")
    with mock.patch("subprocess.run", wraps=subprocess.run) as run:
        assert data.read_problems() == {"t/0": PROBLEM}
    assert run.called and "SECRET" not in str([call.args for call in run.call_args_list])


@pytest.mark.slow
def test_a_folder_of_wheels_may_have_a_space_in_its_name(host, monkeypatch):
    Path("my wheels").mkdir()
    Path("my wheels", WHEEL).write_bytes(wheel())
    monkeypatch.setenv("UV_FIND_LINKS", os.path.abspath("my wheels"))
    assert data.read_problems() == {"t/0": PROBLEM}


def test_a_download_that_cannot_be_kept_names_the_caches_variable(host):
    host.files["/mbpp.jsonl"] = CONTENT
    Path("cache").touch()
    with pytest.raises(InputError, match="cache cannot be written.*XDG_CACHE_HOME"):
        datasets.obtain(SETS["mbpp"].source)
