"""The prompts have the official structure, in this project's words."""

from ..prompts import Template

_QUESTION = "### Question:\n{question_content}\n\n### Format: "
_ANSWER = "\n```\n\n### Answer: (give the whole program in one fenced block)\n\n"
CHAT = Template(
    "You are highly skilled at Python. Given a problem statement, write a correct Python program "
    "that does what the statement asks and passes every test.",
    {
        "stdin": _QUESTION + "Take the input from stdin and print the answer to stdout; do not "
        "hard-code the examples. Put the program in a fence like this one.\n```python\n"
        "# your program" + _ANSWER,
        "functional": _QUESTION + "Build on the starter code below, and put the program in a "
        "fence like this one.\n```python\n{starter_code}" + _ANSWER,
    },
)
BASE = Template(
    None,
    {
        "stdin": "### Question\nRead an integer, and print its square.\n\n### Answer\n\n"
        "n = int(input())\nprint(n * n)\n\n### Question\n{question_content}\n\n### Answer\n\n",
        "functional": "### Question\nReturn the square of n.\n\n### Starter Code\nclass Solution:\n"
        "    def square(self, n: int) -> int:\n\n### Answer\n\nclass Solution:\n"
        "    def square(self, n: int) -> int:\n        return n * n\n\n### Question\n"
        "{question_content}\n\n### Starter Code\n{starter_code}\n\n### Answer\n\n",
    },
)


def repair_question(statement: str, code: str, summary: str) -> str:
    """A statement that shows an earlier attempt, and how it did on the public tests."""
    attempt = f"An earlier attempt was:\n```python\n{code}\n```"
    return "\n\n".join([statement, attempt, summary, "Correct the program."])
