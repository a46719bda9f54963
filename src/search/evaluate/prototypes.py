"""The prototype head's own margin, with cluster memberships frozen between refits.

A new dimension adds one term to every dot product and distance, and each prototype's value in
it is the mean of its members. So its effect on the few prototypes that contest each image is
known without running k-means again. An image is left out of its own prototype throughout, so
that a dimension gains nothing by memorising. Several clusterings judge together, since any one
has faults of its own that a sentence could mend and the next fit would not have.

Tensors here are ``(clusterings, rivals, images)``.
"""

from functools import partial

import torch
from torch import Tensor

from ...runtime.heads.prototypes import squared_distances
from .judge import BulkEstimate, Judge, Sample, Trial, standardised
from .prototypes_bulk import Contests, MarginEstimate, log_strengths

_CLUSTERINGS = 4
_LLOYD_ROUNDS = 8
_RIVALS = 2
"""Prototypes followed for each image: this many of its own class, and as many of others."""
_SOFTNESS = 0.3
"""The width of the smoothed error count, as a share of the median margin."""
_CLOSE = 4
"""Margins within this many widths can still be turned by one sentence."""
_UNSEEN = -1e9

Rows = slice | Tensor


def _cluster(points: Tensor, count: int, random: torch.Generator) -> tuple[Tensor, Tensor]:
    """A quick k-means, in a twentieth of the head's time: centres, and each point's own."""
    centres = points[torch.randperm(len(points), generator=random)[:count]]
    for _ in range(_LLOYD_ROUNDS):
        members = (points @ centres.T - centres.square().sum(dim=1) / 2).argmax(dim=1)
        _, members, sizes = members.unique(return_inverse=True, return_counts=True)
        shares = torch.nn.functional.one_hot(members).T / sizes[:, None]
        centres = shares @ points
    return centres, members


