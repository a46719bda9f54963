"""Two ways to solve kernel least squares without holding the whole kernel matrix."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor
from torch.linalg import cholesky_ex, solve_triangular

from ...errors import ModelError

TILE = 1024


def solve_exact(
    kernel: Callable[[slice, slice], Tensor], targets: Tensor, penalty: float
) -> Tensor:
    """Solve ``(K + penalty·I) x = targets``; ``kernel(rows, columns)`` gives a fresh piece of K.

    A Cholesky factorisation by bands of rows. Only the lower triangle ever exists, in single
    precision: 2·n² bytes.
    """
    spans = [slice(start, start + TILE) for start in range(0, len(targets), TILE)]
    bands: list[Tensor] = []
    solution = targets.clone()
    for rows in spans:
        height = len(targets[rows])
        band = targets.new_empty(height, rows.start + height)
        for columns, above in zip(spans, [*bands, band], strict=False):
            done = slice(0, columns.start)
            tile = kernel(rows, columns).addmm_(band[:, done], above[:, done].T, alpha=-1)
            if above is band:
                band[:, columns] = _factor(tile, penalty)
            else:
                band[:, columns] = solve_triangular(
                    above[:, columns].T, tile, upper=True, left=False
                )
        bands.append(band)
        known = band[:, : rows.start] @ solution[: rows.start]
        solution[rows] = solve_triangular(band[:, rows], solution[rows] - known, upper=False)
    for rows, band in zip(reversed(spans), reversed(bands), strict=True):
        solution[rows] = solve_triangular(band[:, rows].T, solution[rows], upper=True)
        solution[: rows.start] -= band[:, : rows.start].T @ solution[rows]
    return solution


def solve_nystrom(among: Tensor, chunks: Iterable[tuple[Tensor, Tensor]], penalty: float) -> Tensor:
    """The Nyström method: solve (Kₙₘᵀ Kₙₘ + penalty·Kₘₘ) x = Kₙₘᵀ targets for m centres.

    ``among`` is the kernel among the centres; ``chunks`` are the kernel from some rows to the
    centres, with those rows' targets. Each is whitened first, which makes single precision enough.
    """
    root = _factor(among, 1e-4 * float(among.diagonal().mean())).float()
    gram, moments = torch.zeros_like(among), among.new_zeros(())
    for near, targets in chunks:
        white = solve_triangular(root.T, near, upper=True, left=False)
        for start in range(0, len(root), TILE):  # The lower triangle is all that is read.
            stop = start + TILE
            gram[start:stop, :stop] += white[:, start:stop].T @ white[:, :stop]
        moments = moments + (white.T @ targets).double()
    whitened = torch.cholesky_solve(moments, _factor(gram, penalty))
    solution: Tensor = solve_triangular(root.T, whitened.float(), upper=True)
    return solution


def _factor(matrix: Tensor, penalty: float) -> Tensor:
    matrix.diagonal().add_(penalty)
    factor: Tensor
    factor, failed = cholesky_ex(matrix)
    if failed:
        raise ModelError(
            f"the kernel head cannot be solved with a penalty of {penalty:g}, because some images"
            " are too alike; raise `penalty`"
        )
    return factor
