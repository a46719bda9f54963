"""The editor's pictures for a page that finds, and its scores on them."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..building.finding_design import FindingDesign
from ..data.marked.load import MarkedSet, held_out
from ..errors import SightwordError
from ..graph.describe.things import Ground
from ..graph.frozen import changed
from ..graph.graph import Graph
from ..graph.layers import Detector
from ..graph.nodes import Word
from ..graph.pooling import PEAK, Pooling
from ..graph.settings import Light
from ..models.finding.finds import Finder, Finds
from ..models.finding.fit import check_finds, counts, finder_text, fitted_finder
from ..models.finding.lesson import Lesson
from ..models.finding.measures import Tallies, is_mixed
from ..models.finding.seen import Seen, SeenPictures
from ..models.finding.truth import Tally
from ..models.pages import USUAL_VOTES, classes_of, has_votes, votes_like
from ..models.reading import own_rule
from ..runtime.extract import Extractor
from ..search.objectives.base import Objective
from ..search.objectives.finding import FindingObjective
from ..search.propose.textures import tints_of
from ..search.settings import Settings
from ..views.finds import receipt_lines
from .bench import AS_WRITTEN, MOST_WRONG, Bench, Figure, Scored, Shown, Tick, Wrong
from .marks import Marks

_SCORED_PIXELS = 6_000_000
_RESAMPLES = 100
_ANY = Detector(node=Word(name="pixel"), pooling=Pooling(**PEAK))


class FindingBench(Bench):
    def __init__(self, data: MarkedSet, marks_file: Path) -> None:
        self.marks, self.notes = Marks(data, marks_file), data.notes
        self._seen = lru_cache(2)(self._seen_by)
        self._tallies = lru_cache(3)(self._tallied)
        held = held_out(data.train)[1] if len(data.train) >= 30 else data.train
        places = {each.path: place for place, each in enumerate(data.train)}
        self._held = np.array([places[each.path] for each in held])

    def _pictures(self, graph: Graph) -> SeenPictures:
        """They are read again only if the marks change, or what the page says about reading."""
        head = graph.head.model_copy(update={"classes": ()})
        cell = graph.voting_cell
        return self._seen(own_rule(graph), cell, head, classes_of(graph)[1:], self.marks.version)

    def _seen_by(
        self, rule: Any, cell: int, head: Any, own: tuple[str, ...], _: int
    ) -> SeenPictures:
        data = self.marks.data
        renamed = (
            dict.fromkeys(data.classes, own[0])
            if len(own) == 1 and own[0] not in data.classes
            else {}
        )
        classes = [*dict.fromkeys([*own, *(renamed.get(name, name) for name in data.classes)])]
        design = FindingDesign(1, cell, "absolute")
        stand_in = design.with_sentences(Graph(layers=(), head=head), [_ANY])
        return SeenPictures(data.train, stand_in, rule, classes, renamed)

    def choices(self) -> dict[str, Any]:
        return {"marks": self.marks.data.classes, "marks_file": str(self.marks.file)}

    def ground(self, graph: Graph) -> Ground:
        return None

    def seen(self, graph: Graph, picture: int) -> Seen:
        return self._pictures(graph)[picture % len(self.marks.data.train)]

    def shown(self, graph: Graph, picture: int) -> Shown:
        seen, train = self.seen(graph, picture), self.marks.data.train
        title = f"Picture {seen.index} of {len(train):,}, {train[seen.index].path.name}"
        return Shown(title, seen.pixels, seen.size)

    def finds(self, graph: Graph, seen: Seen) -> Finds | None:
        if not (has_votes(graph) and graph.dimensions):
            return None
        return _finder(graph).find(seen.pixels, seen.size)

    def _rows(self, graph: Graph) -> NDArray[np.int64]:
        return self._pictures(graph).sample(_SCORED_PIXELS, self._held)

    def _tallied(self, page: Graph, rows: tuple[int, ...], _: int) -> Tallies:
        finder = _finder(page)
        return self._pictures(page).tallies(
            lambda seen: finder.points(seen.pixels), np.array(rows), finder.head.each
        )

    def scored(self, graph: Graph, saved: Graph | None) -> Scored:
        if not graph.dimensions:
            return Scored()
        pictures, rows = self._pictures(graph), self._rows(graph)
        places = "Peak away from marks", *(f"Peak in {name}" for name in pictures.classes)
        found = Scored(pictures=len(rows), classes=places)
        found.strengths = _strengths(graph, [pictures[row] for row in rows.tolist()]).tolist()
        if not has_votes(graph):
            return found
        ours = self._tallies(graph, key := tuple(rows.tolist()), self.marks.version)
        has_marks, mixed = pictures.is_marked[rows].any(), is_mixed(pictures.is_marked)

        def value(tallies: Tallies) -> float:
            if not has_marks:
                return float((tallies.highest <= 0).mean())
            return tallies.count_accuracy if counts(graph) else tallies.agreement(mixed)

        difference = None
        if saved and has_votes(saved) and saved.dimensions:
            theirs = self._tallies(saved, key, self.marks.version)
            draws = np.random.default_rng(0).integers(len(rows), size=(_RESAMPLES, len(rows)))
            leads = [value(ours.take(each)) - value(theirs.take(each)) for each in draws]
            low, high = np.quantile(leads, [0.025, 0.975]).tolist()
            difference = value(ours) - value(theirs), low, high
        name = "Count accuracy" if counts(graph) else "Agreement with the marks"
        name = name if has_marks else "Left clear"
        found.figures = [Figure(name, value(ours), difference, AS_WRITTEN)]
        total = ours.counts.sum(axis=1)
        missed = total[:, Tally.MARKED] - total[:, Tally.HIT]
        false = total[:, Tally.FINDS] - total[:, Tally.TRUE]
        order = np.argsort(-(missed + false), kind="stable")
        found.wrong_count = int(np.count_nonzero(missed + false))
        for n in order[: min(found.wrong_count, MOST_WRONG // 2)].tolist():
            finds = self.finds(graph, seen := pictures[int(rows[n])])
            assert finds
            title = f"{missed[n]} missed and {false[n]} false"
            found.wrong.append(
                Wrong(seen.index, seen.pixels, title, [*receipt_lines(graph, finds, 1)])
            )
        return found

    def fitted(self, text: str, unvoted: Graph, before: Graph | None) -> str:
        check_finds(unvoted, as_text=True)
        lesson, most = self._lesson(unvoted), votes_like(before) if before else USUAL_VOTES
        return finder_text(text, unvoted, fitted_finder(unvoted, lesson, most, keep_ramps=False))

    def _lesson(self, graph: Graph) -> Lesson:
        return Lesson.of(self.marks.data, counts(graph))

    def objective(self, graph: Graph, tick: Tick) -> Objective:
        if not graph.dimensions:
            raise SightwordError(
                "write one sentence first, or let `sightword build` begin the page"
            )
        lesson = self._lesson(graph)
        graph = lesson.stating(graph, rule := lesson.surveyed(graph))
        words = [node for node in graph.nodes if isinstance(node, Word) and node.style]
        light: Light = "relative" if any(word.light == "relative" for word in words) else "absolute"
        design = FindingDesign(graph.images.magnify or 1, graph.voting_cell, light)
        settings = design.settings(
            Settings(budget=min(graph.dimensions + 1, 500), words=tints_of(rule), candidates=18)
        )
        first_look = design.first_look(graph, lesson, settings)
        learner = lesson.learner(first_look, lambda: tick("reading the pictures"))
        settings = changed(settings, metric=learner.metric)
        if lesson.false_alarms and design.base(graph, lesson) == graph:  # The page has its `rim`.
            settings = changed(settings, false_alarms=lesson.false_alarms)
        return FindingObjective(graph, learner, lesson.seen([], first_look), settings)


@lru_cache(4)
def _finder(page: Graph) -> Finder:
    return Finder(page, classes_of(page))


def _strengths(graph: Graph, pictures: list[Seen]) -> NDArray[np.float64]:
    """(sentences, 1 + classes): the mean peak away from every mark, and in each class's things."""
    extractor, names = Extractor(graph), pictures[0].names
    peaks: list[list[NDArray[np.float32]]] = [[] for _ in range(1 + len(names))]
    for seen in pictures:
        values, is_clear = extractor.values(seen.pixels[None])[0], ~seen.ignored
        for thing in seen.things:
            ends = (
                c.of_pixel[side][[0, -1]] for c, side in zip(seen.cells, thing.box, strict=True)
            )
            box = tuple(slice(max(first - 1, 0), last + 2) for first, last in ends)
            peaks[1 + names.index(thing.name)].append(values[:, *box].max(axis=(1, 2)))
            is_clear[box] = False
        peaks[0].append((values * is_clear).max(axis=(1, 2)))
    return np.array(
        [np.mean(own or [np.zeros(graph.dimensions, np.float32)], axis=0) for own in peaks]
    ).T
