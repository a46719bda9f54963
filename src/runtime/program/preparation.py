"""How a model reads raw pixels, as records. ``data/prepare/pixels.py`` is the reference."""

import numpy as np
import PIL

from ...data.preprocessing import Preprocessing
from ...errors import DataError
from ..plan import LUMA
from .records import Mix, Preparation, Resample, Scale, Shape, Span

PILLOW = tuple(map(int, PIL.__version__.split(".")[:2]))


def preparation(raw: Shape, rule: Preprocessing) -> tuple[Preparation, ...]:
    if raw.channels not in ((rule.channels,) if rule.measured else (1, 3)) or min(raw) < 1:
        kind = f"pictures of {rule.channels} channels" if rule.measured else "grey or RGB pictures"
        raise DataError(f"this Program takes {kind}, not ones of shape {tuple(raw)}")
    steps: list[Preparation] = [Scale(rule.offset, rule.scale)]
    if raw[1:] != rule.shape[1:]:
        filled = _filled(raw, rule)
        for axis in (0, 1) if _rows_first(raw, *filled) else (1, 0):
            steps.append(Resample(axis, _resampling(raw, rule, axis, filled[axis])))
    if raw.channels != rule.channels:
        steps.append(Mix((LUMA,) if rule.channels == 1 else ((1.0,),) * rule.channels))
    return tuple(steps)


def _filled(raw: Shape, rule: Preprocessing) -> tuple[int, int]:
    """The rows and columns that the picture becomes. ``pad`` repeats its border around them."""
    if rule.resize != "pad":
        return rule.height, rule.width
    zoom = min(rule.height / raw.height, rule.width / raw.width)
    return max(1, round(raw.height * zoom)), max(1, round(raw.width * zoom))


def _rows_first(raw: Shape, rows: int, columns: int) -> bool:
    """Bytes are rounded between the two passes, so their order is that of the installed Pillow."""
    if PILLOW >= (13, 0):
        return raw.height - rows > max(0, 2 * (raw.width - columns))
    return PILLOW >= (12, 2) and raw.height > max(rows, 100 * raw.width)


def _resampling(raw: Shape, rule: Preprocessing, axis: int, filled: int) -> tuple[Span, ...]:
    """``crop`` takes only the middle of the raw side."""
    given, wanted = raw[1 + axis], rule.shape[1 + axis]
    taken = float(given)
    if rule.resize == "crop":
        aspect, own = rule.width / rule.height, raw.width / raw.height
        if axis == 1 and own > aspect:
            taken = aspect * raw.height
        elif axis == 0 and own < aspect:
            taken = raw.width / aspect
    spans = _triangles(given, (given - taken) / 2, taken, filled)
    before = (wanted - filled) // 2
    return tuple(spans[min(max(index - before, 0), filled - 1)] for index in range(wanted))


def _triangles(side: int, start: float, length: float, count: int) -> list[Span]:
    """Pillow's bilinear filter: a triangle that reaches the wider of an old and a new pixel."""
    low, high = np.float32(start), np.float32(start + length)  # As Pillow holds them.
    step = float(high - low) / count
    reach, spans = max(step, 1.0), []
    for index in range(count):
        centre = float(low) + (index + 0.5) * step
        first, stop = max(int(centre - reach + 0.5), 0), min(int(centre + reach + 0.5), side)
        weights = [max(0.0, 1 - abs((x - centre + 0.5) * (1 / reach))) for x in range(first, stop)]
        total = sum(weights)
        spans.append(Span(first, tuple(weight / total for weight in weights)))
    return spans
