"""One step of a search: add a sentence, or revisit one. It depends only on the state before."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any, NamedTuple

from torch import Tensor

from ..graph import rewrite
from ..graph.describe.line import detector_line
from ..graph.frozen import changed
from ..graph.heads import Votes
from ..graph.layers import Detector
from ..models.workers import Workers
from .cost import cost_beside
from .evaluate.halving import Halving
from .evaluate.held_out import HeldOut
from .evaluate.images import Images
from .evaluate.judge import Judge
from .evaluate.linear import LinearJudge
from .frame import Frame
from .propose.base_changes import tune
from .propose.moves import Proposer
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
    charge: float
    """The price of its terms."""
    proposed: Detector

    @property
    def net(self) -> float:
        return self.gain - self.charge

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
        elif state.steps_left(self._settings) > len(state.doubted):
            changes = self._revisit(state, rows)
        else:
            changes = self._prune(state, rows)
        pruning = "pruned" in changes
        state = changed(state, **changes, step=state.step + 1)
        last = state.milestones[-1] if state.milestones else None
        is_new = last is None or (last.chosen, last.frame) != (state.chosen, state.pruned)
        if is_new and not state.revisits and not (pruning and state.doubted):
            graph = (state.pruned or state.frame).graph(state.detectors)
            score = self._held_out.score(self._held_out.predictions(graph))
            # Only additions can be luck.
            evidence = state.evidence if state.chosen else None
            milestone = Milestone(
                chosen=state.chosen, score=score, evidence=evidence, frame=state.pruned
            )
            state = changed(state, milestones=(*state.milestones, milestone))
        return state, rows

    def _begin(self, state: State) -> dict[str, Any]:
        below, moves, names = state.frame.below, self._settings.moves, tuple[str, ...]()
        if "base" not in moves or not below.dimensions:
            return {}
        if not state.frame.is_page:
            tuned, names = tune(state.frame.graph(state.detectors), self._held_out)
            below = changed(tuned, layers=tuned.layers[: len(below.layers)])
        doubted = [(s.layer.name, s.detector) for s in reversed(below.sentences) if s.columns]
        prunes = "drop" in moves and self._settings.term_price and self._settings.passes
        return {
            "frame": changed(state.frame, below=below),
            "tuned": names,
            "doubted": doubted if prunes else (),
        }

    def _prune(self, state: State, rows: list[Row]) -> dict[str, Any]:
        """Take a sentence out of the base, and leave it out unless it earns its place."""
        (layer, holder), *doubted = state.doubted
        frame, held_out = state.pruned or state.frame, self._held_out
        whole = frame.graph(state.detectors)
        rest = rewrite.remove(whole, lambda y, d: (y.name, d) == (layer, holder))
        if rest.dimensions in (0, whole.dimensions):  # It is the last, or another reads it.
            return {"doubted": doubted, "pruned": state.pruned}
        own = next(s for s in whole.sentences if (s.layer.name, s.detector) == (layer, holder))
        block = held_out.features(whole)[:, own.columns.start : own.columns.stop].clone()
        kept = rest.layers[:-1] if state.chosen else rest.layers
        head = frame.below.head if frame.is_page or any(y.dimensions for y in kept) else Votes()
        smaller = frame.with_below(changed(rest, layers=kept, head=head))
        judge = held_out.judge(smaller, state.detectors, state.step)
        _, gain, held = judge.trial(block[judge.sample.rows].to(held_out.images.device), None)
        charge = self._charger(judge, [d for d in own.layer.detectors if d != holder])(holder)
        drop = not _earns(Finalist(holder, gain, held, 1, charge, holder))
        rows.append(
            Row(
                own.name,
                judge.sample.fitted,
                gain,
                gain,
                float(held.mean()),
                "dropped" if drop else "kept",
            )
        )
        return {"doubted": doubted, "pruned": smaller if drop else state.pruned}

    def _charger(self, judge: Judge, beside: list[Detector]) -> Callable[[Detector], float]:
        price = self._settings.term_price * float(judge.losses[: judge.sample.fitted].mean())
        cost = cost_beside(beside, "parts" in self._settings.forms)
        return lambda detector: price and price * cost(detector)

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
        (winner,) = self._trials(state.frame, judge, [holder], None, others)
        changes: dict[str, Any] = {
            "revisits": tuple(revisits),
            "passes": state.passes + (not revisits),
        }

        def overall(finalist: Finalist) -> float:
            fitted = len(self._held_out.images.pixels) - len(finalist.held)
            return finalist.net * fitted + float((finalist.held - finalist.charge).sum())

        if "swap" in moves:
            most = holder.pooling.dimensions + state.room(self._settings) // (len(revisits) + 1)
            halving, finalists = self._contest(state, judge, others, most, [holder])
            better = (
                f for f in finalists[:_RUNNERS_UP] if f.net > winner.net and f.held.mean() > 0
            )
            winner = max([winner, *better], key=overall)
            rows += _rows(halving, finalists, winner, "swapped in")
            changes["elite"] = tuple(halving.best(_ELITE))
        kept = [] if not _earns(winner) and "drop" in moves else [winner.chosen]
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
        settings, proposer = self._settings, self._proposer_for(state.frame).beside(present)
        random = Random(f"{settings.seed} {state.step}")
        limit = most if "regions" in settings.moves else None
        charge = self._charger(judge, present)
        # Without rectangles a sentence's values are kept, and a short rung would save nothing.
        dear = state.frame.is_page and settings.grid != 1
        pixels = self._held_out.images.pixels[0, 0].size if dear else 1
        halving = Halving(
            self._workers, judge, state.frame.alone, limit, self._tick, charge, pixels
        )
        # On a page, one sentence may stand again over another rectangle.
        taken = set() if state.frame.is_page else {detector.node for detector in present}

        def offer(detectors: list[Detector], trusted: int, hopeful: bool = False) -> list[Detector]:
            allowed = map(proposer.allowed, detectors)
            usable = [d for d in allowed if d.node not in taken and proposer.fits(d, most)]
            halving.run(usable, trusted=trusted, hopeful=hopeful)
            return usable

        def ranked(detectors: list[Detector]) -> list[Finalist]:
            tried = self._trials(state.frame, judge, detectors, limit, present)
            paying = (f for f in tried if f.net > 0 and f.detector not in present)
            return sorted(paying, key=lambda f: -f.net)

        own = [proposer.unplaced(changed(d, name=None, says=None)) for d in holders]
        offer(proposer.fresh(random, settings.candidates // 3, most), trusted=0)
        if not present or state.failures:
            offer(proposer.word_pairs(random, 4 * settings.candidates), trusted=0)
        # A page's judge has few rungs, so that every candidate spared one is dear.
        thrifty = state.frame.is_page
        offer(own * thrifty, trusted=2)
        offer([*own, *state.elite], trusted=0 if thrifty else 2)
        if not holders:
            offer(proposer.survey(random, stuck=state.failures == 1), trusted=0, hopeful=True)
        for generation in range(_GENERATIONS):
            parents = halving.best(_PARENTS) + own * 4 + (present if generation == 0 else [])
            count = -(-2 * settings.candidates // (3 * _GENERATIONS)) if parents else 0
            bred = [proposer.mutant(random, random.choice(parents)) for _ in range(count)]
            offer(bred, trusted=0 if thrifty and generation < _GENERATIONS // 2 else 1)
        offer(
            [each for best in halving.best(_FINALISTS) for each in proposer.looser(best)], trusted=1
        )
        finalists = ranked(
            [*dict.fromkeys([*halving.best(_FINALISTS), *own * state.frame.is_page])]
        )
        # Breeding leaves terms and regions that only fit noise. The plainer is tried too.
        if finalists and (isinstance(judge, LinearJudge) or settings.term_price):
            lenient = isinstance(judge, LinearJudge) or not finalists[0].detector.node.is_simple
            enough = finalists[0].net * (_NEARLY if lenient else 1)
            while plainer := ranked(offer(proposer.plainer(finalists[0].detector), trusted=2)):
                if plainer[0].net < enough:
                    break
                others = (f for f in finalists if f.detector != plainer[0].detector)
                finalists = [plainer[0], *others]
        return halving, finalists

    def _trials(
        self,
        frame: Frame,
        judge: Judge,
        detectors: list[Detector],
        most: int | None,
        beside: list[Detector],
    ) -> list[Finalist]:
        if not detectors:
            return []
        # Two simplifications of a sentence can come to the same.
        detectors = [*{(each.node, each.pooling): each for each in detectors}.values()]
        images, charge = self._held_out.images, self._charger(judge, beside)
        values = images.features(frame.alone(detectors), judge.sample.rows).to(images.device)
        loss = max(float(judge.losses[judge.sample.fitted :].mean()), 1e-9)
        finalists = []
        blocks = values.split([detector.pooling.dimensions for detector in detectors], dim=1)
        for detector, block in zip(detectors, blocks, strict=True):
            placings = judge.placings(detector, block, most, tidy=self._settings.term_price > 0)
            found = (Finalist(*tried, loss, charge(tried.detector), detector) for tried in placings)
            finalists.append(max(found, key=lambda finalist: finalist.net))
        return finalists


def _earns(sentence: Finalist) -> bool:
    """Whether a sentence that has a place keeps it."""
    held = sentence.held - sentence.charge
    clearly_not = float(held.sum()) <= -float(held.norm())
    return bool(held.mean() > 0 or (sentence.net > 0 and not clearly_not))


def _rows(
    halving: Halving, finalists: list[Finalist], winner: Finalist | None, verb: str
) -> list[Row]:
    tried = {finalist.proposed: finalist for finalist in finalists}
    rows = []
    for detector, estimate, images, _ in halving.seen.values():
        if finalist := tried.get(detector):
            outcome = verb if finalist is winner else "finalist"
            gains = finalist.gain, float(finalist.held.mean())
            rows.append(Row(detector_line(finalist.detector), images, estimate, *gains, outcome))
        else:
            rows.append(Row(detector_line(detector), images, estimate, None, None, "screened"))
    return rows
