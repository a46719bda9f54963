import csv
import json
import sys

import pytest
import torch
from safetensors.torch import save_file

import sightword as sw

NET = """
import argparse
from torch import nn
argparse.ArgumentParser().parse_args()

class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(3, 1, 3, bias=False)

    def forward(self, x):
        return self.stem(x)

ready, number = Net(), 3

if __name__ == "__main__":
    raise RuntimeError("started training")
"""
UPRIGHT = {"stem.weight": torch.tensor([-1.0, 2, -1]).expand(1, 3, 3, 3).contiguous()}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "probed_net.py").write_text(NET)
    torch.save(UPRIGHT, "w.pt")
    torch.save({"epoch": 3, "state_dict": UPRIGHT}, "w.ckpt")
    torch.save({"other": torch.ones(1)}, "other.pt")
    torch.save(torch.nn.ReLU(), "whole.pt")
    save_file(UPRIGHT, "w.safetensors")
    yield tmp_path
    sys.modules.pop("probed_net", None)


def test_the_table(cli, folder):
    (folder / "a.sight").write_text("layer a\nedge 30\nredder\nink")
    assert cli("probe", "a.sight", "--crop", 2).out.splitlines()[:4] == [
        "channel  favourite  in the article  selectivity  width  peak  line",
        "edge 30        30°            120°         1.00    30°  3.69  bright",
        "redder           -               -       silent      -     0  bright",
        "ink              -               -         0.00      -     1  bright",
    ]


def test_csv_json_and_files_agree(cli, folder):
    options = [
        "full",
        "--layer",
        "shapes",
        "--stimulus",
        "parallel",
        "--values",
        "4,8",
        "--step",
        30,
    ]
    printed = cli("probe", *options, "--json", "-o", "a.csv", "-o", "a.svg", "--draw", "stripe 30")
    stripe = json.loads(printed.out)["channels"][28]
    assert (stripe["name"], stripe["favourite"], stripe["value"]) == ("stripe 30", 30, 4)
    with (folder / "a.csv").open() as file:
        row = list(csv.DictReader(file))[28]
    assert float(row["at_30"]) == pytest.approx(stripe["responses"][1]) == stripe["peak"]
    assert "1 of 33 channels" in (folder / "a.svg").read_text("utf-8")
    assert cli("probe", *options, "--csv").out == (folder / "a.csv").read_text()


@pytest.mark.parametrize(
    ("target", "weights"),
    [
        ("probed_net.py:Net", "w.pt"),
        ("probed_net:Net", "w.ckpt"),
        ("probed_net.py:ready", "w.safetensors"),
    ],
)
def test_a_users_module(cli, folder, target, weights):
    result = cli(
        "probe", target, "--weights", weights, "--json", "--mean", ".1,.2,.3", "--std", 0.5
    )
    (channel,) = json.loads(result.out)["channels"]
    # Three planes of three rows see 2×1 − 2×0.5 on an upright line, doubled by --std.
    assert channel["responses"][0] == pytest.approx(18)
    assert channel["responses"][18] == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("probed_net.py", "as in probed_net.py:Net"),
        ("probed_net.py:Nat", "probed_net.py defines no Nat"),
        ("probed_net.py:number", "not a torch module"),
        ("probed_net.py:nn.Conv2d", "cannot load probed_net.py:nn.Conv2d: TypeError"),
        ("absent.py:Net", "there is no file absent.py"),
        ("w.pt", "weights need the code of their module"),
        ("probed_net.py:Net --weights other.pt", "do not fit the module"),
        ("probed_net.py:Net --weights whole.pt", "holds no plain weights"),
        ("probed_net.py:Net --weights absent.pt", "absent.pt: No such file"),
        ("probed_net.py:Net --channels 1", "failed on 28×28 images of 1 channel"),
        ("layer1 --mean 1,2,3", "--mean has 3 numbers"),
        ("layer1 --std x", "--std takes numbers"),
        ("layer1 -o a.gif", "must end in .png"),
        ("layer1 --csv --json", "not both"),
    ],
)
def test_probe_mistakes(cli, folder, arguments, message):
    result = cli("probe", *arguments.split())
    assert (result.code, result.out) == (2, "") and message in result.err


def test_a_baseline_is_trained_saved_probed_and_matched(cli, folder):
    data = ["--data", "digits", "--train", 200]
    options = ["--epochs", 3, "--seeds", 2, "--head", "ridge", "-o", "net.safetensors", "--json"]
    trained, ridge = json.loads(cli("baseline", "small", *data, *options).out)
    assert (trained["head"], trained["epochs"], ridge["head"]) == ("trained", [3, 3], "ridge")
    assert ridge["accuracy"] == pytest.approx(sum(ridge["seeds"]) / 2)
    assert 0.6 < ridge["interval"][0] < ridge["accuracy"] < ridge["interval"][1]
    test = sw.load_data("digits").test
    saved = sw.load_baseline("net.safetensors")
    assert (saved.predict(test) == test.labels).mean() == ridge["seeds"][0]
    assert (saved.predict(test.images) == saved.predict(test)).all()
    probed = json.loads(cli("probe", "net.safetensors", "--json").out)
    assert (probed["layer"], len(probed["channels"])) == ("conv1", 8)
    lines = cli("match", "net.safetensors", "layer1", *data).out.splitlines()
    assert lines[0].split() == ["channel", "sentence", "correlation", "meaning"]
    assert len(lines) == 9


def test_a_fitted_model_is_probed_at_its_own_size(cli, folder):
    sw.fit_model("layer a grid=2\nedge 0\nhead centroid", "digits").save("m.model")
    assert json.loads(cli("probe", "m.model", "--json").out)["channels"][0]["name"] == "edge 0"
    assert sw.tuning_curves(sw.load_model("m.model")).maps.shape == (1, 36, 8, 8)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("resnet", "no baseline 'resnet'"),
        ("--head forest", "no head `forest`"),
        ("-o absent/net", "there is no folder absent"),
    ],
)
def test_baseline_refuses_before_reading_the_data(cli, folder, arguments, message):
    result = cli("baseline", *arguments.split(), "--data", "nothing")
    assert result.code == 2 and message in result.err


def test_the_baseline_table(cli):
    header, row = cli("baseline", "--data", "digits", "--train", 100).out.splitlines()
    assert header.split("  ")[:2] == ["baseline", "head"] and header.endswith("by seed  epochs")
    assert row.split()[:2] == ["cnn", "trained"] and row.split()[-1] == "6"
