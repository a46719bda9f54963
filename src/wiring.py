"""What ``import sightword`` sets up. Nothing more is imported until it is needed."""

import sys
from importlib.machinery import ModuleSpec
from typing import Any

from . import hooks


class _MovedModules:
    """The last import finder, asked for modules that are not there: an old pickle names some."""

    def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
        if not name.startswith(f"{__package__}."):
            return None
        from .migrations.moved import stand_in

        return stand_in(name)


def _extend(*arguments: Any) -> Any:
    from .compiler.extension import extend

    return extend(*arguments)


def _draw(graph: Any) -> Any:
    from .views.draw.dot import draw_graph

    return draw_graph(graph)


def install() -> None:
    hooks.extend, hooks.draw = _extend, _draw
    sys.meta_path.append(_MovedModules())
