import itertools
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw
from surfaces import surfaces, write_exposures

import sightword as sw
from sightword.data import likeness


def parts_in(split):
    return {Path(path).name.split("-")[0] for path in split.paths}


@pytest.fixture
def exposures(tmp_path):
    return write_exposures(tmp_path, *surfaces(30, side=64), 6)


def test_near_copies_across_the_split_are_named(exposures):
    with pytest.warns(match="of 36 test images checked are near-copies .* --group-alike") as caught:
        sw.load_data(exposures)
    one, other = re.findall(r"(\d+)-\d\.jpg", str(caught[0].message))
    assert one == other


@pytest.mark.filterwarnings("error")
def test_grouping_keeps_each_part_on_one_side_at_any_size(exposures):
    data, small = (sw.load_data(exposures, group_alike=True, size=size) for size in (None, 24))
    assert "30 groups of its 180 images" in data.notes[0]
    assert len(parts_in(data.test)) == 6 and not parts_in(data.train) & parts_in(data.test)
    assert small.test.paths == data.test.paths


def test_plain_shapes_do_not_chain_into_a_few_groups_but_copies_of_a_few_parts_stay_whole(tmp_path):
    images = []
    for radius, angle in itertools.product(range(8, 13), range(-20, 20, 5)):
        picture = Image.new("L", (32, 32), 220)
        ImageDraw.Draw(picture).regular_polygon((16, 16, radius), 3, angle, 40)
        images.append(np.array(picture)[None])
    assert len(set(likeness.groups_of(np.stack(images), np.zeros(40)))) >= 10
    data = sw.load_data(write_exposures(tmp_path, *surfaces(9), 8), group_alike=True)
    assert "9 groups of its 72 images" in data.notes[0]


def test_given_groups_are_joined_with_them():
    images = surfaces(40, side=48)[0][:, None]
    images[1], images[3] = images[0] * 0.8, np.roll(images[2], 1, axis=1)
    groups = likeness.groups_of(images, np.zeros(40), np.r_[0, 1, 1, 3:40])
    assert len(set(groups[:4])) == 1 and len(set(groups)) == 37


@pytest.mark.filterwarnings("error")
def test_one_texture_or_one_product_does_not_set_it_off(fashion_folder):
    images, labels = surfaces(240, side=64)
    random = np.random.default_rng(0)
    product = np.kron(random.integers(40, 200, (8, 8)), np.ones((8, 8))) + (images - 128.0) / 3
    for pixels in (images, product.clip(0, 255).astype(np.uint8)):
        assert likeness.sampled(*[sw.load_data((pixels, labels)).train.images] * 2).copies == 0
    assert len(sw.load_data(fashion_folder, train=5000).train) == 5000


@pytest.mark.parametrize("count", [20, 100])
def test_a_few_training_garments_do_not_set_it_off(fashion_folder, count):
    data = sw.load_data("fashion-mnist")
    assert not likeness.sampled(data.test.images, data.train.images[:count]).copies
