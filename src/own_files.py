"""The files that a command wrote in a folder, so that it replaces or deletes no one else's work."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import SightwordError
from .files import replacing, write_text
from .wording import listing


class OwnFiles:
    """A file is ours while its SHA-256 is one that the ledger holds for its name."""

    def __init__(self, folder: Path, ledger: Path) -> None:
        self.folder, self._ledger = folder, ledger
        self._hashes: dict[str, list[str]] = {}
        try:
            self._hashes = dict(json.loads(ledger.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return  # Then nothing is known to be ours, and nothing is replaced.

    def is_theirs(self, name: str) -> bool:
        """Whether something is there that we did not write, or that has changed since."""
        path = self.folder / name
        return path.exists() and not (path.is_file() and _hash(path) in self._hashes.get(name, ()))

    def check(self, names: Iterable[str]) -> None:
        """Refuse to go on if writing these would replace someone's work."""
        theirs = [name for name in names if self.is_theirs(name)]
        if edited := [name for name in theirs if name in self._hashes]:
            raise SightwordError(
                f"{self.folder / edited[0]} has been edited, and would be replaced; move it, or use"
                " another folder"
            )
        if theirs:
            raise SightwordError(
                f"{self.folder} already holds {listing(theirs, 'and')}, which would be replaced;"
                " use another folder"
            )

    def adopt(self, names: Iterable[str], edited: Iterable[str] = ()) -> None:
        """Take these as ours as they now are, and those as ours but edited since."""
        self._hashes |= {name: [] for name in edited}
        self._hashes |= {name: [_hash(self.folder / name)] for name in names}
        self._save()

    @contextmanager
    def replacing(self, name: str) -> Iterator[Path]:
        """As ``files.replacing``. The old file is checked just before the new takes its place."""
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        with replacing(self.folder / name) as scratch:
            yield scratch
            new = _hash(scratch)
            self.check([name])
            # Until the new file is in place, a crash must leave the old one ours too.
            self._hashes[name] = [*self._hashes.get(name, ()), new]
            self._save()
        self._hashes[name] = [new]
        self._save()

    def write_text(self, name: str, text: str) -> None:
        with self.replacing(name) as scratch:
            scratch.write_bytes(text.encode())

    def write_folder(self, folder: str, texts: dict[str, str]) -> None:
        """These become all our files under ``folder``. Anyone else's stay, in their place too."""
        self.remove(n for n in [*self._hashes] if n.startswith(f"{folder}/") and n not in texts)
        for name, text in texts.items():
            if not self.is_theirs(name):
                self.write_text(name, text)

    def remove(self, names: Iterable[str]) -> None:
        """Delete those that are still ours."""
        for name in names:
            path = self.folder / name
            is_inside = path.parent.resolve().is_relative_to(self.folder.resolve())
            if name in self._hashes and is_inside and not self.is_theirs(name):
                path.unlink(missing_ok=True)
                del self._hashes[name]
        self._save()

    def _save(self) -> None:
        self._ledger.parent.mkdir(parents=True, exist_ok=True)
        write_text(self._ledger, json.dumps(self._hashes, indent=1) + "\n")


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
