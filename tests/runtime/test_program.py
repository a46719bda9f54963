"""A whole model as a Program: built without torch or numba, and run from raw pixels."""

import subprocess
import sys
from typing import get_args

import numpy as np
import pytest
from bars import bars
from hypothesis import given, settings
from hypothesis import strategies as st

import sightword as sw
from sightword.data.prepare.pixels import as_float, conform, to_unit
from sightword.data.preprocessing import Preprocessing
from sightword.graph.words import WORDS
from sightword.runtime.machine.executable import Executable
from sightword.runtime.machine.preparing import Preparer
from sightword.runtime.machine.structs import READS
from sightword.runtime.program import expressions, operations
from sightword.runtime.program.listing import listing
from sightword.runtime.program.lower import lower_model
from sightword.runtime.program.preparation import preparation
from sightword.runtime.program.records import Compute, Load, Program, Read, Shape, Store
from sightword.runtime.program.words import RECIPES

SIDES = st.tuples(st.integers(1, 90), st.integers(1, 90))
CHANNELS = st.sampled_from([1, 3])
PAGE = """
layer a cell=2 grid=2 light=relative
  seam: edge 0 at 1,0 over top from=0.1 to=0.5
head votes temperature=2
  plain: +1
  sewn: +3 seam
"""
IN_NUMPY = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": np.divide,
    "least": np.minimum,
    "most": np.maximum,
    "absolute": np.abs,
    "root": np.sqrt,
    "exponent": lambda a: np.float32(np.frexp(a)[1] - 1),
    "two_to": lambda a: np.ldexp(np.float32(1), a.astype(int)),
    "if_less": lambda a, b, then, otherwise: np.where(a < b, then, otherwise),
}


