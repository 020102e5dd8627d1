"""The command line and environment of the interpreters that we start."""

from __future__ import annotations

import os
import sys

PACKAGE_PARENT = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
# What the interpreter and compiled libraries may need in order to load and compute as usual.
_INHERITED = (
    "LD_LIBRARY_PATH DYLD_LIBRARY_PATH PYTHONHOME SYSTEMROOT TZ USERNAME "
    "OPENBLAS_CORETYPE OPENBLAS_L2_SIZE"
).split()


def command(module: str, python: str | None = None) -> list[str]:
    """Run `main` of one of our modules, without `site` or the working directory's files."""
    start = (
        "import sys; sys.path[:] = [*filter(None, sys.path), sys.argv[1]]; "
        f"__import__({module!r}, fromlist='_').main()"
    )
    # On Windows a virtual environment's python.exe only starts another, outside the job object.
    python = python or (getattr(sys, "_base_executable", None) if os.name == "nt" else None)
    return [python or sys.executable, "-S", "-c", start, PACKAGE_PARENT]


def environment() -> dict[str, str]:
    return {
        **{name: os.environ[name] for name in _INHERITED if name in os.environ},
        **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
        "LD_BIND_NOW": "1",  # or else each fork would look up the same symbols again
        "PATH": os.environ.get("PATH", "") if os.name == "nt" else os.defpath,  # for DLLs
        "PYTHONHASHSEED": "0",
        "PYTHONUTF8": "1",
    }
