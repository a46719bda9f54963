"""The first level of English: one shape and one place, with no degrees, pixels or brackets."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from ...errors import SightwordError
from ..frozen import changed
from ..layers import Detector
from ..nodes import Node, Not, Shift, Slack, Somewhere, Use, Word
from ..pooling import Pooling
from ..spelling import BUILTIN
from ..trees import leaves
from .differences import Difference, differences
from .english import mend_articles
from .names import Column, Sentence
from .places import Place, plain_place
from .shapes import NEAR, Sayer, direction, state_in, straight_from
from .things import Ground, State, Thing, quoted, with_article

_BLACK = 0.1
"""A mean brightness below this is black, and not just dark."""


@dataclass(frozen=True)
class Trait:
    """Something that a picture has, or has not."""

    has: bool
    text: str


@dataclass(frozen=True)
class Phrase:
    """One dimension in everyday words."""

    text: str
    """``the top is empty``."""
    high: Trait
    """What is so of a picture in which the dimension is high: it has ``an empty top``."""
    low: Trait

    def followed_by(self, words: str) -> "Phrase":
        high, low = (Trait(each.has, each.text + words) for each in (self.high, self.low))
        return Phrase(self.text + words, high, low)


class Phrasebook:
    """A Graph's sentences in everyday words, for pictures on the given ground."""

    def __init__(self, sentences: Sequence[Sentence], ground: Ground = None) -> None:
        if ground not in ("black", "white", None):
            raise SightwordError(f'the ground is "black", "white" or None, not {ground!r}')
        self._ground = ground
        named: dict[str, Thing] = {}
        self._sayer = Sayer(ground, named)
        for sentence in sentences:
            own, layer = sentence.detector, sentence.layer
            # A reader never meets a hidden sentence, so its name would tell nothing.
            is_short = layer.hidden and not (layer.rounds or own.node.names)
            if own.name and (own.says or is_short):
                named[own.name] = self._thing(sentence, own.node)

    def headings(self, sentences: Sequence[Sentence]) -> dict[Sentence, str]:
        """Words for each sentence. One that gives a single dimension has its place too."""
        placed = [each for each in sentences if len(each.columns) == 1]
        others = [each for each in sentences if len(each.columns) != 1]
        columns = [Column(each, *each.detector.pooling.kept[0]) for each in placed]
        texts = [*(phrase.text for phrase in self.phrases(columns)), *self.shapes(others)]
        return dict(zip([*placed, *others], texts, strict=True))

    def shapes(self, sentences: Sequence[Sentence]) -> list[str]:
        """What each finds, without a place. Sentences with different maps get different words."""
        texts = [self._thing(each, each.detector.node).one for each in sentences]
        maps = [Detector(node=each.detector.node) for each in sentences]
        return [text + more for text, more in zip(texts, _apart(texts, maps), strict=True)]

    def phrases(self, columns: Sequence[Column]) -> list[Phrase]:
        """A phrase for each. No two are the same, nor do two give a picture the same trait."""
        found = [self._phrase(column) for column in columns]
        keys = _kinship(found)
        more = _apart(keys, [_alone(column) for column in columns])
        found = [phrase.followed_by(words) for phrase, words in zip(found, more, strict=True)]
        keys = _kinship(found)
        counts = Counter(keys)
        return [
            phrase.followed_by(f", as {column.name}") if counts[key] > 1 else phrase
            for phrase, key, column in zip(found, keys, columns, strict=True)
        ]

    def _thing(self, sentence: Sentence, node: Node) -> Thing:
        detector = sentence.detector
        if detector.says:
            return quoted(detector.says)
        is_own_kind = detector.call and not detector.call.kind.startswith(BUILTIN)
        if is_own_kind and sentence.kind_says and not isinstance(detector.node, Use):
            return quoted(mend_articles(sentence.kind_says))
        if sentence.layer.rounds and detector.name and node.names:
            return quoted(f"“{detector.name}”")
        return self._sayer.thing(node)

    def _phrase(self, column: Column) -> Phrase:
        sentence, place = column.sentence, plain_place(column.region)
        detector, pooling = sentence.detector, sentence.detector.pooling
        if detector.says and pooling.dimensions == 1:
            return _present(detector.says)
        node, is_mean = detector.node, pooling.pool in ("mean", "smooth")
        is_authored = bool(detector.says or (detector.call and sentence.kind_says))
        if is_mean and not is_authored:
            if state := state_in(node, self._ground):
                ramped = _ramped(state, node, pooling)
                # "A partly very pale top" is better said as a thing that is there.
                is_clumsy = not state.low and (place.is_broad or " " in state.high)
                is_in_channel = " in channel " in state.high  # That cannot stand before a noun.
                if not (is_in_channel or (is_clumsy and ramped.high.startswith("partly"))):
                    return _state(ramped, place)
            elif isinstance(node, Not):
                source, where = _placed(node.source, place, pooling)
                thing = self._sayer.thing(source)
                trait = _at(_amount(thing, place, pooling), where, source)
                return Phrase(
                    _at(thing.none, where, source), Trait(False, trait), Trait(True, trait)
                )
        source, where = _placed(node, place, pooling, reach=not is_authored)
        return _present(_at(_amount(self._thing(sentence, source), place, pooling), where, source))


