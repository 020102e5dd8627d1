import sys
from pathlib import Path

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py
from setuptools.command.sdist import sdist

ROOT = Path(__file__).resolve().parent
sys.path.insert(0, str(ROOT))

from human_eval import __version__  # noqa: E402
from human_eval.benchmarks.loading import default_source  # noqa: E402
from human_eval.core import files  # noqa: E402
from human_eval.core.errors import InputError  # noqa: E402
from human_eval.inputs import datasets  # noqa: E402


class BuildWithProblems(build_py):
    """Put the 164 problems in the checkout and in the wheel, if they can be had."""

    def run(self):
        super().run()
        source = default_source()
        name = source.file
        try:
            if datasets.stored_copy(source):
                data = datasets.obtain(source).read_bytes()
            else:
                data = datasets.download(source)
            files.write_bytes(
                Path(self.build_lib, "human_eval", datasets.PACKAGED.name, name), data
            )
            files.write_bytes(ROOT / "data" / name, data)
        except (OSError, InputError) as error:
            print(f"{name} will be fetched at first use: {error}", file=sys.stderr)


class SdistWithRequirements(sdist):
    def make_release_tree(self, base_dir, listed):
        examples = ["data/example_problem.jsonl", "data/example_samples.jsonl"]
        super().make_release_tree(base_dir, [*listed, "requirements.txt", *examples])


_INSPECT_LOGS = ["zstandard>=0.22"]
EXTRAS = {
    "openai": ["openai>=1.55.3", "python-dotenv>=1.0"],
    "report": ["jinja2>=3.0", "pygments>=2.12"],
    "livecodebench": ["huggingface_hub>=0.26"],
    "bigcodebench": ["huggingface_hub>=0.26", "pyarrow>=16.1"],
    "parquet": ["pyarrow>=16.1"],
    "evaluate": ["evaluate>=0.4.6"],
    "lm-eval": ["lm-eval>=0.4.13; python_version >= '3.10'"],
    "inspect": [*_INSPECT_LOGS, "inspect-ai>=0.3.298; python_version >= '3.10'"],
    "verifiers": ["verifiers>=0.4.0; python_version >= '3.11'"],
    "pytest": ["pytest>=8.2", "pytest-asyncio>=0.24"],
    "serve": [
        "fastapi>=0.110",
        "uvicorn[standard]>=0.29",
        "prometheus-client>=0.20",
        "pytest>=8.2",
        "pytest-asyncio>=0.24",
    ],
    "boxer": ["boxer-sdk>=0.1"],
    "ray": ["ray>=2.40"],
    "genlm": ["genlm-control>=0.2.13; python_version >= '3.11'"],
}
EXTRAS["test"] = [
    *(each for extra in ("openai", "report", "livecodebench", "boxer") for each in EXTRAS[extra]),
    *EXTRAS["parquet"],
    *_INSPECT_LOGS,
    *EXTRAS["serve"],
    *("pytest", "pytest-xdist", "hypothesis", "scipy", "pandas", "sympy", "sortedcontainers"),
]
EXTRAS["dev"] = [
    *EXTRAS["test"],
    *EXTRAS["ray"],
    *("ruff", "mypy", "import-linter", "types-tqdm", "types-Pygments", "selenium", "build", "uv"),
]

setup(
    name="human-eval",
    version=__version__,
    description="A fast, confined drop-in for OpenAI's HumanEval harness",
    long_description=(ROOT / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="MIT",
    python_requires=">=3.9",
    packages=find_packages(include=["human_eval", "human_eval.*"]),
    package_data={
        "human_eval": ["py.typed"],
        "human_eval.integrations.lm_eval": ["*.yaml"],
        "human_eval.reports": ["page/*"],
        "human_eval.judges.languages": ["*.cs", "*.java", "*.js"],
    },
    install_requires=(ROOT / "requirements.txt").read_text().splitlines(),
    extras_require=EXTRAS,
    cmdclass={"build_py": BuildWithProblems, "sdist": SdistWithRequirements},
    entry_points={
        "console_scripts": [
            "evaluate_functional_correctness = human_eval.evaluate_functional_correctness:main",
            "human-eval = human_eval.cli:main",
        ],
        "inspect_ai": ["human_eval = human_eval.integrations.inspect"],
    },
)
