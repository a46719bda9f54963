"""What the channels of the training images are: grey, colour, opacity, or measurements."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

_WHITES = (1, 255, 65535)
_SOLID, _COVERED = 0.2, 0.1
"""The shares, of what shows and of the whole picture, that opacity makes fully opaque."""


class ChannelSurvey:
    """A file may say that its channels are measured. In an array, more than four always are."""

    def __init__(self) -> None:
        self.colour = False
        self._measured, self._doubtful = Counter[int](), Counter[int]()
        self._white = Counter[int]()
        self._pixels = self._showing = 0
        self._highest, self._has_detail, self._hides_detail = 0.0, False, False

    def add(self, images: NDArray[Any], measured: bool = False) -> None:
        count = images.shape[1]
        if count >= 3 and not self.colour:
            self.colour = bool((images[:, :2] != images[:, 1:3]).any())
        if measured or count > 4:
            self._measured[count] += len(images)
        elif count in (2, 4):
            self.add_doubtful(images[:, :-1], images[:, -1:])

    def add_doubtful(self, shown: NDArray[Any], last: NDArray[Any]) -> None:
        """Images with a last channel that could be their opacity, or one more measurement."""
        self._doubtful[shown.shape[1] + 1] += len(shown)
        self._highest = max(self._highest, float(shown.max()), float(last.max()))
        self._white.update({white: np.count_nonzero(last == white) for white in _WHITES})
        self._pixels, self._showing = self._pixels + last.size, self._showing + (last > 0).sum()
        hidden = (last[..., 1:] == 0) & (last[..., :-1] == 0)
        self._has_detail |= bool(np.ptp(shown.astype(np.float32), axis=(2, 3)).any())
        self._hides_detail |= bool((hidden & (shown[..., 1:] != shown[..., :-1])).any())

    def measured(self, images: int) -> int:
        """How many measured channels these so many images have; 0 if they are grey or colour."""
        if self._measured:
            return self._measured.most_common(1)[0][0]
        count = next((count for count, seen in self._doubtful.items() if seen == images), 0)
        return count if count and not self._is_opacity() else 0

    @property
    def has_doubtful(self) -> bool:
        return bool(self._doubtful)

    def _is_opacity(self) -> bool:
        """Opacity is exactly full over much of what it shows. A measurement seldom is."""
        if not self._has_detail:  # Strokes of one colour, on a clear ground.
            return True
        opaque = self._white[next((white for white in _WHITES if white >= self._highest), 0)]
        is_solid = opaque >= max(1, _SOLID * self._showing)
        return is_solid and (opaque >= _COVERED * self._pixels or not self._hides_detail)
