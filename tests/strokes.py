"""Noisy pictures of one stroke, whose angle gives the class."""

import numpy as np

ANGLES = "edge 0 over all\nedge 60 over all\nedge 120 over all\nhead votes\n"


def strokes(labels, *, seed=0, strength=120, side=16):
    random, (y, x) = np.random.default_rng(seed), np.mgrid[:side, :side] - side / 2
    angles = (np.pi * np.asarray(labels) / (max(labels) + 1))[:, None, None]
    middles = random.normal(size=(len(labels), 1, 1))
    across = x * np.cos(angles) + y * np.sin(angles) - middles
    pixels = 60 + strength * np.exp(-(across**2) / 3) + random.normal(0, 20, across.shape)
    return pixels.clip(0, 255).astype(np.uint8)
