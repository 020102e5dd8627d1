"""Fuzz one parser with atheris: python tests/fuzz/fuzz.py TARGET [libFuzzer's flags]"""

import sys
import tempfile
from pathlib import Path

import atheris

sys.path.insert(0, str(Path(__file__).parents[1]))
with atheris.instrument_imports(include=["human_eval"]):
    from fuzz_targets import TARGETS

    from human_eval.inputs import archives, parquet  # noqa: F401 - or they would load unwatched

name, *flags = sys.argv[1:]
target, seeds = TARGETS[name]
with tempfile.TemporaryDirectory() as folder:
    corpus = Path(folder, "corpus")
    corpus.mkdir()
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed)
    caps = ["-rss_limit_mb=1024", "-timeout=5", "-max_len=4096", "-max_total_time=180"]
    atheris.Setup(
        [name, *caps, *flags, str(corpus)], lambda data: target(data, Path(folder, "file"))
    )
    atheris.Fuzz()
