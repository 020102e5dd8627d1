"""A potential as genlm-control's samplers need it. Importing this file imports torch."""

from typing import Any

from genlm.control import Potential


class ControlPotential(Potential):  # type: ignore[misc]
    def __init__(self, inner: Any) -> None:
        super().__init__(inner.vocab)
        self._inner = inner
        if hasattr(inner, "run_public_tests"):
            self.run_public_tests = inner.run_public_tests

    async def prefix(self, context: Any) -> float:
        return float(await self._inner.prefix(context))

    async def complete(self, context: Any) -> float:
        return float(await self._inner.complete(context))
