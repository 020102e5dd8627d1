"""What a toolchain needs besides its programs. Each function runs once on a host, unconfined, and
sees no sample. It gets the programs' paths and the cache's, and gives more names for commands.
"""

from __future__ import annotations

import contextlib
import glob
import os
import re
from collections.abc import Mapping

Paths = Mapping[str, str]
CPP_START = "#include<assert.h>\n#include<bits/stdc++.h>\n"  # of every published prompt


class MissingToolError(Exception):
    """The message says what is missing."""


def for_cpp(paths: Paths) -> dict[str, str]:
    """The precompiled header, and a quicker linker. Either is empty where it cannot be had."""
    import shutil

    has_gold = shutil.which("ld.gold", path=os.path.dirname(paths["g++"]))
    return {"header": _precompiled_header(paths), "linker": "-fuse-ld=gold" if has_gold else ""}


def _precompiled_header(paths: Paths) -> str:
    """The path of a header that holds `CPP_START`, and has its compiled form beside it."""
    import hashlib
    import subprocess
    import tempfile
    from pathlib import Path

    from ...core import files
    from ...core.digests import sha256_of

    compiler = paths["g++"]
    identity = f"{compiler} {paths['versions']} {os.path.getmtime(compiler)} {CPP_START}"
    folder = Path(paths["cache"], hashlib.sha256(identity.encode()).hexdigest()[:16])
    header = folder / "start.h"
    compiled = folder / "start.h.gch"
    checksum = folder / "start.h.gch.sha256"
    with contextlib.suppress(OSError):
        is_intact = checksum.read_bytes() == sha256_of(compiled).encode()
        if is_intact and header.read_bytes() == CPP_START.encode():
            return str(header)
    try:
        files.write_bytes(header, CPP_START.encode())
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            partial = Path(scratch, "partial")
            command = [compiler, "-std=c++17", "-x", "c++-header", str(header), "-o", str(partial)]
            subprocess.run(command, capture_output=True, check=True)
            files.write_bytes(checksum, sha256_of(partial).encode())
            partial.replace(compiled)
    except (OSError, subprocess.CalledProcessError):
        return ""
    return str(header)


def for_java(paths: Paths) -> dict[str, str]:
    class_path = os.environ.get("CLASSPATH", "").split(os.pathsep)
    for jar in [*class_path, *sorted(glob.glob("/usr/share/java/javatuples*.jar"))]:
        if re.fullmatch(r"javatuples.*\.jar", os.path.basename(jar)) and os.path.isfile(jar):
            return {"jar": os.path.realpath(jar)}
    raise MissingToolError("javatuples-1.2.jar is neither on CLASSPATH nor in /usr/share/java")


def for_csharp(paths: Paths) -> dict[str, str]:
    """The program behind the script `csc`."""
    compiler = os.path.realpath(os.path.join(paths["mono"], "../../lib/mono/4.5/csc.exe"))
    if not os.path.isfile(compiler):
        raise MissingToolError(f"{paths['mono']} has no lib/mono/4.5/csc.exe beside it")
    return {"compiler": compiler}


def for_typescript(paths: Paths) -> dict[str, str]:
    library = os.path.normpath(os.path.join(paths["tsc"], "../../lib/typescript.js"))
    if not os.path.isfile(library):
        raise MissingToolError(
            f"{paths['tsc']} has no lib/typescript.js beside it, as version 5 has"
        )
    return {"library": library}
