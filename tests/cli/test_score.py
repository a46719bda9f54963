import json
import re
from pathlib import Path

import pytest
from bars import SPEC, write_npz, write_pictures

import sightword as sw
from sightword.cli.options import class_weight_of


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine").mkdir()
    Path("mine/blind.sight").write_text("layer raw grid=1 normalise=none\npixel\nhead centroid")
    Path("mine/edges [b].sight").write_text(SPEC)
    write_npz("bars.npz")


def cells(line):
    return re.split(r"\s{2,}", line.strip())


def test_json_has_one_object_a_spec_for_files_folders_and_bundled_names(cli):
    result = cli("score", "mine", "layer1", "--data", "bars.npz", "--train", 30, "--json")
    rows = json.loads(result.out)
    assert [(r["spec"], r["dimensions"], r["detectors"]) for r in rows] == [
        ("mine/blind.sight", 1, 1),
        ("mine/edges [b].sight", 24, 6),
        ("depth/layer1", 343, 7),
    ]
    (alone,) = sw.score_specs(SPEC, sw.load_data("bars.npz", train=30))
    assert (rows[1]["accuracy"], rows[1]["interval"]) == (alone.accuracy, list(alone.interval))


def test_the_table_shows_interval_spread_difference_and_recall(cli):
    arguments = ["mine", "mine/blind.sight", "--data", "bars.npz", "--seeds", 2, "--metric", "F1"]
    lines = cli("score", *arguments).out.splitlines()
    edges = json.loads(cli("score", *arguments, "--json").out)[1]
    assert cells(lines[0]) == [
        *("spec", "head", "sentences", "dimensions", "accuracy", "f1", "95% interval"),
        *("seed sd", "difference", "paired interval", "verdict"),
    ]
    assert cells(lines[2]) == [
        *("mine/edges [b].sight", "prototypes", "6", "24"),
        *(f"{100 * edges[key]:.2f}" for key in ("accuracy", "value")),
        " to ".join(f"{100 * end:.2f}" for end in edges["interval"]),
        f"{100 * edges['spread']:.2f}",
        f"+{100 * edges['difference']:.2f}",
        " to ".join(f"+{100 * end:.2f}" for end in edges["difference_interval"]),
        "better",
    ]
    assert cells(lines[3])[-1] == "within noise"
    assert lines[5] == (
        "In %, on 30 test images, mean of 2 seeds."
        " Always answering 'flat', the majority class, gives f1 16.67."
    )
    assert [(cells(line)[:2], cells(line)[-1]) for line in lines[7:]] == [
        (["recall of", "images"], "majority"),
        (["flat", "10"], "100.0"),
        (["slanted", "10"], "0.0"),
        (["upright", "10"], "0.0"),
    ]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--split", "validation"], {"split": "validation", "images": 12}),
        (["--folds", 3], {"split": "folds", "images": 60}),
        (["--head", "ridge"], {"head": "ridge"}),
        (["--class-weight", "flat=0", "--class-weight", "upright=0"], {"accuracy": 1 / 3}),
    ],
)
def test_options_reach_the_scoring(cli, options, expected):
    (row,) = json.loads(cli("score", "layer1", "--data", "bars.npz", "--json", *options).out)
    assert {key: row[key] for key in expected} == expected


def test_a_saved_model_is_scored_on_all_of_a_new_folder(cli):
    sw.fit_model(SPEC, "bars.npz").save("a.model")
    result = cli("score", "a.model", "--data", write_pictures(Path("new"), 9, seed=3), "--json")
    (row,) = json.loads(result.out)
    assert (row["spec"], row["images"], row["accuracy"]) == ("a.model", 9, 1)
    assert "warning" not in result.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["layr1"], "did you mean `layer1`"),
        (["layer1", "--metric", "auc"], "there is no metric 'auc'"),
        (["layer1", "--device", "gpu"], "there is no device 'gpu'"),
        (["layer1", "--class-weight", "2"], "`balanced` alone, or CLASS=NUMBER, not '2'"),
        (["layer1", "--class-weight", "a=1,a=2"], "gives 'a' two weights"),
        (["pixels"], "the images are 12×12, but this spec needs at least 28×28"),
    ],
)
def test_mistakes_exit_with_2(cli, arguments, message):
    result = cli("score", *arguments, "--data", "bars.npz")
    assert (result.code, result.out) == (2, "")
    assert message in result.err


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (["Balanced"], "balanced"),
        (["a=2, b = 0.5"], {"a": 2, "b": 0.5}),
        (["shirt, blue=3", "x=y=2"], {"shirt, blue": 3, "x=y": 2}),
    ],
)
def test_class_weights_as_typed(typed, meant):
    assert class_weight_of(typed) == meant
