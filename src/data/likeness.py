"""Near-copies: one picture under another exposure, moved a little, mirrored, turned by a quarter or
compressed again.

Each picture is reduced to its detail, at even contrast. The spectrum, which a shift hardly changes,
proposes some partners, and each pair is correlated at its best shift. Most of the partners are only
look-alikes, and a copy must stand out from them.
"""

import re
from collections.abc import Sequence
from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy import fft
from numpy.typing import NDArray

from .prepare.pixels import as_float, conform
from .preprocessing import Preprocessing
from .threads import on_threads

Floats = NDArray[np.float32]
Spectra = NDArray[np.complex64]

SMALLEST = 24
"""Smaller pictures have too little detail to tell a copy from a look-alike."""
_PARTNERS = 24
"""And the most pictures in a group, so that look-alikes cannot chain a whole set together."""
_FEWEST_GROUPS = 10
"""Of a class. With fewer, a test part and five folds cannot each get some."""
_REACH = 0.1
"""The largest shift, as a share of the side."""
_CHECKED, SEARCHED = 300, 4000
_SURE_SHARE, _SMALL_SURE_SHARE, _LIKELY_SHARE = 0.04, 0.12, 0.45
"""Of the pictures checked. Less can be reached by distinct things: neighbouring wafers, or garments
under 48 pixels."""
_FREQUENCIES = 12
_AT_ONCE = 64
_EXPORTED_COPY = re.compile(r"[/\\]([^/\\]+)\.rf\.[0-9A-Za-z]{20,32}\.\w+$")


class _Band(NamedTuple):
    """Detail between two blurs, on a thumbnail of at most this side."""

    side: int
    finest: float
    coarsest: float

    def shape(self, images: NDArray[Any]) -> tuple[int, int]:
        """A square, so that it can be turned by a quarter."""
        return (min(*images.shape[2:], self.side),) * 2

    def of(self, images: NDArray[Any]) -> Spectra:
        height, width = self.shape(images)
        rule = Preprocessing(height=height, width=width)

        def spectra(start: int) -> Spectra:
            some = np.asarray(images[start : start + _AT_ONCE])
            some = some if some.shape[1] in (1, 3) else as_float(some).mean(axis=1, keepdims=True)
            grey = as_float(conform(some, rule))[:, 0]
            detail = _blurred(grey, self.finest) - _blurred(grey, self.coarsest)
            strength = np.sqrt(_blurred(detail**2, 3))
            detail /= strength + 0.1 * strength.mean(axis=(1, 2), keepdims=True) + 1e-5
            detail *= np.outer(_window(height), _window(width))
            return np.asarray(
                fft.rfft2(_unit(detail.reshape(len(grey), -1)).reshape(grey.shape)), "c8"
            )

        return np.concatenate(on_threads(spectra, range(0, len(images), _AT_ONCE)))


COARSE, FINE = _Band(64, 0.7, 2), _Band(128, 0.6, 1.2)


class _Matches(NamedTuple):
    """(pictures, partners), the best partner first."""

    partners: NDArray[np.int64]
    correlations: Floats
    poses: NDArray[np.int64]
    """Which of ``_posed``'s eight brings the picture onto its partner."""

    @property
    def usual(self) -> Floats:
        return np.asarray(np.quantile(self.correlations, 0.3, axis=1, keepdims=True))

    def nearer_than(self, share: float) -> NDArray[np.bool_]:
        """Whether a pair differs by less than this share of what the look-alikes do."""
        close = 1 - self.correlations < share * (1 - self.usual)
        # Among seven further poses, a look-alike has more chances to match.
        return np.asarray(close & (self.correlations > np.where(self.poses, 0.85, 0.65)))


class Sampled(NamedTuple):
    checked: int
    copies: int = 0
    """0 also if they are no more than look-alikes can give."""
    example: tuple[int, int] = 0, 0


