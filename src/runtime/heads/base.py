"""What every fitted head can do."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ...errors import DataError
from .training import Training, as_tensor

_BATCH_VALUES = 1 << 22


class Head(nn.Module):
    """Maps (N, D) features to (N, classes) scores; the highest score wins.

    All state is in buffers. ``forward`` works in the precision of its input.
    """

    shapes: ClassVar[dict[str, str]]
    """Each buffer's axes, a letter an axis: D is the features and C the classes."""

    temperature: Tensor

    def __init__(self, config: Any, **state: Tensor) -> None:
        super().__init__()
        self.config = config
        sizes: dict[str, int] = {}
        for name, axes in self.shapes.items():
            value = state[name]
            value = value.float() if value.is_floating_point() else value
            self.register_buffer(name, value.contiguous())
            sizes.update(zip(axes, value.shape, strict=True))
        self.dimensions = sizes["D"]
        self.n_classes = sizes["C"]
        self._widest = max(sizes.values())
        self.eval()

    @classmethod
    def fit(cls, config: Any, training: Training) -> Self:
        raise NotImplementedError

    @classmethod
    def mismatch(cls, state: Mapping[str, Tensor]) -> str | None:
        """Why ``state`` is not this kind of head's, or None if it is."""
        if set(state) != set(cls.shapes):
            return f"it holds {', '.join(sorted(state))} instead of {', '.join(sorted(cls.shapes))}"
        sizes: dict[str, int] = {}
        for name, axes in cls.shapes.items():
            value = state[name]
            if value.ndim != len(axes) or any(
                not size or sizes.setdefault(axis, size) != size
                for axis, size in zip(axes, value.shape, strict=True)
            ):
                return f"the shape of {name}, {tuple(value.shape)}, does not fit the rest"
            if not torch.stack(value.aminmax()).isfinite().all():
                return f"{name} is not finite"
        return None if state["temperature"] > 0 else "the temperature is not positive"

    def leaning(self, index: int, log_odds: float) -> Self:
        """The same head with the odds of one class raised, as a class weight would raise them."""
        state = self.state_dict()
        name = "bias" if "bias" in state else "offsets"
        state[name] = state[name].clone()
        state[name][index] += log_odds * self.temperature
        return type(self)(self.config, **state)

    def evidence(self, scores: Tensor) -> Tensor:
        """The scores on a scale where differences are log-odds, but for the temperature."""
        return scores

    def confidence(self, scores: Tensor) -> Tensor:
        """Class probabilities from the output of ``forward``."""
        return torch.softmax(self.evidence(scores) / self.temperature.to(scores), dim=1)

    def scores(self, features: NDArray[Any]) -> NDArray[np.float64]:
        """``forward`` in batches, and in double precision so that the batch leaves no trace."""
        if features.ndim != 2 or features.shape[1] != self.dimensions:
            raise DataError(
                f"the head takes rows of {self.dimensions} features, not shape {features.shape}"
            )
        return self._scores(features)

    def _scores(self, features: NDArray[Any]) -> NDArray[np.float64]:
        scores = np.empty((len(features), self.n_classes))
        step = self._batch_rows()
        with torch.no_grad():
            for start in range(0, len(features), step):
                batch = as_tensor(features[start : start + step])
                batch = batch.to(self.temperature.device, torch.float64)
                scores[start : start + step] = self(batch).cpu().numpy()
        return scores

    def predict(self, features: NDArray[Any]) -> NDArray[np.int64]:
        """The index of each row's class."""
        return np.asarray(self.scores(features).argmax(axis=1), dtype=np.int64)

    def probabilities(self, features: NDArray[Any]) -> NDArray[np.float64]:
        """(N, classes) probabilities, calibrated on held-out training images."""
        return self.confidence(torch.from_numpy(self.scores(features))).numpy()

    def _batch_rows(self) -> int:
        return max(1, _BATCH_VALUES // self._widest)
