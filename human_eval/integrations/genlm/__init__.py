"""LiveCodeBench under genlm-eval's names, so that a notebook ports by changing its imports."""

from ...benchmarks.livecodebench.feedback import PublicTestFeedback, PublicTestResult
from .dataset import LiveCodeBenchDataset, LiveCodeBenchInstance
from .grading import EvaluationResult, LiveCodeBenchEvaluator, ModelOutput, ModelResponse
from .potentials import LCBPublicTestPotential, LCBRuntimeNoErrorPotential
from .prompts import DEFAULT_STOP, default_prompt_formatter, format_repair_prompt
from .runner import run_evaluation

__all__ = [
    "DEFAULT_STOP",
    "EvaluationResult",
    "LCBPublicTestPotential",
    "LCBRuntimeNoErrorPotential",
    "LiveCodeBenchDataset",
    "LiveCodeBenchEvaluator",
    "LiveCodeBenchInstance",
    "ModelOutput",
    "ModelResponse",
    "PublicTestFeedback",
    "PublicTestResult",
    "default_prompt_formatter",
    "format_repair_prompt",
    "run_evaluation",
]
