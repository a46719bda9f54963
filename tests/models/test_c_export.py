"""The C export against torch and the model, under strict warnings and the sanitizers."""

import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import onnxruntime
import pytest
import torch
from bars import bars
from hypothesis import given, settings
from hypothesis import strategies as st
from paths import in_torch
from PIL import Image
from scratches import plate
from strategies import ARTICLE_WORDS, FORMS, HARD_FORMS, specs

import sightword as sw
from sightword.data.dataset import Split
from sightword.data.preprocessing import Preprocessing
from sightword.graph.words import WORDS
from sightword.models import familiar
from sightword.models.export.c import routine, write
from sightword.models.export.c.check import Compiled, expected
from sightword.models.export.c.source import Source
from sightword.models.export.check import made_up
from sightword.models.export.flags import FLAGS
from sightword.models.model import page_model
from sightword.runtime.heads import restore_head
from sightword.runtime.program.operations import OPERATIONS

pytestmark = pytest.mark.filterwarnings("ignore::sightword.SpecWarning")
STRICT = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"]
SANITIZED = [
    *STRICT,
    "-fsanitize=address,undefined,float-cast-overflow",
    "-fno-sanitize-recover=all",
]
ODD_SIZES = (1, 1), (1, 9), (7, 1), (2, 3), (301, 2), (45, 67)
FINDER = """\
magnify=0.6
layer parts hidden cell=2 light=relative
  rim: border with slack 1
layer clues cell=4 power=0.5
  line: darkline 0 with length 9 with any turn unless rim  from=0.02 to=0.3
  spot: brightspot scale 2 with average 6                  from=0 to=0.1
  red:  redder at 1,-2                                     from=0.1 to=0.5
  {}
head finds {}
  scratch: +7 line  -2 spot  +1 more  -3
  speck:   +5 spot  +4 red  -6
"""


@pytest.fixture(autouse=True)
def compilers(need):
    need(shutil.which("gcc") and shutil.which("clang"), "gcc and clang are not both installed")


def source_of(model):
    return Source(model, "m", (30, 40), unfamiliar=True, main=True)


def pictures(sizes, channels=(1, 3), white=255):
    made = (made_up(count, *size, count=2)[1] for size in sizes for count in channels)
    return [np.rint(white * each.transpose(1, 2, 0)).astype(np.uint8) for each in made]


def assert_agrees(model, given, folder, command=("gcc", *STRICT), within=1e-4):
    source = source_of(model)
    answers = Compiled(source, folder, command).answers(given)
    for picture, answer in zip(given, answers, strict=True):
        odds, flag = expected(source, picture)
        np.testing.assert_allclose(
            answer.probabilities, odds, 0, within, err_msg=str(picture.shape)
        )
        assert odds[answer.label] >= odds.max() - within and answer.flag == flag
        assert answer.scratch == source.scratch_bytes(*picture.shape[:2])
    return answers


def showing_features(text, shape, **rule):
    """A model whose log-odds against its first class are its features."""
    graph = sw.compile_spec(f"{text}\nhead logistic")
    weights = torch.eye(graph.dimensions + 1)[:, 1:]
    state = {"weights": weights, "bias": weights[:, 0] * 0, "mean": weights[0]}
    state |= {"penalty": torch.tensor(1.0), "temperature": torch.tensor(1.0)}
    rule = Preprocessing(channels=shape[0], height=shape[1], width=shape[2], **rule)
    return sw.Model(graph, rule, restore_head(graph.head, state), (*map(str, range(len(weights))),))


