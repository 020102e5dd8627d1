"""How each kind of test becomes runs of the sandbox, and those runs a verdict.

A judge works in a worker, with the standard library alone. A module named `inside` shares a
process with the sample, so it imports as little as `sandbox/inside` does.

`JUDGES` names the package or module for each kind of test. They share:

  judge.py        the base class, and the reading of a run's report
  inside.py       loads a program and reports how it went, in the sample's process
  compiling.py    compiles a sample in the worker, within limits
  preloading.py   which modules to import before the fork
  storing.py      keeps in the cache what is made once on a host
  syntax.py       questions about a task's prompt and tests
  libraries.py    tells a library's objects from a sample's
  holder.py       the class in which some tasks wrap a function
  confirming/     confirms that a pass was earned
  apart/          runs a program and its tests in separate processes, to that end
  loops/          proves that a loop is endless
"""

# The `Judge` for each `Tests.kind`, as module:class. It is imported when a job needs it.
JUDGES = {
    "python": "python_tests.judge:PythonTestsJudge",
    "contest": "contests.judge:ContestJudge",
    "evalplus": "evalplus.judge:PlusJudge",
    "suite": "suites.judge:SuiteJudge",
    "bigcodebench": "bigcodebench.judge:BigCodeBenchJudge",
    "script": "scripts.judge:ScriptJudge",
    "calls": "calls.judge:CallsJudge",
    "outputs": "contests.outputs:OutputsJudge",
    "command": "commands.judge:CommandJudge",
    "expression": "expressions:ExpressionJudge",
    "language": "languages.judge:LanguageJudge",
    "nothing": "nothing:NoJudge",
}
