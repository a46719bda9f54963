import numpy as np
import pytest

import sightword as sw
from sightword.data.prepare import pixels
from sightword.data.prepare.arrays import prepare
from sightword.data.preprocessing import Preprocessing
from sightword.models.raw_frames import shrunk
from sightword.runtime.extract import extract

SPEC = "size=20x30\nlayer a grid=3\nedge 30\npixel\nhead ridge"


def frames(*shape):
    return np.random.default_rng(0).integers(0, 256, (12, *shape), np.uint8)


@pytest.mark.parametrize("shape", [(150, 130), (300, 90, 3)])
def test_frames_like_the_training_arrays_skip_pillow_and_get_its_answer(shape, monkeypatch):
    images, labels = frames(*shape), np.arange(12) % 2
    model, transformer = sw.fit_model(SPEC, (images, labels)), sw.SpecTransformer(SPEC).fit(images)
    expected = extract(model.graph, prepare(images, model.preprocessing))
    monkeypatch.setattr(pixels, "_resize", None)
    assert np.array_equal(model.transform(images), expected)
    assert np.array_equal(transformer.transform(images), expected)
    with pytest.warns(UserWarning, match="blank"):
        model.predict(0 * images[:1])


@pytest.mark.parametrize(
    ("images", "rule"),
    [
        (frames(150, 130), {"row_shape": (130, 150)}),
        (frames(150, 130), {"scale": 100}),
        (frames(150, 130), {"height": 150, "width": 130}),
        (frames(150, 130)[:0], {}),
        (frames(150, 130) / 255, {}),
        (frames(150, 130, 4), {}),
        (frames(3, 150, 130), {}),
    ],
)
def test_other_arrays_are_left_to_the_readers(images, rule):
    fields = {"height": 20, "width": 30, "row_shape": images.shape[1:]} | rule
    assert shrunk(images, Preprocessing(**fields)) is images
