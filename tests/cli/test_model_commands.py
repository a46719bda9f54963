import io
import json
import os
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from bars import SPEC, bars, write_npz, write_pictures
from PIL import Image

import sightword as sw
from sightword.data import batches as inputs
from sightword.models.export.features import Rows, write_features


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return sw.fit_model(SPEC, write_npz(tmp_path_factory.mktemp("bars") / "a.npz"))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, model):
    monkeypatch.chdir(tmp_path)
    Path("bars.sight").write_text(SPEC)
    write_pictures(Path("new"), 3, seed=2)
    model.save("a.model")


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(inputs, "rows_per_block", lambda values: 2)


def test_fit_reports_what_score_does_and_the_model_needs_no_spec(cli):
    write_pictures(Path("all"), 45)
    fitted = cli("fit", "bars.sight", "--data", "all", "-o", "b.model")
    (spec,) = json.loads(cli("score", "bars.sight", "--data", "all", "--json").out)
    Path("bars.sight").unlink()
    (saved,) = json.loads(cli("score", "b.model", "--data", "all", "--json").out)
    assert saved | {"spec": ""} == spec | {"spec": ""}
    assert fitted.out.startswith(
        "b.model: 3 classes, 12×12 grey images, 24 dimensions, head prototypes,"
        f" fitted on 36 images\naccuracy {100 * spec['accuracy']:.2f}% on 9 test images"
    )


def test_fit_all_uses_the_test_images_and_claims_no_accuracy(cli):
    data = write_npz("a.npz")
    result = cli("fit", "layer1", "--data", data, "-o", "b.model", "--all", "--head", "ridge")
    assert result.out.endswith("head ridge, fitted on 90 images\n")


def test_predict_prints_a_table(cli, model):
    sure = model.predict_proba("new").max(axis=1)
    assert cli("predict", "a.model", "new").out.splitlines() == [
        "source             prediction  confidence  flag",
        f"new/flat/0.png     flat             {sure[0]:.3f}",
        f"new/slanted/1.png  slanted          {sure[1]:.3f}",
        f"new/upright/2.png  upright          {sure[2]:.3f}",
    ]


@pytest.mark.usefixtures("small_batches")
def test_csv_and_json_agree_with_python_across_batches(cli, model):
    images, names = bars(5, seed=3)
    np.save("x.npy", images)
    rows = json.loads(cli("predict", "a.model", "x.npy", "--json", "--probabilities").out)
    assert [(r["source"], r["prediction"], r["flag"]) for r in rows] == [
        (f"x.npy[{row}]", name, None) for row, name in enumerate(names)
    ]
    odds = model.predict_proba(images)
    np.testing.assert_allclose([list(r["probabilities"].values()) for r in rows], odds, atol=1e-6)
    text = cli("predict", "a.model", "x.npy", "--csv", "--probabilities").out
    table = pd.read_csv(io.StringIO(text))
    np.testing.assert_allclose(table["confidence"], odds.max(axis=1), atol=1e-5)
    np.testing.assert_allclose(table["p(slanted)"], odds[:, 1], atol=1e-5)
    assert cli("predict", "a.model", "x.npy", "--probabilities", "-o", "out.CSV").out == ""
    assert Path("out.CSV").read_text() == text


def test_blank_and_wrongly_scaled_images_are_flagged(cli):
    image = bars(1)[0][0] * 1.0
    np.save("x.npy", [image, image * 0, image / 255, image * 255])
    result = cli("predict", "a.model", "x.npy", "--json")
    assert [r["flag"] for r in json.loads(result.out)] == [
        None,
        "blank",
        "too dark",
        "out of range",
    ]
    assert "may be wrongly scaled: the model takes pixels from 0 to 255" in result.err
    rescaled = json.loads(cli("predict", "a.model", "x.npy", "--json", "--scale", 1).out)[2]
    assert (rescaled["flag"], rescaled["prediction"]) == (None, "flat")


@pytest.mark.usefixtures("small_batches")
def test_unreadable_pictures_stop_the_run_or_are_skipped_and_listed(cli):
    Path("new/upright/1.png").write_text("not a picture")
    Path("out.csv").write_text("earlier")
    stopped = cli("predict", "a.model", "new", "-o", "out.csv")
    assert (stopped.code, Path("out.csv").read_text()) == (2, "earlier")
    assert "new/upright/1.png" in stopped.err
    skipped = cli("predict", "a.model", "new", "gone.png", "-o", "out.csv", "--skip-unreadable")
    table = pd.read_csv("out.csv")
    assert [Path(path).parent.name for path in table["source"]] == table["prediction"].tolist()
    assert len(table) == 3
    for said in ("skipped new/upright/1.png: ", "skipped gone.png: ", "skipped 2 unreadable"):
        assert said in skipped.err
    assert not list(Path().glob(".partial*"))


def test_names_stay_text(cli, model):
    images, names = bars(9, seed=3)
    model.forget("flat").learn("=1+1", images[names == "flat"]).save("b.model")
    name = '@a,"b"\n[red]\udce9.png'
    Image.fromarray(images[0]).save(name)
    row = pd.read_csv(io.StringIO(cli("predict", "b.model", name, "--csv").out)).iloc[0]
    assert (row["source"], row["prediction"]) == ('\'@a,"b"\n[red]\\udce9.png', "'=1+1")
    assert '@a,"b"\\n[red]\\udce9.png  =1+1' in cli("predict", "b.model", name).out


