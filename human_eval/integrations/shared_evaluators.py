"""A harness calls a plug-in many times, and has no way to close it. So workers are kept."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar, cast

from ..core.digests import digest
from ..engine.evaluator import Evaluator
from ..inputs.in_memory import plain

if TYPE_CHECKING:
    from ..settings import Keywords

T = TypeVar("T")

_instances: dict[tuple[object, str], object] = {}
_lock = threading.Lock()


def shared(make: Callable[..., T], settings: Keywords) -> T:
    """`make(**settings)`, made once and kept until the process ends."""
    key = make, digest(plain(settings))
    with _lock:
        if key not in _instances:
            _instances[key] = make(**settings)
        return cast(T, _instances[key])


def evaluator_for(settings: Keywords) -> Evaluator:
    """The same one for the same settings. Raises InputError."""
    return shared(Evaluator, settings)
