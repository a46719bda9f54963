"""Numbers, users' text and long lines, as C."""

import math
import re
import textwrap
from collections.abc import Iterable

import numpy as np

_WIDTH = 100


def number(value: float) -> str:
    """The shortest literal that is this value as a float. No ceiling becomes the highest one."""
    return "FLT_MAX" if value == math.inf else f"{np.float32(value)!s}f"


def string(text: str) -> str:
    """A literal of its UTF-8 bytes. A question mark could begin a trigraph."""
    spelt = (
        chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\?' else f"\\{byte:03o}"
        for byte in text.encode(errors="replace")
    )
    return f'"{"".join(spelt)}"'


def remark(text: str) -> str:
    """One line that neither ends a comment, nor opens one, nor runs on into the next line."""
    shown = "".join(
        c if c.isprintable() and c != "\\" else "\N{REPLACEMENT CHARACTER}" for c in text
    )
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", shown)


def comment(*paragraphs: str) -> str:
    lines = [line for each in paragraphs for line in textwrap.wrap(remark(each), _WIDTH - 6)]
    return "/* " + "\n * ".join(lines) + " */"


def wrapped(code: str, indent: int, hanging: int = 4) -> str:
    """Broken after commas, but not within the innermost parentheses of a cell's address."""
    joined = re.sub(
        r"\b(AT|PIXEL|FAR|ROWS)\([^()]*\)", lambda found: found[0].replace(" ", "\0"), code
    )
    return textwrap.fill(
        joined,
        _WIDTH,
        initial_indent=" " * indent,
        subsequent_indent=" " * (indent + hanging),
        break_long_words=False,
        break_on_hyphens=False,
    ).replace("\0", " ")


def table(items: Iterable[object], indent: int = 4) -> str:
    """The inside of an initialiser, on as many lines as it needs."""
    return wrapped(", ".join(map(str, items)), indent, hanging=0)
