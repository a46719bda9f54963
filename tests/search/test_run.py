import csv
import errno
import json
import os
import signal
import subprocess
import sys
import time
from dataclasses import replace
from functools import partial

import filelock
import numpy as np
import pytest
import torch
from cluster import cluster  # noqa: F401

import sightword as sw
from sightword.data.dataset import Split

BASE = "layer edges grid=2\nedge all\nhead ridge penalty=0.01"
SMALL = {"budget": 3, "candidates": 24, "folds": 2, "sentences_only": True}
FLAGS = ["--budget", 3, "--candidates", 24, "--folds", 2, "--sentences-only"]
FLAGS += ["--data", "digits", "--train", 500]


@pytest.fixture(scope="module")
def data():
    return sw.load_data("digits", train=500)


@pytest.fixture(scope="module")
def done(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    return sw.search_spec(BASE, data, out=folder, **SMALL), folder


@pytest.fixture
def base(tmp_path):
    (tmp_path / "base.sight").write_text(BASE)
    return tmp_path / "base.sight"


def same_spec(one, other):
    return (one / "best.sight").read_text() == (other / "best.sight").read_text()


def test_it_adds_to_the_base_and_beats_its_controls(done):
    result, _ = done
    assert result.graph.layers[0] == sw.compile_spec(BASE).layers[0]
    assert result.graph.head == result.base.head
    assert 1 <= len(result.sentences) <= 3
    assert result.graph.dimensions <= 24 + 3 * 16
    assert [control.name for control in result.controls] == ["base", "random sentences"]
    assert result.gained
    assert all(c.low < c.difference < c.high for c in result.controls)
    assert result.controls[0].score < result.controls[1].score


def test_the_folder_tells_the_whole_story(done, data):
    result, folder = done
    assert sw.open_run(folder) == result
    assert sw.read_spec(folder / "best.sight") == result.graph
    assert (folder / "best.sight").read_text().count("# gain ") == len(result.sentences)
    assert [p.score for p in result.front] == sorted({p.score for p in result.front})
    for point in result.front:
        assert sw.read_spec(folder / point.file).dimensions == point.dimensions
    rows = list(csv.DictReader((folder / "candidates.csv").read_text().splitlines()))
    assert len(rows) == result.candidates
    assert set(result.sentences) <= {row["sentence"] for row in rows}
    pasted = sw.compile_spec("\n".join([BASE, "layer found normalise=none", *result.sentences]))
    assert pasted == result.graph
    stored = json.loads((folder / "run.json").read_text())
    assert (stored["settings"]["seed"], stored["train_fingerprint"]) == (
        0,
        data.train.fingerprint(),
    )


def test_scoring_best_sight_alone_gives_the_recorded_figures(done, data):
    result, folder = done
    assert sw.score_specs(folder / "best.sight", data)[0].value == result.score
    assert sw.score_specs(folder / "best.sight", data, folds=2)[0].value == result.validation


def test_test_images_change_no_chosen_sentence(done, data, tmp_path):
    noise = np.random.default_rng(0).random(data.test.images.shape, np.float32)
    other = replace(data, test=Split(noise, data.test.labels[::-1]))
    assert sw.search_spec(BASE, other, out=tmp_path, **SMALL).score < 0.3
    assert same_spec(tmp_path, done[1])


def test_shuffled_labels_give_no_gain_and_few_images_are_cross_validated(cli, data, base):
    images = np.asarray(data.train.images)[:, 0]
    labels = np.random.default_rng(0).permutation(data.train.labels)
    np.savez(base.parent / "shuffled.npz", images=images, labels=labels)
    options = ["--budget", 3, "--candidates", 24, "--out", base.parent / "run"]
    run = cli("search", base, "--data", base.parent / "shuffled.npz", *options)
    assert "kept none." in run.out
    assert "No gain over the base" in run.out
    assert "on the validation images that chose it" in run.out
    assert "recall of  images  best  majority" in run.out
    left = {sentence.name for sentence in sw.read_spec(base.parent / "run/best.sight").sentences}
    assert left <= {sentence.name for sentence in sw.compile_spec(BASE).sentences}


def test_groups_stay_whole_and_so_do_duplicates(data):
    twice = data.train.take(np.repeat(np.arange(150), 2))
    nearly = twice.images.copy()
    nearly[::2, 0, 0, 0] += 1e-3 if nearly.dtype.kind == "f" else 1
    parts = twice, replace(twice, images=nearly, groups=np.repeat(np.arange(150), 2))
    leaky, *apart = (
        sw.search_spec(BASE, replace(data, train=part), head="kernel", **SMALL | {"budget": 0})
        for part in (replace(twice, images=nearly), *parts)
    )
    assert max(each.validation for each in apart) < leaky.validation


def test_all_words_leave_out_colour_on_grey_images(data):
    words = sw.search_spec(BASE, data, words="all", **SMALL | {"budget": 0}).settings["words"]
    assert "builtin.rise all" in words
    assert not {"builtin.green", "builtin.redder"} & set(words)


def test_moves_can_be_restricted(data):
    options = {"moves": "add", "order": 2, "radius": 1, "unless": False, "or_": False}
    result = sw.search_spec(BASE, data, **SMALL, **options, kinds=False)
    pairs = {candidate.node for order in (1, 2) for candidate in sw.vocabulary(order=order)}
    for detector in result.graph.layers[1].detectors:
        assert detector.pooling == sw.read_spec("full").layers[1].detectors[0].pooling
        assert detector.node in pairs or detector.node.length <= 2
        assert getattr(detector.node, "form", "min") == "min"


def test_drop_prunes_a_silent_sentence_from_the_base_s_top_layer(data):
    base = BASE + "\nlayer top normalise=none\npixel\nredder"
    result = sw.search_spec(base, data, moves="drop", folds=2)
    assert [s.label for s in result.graph.sentences if s.layer.name == "top"] == ["pixel"]


def test_the_base_is_tuned_unless_that_is_forbidden():
    base = sw.compile_spec("layer a grid=8 normalise=none\npixel\nhead prototypes per_class=2")
    result = sw.search_spec(base, "digits", budget=0, folds=2)
    assert "twice the prototypes" in result.tuned
    assert result.graph.head.per_class == 4
    assert sw.search_spec(base, "digits", budget=0, folds=2, sentences_only=True).graph == base


def test_a_third_layer_is_built_from_names(data):
    base = "layer a grid=1\nredder\nlayer b hidden\nlit: pixel\nhead centroid"
    result = sw.search_spec(base, data, **SMALL | {"budget": 1, "passes": 0}, kinds=False)
    assert "lit" in result.sentences[0]


def test_progress_does_not_fall_back_when_a_pass_begins(data):
    shares = []

    def progress(stage, done, total):
        if stage.startswith("searching"):
            shares.append(done / total)

    sw.search_spec(None, data, head="votes", budget=4, candidates=24, folds=2, progress=progress)
    assert shares == sorted(shares) and shares[-1] > 0.8


def _stop_at(step, error):
    def progress(stage, done, total):
        if done == step:
            raise error

    return progress


@pytest.mark.parametrize("damage", ["none", "half a record", "a scratch file"])
def test_it_resumes_after_an_interruption(done, data, tmp_path, damage):
    with pytest.raises(KeyboardInterrupt):
        sw.search_spec(BASE, data, out=tmp_path, progress=_stop_at(5, KeyboardInterrupt), **SMALL)
    with pytest.raises(sw.SightwordError, match="has not finished"):
        sw.open_run(tmp_path)
    record = tmp_path / "steps/0004.json"
    if damage == "half a record":
        record.write_bytes(record.read_bytes()[:500])
    if damage == "a scratch file":
        (tmp_path / "steps/.partial-00-0006.json").write_text("{")
    steps = []
    result = sw.search_spec(
        BASE, data, out=tmp_path, progress=lambda *a: steps.append(a[1]), **SMALL
    )
    assert steps[0] == (3 if damage == "half a record" else 5)
    assert result == done[0]
    assert (tmp_path / "candidates.csv").read_text() == (done[1] / "candidates.csv").read_text()


def test_it_resumes_after_a_full_disk(cli, done, base, tmp_path, monkeypatch):
    def fsync(descriptor):
        if (tmp_path / "run/steps/0002.json").exists():
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        stopped = cli("search", base, "--out", tmp_path / "run", *FLAGS)
    assert stopped.code == 2
    assert "0003.json: No space left on device" in stopped.err
    assert cli("search", base, "--out", tmp_path / "run", *FLAGS).code == 0
    assert same_spec(tmp_path / "run", done[1])


def test_it_resumes_after_kill_9(cli, done, base, tmp_path):
    arguments = ["search", base, "--out", tmp_path / "run", *FLAGS]
    command = [sys.executable, "-m", "sightword", *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while not (tmp_path / "run/steps/0002.json").exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    assert cli(*arguments).code == 0
    assert same_spec(tmp_path / "run", done[1])


def test_a_time_limit_reports_what_there_is_and_can_be_continued(done, data, tmp_path):
    cut = sw.search_spec(BASE, data, out=tmp_path, minutes=1e-9, **SMALL)
    assert (cut.complete, cut.graph) == (False, cut.base)
    assert sw.search_spec(BASE, data, out=tmp_path, **SMALL) == done[0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"budget": 4}, "budget was 3 and is now 4"),
        ({"head": "centroid"}, "the base spec or its head differs"),
        ({"train": 400}, "other training data: 500 of digits"),
        ({"memory": 0.01}, "the memory limit is"),
        ({"moves": "add,jump"}, "`moves` cannot be 'jump'"),
        ({"vocabulary": ["edge 0"]}, "the vocabulary differs"),
    ],
)
def test_refusals_name_the_cause_and_touch_nothing(done, changes, message):
    before = {path: path.stat().st_mtime_ns for path in done[1].rglob("[!.]*.*")}
    data = sw.load_data("digits", train=changes.pop("train", 500))
    with pytest.raises(sw.SightwordError, match=message):
        sw.search_spec(BASE, data, out=done[1], **SMALL | changes)
    assert before == {path: path.stat().st_mtime_ns for path in done[1].rglob("[!.]*.*")}


