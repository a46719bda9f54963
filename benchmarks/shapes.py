"""How strongly each kind of `import shapes` answers each shape, as a picture.

python benchmarks/shapes.py [OUT.png]
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import sightword as sw
from sightword.runtime.extract import extract
from sightword.views.probe.stimuli import STIMULI

SHAPES = {
    "end": ("end", None),
    "ell": ("corner", 90),
    "vee": ("corner", 45),
    "tee": ("tee", None),
    "cross": ("crossing", 90),
    "fork": ("fork", None),
    "star": ("star", None),
    "curve": ("curve", 8),
    "parallel": ("parallel", 6),
    "tip": ("tip", None),
    "ring": ("ring", 4),
    "blob": ("blob", None),
    "hole": ("hole", 7),
}
"""Each kind's own stimulus, and that one's value."""
STRAIGHT = {"edge": ("edge", None), "line": ("line", None)}


def pictures(stimulus: str, value: float | None, count: int, seed: int) -> NDArray[np.float32]:
    """At angles all round the circle, off the pixel grid, in two widths and both polarities."""
    random = np.random.default_rng(seed)
    found = []
    for width in 2, 3:
        angles = (np.arange(count) + random.random(count)) * 360 / count
        shifts = random.uniform(-0.5, 0.5, (count, 2))
        bright = STIMULI[stimulus].draw(
            angles, value, size=(41, 41), line_width=width, shifts=shifts
        )
        found += [bright, 1 - bright]
    return np.concatenate(found)[:, None]


def answers(count: int, seed: int) -> NDArray[np.float32]:
    """(shape, picture, kind): each kind's strongest answer anywhere in each picture."""
    graph = sw.compile_spec(
        "import shapes\nlayer a grid=1 pool=max normalise=none\n" + "\n".join(SHAPES)
    )
    shown = (SHAPES | STRAIGHT).values()
    return np.stack([extract(graph, pictures(*each, count, seed)) for each in shown])


def draw(found: NDArray[np.float32], path: str) -> None:
    """The weakest answer on the diagonal, and the strongest elsewhere."""
    table = found.max(axis=1).T
    np.fill_diagonal(table, found.min(axis=1).diagonal())
    figure = Figure(figsize=(9, 8.2), layout="constrained")
    above, axes = figure.subplots(2, sharex=True, height_ratios=(1, len(SHAPES)))
    for column, (stimulus, value) in enumerate((SHAPES | STRAIGHT).values()):
        picture = STIMULI[stimulus].draw([15], value, size=(37, 37))[0]
        above.imshow(picture, "gray", extent=(column - 0.47, column + 0.47, 0, 1), aspect="auto")
    above.set_axis_off()
    above.set_title("Each kind's weakest answer to its own shape, and its strongest to any other")
    axes.imshow(table, "Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), value in np.ndenumerate(table):
        colour = "white" if value > 0.5 else "black" if value >= 0.005 else "#999999"
        axes.text(column, row, f"{value:.2f}", ha="center", va="center", color=colour, size=9)
    axes.set_xticks(range(table.shape[1]), [*SHAPES, *STRAIGHT], size=9)
    axes.set_yticks(range(len(SHAPES)), SHAPES, family="monospace")
    axes.set(xlabel="the shape shown", ylabel="the kind")
    figure.savefig(path, dpi=100)
    others = np.where(np.eye(*table.shape), 0, table).max(axis=1)
    print(f"The least ratio is {(table.diagonal() / others.clip(1e-3)).min():.1f}; wrote {path}")


if __name__ == "__main__":
    draw(answers(48, seed=0), sys.argv[1] if sys.argv[1:] else "shapes.png")
