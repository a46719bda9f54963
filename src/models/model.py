"""A fitted model: spec, preprocessing, head and class names."""

import hashlib
import json
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import ValidationError

from ..compiler.spec_files import bundled, read_spec
from ..data.batches import read_batches, read_images, with_warnings
from ..data.changes import Varied
from ..data.dataset import Split
from ..data.prepare.pixels import as_float, join
from ..data.preprocessing import Preprocessing, StoredPreprocessing
from ..data.readers.chunks import label_text
from ..errors import DataError, ModelError
from ..files import is_safetensors
from ..graph import limits
from ..graph.diagnostics import SpecError
from ..graph.frozen import Frozen
from ..graph.graph import Graph
from ..pickling import recorded
from ..runtime.extract import extract
from ..runtime.heads import Head, PrototypeHead, restore_head
from ..runtime.heads.cells import CellNetwork
from ..runtime.heads.votes import votes_head
from ..wording import counted
from . import fitting
from .container import VERSIONS, check_version, part_of, read_container, write_container
from .familiar import ENOUGH_TO_WATCH, FEWEST, Familiar, middle_of
from .finding.finds import Finder, Finds
from .pages import classes_of, has_votes
from .raw_frames import shrunk
from .reading import own_rule
from .recall import Recall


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
    _familiar: Familiar | None = None
    recall: Recall | None = None
    """If one was asked for: the class, and what its threshold gave on held-out training images."""

    def predict(self, images: Any, *, device: str = "cpu") -> NDArray[np.str_]:
        """The name of each image's class."""
        return np.asarray(self._names.take(self._scores(images, device).argmax(axis=1)))

    def predict_proba(self, images: Any, *, device: str = "cpu") -> NDArray[np.float64]:
        """(N, classes) probabilities, in the order of ``classes``."""
        return fitting.probabilities(self.head, self._scores(images, device))

    def find(self, picture: Any) -> Finds:
        """What a page with ``head finds`` finds in one picture, of any size."""
        found = [*islice(self._finds_in(picture), 2)]
        if len(found) != 1:
            raise DataError(f"`find` takes one picture, not {'several' if found else 'none'}")
        return found[0]

    def transform(self, images: Any, *, device: str = "cpu") -> NDArray[np.float32]:
        """(N, D) features; ``graph.columns`` says what each one is."""
        fitting.check_device(device)
        batches = self._read(images)
        parts = [extract(self.graph, batch, device) for batch in batches]
        return np.concatenate([np.zeros((0, self.graph.dimensions), np.float32), *parts])

    def unfamiliar(self, images: Any) -> list[str]:
        """For each image that is unlike the training images, the sentence that is out of its range.

        For the others it is "", as it is for all under a page's text or a version 1 file.
        """
        if doubt := watch_caveat(self):
            warnings.warn(doubt, stacklevel=2)
        if self.graph.finds:
            batches = (batch.images for batch in read_batches(images, self.preprocessing))
            return [reason for batch in batches for reason in out_of_range(self, batch)]
        return [reason for batch in self._read(images) for reason in out_of_range(self, batch)]

    def learn(self, name: str, images: Any, *, seed: int = 0) -> Self:
        """A model with one more class, made from these images alone. Other scores do not move."""
        head, name = self._prototypes("learn"), label_text(name)
        if not name:
            raise ModelError("the new class needs a name")
        if name in self.classes:
            raise ModelError(f"the model knows {name!r} already; forget it first to replace it")
        if not (parts := [*self._read(images)]):
            raise DataError(f"there are no images to learn {name!r} from")
        pixels = join(parts)
        labels = np.full(len(pixels), len(self.classes))
        rows = fitting.examples(self.graph, Varied.unchanged(Split(pixels, labels)))
        # Each image's copies go beside it, as they do when a whole head is fitted.
        order = rows.originals.argsort(kind="stable")
        return replace(
            self,
            head=head.with_class(rows.features[order], seed=seed),
            classes=(*self.classes, name),
            _seen=np.concatenate([self._seen, seen_images(pixels, labels)]),
            _familiar=self._familiar and self._familiar.with_class(pixels, len(self.classes)),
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
            _familiar=self._familiar and self._familiar.without_class(index),
            recall=None if self.recall and self.recall.name == self.classes[index] else self.recall,
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one safetensors file, all or nothing."""
        write_container(path, "model", *self._contents())

    def _contents(self) -> tuple[str, dict[str, torch.Tensor]]:
        """The record and the tensors of its file."""
        graph, rule = self.graph.model_dump(mode="json"), self.preprocessing.model_dump()
        record: dict[str, Any] = {"graph": graph, "preprocessing": rule, "classes": self.classes}
        tensors = self.head.state_dict(prefix="head.") | {"seen": torch.tensor(self._seen)}
        if self.recall:
            record["recall"] = self.recall.model_dump()
        if self._familiar:
            record["watch"] = self._familiar.graph.model_dump(mode="json")
            tensors |= {f"familiar.{k}": v for k, v in self._familiar.tensors().items()}
        return json.dumps(record), tensors

    def __reduce__(self) -> tuple[Any, ...]:
        text, tensors = self._contents()
        arrays = {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
        return recorded(self, VERSIONS["model"][-1], text, arrays)

    @classmethod
    def _from_record(cls, version: str, text: str, arrays: dict[str, NDArray[Any]]) -> "Model":
        check_version("this pickle", "model", version)
        tensors = {name: torch.tensor(array) for name, array in arrays.items()}
        return _restored(cls, "this pickled model", text, tensors)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Only a pickle without a version comes here."""
        from ..migrations.models import pickled_fields

        vars(self).update(pickled_fields(state))

    def __repr__(self) -> str:
        return (
            f"<Model of {len(self.classes)} classes on {self.preprocessing} images;"
            f" {self.graph.dimensions} dimensions; head {self.graph.head.kind}>"
        )

    @cached_property
    def _names(self) -> NDArray[np.str_]:
        return np.array(self.classes)

    @cached_property
    def _finder(self) -> Finder:
        network = self.head if isinstance(self.head, CellNetwork) else None
        return Finder(self.graph, self.classes, network)

    def _scores(self, images: Any, device: str) -> NDArray[np.float64]:
        if self.graph.finds:
            parts = [found.peaks[None] for found in self._finds_in(images)]
        else:
            parts = [*map(scorer_of(self, device), self._read(images))]
        return (
            parts[0] if len(parts) == 1 else np.vstack([np.zeros((0, len(self.classes))), *parts])
        )

    def _finds_in(self, images: Any) -> Iterator[Finds]:
        if not self.graph.finds:
            raise ModelError("this model names whole pictures; only a page with `head finds` finds")
        rule = self.preprocessing
        for batch in with_warnings(read_batches(images, rule), rule):
            yield from self._finder.finds_in(batch)

    def _read(self, images: Any) -> Iterable[NDArray[Any]]:
        self.graph.check_names_pictures("features of whole pictures")
        return read_images(shrunk(images, self.preprocessing), self.preprocessing)

    def _prototypes(self, verb: str) -> PrototypeHead:
        if not isinstance(self.head, PrototypeHead):
            raise ModelError(
                f"a {self.graph.head.kind} head cannot {verb} one class, since its classes are"
                " fitted together; fit it again, or use head prototypes, centroid or discriminant"
            )
        return self.head


def scorer_of(model: Model, device: str) -> fitting.Scorer:
    """For prepared images."""
    model.graph.check_names_pictures("naming whole pictures")
    warn_if_empty(model)
    fitting.check_device(device)
    return partial(fitting.scores_of, model.graph, model.head, device=device)


def finder_of(model: Model) -> Finder:
    return model._finder


def familiar_of(model: Model) -> Familiar | None:
    return model._familiar


def warn_if_empty(model: Model) -> None:
    if not model.graph.dimensions:
        answer = model.classes[model.head.predict(np.zeros((1, 0), np.float32))[0]]
        text = f"the page has no sentences, so it answers {answer!r} for every picture"
        warnings.warn(text, stacklevel=4)


def answers_of(
    model: Model, images: Any, classes: Sequence[str], device: str = "cpu"
) -> NDArray[np.int64]:
    """Each image's answer, as an index into ``classes``, which hold all of the model's own."""
    indices = np.array([classes.index(name) for name in model.classes])
    return np.asarray(indices[model._scores(images, device).argmax(axis=1)])


def watch_caveat(model: Model) -> str:
    """Why ``unfamiliar`` cannot be relied on, if that is for want of training images; or ""."""
    count = model._familiar.pictures if model._familiar else len(np.unique(model._seen[:, 0]))
    if not 0 < count < (ENOUGH_TO_WATCH if model._familiar else FEWEST):
        return ""
    flags = "will miss many strange pictures" if model._familiar else "flags nothing"
    return (
        f"with {counted(count, 'distinct training picture')}, `unfamiliar` {flags};"
        f" it needs about {ENOUGH_TO_WATCH}"
    )


def page_model(graph: Graph, rule: Preprocessing | None = None, name: str = "the page") -> Model:
    """A page as the model that it is. ``rule`` is how its images are read, if that is known."""
    if getattr(graph.head, "hidden", 0):
        raise ModelError(f"{name} has `hidden=`, and so no votes; use the .model fitted from it")
    if not has_votes(graph):
        raise ModelError(f"{name} has no votes yet; `sightword fit` writes them")
    if (rule := rule or own_rule(graph)) is None:
        raise ModelError(
            f"{name} does not say how large its images are; add a line such as `size=28`"
        )
    return Model(graph, rule, votes_head(graph), classes_of(graph))


def out_of_range(model: Model, images: NDArray[Any]) -> list[str]:
    """``Model.unfamiliar`` for prepared images."""
    if not (model._familiar and len(images)):
        return [""] * len(images)
    return model._familiar.reasons(middle_of(images) if model.graph.finds else images)


def fitted_on(model: Model, images: NDArray[Any]) -> NDArray[np.bool_]:
    """Which of these prepared images were among the model's training images."""
    return np.isin(_hashes(images), model._seen[:, 0])


def seen_images(images: NDArray[Any], labels: NDArray[np.int64]) -> NDArray[np.int64]:
    """The hash and the class of each."""
    return np.stack([_hashes(images), labels], axis=1)


def _hashes(images: NDArray[Any]) -> NDArray[np.int64]:
    digests = (
        hashlib.sha256(as_float(image).tobytes()).digest()[:8] for image in np.asarray(images)
    )
    return np.frombuffer(b"".join(digests), "<i8")


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a model file or a page. Nothing in it is run, and it needs no other file."""
    if is_page(path):
        return page_model(read_spec(path), name=str(path))
    return _restored(Model, str(path), *read_container(path, "model"))


def _restored(kind: type[Model], name: str, text: str, tensors: dict[str, torch.Tensor]) -> Model:
    try:
        record = _Record.model_validate_json(text)
        graph = Graph.from_json(json.dumps(record.graph))
        state, seen = part_of(tensors, "head."), tensors.get("seen")
        head = votes_head(graph) if has_votes(graph) else restore_head(graph.head, state)
        sizes = (graph.dimensions, len(record.classes), (2,))
        if seen is None or (head.dimensions, head.n_classes, seen.shape[1:]) != sizes:
            raise ModelError("its tensors do not fit its spec and classes")
        watch = record.watch and Graph.from_json(json.dumps(record.watch))
        familiar = Familiar.restored(watch, part_of(tensors, "familiar.")) if watch else None
        marks = seen.long().numpy()
        return kind(
            graph, record.preprocessing, head, record.classes, marks, familiar, record.recall
        )
    except ValidationError as error:
        problem = error.errors()[0]
        cause = f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
    except SpecError as error:
        cause = f"{error.diagnostics[0].file}: {error.diagnostics[0].reason}"
    except ModelError as error:
        cause = str(error)
    raise ModelError(f"{name} cannot be read ({cause}); a newer Sightword may have written it")


def is_page(path: str | os.PathLike[str]) -> bool:
    """Told without compiling, so that any other file gets a message about models."""
    found = Path(path) if Path(path).exists() else bundled().get(os.fspath(path), Path(path))
    with found.open(encoding="utf-8-sig", errors="replace") as file:
        text = "" if is_safetensors(found) else file.read(limits.FILE_CHARACTERS)
    return bool(re.search(r"(?im)^[^\S\n]*head\s+(votes|finds)\b", text))


class _Record(Frozen):
    """What a model file holds beside its tensors."""

    graph: dict[str, Any]
    preprocessing: StoredPreprocessing
    classes: tuple[str, ...]
    watch: dict[str, Any] | None = None
    recall: Recall | None = None
