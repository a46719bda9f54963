"""What a class is known by, and how that reads."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from ...graph.describe.plain import Trait
from ..inputs import Pixels
from ..show.maps import Box

EXAMPLES = 3
SLANTS = "Read from left to right, uphill is / and downhill is \\."
_REVERSED = (
    "Where a sign seems to contradict its heading, the sentence measures the opposite:"
    " a vote against “filled” is said as having “empty”."
)


@dataclass(frozen=True)
class Example:
    label: str | None
    value: float
    image: Pixels = field(repr=False, compare=False)
    fires: Pixels | None = field(default=None, repr=False, compare=False)
    """Where its clue's sentence is strong: (H, W), from 0 to 1, on one scale for the whole clue."""


@dataclass(frozen=True)
class Clue:
    """One dimension that a class weighs, with images in which it is highest and lowest."""

    name: str
    english: str
    """In everyday words: ``the top is empty``."""
    exact: str
    trait: Trait
    """What the class is expected to have, or not. Weighed against, that is ``a filled top``."""
    weight: float
    """Its votes. Under another linear head, what a usual change in it adds to the class's lead."""
    box: Box
    high: tuple[Example, ...]
    low: tuple[Example, ...]
    typical: tuple[Example, ...] = ()
    """On the portrait's typical images."""

    @property
    def examples(self) -> tuple[tuple[Example, ...], tuple[Example, ...]]:
        """Pictures that have what its trait speaks of, and pictures that have not."""
        return (
            (self.high, self.low) if (self.weight > 0) == self.trait.has else (self.low, self.high)
        )


@dataclass(frozen=True)
class Tell:
    """A dimension that is ``higher``, or lower, in a class than in its look-alike."""

    name: str
    exact: str
    higher: bool
    trait: Trait


@dataclass(frozen=True)
class Lookalike:
    """The class that is most like another, and what tells them apart."""

    name: str
    tells: tuple[Tell, ...]
    from_pictures: bool
    """Otherwise it is judged by the weights alone."""

    def heading(self, name: str | None = None) -> str:
        basis = "in the pictures" if self.from_pictures else "by the model's weights"
        ending = "Compared with that, it" if self.tells else "Nothing tells them apart."
        return f"Its nearest look-alike {basis} is {name or self.name}. {ending}"

    def rows(self, *, exact: bool = False) -> list[tuple[str, str]]:
        """What follows the heading: ``("more often has", "an empty top")``."""
        if exact:
            return [("is higher in" if t.higher else "is lower in", t.exact) for t in self.tells]
        tells = sorted(self.tells, key=lambda tell: not tell.trait.has)
        return [(f"{'more' if t.trait.has else 'less'} often has", t.trait.text) for t in tells]


@dataclass(frozen=True, eq=False, repr=False)
class Portrait:
    name: str
    start: int | None
    """The points that a page's class starts with."""
    clues: tuple[Clue, ...]
    """Those for the class, and then those against it; the strongest first on each side."""
    size: tuple[int, int]
    typical: tuple[Pixels, ...]
    """The class's average image and two typical ones, or three if the average shows nothing."""
    lookalike: Lookalike | None
    """None if the model can give no other answer."""

    def is_placed(self, clue: Clue) -> bool:
        """Whether its box is less than the whole picture."""
        return clue.box != (0, 0, *self.size[::-1])

    @property
    def sides(self) -> list[tuple[str, list[Clue]]]:
        sides = ("For", 1), ("Against", -1)
        return [(title, [c for c in self.clues if c.weight * sign > 0]) for title, sign in sides]

    @property
    def traits(self) -> list[tuple[str, list[Clue]]]:
        """The clues under "has" and "has not", the strongest first."""
        clues = sorted(self.clues, key=lambda clue: -abs(clue.weight))
        sides = ("has", True), ("has not", False)
        return [(title, [c for c in clues if c.trait.has == has]) for title, has in sides]

    def weight_text(self, clue: Clue) -> str:
        return f"{clue.weight:+.0f}" if self.start is not None else f"{clue.weight:+.2g}"

    @property
    def has_slants(self) -> bool:
        tells = self.lookalike.tells if self.lookalike else ()
        texts = [*(clue.trait.text for clue in self.clues), *(tell.trait.text for tell in tells)]
        return any("uphill" in text or "downhill" in text for text in texts)

    @property
    def footnote(self) -> str:
        if self.start is None:
            return "A number is what a usual rise in that dimension adds to the class's lead."
        return (
            f"The class starts at {self.start:+} points. A sentence adds its votes in full where it"
            " is strong, and nothing where it is absent. The most points win."
        )

    def notes(self, *, exact: bool = False) -> list[str]:
        notes = [self.footnote]
        if not exact and any((clue.weight > 0) != clue.trait.has for clue in self.clues):
            notes.append(_REVERSED)
        if not exact and self.has_slants:
            notes.append(SLANTS)
        return notes

    def lines(self, *, exact: bool = False) -> list[str]:
        """In everyday words, or with each ``exact`` measurement."""
        lines = self._exact_lines() if exact else self._plain_lines()
        return [*lines, *self._lookalike_lines({}, exact=exact), *self.notes(exact=exact)]

    def description(self, aliases: Mapping[str, str]) -> list[str]:
        """Without the sentences' names. ``aliases`` stand in for the names of classes."""
        name = aliases.get(self.name, self.name)
        width = max((len(self.weight_text(clue)) - 1 for clue in self.clues), default=0)
        lines = [] if self.clues else [f"{name} is known by nothing of its own."]
        for title, clues in self.traits:
            if clues:
                lines.append(f"{name} {title}:")
            lines += [f"  {self.weight_text(c)[1:]:>{width}}  {c.trait.text}" for c in clues]
        return [*lines, *(self._lookalike_lines(aliases, exact=False) or [""])]

    def _plain_lines(self) -> list[str]:
        votes = {clue.name: f"{self.weight_text(clue)} {clue.name}" for clue in self.clues}
        width = max(map(len, votes.values()), default=0)
        lines = [] if self.clues else [f"{self.name} is known by nothing of its own.", ""]
        for title, clues in self.traits:
            if clues:
                rows = (f"  {votes[clue.name]:{width}}  {clue.trait.text}" for clue in clues)
                lines += [f"{self.name} {title}:", *rows, ""]
        return lines

    def _exact_lines(self) -> list[str]:
        lines = []
        for title, clues in self.sides:
            lines.append(f"{title} {self.name}:" if clues else f"{title} {self.name}: nothing.")
            for clue in clues:
                lines += [f"  {self.weight_text(clue)}  {clue.name}", f"      {clue.exact}"]
            lines.append("")
        return lines

    def _lookalike_lines(self, aliases: Mapping[str, str], *, exact: bool) -> list[str]:
        if self.lookalike is None:
            return []
        rows = (f"  {how} {what}" for how, what in self.lookalike.rows(exact=exact))
        return [self.lookalike.heading(aliases.get(self.lookalike.name)), *rows, ""]

    def to_dict(self) -> dict[str, Any]:
        """Everything but the pictures, ready for JSON."""
        keys = "name", "english", "exact", "weight", "box"
        clues = [
            {key: getattr(clue, key) for key in keys} | {"trait": asdict(clue.trait)}
            for clue in self.clues
        ]
        lookalike = asdict(self.lookalike) if self.lookalike else None
        return {"class": self.name, "start": self.start, "clues": clues, "lookalike": lookalike}

    def __str__(self) -> str:
        return "\n".join(self.lines())
