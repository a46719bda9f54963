import json
import typing

import numpy as np
import onnxruntime
import pytest
from bars import bars, write_npz

import sightword as sw
from sightword.graph import settings
from sightword.graph.heads import HEADS
from sightword.graph.words import WORDS
from sightword.models.export import onnx as export

VALUES = {None: "", "orientation": " 30", "direction": " 210", "level": " 25"}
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


def run(model, images, path):
    sw.export_onnx(model, path)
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
    model = sw.fit_model(EVERYTHING, tmp_path / "a.npz")
    images[-1] = 0
    run(model, images, tmp_path / "a.onnx")
    assert str(root).encode() not in (tmp_path / "a.onnx").read_bytes()


def test_without_the_extra_the_message_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setattr(export, "find_spec", lambda name: None)
    with pytest.raises(sw.ModelError, match=r"pip install 'sightword\[onnx\]'"):
        sw.export_onnx("unused", tmp_path / "a.onnx")
