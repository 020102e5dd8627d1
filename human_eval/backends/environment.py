"""A digest of what can change a verdict on this host, besides the job and the settings."""

import hashlib
import os

from .. import judges, sandbox
from ..sandbox import host


def digest_of(import_path: list[str], memory_limit: int) -> str:
    """A package's version is in the name of its `dist-info`. A folder's time would mislead."""
    found = hashlib.sha256(str(min(host.memory(), 2 * memory_limit)).encode())
    for folder in filter(os.path.isdir, import_path):
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            if entry.name.endswith((".py", ".so", ".pyd")) and entry.is_file():
                found.update(
                    os.fsencode(f"{entry.name} {entry.stat().st_size} {entry.stat().st_mtime}")
                )
            elif entry.name.endswith("-info") or os.path.exists(f"{entry.path}/__init__.py"):
                found.update(os.fsencode(entry.name))
    for root in (*judges.__path__, *sandbox.__path__):
        for folder, _, names in sorted(os.walk(root)):
            for name in sorted(name for name in names if name.endswith(".py")):
                with open(os.path.join(folder, name), "rb") as file:
                    found.update(file.read())
    return found.hexdigest()[:32]