def assert_features(text, shape, folder, command, tolerance=1e-4):
    model = showing_features(text, shape)
    given = pictures([shape[1:]], shape[:1])
    given[0][: shape[1] // 3, : shape[2] // 3] = 0
    (answer,) = Compiled(source_of(model), folder, command).answers(given)
    found = np.log(answer.probabilities[1:] / answer.probabilities[0]).clip(0)
    wanted = in_torch(model.graph, given[0].transpose(2, 0, 1)[None])[0]
    # A root of nearly 0 magnifies rounding, so powers are undone first.
    power = np.array([min(1, c.sentence.detector.pooling.power) for c in model.graph.columns])
    np.testing.assert_allclose(found ** (1 / power), wanted ** (1 / power), 1e-3, tolerance)


@settings(max_examples=20)
@given(
    specs() | specs(ARTICLE_WORDS, FORMS),
    st.sampled_from([1, 3]),
    st.sampled_from([(20, 20), (29, 22), (21, 83)]),
)
def test_random_specs_agree_with_torch(tmp_path_factory, text, channels, size):
    folder, tolerance = tmp_path_factory.mktemp("c"), 3e-3 if "geomean" in text else 1e-4
    assert_features(text, (channels, *size), folder, ["gcc", *STRICT], tolerance)


@pytest.mark.parametrize("command", [["gcc", "-O2", *STRICT], ["clang", *SANITIZED]])
def test_every_word_form_and_operation(tmp_path, command):
    words = [f"{name} {'0' if info.domain else ''}" for name, info in WORDS.items()]
    forms = [form.format("edge 90") for form in (*FORMS[:12], *HARD_FORMS)]
    more = [
        *("edge 30 contrast 2 gamma 1.7 light relative", "pixel gamma 0.25 with slack 2 power=2"),
        *("corner and pixel at 0.5,1.5", "edge 0 light relative of ink", "pixel at 140,0 or ink"),
        *("corner and ink and=product", "ink unless corner from=0.1 to=0.6", "not ink at 30,0"),
        *("corner pool=count grid=9x4 in top", "(pixel at 1,1) pool=max pyramid=2"),
    ]
    opening = "define flood s: s and (border or flood with slack 1) rounds=6\nlayer a cell=2 grid=2"
    text = "\n".join([f"{opening} normalise=none", *words, *forms, *more])
    assert_features(text, (3, 19, 301), tmp_path, command)
    written = (tmp_path / "model.c").read_text("utf-8")
    unused = [each.name for each in OPERATIONS if f" float {each.name}(" not in written]
    assert unused in ([], ["sum_of_1"])


@pytest.mark.parametrize(
    "rule",
    [
        {"resize": "stretch"},
        {"resize": "crop"},
        {"resize": "pad"},
        {"resize": "pad", "scale": 16},
    ],
)
@pytest.mark.parametrize("channels", [1, 3])
def test_any_size_is_read_as_the_model_reads_it(tmp_path, rule, channels):
    words = "pixel" if channels == 1 else "channel 0\nchannel 2"
    model = showing_features(f"layer a grid=5x8 normalise=none\n{words}", (channels, 5, 8), **rule)
    given = pictures([*ODD_SIZES, (5, 8), (5, 20), (130, 8)], white=rule.get("scale", 255))
    assert_agrees(model, given, tmp_path, ["gcc", *SANITIZED], within=1e-6)


def test_measured_channels(tmp_path):
    model = showing_features(
        "channels=5\nlayer a grid=2\nchannel 4\ncorner light relative", (5, 9, 9), measured=True
    )
    answers = assert_agrees(model, pictures([(9, 9), (20, 13)], [5]), tmp_path)
    assert not np.allclose(answers[0].probabilities, answers[1].probabilities)


@pytest.mark.parametrize("command", [["gcc", "-O3", "-march=native"], ["clang", "-O2", *STRICT]])
def test_garments_and_the_guards_of_a_page(tmp_path, command, fashion_folder):
    garments = [*np.asarray(sw.load_data("fashion-mnist").test.images[:300]).transpose(0, 2, 3, 1)]
    odd = [np.zeros((40, 50, 3), np.uint8), np.full((28, 28, 1), 90, np.uint8), garments[0] // 20]
    answers = assert_agrees(sw.load_model("best/page-20"), odd + garments, tmp_path, command)
    assert [each.flag for each in answers[:4]] == ["blank", "blank", "too dark", ""]
    assert answers[3].scratch < 15_000


def test_unfamiliar_pictures_are_flagged_as_python_flags_them(tmp_path):
    data = sw.load_data("digits")
    model = sw.fit_model("best/page-digits", data)
    usual = np.rint(16 * np.asarray(data.test.images)).astype(np.uint8).transpose(0, 2, 3, 1)
    noise = np.random.default_rng(0).integers(0, 17, (20, 8, 8, 1), np.uint8)
    answers = assert_agrees(model, [*usual, *noise, 15 * usual[0]], tmp_path)
    flags = np.array([each.flag for each in answers])
    own = np.array([*map(bool, model.unfamiliar(np.concatenate([usual, noise])[..., 0]))])
    assert ((flags[:-1] == "unfamiliar") != own).sum() <= 2
    assert (flags[-21:-1] == "unfamiliar").all() and flags[-1] == "out of range"
    written = sw.export_c(model, tmp_path / "bare.c", unfamiliar=False)
    assert not written.unfamiliar and "known_pictures" not in written.source.read_text("utf-8")


@pytest.mark.parametrize(
    ("more", "head", "compiler"),
    [
        ("more: edge 30 scale 2 with slack 3", "not in r0 c9", "gcc"),
        ("more: (pixel > 0.7) somewhere left", "each=20", "clang"),
        ("more: shapes.inside (pixel > 0.5)", "", "gcc"),
    ],
)
def test_finds_of_any_size_in_any_tiles(tmp_path, monkeypatch, more, head, compiler):
    monkeypatch.setattr(routine, "_TILE", (8, 8))
    monkeypatch.setattr(routine, "_MARGINS_IN_TILE", 1)
    text = FINDER.format(more.replace("shapes.", ""), head)
    model = page_model(sw.compile_spec(("import shapes\n" if "shapes." in more else "") + text))
    given = [*pictures([*ODD_SIZES, (233, 310)]), plate(1, (90, 400))[0][..., None]]
    answers = assert_agrees(model, given, tmp_path, [compiler, *SANITIZED])
    names = [each.detector.name for each in model.graph.sentences if each.columns]
    for picture, answer in zip(given, answers, strict=True):
        with np.testing.suppress_warnings() as blank:
            blank.filter(UserWarning)
            finds = model.find(picture.transpose(2, 0, 1)[None])
        table = finds.to_frame()
        table["class"] = [model.classes.index(name) for name in table["class"]]
        table["sentence"] = [names.index(name) if name else -1 for name in table["sentence"]]
        wanted = table.assign(count=table.get("count", 1)).to_numpy(float)
        ours, theirs = (each[np.lexsort(each.T[:5])] for each in (answer.finds, wanted))
        np.testing.assert_allclose(ours, theirs, 0, 0.051)
        assert answer.counts == [0, *finds.counts.values()]
        assert (np.diff(answer.finds[:, 9]) <= 0).all()
    assert sum(len(each.finds) for each in answers) > 20


def test_a_finding_model_keeps_watch_in_c_and_onnx(tmp_path, root, monkeypatch):
    model, watch = sw.load_model(root / "tests/samples/finds.sight"), familiar._watch
    monkeypatch.setattr(familiar, "_watch", lambda _, *more: watch(8, *more))  # Of one scale.
    plates = np.array([plate(number)[0] for number in range(120)])[:, None]
    model = replace(
        model, _familiar=familiar.Familiar.of(model.graph, Split(plates, np.zeros(120, int)))
    )
    given = [plate(200)[0][..., None], *pictures([(700, 90), (1, 1), (3, 2)], [1])]
    answers = assert_agrees(model, given, tmp_path, ["gcc", *SANITIZED])
    assert [each.flag for each in answers[:3]] == ["", "unfamiliar", "blank"]
    light = page_model(sw.compile_spec("magnify=0.5\na: pixel\nhead finds\nb: +2 a -1"))
    rule, own = model.preprocessing, model._familiar
    sw.export_onnx(replace(light, preprocessing=rule, _familiar=own), tmp_path / "m.onnx", raw=True)
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    flags = [FLAGS[session.run(["flag"], {"pixels": each[None]})[0][0]] for each in given]
    assert flags == [each.flag for each in answers]


def build_and_run(folder, command, *arguments):
    subprocess.run([*command, "-o", "program", "-lm"], cwd=folder, check=True)
    return subprocess.run([folder / "program", *arguments], cwd=folder, capture_output=True)


def test_bad_arguments_from_cpp_and_no_state(tmp_path):
    page = "magnify=0.5\nlight: pixel\nhead finds\nthing: +2 light -1"
    sw.export_c(page, tmp_path / "2 x.c", frame="20x30")
    (tmp_path / "user.cpp").write_text(
        """#include <cstdio>
        #include "2 x.h"
        static char s[MODEL_2_X_SCRATCH];
        int main() {
            auto predict = model_2_x_predict; auto find = model_2_x_find;
            uint8_t p[1800]; float o[2]; int f = 9, c[2]; model_2_x_found one;
            for (int n = 0; n < 1800; n++) p[n] = n % 90 < 12 ? 200 : n % 90 > 70 ? 255 : 0;
            const int results[] = {
                predict(0, 20, 30, 1, s, o, &f), predict(p, 20, 30, 1, 0, o, &f),
                predict(p, 20, 30, 1, s, 0, &f), predict(p, 20, 30, 1, s, o, 0),
                find(p, 20, 30, 1, s, 0, 1, c, &f), predict(p, 0, 30, 1, s, o, &f),
                predict(p, 20, -1, 1, s, o, &f), predict(p, 30000, 30000, 1, s, o, &f),
                predict(p, 2147483647, 1, 1, s, o, &f), predict(p, 20, 30, 2, s, o, &f),
                f, model_2_x_scratch(20, 30) == sizeof s, find(p, 20, 30, 3, s, 0, 0, c, &f),
                find(p, 20, 30, 3, s, &one, 1, c, &f), one.left, c[1]};
            for (int each : results) std::printf("%d ", each);
        }"""
    )
    subprocess.run(["gcc", "-Os", *STRICT, "-c", "2 x.c", "-o", "m.o"], cwd=tmp_path, check=True)
    printed = build_and_run(tmp_path, ["g++", "-Wall", "-Werror", "user.cpp", "m.o"]).stdout
    assert printed.split() == b"-1 -1 -1 -1 -1 -2 -2 -2 -2 -3 9 1 2 2 24 2".split()
    symbols = subprocess.run(["objdump", "-t", "m.o"], cwd=tmp_path, capture_output=True, text=True)
    assert not re.search(r" O \.(bss|data)\s|\*COM\*", symbols.stdout)
    linked = {*re.findall(r"\*UND\*\s+\w+ (\w+)", symbols.stdout)}
    assert linked <= {"expf", "sqrtf", "rint", "memcpy", "memmove", "memset", "__stack_chk_fail"}


def test_names_stay_text_and_main_reads_every_kind_of_file(tmp_path, cli):
    names = ['a"); */ #error \\', "??/ /* é \u202e %s {{ 1 }}"]
    model = sw.compile_spec(
        'size=7\nleft: pixel over left says "*/ ??/ \\\\"\nhead votes\na: +9 left -4\nb: +0'
    )
    replace(page_model(model), classes=(*names,)).save(tmp_path / "m.model")
    result = cli("export", tmp_path / "m.model", "-o", tmp_path / "m.c", "--main")
    assert result.code == 0 and "agrees with the model" in result.err
    assert re.search(r"Flash: about [\d.]+ kB", result.out) and "RAM: " in result.out
    bright = np.zeros((6, 8), np.uint8)
    bright[:, :4] = 255
    Image.fromarray(bright).save(tmp_path / "1.pgm")
    Image.fromarray(bright[:, ::-1]).convert("RGB").save(tmp_path / "2.ppm")
    Image.fromarray(bright.astype(np.uint16) * 257).save(tmp_path / "3.pgm")
    (tmp_path / "4.pgm").write_bytes(b"P2\r\n# by hand\r\n2 1 #size\r\n15\r\n15 0")
    (tmp_path / "5.pgm").write_bytes(b"P5 2 2 255\n\0\0\0\0")
    (tmp_path / "6.pgm").write_bytes(b"P5 2 2 255\n\0")
    (tmp_path / "7.pgm").write_bytes(b"P5 99999999999 2 255\n\0")
    files = [*sorted(path.name for path in tmp_path.glob("*.p?m")), "m.h", "absent"]
    done = build_and_run(tmp_path, ["clang", *SANITIZED, "m.c"], *files)
    rows = [line.split("\t") for line in done.stdout.decode().splitlines()]
    assert [row[1] for row in rows] == [names[n] for n in (0, 1, 0, 0, 1)] and rows[4][3] == "blank"
    assert done.returncode == 1 and len(done.stderr.splitlines()) == 4
    assert b"cut short" in done.stderr and b"m.h: it is not a PGM" in done.stderr


def test_the_file_can_be_read(tmp_path, monkeypatch):
    monkeypatch.setattr(write, "compiler", lambda: None)
    written = sw.export_c("best/page-20", tmp_path / "garments.c")
    text = written.source.read_text("utf-8")
    assert not written.checked and "bright_spot(" not in text and "int main(" not in text
    for sentence in sw.read_spec("best/page-20").sentences:
        assert f"\n/* {sentence.detector.name}: {sentence.phrase[:20]}" in text
    assert re.search(r"/\* T-shirt/top \*/\n +8,  5, -1, ", text)


@pytest.mark.parametrize(
    ("model", "name", "message"),
    [
        (
            "bars-v1.model",
            "m.c",
            r"cannot hold a prototypes head; export a page, .* --head logistic",
        ),
        ("finds-network-v2.model", "m.c", "export the build's page.model"),
        ("page.sight", "math.c", "would hide C's own header"),
        ("page.sight", "m.cpp", "end the name in .c"),
        ("build-v1", "m.c", "name its page.model"),
        ("page.sight", 'a"b.c', "use ASCII letters"),
        ("page.sight", "mine.c", r"mine\.h is not an export"),
    ],
)
def test_what_is_refused(tmp_path, root, model, name, message):
    (tmp_path / "mine.h").write_text("int mine;\n")
    with pytest.raises(sw.SightwordError, match=message):
        sw.export_c(root / "tests/samples" / model, tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["int mine;\n"]


def test_a_file_that_disagrees_is_not_written(tmp_path, monkeypatch, root):
    monkeypatch.setattr(routine, "number", lambda value: f"{min(value, 1e9) * 1.1:f}f")
    with pytest.raises(sw.ModelError, match="differs from the model"):
        sw.export_c(root / "tests/samples/page.sight", tmp_path / "m.c")
    assert not [*tmp_path.iterdir()]


def test_a_stored_export_answers_and_is_replaced_by_one_with_its_interface(tmp_path, root):
    def declared():
        text = (tmp_path / "bars_v1.h").read_text("utf-8")
        lines = re.sub(r"(?s)/\*.*?\*/|_SCRATCH \d+", "", text).splitlines()
        return {line.strip() for line in lines}

    folder = shutil.copytree(root / "tests/samples/c-v1", tmp_path, dirs_exist_ok=True)
    model, picture, before = root / "tests/samples/bars-v2.model", bars(1, seed=3)[0], declared()
    Image.fromarray(picture[0]).save(folder / "a.pgm")
    _, name, odds = build_and_run(folder, ["gcc", "bars_v1.c"], "a.pgm").stdout.decode().split()[:3]
    assert [name] == sw.load_model(model).predict(picture).tolist()
    assert float(odds) == pytest.approx(sw.load_model(model).predict_proba(picture).max(), abs=1e-4)
    sw.export_c(model, folder / "bars_v1.c")
    assert before <= declared()


def test_a_page_without_a_size_flags_a_dark_picture_too(tmp_path, cli):
    (tmp_path / "p.sight").write_text("left: pixel over left\nhead votes\na: +3 left\nb: +1")
    Image.fromarray(np.eye(9, dtype=np.uint8) * 5).save(tmp_path / "dark.png")
    assert "too dark" in cli("predict", tmp_path / "p.sight", tmp_path / "dark.png").out
