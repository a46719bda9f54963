"""One step of a search: add a sentence, or revisit one. It depends only on the state before."""

from collections.abc import Callable
from random import Random
from typing import Any, NamedTuple

from torch import Tensor

from ..graph.describe.line import assignments, phrase, style_of
from ..graph.layers import Detector
from ..graph.pooling import Pooling, write_regions
from ..graph.settings import POOLING, STYLE
from ..models.workers import Workers
from .evaluate.halving import Images, Screen
from .evaluate.held_out import Bench, Sitting
from .evaluate.linear import LinearJudge
from .frame import Frame
from .propose.base_changes import tune
from .propose.moves import Space, whole
from .settings import Settings
from .state import Chosen, Milestone, Row, State

_ELITE = 48
_PARENTS = 12
_FINALISTS = 8
_GENERATIONS = 6
_RUNNERS_UP = 3
"""Finalists that get their turn on the held-out images, if those before them fail there."""
_NEARLY = 0.95
"""A plainer form of the leading finalist takes its place if it has this share of its gain."""


class Finalist(NamedTuple):
    detector: Detector
    """With its regions chosen."""
    gain: float
    held: Tensor
    loss: float
    """The mean held-out loss that ``held`` is a fall in."""

    @property
    def chosen(self) -> Chosen:
        return Chosen(detector=self.detector, gain=float(self.held.mean()) / self.loss)


