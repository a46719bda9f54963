"""What an explanation holds, and how it reads."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...wording import listing
from ..inputs import Pixels
from ..show.maps import Box
from .neighbours import Neighbour
from .photograph import Photograph

WHOLE = "in the picture as a whole"


@dataclass(frozen=True)
class Mark:
    """A region in which a sentence mattered. Places are in the picture's own pixels.

    ``peak`` is the (x, y) of the maximum, for a sentence that is pooled by its maximum and was
    stronger than usual.
    """

    feature: str
    where: str
    exact_where: str
    stronger: bool
    contribution: float
    box: Box
    peak: tuple[float, float] | None


@dataclass(frozen=True)
class Reason:
    """What one sentence adds to the lead, and the regions that matter most."""

    sentence: str
    english: str
    """In everyday words."""
    exact: str
    contribution: float
    marks: tuple[Mark, ...]
    map: NDArray[np.float32] = field(repr=False, compare=False)
    cell: int = field(repr=False)
    value: float | None = None
    """On a page, the sentence's one value."""
    is_placed: bool = field(default=False, repr=False)
    """The sentence gives one dimension, so its English has the place already."""

    @property
    def finding(self) -> str:
        """``stronger than usual in the top left``."""
        return self._finding(exact=False)

    def _finding(self, *, exact: bool) -> str:
        places: dict[bool, dict[str, None]] = {}
        for mark in self.marks:
            where = mark.exact_where if exact else mark.where
            at = "at x={}, y={}".format(*map(int, mark.peak)) if mark.peak else ""
            if self.value is not None:
                return f"{self.value:.2f} {at}".rstrip()
            if self.is_placed:
                return f"{'stronger' if mark.stronger else 'weaker'} than usual {at}".rstrip()
            where = at if at and where == WHOLE else f"{where} {at}".rstrip()
            places.setdefault(mark.stronger, {})[where] = None
        return "; ".join(
            f"{'stronger' if stronger else 'weaker'} than usual {listing([*where], 'and')}"
            for stronger, where in places.items()
        )

    def text(self, *, exact: bool = False) -> str:
        return f"{self.exact if exact else self.english}: {self._finding(exact=exact)}"

    def __str__(self) -> str:
        return self.text()


@dataclass(frozen=True)
class ReceiptLine:
    """A sentence of a page: its value, and the winner's and the rival's votes."""

    name: str
    english: str
    exact: str
    value: float
    votes: tuple[int, int]


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    predicted: str
    about: str
    rival: str
    probabilities: tuple[float, float]
    lead: float
    baseline: float
    method: str
    contributions: dict[str, float]
    reasons: tuple[Reason, ...]
    objections: tuple[Reason, ...]
    prototype: int | None
    neighbours: tuple[Neighbour, ...]
    photograph: Photograph
    heat: NDArray[np.float32]
    """At the picture's own size, from 0 to 1: where the evidence for ``about`` lies."""
    unfamiliar: str = ""
    receipt: tuple[ReceiptLine, ...] = ()

    @property
    def image(self) -> Pixels:
        return self.photograph.pixels

    @property
    def hottest(self) -> tuple[int, int] | None:
        """The x and y of the heat's peak; None if no place speaks for the class."""
        y, x = np.unravel_index(self.heat.argmax(), self.heat.shape)
        return (int(x), int(y)) if self.heat.any() else None

    @property
    def verdict(self) -> str:
        first, second = self.probabilities
        if self.lead < 0:
            return (
                f"Not {self.about} ({first:.0%}) but {self.rival} ({second:.0%}),"
                f" by a score of {-self.lead:.3g}"
            )
        return (
            f"{self.about} ({first:.0%}) rather than {self.rival} ({second:.0%}),"
            f" by a score of {self.lead:.3g}"
        )

    @property
    def footnote(self) -> str:
        """What the numbers mean."""
        if self.receipt:
            return "A sentence's value times a class's votes gives points. The most points win."
        if self.method != "linear":
            return (
                "Method: occlusion. Each number is the lead that is lost when that sentence alone"
                " takes its average training values, so the numbers need not add up to the lead."
            )
        rest = self.lead - self.baseline
        rest -= sum(reason.contribution for reason in (*self.reasons, *self.objections))
        return (
            f"Method: linear. With the other sentences ({rest:+z.3f}) and the lead of an average"
            f" image ({self.baseline:+z.3f}), the numbers add up to the lead."
        )

    @property
    def neighbours_title(self) -> str:
        near = "this one" if self.prototype is None else f"the winning prototype ({self.prototype})"
        return f"Training images nearest to {near}"

    def lines(self, *, exact: bool = False) -> list[str]:
        """In everyday words, or with each ``exact`` measurement."""
        lines = [self.verdict + "."]
        if self.unfamiliar:
            lines.append(f"The picture is unfamiliar: {self.unfamiliar}.")
        if hottest := self.hottest:
            lines.append(
                "The evidence for {} is strongest at x={}, y={}.".format(self.about, *hottest)
            )
        lines += self._receipt_lines(exact)
        sides = (self.about, self.reasons), (self.rival, self.objections)
        for title, reasons in () if self.receipt else sides:
            lines += ["", f"For {title}:"] if reasons else []
            for reason in reasons:
                lines.append(f"  {reason.contribution:+.3g}  {reason.sentence}")
                lines.append(f"      {reason.text(exact=exact)}")
        if not (self.reasons or self.receipt):
            lines += ["", f"No single sentence speaks for {self.about}."]
        if self.neighbours:
            lines += ["", f"{self.neighbours_title}:"]
            for each in self.neighbours:
                lines.append("  ".join(["", each.path or f"#{each.index}", each.label or ""]))
        return [*lines, "", self.footnote]

    def _receipt_lines(self, exact: bool) -> list[str]:
        if not self.receipt:
            return []
        rows = [["", "value", self.about, self.rival, ""]]
        peaks = {
            reason.sentence.partition("/")[2]: ", at x={}, y={}".format(*map(int, mark.peak))
            for reason in (*self.reasons, *self.objections)
            for mark in reason.marks
            if mark.peak
        }
        for item in self.receipt:
            points = [f"× {n:+} = {item.value * n:+z6.2f}" if n else "" for n in item.votes]
            english = (item.exact if exact else item.english) + peaks.get(item.name, "")
            rows.append([item.name, f"{item.value:.2f}", *points, english])
        totals = (sum(item.value * item.votes[side] for item in self.receipt) for side in (0, 1))
        rows.append(["points", "", *(f"{total:+z.2f}" for total in totals), ""])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        cells = (
            [row[0].ljust(widths[0]), *map(str.rjust, row[1:4], widths[1:4]), row[4]]
            for row in rows
        )
        return ["", *("  ".join(row).rstrip() for row in cells)]

    def to_dict(self) -> dict[str, Any]:
        """Everything but the pictures, ready for JSON."""

        def plain(item: Reason | Neighbour | ReceiptLine) -> dict[str, Any]:
            return {
                k: v
                for k, v in asdict(item).items()
                if k not in ("map", "cell", "image", "is_placed")
            }

        lists = ("reasons", "objections", "neighbours", "receipt")
        return {
            key: list(map(plain, value)) if key in lists else value
            for key, value in vars(self).items()
            if key not in ("photograph", "heat")
        } | {"hottest": self.hottest}

    def __str__(self) -> str:
        return "\n".join(self.lines())

    def __repr__(self) -> str:
        return f"<Explanation: {self.verdict}>"
