"""The prototype head's own margin, with cluster memberships frozen between refits.

A new dimension adds one term to every dot product and distance, and each prototype's value in
it is the mean of its members. So its effect on the few prototypes that contest each image is
known without running k-means. An image is left out of its own prototype throughout, so that a
dimension gains nothing by memorising. Tensors here are ``(rivals, images)``.
"""

from functools import partial

import torch
from torch import Tensor

from ..runtime.heads.prototypes import PrototypeHead, YatHead, squared_distances
from .judging import SILENT, Judge, Sample, Sieve, Trial, standardised

_RIVALS = 3
"""Prototypes followed for each image: this many of its own class, and as many of others."""
_SOFTNESS = 0.3
"""The width of the smoothed error count, as a share of the median margin."""
_UNSEEN = -1e4

Rows = slice | Tensor


class PrototypeJudge(Judge):
    def __init__(self, sample: Sample, head: PrototypeHead) -> None:
        self._sample, fitted = sample, sample.fitted
        self._yat = isinstance(head, YatHead)
        points, prototypes = head.embed(sample.features), head.prototypes
        self._count = len(prototypes)
        dots = points @ prototypes.T
        distances = squared_distances(dots, points, prototypes)
        own = sample.labels[:, None] == head.owners
        self._members = distances[:fitted].masked_fill(~own[:fitted], torch.inf).argmin(dim=1)
        size = torch.bincount(self._members)[self._members]
        mine, spare = (torch.arange(fitted), self._members), 1 / (size - 1).clamp(min=1)
        dots[mine] += spare * (dots[mine] - points[:fitted].norm(dim=1).square())
        distances[mine] *= (1 + spare) ** 2
        dots, distances = dots + 0.5, distances + (head.epsilon if self._yat else 0)
        offsets = head.offsets[head.owners].clamp(min=_UNSEEN).expand_as(dots).clone()
        offsets[mine] += (size < 2) * _UNSEEN
        strengths = self._strengths(dots, distances) + offsets
        self._ours = ours = min(_RIVALS, self._count - 1)
        sides = [strengths.masked_fill(side, -torch.inf).topk(ours) for side in (~own, own)]
        rivals = torch.cat([side.indices for side in sides], dim=1)
        absent = torch.cat([side.values for side in sides], dim=1).isinf()
        offsets = offsets.gather(1, rivals) + absent * 1e3 * _UNSEEN
        self._rivals, self._offsets = rivals.T.contiguous(), offsets.T.contiguous()
        self._totals = torch.stack([x.gather(1, rivals).T for x in (dots, distances)])
        strengths = self._strengths(*self._totals) + self._offsets
        margins = (strengths[0] - strengths[ours])[:fitted]
        self._width = _SOFTNESS * float(margins.abs().median().clamp(1e-6, -_UNSEEN / 10))
        self._offsets[:ours] += self._width * self._head_start(strengths[:, :fitted] / self._width)
        self.losses, self._pulls = self._state(self._totals, slice(None))

    def _head_start(self, strengths: Tensor) -> float:
        """A bonus for the right class at which stretching every margin alike gains nothing.

        Without it the smoothed error rewards synonyms, which widen margins and flip no image.
        """
        margins = strengths[: self._ours].logsumexp(0) - strengths[self._ours :].logsumexp(0)
        bonuses = torch.linspace(0, 2, 21, device=margins.device)
        chances = (margins + bonuses[:, None]).sigmoid()
        stretch = (chances * (1 - chances) * margins) @ self._sample.weights[: len(margins)]
        return float(bonuses[stretch.abs().argmin()])

    def _strengths(self, dots: Tensor, distances: Tensor) -> Tensor:
        return (dots.square() / distances + 1e-12).log() if self._yat else -distances

    def _state(self, totals: Tensor, rows: Rows) -> tuple[Tensor, Tensor]:
        """Each image's smoothed error, and its fall for a unit more of each dot and distance."""
        dots, distances = totals
        strengths = (self._strengths(dots, distances) + self._offsets[:, rows]) / self._width
        shares = (strengths - strengths.amax(dim=0)).clamp_(min=-30).exp_()
        shares /= shares.sum(dim=0)
        wrong, weights = shares[self._ours :].sum(dim=0), self._sample.weights[rows]
        pull = shares * (weights / self._width)
        pull[: self._ours] *= wrong
        pull[self._ours :] *= wrong - 1
        if not self._yat:
            return weights * wrong, torch.stack([0 * pull, -pull])
        by_dot = 2 * dots / (dots.square() + 1e-3 * distances)
        return weights * wrong, torch.stack([pull * by_dot, -pull / distances])

    def _left_out(self, rows: int) -> tuple[Tensor, Tensor]:
        """The clusters' sizes among the first rows, and b in ``w + b·(w − z)`` for each rival."""
        members = self._members[:rows]
        sizes = torch.bincount(members, minlength=self._count)
        return sizes, (self._rivals[:, :rows] == members) / (sizes[members] - 1).clamp(min=1)

    def sieve(self, rows: int) -> Sieve:
        sizes, b = self._left_out(rows)
        rivals, scales = self._rivals[:, :rows], self._sample.scales[:rows]
        on_dot, on_distance = self._pulls[..., :rows] / rows
        pull = on_dot.abs() + on_distance.abs()
        telling = (pull > 0.05 * pull.mean()) & (sizes[rivals] > 1)
        on_dot, on_distance = on_dot * telling, on_distance * telling * (1 + b) ** 2
        # The gain is the sum of zw·z·w + zz·z² + on_distance·w² over images and rivals.
        zw, zz = on_dot * (1 + b) - 2 * on_distance, (on_distance - on_dot * b).sum(dim=0)
        images = torch.arange(rows, device=rivals.device)
        parts = [
            (self._members[:rows], images, scales),
            (self._count + rivals[telling], telling.nonzero()[:, 1], (zw * scales)[telling]),
            (torch.full_like(images, 2 * self._count), images, zz * scales),
        ]
        sums, columns, weights = (torch.cat(part).cpu() for part in zip(*parts, strict=True))
        on_values = torch.sparse_coo_tensor(
            torch.stack([sums, columns]),
            weights,
            (2 * self._count + 1, rows),
            check_invariants=False,
        )
        by_prototype = (
            torch.bincount(rivals.flatten(), x.flatten().double(), self._count).cpu()
            for x in (zw, on_distance)
        )
        return Sieve(
            rows,
            on_values.coalesce(),
            (torch.stack([torch.ones_like(zz), zz]) * scales.square()).cpu(),
            partial(_finish, sizes.cpu().double(), float(zz.sum()), *by_prototype),
        )

    def trial(self, block: Tensor, most: int | None) -> Trial:
        fitted = self._sample.fitted
        z = standardised(block * self._sample.scales[:, None], fitted)
        sizes, b = self._left_out(fitted)
        means = z.new_zeros(self._count, z.shape[1]).index_add_(0, self._members, z[:fitted])
        means, z = (means / sizes.clamp(min=1)[:, None]).T.contiguous(), z.T.contiguous()
        b = torch.nn.functional.pad(b, (0, z.shape[1] - fitted))

        def additions(rows: Rows) -> partial[Tensor]:
            return partial(_addition, z[:, rows], means, self._rivals[:, rows], b[:, rows])

        kept = list(range(len(z)))
        if most is not None:
            pull = self._pulls[..., :fitted].abs().sum(dim=(0, 1))
            contested = (pull > 0.2 * pull.mean()).nonzero()[:, 0]
            kept = self._choose(torch.stack([*map(additions(contested), kept)]), contested, most)
        totals = sum(map(additions(slice(None)), kept), self._totals)
        falls = self.losses - self._state(totals, slice(None))[0]
        return Trial(sorted(kept), float(falls[:fitted].mean()), falls[fitted:].cpu())

    def _choose(self, additions: Tensor, rows: Tensor, most: int) -> list[int]:
        """Dimensions one at a time, each the best at the margins that the earlier ones left."""
        totals, pulls = self._totals[..., rows], self._pulls[..., rows]
        error = self.losses[rows].sum()
        kept: list[int] = []
        tried = torch.zeros(len(additions), dtype=torch.bool, device=additions.device)
        while len(kept) < most:
            promises = additions.flatten(1) @ pulls.flatten()
            promise, column = promises.masked_fill(tried, 0).max(dim=0)
            if promise <= 0:
                break
            tried[column] = True
            changed = totals + additions[column]
            errors, new_pulls = self._state(changed, rows)
            if errors.sum() < error:
                totals, error, pulls = changed, errors.sum(), new_pulls
                kept.append(int(column))
        return kept


def _addition(z: Tensor, means: Tensor, rivals: Tensor, b: Tensor, column: int) -> Tensor:
    """What one dimension adds to the dots and to the distances."""
    gap = (means[column].take(rivals) - z[column]).mul_(1 + b)
    return torch.stack([(gap + z[column]).mul_(z[column]), gap.square()])


def _finish(
    sizes: Tensor, zz: float, zw: Tensor, ww: Tensor, values: Tensor, squares: Tensor
) -> Tensor:
    """The sieve's gain, with each dimension centred and scaled after the fact."""
    totals, pulled, (weighted,) = values.split([len(sizes), len(sizes), 1])
    mean, mean_square = totals.sum(dim=0) / sizes.sum(), squares[0] / sizes.sum()
    centres = (totals - sizes[:, None] * mean) / sizes.clamp(min=1)[:, None]
    gain = (centres * (pulled - zw[:, None] * mean + ww[:, None] * centres)).sum(dim=0)
    gain += squares[1] - 2 * mean * weighted + zz * mean.square()
    variance = mean_square - mean.square()
    return torch.where(variance > SILENT**0.5 * mean_square, gain / variance, 0)
