"""Take one file out of a wheel on the user's own package index. Nothing is installed or run.

pip fetches the wheel, and reads its own settings. uv's settings are read here, and each index that
they name is tried. setup.py uses this module at build time, so whatever it imports must be among
the build requirements in pyproject.toml.
"""

from __future__ import annotations

import contextlib
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

# The variables, each with its value, that make pip look in one index or one folder of wheels. A URL
# may hold a password, and any user of the host can read a command line.
PipVariables = tuple[tuple[str, str], ...]

_UV_INDEX_VARIABLES = "UV_INDEX UV_DEFAULT_INDEX UV_INDEX_URL UV_EXTRA_INDEX_URL".split()
_INDEX_NAME = re.compile(r"^[\w.-]+=")  # uv allows NAME=URL
_DOWNLOAD = "download --quiet --no-input --no-deps --only-binary=:all: --retries=1".split()
_DOWNLOAD_SECONDS = 120


def file_of_wheel(requirement: str, name: str, max_bytes: int) -> bytes:
    """The start of the file called `name` in the wheel that meets `requirement`. Raises OSError."""
    with tempfile.TemporaryDirectory() as folder:
        for source in _sources():
            _download(requirement, source, folder)
            for wheel in Path(folder).glob("*.whl"):
                content = _read_member(wheel, name, max_bytes)
                if content is not None:
                    return content
    raise OSError(f"the package index did not give {requirement.replace('==', ' ')}")


def _read_member(wheel: Path, name: str, max_bytes: int) -> bytes | None:
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.namelist():
            if member.endswith("/" + name):
                with archive.open(member) as file:
                    return file.read(max_bytes)
    return None


def _download(requirement: str, source: PipVariables, folder: str) -> None:
    """Put the wheel in `folder`, if this source has it."""
    environment = dict(os.environ)
    environment.update(source)
    # These are meant for the pip that may be building this package right now.
    environment.pop("PIP_BUILD_TRACKER", None)
    environment.pop("PIP_REQUIRE_VIRTUALENV", None)
    with contextlib.suppress(subprocess.TimeoutExpired):
        subprocess.run(
            [*_pip_command(), *_DOWNLOAD, "--dest", folder, requirement],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_DOWNLOAD_SECONDS,
        )


def _pip_command() -> list[str]:
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip"]
    # An environment made by uv has no pip, but Python carries one that runs from its wheel.
    for wheel in Path(sysconfig.get_path("stdlib"), "ensurepip", "_bundled").glob("pip-*.whl"):
        return [sys.executable, str(wheel / "pip")]
    return [shutil.which("pip3") or "pip"]


def _sources() -> list[PipVariables]:
    """Where to look for the wheel, in order."""
    pips_own: PipVariables = ()
    from_uv = dict.fromkeys(uv_sources())  # without repeats
    if "PIP_INDEX_URL" in os.environ:
        return [pips_own, *from_uv]
    return [*from_uv, pips_own]


def _index(url: str) -> PipVariables:
    return (("PIP_INDEX_URL", url),)


def _wheel_folder(location: str) -> PipVariables:
    if "://" not in location:  # pip would split a path at its spaces
        location = Path(os.path.expanduser(location)).absolute().as_uri()
    return (("PIP_FIND_LINKS", location), ("PIP_NO_INDEX", "1"))


def uv_sources() -> Iterator[PipVariables]:
    """Each index or folder of wheels that uv has been told of."""
    for variable in _UV_INDEX_VARIABLES:
        for url in os.environ.get(variable, "").split():
            yield _index(_INDEX_NAME.sub("", url))
    for location in os.environ.get("UV_FIND_LINKS", "").split(","):
        if location:
            yield _wheel_folder(location)
    for path in _uv_files():
        # A file that is missing, is not TOML or is not laid out as uv's is passed over.
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            settings = tomllib.loads(path.read_text("utf-8-sig"))
            if path.name == "pyproject.toml":
                settings = settings["tool"]["uv"]
            yield from _sources_in(settings)


def _sources_in(settings: dict[str, Any]) -> Iterator[PipVariables]:
    for key, value in settings.items():
        values = value if isinstance(value, list) else [value]
        if key in ("index-url", "extra-index-url"):
            yield from map(_index, values)
        elif key == "find-links":
            yield from map(_wheel_folder, values)
        elif key == "index":
            yield from (_index(index["url"]) for index in values)
        elif key == "pip":
            yield from _sources_in(value)


def _uv_files() -> Iterator[Path]:
    """Where uv's settings may be, from the nearest to the system's."""
    named_file = os.environ.get("UV_CONFIG_FILE")
    if named_file:
        yield Path(named_file)
    # A build runs in another folder than the one that the user's shell is in.
    shell_folder = Path(os.environ.get("PWD", os.getcwd()))
    for start in (shell_folder, Path.cwd()):
        for folder in (start, *start.parents):
            yield folder / "uv.toml"
            yield folder / "pyproject.toml"
    xdg_folder = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    user_folder = os.environ.get("APPDATA", xdg_folder)
    for settings_folder in (user_folder, "/etc/xdg", "/etc"):
        yield Path(settings_folder, "uv", "uv.toml")
