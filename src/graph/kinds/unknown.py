"""What to say of a name that does not mean what its writer thinks."""

from collections.abc import Collection, Mapping

from ...wording import suggest
from .. import settings
from ..diagnostics import Mistake, Span
from ..words import WORDS
from . import expression as e
from .binding import Scope
from .library import required_of


def unknown_name(
    name: e.Name, scope: Scope, below: Collection[str], later: Mapping[str, str], line: Span
) -> Mistake:
    if name.text in later:
        reason = f"`{name.text}` is not named yet; it is in layer `{later[name.text]}`"
        hint = "a sentence reads the names that stand above it, or any in a layer with `rounds`"
        return Mistake(line if scope.depth else name.span, reason, hint)
    if name.text in scope.bound:
        reason = f"`{name.text}` stands for a sentence, but is given a number"
        return Mistake(scope.bound[name.text].span, reason)
    if name.text in settings.TYPES or name.text in scope.library.options:
        return Mistake(name.span, f"`{name.text}` is a setting", f"write `{name.text}=…`")
    known = [*WORDS, *scope.library.kinds, *below, "layer", "head", "define"]
    hint = suggest(name.text, known)
    return Mistake(name.span, f"there is no word, kind or sentence `{name.text}`", hint)


def outranked(name: e.Name) -> Mistake:
    reason = f"this is the built-in `{name.text}`, and not the sentence of that name above"
    return Mistake(name.span, reason, f"rename the sentence, or write `builtin.{name.text}`")


def lacking_values(name: e.Name, scope: Scope, below: Collection[str]) -> Mistake | None:
    callee = None if name.text in {*below, *scope.sentences} else scope.library.find(name.text)
    if callee is None or not required_of(callee):
        return None
    reason = f"a sentence with values goes in parentheses here, as in `({name.text} …)`"
    return Mistake(name.span, reason)