def test_a_folder_in_use_or_with_other_files_is_refused(data, tmp_path):
    with filelock.FileLock(tmp_path / ".lock"), pytest.raises(sw.SightwordError, match="in use"):
        sw.search_spec(BASE, data, out=tmp_path, **SMALL)
    (tmp_path / "best.sight").write_text("mine")
    with pytest.raises(sw.SightwordError, match="holds other files"):
        sw.search_spec(BASE, data, out=tmp_path, **SMALL)
    assert (tmp_path / "best.sight").read_text() == "mine"


def test_a_cluster_gives_the_local_result_though_workers_die(
    done,
    data,
    cluster,  # noqa: F811
    tmp_path,
    monkeypatch,
):
    monkeypatch.setattr("sightword.models.workers.VACANT_SECONDS", 1)

    def kill(stage, step, total):
        if step in (2, 4):
            cluster.workers[step // 4].kill()

    with pytest.raises(sw.SightwordError, match="has no workers"):
        sw.search_spec(BASE, data, out=tmp_path, scheduler=cluster.address, progress=kill, **SMALL)
    assert len(list(tmp_path.glob("steps/*.json"))) == 4
    cluster.add_workers(1)
    assert sw.search_spec(BASE, data, out=tmp_path, scheduler=cluster.address, **SMALL) == done[0]
    page = partial(sw.search_spec, None, data, **SMALL | {"budget": 1, "passes": 0})
    assert page(scheduler=cluster.address) == page()


def test_a_version_1_folder_still_opens_and_resumes(root, tmp_path):
    import shutil

    folder = shutil.copytree(root / "tests/samples/search-v1", tmp_path / "run")
    stored = sw.open_run(folder)
    assert stored.graph == sw.read_spec(folder / "best.sight")
    options = SMALL | {"budget": 1, "candidates": 8, "passes": 0}
    assert (
        sw.search_spec(BASE, sw.load_data("digits", train=300), out=folder, **options).graph
        == stored.graph
    )
    (folder / "result.json").write_text(json.dumps({"version": 3}))
    with pytest.raises(sw.SightwordError, match="is version 3"):
        sw.open_run(folder)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("head", ["ridge", "prototypes"])
def test_on_cuda(data, head):
    assert sw.search_spec(BASE, data, head=head, device="cuda", **SMALL).gained
