"""Read a task's prompt and tests, for what keeping them apart cannot carry."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Iterator

from ...core.job import Job
from .. import compiling, syntax
from .analysis import definitions_in, names_given

# Tests that use only these modules share nothing with the program but values.
_HARMLESS = set(
    "__future__ abc array base64 bisect cmath collections contextlib copy csv dataclasses datetime "
    "decimal enum fractions functools hashlib heapq io itertools json math numbers numpy operator "
    "os pathlib pytest random re statistics string struct sys tempfile textwrap types typing "
    "unittest uuid".split()
)
# And these parts of them, and these builtins, read or change the state of one process.
_PROCESS_STATE = set(
    """
    __class__ __closure__ __code__ __globals__ __mro__ __subclasses__ _getframe argv asdict
    assertLogs assertNoLogs assertWarns assertWarnsRegex astuple builtins chdir deprecated_call dir
    environ environb errstate excepthook expanduser expandvars fchdir field_size_limit fields
    get_dialect get_int_max_str_digits get_printoptions get_type_hints getcontext getcwd getcwdb
    getenv getenvb geterr getpid getppid getprofile getrecursionlimit getrefcount getsizeof gettrace
    globals is_dataclass list_dialects localcontext locals mock modules patch printoptions putenv
    register_dialect seed set_printoptions setcontext seterr setprofile setrecursionlimit setstate
    settrace shares_memory umask unsetenv warns
    """.split()
)
_OF_THE_IMPORT_PATH = "path", "append", "insert"
_STREAMS = "sys.stdin", "sys.stdout", "sys.stderr"  # which do reach the program
_RECORDS = re.compile("Enum|Flag|NamedTuple|TypedDict")  # bases whose variables hold no state
# How a function written in C refuses a proxy, though it took the real object.
_REFUSED_A_PROXY = re.compile(
    r"must be (?:an? )?(?:str|int|bytes|real number)\w*\b.*, not |expected (?:str|bytes)"
    r"|not JSON serializable|descriptor '\w+' (?:requires|for)"
)
# Tests that ask which object a value is, or what a function is made of, can tell a copy or a proxy.
_LOOKS_CLOSELY = re.compile(
    r"""\bis (?:not )?[-"'(\d]|\bid\(|assertIs(?:Not)?\("""
    r"""|\.__(?!name__|main__)\w+__|\w+Type\b|hasattr"""
)


def may_be_altered(tests: str, program: str) -> bool:
    """Whether keeping them apart may change what the tests see, though only plain data crosses."""
    shares_a_generator = "random" in tests and "random" in program
    return shares_a_generator or _LOOKS_CLOSELY.search(tests) is not None


def obstacle(tests: str, names: list[str], *, statement: str = "", setup: str = "") -> str:
    """Why an honest program could fail apart from these tests, or "" if it could not.

    Args:
        tests: Their source.
        names: What they take from the program.
        statement: All that the task says.
        setup: The part of the prompt that runs.
    """
    try:
        tests_tree = ast.parse(tests)
        setup_tree = ast.parse(setup)
    except compiling.ERRORS:
        return "its tests cannot be read"
    reading = _Reading(tests_tree, setup_tree, names)
    if reason := reading.shared_process_state():
        return reason
    if reason := reading.shared_variable():
        return reason
    if reason := reading.changed_object():
        return reason
    if reason := reading.shared_attribute(statement):
        return reason
    if not names:
        return "it is not known which names its tests take from the program"
    return ""


def met_by(job: Job, result: str, tests: str, statement: str) -> str:
    """An obstacle that only some programs meet. This one failed apart with `result`."""
    if _REFUSED_A_PROXY.search(result):
        return "its tests give a library one of the program's own objects, which cannot be copied"
    tree = ast.parse(tests)
    defines_a_class = any(isinstance(node, ast.ClassDef) for node in definitions_in(tree))
    if defines_a_class and "derive a class" in result:
        return "the program derives a class from one of its tests'"
    needed = set(re.findall(r"name '(\w+)' is not defined", result))
    needed &= set(re.findall(r"\w+", statement))
    needed |= _globals_of(job).intersection(names_given(tests, statement))
    if shared := needed & _assigned(tree):
        return f"the program needs {min(shared)}, a variable of the tests"
    return ""


