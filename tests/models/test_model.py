import json
import os
from dataclasses import replace

import numpy as np
import pytest
from bars import CLASSES, SPEC, bars, write_npz, write_pictures
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import sightword as sw
from sightword.graph.heads import HEADS
from sightword.models import container as model_file
from sightword.models.model import fitted_on


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return sw.load_data(write_npz(tmp_path_factory.mktemp("bars") / "a.npz"))


@pytest.fixture(scope="module")
def model(data):
    return sw.fit_model(SPEC, data)


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "a.model")
    return tmp_path / "a.model"


@pytest.mark.parametrize("head", HEADS)
def test_every_head_survives_its_file(data, head, tmp_path):
    page = "layer clues\nedge 0 over all\nedge 90 over all\ncorner over all"
    model = sw.fit_model(page if head == "votes" else SPEC, data, head=head)
    model.save(tmp_path / "a.model")
    loaded = sw.load_model(tmp_path / "a.model")
    assert (loaded.graph, loaded.preprocessing) == (model.graph, data.preprocessing)
    np.testing.assert_array_equal(loaded.predict_proba(data.test), model.predict_proba(data.test))
    assert (loaded.predict(data.test) == bars(30)[1]).mean() > 0.9
    assert os.listdir(tmp_path) == ["a.model"]  # noqa: PTH208


def test_a_version_1_file_still_opens(root):
    model = sw.load_model(root / "tests/samples/bars-v1.model")
    images, names = bars(12, seed=7)
    assert model.classes == CLASSES
    assert model.predict(images).tolist() == names.tolist()


def test_arrays_paths_and_folders_give_the_same_answers(model, tmp_path):
    images, names = bars(3, seed=4)
    folder = write_pictures(tmp_path, 3, seed=4)
    expected = model.predict_proba(images)
    for same in (folder, sorted(folder.glob("*/*.png")), images.reshape(3, -1), images * 1.0):
        np.testing.assert_allclose(model.predict_proba(same), expected, atol=1e-5)
    assert model.predict(images[2]).tolist() == [names[2]]
    assert model.transform(folder).shape == (3, 24)
    assert model.predict(images[:0]).shape == (0,)


def test_wrongly_scaled_images_get_a_warning(model):
    with pytest.warns(UserWarning, match="3 images are far darker .* from 0 to 255"):
        model.predict(bars(3)[0] / 255)


@pytest.mark.parametrize("head", ["prototypes", "centroid", "discriminant"])
def test_learning_and_forgetting_leave_other_classes_alone(data, head, tmp_path):
    whole = sw.fit_model(SPEC, data, head=head)
    features = whole.transform(data.test)
    less = whole.forget("slanted")
    assert less.classes == ("flat", "upright")
    np.testing.assert_allclose(less.head.scores(features), whole.head.scores(features)[:, [0, 2]])
    images, names = bars(45, seed=3)
    less.learn(" leaning ", images[names == "slanted"]).save(tmp_path / "a.model")
    more = sw.load_model(tmp_path / "a.model")
    np.testing.assert_allclose(more.head.scores(features)[:, :2], less.head.scores(features))
    assert set(more.predict(data.test.take(data.test.labels == 1))) == {"leaning"}
    assert fitted_on(more, data.train.images).tolist() == (data.train.labels != 1).tolist()
    assert fitted_on(more, images[:, None]).tolist() == (names == "slanted").tolist()


def test_what_cannot_be_learnt_or_forgotten(model, data):
    images = bars(3)[0]
    for attempt, message in [
        (lambda: model.learn("flat", images), "knows 'flat' already; forget it first"),
        (lambda: model.learn(" ", images), "the new class needs a name"),
        (lambda: model.learn("new", images[:0]), "no images to learn 'new' from"),
        (lambda: model.forget("round"), "no class 'round'; the classes are flat, slanted, upright"),
        (lambda: sw.fit_model(SPEC, data, head="ridge").forget("flat"), "a ridge head cannot"),
    ]:
        with pytest.raises(sw.SightwordError, match=message):
            attempt()


def test_a_failed_save_leaves_the_old_file(model, saved, monkeypatch):
    before = saved.read_bytes()

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space left"):
        model.forget("flat").save(saved)
    assert (saved.read_bytes(), list(saved.parent.iterdir())) == (before, [saved])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: content[:-5], "is damaged: it is cut short"),
        (lambda content: content[:-1] + bytes([content[-1] ^ 1]), "do not match their checksum"),
        (lambda content: content.replace(b"upright", b"uptight"), "do not match their checksum"),
        (lambda content: b"", "is not a Sightword model"),
        (lambda content: b"<html>Not found</html>", "is not a Sightword model"),
        (lambda content: content.replace(b'"version":"2"', b'"version":"3"'), "version 3 model"),
        (lambda content: content.replace(b"sightword-model", b"something-other"), "some other"),
    ],
)
def test_damaged_files(saved, damage, message):
    saved.write_bytes(damage(saved.read_bytes()))
    with pytest.raises(sw.ModelError, match=message) as error:
        sw.load_model(saved)
    assert str(error.value).startswith(str(saved))


def test_a_file_with_a_head_from_a_later_release_says_so(saved):
    with safe_open(saved, "pt") as file:
        metadata = file.metadata()
    record, tensors = json.loads(metadata["record"]), load_file(saved)
    record["graph"]["head"]["kind"] = "forest"
    metadata["record"] = json.dumps(record)
    metadata["sha256"] = model_file._checksum(metadata["record"], tensors)
    save_file(tensors, saved.with_name("b.model"), metadata)
    with pytest.raises(sw.ModelError, match=r"forest.* a newer Sightword may have written it"):
        sw.load_model(saved.with_name("b.model"))


def test_a_model_remembers_its_scale(data, tmp_path):
    images, names = bars(60)
    np.savez(tmp_path / "deep.npz", images=images * np.uint16(257), labels=names)
    model = sw.fit_model(SPEC, tmp_path / "deep.npz")
    plain = replace(model, preprocessing=data.preprocessing)
    np.testing.assert_allclose(model.transform(images * 257.0), plain.transform(images), atol=1e-5)
