"""Changes to a spec's text that leave the rest of it as it was written."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from ..graph.diagnostics import Span
from ..graph.kinds.expression import Setting
from ..graph.spelling import show


class Edits:
    """Places are always those of the lines as given, whatever has been changed so far."""

    def __init__(self, lines: Sequence[str]) -> None:
        self._lines = lines
        self._within: dict[int, list[tuple[int, int, str]]] = defaultdict(list)
        self._below: dict[int, list[str]] = defaultdict(list)
        self._removed: set[int] = set()

    def replace(self, place: Span, text: str) -> None:
        self._within[place.line].append((place.column - 1, place.column - 1 + place.width, text))

    def prepend(self, place: Span, text: str) -> None:
        self.replace(Span(place.line, place.column, 0), text)

    def append(self, place: Span, text: str) -> None:
        self.replace(Span(place.line, place.column + place.width, 0), f" {text}")

    def add_below(self, line: int, lines: Sequence[str]) -> None:
        """Line 0 is the top of the file."""
        self._below[line] += lines

    def remove_line(self, line: int) -> None:
        self._removed.add(line)

    def place_of(self, setting: Setting) -> Span:
        """From its key to the end of its value, whose own span leaves closing parentheses out."""
        line, column, width = setting.key.span.through(setting.value.span)
        rest = self._lines[line - 1][column - 1 :]
        for _ in range(rest.count("(", 0, width) - rest.count(")", 0, width)):
            width = rest.index(")", width) + 1
        return Span(line, column, width)

    def set_values(self, written: Sequence[Setting], values: Mapping[str, object]) -> list[str]:
        """Give settings new values where they stand; None removes one.

        Returns ``key=value`` for those that are not written, for the caller to place.
        """
        texts = {key: "" if new is None else f"{key}={show(new)}" for key, new in values.items()}
        for setting in written:
            if setting.key.text in texts:
                self.replace(self.place_of(setting), texts[setting.key.text])
        keys = {setting.key.text for setting in written}
        return [text for key, text in texts.items() if text and key not in keys]

    def text(self) -> str:
        lines = list(self._below[0])
        for number, line in enumerate(self._lines, 1):
            pieces, done = [], 0
            for start, end, text in sorted(self._within[number], key=lambda edit: edit[:2]):
                pieces += [line[done:start], text]
                done = end
            edited = "".join([*pieces, line[done:]])
            emptied = line.strip() and not edited.strip()
            if not emptied and number not in self._removed:
                lines.append(edited)
            lines += self._below[number]
        return "\n".join(lines)
