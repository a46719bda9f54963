"""Three generated tasks in which no single place or word tells the class.

    python benchmarks/depth_tasks.py FOLDER

writes each as a .npz file. Pictures are 64×64, with clutter, noise, and a contrast of their own.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.spatial import KDTree

SIDE = 64
TRAIN, TEST = 2000, 1000
NOISE = 0.06
Points = NDArray[np.complex128]
"""x + iy, in pixels."""
Marks = list[tuple[Points, float]]
"""Strokes, each with half of its width. A dot is a stroke of one point."""

_PIXELS = np.mgrid[:SIDE, :SIDE][::-1].reshape(2, -1).T


def distances(points: Points, others: Any, most: float = np.inf) -> NDArray[np.float64]:
    """From each of the others, which are points or rows of x and y, to the nearest point."""
    rows = np.column_stack([others.real, others.imag]) if np.iscomplexobj(others) else others
    return KDTree(np.column_stack([points.real, points.imag])).query(
        rows, distance_upper_bound=most
    )[0]


def picture(marks: Marks, random: Generator) -> NDArray[np.uint8]:
    cover = np.max([np.clip(half + 0.5 - distances(p, _PIXELS, 5), 0, 1) for p, half in marks], 0)
    ground, ink = random.uniform(0.05, 0.25), random.uniform(0.7, 1.0)
    grey = ground + (ink - ground) * cover + random.normal(0, NOISE, SIDE * SIDE)
    return (255 * grey.clip(0, 1)).round().astype(np.uint8).reshape(SIDE, SIDE)


def heading(random: Generator) -> complex:
    return complex(np.exp(2j * np.pi * random.random()))


def anywhere(random: Generator, margin: float) -> complex:
    return complex(*random.uniform(margin, SIDE - 1 - margin, 2))


def is_inside(points: Points, margin: float) -> bool:
    both = np.concatenate([points.real, points.imag])
    return bool(both.min() >= margin and both.max() <= SIDE - 1 - margin)


def is_clear(points: Points, marks: Marks, gap: float) -> bool:
    return all(np.abs(other[:, None] - points).min() >= gap + half for other, half in marks)


def winding(random: Generator, length: float, bends: float) -> Points:
    """A smooth line from a random place; ``bends`` is about its turn for each pixel."""
    along = np.arange(0, length, 0.4)
    waves = random.normal(0, bends, 3) @ np.sin(
        along * random.uniform(0.05, 0.3, (3, 1)) + random.uniform(0, 7, (3, 1))
    )
    return anywhere(random, 3) + heading(random) * np.cumsum(0.4 * np.exp(0.4j * np.cumsum(waves)))


def cluttered(marks: Marks, random: Generator, count: int, longest: float) -> Marks:
    """With stray strokes that touch nothing, and do not close on themselves."""
    wanted = len(marks) + count
    for _ in range(200):
        stray = winding(random, random.uniform(6, longest), 0.05)
        if len(marks) == wanted:
            break
        if abs(stray[0] - stray[-1]) > 5 and is_clear(stray, marks, 4):
            marks = [*marks, (stray, 1.0)]
    return marks


def arrangement(label: int, random: Generator) -> Marks:
    """A ring, a plus and a dot in a row. The class is the one in the middle."""
    bar = np.linspace(-6, 6, 31) * heading(random)
    parts = [
        (4 * np.exp(1j * np.linspace(0, 2 * np.pi, 60)), 1.0),
        (np.concatenate([bar, 1j * bar]), 1.0),
        (np.zeros(1, complex), 2.5),
    ]
    middle = parts.pop(label)
    while True:
        centre, way = anywhere(random, 9), heading(random)
        places = centre + way * np.array([-random.uniform(12, 15), 0, random.uniform(12, 15)])
        if is_inside(places, 9):
            break
    row = [
        (points + at, half)
        for (points, half), at in zip([parts[0], middle, parts[1]], places, strict=True)
    ]
    return cluttered(row, random, 4, 12)


def inside(label: int, random: Generator) -> Marks:
    """A closed curve and a dot, which is as near to it whether outside (0) or inside (1)."""
    angles = np.linspace(0, 2 * np.pi, 400)
    while True:
        waves = sum(
            random.uniform(0, 0.25) * np.cos(n * angles + random.uniform(0, 7)) for n in (2, 3, 4)
        )
        radii, centre = random.uniform(13, 20) * (1 + waves), anywhere(random, 16)
        curve, gap = centre + radii * np.exp(1j * angles), random.uniform(6, 10)
        dots = np.array([anywhere(random, 7) for _ in range(200)])
        within = np.abs(dots - centre) < np.interp(
            np.angle(dots - centre) % (2 * np.pi), angles, radii
        )
        near = np.abs(distances(curve, dots) - gap) < 0.5
        if is_inside(curve, 3) and (near & within).any() and (near & ~within).any():
            return cluttered(
                [(curve, 1.0), (dots[near & (within == label)][:1], 2.5)], random, 4, 30
            )


def joined(label: int, random: Generator) -> Marks:
    """Four winding lines, and two dots on the ends of one of them (1) or of two (0)."""
    while True:
        # Flat lines are bent by one smooth warp after another, so that they can never cross.
        lines = np.array(
            [
                np.linspace(-random.uniform(10, 21), random.uniform(10, 21), 150) + 1j * y
                for y in (-15, -5, 5, 15)
            ]
        )
        for _ in range(2):
            wave = np.sin(lines.real * random.uniform(0.12, 0.25) + random.uniform(0, 7))
            lines = (lines + 1j * random.uniform(2.5, 5) * wave) * heading(random)
        lines = random.permutation(lines) + anywhere(random, 29)
        ends = random.permutation(lines[:, [0, -1]], axis=1)
        miss = np.abs(np.abs(ends[1:].ravel() - ends[0, 0]) - abs(ends[0, 1] - ends[0, 0]))
        marks: Marks = [(line, 1.0) for line in lines]
        # The other end that is chosen is as far away, so the dots' distance says nothing.
        if (
            miss.min() < 2
            and is_inside(lines.ravel(), 3)
            and all(is_clear(line[::3], marks[:n], 3.5) for n, line in enumerate(lines))
        ):
            dots = np.array([ends[0, 0], ends[0, 1] if label else ends[1:].ravel()[miss.argmin()]])
            return cluttered([*marks, (dots, 2.5)], random, 2, 10)


TASKS: dict[str, tuple[Callable[[int, Generator], Marks], list[str]]] = {
    "arrangement": (arrangement, ["ring between", "plus between", "dot between"]),
    "inside": (inside, ["outside", "inside"]),
    "joined": (joined, ["apart", "joined"]),
}


def pictures(task: str, count: int, seed: int) -> tuple[NDArray[np.uint8], NDArray[np.str_]]:
    (draw, classes), random = TASKS[task], np.random.default_rng(seed)
    labels = random.permutation(count) % len(classes)
    return np.stack([picture(draw(n, random), random) for n in labels]), np.array(classes)[labels]


def write(task: str, folder: Path, seed: int = 0) -> Path:
    """The task's file, made if it is missing."""
    if not (path := folder / f"{task}.npz").exists():
        x_train, y_train = pictures(task, TRAIN, 2 * seed)
        x_test, y_test = pictures(task, TEST, 2 * seed + 1)
        np.savez(path, x_train=x_train, y_train=y_train, x_test=x_test, y_test=y_test)
    return path


if __name__ == "__main__":
    (target := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    for name in TASKS:
        print(write(name, target))