def test_a_page_is_lowered_and_listed_without_torch_or_numba():
    script = f"""if True:
        import sys, sightword
        from sightword.data.preprocessing import Preprocessing
        from sightword.runtime.program import layout, listing, lower
        rule = Preprocessing(height=12, width=16)
        program = lower.lower_model(sightword.compile_spec({PAGE!r}), rule, raw=(3, 48, 64))
        assert layout.lay_out(program, layout.ALONE).scratch_bytes < 10_000
        assert not {{"torch", "numba", "llvmlite"}} & sys.modules.keys()
        sys.stdout.buffer.write(listing.listing(program).encode())
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, encoding="utf-8")
    assert done.stdout.splitlines() == [
        "pixels 3×48×64",
        "scale black=0 range=255",
        "resample columns=16",
        "resample rows=12",
        "mix weights=0.299,0.587,0.114",
        "%0 load channel=0",
        "%1 picturemean weights=1",
        "%2 relit %0 %1, border repeated",
        "%3 magnitude %2 spacing=1,1",
        "%4 direction %2 spacing=1,1 bins=6 period=6",
        "%5 binned %4 %3 centre=0 half=3",
        "%6 coarsen %5 factor=2 cell=2",
        "%7 pool %6[1,0] regions=1 of 1×1, summed cell=2",
        "%8 ramp %7 length=1 low=0.1 width=0.4",
        "%9 write %8 columns=0:1",
        "linear 2×1 temperature=2",
    ], done.stderr


def test_every_kind_of_record_can_be_listed():
    text = "layer a rounds=2 grid=2\nx: edge 0 of x light=relative or ink pool=count\nhead ridge"
    model = sw.fit_model(text, bars(30))
    lines = listing(lower_model(model.graph, model.preprocessing, model.head.lowered)).splitlines()
    names = {line.split()[1] for line in lines if line.startswith("%")}
    assert names >= {"mapmean", "advance", "repeat", "peaks", "whole_if_near", "normalise"}


def test_every_word_has_a_recipe():
    assert RECIPES.keys() == WORDS.keys() - {"border"}


@pytest.mark.parametrize("operation", operations.OPERATIONS, ids=str)
def test_another_back_end_gets_the_same_bits_from_the_table(operation):
    assert IN_NUMPY.keys() == {*get_args(expressions.Primitive)}
    random, count = np.random.default_rng(0), len(operation.inputs)
    planes = random.random((READS, 9, 21), np.float32)
    constants = random.uniform(0.2, 1.5, len(operation.constants)).astype(np.float32)
    padded, made = np.pad(planes, ((0, 0), (2, 2), (2, 2))), {}
    for part in expressions.in_order(operation.expression):
        match part:
            case expressions.Number():
                made[part] = np.float32(part.value)
            case expressions.Constant():
                made[part] = constants[part.index]
            case expressions.Cell():
                assert part.index == 0 or not (part.x or part.y)
                made[part] = padded[part.index, 2 + 2 * part.y :, 2 + part.x :][:9, :21]
            case expressions.Applied():
                made[part] = IN_NUMPY[part.primitive](*map(made.get, part.operands))
    reads, spacing = tuple(map(Read, range(count))), (1, 2) if count else (0, 0)
    compute = Compute(operation, 1, reads, tuple(constants.tolist()), spacing)
    code = (*map(Load, range(READS)), compute, Store(0, 1, (Read(READS),)))
    shape = Shape(*planes.shape)
    program = Program(shape, (), shape, 0, code, frozenset(), 0, ((9, 21),))
    found = Executable(program).run(planes[None]).cells.reshape(9, 21)
    assert (found == made[operation.expression]).all()


@settings(max_examples=150)
@given(
    SIDES | st.sampled_from([(900, 4), (3, 700), (480, 640)]),
    SIDES,
    CHANNELS,
    CHANNELS,
    st.sampled_from(["stretch", "crop", "pad"]),
    st.sampled_from([("u1", 0, 255), ("u1", 0, 255), ("u1", 0, 16), ("u2", 0, 255), ("f8", -3, 9)]),
)
def test_pixels_are_prepared_as_a_model_reads_them(raw, size, given_channels, channels, how, kind):
    kind, black, scale = kind
    rule = Preprocessing(
        height=size[0], width=size[1], channels=channels, resize=how, offset=black, scale=scale
    )
    pixels = np.random.default_rng(0).uniform(0, scale, (2, given_channels, *raw)).astype(kind)
    found = Preparer(preparation(Shape(*pixels.shape[1:]), rule))(pixels)
    expected = conform(to_unit(pixels, rule), rule)
    assert found.dtype == expected.dtype
    np.testing.assert_allclose(as_float(found), as_float(expected), rtol=0, atol=2e-7)


@pytest.mark.parametrize("resize", ["stretch", "crop", "pad"])
@pytest.mark.parametrize("head", ["ridge", "logistic", "votes"])
def test_a_whole_program_gives_the_model_s_probabilities(head, resize):
    images, labels = bars(90, noise=100)
    text = f"""layer a grid=2 light=relative
        edge 0 with strongest turn over top power=0.5
        (darkspot > 0.1) over all pool=count
        edge 90 over left
        head {head}"""
    model = sw.fit_model(text, sw.load_data((images, labels), size="10x14", resize=resize))
    for shape in (20, 10, 14, 1), (3, 97, 41, 3), (2, 7, 9, 3):
        pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
        planes = pixels.transpose(0, 3, 1, 2)
        given_head = None if head == "votes" else model.head.lowered
        program = lower_model(model.graph, model.preprocessing, given_head, planes.shape[1:])
        found = Executable(program).run(planes, threads=2)
        assert np.array_equal(found.features, model.transform(pixels))
        np.testing.assert_allclose(found.probabilities, model.predict_proba(pixels), atol=1e-12)


def test_a_linear_head_gives_a_row_the_same_bits_in_any_batch():
    images, labels = bars(90, noise=100)
    model = sw.fit_model("layer a grid=5\nedge all\nhead logistic", (images, labels))
    features, head = model.transform(images), model.head
    together = head.scores(features)
    np.testing.assert_allclose(together, head.scores(features.astype(np.float64)), atol=1e-12)
    assert np.array_equal(np.concatenate([head.scores(row[None]) for row in features]), together)


def test_what_cannot_be_lowered_or_run_is_refused():
    page, rule = sw.compile_spec(PAGE), Preprocessing(height=12, width=16)
    with pytest.raises(sw.ModelError, match="only a page with votes states its head"):
        lower_model(page.with_head("ridge"), rule)
    with pytest.raises(sw.ModelError, match="takes 1 features, but the spec gives 343"):
        lower_model(sw.read_spec("layer1"), rule, lower_model(page, rule).head)
    with pytest.raises(sw.DataError, match=r"grey or RGB pictures, not ones of shape \(4, 9, 9\)"):
        lower_model(page, rule, raw=(4, 9, 9))
    with pytest.raises(sw.DataError, match=r"takes pictures of \(1, 12, 16\), not \(1, 16, 12\)"):
        Executable(lower_model(page, rule)).run(np.zeros((1, 1, 16, 12), np.uint8))


def test_a_page_with_no_sentences_still_has_its_points():
    page = sw.compile_spec("head votes\n  a: +1\n  b: -1")
    program = lower_model(page, Preprocessing(height=4, width=4))
    found = Executable(program).run(np.zeros((2, 1, 4, 4), np.uint8)).probabilities
    np.testing.assert_allclose(found[:, 0], 1 / (1 + np.exp(-2)))
