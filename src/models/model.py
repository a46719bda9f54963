"""A fitted model: spec, preprocessing, head and class names."""

import hashlib
import os
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..compiler.spec_files import Spec, as_graph
from ..data.batches import Batch, read_batches
from ..data.dataset import Dataset
from ..data.load import load_data
from ..data.prepare.arrays import describe_flags
from ..data.prepare.pixels import as_float, join
from ..data.preprocessing import Preprocessing
from ..data.readers.choose import Source
from ..data.readers.chunks import label_text
from ..errors import DataError, ModelError
from ..graph.graph import Graph
from ..runtime.extract import Extractor
from ..runtime.heads import Head, PrototypeHead
from . import fitting
from .container import Parts, read_model, write_model


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Made by ``fit_model`` or ``load_model``, and never changed afterwards.

    ``images`` is always an array, a part of a data set, a path, or a list of paths.

    >>> import sightword as sw
    >>> data = sw.load_data("digits")
    >>> model = sw.fit_model("layer edges grid=4\\nedge all\\nhead centroid", data)
    >>> model.forget("9").classes[-1], model.predict_proba(data.test).shape
    ('8', (359, 10))
    """

    graph: Graph
    preprocessing: Preprocessing
    head: Head
    classes: tuple[str, ...]
    _seen: NDArray[np.int64] = field(default_factory=lambda: np.zeros((0, 2), np.int64))
    """The hash and the class of each training image, so that none is taken for a new one."""

    def predict(self, images: Any, *, device: str = "cpu") -> NDArray[np.str_]:
        """The name of each image's class."""
        return np.asarray(np.array(self.classes)[self._scores(images, device).argmax(axis=1)])

    def predict_proba(self, images: Any, *, device: str = "cpu") -> NDArray[np.float64]:
        """(N, classes) probabilities, in the order of ``classes``."""
        return fitting.probabilities(self.head, self._scores(images, device))

    def transform(self, images: Any, *, device: str = "cpu") -> NDArray[np.float32]:
        """(N, D) features; ``graph.columns`` says what each one is."""
        fitting.check_device(device)
        extract = Extractor(self.graph, device)
        parts = [extract(batch.images) for batch in self._read(images)]
        return np.concatenate([np.zeros((0, self.graph.dimensions), np.float32), *parts])

    def learn(self, name: str, images: Any, *, seed: int = 0) -> Self:
        """A model with one more class, made from these images alone. Other scores do not move."""
        head, name = self._prototypes("learn"), label_text(name)
        if not name:
            raise ModelError("the new class needs a name")
        if name in self.classes:
            raise ModelError(f"the model knows {name!r} already; forget it first to replace it")
        if not (parts := [batch.images for batch in self._read(images)]):
            raise DataError(f"there are no images to learn {name!r} from")
        pixels = join(parts)
        labels = np.full(len(pixels), len(self.classes))
        rows = fitting.examples(self.graph, pixels, labels)
        # Each image's copies go beside it, as they do when a whole head is fitted.
        order = slice(None) if rows.groups is None else rows.groups.argsort(kind="stable")
        return replace(
            self,
            head=head.with_class(rows.features[order], seed=seed),
            classes=(*self.classes, name),
            _seen=np.concatenate([self._seen, _marks(pixels, labels)]),
        )

    def forget(self, name: str) -> Self:
        """A model without that class and its prototypes. Other scores do not move."""
        head, index = self._prototypes("forget"), fitting.class_index(name, self.classes)
        seen = self._seen[self._seen[:, 1] != index]
        seen[:, 1] -= seen[:, 1] > index
        return replace(
            self,
            head=head.without_class(index),
            classes=self.classes[:index] + self.classes[index + 1 :],
            _seen=seen,
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one safetensors file, all or nothing."""
        write_model(
            path, Parts(self.graph, self.preprocessing, self.head, self.classes, self._seen)
        )

    def __repr__(self) -> str:
        return (
            f"<Model of {len(self.classes)} classes on {self.preprocessing} images;"
            f" {self.graph.dimensions} dimensions; head {self.graph.head.kind}>"
        )

    def _read(self, images: Any) -> Iterator[Batch]:
        flags = Counter[str]()
        for batch in read_batches(images, self.preprocessing):
            flags.update(batch.flags)
            yield batch
        for sentence in describe_flags(flags, self.preprocessing):
            warnings.warn(sentence, stacklevel=4)

    def _scores(self, images: Any, device: str) -> NDArray[np.float64]:
        fitting.check_device(device)
        score = fitting.scorer(self.graph, self.head, device)
        parts = [score(batch.images) for batch in self._read(images)]
        return np.concatenate([np.zeros((0, len(self.classes))), *parts])

    def _prototypes(self, verb: str) -> PrototypeHead:
        if not isinstance(self.head, PrototypeHead):
            raise ModelError(
                f"a {self.graph.head.kind} head cannot {verb} one class, since its classes are"
                " fitted together; fit it again, or use head prototypes, centroid or discriminant"
            )
        return self.head


def fit_model(
    spec: Spec,
    data: Dataset | Source,
    *,
    head: str | None = None,
    seed: int = 0,
    class_weight: fitting.ClassWeight = None,
    device: str = "cpu",
) -> Model:
    """Fit a spec on the training part of a data set, or of anything that ``load_data`` reads.

    ``class_weight`` is "balanced", or a weight for each class name.
    """
    graph = as_graph(spec)
    fitting.check_device(device)
    data = data if isinstance(data, Dataset) else load_data(data)
    images, labels = data.train.images, data.train.targets
    graph = fitting.checked_graph(graph, head, images.shape[2:])
    weights = fitting.class_weights(class_weight, labels, data.classes)
    fitted = fitting.fit_graph(
        graph, images, labels, len(data.classes), seed=seed, class_weight=weights, device=device
    )
    return Model(graph, data.preprocessing, fitted, data.classes, _marks(images, labels))


def fitted_on(model: Model, images: NDArray[Any]) -> NDArray[np.bool_]:
    """Which of these prepared images were among the model's training images."""
    return np.isin(_hashes(images), model._seen[:, 0])


def _marks(images: NDArray[Any], labels: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.stack([_hashes(images), labels], axis=1)


def _hashes(images: NDArray[Any]) -> NDArray[np.int64]:
    digests = (
        hashlib.sha256(as_float(image).tobytes()).digest()[:8] for image in np.asarray(images)
    )
    return np.frombuffer(b"".join(digests), "<i8")


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a model file. Nothing in it is run, and it needs no other file."""
    return Model(*read_model(path))
