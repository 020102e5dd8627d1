"""Tell from a command's output that it was refused a path outside the sample's folder."""

from __future__ import annotations

import re

from ...core.errors import HarnessError

_CAUSE = re.compile("permission denied|read-only file system|operation not permitted", re.I)
_PATH = r"(?P<path>/[^\s'\"’:]*)"
# As a shell, coreutils, Go and Java write it, and then as Python and Node do.
_PATH_BEFORE = re.compile(rf"(?<![^\s'\"‘]){_PATH}['\"’]?(?:: | \()$")
_PATH_AFTER = re.compile(rf"(?::|, \w+) b?['\"]{_PATH}")
_REACH = 500  # characters on each side of a cause, within which its path is looked for


def refused_path_in(output: str) -> str | None:
    for cause in _CAUSE.finditer(output):
        before = output[max(cause.start() - _REACH, 0) : cause.start()]
        after = output[cause.end() : cause.end() + _REACH]
        if match := _PATH_BEFORE.search(before) or _PATH_AFTER.match(after):
            return match["path"]
    return None


def outside_the_folder(path: str) -> HarnessError:
    """Not an OSError, which a tool or a scorer would take for the sample's own failure."""
    return HarnessError(
        f"a sample needs {path[:200]!r}, and the human_eval sandbox has only the sample's folder, "
        "so it cannot be scored. Use a relative path, or another sandbox for this task"
    )
