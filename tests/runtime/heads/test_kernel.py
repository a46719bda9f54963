import numpy as np
import pytest
import torch

from sightword.errors import ModelError
from sightword.graph.heads import Kernel, Ridge
from sightword.runtime.heads import fit_head, kernel, solvers


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    monkeypatch.setattr(solvers, "TILE", 64)
    monkeypatch.setattr(kernel, "TILE", 64)


def by_hand(name, width, train, points, centres):
    scale = np.sqrt(2 * train.var(axis=0, dtype=float).sum())
    varies = train.std(axis=0) > 0
    a, b = (((rows - train.mean(axis=0)) / scale)[:, varies] for rows in (points, centres))
    squared = ((a[:, None] - b) ** 2).sum(axis=2) / width
    return np.exp(-squared) if name == "rbf" else (a @ b.T + 0.5) ** 2 / (squared + 1)


@pytest.mark.parametrize("name", ["rbf", "yat"])
@pytest.mark.parametrize("rows", [50, 128, 200])
def test_with_every_image_a_centre_it_is_kernel_ridge(pixels, name, rows):
    x, y, new = pixels.x[:rows], pixels.y[:rows], pixels.new[:50]
    head = fit_head(Kernel(similarity=name, width=0.7, penalty=0.05), x, y, 10)
    among, across = by_hand(name, 0.7, x, x, x), by_hand(name, 0.7, x, new, x)
    expected = across @ np.linalg.solve(among + 0.05 * np.eye(rows), np.eye(10)[y] - 0.1)
    np.testing.assert_allclose(head.scores(new), expected, atol=1e-4)
    np.testing.assert_allclose(head.similarities(torch.from_numpy(new)), across, atol=1e-5)


def test_nystrom_fits_every_image_with_few_centres(pixels):
    x, y, new = pixels.x, pixels.y, pixels.new[:50]
    head = fit_head(Kernel(centres=100, width=0.7, penalty=0.05), x, y, 10)
    centres = x[head.sources]
    assert head.owners.tolist() == y[head.sources].tolist()
    assert head.owners.bincount().tolist() == [10] * 10
    near, among, across = (by_hand("rbf", 0.7, x, rows, centres) for rows in (x, centres, new))
    solution = np.linalg.solve(near.T @ near + 0.05 * among, near.T @ (np.eye(10)[y] - 0.1))
    np.testing.assert_allclose(head.scores(new), across @ solution, atol=1e-3)


def test_the_exact_solver_spends_its_centres_near_the_boundary(blobs):
    x, y = blobs([1000, 1000], dimensions=2, gap=3)
    head = fit_head(Kernel(centres=400, solver="exact", width=2, penalty=0.1), x, y, 2)
    from_boundary = np.abs(x[:, 0] - x[:, 1])
    assert len(head.sources.unique()) == 400
    assert np.median(from_boundary[head.sources]) < 0.5 * np.median(from_boundary)


@pytest.mark.parametrize("name", ["rbf", "yat"])
def test_learns_what_no_linear_head_can(name):
    x = np.random.default_rng(0).uniform(-1, 1, (600, 2)).astype(np.float32)
    y = (np.hypot(*x.T) < 0.8).astype(np.int64)

    def accuracy(config):
        return np.mean(fit_head(config, x[:300], y[:300], 2).predict(x[300:]) == y[300:])

    assert accuracy(Kernel(similarity=name)) > 0.95
    assert accuracy(Ridge()) < 0.65


def test_too_many_centres_for_the_memory_are_refused(monkeypatch):
    monkeypatch.setattr(kernel.memory, "limit", lambda: 8e9)
    x, y = np.zeros((30_000, 1), np.float32), np.arange(30_000) % 2
    message = (
        "20,000 centres needs 16.0 GB, and there are 8.0; lower `centres` or set `solver=exact`"
    )
    with pytest.raises(ModelError, match=message):
        fit_head(Kernel(centres=20_000), x, y, 2)


def test_repeated_images_without_a_penalty_name_the_cure(pixels):
    x, y = np.tile(pixels.x[:40], (3, 1)), np.tile(pixels.y[:40], 3)
    with pytest.raises(ModelError, match="too alike; raise `penalty`"):
        fit_head(Kernel(penalty=1e-12, width=1), x, y, 10)
