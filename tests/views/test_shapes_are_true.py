"""Each kind of `import shapes` answers its own shape, and no other."""

import runpy
from pathlib import Path

import pytest

from sightword.compiler.libraries import offered

TABLE = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/shapes.py"))
SHAPES = TABLE["SHAPES"]


@pytest.fixture(scope="module")
def table():
    return TABLE["answers"](count=12, seed=5)


def test_every_shape_of_the_library_is_probed():
    assert [*SHAPES, "inside", "reached"] == offered("shapes") and len(SHAPES) >= 12


@pytest.mark.parametrize(("index", "kind"), [*enumerate(SHAPES)])
def test_its_weakest_answer_is_twice_its_strongest_to_anything_else(table, index, kind):
    own, others = table[index, :, index], [row[:, index] for row in table]
    del others[index]
    assert own.min() > 0.4
    assert own.min() >= 2 * max(row.max() for row in others)
