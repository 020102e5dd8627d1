import gzip
import json
import os

import pytest
from helpers import cli, read_rows


def test_an_output_that_is_named_gz_is_compressed(problems):
    cli("check-problems", problems, "--output=clean.jsonl.gz")
    with gzip.open("clean.jsonl.gz") as file:
        assert list(map(json.loads, file)) == read_rows(problems)


@pytest.mark.parametrize("name", ["clean.parquet", "clean.CSV.gz", "clean.jsonl.zst"])
def test_an_output_that_is_named_for_another_format_is_refused_first(name):
    done = cli("check-problems", "missing.jsonl", f"--output={name}", status=2)
    assert ".jsonl or .jsonl.gz" in done.stderr and not os.path.exists(name)
