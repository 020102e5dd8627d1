"""Score generated code on HumanEval, its relatives and LiveCodeBench.

The classic API is in `human_eval.data`, `human_eval.execution` and `human_eval.evaluation`.
"""

# Every worker imports this file, so it loads nothing until a name is asked for.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from .benchmarks import extract_code
    from .engine.evaluator import Evaluator
    from .errors import HarnessError, InputError
    from .generation.runs import generate, run
    from .integrations.trl import CodeReward
    from .verdict import Verdict

__version__ = "1.1.0"
__all__ = [
    "CodeReward",
    "Evaluator",
    "HarnessError",
    "InputError",
    "Verdict",
    "extract_code",
    "generate",
    "run",
]
_MODULES = {
    "CodeReward": "integrations.trl",
    "Evaluator": "engine.evaluator",
    "HarnessError": "errors",
    "InputError": "errors",
    "Verdict": "verdict",
    "extract_code": "benchmarks",
    "generate": "generation.runs",
    "run": "generation.runs",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(__import__(f"{__name__}.{_MODULES[name]}", fromlist=[name]), name)
