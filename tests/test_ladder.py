import json

import pytest


def test_layer_1_and_the_full_design_give_the_article_s_figures(cli, root, fashion_folder):
    specs = [root / f"specs/depth/{name}.sight" for name in ("layer1", "full")]
    done = cli("score", *specs, "--data", "fashion-mnist", "--train", 20000, "--json")
    layer1, full = json.loads(done.out)
    assert (layer1["dimensions"], full["dimensions"], full["detectors"]) == (343, 871, 40)
    # k-means turns rounding into a few tenths of a point.
    assert layer1["accuracy"] == pytest.approx(0.833, abs=0.005)
    assert full["accuracy"] == pytest.approx(0.829, abs=0.005)
