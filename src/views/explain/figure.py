"""An explanation as a picture: a row a reason, then the nearest training images."""

from collections.abc import Sequence
from pathlib import PurePath

from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from .. import sheet as draw
from ..colours import AGAINST, FOR
from ..figures import Picture, literal
from ..sheet import FAINT, MARK, Sheet, tile_size, wrapped
from .findings import Findings, Mark
from .heat import glowing

WEAKER = "#ffb000"
MARGIN, TEXT = 0.15, 4.4


def draw_explanation(why: Findings, *, exact: bool) -> Picture:
    reasons, size = [*why.reasons, *why.objections], why.image.shape[1:]
    tile = tile_size(size, 1.0 if max(size) <= 64 else 1.3)
    across, down = tile[0] + 0.08, max(tile[1], 1.0) + 0.12
    left = MARGIN + 2 * across + 0.1
    width = max(left + TEXT, len(why.neighbours) * across) + 2 * MARGIN
    title = wrapped(why.verdict, width - 0.9, 12, 3)
    note = wrapped(why.footnote, width - 2 * MARGIN, 7.5, 4)
    top = MARGIN + 0.2 * len(title) + 0.34
    large = tile_size(size, 1.6 if max(size) <= 64 else 3.0)
    neighbours = tile[1] + 0.7 if why.neighbours else 0
    below = large[1] + 0.35 + neighbours + 0.13 * len(note) + MARGIN
    sheet = Sheet(width, top + max(len(reasons), 1) * down + below)
    sheet.write(MARGIN, MARGIN, title, 12, weight="bold")
    heated = sheet.tile(MARGIN, top, large)
    draw.put_image(heated, glowing(why.image, why.heat).transpose(2, 0, 1))
    where = (
        "strongest at x={}, y={}".format(*why.hottest) if why.hottest else "nowhere in particular"
    )
    sheet.write(
        MARGIN,
        top - 0.27,
        [f"The evidence for {literal(why.about, 40)} is tinted: {where}."],
        8,
        color=FAINT,
    )
    top += large[1] + 0.35
    legend = "Solid box: stronger than usual. Dashed: weaker."
    legend = "Each box is where its sentence is measured." if why.receipt else legend
    if any(mark.peak for each in reasons for mark in each.marks):
        legend += " Ring: the maximum."
    sheet.write(MARGIN, top - 0.27, [legend], 8, color=FAINT)
    if not reasons:
        sheet.write(MARGIN, top, ["No single sentence changes the lead."], 9)
        top += down
    largest = max((abs(reason.contribution) for reason in reasons), default=1)
    for reason in reasons:
        marked, seen = (sheet.tile(MARGIN + column * across, top, tile) for column in (0, 1))
        draw.put_image(marked, why.image)
        draw.put_map(seen, reason.map, reason.cell, size, float(reason.map.max()))
        rows, columns = (side * reason.cell for side in reason.map.shape)
        (x, y), (right, bottom) = why.photograph.point(0, 0), why.photograph.point(columns, rows)
        seen.images[-1].set_extent((x, right, bottom, y))
        for axes in (marked, seen):
            _mark(axes, reason.marks)
        colour, side = (FOR, why.about) if reason.contribution > 0 else (AGAINST, why.rival)
        sheet.write(left, top, wrapped(reason.sentence, TEXT - 0.3, 9, 1), 9, weight="bold")
        bar = sheet.tile(left, top + 0.2, (1.6, 0.11))
        bar.barh(0, abs(reason.contribution) / largest, 1, color=colour)
        bar.set(xlim=(0, 1), ylim=(-0.5, 0.5))
        bar.set_axis_off()
        amount = f"{abs(reason.contribution):+.3g} for {literal(side, 30)}"
        end = left + 0.06 + 1.6 * abs(reason.contribution) / largest
        sheet.write(end, top + 0.2, [amount], 8, color=colour)
        text = wrapped(reason.text(exact=exact), TEXT, 8, 5)
        sheet.write(left, top + 0.39, text, 8, color="#222222")
        top += down
    if why.neighbours:
        sheet.write(MARGIN, top + 0.06, [why.neighbours_title], 9, weight="bold")
        for column, each in enumerate(why.neighbours):
            x = MARGIN + column * across
            draw.put_image(sheet.tile(x, top + 0.28, tile), each.image)
            name = PurePath(each.path).name if each.path else f"#{each.index}"
            lines = [literal(text, int(16 * tile[0])) for text in (each.label, name) if text]
            sheet.write(x, top + 0.32 + tile[1], lines, 7, color=FAINT)
        top += tile[1] + 0.7
    sheet.write(MARGIN, top, note, 7.5, color=FAINT)
    return sheet.picture


def _mark(axes: Axes, marks: Sequence[Mark]) -> None:
    for mark in marks:
        draw.put_box(axes, mark.box, *((MARK, "-") if mark.stronger else (WEAKER, "--")))
        if mark.peak:
            axes.plot(
                *mark.peak, marker="o", markersize=13, fillstyle="none", color=MARK,
                markeredgewidth=1.4, path_effects=[withStroke(linewidth=3, foreground="black")],
                scalex=False, scaley=False, clip_on=False,
            )  # fmt: skip
