import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from paths import PATHS, both_paths

import sightword as sw
from sightword.runtime.extract import extract

IMAGES = np.random.default_rng(0).random((5, 1, 41, 70), np.float32)
STRETCH = st.lists(st.integers(0, 4), min_size=2, max_size=2).map(sorted)


@given(
    STRETCH,
    STRETCH,
    st.sampled_from(["mean", "max", "smooth"]),
    st.sampled_from(["", "crop=1 overlap=0.5"]),
    st.sampled_from(PATHS),
)
def test_a_rectangle_is_its_regions_pooled_again(rows, columns, pool, more, path):
    layer = f"layer a cell=2 grid=5 normalise=none pool={pool} {more}\nedge 30"
    regions = extract(sw.compile_spec(layer), IMAGES).reshape(-1, 5, 5)
    inside = regions[:, rows[0] : rows[1] + 1, columns[0] : columns[1] + 1]
    expected = np.sqrt(inside.max((1, 2)) if pool == "max" else inside.mean((1, 2)))
    over = "over r{}-{}c{}-{} power=0.5".format(*rows, *columns)
    found = path(sw.compile_spec(f"{layer} {over}"), IMAGES)
    np.testing.assert_allclose(found[:, 0], expected, atol=1e-5)


@both_paths
def test_from_and_to_put_a_value_between_0_and_1(path):
    images = np.float32([0.1, 0.3, 0.45, 0.9])[:, None, None, None] * np.ones((7, 7), np.float32)
    graph = sw.compile_spec("pixel over top from=0.2 to=0.7\npixel over r6\nhead votes")
    expected = [[0, 0.1], [0.2, 0.3], [0.5, 0.45], [1, 0.9]]
    np.testing.assert_allclose(path(graph, images), expected, atol=1e-6)