def sampled(images: NDArray[Any], among: NDArray[Any]) -> Sampled:
    """A quick look within one array, or between two. There exact copies do not count."""
    if min(images.shape[2:]) < SMALLEST or not len(images) or len(among) < 4:
        return Sampled(0)
    random = np.random.default_rng(0)
    columns = random.permutation(len(among))[:SEARCHED]
    rows = (columns if images is among else random.permutation(len(images)))[:_CHECKED]
    found = _matches(images[rows], among[columns], images is among)
    others = columns[found.partners[:, 0]]
    inexact = (images[rows] != among[others]).any(axis=(1, 2, 3)) | (images is among)
    near, likely = (found.nearer_than(share)[:, 0] & inexact for share in (0.4, 0.2))
    seventh = found.correlations[:, :7][:, -1]
    sure = near & (seventh < 0.35)  # Hardly anything else is at all like it.
    if small := min(images.shape[2:]) < 48:  # Among few pictures, any two T-shirts stand out.
        sure &= found.correlations[:, 0] > 0.9
    if (doubtful := near & ~sure).any():
        pairs = images[rows[doubtful]], among[others[doubtful]], found.poses[doubtful, 0]
        sure[doubtful] = _fine(*pairs) > 0.95
    share = _SMALL_SURE_SHARE if small else _SURE_SHARE
    if likely.mean() <= _LIKELY_SHARE and sure.sum() <= max(1, share * len(rows)):
        return Sampled(len(rows))
    best = (found.correlations[:, 0] * inexact + sure).argmax()
    copies = sure | (near & (likely.mean() > _LIKELY_SHARE))
    return Sampled(len(rows), int(copies.sum()), (int(rows[best]), int(others[best])))


def groups_of(
    images: NDArray[Any], labels: NDArray[Any], given: NDArray[Any] | None = None
) -> NDArray[np.int64]:
    """A number for each picture, which near-copies share, and those of one ``given`` group.

    One near pair joins two groups, as the frames of a film need. But plain shapes chain like that
    too, each resembling the next size. If that leaves a class too few groups to learn from, two
    groups are joined only where most of their pairs are near, as those of true copies are.
    """
    pairs: list[tuple[int, int]] = []
    if min(images.shape[2:]) >= SMALLEST and len(images) >= 4:
        found = _matches(images, images, True)
        rows, places = found.nearer_than(0.45).nonzero()
        order = np.argsort(-found.correlations[rows, places], kind="stable")
        ends = rows[order].tolist(), found.partners[rows, places][order].tolist()
        pairs = [*zip(*ends, strict=True)]
    groups = _joined(len(images), pairs, 0, given)
    classes = (groups[labels == label] for label in np.unique(labels))
    if any(len(np.unique(own)) < min(_FEWEST_GROUPS, len(own) / 2) for own in classes):
        return _joined(len(images), pairs, 0.5, given)
    return groups


def _joined(
    count: int, pairs: Sequence[tuple[int, int]], share: float, given: NDArray[Any] | None
) -> NDArray[np.int64]:
    """A pair joins its two groups if more than ``share`` of the pairs between them are listed."""
    from scipy.cluster.hierarchy import DisjointSet

    groups, near = DisjointSet(range(count)), {frozenset(pair) for pair in pairs}
    for pair in pairs:
        ones, others = map(groups.subset, pair)
        if ones != others and len(ones) + len(others) <= _PARTNERS:
            between = sum(frozenset(each) in near for each in product(ones, others))
            if between > share * len(ones) * len(others):
                groups.merge(*pair)
    firsts: dict[Any, int] = {}
    for row, group in enumerate(() if given is None else given):
        groups.merge(row, firsts.setdefault(group, row))
    return np.unique([groups[row] for row in range(count)], return_inverse=True)[1]


def groups_by_name(paths: Sequence[str], labels: NDArray[Any]) -> NDArray[np.int64] | None:
    """Of the changed copies that Roboflow exports as ``source_jpg.rf.<hash>.jpg``, if any."""
    found = zip(map(_EXPORTED_COPY.search, paths), labels, strict=True)
    sources = [f"{label}/{name[1]}" if name else str(n) for n, (name, label) in enumerate(found)]
    _, groups, counts = np.unique(sources, return_inverse=True, return_counts=True)
    return groups if 1 < counts.max() <= _PARTNERS else None


