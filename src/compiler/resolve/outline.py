"""Statements sorted into definitions, layers and a head, before anything is resolved."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ...graph import limits, settings
from ...graph.diagnostics import Fatal, Mistake, Span, SpecText
from ...graph.heads import HEADS, VOTING, settings_of
from ...graph.images import ImageRules
from ...graph.kinds import expression as e
from ...graph.kinds.checks import check_name
from ...graph.spelling import LayerName
from ..syntax import statements as s
from ..syntax.parse import parse

_IMPLIED = ("layer edges", "builtin.edge all", "builtin.corner", "layer shapes")
SECOND_LAYER = {"cell": 2, "crop": 1}
"""The article's second layer, as a spec without ``layer`` lines gets it."""
PAGE_LAYER = "clues"
"""The one layer of a page that has no ``layer`` line."""


@dataclass
class Section:
    """One layer as written."""

    name: str
    span: Span
    hidden: bool = False
    implied: bool = False
    damaged: bool = False
    """One of its lines did not parse."""
    settings: list[e.Setting] = field(default_factory=list)
    sentences: list[s.Sentence] = field(default_factory=list)


@dataclass
class Outline:
    definitions: dict[str, e.Definition] = field(default_factory=dict)
    preamble: Section = field(default_factory=lambda: Section("", Span()))
    """What stands above the first ``layer`` line."""
    sections: list[Section] = field(default_factory=list)
    head: s.HeadLine | None = None
    head_settings: list[e.Setting] = field(default_factory=list)
    image_settings: list[e.Setting] = field(default_factory=list)
    votes: list[s.VotesLine] = field(default_factory=list)
    options: set[str] = field(default_factory=set)
    """Of the spec's kinds. They come before the settings that share their names."""
    named: dict[str, e.Name] = field(default_factory=dict)
    broken: set[str] = field(default_factory=set)
    """Names whose line did not parse."""
    _run_on: int = 0
    """The last line that continued the sentence above it."""

    def read(
        self, statements: list[s.Statement], imported: dict[str, e.Definition]
    ) -> Iterator[Mistake]:
        self.definitions = dict(imported)
        kinds = [each for each in statements if isinstance(each, e.Definition)]
        kinds += self.definitions.values()
        self.options = {p.name.text for kind in kinds for p in kind.parameters if p.default}
        for statement in statements:
            try:
                self._take(statement)
            except Fatal:
                raise
            except Mistake as mistake:
                yield mistake
        if not self.sections and self.head and self.head.kind.text in VOTING:
            only = replace(self.preamble, name=PAGE_LAYER, settings=[])
            self.sections, self.preamble.sentences = ([only] if only.sentences else []), []
        elif not self.sections:
            self._imply_layers()
        for sentence in self.preamble.sentences:
            hint = "move it under a `layer` line, or remove them all to imply the article's layers"
            yield Mistake(sentence.span, "this sentence is above the first `layer`", hint)

    def _take(self, statement: s.Statement) -> None:
        current = self.sections[-1] if self.sections else self.preamble
        match statement:
            case e.Definition():
                self._claim(statement.name)
                self.definitions[statement.name.text] = statement
            case s.Sentence():
                current.sentences.append(statement)
                if statement.name:
                    self._claim(statement.name)
            case s.LayerLine():
                self._open(statement)
            case s.HeadLine():
                if self.head:
                    reason = f"a spec has one head, and line {self.head.span.line} already gives it"
                    raise Mistake(statement.span, reason)
                self.head = statement
                for setting in statement.settings:
                    for_images = setting.key.text in ImageRules.model_fields
                    (self.image_settings if for_images else self.head_settings).append(setting)
            case s.VotesLine():
                self.votes.append(statement)
            case s.SettingsLine():
                for setting in statement.settings:
                    self._place(setting, current)
            case s.Unreadable(keyword="layer"):
                self.sections.append(Section(statement.name, statement.span, damaged=True))
            case s.Unreadable():
                current.damaged = True
                if statement.keyword != "head":
                    self.broken.add(statement.name)

    def _place(self, setting: e.Setting, current: Section) -> None:
        """A setting on a line of its own. From `from` or `to` on, it is the last sentence's."""
        key, line = setting.key.text, setting.key.span.line
        if key in ImageRules.model_fields and key not in self.options:
            self.image_settings.append(setting)
        elif current.sentences and (
            (key in settings.RAMP and key not in self.options) or line == self._run_on
        ):
            last, self._run_on = current.sentences[-1], line
            current.sentences[-1] = last._replace(settings=(*last.settings, setting))
        else:
            (self.head_settings if self._for_head(setting) else current.settings).append(setting)

    def _for_head(self, setting: e.Setting) -> bool:
        key = setting.key.text
        own = any(p.name.text == key for d in self.definitions.values() for p in d.parameters)
        own |= key == "temperature" and key in self.options
        known = key == "kind" or any(key in settings_of(head) for head in HEADS.values())
        return known and not own and key not in settings.TYPES

    def _claim(self, name: e.Name) -> None:
        first = self.named.setdefault(name.text, name)
        if first is not name:
            raise Mistake(name.span, f"`{name.text}` is already named on line {first.span.line}")

    def _open(self, line: s.LayerLine) -> None:
        if len(self.sections) == limits.LAYERS:
            raise Fatal(line.span, f"a spec may have at most {limits.LAYERS} layers")
        name = line.name
        twin = next((section for section in self.sections if section.name == name.text), None)
        self.sections.append(Section(name.text, line.span, line.hidden, settings=[*line.settings]))
        check_name(name, LayerName)
        if twin:
            raise Mistake(name.span, f"line {twin.span.line} already has a layer `{name.text}`")

    def _imply_layers(self) -> None:
        """The article's first layer, then the file's sentences. Word settings hold for both."""
        statements, _ = parse(SpecText("", _IMPLIED))
        written, self.preamble = self.preamble, Section("", Span())
        for statement in statements:
            self._take(statement)
        first, second = self.sections
        first.implied = second.implied = True
        first.span = second.span = Span()
        for setting in written.settings:
            shared = setting.key.text in settings.INHERITED and setting.key.text != "cell"
            (self.preamble if shared else second).settings.append(setting)
        second.sentences, second.damaged = written.sentences, written.damaged
