"""What is to be learnt from a set of pictures, and which of them may steer choices."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...data.batches import settle_inputs
from ...data.changes import Ignorable, required_by
from ...data.dataset import Split
from ...data.marked.load import MarkedPicture, MarkedSet, held_out
from ...data.prepare.pixels import join
from ...data.preprocessing import Preprocessing
from ...errors import SightwordError
from ...graph.frozen import changed
from ...graph.graph import Graph
from ...graph.heads import CLEAR
from ..familiar import Familiar, middle_of
from ..model import Model, page_model
from ..reading import own_rule, stated
from ..recall import Asked, Recall, WantedRecall, asked, share_aside
from .counting import CountLearner
from .from_good import FAULT, USUAL_FALSE_ALARMS, GoodLearner, aside_share
from .from_marks import MarkLearner
from .learner import Fitted, Learner
from .recall import with_recall
from .seen import CHANGES, SeenPictures

_SURVEYED = 50
"""The pictures from which the channels and the value of white are settled."""
_WATCHED = 300


@dataclass(frozen=True, eq=False)
class Lesson:
    data: MarkedSet
    count: bool
    false_alarms: float | None
    """Set if, and only if, every training picture is good."""
    wanted: Asked | None
    ignore: tuple[Ignorable, ...]

    @classmethod
    def of(
        cls,
        data: MarkedSet,
        count: bool = False,
        false_alarms: float | None = None,
        recall: WantedRecall = None,
        ignore: tuple[Ignorable, ...] = (),
    ) -> "Lesson":
        """Refuses options that do not go together."""
        if not data.is_good_only:
            if false_alarms is not None:
                raise SightwordError(
                    "--false-alarms goes with --good-only; with marks, use --recall"
                )
            if count and recall:
                raise SightwordError("--recall would bias the count; give only one of the two")
        elif count or recall:
            flag = "--count" if count else "--recall"
            raise SightwordError(f"{flag} needs marks, and no training picture has any")
        elif (
            not 0
            < (false_alarms := USUAL_FALSE_ALARMS if false_alarms is None else false_alarms)
            <= 0.5
        ):
            raise SightwordError(
                f"--false-alarms is a share above 0, up to 0.5; not {false_alarms:g}"
            )
        lesson = cls(data, count, false_alarms, None, ignore)
        return replace(lesson, wanted=asked(recall, lesson.classes))

    @cached_property
    def classes(self) -> tuple[str, ...]:
        trained = {name for each in self.data.train for name in each.names}
        return tuple(name for name in self.data.classes if name in trained) or (FAULT,)

    @cached_property
    def parted(self) -> tuple[Sequence[MarkedPicture], Sequence[MarkedPicture]]:
        """The training pictures that may steer choices, and those that only set a threshold."""
        train = self.data.train
        if self.false_alarms:
            return held_out(train, aside_share(len(train), self.false_alarms))
        if self.wanted:
            count = len({each.group for each in train if self.wanted.name in each.names})
            return held_out(train, share_aside(count, self.wanted), self.wanted.name)
        return train, []

    def surveyed(self, graph: Graph) -> Preprocessing:
        """The channels and the white of the pictures, as far as the spec leaves them unsaid."""
        train = self.data.train
        some = [each.path for each in train[:: -(-len(train) // _SURVEYED)]]
        return settle_inputs(some, stated=stated(graph))

    def stating(self, graph: Graph, rule: Preprocessing) -> Graph:
        graph.check_channels(rule.channels)
        images = changed(graph.images, channels=rule.channels if rule.measured else None)
        if images.white is None and (rule.offset or rule.scale not in (255, 65535)):
            images = changed(images, white=rule.offset + rule.scale, black=rule.offset)
        return changed(graph, images=images)

    def seen(self, pictures: Sequence[MarkedPicture], graph: Graph) -> SeenPictures:
        """Marks of a class that no training picture has are left out."""
        rule = own_rule(graph)
        assert rule
        required = tuple(kind for kind in required_by(self.ignore) if kind in CHANGES.mild)
        renamed = dict.fromkeys(self.data.classes, FAULT) if self.false_alarms else {}
        variation = replace(CHANGES, required=required)
        return SeenPictures(pictures, graph, rule, self.classes, renamed, variation)

    def learner(self, graph: Graph, tick: Callable[[], None] = lambda: None) -> Learner:
        steering, aside = (self.seen(each, graph) for each in self.parted)
        if self.false_alarms:
            return GoodLearner(steering, aside, self.false_alarms, tick)
        return (CountLearner if self.count else MarkLearner)(steering, tick)

    def with_recall(self, learner: Learner, fitted: Fitted) -> tuple[Fitted, Recall | None]:
        if not (self.wanted and fitted.graph.dimensions):
            return fitted, None
        aside = self.seen(self.parted[1], fitted.graph)
        return with_recall(fitted, learner.finder(fitted.graph, fitted.network), aside, self.wanted)

    def model(self, fitted: Fitted, recall: Recall | None) -> Model:
        """It also knows what the training pictures look like."""
        graph, train = fitted.graph, self.data.train
        pictures = self.seen(train[:: -(-len(train) // _WATCHED)], graph)
        rows = np.arange(len(pictures))
        middles = [*pictures.each(lambda n: middle_of(pictures[n].pixels[None]).copy(), rows)]
        size = np.min([each.shape[2:] for each in middles], axis=0).tolist()
        groups = np.unique([each.group for each in pictures.pictures], return_inverse=True)[1]
        images = join([middle_of(each, size) for each in middles])
        familiar = Familiar.of(graph, Split(images, np.zeros(len(images), np.int64), groups=groups))
        if fitted.network:
            model = Model(graph, pictures.rule, fitted.network, (CLEAR, *self.classes))
        else:
            model = page_model(graph)
        return replace(model, _familiar=familiar, recall=recall)
