"""``import`` lines: the definitions that they bring, with the meaning that they have at home."""

import itertools
import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from ...graph import limits
from ...graph.diagnostics import Mistake, SpecError, SpecText
from ...graph.kinds import expression as e
from ...graph.kinds.checks import check_definitions
from ...graph.kinds.library import Library
from ...graph.spelling import BUILTIN
from ...wording import listing, suggest
from ..libraries import LIBRARIES, built_in
from ..source import read_text, source_of
from ..syntax import statements as s
from ..syntax.parse import parse
from .openings import openings

Definitions = dict[str, e.Definition]


@dataclass
class Imported:
    definitions: Definitions = field(default_factory=dict)
    libraries: set[str] = field(default_factory=set)
    mistakes: list[Mistake] = field(default_factory=list)
    withheld: dict[str, str] = field(default_factory=dict)
    """Definitions that read a sentence of their file, and so stay there; with the file."""

    @property
    def built_in(self) -> Library:
        return built_in(tuple(sorted(self.libraries)))


class Importer:
    """Reads each file once. A mistake inside one raises SpecError, at its place there."""

    def __init__(self) -> None:
        self._files: dict[Path, Imported] = {}
        self._open: list[Path] = []

    def of(self, source: SpecText, statements: Sequence[s.Statement]) -> Imported:
        """What a spec's ``import`` lines bring. Its own names come first."""
        found, brought = Imported(), list[tuple[s.Import, Imported]]()
        lines = [each for each in statements if isinstance(each, s.Import)]
        if len(lines) > limits.IMPORTS:
            reason = f"a spec may have at most {limits.IMPORTS:,} `import` lines"
            return Imported(mistakes=[Mistake(lines[limits.IMPORTS].span, reason)])
        self._open.append(Path(source.file).resolve() if lines else Path())
        for line in lines:
            if len(found.mistakes) > limits.MISTAKES:
                break
            try:
                brought.append((line, self._read(line, Path(source.file).parent)))
            except Mistake as mistake:
                found.mistakes.append(mistake)
        self._open.pop()
        own = _names(statements)
        everyone = own.union(*(each.definitions for _, each in brought))
        for line, each in brought:
            found.libraries |= each.libraries
            found.withheld |= each.withheld
            for name, definition in _apart(each, own, everyone).items():
                first = found.definitions.setdefault(name, e.placed(definition, line.span))
                if first != definition:
                    reason = f"line {first.span.line} already imports another `{name}`"
                    found.mistakes.append(Mistake(line.span, reason, "rename one of them"))
        return found

    def _read(self, line: s.Import, folder: Path) -> Imported:
        if not line.is_file:
            if line.name not in LIBRARIES:
                hint = f'there is `{listing(LIBRARIES)}`; for a file, `import "{line.name}.sight"`'
                reason = f"there is no library `{line.name}`"
                raise Mistake(line.span, reason, suggest(line.name, LIBRARIES) or hint)
            return Imported(libraries={line.name})
        path = folder / line.name
        if not line.name.lower().endswith(".sight"):
            hint = f"write `import {line.name}`" if line.name in LIBRARIES else ""
            raise Mistake(line.span, "only a `.sight` file can be imported", hint)
        if not os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on an overlong name)
            hint = suggest(line.name, (other.name for other in folder.glob("*.sight")))
            raise Mistake(
                line.span, f"there is no file {path}", hint or "it is looked for beside this spec"
            )
        if (key := path.resolve()) in self._open:
            cycle = " → ".join(each.name for each in [*self._open[self._open.index(key) :], key])
            raise Mistake(line.span, f"these files import each other: {cycle}")
        if len(self._open) > limits.NESTING:
            raise Mistake(line.span, f"imports may nest at most {limits.NESTING} deep")
        if key not in self._files:
            try:
                self._files[key] = self._whole(source_of(read_text(path), str(path)))
            except OSError as error:
                raise Mistake(line.span, f"cannot read {path}: {error.strerror}") from None
        return self._files[key]

    def _whole(self, source: SpecText) -> Imported:
        """A file's own definitions and those that it imports."""
        for opening, last_line in openings(source):
            mistakes = self._definitions(opening)[2]
            if sum(mistake.span.line <= last_line for mistake in mistakes) >= limits.MISTAKES:
                raise SpecError(map(source.diagnose, mistakes))
        found, sentences, mistakes = self._definitions(source)
        if mistakes:
            raise SpecError(map(source.diagnose, mistakes))
        library = Library(found.definitions.values(), found.built_in)
        while bound := [n for n in found.definitions if _used(library, n) & sentences]:
            sentences.update(bound)
            found.withheld |= dict.fromkeys(bound, source.file)
            found.definitions = {n: d for n, d in found.definitions.items() if n not in bound}
        return found

    def _definitions(self, source: SpecText) -> tuple[Imported, set[str], list[Mistake]]:
        """With the names of the file's sentences, and its first mistakes."""
        statements, mistakes = parse(source)
        found = self.of(source, statements)
        for each in statements:
            if isinstance(each, e.Definition):
                first = found.definitions.setdefault(each.name.text, each)
                if first is not each:
                    reason = f"`{each.name.text}` is already named on line {first.span.line}"
                    mistakes.append(Mistake(each.name.span, reason))
        sentences = _names(statements) - found.definitions.keys()
        library = Library(found.definitions.values(), found.built_in)
        wrong = [*mistakes, *found.mistakes] or check_definitions(library, sentences, set())
        return found, sentences, [*itertools.islice(wrong, limits.MISTAKES)]


def _names(statements: Iterable[s.Statement]) -> set[str]:
    named = (each.name for each in statements if isinstance(each, e.Definition | s.Sentence))
    return {name.text for name in named if name}


def _used(library: Library, name: str) -> set[str]:
    kind = library.own[name]
    return {term.name.text for term in kind.terms} - kind.sentences


def _apart(imported: Imported, own: Collection[str], everyone: Collection[str]) -> Definitions:
    """The definitions, renamed where the spec has their names, and kept to their own built-ins."""
    library, spelled = Library(imported.definitions.values(), imported.built_in), {}
    for name in everyone:
        if name not in imported.definitions:
            spelled[name] = BUILTIN + name
        elif name in own:
            others = (f"{name}_{number}" for number in itertools.count(2))
            spelled[name] = next(other for other in others if other not in everyone)
    found = {}
    for kind in library.own.values():
        uses = (term.name for term in kind.terms if term.name.text not in kind.sentences)
        names = {id(name) for name in (kind.definition.name, *uses) if name.text in spelled}
        new = e.mapped(kind.definition, partial(_respelled, names, spelled))
        found[new.name.text] = new
    return found


def _respelled(names: Collection[int], spelled: dict[str, str], old: Any, new: Any) -> Any:
    return replace(new, text=spelled[old.text]) if id(old) in names else new


def in_use(definitions: Definitions, statements: Iterable[s.Statement]) -> Definitions:
    """Those that the statements mention, and those that these use in turn."""
    waiting = [each.body for each in statements if isinstance(each, e.Definition | s.Sentence)]
    found: Definitions = {}
    for body in waiting if definitions else ():
        for part in e.parts(body):
            if isinstance(part, e.Name) and part.text in definitions and part.text not in found:
                found[part.text] = definitions[part.text]
                waiting.append(found[part.text].body)
    return found
