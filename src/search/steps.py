"""One step of a search: add a sentence, or revisit one. It depends only on the state before."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any, NamedTuple

from torch import Tensor

from ..graph.describe.line import detector_line
from ..graph.frozen import changed
from ..graph.layers import Detector
from ..graph.rewrite import repooled
from ..models.workers import Workers
from .evaluate.halving import Halving, Images
from .evaluate.held_out import HeldOut
from .evaluate.judge import Judge
from .evaluate.linear import LinearJudge
from .frame import Frame
from .propose.base_changes import tune
from .propose.moves import Proposer, whole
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


@dataclass(frozen=True)
class Stepper:
    _held_out: HeldOut
    _settings: Settings
    _proposer_for: Callable[[Frame], Proposer]
    _workers: Workers[Images]
    _tick: Callable[[], None]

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
            score = self._held_out.score(
                self._held_out.predictions(state.frame.graph(state.detectors))
            )
            milestone = Milestone(chosen=state.chosen, score=score, evidence=state.evidence)
            state = changed(state, milestones=(*state.milestones, milestone))
        return state, rows

    def _begin(self, state: State) -> dict[str, Any]:
        if "base" not in self._settings.moves:
            return {}
        tuned, names = tune(state.frame.graph(state.detectors), self._held_out)
        below = changed(tuned, layers=tuned.layers[: len(state.frame.below.layers)])
        return {"frame": changed(state.frame, below=below), "tuned": names}

    def _add(self, state: State, rows: list[Row]) -> dict[str, Any]:
        most = state.room(self._settings) // state.additions_left(self._settings)
        judge = self._held_out.judge(state.frame, state.detectors, state.step)
        halving, finalists = self._contest(state, judge, state.detectors, most, [])
        winner = next((f for f in finalists[:_RUNNERS_UP] if f.held.mean() > 0), None)
        rows += _rows(halving, finalists, winner, "added")
        changes: dict[str, Any] = {"elite": tuple(halving.best(_ELITE))}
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
        judge = self._held_out.judge(state.frame, others, state.step)
        (winner,) = self._trials(state.frame, judge, [holder], None)
        changes: dict[str, Any] = {
            "revisits": tuple(revisits),
            "passes": state.passes + (not revisits),
        }

        def overall(finalist: Finalist) -> float:
            return finalist.gain * judge.sample.fitted + float(finalist.held.sum())

        if "swap" in moves:
            most = holder.pooling.dimensions + state.room(self._settings) // (len(revisits) + 1)
            halving, finalists = self._contest(state, judge, others, most, [holder])
            better = (
                f for f in finalists[:_RUNNERS_UP] if f.gain > winner.gain and f.held.mean() > 0
            )
            winner = max([winner, *better], key=overall)
            rows += _rows(halving, finalists, winner, "swapped in")
            changes["elite"] = tuple(halving.best(_ELITE))
        useless = winner.held.mean() <= 0 and (winner.gain <= 0 or _clearly_harms(winner.held))
        kept = [] if useless and "drop" in moves else [winner.chosen]
        if winner.detector == holder:
            outcome = "kept" if kept else "dropped"
            held = float(winner.held.mean())
            rows.append(
                Row(
                    detector_line(holder),
                    judge.sample.fitted,
                    winner.gain,
                    winner.gain,
                    held,
                    outcome,
                )
            )
        chosen = (*state.chosen[:position], *kept, *state.chosen[position + 1 :])
        return {"chosen": chosen, **changes}

    def _contest(
        self,
        state: State,
        judge: Judge,
        present: list[Detector],
        most: int,
        holders: list[Detector],
    ) -> tuple[Halving, list[Finalist]]:
        """Screen fresh candidates, breed from the best, and try the finalists, best first."""
        settings, proposer = self._settings, self._proposer_for(state.frame)
        random = Random(f"{settings.seed} {state.step}")
        limit = most if "regions" in settings.moves else None
        halving = Halving(self._workers, judge, state.frame.alone, limit, self._tick)
        taken = {detector.node for detector in present}

        def offer(detectors: list[Detector], trusted: int) -> list[Detector]:
            usable = [d for d in detectors if d.node not in taken and proposer.fits(d, most)]
            halving.run(usable, trusted=trusted)
            return usable

        def ranked(detectors: list[Detector]) -> list[Finalist]:
            tried = self._trials(state.frame, judge, detectors, limit)
            return sorted((f for f in tried if f.gain > 0), key=lambda f: -f.gain)

        own = [changed(whole(d), name=None, says=None) for d in holders]
        offer(proposer.fresh(random, settings.candidates // 3, most), trusted=0)
        if not present or state.failures:
            offer(proposer.word_pairs(random, 4 * settings.candidates), trusted=0)
        offer([*own, *state.elite], trusted=2)
        for generation in range(_GENERATIONS):
            parents = halving.best(_PARENTS) + own * 4 + (present if generation == 0 else [])
            count = -(-2 * settings.candidates // (3 * _GENERATIONS)) if parents else 0
            offer(
                [proposer.mutant(random, random.choice(parents)) for _ in range(count)], trusted=1
            )
        finalists = ranked(halving.best(_FINALISTS))
        # Breeding leaves terms and regions that only fit noise. A linear judge can tell which.
        if finalists and isinstance(judge, LinearJudge):
            enough = _NEARLY * finalists[0].gain
            while plainer := ranked(offer(proposer.plainer(finalists[0].detector), trusted=2)):
                if plainer[0].gain < enough:
                    break
                others = (f for f in finalists if f.detector != plainer[0].detector)
                finalists = [plainer[0], *others]
        return halving, finalists

    def _trials(
        self, frame: Frame, judge: Judge, detectors: list[Detector], most: int | None
    ) -> list[Finalist]:
        if not detectors:
            return []
        images = self._held_out.images
        values = images.features(frame.alone(detectors), judge.sample.rows).to(images.device)
        loss = max(float(judge.losses[judge.sample.fitted :].mean()), 1e-9)
        finalists = []
        blocks = values.split([detector.pooling.dimensions for detector in detectors], dim=1)
        for detector, block in zip(detectors, blocks, strict=True):
            kept, gain, held = judge.trial(block, most)
            if kept and len(kept) < block.shape[1]:
                detector = repooled(detector, regions=[detector.pooling.kept[i][1:] for i in kept])
            finalists.append(Finalist(detector, gain if kept else 0.0, held, loss))
        return finalists


def _clearly_harms(falls: Tensor) -> bool:
    return float(falls.sum()) <= -float(falls.norm())


def _rows(
    halving: Halving, finalists: list[Finalist], winner: Finalist | None, verb: str
) -> list[Row]:
    tried = {whole(finalist.detector): finalist for finalist in finalists}
    rows = []
    for detector, estimate, images in halving.seen.values():
        if finalist := tried.get(detector):
            outcome = verb if finalist is winner else "finalist"
            gains = finalist.gain, float(finalist.held.mean())
            rows.append(Row(detector_line(finalist.detector), images, estimate, *gains, outcome))
        else:
            rows.append(Row(detector_line(detector), images, estimate, None, None, "screened"))
    return rows
