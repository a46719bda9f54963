import json
import re
import typing

import cv2
import hypothesis
import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from bars import bars, write_npz
from hypothesis import strategies as st
from scipy import ndimage

import sightword as sw
from sightword.data.prepare.pixels import as_float, conform, to_unit
from sightword.data.preprocessing import Preprocessing
from sightword.graph import settings
from sightword.graph.heads import HEADS
from sightword.graph.words import WORDS
from sightword.models import familiar
from sightword.models.export import onnx as export
from sightword.models.export import raw_input

SIDES = st.tuples(st.integers(2, 90), st.integers(2, 90))
VALUES = {None: "", "orientation": " 30", "direction": " 210", "level": " 25", "channel": " 0"}
EVERY_WORD = "\n".join(name + VALUES[word.domain] for name, word in WORDS.items())
EVERYTHING = f"""
import shapes
layer words grid=2
{EVERY_WORD}
edge 0
edge 90
edge 60 scale=2 gamma=0.5 contrast=1

layer shapes cell=2 grid=2 normalise=detector
{"".join(f"junction 0 90 pool={kind}{chr(10)}" for kind in typing.get_args(settings.PoolKind))}
hem: edge 90 and (edge 0 or corner) at 0,-1 unless edge 90 at 0,1
bend 30 and=geomean overlap=0.5 power=0.5
continuation 0 and=product pyramid=2 crop=1 power=0.7
junction 30 60 in top

layer parts cell=4 grid=1 normalise=none
hem or hem at 1,0

layer forms cell=1 grid=2 normalise=none rounds=9
grown: ink and (border or grown with slack 1) light=relative
not 2 of (edge 0 of texture, grown somewhere above, pixel > 0.3)

layer turns grid=2 orientations=2
(edge 0 and corner at 1,0) with mirror with weakest turn
inside (pixel > 0.3)
head ridge
"""
RECENT_TORCH = torch.__version__ >= (2, 13)
WITHOUT_LOOPS = re.sub(r".*(pool=count|inside).*| rounds=9|or grown with slack 1", "", EVERYTHING)


