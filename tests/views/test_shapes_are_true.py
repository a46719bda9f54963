"""Each kind of `import shapes` answers its own shape, and no other."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import sightword as sw
from sightword.compiler.libraries import offered
from sightword.runtime.extract import extract
from sightword.views.probe.stimuli import Stimulus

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


@pytest.mark.parametrize("corners", [3, 4, 24])
def test_no_shape_of_lines_answers_a_solid_patch(corners):
    sides = np.exp(2j * np.pi * np.arange(corners) / corners)[:, None, None, None]
    patch = Stimulus(
        "patch", 360, lambda u, v, r: (u * sides.real + v * sides.imag).max(0) - r, filled=True
    )
    images = np.concatenate(
        [patch.draw(range(0, 90, 13), r / 2, size=(37, 37)) for r in range(7, 16)]
    )
    lines = "\n".join(kind for kind in SHAPES if kind not in ("tip", "blob"))
    graph = sw.compile_spec(f"import shapes\nlayer a grid=1 pool=max normalise=none\n{lines}")
    found = extract(graph, images[:, None]).max(axis=0)
    assert {
        name: value for name, value in zip(lines.split(), found, strict=True) if value > 0.3
    } == {}
