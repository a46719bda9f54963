"""How the scikit-learn estimators read images and labels."""

import math
import warnings
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from ..compiler.spec_files import Spec
from ..data.batches import ShapeOption
from ..data.dataset import Dataset, Split
from ..data.prepare.arrays import (
    BLANK,
    Prepared,
    describe_flags,
    prepare_flagged,
    settle,
)
from ..data.prepare.axes import as_real, fold, parse_shape
from ..data.prepare.frames import is_one_frame
from ..data.preprocessing import Preprocessing
from ..data.readers.opened import as_arrays
from ..errors import DataError
from ..graph.graph import Graph
from ..pickling import recorded
from .raw_frames import shrunk
from .reading import stated

_TOY_ROW = 36
"""Flat rows shorter than this are no pictures, but scikit-learn's own checks are made of them."""


@dataclass(eq=False, repr=False, kw_only=True)
class ImageEstimator(BaseEstimator):
    """``fit`` calls ``_fit_rule``, or ``_fit_dataset`` if it takes labels; the other methods
    call ``_images``. Between them they keep ``preprocessing_`` and scikit-learn's attributes.
    """

    spec: Spec = field(kw_only=False)
    shape: ShapeOption = None
    scale: float | None = None
    device: str = "cpu"

    def _fit_rule(self, X: Any, graph: Graph) -> NDArray[Any]:
        """Settle the size and pixel scale on these images, and return them as an array."""
        graph.check_names_pictures("an estimator")
        array = self._array(X, reset=True)
        shape, size = parse_shape(self.shape, "shape"), graph.images.size
        if array.ndim == 2 and not shape and array.shape[1] < _TOY_ROW:
            shape = fold(array.shape[1]) or (1, array.shape[1])
            size = size or (
                max(shape[0], graph.smallest_image[0]),
                max(shape[1], graph.smallest_image[1]),
            )
            if size != shape:
                warnings.warn(
                    f"rows of {array.shape[1]} values are too short for this spec; each is read as"
                    f" a {shape[0]}×{shape[1]} image and stretched to {size[0]}×{size[1]}",
                    stacklevel=3,
                )
        scale = self.scale
        if isinstance(array, Prepared):
            scale = 255 if array.dtype == np.uint8 else 1
        self.preprocessing_ = settle(
            array, shape=shape, size=size, scale=scale, stated=stated(graph), name="X"
        )
        graph.check_size(*self.preprocessing_.shape[1:])
        return array

    def _fit_dataset(self, X: Any, y: Any, graph: Graph) -> Dataset:
        """As ``_fit_rule``, and sets ``classes_``. The data set's test part is empty."""
        if y is None:
            raise DataError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        images = self._prepare(self._fit_rule(X, graph))
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_classification_targets(y)
        if len(y) != len(images):
            raise DataError(f"X has {len(images):,} images but y has {len(y):,} labels")
        classes, labels = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise DataError(f"y has only one class, {y.tolist()[0]!r}; two or more are needed")
        self.classes_ = classes
        train = Split(images, labels.astype(np.int64))
        names, rule = tuple(map(str, classes)), self.preprocessing_
        return Dataset("X", train, train.take([]), names, rule, decided={"scale": "given"})

    def _images(self, X: Any) -> NDArray[Any]:
        """Images read as the training images were."""
        check_is_fitted(self, "preprocessing_")
        return self._prepare(self._array(X, reset=False))

    def _array(self, X: Any, *, reset: bool) -> NDArray[Any]:
        """Tables go by scikit-learn's rules. A stack of images counts each pixel as a feature."""
        X = as_arrays(X, None if reset else self.preprocessing_)
        if hasattr(X, "detach") or not hasattr(X, "ndim"):
            given, X = X, as_real(X, "X")
            if not reset and X.ndim == 3 and is_one_frame(given, X, self.preprocessing_):
                X = X[None]
        if X.ndim > 2:
            array = X if isinstance(X, Prepared) else as_real(X, "X")
            if reset:
                self.n_features_in_ = math.prod(array.shape[1:])
                self.__dict__.pop("feature_names_in_", None)
            return array
        checked = validate_data(self, X, reset=reset, dtype="numeric", ensure_all_finite=False)
        return X if isinstance(X, Prepared) else np.asarray(checked)

    def _prepare(self, array: NDArray[Any]) -> NDArray[Any]:
        rule = self.preprocessing_
        shape = rule.row_shape if array.ndim == 2 else None
        # Bytes read as bytes cannot be wrongly scaled, and looking costs a pass over them.
        doubtful = array.dtype != np.uint8 or rule.scale != 255
        array = shrunk(array, rule)
        images, flags = prepare_flagged(array, rule, shape=shape, name="X", flag=doubtful)
        for sentence in describe_flags([flag for flag in flags if flag != BLANK], rule):
            warnings.warn(sentence, stacklevel=4)
        return images

    def __reduce__(self) -> tuple[Any, ...]:
        """The attributes follow as state. Graphs, models and results are records of their own."""
        return *recorded(self), self.__getstate__()

    @classmethod
    def _from_record(cls) -> Self:
        return cls.__new__(cls)

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if "preprocessing_" in state:
            state["preprocessing_"] = self.preprocessing_.model_dump()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "preprocessing_" in state:
            self.preprocessing_ = Preprocessing.stored(state["preprocessing_"])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags
