"""An earlier home of `Verdict`, which imports and pickles may name."""

from .verdict import Verdict as Verdict
