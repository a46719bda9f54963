"""The names that people give to the training, validation and test parts."""

import re

from .chunks import words_of

PARTS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("test", "testing", "t10k"), "test"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "validation"),
}
_FILLER = r"(?:data)?set|data|split|images?|imgs?|pictures|photos|files|\d+"
_PART = re.compile(f"({'|'.join(sorted(PARTS, reverse=True))})(?:{_FILLER})*")


def part_in(name: str) -> str | None:
    """The part that a name mentions, as ``seg_train`` and ``X_test`` do, and ``test_tube``."""
    found = (_PART.fullmatch(word) for word in reversed(words_of(name)))
    return next((PARTS[match[1]] for match in found if match), None)


def part_called(name: str) -> str | None:
    """The part that a name means if it says nothing else: ``training_set``, ``Val2017``."""
    words = [word for word in words_of(name) if not re.fullmatch(_FILLER, word)]
    return part_in(words[0]) if len(words) == 1 else None