class PrototypeJudge(Judge):
    """``per_class`` prototypes under the Yat kernel, or with None the nearest centroid."""

    def __init__(self, sample: Sample, per_class: int | None, seed: int) -> None:
        self.sample, self._yat = sample, per_class is not None
        points, labels = standardised(sample.features, sample.fitted), sample.labels
        classes = [(labels[: sample.fitted] == c).nonzero()[:, 0] for c in labels.unique()]
        groups = [(rows, points[rows]) for rows in classes if len(rows)]
        random = torch.Generator().manual_seed(seed)
        self._count = 0
        contests = [
            self._contest(points, groups, per_class or 1, random)
            for _ in range(_CLUSTERINGS if per_class else 1)
        ]
        self._members, self._rivals, self._offsets, dots, distances = map(
            torch.stack, zip(*contests, strict=True)
        )
        self._totals = torch.stack([dots, distances])
        strengths = (log_strengths(dots, distances, self._yat) + self._offsets)[
            ..., : sample.fitted
        ]
        margins = strengths[:, 0] - strengths[:, _RIVALS]
        self.error = float((margins <= 0).float().mean())
        self._width = _SOFTNESS * float(margins.abs().median().clamp(1e-6, 1e5))
        self._offsets[:, :_RIVALS] += self._width * self._head_start(strengths / self._width)
        self.losses, self._pulls = self._state(self._totals, slice(None))

    def _contest(
        self,
        points: Tensor,
        groups: list[tuple[Tensor, Tensor]],
        per_class: int,
        random: torch.Generator,
    ) -> tuple[Tensor, ...]:
        """One clustering: members, and each image's rivals with offsets, dots and distances."""
        labels, fitted = self.sample.labels, self.sample.fitted
        members, prototypes = labels.new_empty(fitted), []
        owners: list[int] = []
        for rows, own in groups:
            # With few images, smaller clusters would leave nothing once an image is taken out.
            centres, nearest = _cluster(own, min(per_class, -(-len(rows) // 3)), random)
            members[rows] = nearest + len(owners)
            prototypes.append(centres)
            owners += [int(labels[rows[0]])] * len(centres)
        centres, lengths = torch.cat(prototypes), points[:fitted].norm(dim=1).square()
        dots = points @ centres.T
        distances = squared_distances(dots, points, centres)
        epsilon = 0.1 * distances[:500].median() + 1e-6 if self._yat else 0
        size = torch.bincount(members)[members]
        mine, spare = (torch.arange(fitted), members), 1 / (size - 1).clamp(min=1)
        dots[mine] += spare * (dots[mine] - lengths)
        distances[mine] *= (1 + spare) ** 2
        dots, distances = dots + 0.5, distances + epsilon
        strengths = log_strengths(dots, distances, self._yat)
        strengths[mine] += (size < 2) * _UNSEEN
        ours = labels[:, None] == labels.new_tensor(owners)
        padding = (0, max(0, _RIVALS - len(owners)))
        sides = [
            torch.nn.functional.pad(strengths.masked_fill(side, _UNSEEN), padding, value=_UNSEEN)
            for side in (~ours, ours)
        ]
        best, rivals = map(
            partial(torch.cat, dim=1), zip(*(s.topk(_RIVALS) for s in sides), strict=True)
        )
        rivals = rivals.clamp(max=len(owners) - 1)
        first, self._count = self._count, self._count + len(owners)
        offsets = (best < _UNSEEN / 2) * _UNSEEN
        gathered = (values.gather(1, rivals).T for values in (dots, distances))
        return members + first, rivals.T + first, offsets.T, *gathered

    def _head_start(self, strengths: Tensor) -> float:
        """A bonus for the right class at which stretching every margin alike gains nothing.

        Without it the smoothed error rewards synonyms, which widen margins and flip no image.
        """
        margins = strengths[0, :_RIVALS].logsumexp(0) - strengths[0, _RIVALS:].logsumexp(0)
        bonuses = torch.linspace(0, 2, 21, device=margins.device)
        chances = (margins + bonuses[:, None]).sigmoid()
        stretch = (chances * (1 - chances) * margins) @ self.sample.weights[: len(margins)]
        return float(bonuses[stretch.abs().argmin()])

    def _state(self, totals: Tensor, rows: Rows) -> tuple[Tensor, Tensor]:
        """Each image's smoothed error, and its fall for a unit more of each dot and distance."""
        dots, distances = totals
        shares = (
            log_strengths(dots, distances, self._yat)
            .add_(self._offsets[..., rows])
            .div_(self._width)
        )
        shares.sub_(shares.amax(dim=1, keepdim=True)).clamp_(min=-30).exp_()
        shares /= shares.sum(dim=1, keepdim=True)
        wrong = shares[:, _RIVALS:].sum(dim=1, keepdim=True)
        weights = self.sample.weights[rows] / len(shares)
        errors = weights * wrong.sum(dim=(0, 1))
        pull = shares.mul_(weights / self._width)
        pull[:, :_RIVALS] *= wrong
        pull[:, _RIVALS:] *= wrong - 1
        if not self._yat:
            return errors, torch.stack([0 * pull, -pull])
        by_dot = dots / dots.square().add_(distances, alpha=1e-3)
        return errors, torch.stack([by_dot.mul_(pull).mul_(2), (pull / distances).neg_()])

    def _left_out(self, rows: int) -> tuple[Tensor, Tensor]:
        """The clusters' sizes among the first rows, and b in ``w + b·(w − z)`` for each rival."""
        members = self._members[:, None, :rows]
        sizes = torch.bincount(members.flatten(), minlength=self._count)
        return sizes, (self._rivals[..., :rows] == members) / (sizes[members] - 1).clamp(min=1)

    def bulk(self, rows: int) -> BulkEstimate:
        sizes, b = self._left_out(rows)
        rivals, scales = self._rivals[..., :rows], self.sample.scales(rows)
        on_dot, on_distance = self._pulls[..., :rows] / rows
        pull = on_dot.abs() + on_distance.abs()
        telling = (pull > 0.2 * pull.mean()) & (sizes[rivals] > 1)
        on_dot, on_distance = on_dot * telling, on_distance * telling * (1 + b) ** 2
        # The gain is the sum of zw·z·w + zz·z² + on_distance·w² over images and rivals.
        zw, zz = on_dot * (1 + b) - 2 * on_distance, (on_distance - on_dot * b).sum(dim=(0, 1))
        images = torch.arange(rows, device=rivals.device)
        parts = [
            *((members[:rows], images, scales) for members in self._members),
            (self._count + rivals[telling], telling.nonzero()[:, 2], (zw * scales)[telling]),
            (torch.full_like(images, 2 * self._count), images, zz * scales),
        ]
        sums, columns, weights = (torch.cat(part).cpu() for part in zip(*parts, strict=True))
        shape = (2 * self._count + 1, rows)
        on_values = torch.sparse_coo_tensor(
            torch.stack([sums, columns]), weights, shape, check_invariants=False
        )
        on_products, on_centres = (
            torch.bincount(rivals.flatten(), x.flatten().double(), self._count).float().cpu()
            for x in (zw, on_distance)
        )
        watched, contests = self._contests(rows, sizes, b)
        return MarginEstimate(
            rows,
            on_values.coalesce(),
            (torch.stack([torch.full_like(zz, 1 / rows), zz]) * scales.square()).cpu(),
            watched.cpu(),
            scales[watched].cpu(),
            sizes.float().cpu(),
            float(zz.sum()),
            on_products,
            on_centres,
            contests,
        )

    def _contests(self, rows: int, sizes: Tensor, b: Tensor) -> tuple[Tensor, Contests]:
        """Which images are in a close contest, and those contests. Clusterings take turns."""
        images = torch.arange(rows, device=b.device)
        turns, sides = images % len(b), images.new_tensor([[0], [_RIVALS]])
        prototypes = self._rivals[turns, sides, images]
        dots, distances = self._totals[:, turns, sides, images]
        offsets = self._offsets[turns, sides, images]
        own, rival = log_strengths(dots, distances, self._yat) + offsets
        close = ((own - rival).abs() < _CLOSE * self._width) & (sizes[prototypes] > 1).all(dim=0)
        parts = prototypes, 1 + b[turns, sides, images], dots, distances, offsets[0] - offsets[1]
        kept = (part[..., close].cpu() for part in (*parts, self.sample.weights[:rows] / rows))
        return close, Contests(self._width, self._yat, *kept)

    def trial(self, block: Tensor, most: int | None) -> Trial:
        fitted = self.sample.fitted
        z = self.sample.joined(block, most)
        sizes, b = self._left_out(fitted)
        means = z.new_zeros(self._count, z.shape[1])
        for members in self._members:
            means.index_add_(0, members, z[:fitted])
        means, z = (means / sizes.clamp(min=1)[:, None]).T.contiguous(), z.T.contiguous()
        stretch = 1 + torch.nn.functional.pad(b, (0, z.shape[1] - fitted))

        def additions(rows: Rows) -> partial[Tensor]:
            return partial(
                _addition, z[:, rows], means, self._rivals[..., rows], stretch[..., rows]
            )

        kept = list(range(len(z)))
        if most is not None:
            pull = self._pulls[..., :fitted].abs().sum(dim=(0, 1, 2))
            contested = (pull > 0.3 * pull.mean()).nonzero()[:, 0]
            kept = self._choose(torch.stack([*map(additions(contested), kept)]), contested, most)
        totals = sum(map(additions(slice(None)), kept), self._totals)
        falls = self.losses - self._state(totals, slice(None))[0]
        return Trial(sorted(kept), float(falls[:fitted].mean()), self.sample.held(falls))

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


def _addition(z: Tensor, means: Tensor, rivals: Tensor, stretch: Tensor, column: int) -> Tensor:
    """What one dimension adds to the dots and to the distances."""
    gap = means[column].take(rivals).sub_(z[column]).mul_(stretch)
    return torch.stack([(gap + z[column]).mul_(z[column]), gap.square()])