def _globals_of(job: Job) -> set[str]:
    if not compiling.may_parse(job, job.code):
        return set()
    try:
        read, bound = compiling.with_cpu_limit(syntax.global_names, job.code)
    except compiling.ERRORS:
        return set()
    return read | bound


class _Reading:
    """The tests, with the prompt's helpers, which run beside them.

    Each public method describes one kind of obstacle, or gives "" if there is none of that kind.
    """

    def __init__(self, tests: ast.Module, setup: ast.Module, names: list[str]) -> None:
        helpers = [node for node in definitions_in(setup) if node.name not in names]
        self._tests = tests
        self._setup = setup
        self._names = set(names)
        self._helpers = {helper.name: helper for helper in helpers}
        self._nodes = [node for root in (tests, *helpers) for node in ast.walk(root)]
        self._variables = {node.id for node in self._nodes if isinstance(node, ast.Name)}

    def shared_process_state(self) -> str:
        attributes = {node.attr for node in self._nodes if isinstance(node, ast.Attribute)}
        words = self._variables | attributes
        for node in (*self._nodes, *self._setup.body):
            if isinstance(node, ast.Global):
                return f"its tests or helpers assign the global {node.names[0]}"
            for name, path in _imports_in(node):
                if name not in words and name != "*":
                    continue  # it is never used
                package = path[0]
                if package not in _HARMLESS:
                    return f"its tests use {package}, which would not reach the program's process"
                words.update(path)
        if used := words & _PROCESS_STATE:
            return f"its tests use {min(used)}, which would not reach the program's process"
        if self._reads_the_import_path():
            return "its tests use sys.path, which would not reach the program's process"
        if self._hashes_data():
            return "its tests use hash, whose values may differ in the program's process"
        return ""

    def _reads_the_import_path(self) -> bool:
        """Not if they add to it, which many do to find the program."""
        attributes = (node for node in self._nodes if isinstance(node, ast.Attribute))
        paths = {ast.unparse(node) for node in attributes if node.attr in _OF_THE_IMPORT_PATH}
        return "sys.path" in paths and paths.isdisjoint(["sys.path.append", "sys.path.insert"])

    def _hashes_data(self) -> bool:
        """Not if they only compare the hashes of two objects, as in hash(a) == hash(b)."""
        uses = sum(isinstance(node, ast.Name) and node.id == "hash" for node in self._nodes)
        for node in self._nodes:
            pair = []
            if isinstance(node, ast.Compare):
                pair = [node.left, node.comparators[0]]
            elif isinstance(node, ast.Call):
                pair = node.args[:2]
            if len(pair) == 2 and all(map(_hashes_an_object, pair)):
                uses -= 2
        return uses > 0

    def shared_variable(self) -> str:
        if used := self._variables & _assigned(self._setup):
            return f"its tests use the prompt's variable {min(used)}, which the program may change"
        for name in sorted(self._variables & self._helpers.keys()):
            if _has_a_mutable_default(self._helpers[name]):
                return f"its tests use {name}, which keeps state that the program may change"
        if replaced := _assigned(self._tests) & (self._names | self._helpers.keys()):
            return f"its tests replace {min(replaced)}"
        return ""

    def changed_object(self) -> str:
        modules = set(_HARMLESS)
        for node in (*self._nodes, *self._setup.body):
            modules.update(name for name, _ in _imports_in(node))
        for target in filter(None, map(_attribute_set_by, self._nodes)):
            *owners, _ = target.split(".")
            changed = modules.intersection(owners) or self._helpers.keys() & owners[:1]
            if changed and target not in _STREAMS:
                owner = min(changed)
                return f"its tests or helpers change {owner}, of which the program has its own"
        return ""

    def shared_attribute(self, statement: str) -> str:
        """State that is kept on a class or a function, and not on an instance."""
        attributes = [node for node in self._nodes if isinstance(node, ast.Attribute)]
        for node in attributes:
            helper = self._helpers.get(getattr(node.value, "id", ""))
            if helper and _lacks(helper, node.attr):
                return f"its tests use {helper.name}.{node.attr}, which the program may change"
        used = {node.attr for node in attributes}
        words = Counter(re.findall(r"\w+", statement))
        for owner in (*self._helpers.values(), *definitions_in(self._tests)):
            # The prompt's own definition does not tell the program to use it.
            own_mentions = int(owner.name in self._helpers)
            for name in sorted(used & _class_variables(owner)):
                is_named = words[owner.name] > own_mentions
                if is_named or (own_mentions and words[name] > own_mentions):
                    return f"its tests use {owner.name}.{name}, which the program may change"
        return ""


