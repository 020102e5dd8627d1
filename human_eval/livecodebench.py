"""The public path of `integrations.genlm`."""

import sys

from .integrations import genlm
from .integrations.genlm import *  # noqa: F403

__all__ = genlm.__all__
# Earlier homes of these names, which imports and pickles may name.
for _name in ("dataset", "grading", "potentials", "prompts", "runner"):
    globals()[_name] = sys.modules[f"{__name__}.{_name}"] = getattr(genlm, _name)
