"""The rules that every Graph keeps, whether it came from text, JSON, Python or a rewrite."""

from collections.abc import Collection, Mapping
from functools import lru_cache

from . import limits
from .diagnostics import Mistake
from .heads import Finding, HeadSpec, Voting
from .kinds.calls import refolded, unfold
from .kinds.checks import check_definitions
from .kinds.expression import Definition
from .kinds.library import Kind, Library, is_recognised, library_of
from .layers import Detector, Layer, named_in
from .nodes import SIDES, Node, Ref, Somewhere, Turned, Use
from .poses import AS_WRITTEN
from .settings import RAMP
from .trees import own_cell, pooled_turns, reads_itself, walk, written
from .unfolded_size import check_unfolded_size

NEEDS_ONE_NUMBER = "and votes need one"
"""How the mistake of a page's sentence without a rectangle ends."""


def verify(layers: tuple[Layer, ...], kinds: tuple[Definition, ...], head: HeadSpec) -> None:
    """Raises ValueError."""
    dimensions = sum(layer.dimensions for layer in layers)
    detectors = [d for layer in layers for d in layer.detectors]
    if len({layer.name for layer in layers}) < len(layers):
        raise ValueError("two layers have the same name")
    if len(detectors) > limits.DETECTORS:
        raise ValueError(f"a spec may have at most {limits.DETECTORS:,} detectors")
    if isinstance(head, Voting):
        verify_votes(head, layers)
    elif not dimensions:
        raise ValueError("every layer is hidden, so the head would see nothing")
    if dimensions > limits.DIMENSIONS:
        raise ValueError(f"a spec may have at most {limits.DIMENSIONS:,} dimensions")
    library, named = library_of(kinds), [d.name for d in detectors if d.name]
    if len({*named, *library.own}) < len(named) + sum(not d.builtin for d in kinds):
        raise ValueError("two sentences or definitions have the same name")
    for mistake in check_definitions(library, set(named), set()):
        raise ValueError(mistake.reason)
    _verify_options(layers, library)
    cells: dict[str, int] = {}
    for layer in layers:
        own = named_in([layer])
        looping = own if layer.rounds else {}
        cells |= dict.fromkeys(looping, layer.cell)
        for detector in layer.detectors:
            for name in sorted(detector.node.names - cells.keys()):
                if name not in named:
                    raise ValueError(f"there is no sentence `{name}`")
                raise ValueError(
                    f"layer `{layer.name}` reads `{name}`, which is not in a layer below it; "
                    "that would allow a cycle"
                )
            verify_sentence(detector.node, layer.name, layer.cell, cells, looping)
            _verify_calls(detector, library, cells)
            if detector.name and detector.name not in library.first_names:
                cells[detector.name] = layer.cell
        cells |= dict.fromkeys(own, layer.cell)
    if any(layer.rounds for layer in layers) or not all(d.node.is_simple for d in detectors):
        check_unfolded_size(layers)


def verify_votes(head: Voting, layers: tuple[Layer, ...]) -> None:
    shown = [layer for layer in layers if not layer.hidden]
    if isinstance(head, Finding):
        if len({layer.cell for layer in shown}) > 1:
            raise ValueError("under `head finds`, the layers that are not hidden share one `cell`")
        if any(layer.normalise != "none" for layer in shown):
            raise ValueError("under `head finds` nothing is normalised")
        if not all(d.pooling.is_peak for layer in shown for d in layer.detectors):
            raise ValueError("under `head finds` a sentence votes at every cell, and is not pooled")
    for layer in shown:
        if layer.dimensions > len(layer.detectors):
            raise ValueError(
                f"under `head votes` each sentence is one number, and those of layer `{layer.name}`"
                " are not; end each with a rectangle, such as `over r1-3c2-4`"
            )
    voted = {name for each in head.classes for name, _ in each.votes}
    if unknown := voted - named_in(shown).keys():
        raise ValueError(
            f"the votes name `{min(unknown)}`, which is no sentence that the head sees"
        )


def _verify_options(layers: tuple[Layer, ...], library: Library) -> None:
    """A kind's option comes before a newer setting of its name, which could then not be written."""
    detectors = [d for layer in layers for d in layer.detectors]
    if library.options & {*RAMP} and any(d.pooling.ramp for d in detectors):
        raise ValueError("a kind has an option `from` or `to`, so no sentence can be scaled")
    if "rounds" in library.options and any(layer.rounds for layer in layers):
        raise ValueError("a kind has an option `rounds`, so no layer can loop")
    parts = (part for d in detectors for part in walk(d.node))
    if "light" in library.options and any(p.style.get("light") == "relative" for p in parts):
        raise ValueError("a kind has an option `light`, so no word can have that setting")


def verify_sentence(
    node: Node, layer: str, cell: int, cells: Mapping[str, int], looping: Collection[str]
) -> None:
    """``cells`` are those of the names that it may read; ``looping``, the names of its loop."""
    _verify_cells(node, f"layer `{layer}`", cell, cells)
    if node.is_simple:
        return
    if reads_itself(node):
        raise ValueError("only a kind with `rounds` can read itself")
    last = None if looping else pooled_turns(node)
    for part in walk(node):
        if getattr(part, "pose", AS_WRITTEN) != AS_WRITTEN:
            raise ValueError("a Graph holds no turned copies")
        if isinstance(part, Somewhere) and part.angle not in SIDES.values():
            raise ValueError("`somewhere` looks above, below, left or right")
        if isinstance(part, Turned) and part is not last and pooled_turns(part):
            raise ValueError(
                f"`with {part.how} turn` pools a whole sentence; put the sentence in parentheses"
                " before it, outside any loop, or write `with any turn`"
            )
        if isinstance(part, Use) and (part.rounds or part.wordlike):
            inside = any(map(reads_itself, part.call.sentences))
            if inside or (part.rounds and not part.names.isdisjoint(looping)):
                raise ValueError("a kind with `rounds` or `cell` cannot read the loop around it")


def _verify_cells(node: Node, reader: str, cell: int, cells: Mapping[str, int]) -> None:
    if isinstance(node, Ref) and cell % cells[node.name]:
        raise ValueError(
            f"{reader} has cell={cell}, which is not a multiple of "
            f"the cell={cells[node.name]} of `{node.name}`"
        )
    if isinstance(node, Use):
        if not node.names:
            return
        if node.wordlike:
            for source in filter(None, [node.call.of]):
                _verify_cells(source, reader, cell, cells)
            reader, cell = f"`{node.call.kind}`", own_cell(node, cell, cells)
    for child in node.children:
        _verify_cells(child, reader, cell, cells)


def _verify_calls(detector: Detector, library: Library, below: Collection[str]) -> None:
    if call := detector.call:
        if not isinstance(kind := library.find(call.kind), Kind) or is_recognised(kind):
            raise ValueError(f"there is no definition of `{call.kind}`")
        try:
            agrees = not call.sentences and unfold(call, library, below)[0] == detector.node
        except (Mistake, ValueError, ArithmeticError, TypeError):
            agrees = False
        if not agrees:
            raise ValueError(f"a use of `{call.kind}` does not match its definition")
    for use in () if detector.node.is_simple else written(detector.node):
        if isinstance(use, Use) and not _agrees(use, library, use.names):
            raise ValueError(f"a use of `{use.call.kind}` does not match its definition")


@lru_cache(maxsize=1024)
def _agrees(use: Use, library: Library, below: Collection[str]) -> bool:
    try:
        return refolded(use.call, library, below) == use
    except (Mistake, ValueError, ArithmeticError, TypeError):
        return False
