"""A spec as a scikit-learn transformer or classifier."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, check_random_state

from ..compiler.spec_files import as_graph
from ..data.readers.chunks import label_key, label_text
from ..errors import DataError
from ..runtime.extract import extract
from . import fitting
from .estimator_base import ImageEstimator
from .fit import fit_model
from .model import Model, scorer_of
from .reading import with_channels_of


class SpecTransformer(TransformerMixin, ImageEstimator):
    """Images to named float32 features.

    ``spec`` is text, a path, a bundled name or a Graph. Images are (N, H, W), have channels
    first or last, or are flat rows, which ``shape`` folds if they are not square. ``fit``
    settles the image size and the value of white, unless ``scale`` gives it.

    >>> images = np.zeros((3, 28, 28), np.uint8)
    >>> transformer = SpecTransformer("junction 30 90").fit(images)
    >>> transformer.transform(images).shape, len(transformer.get_feature_names_out())
    ((3, 359), 359)
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        self._fit(X)
        return self

    def transform(self, X: Any) -> NDArray[np.float32]:
        images = self._images(X)
        return extract(self.graph_, images, device=self.device)

    def fit_transform(self, X: Any, y: Any = None) -> NDArray[np.float32]:
        images = self._fit(X)
        return extract(self.graph_, images, device=self.device)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Each feature's short name; ``graph_.columns`` has its English too."""
        check_is_fitted(self, "graph_")
        if input_features is not None:
            if not np.array_equal(
                input_features, getattr(self, "feature_names_in_", input_features)
            ):
                raise DataError("input_features is not equal to feature_names_in_")
            if len(input_features) != self.n_features_in_:
                raise DataError(f"input_features should have length equal to {self.n_features_in_}")
        return np.array([column.name for column in self.graph_.columns], object)

    def _fit(self, X: Any) -> NDArray[Any]:
        graph = as_graph(self.spec)
        fitting.check_device(self.device)
        array = self._fit_rule(X, graph)
        self.graph_, self.preprocessing_ = graph, with_channels_of(graph, self.preprocessing_)
        return self._prepare(array)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


@dataclass(eq=False, repr=False, kw_only=True)
class SpecClassifier(ClassifierMixin, ImageEstimator):
    """A spec's features under its own head, or under the kind that ``head`` names.

    Images are read as by SpecTransformer. ``class_weight`` is "balanced" or a weight for each
    label. After ``fit``, ``model_`` is a Model, which can be saved or exported.

    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> classifier = SpecClassifier("layer edges grid=4\\nedge all", head="ridge", scale=16)
    >>> classifier.fit(X[:1000], y[:1000]).predict(X[1000:1003])
    array([1, 4, 0])
    """

    head: str | None = None
    class_weight: fitting.ClassWeight = None
    random_state: int | np.random.RandomState | None = 0

    def fit(self, X: Any, y: Any) -> Self:
        graph = as_graph(self.spec)
        data = self._fit_dataset(X, y, graph)
        model = fit_model(
            graph,
            data,
            head=self.head,
            seed=seed_of(self.random_state),
            class_weight=self._weights_by_name(),
            device=self.device,
        )
        return self._holding(model)

    def _holding(self, model: Model) -> Self:
        """A page may have further classes. All are sorted, as scikit-learn's scorers expect."""
        self.model_, self.graph_, self.preprocessing_ = model, model.graph, model.preprocessing
        known = {label_key(label) for label in self.classes_}
        if further := [name for name in model.classes if label_key(name) not in known]:
            are_numbers = self.classes_.dtype.kind in "iuf" and all(map(str.isdecimal, further))
            if are_numbers or self.classes_.dtype.kind not in "iufb":
                own = np.array(further, int if are_numbers else None)
                self.classes_ = np.union1d(self.classes_, own)
            else:
                self.classes_ = np.array([*self.classes_.tolist(), *sorted(further)], object)
        return self

    def _columns(self) -> NDArray[np.int64]:
        """Where each of the model's classes stands in ``classes_``."""
        labels = [*map(str, self.classes_)]
        return np.array([fitting.class_index(name, labels) for name in self.model_.classes])

    def _weights_by_name(self) -> fitting.ClassWeight:
        """As in scikit-learn, a key is any value that equals a label, and where every class has
        its weight, further keys are taken for classes that this fold lacks."""
        if not isinstance(self.class_weight, Mapping):
            return self.class_weight
        names = {label: str(label) for label in self.classes_}
        names |= {label_text(name): name for name in names.values()}
        weights = {
            names.get(key, names.get(label_text(key), key)): weight
            for key, weight in self.class_weight.items()
        }
        complete = weights.keys() >= {*names.values()}
        return {name: weights[name] for name in names.values()} if complete else weights

    def predict(self, X: Any) -> NDArray[Any]:
        scores = self._scores(X)
        return np.asarray(self.classes_[self._columns()[scores.argmax(axis=1)]])

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """(N, classes) probabilities, in the order of ``classes_``."""
        scores = self._scores(X)
        found = np.zeros((len(scores), len(self.classes_)))
        found[:, self._columns()] = fitting.probabilities(self.model_.head, scores)
        return found

    def _scores(self, X: Any) -> NDArray[np.float64]:
        check_is_fitted(self, "model_")
        return scorer_of(self.model_, self.device)(self._images(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # scikit-learn measures this on blobs of two features, in which there are no edges to see.
        tags.classifier_tags.poor_score = True
        return tags


def seed_of(random_state: int | np.random.RandomState | None) -> int:
    """A whole number is the seed itself, so that 0 means what ``--seed 0`` does."""
    generator = check_random_state(random_state)
    return int(random_state if isinstance(random_state, Integral) else generator.randint(2**31))
