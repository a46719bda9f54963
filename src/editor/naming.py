"""The editor's pictures for a spec that names whole pictures, and its scores on them."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from ..data.dataset import Dataset
from ..data.prepare.pixels import as_float
from ..data.preprocessing import Stated
from ..errors import SightwordError
from ..graph import rewrite
from ..graph.describe.names import Sentence
from ..graph.describe.things import Ground
from ..graph.frozen import changed
from ..graph.graph import Graph
from ..graph.heads import Prototypes, Votes
from ..graph.layers import Layer
from ..models import fitting
from ..models.held_out import fold_count, held_out_parts, held_rows
from ..models.page_text import fitted_text
from ..models.pages import USUAL_VOTES, classes_of, has_votes, votes_like
from ..models.reading import as_read_by, stated, with_channels_of
from ..models.scoring.metrics import measure, paired_interval
from ..runtime.extract import extract
from ..runtime.heads import Head, fit_head
from ..runtime.heads.softmax import Softmax
from ..runtime.heads.votes import all_ramped, first_ramp, lead_signs, real_head, votes_head
from ..runtime.planner import plan_of
from ..runtime.pooling import normalised, ramped
from ..search.objectives.base import Objective
from ..search.objectives.features import FeatureObjective
from ..search.objectives.page import PageObjective
from ..search.propose.textures import tints_of
from ..search.propose.vocabulary import scales_for, usual_words
from ..search.settings import Settings
from ..views.explain.effects import Effects
from ..views.explain.ground import ground_of
from .bench import AS_WRITTEN, MOST_WRONG, Bench, Figure, Scored, Shown, Tick, Wrong

_MOST_PICTURES, _MOST_PIXELS, _FEWEST = 5000, 30_000_000, 300
_KEPT_VALUES = 100_000_000
_CANDIDATES = 60
_LISTED = 6
"""The sentences on a receipt."""
_UNEVEN = 1.5


class Answers(NamedTuple):
    """For the held-out pictures."""

    labels: NDArray[np.int64]
    """Indices into ``names``, which begin with the data's classes."""
    names: tuple[str, ...]
    receipt: Callable[[int], list[str]]


