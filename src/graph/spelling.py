"""How a spec spells names, values and strings."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

KEYWORDS = frozenset(
    {"define", "layer", "head", "hidden", "says", "all", "in"}
    | {"and", "or", "unless", "at", "along", "across"}
    | {"builtin", "import", "not", "with"}
)
BUILTIN = "builtin."
"""Reaches a built-in word or kind that the user's own name shadows."""
_LOOKALIKES = str.maketrans({"−": "-", "–": "-", "º": "°", "˚": "°"})


def fold(text: str) -> str:
    """Lower-case a text without moving any column."""
    if text.isascii():
        return text.lower()
    return "".join(c.lower()[0] for c in text.translate(_LOOKALIKES))


def quote(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'


def unquote(string: str) -> str:
    return re.sub(r'\\(["\\])', r"\1", string[1:-1])


def show(value: object) -> str:
    """A value as a spec writes it; reading it back gives the same value."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, tuple):
        rows, columns = value
        return str(rows) if rows == columns else f"{rows}x{columns}"
    if isinstance(value, float):
        return repr(value + 0.0).removesuffix(".0")
    return str(value)


def _check_name(name: str) -> str:
    if name in KEYWORDS:
        raise ValueError(f"`{name}` is a keyword, so it cannot be a name")
    if not name.replace("_", "a").isalnum() or name != fold(name):
        raise ValueError(f"`{name}` cannot be a name; use lower-case letters, digits and `_`")
    if name[0].isdecimal() and not (name.isascii() and name.isdigit()):
        raise ValueError(f"`{name}` cannot be a name, since it starts with a digit")
    return name


def _check_label(name: str) -> str:
    if name[0].isdecimal():
        raise ValueError(f"`{name}` cannot be a name, since it starts with a digit")
    return name


LayerName = Annotated[str, Field(min_length=1, max_length=100), AfterValidator(_check_name)]
Label = Annotated[LayerName, AfterValidator(_check_label)]
