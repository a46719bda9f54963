"""What commands print: tables and JSON on stdout, progress and notices on stderr."""

import json
import re
import sys
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

Report = Callable[[str, float, float | None], None]
"""``report(stage, done, total)``, where ``total`` is None if it is not known."""

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_LOG_SECONDS = 10.0


def plain(text: object) -> str:
    """A user's text on one line, with anything that a terminal would act on spelled out."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text))


def notice(text: str) -> None:
    """Tell the user something that is not a result."""
    print(plain(text), file=sys.stderr)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def pad(cells: Sequence[str], widths: Sequence[int], right: Collection[int] = ()) -> str:
    """One table row. A cell wider than its column pushes the rest along; nothing is cut."""
    from rich.cells import cell_len

    parts = []
    for index, (cell, width) in enumerate(zip(cells, widths, strict=True)):
        space = " " * (width - cell_len(cell))
        parts.append(space + cell if index in right else cell + space)
    return "  ".join(parts).rstrip()


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], *, right: Collection[int] = ()
) -> None:
    """Print aligned columns, whatever the terminal's width. ``right`` lists numeric columns."""
    from rich.cells import cell_len

    lines = [[plain(cell) for cell in row] for row in (headers, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print(pad(line, widths, right))


@contextmanager
def progress() -> Iterator[Report]:
    """Yield ``report(stage, done, total)``, which shows the work done and the time left.

    A terminal gets a bar that disappears afterwards, and a log gets a line every ten seconds.
    The estimate starts afresh when ``total`` changes or ``done`` goes down.
    """
    clock = _Clock()
    if not sys.stderr.isatty():
        logged = time.monotonic()

        def log(stage: str, done: float, total: float | None) -> None:
            nonlocal logged
            status = clock.status(done, total)
            if time.monotonic() - logged >= _LOG_SECONDS:
                logged = time.monotonic()
                notice(f"{stage}: {status}")

        yield log
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[status]}", markup=False),
        console=Console(stderr=True, markup=False, highlight=False, emoji=False),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
    ) as bar:
        task = bar.add_task("starting", total=None, status="")

        def draw(stage: str, done: float, total: float | None) -> None:
            status = clock.status(done, total)
            bar.update(task, description=plain(stage), completed=done, total=total, status=status)

        yield draw


class _Clock:
    """Estimates the time left from the pace of the current piece of work."""

    def __init__(self) -> None:
        self.total: float | None = None
        self.started = time.monotonic()
        self.first = self.last = 0.0

    def status(self, done: float, total: float | None) -> str:
        now = time.monotonic()
        if total != self.total or done < self.last:
            self.total, self.started, self.first = total, now, done
        self.last = done
        if not total:
            return f"{done:,.0f} done" if done else "working"
        share = f"{done / total:.0%} done"
        if done <= self.first:
            return share
        left = (now - self.started) * max(total - done, 0) / (done - self.first)
        return f"{share}, about {timedelta(seconds=round(left))} left"
