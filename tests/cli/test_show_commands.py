import json

import numpy as np
import pytest
from bars import SPEC, bars, write_npz, write_pictures
from PIL import Image

import sightword as sw


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.sight").write_text("layer a grid=2\nedge 0\nboth: edge 0 and edge 90\n")
    sw.fit_model(SPEC, write_npz(tmp_path / "bars.npz")).save("bars.model")
    Image.fromarray(bars(3, seed=1)[0][2]).save("bar.png")
    np.save("three.npy", bars(3, seed=1)[0])


def test_show_draws_what_python_draws(cli, tmp_path):
    data, image = sw.load_data("bars.npz"), bars(3, seed=1)[0][2]
    for arguments, picture in [
        ("a.sight bar.png", sw.show_maps("a.sight", image)),
        ("a.sight three.npy --index 2 --terms", sw.show_sentence("a.sight", image)),
        ("a.sight --data bars.npz --sentence both --index 1", None),
        ("a.sight --data bars.npz --patches 2", sw.show_patches("a.sight", data, count=2)),
    ]:
        picture = picture or sw.show_sentence("a.sight", data.test.images[1], "both")
        result = cli("show", *arguments.split(), "-o", "out.png")
        assert (result.code, result.out) == (0, ""), result.err
        assert (tmp_path / "out.png").read_bytes() == picture.to_bytes()


def test_a_picture_can_be_resized_without_a_data_set(cli, tmp_path):
    assert cli("show", "a.sight", "bar.png", "--size", "6x8", "-o", "out.svg").code == 0
    assert "image, 6×8" in (tmp_path / "out.svg").read_text()


def test_explain_prints_sentences_and_draws(cli, tmp_path):
    result = cli("explain", "bars.model", "bar.png", "-o", "why.png")
    assert result.out == f"{sw.explain('bars.model', 'bar.png')}\n"
    assert result.out.startswith("upright (")
    assert "an upright edge: stronger than usual in the " in result.out
    assert "with --data, the training images nearest" in result.err
    assert Image.open(tmp_path / "why.png").width > 500


def test_explain_fits_a_spec_and_prints_json(cli):
    options = "--data bars.npz --index 2 --head ridge --against flat --top 1 --json"
    result = cli("explain", "a.sight", *options.split())
    found = json.loads(result.out)
    assert (found["predicted"], found["rival"], found["method"]) == ("upright", "flat", "linear")
    assert (len(found["reasons"]), len(found["neighbours"])) == (1, 5)
    assert "test image 2 of bars.npz, labelled upright" in result.err


def test_an_index_names_the_same_image_for_a_spec_and_for_its_model(cli, tmp_path):
    sw.fit_model(SPEC, write_pictures(tmp_path / "pictures")).save("own.model")
    name = sw.load_data("pictures").test.paths[4]
    for subject in ("a.sight", "own.model"):
        assert (
            f"{name}, labelled" in cli("explain", subject, "--data", "pictures", "--index", 4).err
        )


def test_class_names_cannot_drive_the_terminal(cli):
    images, labels = bars(30)
    sw.SpecClassifier(SPEC).fit(images, np.char.add("x\x1b[2J", labels)).model_.save("odd.model")
    result = cli("explain", "odd.model", "bar.png")
    assert result.out.startswith("x\\x1b[2Jupright")
    assert "\x1b" not in result.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("show a.sight -o o.png", "give an IMAGE, or --data"),
        ("show a.sight bar.png -o o.txt", "must end in .png, .svg or .pdf"),
        ("show a.sight bar.png -o bar.png", "bar.png is an input"),
        ("show a.sight gone.png -o o.png", "gone.png"),
        ("show gone.sight bar.png -o o.png", "no such file or bundled spec"),
        ("show a.sight three.npy -o o.png", "holds several images; choose one with --index"),
        ("show a.sight three.npy --index 3 -o o.png", "three.npy has 3 images"),
        ("show a.sight --data bars.npz --index 30 -o o.png", "no test image 30: bars.npz has 30"),
        ("show a.sight bar.png --patches 3 -o o.png", "--patches looks through --data"),
        ("show a.sight bar.png --terms --layer a -o o.png", "--terms or --layer, not both"),
        ("show bars.model bar.png --size 9 -o o.png", "a model remembers its image size"),
        ("explain a.sight bar.png", "a.sight is a spec; give a saved model, or --data"),
        ("explain bars.model bar.png --head ridge", "fitted already; leave out --head"),
    ],
)
def test_mistakes_exit_with_2(cli, tmp_path, arguments, message):
    result = cli(*arguments.split())
    assert (result.code, result.out) == (2, "")
    assert message in result.err
    assert not (tmp_path / "o.png").exists()