def test_a_closed_pipe_ends_quietly():
    np.save("x.npy", bars(9000)[0])
    command = [sys.executable, "-m", "sightword", "predict", "a.model", "x.npy"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"source")
        process.stdout.close()
        assert all(b"unfamiliar" in line for line in process.stderr)
    assert process.returncode == 1


@pytest.mark.usefixtures("small_batches")
def test_transform_writes_every_image_with_its_name_label_and_part(cli, model):
    write_npz("a.npz", 7, 3)
    (x, y), (u, v) = bars(7), bars(3, seed=1)
    for output in ("f.npz", "f.csv"):
        assert (
            cli("transform", "bars.sight", "--data", "a.npz", "--train", 5, "-o", output).code == 0
        )
    with np.load("f.npz") as found:
        np.testing.assert_allclose(found["features"], model.transform([*x[:5], *u]), atol=1e-6)
        assert found["names"].tolist() == [column.name for column in model.graph.columns]
        assert found["labels"].tolist() == [*y[:5], *v]
        assert found["parts"].tolist() == ["train"] * 5 + ["test"] * 3
        table = pd.read_csv("f.csv")
        assert list(table.columns) == ["source", "label", "part", *found["names"]]
        assert table["source"].tolist() == found["sources"].tolist()
        np.testing.assert_array_equal(table.iloc[:, 3:].to_numpy("float32"), found["features"])


def test_transform_needs_no_labels_and_a_model_brings_its_size(cli):
    Path("loose").mkdir()
    Image.fromarray(bars(1, side=24)[0][0]).save("loose/é.png")
    Path("loose/bad.png").touch()
    for spec in ("bars.sight", "a.model"):
        result = cli("transform", spec, "--data", "loose", "-o", "f.npz", "--skip-unreadable")
        assert "no labels are written" in result.err
    with np.load("f.npz") as found:
        assert sorted(found) == ["features", "names", "sources"]
        assert found["sources"].tolist() == ["loose/é.png"]
        expected = sw.load_model("a.model").transform("loose/é.png")
        np.testing.assert_array_equal(found["features"], expected)


def test_writing_features_takes_memory_for_one_batch():
    rows = Rows(np.ones((1000, 100), np.float32), *[["some text"] * 1000] * 3)
    tracemalloc.start()
    count = write_features(Path("f.npz"), ["name"] * 100, [rows] * 50)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (count, np.load("f.npz")["features"].shape) == (50_000, (50_000, 100))
    assert peak < Path("f.npz").stat().st_size / 5


def test_forget_then_learn_in_place(cli):
    write_pictures(Path("more"), 15, seed=5)
    assert cli("forget", "a.model", "slanted", "-o", "a.model").code == 0
    assert sw.load_model("a.model").classes == ("flat", "upright")
    result = cli("learn", "a.model", "leaning", "more/slanted", "-o", "a.model")
    assert result.err == "wrote a.model: learnt 'leaning' from 5 images; 3 classes\n"
    assert sw.load_model("a.model").predict("new").tolist() == ["flat", "leaning", "upright"]


def test_export_writes_a_file_that_onnxruntime_runs(cli, model):
    result = cli("export", "a.model", "-o", "a.onnx", "--no-unfamiliar")
    assert (result.out, result.err) == (
        "",
        "wrote a.onnx; under onnxruntime it agrees with the model\n",
    )
    images = bars(7, seed=3)[0][:, None]
    session = onnxruntime.InferenceSession("a.onnx", providers=["CPUExecutionProvider"])
    odds, _, _ = session.run(None, {"images": images / np.float32(255)})
    np.testing.assert_allclose(odds, model.predict_proba(images), atol=1e-4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit bars.sight --data new -o bars.sight", "bars.sight is an input"),
        ("fit bars.sight --data new -o no/b.model", "there is no folder no"),
        ("fit bars.sight --data missing -o b.model", "no such file, folder or data set"),
        ("fit a.model --data new -o b.model", "a.model is a fitted model, not a spec"),
        ("predict bars.sight new", "bars.sight is a spec, not a model"),
        ("predict b.model new", "b.model: No such file"),
        ("predict a.model gone.png --skip-unreadable", "none of the pictures can be read"),
        ("predict a.model new --csv --json", "not both"),
        ("transform bars.sight --data new -o f.txt", "features go in a .npz or .csv file"),
        ("transform pixels --data new -o f.npz", "needs at least 28×28"),
        ("transform a.model --data new --size 20 -o f.npz", "a model remembers its image size"),
        ("forget a.model round -o a.model", "there is no class 'round'"),
        ("export a.model -o a.model", "a.model is an input"),
    ],
)
def test_mistakes_exit_with_2_and_change_no_file(cli, arguments, message):
    before = {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}
    result = cli(*arguments.split())
    assert (result.code, result.out) == (2, "")
    assert message in result.err
    assert {path: path.read_bytes() for path in Path().iterdir() if path.is_file()} == before


def test_bash_completes_commands_and_options(need):
    need(shutil.which("bash"), "bash is not installed")
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    script = """
        eval "$(_SIGHTWORD_COMPLETE=source_bash sightword)"
        COMP_WORDS=(sightword pred); COMP_CWORD=1; _sightword_completion sightword
        echo "${COMPREPLY[@]}"
        COMP_WORDS=(sightword score --fol); COMP_CWORD=2; _sightword_completion sightword
        echo "${COMPREPLY[@]}"
    """
    result = subprocess.run(
        ["bash", "-c", script], capture_output=True, text=True, env=os.environ | path
    )
    assert result.stdout.split() == ["predict", "--folds"]
