"""Prompts as token ids. The wording is this project's, and not the leaderboard's."""

from typing import Any

from ...benchmarks.livecodebench import prompts
from ...benchmarks.livecodebench.feedback import PublicTestFeedback
from ...benchmarks.livecodebench.task import ContestTask
from ...settings import choice
from . import shared
from .dataset import LiveCodeBenchInstance

DEFAULT_STOP = list(ContestTask.stop)
# How the instruction-tuned families that take a raw string mark their turns.
_RAW = {
    "codeqwen": "<|im_start|>system\n{0}<|im_end|>\n<|im_start|>user\n{1}<|im_end|>\n"
    "<|im_start|>assistant\n",
    "deepseek": "{0}\n\n### Instruction:\n{1}### Response:\n",
}


def default_prompt_formatter(
    tokenizer: Any,
    instance: LiveCodeBenchInstance,
    use_chat_format: bool = False,
    style: str = "generic",
) -> list[int]:
    return _tokens(tokenizer, instance, instance.question_content, use_chat_format, style)


def format_repair_prompt(
    tokenizer: Any,
    instance: LiveCodeBenchInstance,
    previous_generation: str,
    feedback: PublicTestFeedback,
    use_chat_format: bool = False,
    style: str = "generic",
) -> list[int]:
    """A fresh prompt whose question also shows the earlier code and its failed public tests."""
    code = shared.code_of(previous_generation, style)
    question = prompts.repair_question(instance.question_content, code, feedback.summary())
    return _tokens(tokenizer, instance, question, use_chat_format, style)


def _tokens(
    tokenizer: Any, instance: LiveCodeBenchInstance, question: str, chat: bool, style: str
) -> list[int]:
    style = choice("style", style, ("generic", "genericbase", *_RAW))
    template = prompts.BASE if style == "genericbase" else prompts.CHAT
    fields = {"question_content": question, "starter_code": instance.starter_code}
    prompt = template.fill("functional" if instance.starter_code else "stdin", fields)
    if chat and style == "generic":
        text = tokenizer.apply_chat_template(
            prompt.messages, tokenize=False, add_generation_prompt=True
        )
        return list(tokenizer.encode(text, add_special_tokens=False))
    return list(tokenizer.encode(_RAW[style].format(*prompt) if style in _RAW else prompt.text))
