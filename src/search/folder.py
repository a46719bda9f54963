"""The run folder: one record a step, so that a search resumes after any interruption."""

import csv
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, TypeVar

import filelock
from pydantic import ValidationError

from ..errors import SightwordError
from ..files import csv_text, write_text
from ..graph.frozen import Frozen
from ..graph.graph import Graph
from ..own_files import OwnFiles
from .result import SearchResult
from .settings import Settings
from .state import Row, State

VERSION = 2
LEDGER = "written.json"
_LOCK = ".lock"


class Identity(Frozen):
    """``run.json``: all that decides the result."""

    version: Literal[1, 2] = 2
    settings: Settings
    base: Graph
    data: str
    """For the reader; the fingerprints are what must match."""
    images: int
    train_fingerprint: str
    test_fingerprint: str
    vocabulary: str | None = None
    """The hash of the user's own, if there is one."""

    def differences(self, stored: "Identity") -> list[str]:
        found = [
            f"{name.rstrip('_')} was {_shown(was)} and is now {_shown(now)}"
            for name in Settings.model_fields
            if (was := getattr(stored.settings, name)) != (now := getattr(self.settings, name))
        ]
        if stored.base != self.base:
            found.append("the base spec or its head differs")
        if stored.vocabulary != self.vocabulary:
            found.append("the vocabulary differs")
        if stored.train_fingerprint != self.train_fingerprint:
            found.append(f"it was run on other training data: {stored.images:,} of {stored.data}")
        elif stored.test_fingerprint != self.test_fingerprint:
            found.append("the test data differs")
        return found


def _shown(value: object) -> str:
    if isinstance(value, tuple):
        return ",".join(map(str, value)) or "empty"
    return "unset" if value is None else str(value)


class Record(Frozen):
    state: State
    candidates: list[Row]


Stored = TypeVar("Stored", Identity, SearchResult)


def _read(kind: type[Stored], path: Path) -> Stored | None:
    """None if the file is missing or damaged."""
    try:
        return kind.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError as error:
        for problem in error.errors():
            if problem["loc"] == ("version",):
                raise SightwordError(
                    f"{path} is version {problem['input']}, but this Sightword reads "
                    f"version {VERSION}; upgrade it"
                ) from None
        return None


def open_run(path: str | os.PathLike[str]) -> SearchResult:
    """The result in a search's folder."""
    folder = Path(path)
    if result := _read(SearchResult, folder / "result.json"):
        if result.version == 1:
            from ..migrations.searches import with_front_graphs

            return with_front_graphs(result, folder)
        return result
    if (folder / "run.json").exists():
        raise SightwordError(f"the search in {path} has not finished; run its command again")
    raise SightwordError(f"{path} is not a search folder: it has no run.json")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.candidates = 0
        self._own = OwnFiles(path, path / LEDGER)

    @classmethod
    @contextmanager
    def opened(cls, path: str | os.PathLike[str], identity: Identity) -> Iterator["RunFolder"]:
        """A folder for this search alone, new or resumed."""
        folder = Path(path)
        if folder.exists() and not folder.is_dir():
            raise SightwordError(f"{path} is a file; a search needs a folder")
        folder.mkdir(parents=True, exist_ok=True)
        if not (folder / "run.json").exists() and any(p.name[0] != "." for p in folder.iterdir()):
            raise SightwordError(f"{path} holds other files; give a search a new or empty folder")
        try:
            lock = filelock.FileLock(folder / _LOCK).acquire(blocking=False)
        except filelock.Timeout:
            raise SightwordError(f"{path} is in use by another search") from None
        with lock:
            stored = _read(Identity, folder / "run.json")
            if stored is None and any(folder.glob("steps/[0-9]*.json")):
                raise SightwordError(
                    f"{folder / 'run.json'} is damaged, so nothing shows that the steps in "
                    f"{path} belong to this search; use another folder"
                )
            if stored and (differences := identity.differences(stored)):
                raise SightwordError(
                    f"{path} holds another search: {'; '.join(differences)}. "
                    "Repeat its command to resume it, or use another folder"
                )
            if stored is None:
                write_text(folder / "run.json", identity.model_dump_json(indent=1) + "\n")
            for leftover in folder.glob("**/.partial-*"):
                leftover.unlink()
            (folder / "steps").mkdir(exist_ok=True)
            opened = cls(folder)
            if (folder / "best.sight").exists() and not (folder / LEDGER).exists():
                opened._adopt()
            opened._own.check(["best.sight", "candidates.csv"])
            yield opened

    def _adopt(self) -> None:
        from ..migrations.builds import adopt_search

        with suppress(SightwordError):  # Without a result, nothing shows that a file is unedited.
            result = open_run(self.path)
            specs = {point.file: point.graph for point in result.front}
            adopt_search(self._own, {"best.sight": result.graph, **specs})

    def _step(self, number: int) -> Path:
        return self.path / "steps" / f"{number:04}.json"

    def _records(self) -> Iterator[Record]:
        """The unbroken run of sound records from the first."""
        number = 1
        while True:
            try:
                yield Record.model_validate_json(self._step(number).read_bytes())
            except (FileNotFoundError, ValidationError):
                return
            number += 1

    def resume(self) -> State | None:
        """The last sound state. Steps after a damaged record are done again."""
        state = None
        for record in self._records():
            state, self.candidates = record.state, self.candidates + len(record.candidates)
        return state

    def record(self, state: State, rows: list[Row]) -> None:
        write_text(self._step(state.step), Record(state=state, candidates=rows).model_dump_json())
        self.candidates += len(rows)

    def finish(self, result: SearchResult, specs: Mapping[str, str]) -> None:
        """Write the specs, by file name, and the table; then the result, which vouches for them."""
        (self.path / "result.json").unlink(missing_ok=True)
        self._own.write_text("best.sight", specs["best.sight"])
        self._own.write_folder("front", {point.file: specs[point.file] for point in result.front})
        with (
            self._own.replacing("candidates.csv") as scratch,
            scratch.open("w", encoding="utf-8", newline="") as stream,
        ):
            table = csv.writer(stream)
            table.writerow(["step", *Row._fields])
            for record in self._records():
                table.writerows([record.state.step, *map(_cell, row)] for row in record.candidates)
        write_text(self.path / "result.json", result.model_dump_json(indent=1) + "\n")


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.4g}"
    return csv_text(value) if isinstance(value, str) else value
