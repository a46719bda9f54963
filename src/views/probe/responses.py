"""What a probe recorded, as arrays, a table, JSON and CSV."""

import csv
import io
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...files import csv_text
from .layers import Kernels
from .measures import ChannelTuning, Decoding, Floats, describe
from .stimuli import QUARTER, Stimulus


@dataclass(frozen=True)
class Drawing:
    """How a probe's pictures are drawn."""

    stimulus: Stimulus
    size: tuple[int, int]
    line_width: float
    polarity: str

    def __call__(
        self, angles: ArrayLike, value: float | None = None, shifts: ArrayLike = (0.0, 0.0)
    ) -> NDArray[np.float32]:
        """(angle, height, width) pictures in 0..1, before any preprocessing. The angles are the
        language's, so a line at 0° is upright, as the contour of ``edge 0`` is."""
        pictures = self.stimulus.draw(
            np.subtract(angles, QUARTER),
            value,
            size=self.size,
            line_width=self.line_width,
            shifts=shifts,
        )
        return pictures if self.polarity == "bright" else 1 - pictures

    def glyphs(self, angles: ArrayLike, value: float | None) -> NDArray[np.float32]:
        """Small bright pictures for an axis."""
        return Drawing(self.stimulus, (17, 17), 1.5, "bright")(angles, value)


@dataclass(frozen=True, eq=False, repr=False)
class Responses:
    layer: str
    names: tuple[str, ...]
    angles: Floats
    values: tuple[float, ...]
    surface: Floats
    decoding: Decoding
    drawing: Drawing
    maps: NDArray[np.float32] = field(compare=False)
    kernels: Kernels = field(compare=False)
    crop: int
    polarities: tuple[str, ...]
    """That each channel was probed with."""

    def drawing_of(self, channel: int) -> Drawing:
        return replace(self.drawing, polarity=self.polarities[channel])

    @property
    def stimulus(self) -> Stimulus:
        return self.drawing.stimulus

    @cached_property
    def responses(self) -> Floats:
        best = self.surface.max(2).argmax(1)
        return np.asarray(self.surface[np.arange(len(best)), best])

    @cached_property
    def channels(self) -> tuple[ChannelTuning, ...]:
        """A row of the table for each channel."""
        values = [self.values[best] for best in self.surface.max(2).argmax(1)]
        return tuple(
            describe(name, self.angles, curve, self.stimulus, value, polarity)
            for name, curve, value, polarity in zip(
                self.names, self.responses, values, self.polarities, strict=True
            )
        )

    @property
    def selectivity(self) -> Floats:
        """(max − min) / max for each channel, and 0 for one that is ``silent``."""
        return np.array([channel.selectivity or 0.0 for channel in self.channels])

    @property
    def silent(self) -> NDArray[np.bool_]:
        return np.array([channel.silent for channel in self.channels])

    def to_dict(self) -> dict[str, Any]:
        """The measurements as plain values, ready for JSON."""
        return {
            "layer": self.layer,
            "stimulus": self.stimulus.name,
            "parameter": self.stimulus.parameter,
            "values": list(self.values) if self.stimulus.parameter else None,
            "angles": self.angles.tolist(),
            "channels": [
                {**asdict(channel), "responses": curve.tolist()}
                for channel, curve in zip(self.channels, self.responses, strict=True)
            ],
            "decoding": asdict(self.decoding),
        }

    def to_csv(self) -> str:
        """A row for each channel: its measurements, then its response at each angle."""
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        keys = ["silent", "favourite", "value", "peak", "selectivity", "width"]
        keys += ["article_angle", "polarity"]
        writer.writerow(["channel", *keys, *(f"at_{angle:g}" for angle in self.angles)])
        for channel, curve in zip(self.channels, self.responses, strict=True):
            measures = (getattr(channel, key) for key in keys)
            writer.writerow([csv_text(channel.name), *measures, *(f"{r:.7g}" for r in curve)])
        return text.getvalue()

    def __repr__(self) -> str:
        return (
            f"<TuningCurves of layer {self.layer}: {len(self.names)} channels, "
            f"{len(self.angles)} angles of the {self.stimulus.name} stimulus>"
        )
