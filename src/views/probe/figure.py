"""The probe's figure: each channel's kernel, map and curve, then all channels together."""

import math
import warnings
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.offsetbox import AnnotationBbox, OffsetImage
from scipy.spatial.distance import cdist

from ...errors import SightwordError
from ..figures import INK, Picture, literal, show_image, show_map, show_signed
from ..sheet import Sheet
from .measures import ChannelTuning, relative
from .responses import Drawing, Responses

MOST_CHANNELS = 48
COLUMNS = 8
# In inches.
WIDTH, HEIGHT, TILE, LEFT, TOP, FOOT = 1.45, 2.3, 0.56, 0.3, 0.6, 2.6


def draw_curves(curves: Responses, channels: Sequence[int | str] | None = None) -> Picture:
    shown = _choose(curves, channels)
    columns = min(COLUMNS, len(shown))
    width = LEFT + max(columns, 5) * WIDTH
    height = TOP + math.ceil(len(shown) / columns) * HEIGHT + FOOT
    sheet = Sheet(width, height, dpi=100)

    def place(left: float, top: float, wide: float, high: float) -> Axes:
        axes = sheet.tile(left, top, (wide, high))
        axes.tick_params(labelsize=7, length=2, pad=1.5)
        return axes

    def write(left: float, top: float, text: str, size: float, weight: str = "normal") -> None:
        sheet.write(left, top, [text], size, weight=weight, color="black")

    title = f"Layer {literal(curves.layer, 40)}: the {curves.stimulus.name} probe"
    if len(shown) < len(curves.names):
        title += f", {len(shown)} of {len(curves.names)} channels"
    write(LEFT, 0.12, title, 11, "bold")
    write(
        LEFT,
        0.34,
        "Angles are clockwise from upright (the article's are 90° less). Maps are at the peak.",
        8,
    )
    for slot, index in enumerate(shown):
        left, top = LEFT + slot % columns * WIDTH, TOP + slot // columns * HEIGHT
        channel, kernel = curves.channels[index], curves.kernels[index]
        at = int(np.abs(curves.angles - (channel.favourite or 0)).argmin())
        write(left, top, literal(channel.name, 19), 8, "bold")
        write(left, top + 0.15, _summary(channel, curves), 7)
        first = place(left, top + 0.45, TILE, TILE)
        if kernel is None:
            show_image(first, curves.drawing_of(index)(curves.angles[at], channel.value)[0])
        else:
            show_signed(first, kernel)
        second = place(left + TILE + 0.06, top + 0.45, TILE, TILE)
        show_map(second, curves.maps[index, at])
        write(left, top + 0.33, "probe" if kernel is None else "kernel", 6)
        write(left + TILE + 0.06, top + 0.33, "map", 6)
        _curve(place(left, top + 1.1, 2 * TILE + 0.06, 0.72), curves, index)
    top = height - FOOT
    write(LEFT, top, str(curves.decoding), 8, "bold")
    _together(place(1.3, top + 0.5, 2.8, 1.6), place(5.1, top + 0.5, 1.6, 1.6), curves, shown)
    return sheet.picture


def _choose(curves: Responses, channels: Sequence[int | str] | None) -> list[int]:
    count = len(curves.names)
    if channels is None:
        if count > MOST_CHANNELS:
            warnings.warn(
                f"the figure shows the first {MOST_CHANNELS} of {count} channels", stacklevel=2
            )
        return list(range(min(count, MOST_CHANNELS)))
    known = {str(index): index for index in range(count)}
    known |= {name: index for index, name in enumerate(curves.names)}
    for channel in channels:
        if str(channel) not in known:
            raise SightwordError(
                f"layer {curves.layer} has no channel {channel!r}; give a name from the table or "
                f"a number from 0 to {count - 1}"
            )
    if not 1 <= len(channels) <= MOST_CHANNELS:
        raise SightwordError(f"a figure holds 1 to {MOST_CHANNELS} channels, not {len(channels)}")
    return [known[str(channel)] for channel in channels]


def _summary(channel: ChannelTuning, curves: Responses) -> str:
    if channel.silent:
        return "silent"
    if channel.favourite is None:
        return "the same at every angle"
    if channel.value is None:
        return f"{channel.favourite:g}°, selectivity {channel.selectivity:.2f}"
    stimulus = curves.stimulus
    own = f"{stimulus.parameter} {channel.value:g}{stimulus.unit}"
    return f"{channel.favourite:g}°, {own}"


def _curve(axes: Axes, curves: Responses, index: int) -> None:
    channel, period = curves.channels[index], curves.stimulus.period
    angles = np.append(curves.angles, period)
    for other in curves.surface[index] if len(curves.values) > 1 else ():
        axes.plot(angles, np.append(other, other[0]), color="#b8c2cf", linewidth=0.6)
    curve = np.append(curves.responses[index], curves.responses[index, 0])
    axes.plot(angles, curve, color=INK, linewidth=1.3)
    axes.fill_between(angles, curve, color=INK, alpha=0.1, linewidth=0)
    axes.set(xlim=(0, period), ylim=(0, 1.3 * channel.peak or 1), yticks=[])
    if not channel.silent:
        axes.axhline(channel.peak, color="#999999", linewidth=0.5, linestyle=":")
        axes.text(
            period, 1.03 * channel.peak, f"peak {channel.peak:.3g}", size=6, ha="right", va="bottom"
        )
    axes.spines[["top", "right"]].set_visible(False)
    _angle_axis(axes, curves.drawing, channel.value)


def _together(population: Axes, likeness: Axes, curves: Responses, shown: list[int]) -> None:
    period, shares = curves.stimulus.period, relative(curves.responses)
    low, high = -curves.angles[1] / 2, period - curves.angles[1] / 2
    order = sorted(shown, key=lambda index: curves.channels[index].favourite or 0)
    population.imshow(
        shares[order], cmap="magma", vmin=0, vmax=1, aspect="auto", interpolation="nearest",
        extent=(low, high, len(order) - 0.5, -0.5),
    )  # fmt: skip
    rows = range(0, len(order), math.ceil(len(order) / 16))
    population.set_yticks(rows, [literal(curves.names[order[row]], 20) for row in rows], size=6)
    population.set_title("Each channel, from 0 (black) to its peak", size=8)
    distance = cdist(shares.T, shares.T)
    likeness.imshow(
        distance, cmap="Greys_r", vmin=0, vmax=max(1.0, distance.max()), interpolation="nearest",
        extent=(low, high, high, low),
    )  # fmt: skip
    likeness.set_title("Pairs of angles that look alike (dark)", size=8)
    ticks = np.arange(4) * period // 4
    likeness.set_yticks(ticks, [f"{tick}°" for tick in ticks])
    for axes in (population, likeness):
        _angle_axis(axes, curves.drawing, curves.values[len(curves.values) // 2])


def _angle_axis(axes: Axes, drawing: Drawing, value: float | None) -> None:
    """Label the angles, each with a small picture of the shape at that angle."""
    stimulus = drawing.stimulus
    ticks = np.arange(4) * stimulus.period // 4
    axes.set_xticks(ticks, [f"{tick}°" for tick in ticks])
    glyphs = drawing.glyphs(ticks, value)
    for tick, glyph in zip(ticks, glyphs, strict=True):
        image = OffsetImage(glyph, zoom=0.6, cmap="Greys", interpolation="antialiased")
        axes.add_artist(
            AnnotationBbox(
                image, (float(tick), 0), xybox=(0, -19), xycoords=("data", "axes fraction"),
                boxcoords="offset points", frameon=False, annotation_clip=False,
            )
        )  # fmt: skip
