import numpy as np

import sightword as sw


def test_init_writes_a_spec_and_counts_the_classes(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    images = np.random.default_rng(0).integers(0, 256, (15, 20, 30, 3))
    np.savez("pets.npz", images=images, labels=["[bold]cat"] * 10 + ["dog"] * 5)
    result = cli("init", "--data", "pets.npz")
    assert result.out.splitlines() == [
        "class      training  test",
        "[bold]cat         8     2",
        "dog               4     1",
    ]
    assert result.err.splitlines() == [
        "note: pets.npz has no test part, so 3 of its 15 images are held out (stratified, seed 0)",
        "note: pets.npz is read as arrays: 12 training and 3 test images, 20×30 colour, in 2"
        " classes ([bold]cat, dog)",
        "wrote starter.sight for 20×30 colour images",
    ]
    assert (tmp_path / "starter.sight").read_text("utf-8") == sw.starter_spec(images)


def test_init_keeps_an_existing_file_unless_forced(cli, tmp_path):
    spec = tmp_path / "mine.sight"
    spec.write_text("junction 0 90")
    result = cli("init", "--data", "digits", "-o", spec)
    assert (result.code, spec.read_text()) == (2, "junction 0 90")
    assert "mine.sight exists; choose another name with -o, or give --force" in result.err
    assert cli("init", "--data", tmp_path / "nowhere", "-o", spec, "--force").code == 2
    assert spec.read_text() == "junction 0 90"
    assert cli("init", "--data", "digits", "--size", "16", "-o", spec, "--force").code == 0
    assert spec.read_text("utf-8").startswith("# A starter spec for 16×16 grey images.")