def _matches(images: NDArray[Any], among: NDArray[Any], first_rows: bool) -> _Matches:
    """With ``first_rows``, the images are the first of ``among``."""
    theirs, shape = COARSE.of(among), COARSE.shape(among)
    ours = theirs[: len(images)] if first_rows else COARSE.of(images)
    known = _signatures(theirs)
    centre, spread = known.mean(axis=0), known.std(axis=0) + 1e-6
    known, count = _unit((known - centre) / spread), min(_PARTNERS, len(among) - first_rows)
    down, across = _waves(shape[0]), _waves(shape[1])[:, : theirs.shape[2]].T
    across[1 : (shape[1] + 1) // 2] *= 2  # These stand for the half that rfft2 leaves out too.
    parts = []
    for rows in np.array_split(np.arange(len(ours)), -(-len(ours) // _AT_ONCE)):
        posed = np.stack([_posed(ours[rows], pose) for pose in range(8)])
        # A half turn, which is the next pose, leaves a signature as it is.
        each_way = np.stack([(_signatures(one) - centre) / spread @ known.T for one in posed[::2]])
        likeness = each_way.max(axis=0)
        if first_rows:
            likeness[rows - rows[0], rows] = -np.inf
        partners = np.argpartition(-likeness, count - 1, axis=1)[:, :count]
        ways = np.take_along_axis(each_way, partners[None], 2).argmax(axis=0)
        poses = np.stack([2 * ways, 2 * ways + 1], axis=1)
        pairs = (theirs[some] * posed[poses[n], n].conj() for n, some in enumerate(partners))
        both = np.array([(down @ each @ across).real.max(axis=(2, 3)) for each in pairs])
        best, poses = both.max(axis=1), 2 * ways + both.argmax(axis=1)
        order = np.argsort(-best, axis=1, kind="stable")
        parts.append([np.take_along_axis(each, order, 1) for each in (partners, best, poses)])
    return _Matches(*map(np.concatenate, zip(*parts, strict=True)))


def _posed(spectra: Spectra, pose: int) -> Spectra:
    """Of square pictures. The bits of ``pose`` give a half turn, a mirror and a transposition."""
    side = spectra.shape[1]
    pictures = fft.irfft2(spectra, (side, side))
    pictures = pictures[:, ::-1, ::-1] if pose & 1 else pictures
    pictures = pictures[:, :, ::-1] if pose & 2 else pictures
    return np.asarray(fft.rfft2(pictures.swapaxes(1, 2) if pose & 4 else pictures), np.complex64)


def _fine(ones: NDArray[Any], others: NDArray[Any], poses: NDArray[np.int64]) -> Floats:
    """The correlation of each pair's finest detail, at the best shift to a sixth of a pixel."""
    shape = FINE.shape(ones)
    each = zip(FINE.of(ones)[:, None], poses, strict=True)
    shifted = fft.irfft2(
        np.concatenate([_posed(*pair) for pair in each]) * FINE.of(others).conj(), shape
    )
    peaks = np.unravel_index(shifted.reshape(len(ones), -1).argmax(axis=1), shape)
    down, across = (
        np.exp(
            2j * np.pi * (peak[:, None] + np.linspace(-0.5, 0.5, 7))[..., None] * fft.fftfreq(side)
        )
        for peak, side in zip(peaks, shape, strict=True)
    )
    between = down @ fft.fft2(shifted, norm="forward") @ across.swapaxes(1, 2)
    return np.asarray(between.real.max(axis=(1, 2)))


def _signatures(spectra: Spectra) -> Floats:
    low = spectra[:, np.r_[-_FREQUENCIES:_FREQUENCIES], 1 : _FREQUENCIES + 1]
    return _unit(np.abs(low).reshape(len(low), -1))


def _window(side: int) -> Floats:
    """It fades the rim, which a shift cuts off or fills in."""
    inward = np.minimum(np.arange(side), np.arange(side)[::-1]) + 0.5
    return np.asarray(np.minimum(inward / (0.15 * side), 1), np.float32)


def _blurred(images: Floats, width: float) -> Floats:
    down, across = (_gaussian(side, width) for side in images.shape[1:])
    return np.asarray(down @ images @ across)


@cache
def _gaussian(side: int, width: float) -> Floats:
    """A blur as a matrix, which is several times as quick as a filter at these sizes."""
    from scipy.ndimage import gaussian_filter1d

    # The matrix is symmetric.
    return np.asarray(gaussian_filter1d(np.eye(side, dtype=np.float32), width, 0, truncate=3))


def _waves(side: int) -> Spectra:
    """The rows of an inverse Fourier transform that give the shifts within reach."""
    shifts = np.r_[-round(_REACH * side) : round(_REACH * side) + 1]
    return np.asarray(fft.ifft(np.eye(side))[shifts], np.complex64)


def _unit(rows: Floats) -> Floats:
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-12))
