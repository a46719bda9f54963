"""A plain, slow evaluator of the article's words and the core language, one cell at a time."""

import itertools
import math

import numpy as np


def _word(word, image):
    if word.name == "pixel":
        return image
    padded = np.pad(image, 1, mode="edge")
    result = np.zeros_like(image)
    for y, x in np.ndindex(image.shape):
        patch = padded[y : y + 3, x : x + 3]
        gx = (patch[:, 2] - patch[:, 0]) @ [1, 2, 1]
        gy = (patch[2] - patch[0]) @ [1, 2, 1]
        if word.name == "corner":
            result[y, x] = abs(gx * gy)
        else:
            step = 180 / word.orientations
            gap = (math.degrees(math.atan2(gy, gx)) - round(word.value / step) * step) % 180
            result[y, x] = (math.hypot(gx, gy) + 1e-6) * max(0, 1 - min(gap, 180 - gap) / step)
    return result


def _coarsen(values, factor):
    starts = [range(0, side, factor) for side in values.shape]
    return np.array(
        [[values[y : y + factor, x : x + factor].mean() for x in starts[1]] for y in starts[0]]
    )


def _shift(values, dx, dy):
    result = np.zeros_like(values)
    height, width = values.shape
    for y, x in np.ndindex(values.shape):
        top, left = math.floor(y + dy), math.floor(x + dx)
        for v, u in itertools.product((top, top + 1), (left, left + 1)):
            if 0 <= v < height and 0 <= u < width:
                result[y, x] += values[v, u] * (1 - abs(v - y - dy)) * (1 - abs(u - x - dx))
    return result


def _root(values, power):
    return values if power == 1 else np.where(values > 1e-12, values, 0) ** power


def _map(node, cell, image, known):
    if node.op == "word":
        if (node, cell) not in known:
            known[node, cell] = _coarsen(_word(node, image), cell)
        return known[node, cell]
    if node.op == "ref":
        values, source_cell = known[node.name]
        return _coarsen(values, cell // source_cell)
    parts = [_map(child, cell, image, known) for child in node.children]
    if node.op == "shift":
        return _shift(parts[0], node.dx, node.dy)
    if node.op == "unless":
        return np.maximum(0, parts[0] - node.k * parts[1])
    if node.op == "or":
        return np.max(parts, axis=0)
    if node.form == "min":
        return np.min(parts, axis=0)
    power = 1 / len(parts) if node.form == "geomean" else 1
    return np.prod([_root(part, power) for part in parts], axis=0)


def _weights(size, regions, index, pooling):
    width = size / regions
    centre = (index + 0.5) * width
    if pooling.pool == "smooth":
        reach = (1 + pooling.overlap) * width
        return [max(0, 1 - abs(cell + 0.5 - centre) / reach) for cell in range(size)]
    half = (0.5 + pooling.overlap) * width
    return [max(0, min(cell + 1, centre + half) - max(cell, centre - half)) for cell in range(size)]


def _pool(values, pooling):
    crop = pooling.crop
    values = values[crop : values.shape[0] - crop, crop : values.shape[1] - crop]
    found = []
    for grid, *place, _, _ in pooling.kept:
        sides = zip(values.shape, grid, place, strict=True)
        weights = np.outer(*(np.round(_weights(*side, pooling), 12) for side in sides))
        peak = values[weights > 0].max()
        found.append(peak if pooling.pool == "max" else np.average(values, weights=weights))
    return _root(np.array(found), pooling.power)


def _unit(values):
    return values / (np.linalg.norm(values) + 1e-6)


def features(graph, image):
    known, result = {}, []
    for layer in graph.layers:
        pooled = []
        for detector in layer.detectors:
            values = _map(detector.node, layer.cell, image, known)
            known[detector.name] = values, layer.cell
            if not layer.hidden:
                own = _pool(values, detector.pooling)
                pooled.append(_unit(own) if layer.normalise == "detector" else own)
        if pooled:
            joined = np.concatenate(pooled)
            result.append(_unit(joined) if layer.normalise == "layer" else joined)
    return np.concatenate(result)
