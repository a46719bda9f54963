import functools
import hashlib
import http.server
import threading
from dataclasses import replace

import numpy as np
import pytest

import sightword as sw
from sightword.data.readers import named


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture
def served(tmp_path, monkeypatch, save, grey, labels):
    """Every published set comes from a loopback server, whose first mirror answers 404."""
    site = tmp_path / "site"
    site.mkdir()
    arrays = (grey[::2], labels[::2], grey[1::2], labels[1::2])
    files = [save.idx(site / file, array) for file, array in zip(named.FILES, arrays, strict=True)]
    md5 = tuple(hashlib.md5(file.read_bytes()).hexdigest() for file in files)
    handler = functools.partial(Quiet, directory=site)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        for name, entry in named.PUBLISHED.items():
            monkeypatch.setitem(
                named.PUBLISHED, name, replace(entry, urls=(f"{url}gone/", url), md5=md5)
            )
        monkeypatch.setattr(named, "SYSTEM_FOLDER", tmp_path / "system")
        monkeypatch.setenv("SIGHTWORD_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield site
        server.shutdown()


@pytest.mark.parametrize(
    ("name", "classes"),
    [
        ("fashion-mnist", ("T-shirt/top", "Trouser", "Pullover")),
        ("mnist", ("0", "1", "2")),
        ("kmnist", ("o", "ki", "su")),
    ],
)
def test_download_then_cache(served, capsys, grey, labels, name, classes):
    data = sw.load_data(name)
    assert data.classes == classes and data.test.labels.tolist() == labels[1::2].tolist()
    assert np.array_equal(data.train.images[:, 0], grey[::2])
    assert "downloading http://127.0.0.1" in capsys.readouterr().err
    served.rename(served.with_name("closed"))
    assert sw.load_data(name).train.fingerprint() == data.train.fingerprint()
    assert capsys.readouterr().err == ""


def test_a_download_that_fails_leaves_nothing(served, tmp_path, refusal):
    (served / named.FILES[0]).write_text("<html>Sign in</html>")
    assert refusal("fashion-mnist").endswith(
        "what arrived does not match the published checksum; install Debian's"
        " dataset-fashion-mnist, or put its four IDX files in cache/fashion-mnist"
    )
    assert list((tmp_path / "cache/fashion-mnist").iterdir()) == []
    (served / named.FILES[0]).unlink()
    assert "the server answered 404; put its four IDX files in cache/mnist" in refusal("mnist")


def test_debians_fashion_mnist(served, monkeypatch, fashion_folder, shared):
    monkeypatch.setattr(named, "SYSTEM_FOLDER", fashion_folder.parent)
    data = sw.load_data("fashion-mnist", train=20000)
    assert (data.train.images.shape, data.train.images.dtype) == ((20000, 1, 28, 28), np.uint8)
    assert np.bincount(data.test.labels).tolist() == [1000] * 10
    assert data.classes[data.test.labels[0]] == "Ankle boot"
    assert np.array_equal(
        data.test.images[:16, 0], np.load(shared / "reference/features.npz")["images"]
    )
