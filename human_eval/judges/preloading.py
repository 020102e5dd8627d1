"""Which modules to import before the fork. Each different answer costs a zygote."""

import re

_COMMON = "typing math random re collections itertools functools string copy heapq".split()
# Each loads alike with the guard and without, so having it early changes no verdict.
_HEAVY = "numpy", "pandas", "sympy"
_HEAVY_UNGUARDED = "matplotlib.pyplot", "scipy.stats", "sklearn", "seaborn", "torch"


def likely_imports(source: str, is_open: bool = False) -> tuple[str, ...]:
    if "import" not in source:
        return ()
    names = (*_HEAVY, *_HEAVY_UNGUARDED) if is_open else _HEAVY
    heavy = [
        name
        for name in names
        if name in source and re.search(rf"^\s*(?:import|from) {name}\b", source, re.MULTILINE)
    ]
    return (
        *_COMMON,
        *["numpy"] * bool(set(heavy) - {"sympy"}),
        *(x for x in heavy if x != "numpy"),
    )
