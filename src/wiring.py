"""What ``import sightword`` sets up. Nothing more is imported until it is needed."""

import pkgutil
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from . import hooks

_MOVED = {
    f"sightword.compiler.{old}": f"sightword.graph.{new}"
    for old, new in {
        **{name: name for name in ("diagnostics", "graph", "heads", "layers", "nodes", "pooling")},
        "kinds": "layers",
        "sentences": "describe.names",
    }.items()
}
"""The modules that released pickles name, and where their classes are now."""
_RENAMED = {"Source": "SpecText"}


class _MovedModules:
    """An import finder and loader."""

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        names = vars(pkgutil.resolve_name(_MOVED[module.__name__]))
        vars(module).update({name: value for name, value in names.items() if name[0] != "_"})
        vars(module).update({old: names[new] for old, new in _RENAMED.items() if new in names})


def _extend(*arguments: Any) -> Any:
    from .compiler.extension import extend

    return extend(*arguments)


def _draw(graph: Any) -> Any:
    from .views.draw.dot import draw_graph

    return draw_graph(graph)


def install() -> None:
    hooks.extend, hooks.draw = _extend, _draw
    sys.meta_path.append(_MovedModules())
