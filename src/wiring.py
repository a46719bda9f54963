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


def _rank(*arguments: Any) -> Any:
    from .search.rank import rank

    return rank(*arguments)


def _plot_front(front: Any) -> Any:
    from .views.front import plot_front

    return plot_front(front)


def install() -> None:
    hooks.rank, hooks.plot_front = _rank, _plot_front
    hooks.extend, hooks.draw = _extend, _draw
    sys.meta_path.append(_MovedModules())
