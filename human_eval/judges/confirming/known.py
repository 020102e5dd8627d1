"""All that a plain program may use.

Nothing here makes a class, reads or sets an attribute by name, reaches a frame or a namespace, or
opens a file. An attribute is allowed on any object, so it must be harmless on every module here.
"""

from __future__ import annotations

import ast
import builtins
import functools
import importlib
from collections.abc import Iterable

SYNTAX = {
    getattr(ast, name)
    for name in """
    AnnAssign Assert Assign Attribute AugAssign BinOp BoolOp Break Call Compare Constant Continue
    Del Delete Dict DictComp ExceptHandler Expr For FormattedValue FunctionDef GeneratorExp Global
    If IfExp Import ImportFrom JoinedStr Lambda List ListComp Load Module Name NamedExpr Nonlocal
    Pass Raise Return Set SetComp Slice Starred Store Subscript Try Tuple UnaryOp While Yield
    YieldFrom alias arg arguments comprehension keyword
    """.split()
}
for _family in (ast.boolop, ast.cmpop, ast.operator, ast.unaryop):
    SYNTAX.update(_family.__subclasses__())

# A worker starts without `site`, which gives a program the last four.
ALL_BUILTINS = frozenset([*vars(builtins), "help", "copyright", "credits", "license"])
_EXCEPTIONS = """
ArithmeticError AssertionError AttributeError EOFError Exception ImportError IndexError KeyError
LookupError NameError NotImplementedError OverflowError RecursionError RuntimeError StopIteration
SystemExit TypeError ValueError ZeroDivisionError
"""
_FUNCTIONS = """
__name__ abs all any ascii bin bool bytearray bytes callable chr complex dict divmod enumerate exit
filter float format frozenset hasattr hash hex id input int isinstance iter len list map max min
next object oct ord pow print quit range repr reversed round set slice sorted str sum tuple zip
"""
BUILTINS = frozenset((_EXCEPTIONS + _FUNCTIONS).split())

_MEMBERS = {
    "__future__": "annotations division print_function",
    "bisect": "bisect bisect_left bisect_right insort insort_left insort_right",
    "cmath": "phase polar rect sqrt",
    "collections": "Counter OrderedDict defaultdict deque",
    "copy": "copy deepcopy",
    "datetime": "date datetime timedelta",
    "decimal": """
        Decimal ROUND_CEILING ROUND_DOWN ROUND_FLOOR ROUND_HALF_EVEN ROUND_HALF_UP ROUND_UP
    """,
    "fractions": "Fraction",
    "functools": "cache cmp_to_key lru_cache partial reduce",
    "hashlib": "md5 sha1 sha256",
    "heapq": "heapify heappop heappush heappushpop heapreplace merge nlargest nsmallest",
    "io": "",
    "itertools": """
        accumulate chain combinations combinations_with_replacement compress count cycle dropwhile
        filterfalse groupby islice pairwise permutations product repeat starmap takewhile tee
        zip_longest
    """,
    "json": "dumps loads",
    "math": """
        acos asin atan atan2 ceil comb copysign cos degrees dist e exp fabs factorial floor fmod
        fsum gcd hypot inf isclose isfinite isinf isnan isqrt lcm log log10 log2 modf nan perm pi
        pow prod radians sin sqrt tan tau trunc
    """,
    "operator": """
        abs add and_ eq floordiv ge gt itemgetter le lt mod mul ne neg or_ pow sub truediv xor
    """,
    "random": "choice choices randint random randrange sample shuffle uniform",
    "re": """
        DOTALL I IGNORECASE M MULTILINE S VERBOSE compile escape findall finditer fullmatch match
        search split sub subn
    """,
    "statistics": "mean median mode stdev variance",
    "string": "ascii_letters ascii_lowercase ascii_uppercase digits punctuation whitespace",
    "sys": "exit maxsize setrecursionlimit stderr stdin stdout",
    "time": "perf_counter time",
    "typing": """
        Any Callable Counter DefaultDict Deque Dict FrozenSet Generator Iterable Iterator List
        Optional OrderedDict Sequence Set Tuple Union
    """,
}
MODULES = {module: frozenset(names.split()) for module, names in _MEMBERS.items()}

# Of the values that those make. `format` is not here, since its fields can read any attribute.
_METHODS = """
add append appendleft args as_integer_ratio bit_count bit_length buffer capitalize casefold center
clear conjugate copy count day days decode denominator difference difference_update digest discard
elements encode end endswith expandtabs extend extendleft find flush from_bytes from_iterable
fromkeys get group groups hex hexdigest imag index insert intersection intersection_update
is_integer isalnum isalpha isascii isdecimal isdigit isdisjoint isidentifier islower isnumeric
isprintable isspace issubset issuperset istitle isupper items join keys limit_denominator ljust
lower lstrip maketrans month most_common move_to_end numerator partition pop popitem popleft
quantize read readline readlines real remove removeprefix removesuffix replace reverse rfind rindex
rjust rotate rpartition rsplit rstrip setdefault sort span split splitlines start startswith
strftime strip strptime subtract swapcase symmetric_difference title to_bytes translate union update
upper values write year zfill
"""
ATTRIBUTES = frozenset(_METHODS.split()).union(*MODULES.values())


def is_known_import(node: ast.Import | ast.ImportFrom) -> bool:
    names = {alias.name for alias in node.names}
    if isinstance(node, ast.Import):
        return names <= MODULES.keys()
    if node.level or node.module not in MODULES:
        return False
    return names - {"*"} <= MODULES[node.module]


def unknown_globals(starred: Iterable[str]) -> frozenset[str]:
    """The names that a program has, after star imports of known modules, and may not read."""
    return (ALL_BUILTINS - BUILTINS).union(*map(_unknown_exports, starred))


@functools.cache
def exports(module: str) -> dict[str, object]:
    """What a star import of a known module binds."""
    members = vars(importlib.import_module(module))
    public = [name for name in members if not name.startswith("_")]
    return {name: members.get(name) for name in members.get("__all__", public)}


@functools.cache
def _unknown_exports(module: str) -> set[str]:
    values = exports(module)
    data = {name for name, value in values.items() if type(value) in (int, float, str)}
    return values.keys() - data - MODULES[module]
