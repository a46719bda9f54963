"""Whether an exported graph, run by onnxruntime, answers as its model does."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ...data.prepare.arrays import flags_of
from ...data.prepare.pixels import as_float, conform, to_unit
from ...errors import ModelError
from ...graph.frozen import changed
from ...runtime.extract import extract
from ..model import Model
from .flags import FLAGS, flags_of_export
from .raw_input import white_of

_PICTURES, _PIXELS = 24, 4_000_000
"""So many are tried, or fewer if they are large."""
AGREEING = 0.75
"""Rounding may tip a threshold or a count, and so a few pictures may differ."""


def check(file: bytes, model: Model, raw: bool, unfamiliar: bool) -> None:
    """The graph's third output is its features: odds near 0 and 1 would hide a difference."""
    rule = changed(model.preprocessing, scale=white_of(model.preprocessing), offset=0.0)
    size = (rule.height * 3 // 2 + 1, rule.width * 2 + 1) if raw else rule.shape[1:]
    count = max(4, min(_PICTURES, _PIXELS // (size[0] * size[1])))
    pixels = np.rint(rule.scale * made_up(rule.channels, *size, count=count)).astype(np.uint8)
    images = conform(to_unit(pixels, rule), rule)
    run, given = session_of(file), pixels.transpose(0, 2, 3, 1) if raw else as_float(images)
    runs = [run(some) for some in (given[:1], given[1:])]
    odds, _, features, flags = map(np.concatenate, zip(*runs, strict=True))
    # Resizing may round a pixel the other way.
    close = np.isclose(features, extract(model.graph, images), 0.01, 0.02 if raw else 0.002)
    own_odds = np.isclose(odds, model.head.probabilities(features), 0, 0.002)
    agreeing = ((~close).sum(axis=1) <= 0.01 * close.shape[1]) & own_odds.all(axis=1)
    wanted = flags_of_export(model, images, flags_of(images, rule), unfamiliar)
    agreeing &= np.take(FLAGS, flags) == wanted
    if agreeing.mean() < AGREEING:
        raise ModelError(
            f"under onnxruntime the export differs from the model on {(~agreeing).sum()} of"
            f" {len(agreeing)} trial pictures, so none is written; try a newer onnxruntime or torch"
        )


def session_of(file: bytes) -> Callable[[NDArray[Any]], list[NDArray[Any]]]:
    """From the graph's input to its outputs."""
    import onnxruntime

    @contextmanager
    def explained() -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Its errors share no other base.
            runner = f"onnxruntime {onnxruntime.__version__}"
            raise ModelError(
                f"{runner} cannot run the export, so none is written: {error}"
            ) from None

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    with explained():
        session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    return explained()(lambda given: session.run(None, {session.get_inputs()[0].name: given}))


def made_up(channels: int, height: int, width: int, count: int) -> NDArray[Any]:
    """Blobs of several sizes in 0..1, some with black ground."""
    random = np.random.default_rng(0)
    noise = random.normal(size=(count, channels, height, width))
    for number, picture in enumerate(noise):
        picture[:] = ndimage.gaussian_filter(picture, 0.6 * 2 ** (number % 4), axes=(1, 2))
    spread = noise.std(axis=(1, 2, 3), keepdims=True) + 1e-9
    return np.asarray((random.uniform(0.2, 0.6, spread.shape) + 0.3 * noise / spread).clip(0, 1))
