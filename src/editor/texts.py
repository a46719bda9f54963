"""Reading the typed text, and changing it so that the rest stays as it was written."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path

from ..compiler.compile import compile_quietly
from ..compiler.edits import Edits
from ..compiler.libraries import LIBRARIES
from ..compiler.source import source_of, split_lines
from ..compiler.syntax import statements as s
from ..compiler.syntax.lexing import code_of
from ..compiler.syntax.parse import parse
from ..errors import SightwordError
from ..graph.describe.line import rectangle_text
from ..graph.describe.names import Sentence
from ..graph.describe.whole_spec import layer_settings
from ..graph.diagnostics import Mistake, Span, SpecError
from ..graph.graph import Graph
from ..graph.heads import VOTING
from ..graph.kinds.library import library_of
from ..graph.pooling import Stretch
from ..graph.settings import RAMP, TYPES
from ..graph.words import WORDS

_KEYWORDS = (
    *("and", "or", "unless", "not", "of", "at", "along", "across", "with", "over", "in", "all"),
    *("slack", "average", "length", "mirror", "any turn", "strongest turn", "weakest turn"),
    *("somewhere", "above", "below", "top", "bottom", "left", "right", "centre"),
    *("layer", "hidden", "head", "votes", "finds", "define", "says", "import", *LIBRARIES),
)


def imported_files(text: str, spec: Path) -> Iterator[tuple[Path, Span]]:
    statements = parse(source_of(text, str(spec)))[0] if "import" in text.casefold() else []
    for each in statements:
        if isinstance(each, s.Import) and each.is_file and "\0" not in each.name:
            yield (spec.parent / each.name).resolve(), each.span


def check_imports(text: str, spec: Path, allowed: Collection[Path]) -> None:
    """Typed text may import the files beside the spec, and those that the saved file does."""
    for path, span in imported_files(text, spec):
        if path not in allowed and not path.is_relative_to(spec.parent.resolve()):
            reason = "the editor reads no file outside this spec's folder"
            mistake = Mistake(span, reason, "add this line in another editor, and start again")
            raise SpecError([source_of(text, str(spec)).diagnose(mistake)])


def completions(graph: Graph | None) -> list[dict[str, str]]:
    """As CodeMirror takes them."""
    kinds = library_of(graph.kinds if graph else ()).kinds
    named = (each for each in (graph.sentences if graph else ()) if each.detector.name)
    groups = {
        "function": {name: info.english for name, info in WORDS.items()},
        "class": {name: "a kind" for name in kinds if not name.startswith("_")},
        "variable": {str(each.detector.name): each.phrase for each in named},
        "property": {f"{key}=": "a setting" for key in (*TYPES, *RAMP, "size", "magnify")},
        "keyword": dict.fromkeys(_KEYWORDS, ""),
    }
    return [
        {"label": label, "type": kind, "detail": detail}
        for kind, group in groups.items()
        for label, detail in group.items()
    ]


def lines_of(graph: Graph) -> list[int]:
    """Each sentence's line; 0 for one that is only implied."""
    places = graph.origin.places if graph.origin else {}
    every = ((i, j) for i, y in enumerate(graph.layers) for j in range(len(y.detectors)))
    return [places.get(each, Span()).line for each in every]


def with_rectangle(text: str, graph: Graph, index: int, where: tuple[Stretch, Stretch]) -> str:
    """The text with one sentence's ``over`` or ``in`` set to these rows and columns."""
    line, pooling = lines_of(graph)[index], graph.sentences[index].detector.pooling
    if not line or graph.finds or not graph.sentences[index].columns:
        raise SightwordError("this sentence has no place that can be changed")
    if not all(0 <= a <= b < side for (a, b), side in zip(where, pooling.grid, strict=True)):
        raise SightwordError(f"that is outside the {pooling.grid[0]}×{pooling.grid[1]} grid")
    word = "over" if pooling.over or graph.head.kind in VOTING else "in"
    return with_clause(text, [line], f"{word} {rectangle_text(where, pooling.grid)}")


def with_clause(text: str, lines: Collection[int], clause: str) -> str:
    """The sentences on these lines get it in place of any ``over`` or ``in`` of their own."""
    source = source_of(text, "")
    edits = Edits(source.lines)
    for own in parse(source)[0]:
        if not isinstance(own, s.Sentence) or (line := own.span.line) not in lines:
            continue
        if own.regions:
            edits.replace(own.regions.span._replace(width=len(own.regions.text.rstrip())), clause)
        elif own.says and own.says.span.line == line:
            before = source.lines[line - 1][: own.says.span.column + 3]
            says = [*re.finditer(r"(?i)\bsays\b", before)][-1]
            edits.prepend(Span(line, says.start() + 1), f"{clause} ")
        else:
            edits.append(own.span, clause)
    return edits.text()


def with_sentence(text: str, file: str, before: Graph, after: Graph) -> str:
    """The text with the last sentence of ``after``, which is ``before`` with that one more."""
    new, lines = after.sentences[-1], [*split_lines(text)]
    statements = parse(source_of(text, file))[0]
    heads = [each.span.line - 1 for each in statements if isinstance(each, s.HeadLine)]
    last = max(lines_of(before), default=0)
    end = heads[0] if heads and heads[0] >= last else len(lines)
    while end > last and not code_of(lines[end - 1]):
        end -= 1
    libraries = sorted({kind.library for kind in after.kinds if kind.library})
    imports = [f"import {name}" for name in libraries if f"import {name}" not in text]
    is_new_layer = len(after.layers) > len(before.layers)
    opening = ["", f"layer {new.layer.name} cell={new.layer.cell} normalise=none"]
    for line in _ways_to_write(after, new):
        added = [*opening, line] if is_new_layer else [line]
        changed = "\n".join([*imports, *lines[:end], *added, *lines[end:]])
        try:
            found = compile_quietly(changed, file)[0].sentences
        except SpecError:
            continue
        if found[-1].detector.node == new.detector.node and (
            found[-1].detector.pooling == new.detector.pooling
        ):
            return changed
    raise SightwordError(f"the search suggests `{new.text}`; write that under your last sentence")


def _ways_to_write(graph: Graph, new: Sentence) -> Iterator[str]:
    """From the one that leaves most to its layer, to the one that states every setting."""
    *_, (_, defaults, holding) = layer_settings(graph.sentences, graph.finds)
    earlier = [*layer_settings(graph.sentences[:-1], graph.finds)]
    for assumed in (*(each[2] for each in earlier[-1:]), holding, defaults, {}):
        yield f"  {new.written(assumed)}"
