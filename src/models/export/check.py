"""Whether an exported graph, run by onnxruntime, answers as its model does."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ...data.prepare.pixels import as_float, conform, to_unit
from ...errors import ModelError
from ...graph.frozen import changed
from ...runtime.extract import extract
from ..model import Model
from .raw_input import white_of

_PICTURES, _PIXELS = 24, 4_000_000
"""So many are tried, or fewer if they are large."""
_AGREEING = 0.75
"""Rounding may tip a threshold or a count, and so a few pictures may differ."""


def check(file: bytes, model: Model, raw: bool) -> None:
    """The graph's last output is its features: odds near 0 and 1 would hide a difference."""
    import onnxruntime

    rule = changed(model.preprocessing, scale=white_of(model.preprocessing), offset=0.0)
    size = (rule.height * 3 // 2 + 1, rule.width * 2 + 1) if raw else rule.shape[1:]
    pixels = np.rint(rule.scale * _made_up(rule.channels, *size)).astype(np.uint8)
    images = conform(to_unit(pixels, rule), rule)
    name, given = ("pixels", pixels.transpose(0, 2, 3, 1)) if raw else ("images", as_float(images))
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    runner = f"onnxruntime {onnxruntime.__version__}"
    try:
        session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
        runs = [session.run(None, {name: some}) for some in (given[:1], given[1:])]
    except Exception as error:  # Its errors share no other base.
        raise ModelError(f"{runner} cannot run the export, so none is written: {error}") from None
    odds, _, features = map(np.concatenate, zip(*runs, strict=True))
    # Resizing may round a pixel the other way.
    close = np.isclose(features, extract(model.graph, images), 0.01, 0.02 if raw else 0.002)
    own_odds = np.isclose(odds, model.head.probabilities(features), 0, 0.002)
    agreeing = ((~close).sum(axis=1) <= 0.01 * close.shape[1]) & own_odds.all(axis=1)
    if agreeing.mean() < _AGREEING:
        raise ModelError(
            f"under {runner} the export differs from the model on {(~agreeing).sum()} of"
            f" {len(agreeing)} trial pictures, so none is written; try a newer onnxruntime or torch"
        )


def _made_up(channels: int, height: int, width: int) -> NDArray[Any]:
    """Blobs of several sizes in 0..1, some with black ground."""
    random = np.random.default_rng(0)
    count = max(4, min(_PICTURES, _PIXELS // (height * width)))
    noise = random.normal(size=(count, channels, height, width))
    for number, picture in enumerate(noise):
        picture[:] = ndimage.gaussian_filter(picture, 0.6 * 2 ** (number % 4), axes=(1, 2))
    spread = noise.std(axis=(1, 2, 3), keepdims=True) + 1e-9
    return np.asarray((random.uniform(0.2, 0.6, spread.shape) + 0.3 * noise / spread).clip(0, 1))