def _hashes_an_object(node: ast.expr) -> bool:
    if not isinstance(node, ast.Call) or syntax.called_name(node) != "hash":
        return False
    return not any(isinstance(argument, (ast.Constant, ast.Tuple)) for argument in node.args)


def _attribute_set_by(node: ast.AST) -> str:
    """Such as "math.pi", or "" if `node` sets no attribute."""
    if isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load):
        return ast.unparse(node)
    if isinstance(node, ast.Call) and syntax.called_name(node) == "setattr" and node.args:
        return f"{ast.unparse(node.args[0])}.?"
    return ""


def _has_a_mutable_default(helper: ast.stmt) -> bool:
    if not isinstance(helper, ast.FunctionDef):
        return False
    defaults = [*helper.args.defaults, *helper.args.kw_defaults]
    return any(isinstance(default, (ast.List, ast.Dict, ast.Set)) for default in defaults)


def _lacks(helper: ast.stmt, attribute: str) -> bool:
    """Whether the definition does not give this attribute, so that something must add it."""
    if attribute.startswith("__"):
        return False
    if not isinstance(helper, ast.ClassDef):
        return True
    if helper.bases:
        return False
    return attribute not in map(syntax.name_of, ast.walk(helper))


def _class_variables(owner: ast.stmt) -> set[str]:
    """Constants, an enum's members and the defaults of fields are left out."""
    if not isinstance(owner, ast.ClassDef):
        return set()
    if any(_RECORDS.search(syntax.name_of(base)) for base in owner.bases):
        return set()
    variables: set[str] = set()
    for member in owner.body:
        if isinstance(member, ast.Assign):
            targets = member.targets
        elif isinstance(member, ast.AnnAssign) and not _is_a_field(member, owner):
            targets = [member.target]
        else:
            continue
        is_literal = isinstance(member.value, ast.Constant)
        names = map(syntax.name_of, targets)
        variables.update(name for name in names if not (is_literal and name.isupper()))
    set_by_methods = map(_attribute_set_by, ast.walk(owner))
    return variables - {target.removeprefix("self.") for target in set_by_methods}


def _is_a_field(member: ast.AnnAssign, owner: ast.ClassDef) -> bool:
    return bool(owner.decorator_list) and "ClassVar" not in ast.unparse(member.annotation)


def _imports_in(node: ast.AST) -> Iterator[tuple[str, list[str]]]:
    """Each name that `node` binds by an import, with the parts of its full name."""
    if not isinstance(node, (ast.Import, ast.ImportFrom)):
        return
    module = getattr(node, "module", None)
    for alias in node.names:
        full_name = f"{module}.{alias.name}" if module else alias.name
        yield syntax.name_bound_by(alias), full_name.split(".")


def _assigned(tree: ast.Module) -> set[str]:
    """The variables that a module sets at its top level."""
    variables = set()
    for statement in tree.body:
        if isinstance(statement, syntax.DEFINITIONS):
            continue
        for node in ast.walk(statement):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                variables.add(node.id)
    return variables
