"""Why an image got its class and not another, in sentences."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import ModelError, SightwordError
from ...graph.describe.names import Column, Sentence, exact_of
from ...graph.describe.places import exact_place, plain_place
from ...graph.describe.plain import Phrasebook
from ...graph.graph import Graph
from ...graph.heads import Votes
from ...models.fitting import class_index, probabilities
from ...models.model import Model, out_of_range
from ...models.opener import Entry, open_model
from ...runtime.extract import extract
from ...runtime.heads.training import NEVER
from ..figures import Picture
from ..inputs import Pixels, look_at, many_images, one_image
from ..show.maps import region_box, sentence_maps
from ..show.terms import peak_in
from .effects import Effects
from .figure import draw_explanation
from .findings import WHOLE, Findings, Mark, Reason, ReceiptLine
from .ground import ground_of
from .heat import heat_map, save_heat
from .neighbours import nearest_images, winning_prototype
from .photograph import Photograph

MOST_REASONS = 24
OBJECTIONS = 2
MARKS = 3
_REGIONS_TRIED = 512
_NEGLIGIBLE = 0.002
"""A sentence that does less than this share of what the strongest does is given as no reason."""


class Explanation(Findings):
    """What ``explain`` found. ``str`` gives it in words, and it shows itself in Jupyter.

    ``about`` is the class that is explained. ``lead`` is its score less that of ``rival``, and
    ``baseline`` is that lead for the average training image, or on a page the difference of the
    starts. ``contributions`` has every sentence that the head sees, largest first; if ``method`` is
    "linear", they add up to ``lead`` less ``baseline``.
    """

    def figure(self, *, exact: bool = False) -> Picture:
        """The reasons, each with its regions marked on the image."""
        return draw_explanation(self, exact=exact)

    def save_heat(self, path: str | os.PathLike[str]) -> None:
        """Write the picture at its own size, tinted by ``heat``, as a .png or .jpg file."""
        save_heat(path, self.image, self.heat)

    def _repr_png_(self) -> bytes:
        return self.figure().to_bytes()


def explain(
    model: Entry,
    image: Any,
    *,
    about: str | None = None,
    against: str | None = None,
    data: Any = None,
    top: int = 5,
) -> Explanation:
    """Say why a model gives one image its class and not the runner-up, or the class ``against``.

    ``model`` is a Model, its file, a page or a fitted SpecClassifier. With ``data``, the data set
    that it was fitted on, the nearest training images are found too. ``about`` names a class to
    explain in place of the answer. Places are in the image's own pixels.

    >>> import sightword as sw
    >>> data = sw.load_data("digits")
    >>> model = sw.fit_model("layer edges grid=4\\nedge all\\nhead ridge", data)
    >>> why = sw.explain(model, data.test.images[0])
    >>> round(why.baseline + sum(why.contributions.values()) - why.lead, 9) == 0
    True
    """
    if not 1 <= top <= MOST_REASONS:
        raise SightwordError(f"an explanation gives 1 to {MOST_REASONS} reasons, not {top}")
    fitted = open_model(model, look_at(image))
    fitted.graph.check_names_pictures("a whole picture's explanation")
    pixels = one_image(image, fitted.preprocessing)
    features = extract(fitted.graph, pixels)[0]
    scores = fitted.head.scores(features[None])
    winner, rival = _contest(fitted, scores[0], about, against)
    effects = Effects(fitted.head, features, winner, rival)
    seen = [sentence for sentence in fitted.graph.sentences if sentence.columns]
    amounts = effects.of([sentence.columns for sentence in seen]).tolist()
    ranked = sorted(zip(seen, amounts, strict=True), key=lambda pair: -pair[1])
    photograph = Photograph.of(image, pixels[0], fitted.preprocessing)
    ground = ground_of(pixels if data is None else many_images(data, fitted)[0].images)
    english = Phrasebook(fitted.graph.sentences, ground).headings(seen)

    def reasons(pairs: list[tuple[Sentence, float]], sign: int) -> tuple[Reason, ...]:
        least = _NEGLIGIBLE * max(map(abs, amounts), default=0) + 1e-12
        telling = (pair for pair in pairs if sign * pair[1] > least)
        return tuple(
            _reason(fitted.graph, pixels, photograph, effects, sentence, english[sentence], amount)
            for sentence, amount in telling
        )

    chances = probabilities(fitted.head, scores)[0]
    prototype = winning_prototype(fitted, features, winner)
    return Explanation(
        predicted=fitted.classes[scores.argmax()],
        about=fitted.classes[winner],
        rival=fitted.classes[rival],
        probabilities=(float(chances[winner]), float(chances[rival])),
        lead=effects.lead,
        baseline=effects.baseline,
        method="linear" if effects.additive else "occlusion",
        contributions={sentence.name: amount for sentence, amount in ranked},
        reasons=reasons(ranked[:top], 1),
        objections=reasons(ranked[::-1][: min(OBJECTIONS, top)], -1),
        prototype=prototype,
        neighbours=() if data is None else nearest_images(fitted, data, features, prototype),
        photograph=photograph,
        heat=photograph.spread(heat_map(fitted.graph, pixels, effects)),
        unfamiliar=out_of_range(fitted, pixels)[0],
        receipt=_receipt(fitted.graph, english, features, winner, rival),
    )


def _receipt(
    graph: Graph,
    english: dict[Sentence, str],
    features: NDArray[np.float32],
    winner: int,
    rival: int,
) -> tuple[ReceiptLine, ...]:
    """What a page's two classes give for each sentence, best first, and then their starts."""
    if not isinstance(graph.head, Votes):
        return ()
    ours, theirs = (graph.head.classes[index] for index in (winner, rival))
    items = []
    for column, value in zip(graph.columns, features.tolist(), strict=True):
        name = str(column.sentence.detector.name)
        votes = dict(ours.votes).get(name, 0), dict(theirs.votes).get(name, 0)
        if any(votes):
            items.append(ReceiptLine(name, english[column.sentence], column.exact, value, votes))
    items.sort(key=lambda item: item.value * (item.votes[1] - item.votes[0]))
    return (*items, ReceiptLine("(start)", "", "", 1.0, (ours.start, theirs.start)))


