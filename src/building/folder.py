"""A build's folder: its files, and the design that the same command resumes from."""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from ..errors import SightwordError
from ..files import write_text
from ..graph.frozen import Frozen
from ..models.comments import comment
from ..models.model import Model, load_model
from ..own_files import OwnFiles
from ..search.limits import OutOfTime
from .design import Design
from .finding_design import FindingDesign

PAGE = "page.sight"
FROM_THE_PAGE = ("page.model", "best.sight", "best.model", "report.html")
"""The files that a whole build writes after the page, and that go stale with it."""
VERSION = 2
AnyDesign = TypeVar("AnyDesign", Design, FindingDesign)


class _Chosen(Frozen):
    """``searches/design.json``."""

    version: int = VERSION
    key: str
    """A hash of the pictures and the options that it was chosen for."""
    design: Design | FindingDesign


class BuildFolder:
    def __init__(self, path: str | os.PathLike[str], page_only: bool) -> None:
        """Refuses a folder in which something of the user's would be replaced."""
        self.path = Path(path)
        if self.path.exists() and not self.path.is_dir():
            raise SightwordError(f"{self.path} is a file; a build needs a folder")
        self.search = self.path / "searches/page"
        self._chosen, ledger = (
            self.path / "searches/design.json",
            self.path / "searches/written.json",
        )
        self.files = OwnFiles(self.path, ledger)
        if self.search.exists() and not self._chosen.exists() and not ledger.exists():
            self._upgrade()
        self.files.check([PAGE] if page_only else [PAGE, *FROM_THE_PAGE])

    def _upgrade(self) -> None:
        from ..migrations.builds import upgrade_build

        best = None
        with suppress(OSError, SightwordError):
            best = load_model(self.path / "best.model").graph
        upgrade_build(self.files, best)

    def design(self, asked_for: object, choices: Iterable[AnyDesign]) -> tuple[AnyDesign, bool]:
        """The stored one if it was asked for alike, or else the last of the ``choices``.

        Also whether there was time for them all. The first must take no time.
        """
        key, later = hashlib.sha256(repr(asked_for).encode()).hexdigest(), iter(choices)
        design = next(later)
        if isinstance(kept := self._stored(key), type(design)):
            return kept, True
        try:
            for improved in later:
                design = improved
        except OutOfTime:
            return design, False
        self._chosen.parent.mkdir(parents=True, exist_ok=True)
        write_text(self._chosen, _Chosen(key=key, design=design).model_dump_json(indent=1) + "\n")
        return design, True

    def _stored(self, key: str) -> Design | FindingDesign | None:
        try:
            chosen = _Chosen.model_validate_json(self._chosen.read_bytes())
        except (FileNotFoundError, ValidationError):
            return None
        if chosen.version > VERSION:
            raise SightwordError(
                f"{self.path} is a version {chosen.version} build, but this Sightword reads version"
                f" {VERSION}; upgrade it"
            )
        return chosen.design if chosen.key == key else None

    def write_pages(self, page: str, front: dict[str, str]) -> None:
        """The models and the report of another page go first."""
        self.files.check([PAGE])
        old = self.path / PAGE
        if not (old.exists() and old.read_bytes() == page.encode()):
            self.files.remove(FROM_THE_PAGE)
        self.files.write_text(PAGE, page)
        self.files.write_folder("front", front)

    def write_models(self, page: Model | None, best_text: str, best: Model) -> list[str]:
        """The names of the files. The report of the models before them goes."""
        self.files.remove(["report.html"])
        opening = comment("The most accurate spec that sightword build found.")
        self.files.write_text("best.sight", opening + best_text)
        models = {"page.model": page, "best.model": best}
        for name, model in models.items():
            if model:
                with self.files.replacing(name) as scratch:
                    model.save(scratch)
        return ["page.model", "best.sight", "best.model"] if page else ["best.sight", "best.model"]
