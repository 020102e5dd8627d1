"""Set up a bare interpreter as programs expect to find it."""

from __future__ import annotations

import os
import site
import sys

from .. import limits
from . import guard, imports

if sys.platform != "win32":
    import resource

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..spec import SandboxConfig


def prepare(config: SandboxConfig, scratch: str, program: Any, profile: Any, confined: bool) -> Any:
    """Load the module of a `Program`, apply the guard of a `Profile`, and return the module."""
    os.chdir(scratch)
    for name in ("HOME", "TMPDIR"):
        os.environ[name] = scratch
    module_name, _, preload = program
    module = __import__(module_name, fromlist=["run"])
    sys.path[:] = config["import_path"]
    sys.prefix = sys.exec_prefix = config["prefix"]
    # With an argument, so that a sample's own argparse or unittest.main() refuses to go on.
    sys.argv[:] = ["evaluate_functional_correctness", "samples.jsonl"]
    if "linecache" in sys.modules:  # Python 3.13 keeps our `-c` text there, as "<string>"
        sys.modules["linecache"].clearcache()
    site.setquit()
    site.setcopyright()
    site.sethelper()
    for name in preload:
        try:  # noqa: SIM105
            __import__(name)
        except ImportError:
            pass  # a sample that needs it will be told so
    set_limit("FSIZE", limits.SCRATCH_BYTES + 1)
    set_limit("NOFILE", limits.OPEN_FILES)
    set_limit("CORE", 0)
    imports.Hook(scratch, confined).install()
    guard.apply(*profile)
    if hasattr(module, "prepare"):
        module.prepare()
    sys.dont_write_bytecode = True
    return module


def set_limit(name: str, value: int) -> None:
    if sys.platform != "win32":
        try:  # noqa: SIM105
            resource.setrlimit(getattr(resource, "RLIMIT_" + name), (value, value))
        except (ValueError, OSError):
            pass  # the limit is lower already, or the system (macOS) will not take it