def run(model, images, path):
    sw.export_onnx(model, path, unfamiliar=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    feed = np.float32(images / 255)
    odds, labels = session.run(["probabilities", "label"], {"images": feed})
    metadata = session.get_modelmeta().custom_metadata_map
    assert (
        np.array(json.loads(metadata["classes"]))[labels].tolist() == model.predict(images).tolist()
    )
    np.testing.assert_allclose(odds, model.predict_proba(images), atol=1e-3)
    np.testing.assert_allclose(session.run(None, {"images": feed[:1]})[0], odds[:1], atol=1e-5)
    return metadata


# Tracing takes seconds, so ridge is left to the next test and prototypes to the command's.
@pytest.mark.parametrize(
    "head", [*sorted({*HEADS} - {"ridge", "prototypes"}), "kernel similarity=yat"]
)
def test_every_head_predicts_the_same_under_onnxruntime(head, tmp_path):
    sentences = "pixel over r1\npixel over c1" if head == "votes" else "pixel"
    spec = f"layer raw grid=4\n{sentences}\nhead {head}"
    model = sw.fit_model(spec, write_npz(tmp_path / "a.npz", noise=150))
    metadata = run(model, bars(41, seed=2, noise=150)[0][:, None], tmp_path / "a.onnx")
    assert sw.compile_spec(metadata["spec"]) == model.graph


@pytest.mark.filterwarnings("ignore:1 image is blank")
def test_every_word_and_pooling_predicts_the_same_under_onnxruntime(tmp_path, root):
    rng = np.random.default_rng(0)
    images = rng.integers(0, 256, (90, 3, 13, 15), np.uint8)
    # Flat ground and exactly upright or level edges are where an arctangent can differ.
    images[::2] = np.kron(images[::2, :, :3, :3] > 128, np.full((5, 5), 255))[:, :, :13]
    np.savez(tmp_path / "a.npz", images=images[:60], labels=np.arange(60) % 3)
    model = sw.fit_model(EVERYTHING if RECENT_TORCH else WITHOUT_LOOPS, tmp_path / "a.npz")
    images[-1] = 0
    run(model, images, tmp_path / "a.onnx")
    assert str(root).encode() not in (tmp_path / "a.onnx").read_bytes()


@pytest.mark.skipif(not RECENT_TORCH, reason="this torch cannot export a loop")
def test_counts_agree_even_over_a_turned_loop(tmp_path):
    noise = np.random.default_rng(0).normal(size=(40, 1, 32, 32))
    images = (ndimage.gaussian_filter(noise, (0, 0, 1.5, 1.5)) * 25 + 128).astype(np.uint8)
    spec = """
        import shapes
        layer a grid=1 pool=count normalise=none orientations=2
        edge 0
        reached (edge 0 > 0.05) (edge 0 or edge 90 > 0.02)
        (reached (edge 0) (edge 90)) with strongest turn
        head ridge"""
    model = sw.fit_model(spec, (images, np.arange(40) % 2))
    assert model.transform(images).std(axis=0).all()
    run(model, images, tmp_path / "a.onnx")


def test_without_the_extra_the_message_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setattr(export, "find_spec", lambda name: None)
    with pytest.raises(sw.ModelError, match=r"pip install .*\[onnx\]"):
        sw.export_onnx("unused", tmp_path / "a.onnx")


def test_partial_cells_agree_and_a_linear_model_runs_in_opencv(tmp_path, monkeypatch):
    watch = familiar._watch
    monkeypatch.setattr(familiar, "_watch", lambda _, *more: watch(8, *more))  # Of one scale.
    data = sw.load_data("digits", size=18)
    spec = """
        light=relative
        layer a cell=4 grid=2
        edge all
        brightline 30 scale 2 contrast 2
        layer b cell=4 grid=1 pool=max
        texture
        layer c cell=4 grid=2
        edge 0
        border
        head ridge"""
    model, path = sw.fit_model(spec, data), tmp_path / "a.onnx"
    sw.export_onnx(model, path)
    images, odds = np.asarray(data.test.images), model.predict_proba(data.test)
    session = onnxruntime.InferenceSession(path)
    np.testing.assert_allclose(session.run(None, {"images": images})[0], odds, atol=1e-3)
    assert session.get_inputs()[0].shape == ["batch", 1, 18, 18]
    noise, names = (
        np.random.default_rng(0).random((1, 1, 18, 18), np.float32),
        json.loads(session.get_modelmeta().custom_metadata_map["flags"]),
    )
    odd = np.concatenate([noise * 0, noise * 0 + 0.4, images[:1] / 20, images[:1] * 255, noise])
    flags = [names[n] for n in session.run(["flag"], {"images": np.concatenate([odd, images])})[0]]
    assert flags[:5] == ["blank", "blank", "too dark", "out of range", "unfamiliar"]
    assert (
        np.mean((np.array(flags[5:]) == "") == (np.array(model.unfamiliar(data.test)) == "")) > 0.99
    )
    graph = onnx.shape_inference.infer_shapes(onnx.load(path)).graph
    assert onnx.TensorProto.DOUBLE not in {v.type.tensor_type.elem_type for v in graph.value_info}
    if not RECENT_TORCH:
        return
    net = cv2.dnn.readNetFromONNX(str(path))
    for image, own in zip(images[:20], odds, strict=False):
        net.setInput(image[None])
        np.testing.assert_allclose(net.forward("probabilities")[0], own, atol=1e-3)
    for image, flag in zip([*odd, images[0]], flags, strict=False):
        net.setInput(image[None])
        assert names[int(net.forward("flag").item())] == flag


@pytest.mark.parametrize(("resize", "colour"), [("stretch", 1), ("crop", 3), ("pad", 1)])
def test_a_raw_export_takes_bytes_of_any_size(resize, colour, tmp_path):
    images, labels = bars(60, noise=100)
    images = np.stack([images, images // 2, images // 3][:colour], axis=-1)
    data = sw.load_data((images, labels), size="10x14", resize=resize)
    model = sw.fit_model("layer a grid=3 normalise=none\npixel\nredder\nhead logistic", data)
    sw.export_onnx(model, tmp_path / "a.onnx", raw=True, unfamiliar=False)
    session = onnxruntime.InferenceSession(tmp_path / "a.onnx")
    assert session.get_inputs()[0].shape == ["batch", "height", "width", "channels"]
    assert session.get_modelmeta().custom_metadata_map["sightword_export_version"] == "3"
    random = np.random.default_rng(0)
    for shape in (1, 10, 14, 1), (3, 97, 41, 3), (2, 7, 9, 3), (2, 200, 333, 1):
        pixels = random.integers(0, 256, shape, np.uint8)
        odds, _, _ = session.run(None, {"pixels": pixels})
        np.testing.assert_allclose(odds, model.predict_proba(pixels), atol=0.01)


@hypothesis.settings(max_examples=60)
@hypothesis.given(
    SIDES, SIDES, st.sampled_from(["stretch", "crop", "pad"]), st.sampled_from([255, 16])
)
def test_a_raw_export_resizes_as_the_model_does(given_size, size, resize, white):
    rule = Preprocessing(height=size[0], width=size[1], resize=resize, scale=white)
    pixels = np.random.default_rng(0).integers(1, white, (2, *given_size, 3), np.uint8)
    found = raw_input.prepared(torch.from_numpy(pixels), rule, rule.shape[1:]).numpy()
    apart = np.abs(found - as_float(conform(to_unit(pixels.transpose(0, 3, 1, 2), rule), rule)))
    assert apart.max() < 2.1 / 255 and apart.mean() < 0.3 / 255


def test_an_export_that_disagrees_is_not_written(monkeypatch, tmp_path):
    model = sw.fit_model("layer a grid=2 normalise=none\npixel\nhead ridge", bars(30))
    monkeypatch.setattr(export, "Network", lambda graph, **_: lambda x: sw.Network(graph)(x * 0.9))
    with pytest.raises(sw.ModelError, match="differs from the model on 24 of 24"):
        sw.export_onnx(model, tmp_path / "a.onnx", unfamiliar=False)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("version", [1, 2, 3])
def test_stored_exports_still_answer_as_their_model(version, root):
    model, pixels = sw.load_model(root / "tests/samples/bars-v1.model"), bars(9, seed=3)[0]
    session = onnxruntime.InferenceSession(root / f"tests/samples/bars-v{version}.onnx")
    feed = [{"images": np.float32(pixels[:, None] / 255)}, {"pixels": pixels[..., None]}]
    (odds,) = session.run(["probabilities"], feed[version > 1])
    np.testing.assert_allclose(odds, model.predict_proba(pixels), atol=1e-3)
