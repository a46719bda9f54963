"""What to tell the user of a rule that the training images decided, and how to change it."""

from collections.abc import Iterator

from ..preprocessing import Preprocessing
from .arrays import Survey
from .axes import written


def notes_on_size(survey: Survey, rule: Preprocessing) -> Iterator[str]:
    if (sizes := [*survey.sizes]) != [rule.shape[1:]]:
        found = f"come in {len(sizes):,} sizes" if sizes[1:] else f"are {written(sizes[0])}"
        yield (
            f"the images {found} and are resized to {written(rule.shape[1:])} ({rule.resize});"
            " --size and --resize change that"
        )


def notes_on_scale(survey: Survey, rule: Preprocessing) -> Iterator[str]:
    if rule.offset or rule.scale not in (1, 255, 65535):
        yield (
            f"pixels run from {survey.low:g} to {survey.high:g}, which is read as black to white;"
            " --scale changes that"
        )
    if rule.scale == 65535 and 0 < (bits := survey.deepest.bit_length()) <= 14:
        bits = max(10, bits + bits % 2)
        yield (
            f"the 16-bit pictures reach only {survey.deepest:,} of 65,535; if they are from a"
            f" {bits}-bit camera, give --scale {2**bits - 1}"
        )


def notes_on_channels(survey: Survey, rule: Preprocessing) -> Iterator[str]:
    if survey.channels.has_doubtful and rule.measured:
        yield (
            f"the last of the {rule.channels} channels is read as a measurement, since it does not"
            " look like opacity"
        )
    elif survey.channels.has_doubtful:
        yield "the last channel is read as opacity; if it is a measurement, give --channels"
