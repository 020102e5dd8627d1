"""What a toolchain needs besides its programs. Each function runs once on a host, unconfined, and
sees no sample. It gets the programs' paths and the cache's, and gives more names for commands.
"""

from __future__ import annotations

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
    import hashlib
    import shutil
    import subprocess

    identity = f"{paths['g++']} {paths['versions']} {os.path.getmtime(paths['g++'])}"
    folder = os.path.join(paths["cache"], hashlib.sha256(identity.encode()).hexdigest()[:16])
    header, partial = os.path.join(folder, "start.h"), os.path.join(folder, os.urandom(6).hex())
    try:
        if not (os.path.exists(header) and os.path.exists(header + ".gch")):
            os.makedirs(folder, exist_ok=True)
            with open(header, "a") as file:  # another run may be reading it
                file.write(CPP_START * (not file.tell()))
            command = [paths["g++"], "-std=c++17", "-x", "c++-header", header, "-o", partial]
            subprocess.run(command, capture_output=True, check=True)
            os.replace(partial, header + ".gch")
    except (OSError, subprocess.CalledProcessError):
        header = ""
    has_gold = shutil.which("ld.gold", path=os.path.dirname(paths["g++"]))
    return {"header": header, "linker": "-fuse-ld=gold" * bool(has_gold)}


def for_java(paths: Paths) -> dict[str, str]:
    named = os.environ.get("CLASSPATH", "").split(os.pathsep)
    for jar in [*named, *sorted(glob.glob("/usr/share/java/javatuples*.jar"))]:
        if re.fullmatch(r"javatuples.*\.jar", os.path.basename(jar)) and os.path.isfile(jar):
            return {"jar": os.path.realpath(jar)}
    raise MissingToolError("javatuples-1.2.jar is neither on CLASSPATH nor in /usr/share/java")


def for_typescript(paths: Paths) -> dict[str, str]:
    library = os.path.normpath(os.path.join(paths["tsc"], "../../lib/typescript.js"))
    if not os.path.isfile(library):
        raise MissingToolError(
            f"{paths['tsc']} has no lib/typescript.js beside it, as version 5 has"
        )
    return {"library": library}
