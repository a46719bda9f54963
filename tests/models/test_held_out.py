"""A figure that is called held out comes from images that had no part in what it measures."""

import numpy as np
import pytest
from PIL import Image
from strokes import ANGLES, strokes

import sightword as sw
from sightword.data.splits import folds, holdout, shuffled_ranks

HELD_AT_RELEASE = [5, 8, 12, 19]
TONES = "layer a grid=4\n" + "".join(f"pixel over r{n // 4}c{n % 4}\n" for n in range(16))
TONES += "head votes sturdy=no\n"


def test_the_test_part_of_a_source_without_one_never_changes():
    assert holdout(np.arange(20) % 2)[1].tolist() == HELD_AT_RELEASE
    assert set(shuffled_ranks(np.arange(20) % 2)[HELD_AT_RELEASE]) == {0, 1}


def test_lone_images_level_the_folds_that_groups_leave_uneven():
    groups = np.array([0] * 6 + [*range(1, 13)])
    assert [len(held) for _, held in folds(np.zeros(18), 3, groups=groups)] == [6, 6, 6]


def test_copies_in_any_format_stay_on_one_side_of_every_split(tmp_path):
    labels = np.arange(40) % 2
    for number, image in enumerate(strokes(labels)):
        (folder := tmp_path / str(labels[number])).mkdir(exist_ok=True)
        Image.fromarray(image).save(folder / f"{number}.png")
        Image.fromarray(image).convert("RGB").save(folder / f"copy-{number}.bmp")
    data = sw.load_data(tmp_path)
    assert (len(data.train), len(data.test), data.train.independent) == (64, 16, 32)
    pairs = [(data.train, data.test)]
    pairs += [map(data.train.take, part) for part in (data.train.holdout(), *data.train.folds(4))]
    for fitted, held in pairs:
        assert not {a.tobytes() for a in fitted.images} & {a.tobytes() for a in held.images}


def test_classes_that_are_nothing_but_copies_are_still_split_with_a_warning():
    with pytest.warns(match="duplicates of training images"):
        data = sw.load_data((strokes([0, 1]).repeat(5, axis=0), np.repeat([0, 1], 5)))
    assert len(data.test) == 2


@pytest.mark.parametrize("options", [{"folds": 5}, {"split": "validation"}])
def test_a_page_is_fitted_again_without_the_images_that_score_it(options):
    random = np.random.default_rng(0)
    data = sw.load_data((random.integers(0, 255, (60, 16, 16), np.uint8), np.arange(60) % 2))
    page = sw.fit_votes(TONES, data, votes="all")
    seen = np.mean(
        sw.fit_model(page, data).predict_proba(data.train).argmax(1) == data.train.labels
    )
    (score,) = sw.score_specs(page, data, **options)
    assert seen > 0.7 > score.accuracy and score.held_out


def test_images_that_may_have_chosen_the_sentences_are_not_called_held_out(cli):
    done = cli("score", "best/page-digits", "--data", "digits", "--folds", 2, "--no-per-class")
    assert "cross-validated" not in done.out and "may have chosen the sentences" in done.out
    assert "are not held out" in done.err


@pytest.mark.parametrize("head", ["ridge", "logistic", "kernel", "prototypes", "discriminant"])
def test_groups_reach_the_calibration(head):
    labels, truth = np.arange(60) % 2, np.arange(600) % 2
    noise = np.random.default_rng(0).normal(0, 2, (360, 16, 16))
    shots = (strokes(labels, seed=1, strength=8).repeat(6, axis=0) + noise).clip(0, 255)
    data = shots.astype(np.uint8), labels.repeat(6), np.arange(60).repeat(6)
    model = sw.fit_model(f"layer a grid=16 normalise=none\npixel\nhead {head}", data)
    odds = model.predict_proba(strokes(truth, seed=2, strength=8))
    assert odds.max(axis=1).mean() < np.mean(odds.argmax(axis=1) == truth) + 0.12


def test_copies_do_not_make_every_picture_unfamiliar():
    images = strokes(labels := np.arange(400) % 2)
    train, test = (images[:100].repeat(3, 0), labels[:100].repeat(3)), (images[-4:], labels[-4:])
    model = sw.fit_model("layer a grid=1\nedge all\nhead ridge", sw.load_data(train, test=test))
    assert np.mean(np.array(model.unfamiliar(images[100:])) != "") < 0.06


@pytest.mark.parametrize(("count", "said"), [(10, "flags nothing"), (20, "will miss many")])
def test_too_few_pictures_to_tell_the_unfamiliar(count, said):
    images = strokes(labels := np.arange(count) % 2)
    model = sw.fit_model("edge all\nhead ridge", (images, labels))
    with pytest.warns(match=f"{count * 4 // 5} distinct training pictures, `unfamiliar` {said}"):
        model.unfamiliar(images)


def test_the_recall_of_a_page_that_was_fitted_on_the_same_images_holds():
    fresh, found = strokes([0] + [1] * 800, seed=99, strength=14)[1:], []
    for seed in range(6):
        labels = np.repeat([0, 1], [120, 60])
        data = sw.load_data(
            (strokes(labels, seed=seed, strength=14), labels), test=(fresh, [1] * 800)
        )
        model = sw.fit_model(sw.fit_votes(TONES, data), data, recall={"1": 0.9})
        found.append(np.mean(model.predict(fresh) == "1"))
    assert 0.88 < np.mean(found) < 0.97


def test_fit_shows_validation_and_the_majority_and_never_the_test_images(cli, tmp_path):
    labels = (np.arange(100) % 5 == 0).astype(int)
    page, outputs = tmp_path / "a.sight", []
    for test in (labels, 1 - labels):
        images = strokes(labels)
        np.savez(
            tmp_path / "d.npz", x_train=images, y_train=labels, x_test=images // 2, y_test=test
        )
        page.write_text(ANGLES)
        outputs.append(cli("fit", page, "--data", tmp_path / "d.npz", "-o", page).out)
    assert outputs[0] == outputs[1] and "validation accuracy 100.00% on 100 cross-" in outputs[0]
    assert "Always answering '0', the majority class, gives 80.00%" in outputs[0]
    assert outputs[0].splitlines()[-2].split() == ["1", "20", "100.0", "0.0"]


def test_fit_refits_a_stale_ramp_and_says_so_and_drops_a_stale_figure(cli, tmp_path):
    labels = np.arange(60) % 2
    np.savez(data := tmp_path / "d.npz", x=strokes(labels), y=labels)
    opening = "# Mine. Validation accuracy: 81.91%.\n# Set to find 90% of 1. On 9 images it finds\n"
    opening += "# 91.0%, with false alarms on 1.0% of the others.\n# More of mine.\n"
    stale = "size=16\nclue: brightline 0 scale 3 over all from=0.6 to=0.9\n"
    stale += "head votes\n0: +5 clue\n1: +2"
    (page := tmp_path / "a.sight").write_text(opening + stale)
    kept = cli("fit", page, "--data", data, "-o", tmp_path / "b.sight", "--keep-ramps")
    assert "from=0.6 to=0.9" in (tmp_path / "b.sight").read_text()
    assert "No class votes on clue" in kept.out
    done = cli("fit", page, "--data", data, "-o", page)
    assert "ramp refitted" in done.out and "from=0.6 to=0.9" in done.out
    assert page.read_text().startswith("# Mine.\n# More of mine.\nsize=16")
    assert sw.score_specs(page, data)[0].accuracy == 1
    assert "ramp refitted" not in cli("fit", page, "--data", data, "-o", page).out
