"""The search as a scikit-learn classifier."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from ..compiler.spec_files import as_graph
from ..models.estimators import SpecClassifier, seed_of
from ..models.fit import fit_model


@dataclass(eq=False, repr=False, kw_only=True)
class SpecSearch(SpecClassifier):
    """Searches for sentences to add to ``spec``, then fits the winner on all the images.

    ``options`` are further keywords of ``search_spec``. After ``fit``, ``graph_`` is the winner
    and ``result_`` the SearchResult. There are no test images here, so its scores flatter;
    score the estimator on images that it has not seen.

    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(return_X_y=True)
    >>> search = SpecSearch("layer edges grid=2\\nedge all", head="ridge", budget=1, candidates=40)
    >>> len(search.fit(X[:500], y[:500]).result_.sentences)
    1
    """

    budget: int = 12
    candidates: int = 600
    metric: str = "accuracy"
    options: Mapping[str, Any] | None = None
    out: str | os.PathLike[str] | None = None

    def fit(self, X: Any, y: Any) -> Self:
        from .run import search_spec

        graph, seed = as_graph(self.spec), seed_of(self.random_state)
        data = self._fit_dataset(X, y, graph)
        shared: dict[str, Any] = {
            "head": self.head,
            "class_weight": self._weights_by_name(),
            "device": self.device,
        }
        own = {name: getattr(self, name) for name in ("budget", "candidates", "metric", "out")}
        self.result_ = search_spec(
            graph, data, **{**shared, **own, "seed": seed, **(self.options or {})}
        )
        return self._holding(fit_model(self.result_.graph, data, seed=seed, **shared))
