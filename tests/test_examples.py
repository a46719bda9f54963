"""The worked example in small, the inputs of the generality benchmark, and the small spec."""

import json
import runpy

import numpy as np
import pytest
from PIL import Image

import sightword as sw


def test_plates_record_where_red_touches_blue(script, tmp_path):
    script("examples/plates.py").write(tmp_path, 17)
    defects = json.loads((tmp_path / "defects.json").read_text())
    assert list(defects) == ["0000.png", "0008.png", "0016.png"]
    assert len(list(tmp_path.glob("good/*.png"))) == 14
    for name, (x, y) in defects.items():
        picture = Image.open(tmp_path / "faulty" / name)
        assert picture.size == (300, 200)
        red, _, blue = np.asarray(picture.crop((x - 5, y - 5, x + 5, y + 5)), int).T
        assert (red - blue).max() > 40
        assert (blue - red).max() > 40


@pytest.mark.filterwarnings("ignore:.*has no test part")
def test_from_init_the_search_finds_the_fault_and_explain_rings_it(script, cli, tmp_path):
    plates, starter, run = tmp_path / "plates", tmp_path / "starter.sight", tmp_path / "run"
    script("examples/plates.py").write(plates, 320, height=60, width=60)
    assert cli("init", "--data", plates, "-o", starter).code == 0
    options = "--budget 1 --passes 0 --candidates 240 --folds 2 --metric balanced-accuracy"
    weighed = ["--data", plates, "--class-weight", "balanced"]
    assert cli("search", starter, "--out", run, *weighed, *options.split()).code == 0
    result = sw.open_run(run)
    (sentence,) = result.sentences
    assert sentence.startswith("bluer and redder")
    assert result.controls[0].score < 0.75
    assert result.score > 0.8

    assert cli("fit", run / "best.sight", "-o", tmp_path / "m", *weighed).code == 0
    marked = script("examples/plates_marked.py")
    verdicts = list(marked.verdicts(sw.load_model(tmp_path / "m"), plates))
    assert len(verdicts) == 8
    assert sum(verdict.distance <= marked.NEAR for verdict in verdicts) >= 6


def test_a_texture_patch_hides_its_brightness_and_contrast(script):
    patch = script("benchmarks/generality.py").patch
    grain = np.random.default_rng(0).integers(0, 60, (16, 16)).repeat(6, 0).repeat(6, 1)
    for photograph in (grain, 4 * grain, grain + 180):
        pixels = patch(photograph.astype(np.uint8), np.random.default_rng(1))
        assert pixels.shape == (28, 28)
        assert (pixels.mean(), pixels.std()) == pytest.approx((128, 41), abs=1.5)


def test_the_small_spec_keeps_to_its_limits_and_to_its_command(root):
    path = root / "specs/best/small.sight"
    graph = sw.read_spec(path)
    assert graph.head.kind in ("ridge", "logistic")
    assert len(graph.sentences) <= 24
    assert graph.dimensions <= 400
    command = next(line for line in path.read_text().splitlines() if "sightword search " in line)
    base = sw.read_spec(root / command.split()[3])
    assert (graph.layers[0], graph.head) == (base.layers[0], base.head)


@pytest.mark.parametrize("task", ["inside", "joined"])
def test_the_hand_written_loops_solve_their_tasks(root, task):
    images, labels = runpy.run_path(str(root / "benchmarks/depth_tasks.py"))["pictures"](
        task, 60, 99
    )
    assert len((root / f"specs/examples/{task}.sight").read_text("utf-8").splitlines()) <= 10
    (score,) = sw.score_specs([f"examples/{task}"], (images, labels))
    assert score.value == 1
