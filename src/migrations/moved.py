"""Where the classes are now that the first two releases' pickles name by their modules.

Later pickles name only ``sightword.pickling``. ``tests/test_pickling.py`` lists every module that
the earlier ones name, and fails if one of them is lost.
"""

import pkgutil
from functools import partial
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

MOVED = {
    "compiler.diagnostics": "graph.diagnostics",
    "compiler.diagnostics:Source": "graph.diagnostics:SpecText",
    "compiler.graph": "graph.graph",
    "compiler.heads": "graph.heads",
    "compiler.kinds": "graph.nodes",
    "compiler.layers": "graph.layers",
    "compiler.nodes": "graph.nodes",
    "compiler.pooling": "graph.pooling",
    "compiler.sentences": "graph.describe.names",
}
"""From a module that is gone, or one class of it, to its place now. A module that is still there
is never looked up here, so it must itself import a class that has left it."""

_PACKAGE = "sightword."


def stand_in(name: str) -> ModuleSpec | None:
    """For a module in the table, or a package that held one."""
    own = name.removeprefix(_PACKAGE)
    if not any(old == own or old.startswith((f"{own}.", f"{own}:")) for old in MOVED):
        return None
    return ModuleSpec(name, _Loader(), is_package=True)  # type: ignore[arg-type]


class _Loader:
    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = partial(_find, module.__name__.removeprefix(_PACKAGE))


def _find(module: str, name: str) -> Any:
    if f"{module}:{name}" in MOVED:
        return pkgutil.resolve_name(_PACKAGE + MOVED[f"{module}:{name}"])
    if module in MOVED and not name.startswith("__"):
        return pkgutil.resolve_name(f"{_PACKAGE}{MOVED[module]}:{name}")
    raise AttributeError(name)
