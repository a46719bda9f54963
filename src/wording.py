"""Lists, counts and suggestions, as messages and options spell them."""

import bisect
import difflib
from collections.abc import Iterable, Sequence

_NEIGHBOURS = 200
"""Among very many words, only so many on either side in the alphabet are compared."""


def suggest(word: str, known: Iterable[str]) -> str:
    """A hint naming the closest known word, or nothing."""
    choices = sorted(known)
    if len(choices) > 2 * _NEIGHBOURS:
        at = bisect.bisect(choices, word)
        choices = choices[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS]
    # Two swapped letters are too much of a short word for difflib.
    close = [choice for choice in choices if choice != word and sorted(choice) == sorted(word)]
    close = close or difflib.get_close_matches(word[:50], choices, n=1, cutoff=0.7)
    return f"did you mean `{close[0]}`?" if close else ""


def listing(items: Sequence[str], last: str = "or") -> str:
    """``a, b or c``."""
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else "".join(items)


def listed(items: Iterable[object], most: int = 5) -> str:
    texts = [str(item) for item in items]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def comma_list(text: str) -> list[str]:
    """The items of ``"rise all, Ink"``."""
    return [part.strip().lower() for part in text.split(",") if part.strip()]
