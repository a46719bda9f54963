"""Users' text in Graphviz's HTML-like labels, where it is never markup."""

import html
import textwrap
import unicodedata


def text(given: str, width: int = 44, lines: int = 3) -> str:
    """Wrapped, and cut after so many lines."""
    wrapped = textwrap.wrap(given, width, max_lines=lines, placeholder=" …")
    return "<br/>".join(map(escaped, wrapped))


def small(given: str, size: int, width: int = 44, lines: int = 3, colour: str = "black") -> str:
    return f'<font point-size="{size}" color="{colour}">{text(given, width, lines) or " "}</font>'


def escaped(given: str) -> str:
    shown = "".join(" " if unicodedata.category(c) in ("Cc", "Cs", "Cn") else c for c in given)
    # Graphviz reads \N and its like as the names of things, in every sort of label.
    return html.escape(shown).replace("\\", "\\\\")
