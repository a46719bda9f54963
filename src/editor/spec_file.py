"""The spec on disk, which another editor may change at any time."""

import codecs
from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path

from ..compiler.source import read_text
from ..files import write_bytes

THEIRS = "# on disk: "
"""What a merge puts before another editor's lines, where both changed the same ones."""


class SpecFile:
    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self) -> str | None:
        """None while there is no such file."""
        try:
            return read_text(self.path)
        except FileNotFoundError:
            return None

    def save(self, text: str, base: str | None) -> bool:
        """Unless the file has changed since it held ``base``. It keeps its kind of line end."""
        if (now := self.read()) not in (None, base):
            return False
        old = b"" if now is None else self.path.read_bytes()
        content = (text.replace("\n", "\r\n") if b"\r\n" in old else text).encode(errors="replace")
        write_bytes(self.path, old[:3] + content if old.startswith(codecs.BOM_UTF8) else content)
        return True


def merged(base: str, mine: str, theirs: str) -> tuple[str, bool]:
    """A three-way merge by lines, and whether both changed the same ones.

    There ``mine`` stands, with ``theirs`` below it as comments.
    """
    old, ours, others = (each.split("\n") for each in (base, mine, theirs))
    in_ours, in_others = _places(old, ours), _places(old, others)
    anchors = [(n, in_ours[n], in_others[n]) for n in sorted(in_ours.keys() & in_others.keys())]
    lines, clashed, starts = list[str](), False, (0, 0, 0)
    for stops in [*anchors, (len(old), len(ours), len(others))]:
        before, own, other = (
            each[a:b] for each, a, b in zip((old, ours, others), starts, stops, strict=True)
        )
        if own == before:
            lines += other
        elif other in (before, own):
            lines += own
        else:
            new = [THEIRS + line for line in other if line not in own and line not in before]
            lines, clashed = [*lines, *own, *new], True
        lines += old[stops[0] : stops[0] + 1]
        starts = stops[0] + 1, stops[1] + 1, stops[2] + 1
    return "\n".join(lines), clashed


def _places(old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
    """Where each line that was left alone now stands."""
    blocks = SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
    return {a + n: b + n for a, b, size in blocks for n in range(size)}
