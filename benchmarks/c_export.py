"""The C export's speed, size and agreement with Python, each beside what it would replace.

    python benchmarks/c_export.py [--finder PAGE PICTURES] [--agree MODEL PICTURES]...

--finder is a page that finds and its pictures, such as build/finding/all-0/page.sight and
build/finding/data/all-0/test/images after finding.py. Run it on an idle machine. Needs gcc,
arm-none-eabi-gcc with newlib, qemu-system-arm, and the `benchmarks` and `onnx` extras.
"""

import argparse
import ctypes
import io
import subprocess
import tempfile
import warnings
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import torch
from one_picture import hog
from PIL import Image
from speed import best_seconds

import sightword as sw
from sightword.models.baselines.networks import build_network

CORTEX_M4 = "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -Os -std=gnu99"
LINKING = "-ffunction-sections -fdata-sections -Wl,--gc-sections -nostartfiles --specs=nano.specs"
EMULATED = 1000
"""The pictures that are run under QEMU."""


def run(folder: Path, *command: object) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


class Library:
    """An export, built as a shared library and called through ctypes."""

    def __init__(self, model: sw.Model, folder: Path, compiler: str = "gcc") -> None:
        folder, self.classes = Path(tempfile.mkdtemp(dir=folder)), len(model.classes)
        sw.export_c(model, folder / "model.c")
        options = "-O3", "-march=native", "-shared", "-fPIC"
        run(folder, compiler, *options, "model.c", "-o", "model.so", "-lm")
        self.library = ctypes.CDLL(str(folder / "model.so"))
        self.library.model_scratch.restype = ctypes.c_size_t

    def call(self, picture: np.ndarray, finds: bool = False) -> Callable[[], int]:
        """With its arguments made ready, so that little of the time is Python's."""
        height, width, channels = np.atleast_3d(picture).shape
        pixels = ctypes.create_string_buffer(picture.tobytes())
        scratch = ctypes.create_string_buffer(self.library.model_scratch(height, width))
        self.probabilities, flag = (ctypes.c_float * self.classes)(), (ctypes.c_int * 1)()
        given = pixels, height, width, channels, scratch
        if not finds:
            return partial(self.library.model_predict, *given, self.probabilities, flag)
        found, counts = ctypes.create_string_buffer(100 * 48), (ctypes.c_int * self.classes)()
        return partial(self.library.model_find, *given, found, 100, counts, flag)

    def answers(self, pictures: Sequence[np.ndarray]) -> np.ndarray:
        """A row for each: the class, and then the probabilities."""
        return np.array([[self.call(each)(), *self.probabilities] for each in pictures])


def articles_network(image: np.ndarray) -> Callable[[], object]:
    """Under onnxruntime, on one thread. Its time does not depend on its weights."""
    given, options = image[None, None] / np.float32(255), onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    network = build_network("cnn", (1, *image.shape), 10).to(memory_format=torch.contiguous_format)
    with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
        program = torch.onnx.export(network.eval(), (torch.tensor(given),), dynamo=True)
    session = onnxruntime.InferenceSession(program.model_proto.SerializeToString(), options)
    return partial(session.run, None, {session.get_inputs()[0].name: given})


def print_times(title: str, jobs: dict[str, Callable[[], object]], calls: int) -> None:
    seconds = best_seconds(jobs, 30, calls)
    print(f"\n| {title} | Microseconds | Times the first |\n|---|--:|--:|")
    for name, own in seconds.items():
        print(f"| {name} | {1e6 * own:,.1f} | {own / next(iter(seconds.values())):.2f} |")


def agreement(model: sw.Model, pictures: Sequence[np.ndarray], answers: np.ndarray) -> str:
    with warnings.catch_warnings(action="ignore"):
        odds = np.concatenate([model.predict_proba(each[None]) for each in pictures])
    same = (odds.argmax(axis=1) == answers[:, 0]).sum()
    worst = np.abs(odds - answers[:, 1:]).max()
    return f"{same:,} of {len(pictures):,} labels agree, and probabilities to {worst:.1e}"