def _contest(
    model: Model, scores: NDArray[np.float64], about: str | None, against: str | None
) -> tuple[int, int]:
    order = np.argsort(-scores, kind="stable").tolist()
    winner = order[0] if about is None else class_index(about, model.classes)
    others = [index for index in order if index != winner and scores[index] > NEVER / 2]
    if scores[winner] <= NEVER / 2:
        raise ModelError(f"the model never answers {about!r}: it had no training image of it")
    if against is None:
        if not others:
            raise ModelError(f"the model can only answer {model.classes[winner]!r}")
        return winner, others[0]
    rival = class_index(against, model.classes)
    if rival == winner:
        own = "the model's own answer" if about is None else "the class that is explained"
        raise SightwordError(f"{against!r} is {own}; name another class")
    if rival not in others:
        raise ModelError(f"the model never answers {against!r}: it had no training image of it")
    return winner, rival


def _reason(
    graph: Graph,
    pixels: Pixels,
    photograph: Photograph,
    effects: Effects,
    sentence: Sentence,
    english: str,
    amount: float,
) -> Reason:
    pooling, cell = sentence.detector.pooling, sentence.layer.cell
    unusual = (effects.features - effects.usual)[sentence.columns]
    tried = np.argsort(-np.abs(unusual), kind="stable")
    tried = tried if effects.additive else tried[:_REGIONS_TRIED]
    own = effects.of([[sentence.columns[index]] for index in tried])
    towards, regions, marks = own * np.sign(amount), pooling.kept, []
    main = region_box(sentence, regions[tried[towards.argmax()]], pixels.shape[2:])
    values = sentence_maps(graph, pixels, main)[sentence][0]
    for rank, place in enumerate(np.argsort(-towards, kind="stable")[:MARKS]):
        if rank and towards[place] <= max(towards.max() / 3, 0):
            break
        region, stronger = regions[tried[place]], bool(unusual[tried[place]] > 0)
        box = region_box(sentence, region, pixels.shape[2:])
        peak = peak_in(values, box, cell) if pooling.pool == "max" and stronger else None
        plain = plain_place(region)
        marks.append(
            Mark(
                Column(sentence, *region).name,
                WHOLE if plain.is_whole else plain.where,
                WHOLE if plain.is_whole else exact_place(region, pooling),
                stronger,
                float(own[place]),
                photograph.box(box),
                peak and photograph.inside(*peak),
            )
        )
    value = float(unusual[0]) if graph.head.kind == "votes" else None
    exact = exact_of(sentence)
    return Reason(
        sentence.name, english, exact, amount, tuple(marks), values, cell, value, len(regions) == 1
    )