class Pictures:
    """The training pictures as some specs read them. Each sentence is measured on them once."""

    def __init__(self, data: Dataset) -> None:
        most = min(_MOST_PICTURES, max(_FEWEST, _MOST_PIXELS // data.train.images[0].size))
        self.whole = data
        self.data = replace(data, train=data.train.sample(most))
        self.images, self.labels = np.asarray(self.data.train.images), self.data.train.targets
        self.parts = held_out_parts(self.data, fold_count(self.data.train))
        self.held = held_rows(self.parts)
        counts = np.unique(self.labels, return_counts=True)[1]
        self.is_uneven = bool(counts.max() >= _UNEVEN * counts.min())
        self._columns: dict[tuple[Layer, ...], torch.Tensor] = {}
        self.refitted = lru_cache(4)(self._refitted)

    @cached_property
    def ground(self) -> Ground:
        return ground_of(self.images)

    def features(self, graph: Graph) -> torch.Tensor:
        shown = [each for each in graph.sentences if each.columns]
        blocks = [ramped(self._measured(graph, s), s.detector.pooling.ramp) for s in shown]
        return normalised(torch.cat(blocks, dim=1), plan_of(graph).norms)

    def _measured(self, graph: Graph, sentence: Sentence) -> torch.Tensor:
        """Before its ramp and any norm, so that changing those measures nothing again."""
        layer, detector = sentence.layer, rewrite.repooled(sentence.detector, ramp=None)
        own = changed(detector, name=None, says=None, call=None)
        top = layer.model_copy(
            update={"name": "measured", "normalise": "none", "rounds": None, "detectors": (own,)}
        )
        key = (*_read_by(graph, sentence), top)
        if (found := self._columns.pop(key, None)) is None:
            found = torch.from_numpy(extract(rewrite.values_of(key, Prototypes()), self.images))
        self._columns[key] = found
        while sum(each.numel() for each in self._columns.values()) > max(
            _KEPT_VALUES, found.numel()
        ):
            del self._columns[next(iter(self._columns))]
        return found

    def as_written(self, page: Graph) -> Answers:
        features, head = self.features(page).numpy()[self.held], votes_head(page)
        names = tuple(dict.fromkeys([*self.data.classes, *classes_of(page)]))
        own = np.array([names.index(name) for name in classes_of(page)])
        answers = head.predict(features)

        def receipt(row: int) -> list[str]:
            true = names[self.labels[self.held[row]]]
            if true not in classes_of(page):
                return [f"The page has no votes for {true}."]
            return _receipt(page, head, features[row], answers[row], classes_of(page).index(true))

        return Answers(own[answers], names, receipt)

    def _refitted(self, graph: Graph) -> Answers:
        """A page gets real weights, which are much quicker to fit than votes."""
        features, count = self.features(graph), len(self.data.classes)
        if isinstance(graph.head, Votes):
            ends = features.new_tensor([first_ramp(column) for column in features.T]).T
            features = all_ramped(features, ends)
        heads, answers = list[Head](), []
        for fitted, held in self.parts:
            values, labels = features[fitted], self.labels[fitted]
            balance = "balanced" if self.is_uneven else None
            weights = fitting.class_weights(balance, labels, self.data.classes)
            if isinstance(graph.head, Votes):
                each = torch.from_numpy(
                    np.ones(len(labels)) if weights is None else weights[labels]
                )
                problem = Softmax.of(values, torch.from_numpy(labels), each, count)
                solved = problem.solve(signs=lead_signs(values, problem.labels, count))
                head: Head = real_head(graph.head, solved)
            else:
                head = fit_head(graph.head, values.numpy(), labels, count, class_weight=weights)
            heads += [head] * len(held)
            answers.append(head.predict(features[held].numpy()))
        given = np.concatenate(answers)

        def receipt(row: int) -> list[str]:
            own, true = features[self.held[row]].numpy(), self.labels[self.held[row]]
            return _receipt(graph, heads[row], own, given[row], true)

        return Answers(given, self.data.classes, receipt)


def _read_by(graph: Graph, sentence: Sentence) -> list[Layer]:
    """As hidden layers, the named sentences that it depends on, and no others."""
    names, found = set(sentence.detector.node.names), list[Layer]()
    for layer in reversed(graph.layers if names else ()):
        while more := {n for d in layer.detectors if d.name in names for n in d.node.names} - names:
            names |= more
        if kept := [d for d in layer.detectors if d.name in names]:
            found.insert(0, layer.model_copy(update={"hidden": True, "detectors": (*kept,)}))
    return found


def _receipt(graph: Graph, head: Head, features: Any, answer: int, true: int) -> list[str]:
    """What the sentences add to the wrong answer's lead over the right one, largest first."""
    shown = [each for each in graph.sentences if each.columns]
    effects = Effects(head, features, int(answer), int(true))
    amounts = effects.of([each.columns for each in shown])
    order = [n for n in np.argsort(-np.abs(amounts), kind="stable").tolist() if amounts[n]]
    lines = ["What each adds to the wrong answer's lead over the right one:"]
    for sentence, amount in ((shown[n], amounts[n]) for n in order[:_LISTED]):
        line, value = f"{amount:+6.2f}  {sentence.label}", features[sentence.columns.start]
        if isinstance(graph.head, Votes):
            line += f" is {value:.2f}, and their votes differ by {amount / value:+.0f}"
        lines.append(line)
    if effects.additive:
        only_starts = isinstance(graph.head, Votes) and len(order) <= _LISTED
        rest = "the difference between their starts" if only_starts else "all else"
        lines.append(f"{effects.lead - amounts[order[:_LISTED]].sum():+6.2f}  {rest}")
    return [*lines, f"{effects.lead:+6.2f}  in all"]


class NamingBench(Bench):
    def __init__(self, load: Callable[[Stated], Dataset], first: Graph | None) -> None:
        """``load`` reads the data as a spec states that it must be read."""

        @lru_cache(2)
        def loaded(rules: tuple[tuple[str, Any], ...]) -> Dataset:
            data = load(dict(rules))
            return replace(data, test=data.test.take(slice(0)))

        self._loaded, self._kept = loaded, dict[object, Pictures]()
        self.data = loaded(tuple(sorted(stated(first).items())))
        self.notes = self.data.notes

    def _pictures(self, graph: Graph) -> Pictures:
        rules, rule = stated(graph), self.data.preprocessing
        is_read = all(getattr(rule, key) == value for key, value in rules.items())
        data = self.data if is_read else self._loaded(tuple(sorted(rules.items())))
        fitting.checked_graph(graph, None, data.preprocessing.shape[1:])
        if (key := with_channels_of(graph, data.preprocessing)) not in self._kept:
            self._kept = dict([*self._kept.items()][-1:]) | {key: Pictures(as_read_by(graph, data))}
        return self._kept[key]

    def choices(self) -> dict[str, Any]:
        return {"classes": self.data.classes}

    def ground(self, graph: Graph) -> Ground:
        return self._pictures(graph).ground

    def shown(self, graph: Graph, picture: int) -> Shown:
        own, classes = self._pictures(graph), self.data.classes
        size = own.images.shape[2], own.images.shape[3]
        if picture >= 0:
            row, paths = picture % len(own.images), own.data.train.paths
            title = f"{classes[own.labels[row]]}: picture {row} of {len(own.images):,}"
            return Shown(f"{title}, {paths[row]}" if paths else title, own.images[row], size)
        label = (-1 - picture) % len(classes)
        if not len(some := own.images[own.labels == label][:500]):
            raise SightwordError(f"there is no training picture of {classes[label]}")
        return Shown(f"The average {classes[label]}", as_float(some).mean(axis=0), size)

    def scored(self, graph: Graph, saved: Graph | None) -> Scored:
        own = self._pictures(graph)
        if not graph.dimensions:
            return Scored()
        truth, metric = own.labels[own.held], "balanced-accuracy" if own.is_uneven else "accuracy"

        def figure(answers: Answers, other: Answers | None, name: str, note: str) -> Figure:
            count = max(len(answers.names), len(other.names) if other else 0)
            value, difference = measure(metric, truth, answers.labels, count), None
            if other:
                groups = own.data.train.together
                groups = groups if groups is None else groups[own.held]
                ends = paired_interval(
                    metric, truth, answers.labels, other.labels, count, groups=groups
                )
                difference = value - measure(metric, truth, other.labels, count), *ends
            return Figure(f"{metric.replace('-', ' ').capitalize()}{name}", value, difference, note)

        theirs = self._comparable(saved, own)
        answers = own.refitted(_unvoted(graph))
        other = theirs.refitted(_unvoted(saved)) if theirs and saved else None
        if isinstance(graph.head, Votes):
            note = "What these sentences can reach. Votes were fitted on other pictures for this."
            figures = [figure(answers, other, " once refitted", note)]
        else:
            figures = [figure(answers, other, "", "The head is fitted without these pictures.")]
        if has_votes(graph):
            answers = own.as_written(graph)
            other = theirs.as_written(saved) if theirs and saved and has_votes(saved) else None
            figures.insert(0, figure(answers, other, " as written", AS_WRITTEN))
        features, classes = own.features(graph).numpy(), own.data.classes
        counts = np.bincount(own.labels, minlength=len(classes)).clip(min=1)
        strengths = [
            (np.bincount(own.labels, features[:, s.columns].mean(axis=1), len(classes)) / counts)
            for s in graph.sentences
            if s.columns
        ]
        missed = np.flatnonzero(answers.labels != truth)
        wrong = [
            Wrong(
                int(own.held[row]),
                own.images[own.held[row]],
                f"{classes[truth[row]]}, taken for {answers.names[answers.labels[row]]}",
                answers.receipt(row),
            )
            for row in missed[:: -(-len(missed) // MOST_WRONG) or 1].tolist()
        ]
        return Scored(figures, len(truth), classes, [*map(list, strengths)], wrong, len(missed))

    def _comparable(self, saved: Graph | None, own: Pictures) -> Pictures | None:
        """The saved file's pictures, if it holds out the same ones."""
        try:
            theirs = self._pictures(saved) if saved and saved.dimensions else None
        except SightwordError:
            return None
        return theirs if theirs and np.array_equal(theirs.held, own.held) else None

    def fitted(self, text: str, unvoted: Graph, before: Graph | None) -> str:
        own, most = self._pictures(unvoted), votes_like(before) if before else USUAL_VOTES
        weight = "balanced" if own.is_uneven else None
        return fitted_text(text, unvoted, own.whole, most=most, class_weight=weight)[0]

    def objective(self, graph: Graph, tick: Tick) -> Objective:
        own, is_page = self._pictures(graph), isinstance(graph.head, Votes)
        rule = own.data.preprocessing
        grid = max((s.detector.pooling.grid for s in graph.sentences if s.columns), default=(1, 1))
        settings = Settings(
            budget=min(graph.dimensions + 1, 500) if is_page else 1,
            words=tuple(usual_words(scales_for(rule.shape[1:]), tints_of(rule))),
            candidates=_CANDIDATES,
            grid=grid[0] if is_page and 1 < grid[0] <= 16 else None,
            contrast=_contrast_of(graph) if is_page else 0,
            class_weight="balanced" if own.is_uneven else None,
        )
        kind = PageObjective if is_page else FeatureObjective
        return kind(graph, graph.head, own.data, settings, None, "cpu")


def _contrast_of(graph: Graph) -> int:
    """That of all its sentences that can have one, or else 0."""
    found = {s.settings["contrast"] for s in graph.sentences if "contrast" in s.settings}
    return int(found.pop()) if len(found) == 1 else 0


def _unvoted(graph: Graph) -> Graph:
    """A page without its votes and ramps, so that changing those fits nothing again."""
    if not isinstance(graph.head, Votes):
        return graph
    return rewrite.replace(changed(graph, head=Votes()), lambda d: rewrite.repooled(d, ramp=None))
