"""What a user might take instead of a page that finds: a random forest, or a memory of patches.

Both see the pictures at the magnification that the page's build chose.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from photograph_peers import layers
from PIL import Image
from scipy import ndimage
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestRegressor
from torch.nn import functional

Array = NDArray[Any]
PIXELS, PATCHES, MEMORY = 60_000, 60_000, 3000


def shrunk(picture: Image.Image, magnify: float) -> Array:
    size = [int(side * magnify + 0.5) for side in picture.size]
    return np.asarray(picture.resize(size, Image.Resampling.BILINEAR))


class Forest:
    """scikit-image's features at σ 1 to 16 under 50 trees, as ilastik works."""

    def __init__(self, paths: Sequence[Path], targets: Sequence[Array], magnify: float) -> None:
        """A target is (classes, H, W). A third of the pixels are drawn from where it is not 0."""
        self.magnify, random, rows, wanted = magnify, np.random.default_rng(0), [], []
        marked = sum(bool(target.any()) for target in targets)
        for path, target in zip(paths, targets, strict=True):
            features = self.features(Image.open(path))
            planes = (Image.fromarray(plane.astype(np.float32)) for plane in target)
            own = np.stack([shrunk(plane, magnify).ravel() for plane in planes], axis=1)
            drawn = [random.integers(len(own), size=2 * PIXELS // 3 // len(paths))]
            for plane in (plane for plane in own.T if plane.any()):
                drawn.append(
                    random.choice(np.flatnonzero(plane), PIXELS // 3 // marked // len(own.T))
                )
            rows.append(features.reshape(len(own), -1)[np.concatenate(drawn)])
            wanted.append(own[np.concatenate(drawn)])
        self.trees = RandomForestRegressor(50, max_depth=12, max_features="sqrt", random_state=0)
        self.trees.fit(np.concatenate(rows), np.concatenate(wanted).squeeze())

    def features(self, picture: Image.Image) -> Array:
        pixels = shrunk(picture, self.magnify)
        axis = -1 if pixels.ndim == 3 else None
        return np.asarray(
            multiscale_basic_features(pixels, sigma_min=1, channel_axis=axis, workers=1)
        )

    def maps(self, picture: Image.Image) -> Array:
        """(classes, rows, columns), at its magnification."""
        features = self.features(picture)
        found = self.trees.predict(features.reshape(-1, features.shape[-1]))
        return np.asarray(found.T.reshape(-1, *features.shape[:2]))

    def score(self, picture: Image.Image) -> float:
        return float(ndimage.gaussian_filter(self.maps(picture)[0], 2).max())


class Patches:
    """ResNet-18's second and third layers, and the distance to a coreset, as PatchCore works."""

    def __init__(self, good: Sequence[Path], magnify: float) -> None:
        self.magnify, random = magnify, torch.Generator().manual_seed(0)
        each = (self.patches(Image.open(path)) for path in good)
        some = [
            own[torch.randperm(len(own), generator=random)[: PATCHES // len(good)]] for own in each
        ]
        patches = torch.cat(some)
        points = patches @ torch.randn(patches.shape[1], 64, generator=random)
        squares, chosen = points.square().sum(dim=1), [0]
        distances = torch.full_like(squares, torch.inf)
        while len(chosen) < min(MEMORY, len(points)):
            own = squares - 2 * points @ points[chosen[-1]] + squares[chosen[-1]]
            chosen.append(int((distances := distances.minimum(own)).argmax()))
        self.memory = patches[chosen]

    def patches(self, picture: Image.Image) -> torch.Tensor:
        _, fine, coarse = layers(shrunk(picture.convert("RGB"), self.magnify)[None], 3)
        fine, coarse = (functional.avg_pool2d(each, 3, 1, 1) for each in (fine, coarse))
        coarse = functional.interpolate(coarse, fine.shape[2:], mode="bilinear")
        return torch.cat([fine, coarse], dim=1)[0].flatten(1).T

    def score(self, picture: Image.Image) -> float:
        return float(torch.cdist(self.patches(picture), self.memory).amin(dim=1).max())
