"""One step of a search: add a sentence, or revisit one. It depends only on the state before."""

import math
from collections.abc import Callable
from functools import cache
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
from .evaluate.judge import Judge
from .evaluate.linear import LinearJudge
from .frame import Frame
from .objectives.base import Objective
from .state import Chosen, Milestone, Row, State

_ELITE = 48
_PARENTS = 12
_FINALISTS = 8
_GENERATIONS = 6
_RUNNERS_UP = 3
"""Finalists that get their turn on the held-out images, if those before them fail there."""
_ALL_ROUNDS = 2
"""Skipping so many rounds of successive halving leaves only the last."""
_MUCH, _LITTLE = 0.1, 0.4
"""A large gain, as a share of the loss; and a small loss, as a share of that of guessing."""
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


class Stepper:
    def __init__(
        self, objective: Objective, workers: Workers[Any], tick: Callable[[], None]
    ) -> None:
        """``tick`` is called between pieces of work, and may raise to abandon the step."""
        self._objective, self._workers, self._tick = objective, workers, tick
        self._held_out, self._settings = objective.held_out, objective.settings
        self._proposer_for = cache(objective.proposer)

    def step(self, state: State, hurried: bool = False) -> tuple[State, list[Row]]:
        """The next state, and the candidates that were judged on the way.

        A ``hurried`` addition tries first words alone.
        """
        rows: list[Row] = []
        if state.step == 0:
            changes = self._begin(state)
        elif not state.revisits and state.additions_left(self._settings):
            changes = self._add(state, rows, hurried)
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
            score = self._held_out.validated(graph)
            # Only additions can be luck.
            evidence = state.evidence if state.chosen else None
            milestone = Milestone(
                chosen=state.chosen, score=score, evidence=evidence, frame=state.pruned
            )
            state = changed(state, milestones=(*state.milestones, milestone))
        return state, rows

    def added(self, state: State) -> State:
        """One addition alone, with no milestone."""
        return changed(state, **self._add(state, [], hurried=False))

    def _begin(self, state: State) -> dict[str, Any]:
        moves = self._settings.moves
        if "base" not in moves or not state.frame.below.dimensions:
            return {}
        below, names = self._objective.tuned(state)
        doubted = [(s.layer.name, s.detector) for s in reversed(below.sentences) if s.columns]
        prunes = "drop" in moves and self._settings.term_price and self._settings.passes
        return {
            "frame": changed(state.frame, below=below),
            "tuned": names,
            "doubted": doubted if prunes else (),
        }

    def _prune(self, state: State, rows: list[Row]) -> dict[str, Any]:
        """Take a sentence out of the base, and leave it out unless it earns its place."""
        (layer, incumbent), *doubted = state.doubted
        frame, held_out = state.pruned or state.frame, self._held_out
        whole = frame.graph(state.detectors)
        rest = rewrite.remove(whole, lambda y, d: (y.name, d) == (layer, incumbent))
        if rest.dimensions in (0, whole.dimensions):  # It is the last, or another reads it.
            return {"doubted": doubted, "pruned": state.pruned}
        own = next(s for s in whole.sentences if (s.layer.name, s.detector) == (layer, incumbent))
        block = held_out.features(whole)[:, own.columns.start : own.columns.stop].clone()
        kept = rest.layers[:-1] if state.chosen else rest.layers
        head = frame.below.head if any(y.dimensions for y in kept) else Votes()
        smaller = frame.with_below(changed(rest, layers=kept, head=head))
        judge = held_out.judge(smaller, state.detectors, state.step)
        _, gain, held = judge.trial(block[judge.sample.rows].to(held_out.images.device), None)
        charge = self._charger(judge, [d for d in own.layer.detectors if d != incumbent])(incumbent)
        drop = not _earns(Finalist(incumbent, gain, held, 1, charge, incumbent))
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

    def _add(self, state: State, rows: list[Row], hurried: bool) -> dict[str, Any]:
        most = state.room(self._settings) // state.additions_left(self._settings)
        judge = self._held_out.judge(state.frame, state.detectors, state.step)
        halving, finalists = self._contest(state, judge, state.detectors, most, [], hurried)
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
        incumbent, *revisits = state.revisits or state.detectors
        position = state.detectors.index(incumbent)
        others = [detector for detector in state.detectors if detector != incumbent]
        judge = self._held_out.judge(state.frame, others, state.step)
        (winner,) = self._trials(state.frame, judge, [incumbent], None, others)
        changes: dict[str, Any] = {
            "revisits": tuple(revisits),
            "passes": state.passes + (not revisits),
        }

        def overall(finalist: Finalist) -> float:
            held = (len(judge.sample.rows) - judge.sample.fitted) / len(self._held_out.images)
            return finalist.gain * (1 - held) + float(finalist.held.mean()) * held - finalist.charge

        if "swap" in moves:
            most = incumbent.pooling.dimensions + state.room(self._settings) // (len(revisits) + 1)
            halving, finalists = self._contest(state, judge, others, most, [incumbent])
            better = (
                f for f in finalists[:_RUNNERS_UP] if f.net > winner.net and f.held.mean() > 0
            )
            winner = max([winner, *better], key=overall)
            rows += _rows(halving, finalists, winner, "swapped in")
            changes["elite"] = tuple(halving.best(_ELITE))
        kept = [] if not _earns(winner) and "drop" in moves else [winner.chosen]
        if winner.detector == incumbent:
            outcome = "kept" if kept else "dropped"
            held = float(winner.held.mean())
            rows.append(
                Row(
                    detector_line(incumbent),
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
        incumbents: list[Detector],
        hurried: bool = False,
    ) -> tuple[Halving, list[Finalist]]:
        """Screen fresh candidates, breed from the best, and try the finalists, best first."""
        settings, proposer = self._settings, self._proposer_for(state.frame).beside(present)
        random = Random(f"{settings.seed} {state.step}")
        limit = most if "regions" in settings.moves else None
        charge = self._charger(judge, present)
        schedule = self._objective.schedule
        sizes = schedule.pixels, schedule.task
        halving = Halving(
            self._workers, judge, state.frame.alone, limit, self._tick, charge, *sizes
        )

        def offer(detectors: list[Detector], skip: int, slow: bool = False) -> list[Detector]:
            usable = [d for d in map(proposer.allowed, detectors) if proposer.fits(d, most)]
            halving.run(usable, skip=skip, slow=slow)
            return usable

        def ranked(detectors: list[Detector]) -> list[Finalist]:
            tried = self._trials(state.frame, judge, detectors, limit, present)
            paying = (f for f in tried if f.net > 0 and f.detector not in present)
            return sorted(paying, key=lambda f: -f.net)

        if hurried:
            offer(proposer.first_words(), skip=0)
            return halving, ranked(halving.best(_FINALISTS))
        own = [proposer.unplaced(changed(d, name=None, says=None)) for d in incumbents]
        offer(own, skip=_ALL_ROUNDS)
        offer(proposer.singles(), skip=_ALL_ROUNDS if proposer.is_placeless else 0)
        offer(proposer.fresh(random, settings.candidates // 3, most), skip=0)
        if not present or state.failures:
            offer(proposer.word_pairs(random, 4 * settings.candidates), skip=0)
        offer([*state.elite], skip=schedule.skipped_by_best)
        if not incumbents and not (proposer.is_placeless and _words_do(judge, halving, state)):
            offer(proposer.shapes(random, stuck=state.failures == 1), skip=0, slow=True)
        for generation in range(_GENERATIONS):
            parents = halving.best(_PARENTS) + own * 4 + (present if generation == 0 else [])
            count = -(-2 * settings.candidates // (3 * _GENERATIONS)) if parents else 0
            bred = [proposer.mutant(random, random.choice(parents)) for _ in range(count)]
            offer(bred, skip=schedule.skipped_by_early if generation < _GENERATIONS // 2 else 1)
        offer([each for best in halving.best(_FINALISTS) for each in proposer.looser(best)], skip=1)
        finalists = ranked([*halving.best(_FINALISTS), *own])
        # Breeding leaves terms and regions that only fit noise. The plainer is tried too.
        if finalists and (isinstance(judge, LinearJudge) or settings.term_price):
            lenient = isinstance(judge, LinearJudge) or not finalists[0].detector.node.is_simple
            enough = finalists[0].net * (_NEARLY if lenient else 1)
            # What the design requires is put back, so a plainer sentence can be an earlier one.
            simplified = set()
            while (leader := finalists[0].detector) not in simplified:
                simplified.add(leader)
                plainer = ranked(offer(proposer.plainer(leader), skip=_ALL_ROUNDS))
                if not plainer or plainer[0].net < enough:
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
        blocks = values.split([*map(images.width, detectors)], dim=1)
        for detector, block in zip(detectors, blocks, strict=True):
            placings = judge.placings(detector, block, most, tidy=self._settings.term_price > 0)
            found = (Finalist(*tried, loss, charge(tried.detector), detector) for tried in placings)
            finalists.append(max(found, key=lambda finalist: finalist.net))
        return finalists


def _words_do(judge: Judge, halving: Halving, state: State) -> bool:
    """Whether simple sentences leave little of the loss, or the best of them removes much."""
    sample = judge.sample
    loss = float(judge.losses[: sample.fitted].mean())
    left = loss / math.log(max(2, len(sample.labels.unique())))
    return left < _LITTLE or (not state.failures and halving.best_gain > _MUCH * loss)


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