def _present(text: str) -> Phrase:
    return Phrase(text, Trait(True, text), Trait(False, text))


def _at(what: str, where: str, node: Node) -> str:
    """A comma keeps the place from being read as that of the last part alone."""
    has_parts = node.length > 1 and any(f" {link} " in what for link in ("with", "or"))
    runs_on = has_parts or "," in what or what.endswith(("angle", "direction"))
    return f"{what}, {where}" if runs_on else f"{what} {where}"


def _amount(thing: Thing, place: Place, pooling: Pooling) -> str:
    if pooling.pool == "count":
        many = thing.many if thing.many != thing.one else f"places with {thing.one}"
        return f"separate {many}"
    return thing.many if place.is_broad and pooling.pool != "max" else thing.one


def _placed(node: Node, place: Place, pooling: Pooling, *, reach: bool = True) -> tuple[Node, str]:
    """The node without a form that only moves its place, and where it is then sought."""
    if place.is_whole:
        words = {"max": "anywhere", "count": place.where}
        return node, words.get(pooling.pool, "overall")
    there = f"the {place.name}"
    if reach:
        if isinstance(node, Somewhere):
            return node.source, straight_from(node, there)
        if isinstance(node, Slack):
            return node.source, f"in or {'near' if node.cells <= NEAR else 'around'} {there}"
        _, dx, dy = next(leaves(node))
        if isinstance(node, Shift) or all(each.dx or each.dy for each in leaves(node)):
            is_near = max(abs(dx), abs(dy)) <= 1
            return node, f"near {there}" if is_near else direction(dx, dy, there)
    return node, f"somewhere {place.where}" if pooling.pool == "max" else place.where


def _ramped(state: State, node: Node, pooling: Pooling) -> State:
    """A ramp may count a little of a state in full, or much of it as nothing."""
    if pooling.ramp is None:
        return state
    high, low, is_share = state
    ignored, enough = (end ** (1 / pooling.power) for end in pooling.ramp)
    if enough < 0.5:
        if is_share:
            return State(f"partly {high}", low) if high else State("", f"wholly {low}")
        if high and low:
            is_black = isinstance(node, Word) and enough ** (1 / node.gamma) < _BLACK
            return State("", "black" if is_black else low)
    elif ignored > 0.5:
        if is_share:
            return State(high, f"partly {low}") if low else State(f"mostly {high}")
        if high and low:
            return State(high)
    return state


def _state(state: State, place: Place) -> Phrase:
    high, low, _ = state
    ending = " overall" if place.is_whole else ""

    def trait(adjective: str, opposite: str) -> Trait:
        return Trait(bool(adjective), with_article(f"{adjective or opposite} {place.name}{ending}"))

    subject = f"the {place.name} is"
    text = f"{subject} {high}" if high else f"{subject} not {low.replace('partly', 'even partly')}"
    return Phrase(text + ending, trait(high, low), trait(low, high))


def _kinship(phrases: Sequence[Phrase]) -> list[str]:
    """A key for each, shared by those that have any wording in common."""
    leader: dict[str, str] = {}

    def root(text: str) -> str:
        while leader.setdefault(text, text) != text:
            text = leader[text]
        return text

    for phrase in phrases:
        for text in phrase.high.text, phrase.low.text:
            leader[root(text)] = root(phrase.text)
    return [root(phrase.text) for phrase in phrases]


def _alone(column: Column) -> Detector:
    """A sentence that gives this one dimension."""
    region = column.region
    pooling = column.sentence.detector.pooling
    own = changed(pooling, grid=region.grid, over=region.stretches, regions=None, pyramid=1)
    return Detector(node=column.sentence.detector.node, pooling=own)


def _apart(keys: Sequence[str], detectors: Sequence[Detector]) -> list[str]:
    """What to add to each, so that those with one key read differently."""
    alike = defaultdict(list)
    for index, key in enumerate(keys):
        alike[key].append(index)
    found = [""] * len(keys)
    for members in alike.values():
        if len(members) > 1:
            told = differences([detectors[index] for index in members], place_first=True)
            for index, apart in zip(members, told, strict=True):
                adjectives = [each.words for each in apart if each.stands == "before"]
                parts = [f"the {' '.join(adjectives)} one"] if adjectives else []
                parts += [_said(each) for each in apart if each.stands != "before"]
                found[index] = "".join(f", {part}" for part in parts)
    return found


def _said(difference: Difference) -> str:
    if difference.stands != "area":
        return difference.words
    if difference.words.startswith("medium"):
        return f"over an area of {difference.words}"
    return f"over {'the' if difference.words.endswith('est') else 'a'} {difference.words} area"
