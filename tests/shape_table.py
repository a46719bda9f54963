"""How strongly each kind of `import shapes` answers each shape."""

import numpy as np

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


def pictures(stimulus, value, count=24, seed=0):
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


def answers(count=24, seed=0):
    """(shape, picture, kind): each kind's strongest answer anywhere in each picture."""
    graph = sw.compile_spec(
        "import shapes\nlayer a grid=1 pool=max normalise=none\n" + "\n".join(SHAPES)
    )
    shown = (SHAPES | STRAIGHT).values()
    return np.stack([extract(graph, pictures(*each, count, seed), fused=True) for each in shown])