class Stepper:
    def __init__(
        self, bench: Bench, settings: Settings, workers: Workers[Images], tick: Callable[[], None]
    ) -> None:
        self._bench, self._settings, self._workers, self._tick = bench, settings, workers, tick
        self._spaces: dict[Frame, Space] = {}

    def space(self, frame: Frame) -> Space:
        if frame not in self._spaces:
            size = self._bench.images.pixels.shape[2:]
            self._spaces[frame] = Space(frame.below, self._settings, size, frame.cell)
        return self._spaces[frame]

    def step(self, state: State) -> tuple[State, list[Row]]:
        """The next state, and the candidates that were judged on the way."""
        rows: list[Row] = []
        if state.step == 0:
            changes = self._begin(state)
        elif not state.revisits and state.additions_left(self._settings):
            changes = self._add(state, rows)
        else:
            changes = self._revisit(state, rows)
        state = state.model_copy(update={**changes, "step": state.step + 1})
        is_new = not state.milestones or state.milestones[-1].chosen != state.chosen
        if is_new and not state.revisits:
            score = self._bench.score(self._bench.predictions(state.frame.graph(state.detectors)))
            milestone = Milestone(chosen=state.chosen, score=score, evidence=state.evidence)
            state = state.model_copy(update={"milestones": (*state.milestones, milestone)})
        return state, rows

    def _begin(self, state: State) -> dict[str, Any]:
        if "base" not in self._settings.moves:
            return {}
        tuned, names = tune(state.frame.graph(state.detectors), self._bench)
        below = tuned.model_copy(update={"layers": tuned.layers[: len(state.frame.below.layers)]})
        return {"frame": state.frame.model_copy(update={"below": below}), "tuned": names}

    def _add(self, state: State, rows: list[Row]) -> dict[str, Any]:
        most = state.room(self._settings) // state.additions_left(self._settings)
        sitting = self._bench.sitting(state.frame, state.detectors, state.step)
        screen, finalists = self._contest(state, sitting, state.detectors, most, [])
        winner = next((f for f in finalists[:_RUNNERS_UP] if f.held.mean() > 0), None)
        rows += _rows(screen, finalists, winner, "added")
        changes: dict[str, Any] = {"elite": tuple(screen.best(_ELITE))}
        if finalists:
            held = finalists[0].held.double()
            changes["gains"] = state.gains + float(held.sum())
            changes["variance"] = state.variance + float(held.square().sum())
        if winner is None:
            return {"failures": state.failures + 1, **changes}
        return {"failures": 0, "chosen": (*state.chosen, winner.chosen), **changes}

    def _revisit(self, state: State, rows: list[Row]) -> dict[str, Any]:
        """Take one sentence out, refit, and let it compete for its own place."""
        moves = self._settings.moves
        holder, *revisits = state.revisits or state.detectors
        position = state.detectors.index(holder)
        others = [detector for detector in state.detectors if detector != holder]
        sitting = self._bench.sitting(state.frame, others, state.step)
        (winner,) = self._trials(state.frame, sitting, [holder], None)
        changes: dict[str, Any] = {
            "revisits": tuple(revisits),
            "passes": state.passes + (not revisits),
        }

        def overall(finalist: Finalist) -> float:
            return finalist.gain * sitting.fitted + float(finalist.held.sum())

        if "swap" in moves:
            most = holder.pooling.dimensions + state.room(self._settings) // (len(revisits) + 1)
            screen, finalists = self._contest(state, sitting, others, most, [holder])
            better = (
                f for f in finalists[:_RUNNERS_UP] if f.gain > winner.gain and f.held.mean() > 0
            )
            winner = max([winner, *better], key=overall)
            rows += _rows(screen, finalists, winner, "swapped in")
            changes["elite"] = tuple(screen.best(_ELITE))
        useless = winner.held.mean() <= 0 and (winner.gain <= 0 or _clearly_harms(winner.held))
        kept = [] if useless and "drop" in moves else [winner.chosen]
        if winner.detector == holder:
            outcome = "kept" if kept else "dropped"
            held = float(winner.held.mean())
            rows.append(
                Row(describe(holder), sitting.fitted, winner.gain, winner.gain, held, outcome)
            )
        chosen = (*state.chosen[:position], *kept, *state.chosen[position + 1 :])
        return {"chosen": chosen, **changes}

    def _contest(
        self,
        state: State,
        sitting: Sitting,
        present: list[Detector],
        most: int,
        holders: list[Detector],
    ) -> tuple[Screen, list[Finalist]]:
        """Screen fresh candidates, breed from the best, and try the finalists, best first."""
        settings, space = self._settings, self.space(state.frame)
        random = Random(f"{settings.seed} {state.step}")
        limit = most if "regions" in settings.moves else None
        fitted = sitting.rows[: sitting.fitted]
        screen = Screen(self._workers, sitting.judge, fitted, state.frame.alone, limit, self._tick)
        taken = {detector.node for detector in present}

        def offer(detectors: list[Detector], trusted: int) -> list[Detector]:
            usable = [d for d in detectors if d.node not in taken and space.fits(d, most)]
            screen.run(usable, trusted=trusted)
            return usable

        def ranked(detectors: list[Detector]) -> list[Finalist]:
            tried = self._trials(state.frame, sitting, detectors, limit)
            return sorted((f for f in tried if f.gain > 0), key=lambda f: -f.gain)

        own = [whole(d).model_copy(update={"name": None, "says": None}) for d in holders]
        offer(space.fresh(random, settings.candidates // 3, most), trusted=0)
        if not present or state.failures:
            offer(space.needles(random, 4 * settings.candidates), trusted=0)
        offer([*own, *state.elite], trusted=2)
        for generation in range(_GENERATIONS):
            parents = screen.best(_PARENTS) + own * 4 + (present if generation == 0 else [])
            count = -(-2 * settings.candidates // (3 * _GENERATIONS)) if parents else 0
            offer([space.mutant(random, random.choice(parents)) for _ in range(count)], trusted=1)
        finalists = ranked(screen.best(_FINALISTS))
        # Breeding leaves terms and regions that only fit noise. A linear judge can tell which.
        if finalists and isinstance(sitting.judge, LinearJudge):
            enough = _NEARLY * finalists[0].gain
            while plainer := ranked(offer(space.plainer(finalists[0].detector), trusted=2)):
                if plainer[0].gain < enough:
                    break
                others = (f for f in finalists if f.detector != plainer[0].detector)
                finalists = [plainer[0], *others]
        return screen, finalists

    def _trials(
        self, frame: Frame, sitting: Sitting, detectors: list[Detector], most: int | None
    ) -> list[Finalist]:
        if not detectors:
            return []
        images, judge = self._bench.images, sitting.judge
        values = images.features(frame.alone(detectors), sitting.rows).to(images.device)
        loss = max(float(judge.losses[sitting.fitted :].mean()), 1e-9)
        finalists = []
        blocks = values.split([detector.pooling.dimensions for detector in detectors], dim=1)
        for detector, block in zip(detectors, blocks, strict=True):
            kept, gain, held = judge.trial(block, most)
            if kept and len(kept) < block.shape[1]:
                regions = [detector.pooling.kept[index][1:] for index in kept]
                pooling = detector.pooling.model_copy(update={"regions": regions})
                detector = detector.model_copy(update={"pooling": pooling})
            finalists.append(Finalist(detector, gain if kept else 0.0, held, loss))
        return finalists


def _clearly_harms(falls: Tensor) -> bool:
    return float(falls.sum()) <= -float(falls.norm())


_USUAL = {**STYLE, **Pooling().model_dump(), "grid": None}


def describe(detector: Detector) -> str:
    """A detector as one line that needs no layer-wide setting."""
    style = style_of(detector.node)
    own = assignments(style | {key: getattr(detector.pooling, key) for key in POOLING}, _USUAL)
    text = phrase(detector.node, style)
    body = f"({text})" if {"gamma", "contrast", "orientations"} & set(text.split()) else text
    return " ".join(filter(None, [body, write_regions(detector.pooling), *own]))


def _rows(
    screen: Screen, finalists: list[Finalist], winner: Finalist | None, verb: str
) -> list[Row]:
    tried = {whole(finalist.detector): finalist for finalist in finalists}
    rows = []
    for detector, estimate, images in screen.seen.values():
        if finalist := tried.get(detector):
            outcome = verb if finalist is winner else "finalist"
            gains = finalist.gain, float(finalist.held.mean())
            rows.append(Row(describe(finalist.detector), images, estimate, *gains, outcome))
        else:
            rows.append(Row(describe(detector), images, estimate, None, None, "screened"))
    return rows