def on_cortex_m4(name: str, images: np.ndarray, folder: Path) -> str:
    """Flash is that of a link with nothing but the export and the libraries that it calls."""
    model = sw.load_model(name)
    written = sw.export_c(model, folder / "model.c", unfamiliar=False)
    build = "arm-none-eabi-gcc", *CORTEX_M4.split(), *LINKING.split(), "-I.", "model.c"
    kept = "-Wl,-e,model_predict,-u,model_scratch,-u,model_classes,-u,model_flags"
    run(folder, *build, kept, "-lm", "-o", "alone")
    code, data, zeroed = map(int, run(folder, "arm-none-eabi-size", "alone").split()[6:9])
    board = Path(__file__).with_name("cortex_m4.c").resolve()
    run(
        folder,
        *build,
        board,
        "-Wl,-e,reset,-u,vectors,--section-start=.vectors=0",
        "-lm",
        "-o",
        "whole",
    )
    (folder / "pictures").write_bytes(images.tobytes())
    machine = "-M", "mps2-an386", "-display", "none", "-semihosting"
    run(folder, "qemu-system-arm", *machine, "-kernel", "whole")
    *numbers, stack = np.fromfile(folder / "answers", "<f4")
    answers = np.delete(np.reshape(numbers, (len(images), -1)), 1, axis=1)
    ram = written.scratch + int(stack) + data + zeroed
    printed = f"{written.flash:,}; {written.scratch + written.stack:,}"
    agreed = agreement(model, images, answers)
    return f"| `{name}` | {code + data:,} | {ram:,} | {printed} | {agreed} |"


def pictures_in(folder: Path) -> list[np.ndarray]:
    paths = sorted(path for path in folder.rglob("*") if path.suffix in (".jpg", ".png"))
    return [np.asarray(Image.open(path)) for path in paths]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--finder", nargs=2, type=Path, metavar=("PAGE", "PICTURES"))
    parser.add_argument("--agree", nargs=2, type=Path, action="append", default=[])
    parser.add_argument("--compiler", default="gcc")
    options = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    garments = np.asarray(sw.load_data("fashion-mnist").test.images[:, 0])
    digits = np.rint(16 * np.asarray(sw.load_data("digits").test.images[:, 0])).astype(np.uint8)
    with tempfile.TemporaryDirectory() as scratch:
        folder, page = Path(scratch), sw.load_model("best/page-20")
        library = Library(page, folder, options.compiler)
        jobs = {
            "`page-20` in C": library.call(garments[0]),
            "OpenCV's HOG": hog(garments[0], 7),
            "The article's network under onnxruntime": articles_network(garments[0]),
            "`page-20` in Python": partial(page.predict, garments[0]),
        }
        print_times("One picture of 28×28", jobs, 300)
        print(f"\n`page-20`: {agreement(page, garments, library.answers(garments))}", flush=True)
        if options.finder:
            finder, frame = sw.load_model(options.finder[0]), pictures_in(options.finder[1])[0]
            jobs = {
                "The page in C": Library(finder, folder, options.compiler).call(frame, finds=True),
                "The page in Python": lambda: finder.find(frame).count,
            }
            print_times(f"One frame of {'×'.join(map(str, frame.shape))}", jobs, 2)
        for path, place in filter(None, [options.finder, *options.agree]):
            model, pictures = sw.load_model(path), pictures_in(place)
            answers = Library(model, folder, options.compiler).answers(pictures)
            print(f"\n{path}: {agreement(model, pictures, answers)}", flush=True)
        print("\n| On a Cortex-M4 | Flash | RAM | As `export` prints them | Under QEMU |")
        print("|---|--:|--:|--:|---|")
        for name, images in ("best/page-20", garments), ("best/page-digits", digits):
            print(on_cortex_m4(name, images[:EMULATED], folder), flush=True)


if __name__ == "__main__":
    main()
