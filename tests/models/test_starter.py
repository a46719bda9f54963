import warnings

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import sightword as sw
from sightword.building.starter import starter_for
from sightword.data.preprocessing import Preprocessing

SIDES = st.integers(1, 40) | st.integers(1, 4096)


@settings(max_examples=25)
@given(SIDES, SIDES, st.sampled_from([1, 3]))
@example(8, 8, 1)
@example(200, 300, 3)
@example(1, 4096, 1)
@example(4096, 4096, 1)
def test_a_starter_is_tidy_and_fits_its_images(height, width, channels):
    text = starter_for(Preprocessing(height=height, width=width, channels=channels))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        graph = sw.compile_spec(text)
    graph.check_size(height, width)
    assert sw.format_spec(text) == text and graph.dimensions < 700
    assert ("redder" in text) == (channels == 3)
    assert text.startswith(f"# A starter spec for {height}×{width} ")


def test_the_starter_reads_digits():
    data = sw.load_data("digits")
    (score,) = sw.score_specs(sw.starter_spec(data), data, split="validation")
    assert score.accuracy > 0.96


@pytest.mark.parametrize("defect", [(-50, -50, -50), (30, -15, -20)], ids=["dark", "rusty"])
def test_the_starter_sees_a_small_defect_wherever_it_falls(tmp_path, defect):
    random = np.random.default_rng(0)
    images = random.normal(0, 6, (200, 48, 72, 3)) + random.uniform(100, 160, (200, 1, 1, 1))
    labels = np.arange(200) % 4 == 0
    for image in np.flatnonzero(labels):
        row, column = random.integers(2, 43), random.integers(2, 67)
        images[image, row : row + 3, column : column + 3] += defect
    np.savez(tmp_path / "plates.npz", images=images.astype(np.uint8), labels=labels)
    spec = sw.starter_spec(tmp_path / "plates.npz")
    assert spec == sw.starter_spec(images)
    (score,) = sw.score_specs(spec, tmp_path / "plates.npz")
    assert score.accuracy >= 0.95
