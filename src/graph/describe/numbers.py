"""Numbers in words, for names and phrases that have no digits."""

from decimal import Decimal

_SMALL = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen"),
    "nineteen",
)
_TENS = "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"
_LARGE = (1_000_000, "million"), (1000, "thousand"), (100, "hundred")


def spelt(number: float) -> str:
    """``one hundred twenty``, ``minus point two five``."""
    if number < 0:
        return f"minus {spelt(-number)}"
    whole, _, decimals = format(Decimal(repr(number)), "f").partition(".")
    digits = [_SMALL[int(digit)] for digit in decimals.rstrip("0")]
    if not digits:
        return _whole(int(whole))
    before = [_whole(int(whole))] if int(whole) else []
    return " ".join([*before, "point", *digits])


def _whole(number: int) -> str:
    if number < len(_SMALL):
        return _SMALL[number]
    for size, word in _LARGE:
        if number >= size:
            first, rest = f"{_whole(number // size)} {word}", number % size
            break
    else:
        first, rest = _TENS[number // 10 - 2], number % 10
    return f"{first} {_whole(rest)}" if rest else first
