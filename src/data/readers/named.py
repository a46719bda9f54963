"""Public data sets that can be asked for by name."""

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ...errors import DataError
from ..splits import holdout
from .array_files import read_array_folder
from .chunks import Chunk, Reading

FILES = (
    "train-images-idx3-ubyte.gz",
    "train-labels-idx1-ubyte.gz",
    "t10k-images-idx3-ubyte.gz",
    "t10k-labels-idx1-ubyte.gz",
)
SYSTEM_FOLDER = Path("/usr/share/datasets")
DIGITS_WHITE = 16.0


@dataclass(frozen=True)
class Published:
    """Four IDX files. The MD5 sums are those of the published files, in the order of FILES."""

    urls: tuple[str, ...]
    md5: tuple[str, ...]
    classes: tuple[str, ...]
    debian: str | None = None


PUBLISHED = {
    "fashion-mnist": Published(
        (
            "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
            "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
        ),
        (
            "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
            "25c81989df183df01b3e8a0aad5dffbe",
            "bef4ecab320f06d8554ea6380940ec79",
            "bb300cfdad3c16e7a12a480ee83cd310",
        ),
        (
            *("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat"),
            *("Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"),
        ),
        debian="dataset-fashion-mnist",
    ),
    "mnist": Published(
        (
            "https://ossci-datasets.s3.amazonaws.com/mnist/",
            "https://storage.googleapis.com/cvdf-datasets/mnist/",
        ),
        (
            "f68b3c2dcbeaaa9fbdd348bbdeb94873",
            "d53e105ee54ea40749a09fcbcd1e9432",
            "9fb629c4189551a2d022fa330f9573f3",
            "ec29112dd5afa0611ce80d1b7f02629c",
        ),
        tuple("0123456789"),
    ),
    "kmnist": Published(
        (
            "https://codh.rois.ac.jp/kmnist/dataset/kmnist/",
            "http://codh.rois.ac.jp/kmnist/dataset/kmnist/",
        ),
        (
            "bdb82020997e1d708af4cf47b453dcf7",
            "e144d726b3acfaa3e44228e80efcd344",
            "5c965bf0a639b31b8f53240b1b52f4d7",
            "7320c461ea6c1c855c0b718fb2a4b134",
        ),
        ("o", "ki", "su", "tsu", "na", "ha", "ma", "ya", "re", "wo"),
    ),
}
NAMES = ("digits", *PUBLISHED)


def read_named(name: str, reading: Reading) -> Iterator[Chunk]:
    if name == "digits":
        yield from _digits(reading)
        return
    folder = locate(name)
    reading.classes = PUBLISHED[name].classes
    names = {str(index): text for index, text in enumerate(reading.classes)}
    for chunk in read_array_folder(folder, _files_in(folder), reading):
        labels = chunk.labels and [names.get(label, label) for label in chunk.labels]
        yield replace(chunk, labels=labels)


def cache_folder() -> Path:
    import pooch

    return Path(os.environ.get("SIGHTWORD_CACHE") or pooch.os_cache("sightword"))


def locate(name: str) -> Path:
    """The folder with a published set's files: the user's cache, Debian's, or a new download."""
    cache = cache_folder() / name
    for folder in (cache, SYSTEM_FOLDER / name):
        if len(_files_in(folder)) == len(FILES):
            return folder
    for file, md5 in zip(FILES, PUBLISHED[name].md5, strict=True):
        _download(name, file, md5, cache)
    return cache


def _files_in(folder: Path) -> list[Path]:
    forms = ([folder / file, folder / file.removesuffix(".gz")] for file in FILES)
    return [path for form in forms for path in [p for p in form if p.is_file()][:1]]


def _download(name: str, file: str, md5: str, cache: Path) -> None:
    import pooch

    published = PUBLISHED[name]
    logger = pooch.get_logger()
    level = logger.level
    for url in (base + file for base in published.urls):
        print(f"downloading {url}", file=sys.stderr)
        logger.setLevel("WARNING")
        try:
            pooch.retrieve(url, f"md5:{md5}", fname=file, path=cache)
        except ValueError:
            cause = "what arrived does not match the published checksum"
        except OSError as error:
            status = getattr(getattr(error, "response", None), "status_code", None)
            cause = f"the server answered {status}" if status else error.strerror or "no connection"
        else:
            return
        finally:
            logger.setLevel(level)
    package = f"install Debian's {published.debian}, or " if published.debian else ""
    raise DataError(
        f"cannot download {name} from {url}: {cause}; {package}put its four IDX files in {cache}"
    )


def _digits(reading: Reading) -> Iterator[Chunk]:
    """scikit-learn's 8×8 digits. Their split is made here, so that it is the same for any use."""
    from sklearn.datasets import load_digits

    digits = load_digits()
    reading.layouts.append("arrays")
    train, test = holdout(digits.target)
    reading.note(
        f"digits has no test part, so {len(test)} of its {len(digits.target):,} images are held out"
        " (stratified, seed 0)"
    )
    for part, start, rows in (("train", 0, train), ("test", len(train), test)):
        labels = [str(label) for label in digits.target[rows]] if reading.labelled else None
        yield Chunk("digits", start, digits.images[rows, None], labels=labels, part=part)
