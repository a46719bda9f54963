"""What a user might take instead: a frozen ResNet-18, or HOG or LBP with an SVM."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from skimage import feature
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from torch.nn import functional

Array = NDArray[Any]
NETWORK = "timm/resnet18.a1_in1k"
TUNED_ON = 3000


@cache
def weights() -> dict[str, torch.Tensor]:
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    return load_file(hf_hub_download(NETWORK, "model.safetensors"))


def normed(values: torch.Tensor, convolution: str, norm: str, stride: int) -> torch.Tensor:
    kernel = weights()[f"{convolution}.weight"]
    values = functional.conv2d(values, kernel, stride=stride, padding=kernel.shape[-1] // 2)
    keys = "running_mean", "running_var", "weight", "bias"
    return functional.batch_norm(values, *(weights()[f"{norm}.{key}"] for key in keys))


def resnet(pictures: Sequence[Image.Image]) -> Array:
    """The 512 means before its last layer, at its own 224 pixels; tiny pictures at 128."""
    side = 224 if pictures[0].width > 64 else 128
    pixels = [
        each.convert("RGB").resize((side, side), Image.Resampling.BICUBIC) for each in pictures
    ]
    return layers(np.stack(pixels), 4)[-1].mean(dim=(2, 3)).numpy()


def layers(pixels: Array, count: int) -> list[torch.Tensor]:
    """The maps after each of its first layers, for (N, H, W, 3) bytes."""
    values, found = (pixels / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225), []
    values = torch.from_numpy(values).float().permute(0, 3, 1, 2)
    values = functional.max_pool2d(normed(values, "conv1", "bn1", 2).relu(), 3, 2, 1)
    for layer in range(1, count + 1):
        for block in (0, 1):
            name, stride = f"layer{layer}.{block}", 2 if layer > 1 and block == 0 else 1
            inner = normed(values, f"{name}.conv1", f"{name}.bn1", stride).relu()
            if stride == 2:
                values = normed(values, f"{name}.downsample.0", f"{name}.downsample.1", 2)
            values = (values + normed(inner, f"{name}.conv2", f"{name}.bn2", 1)).relu()
        found.append(values)
    return found


def grey(picture: Image.Image) -> Array:
    side = min(picture.width, 128)
    return np.asarray(picture.convert("L").resize((side, side), Image.Resampling.BILINEAR))


def hog(pictures: Sequence[Image.Image]) -> Array:
    """Nine orientations in 8×8 cells, and blocks of 2×2."""
    return np.stack([feature.hog(g, 9, (len(g) // 8,) * 2, (2, 2)) for g in map(grey, pictures)])


def lbp(pictures: Sequence[Image.Image]) -> Array:
    """The roots of the counts of uniform patterns at radius 1, 2 and 3."""

    def counts(pixels: Array, radius: int) -> Array:
        codes = feature.local_binary_pattern(pixels, 8 * radius, radius, "uniform")
        return np.bincount(codes.astype(int).ravel(), minlength=8 * radius + 2)

    return np.sqrt([np.concatenate([counts(g, r) for r in (1, 2, 3)]) for g in map(grey, pictures)])


PEERS: dict[str, Callable[[Sequence[Image.Image]], Array]] = {
    "ResNet-18": resnet,
    "HOG": hog,
    "LBP": lbp,
}


def described(peer: str, paths: Sequence[str]) -> Array:
    runs = (paths[start : start + 32] for start in range(0, len(paths), 32))
    return np.concatenate([PEERS[peer]([Image.open(path) for path in run]) for run in runs])


def answers(peer: str, train: Array, labels: Array, test: Array) -> Array:
    """With balanced classes, and C chosen by cross-validation. Of many images the SVM is linear."""
    options: dict[str, Any] = {"class_weight": "balanced"}
    if peer == "ResNet-18":
        head, costs = LogisticRegression(max_iter=1000, **options), [0.001, 0.01, 0.1, 1]
    elif len(train) > 10_000:
        head, costs = LinearSVC(**options), [0.0001, 0.001, 0.01]
    else:
        head, costs = SVC(**options), [1, 10, 100]
    model, key = make_pipeline(StandardScaler(), head), f"{type(head).__name__.lower()}__C"
    some = np.random.default_rng(0).permutation(len(train))[:TUNED_ON]
    search = GridSearchCV(model, {key: costs}, scoring="balanced_accuracy", cv=3, refit=False)
    best = search.fit(train[some], labels[some]).best_params_
    return model.set_params(**best).fit(train, labels).predict(test)
