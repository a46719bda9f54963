"""Which settings and options a stretch of a sentence depends on."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from ...wording import listing
from ..diagnostics import Mistake, Span
from . import expression as e
from .binding import Scope


class Effects:
    def __init__(self) -> None:
        self.settings: set[str] = set()
        """With ``of``, if a word was measured on a map."""
        self.options: set[str] = set()
        self.unusual: set[str] = set()
        """The options that differed from a kind's default."""
        self.idle: dict[Span, Mistake] = {}
        """Warnings about the settings that nothing depended on."""

    @contextmanager
    def apart(self) -> Iterator[None]:
        """Meanwhile, the sets hold only what happens inside."""
        before = self.settings, self.options, self.unusual
        self.settings, self.options, self.unusual = set(), set(), set()
        try:
            yield
        finally:
            for outer, own in zip(before, (self.settings, self.options, self.unusual), strict=True):
                outer |= own
            self.settings, self.options, self.unusual = before

    def check(self, given: Collection[e.Setting], owner: str, scope: Scope) -> None:
        """An option that no kind has is a mistake, and a setting that nothing uses a warning."""
        for key in (setting.key for setting in given):
            if key.text not in scope.library.settings:
                if key.text not in self.options:
                    others = listing([f"`{name}`" for name in sorted(self.options)], "and")
                    hint = f"it has {others}" if others else ""
                    raise Mistake(key.span, f"{owner} has no parameter `{key.text}`", hint)
            elif key.text not in self.settings and not scope.depth:
                self.idle[key.span] = no_effect(key, f"on {owner}")
        self.settings -= {setting.key.text for setting in given}  # No outer one gets past these.


_USERS = {
    "and": "it is the form of `and`",
    "k": "it is the strength of `unless`",
    "orientations": "it concerns words with an angle, and turns",
    "contrast": "it concerns edges, corners, lines, spots and `texture`",
    "rounds": "no sentence reads a name of this layer",
}


def no_effect(key: e.Name, where: str, hint: str = "") -> Mistake:
    usual = "it concerns words; a name or a kind keeps the settings of its own line"
    reason = f"`{key.text}` has no effect {where}"
    return Mistake(key.span, reason, hint or _USERS.get(key.text, usual))
