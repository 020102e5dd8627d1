"""An earlier home of `Evaluator`, which imports and pickles may name."""

from .engine.evaluator import Evaluator as Evaluator
