"""The front of terms against score, on held-out training images, and the pick from it."""

from typing import NamedTuple

import numpy as np

from ..data.dataset import Dataset, Split
from ..graph import rewrite
from ..graph.graph import Graph
from ..graph.layers import Detector
from ..graph.parts import with_parts
from ..models.fitting import scorer
from ..models.pages import most_votes, stating, with_votes
from ..models.scoring.compare import Progress
from ..runtime.heads.votes import votes_head
from .evaluate.held_out import HeldOut
from .frame import Frame
from .settings import Settings
from .state import Milestone, State

_EVIDENCE = 1.5
"""Standard errors by which added sentences must have helped, so that luck adds none."""
_DISCOUNT = 0.25
"""Off a page, accuracy comes first: terms have paid once, in the loss, and only break near-ties."""
_RESCORED = 3
_PAGES = 6
"""About this many points of a page's front get their votes fitted."""


class Finished(NamedTuple):
    """A milestone as the spec that is written out, with its score on held-out training images."""

    milestone: Milestone
    graph: Graph
    score: float


def front(
    state: State, held_out: HeldOut, settings: Settings, data: Dataset, report: Progress
) -> list[Finished]:
    """The specs that no shorter one matches, shortest first, and the pick."""
    first, *later = state.milestones
    credible = [first, *(m for m in later if m.evidence is None or m.evidence > _EVIDENCE)]
    specs = _unmatched([Finished(m, _tidied(m, state.frame, settings), m.score) for m in credible])
    if state.frame.is_page:
        kept = {
            *np.linspace(0, len(specs) - 1, _PAGES).round().astype(int),
            specs.index(pick(specs, settings, held_out)),
        }
        pages = []
        for done, index in enumerate(sorted(kept)):
            report("fitting votes", done, len(kept))
            pages.append(_voted(specs[index], held_out, settings, data))
        best = pick(pages := _unmatched(pages), settings, held_out)
        return [
            _on_all(each, settings, data, held_out) if each is best or held_out.folds else each
            for each in pages
        ]
    if settings.seeds > 1:  # The leaders are scored again, under every seed.
        leaders = {*specs[-_RESCORED:], pick(specs, settings, held_out)}
        scores = {s: held_out.score(held_out.predictions(s.graph, settings.seeds)) for s in leaders}
        return _unmatched([spec._replace(score=scores.get(spec, spec.score)) for spec in specs])
    return specs


def _tidied(milestone: Milestone, frame: Frame, settings: Settings) -> Graph:
    graph = milestone.graph(frame)
    graph = rewrite.remove(graph, lambda *_: False) if frame.is_page else graph
    return with_parts(graph) if "parts" in settings.forms and milestone.chosen else graph


def _unmatched(specs: list[Finished]) -> list[Finished]:
    found: list[Finished] = []
    for spec in sorted(specs, key=lambda spec: (spec.graph.terms, -spec.score)):
        if not found or spec.score > found[-1].score:
            found.append(spec)
    return found


def pick(specs: list[Finished], settings: Settings, held_out: HeldOut) -> Finished:
    """The spec with the fewest errors, once each term has been charged its share of them.

    On a page a term must also put one held-out image right: those images steered the search.
    """
    is_page = specs[0].graph.head.kind == "votes"
    price, luck = settings.term_price * (1 if is_page else _DISCOUNT), is_page / held_out.count
    luck *= price > 0
    return min(
        specs, key=lambda s: (1.001 - s.score + luck * s.graph.terms) * (1 + price) ** s.graph.terms
    )


def _page(graph: Graph, train: Split, settings: Settings, data: Dataset, device: str) -> Graph:
    """With votes, and without the sentences that got none."""
    graph = _on_one_grid(graph)
    most, weight = most_votes(settings.votes), settings.class_weight
    page = with_votes(
        graph, train, data.classes, most=most, class_weight=weight, retune=True, device=device
    )
    voted = {name for each in getattr(page.head, "classes", ()) for name, _ in each.votes}
    if "drop" in settings.moves:
        page = rewrite.remove(page, lambda _, detector: detector.name not in voted)
    return stating(page, data.preprocessing)


def _on_one_grid(graph: Graph) -> Graph:
    """A sentence that looks at the whole image says so with `over all`, on the others' grid."""
    grid = max((s.detector.pooling.grid for s in graph.sentences if s.columns), default=(1, 1))

    def moved(detector: Detector) -> Detector:
        if detector.pooling.grid != (1, 1) or not detector.pooling.over or detector.name:
            return detector
        return rewrite.repooled(detector, grid=grid, over=[(0, side - 1) for side in grid])

    return rewrite.replace(graph, moved)


def _voted(spec: Finished, held_out: HeldOut, settings: Settings, data: Dataset) -> Finished:
    """With votes that were fitted without the held-out images, and scored on those."""
    device, answers = held_out.images.device, []
    for fitted, held in map(held_out.part, range(held_out.parts)):
        page = _page(spec.graph, fitted, settings, data, device)
        answers.append(scorer(page, votes_head(page), device)(held.images).argmax(axis=1))
    score = held_out.score(np.concatenate(answers))
    return Finished(spec.milestone, page, score)


def _on_all(spec: Finished, settings: Settings, data: Dataset, held_out: HeldOut) -> Finished:
    """The same page with its votes fitted on all the training images. Its score stays."""
    return spec._replace(
        graph=_page(spec.graph, data.train, settings, data, held_out.images.device)
    )
