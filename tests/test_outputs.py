"""An output loses nothing: no log behind a stream, and no spec."""

import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from bars import SPEC, bars, write_npz

import sightword as sw
from sightword import files

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="names streams as Linux does")
PNG = b"\x89PNG"
DATA = "--data bars.npz"


@pytest.fixture(scope="module")
def model():
    return sw.fit_model(SPEC, bars(30))


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch, model):
    monkeypatch.chdir(tmp_path)
    write_npz("bars.npz")
    model.save("a.model")
    Path("a.sight").write_text(SPEC)
    Path("page.sight").write_text("edge 0 over all\nedge 90 over all\nhead votes\n")


def command(line, **streams):
    arguments = [sys.executable, "-m", "sightword", *line.split()]
    return subprocess.run(arguments, check=True, stderr=subprocess.PIPE, **streams)


@pytest.mark.parametrize("mode", ["ab", "wb"])
@pytest.mark.parametrize("name", ["/dev/fd/{}", "/proc/self/fd/{}", "/proc/thread-self/fd/{}"])
@pytest.mark.parametrize("linked", [False, True])
def test_a_descriptor_is_written_to_where_it_stands(mode, name, linked):
    with Path("log").open(mode, buffering=0) as log:
        path = name.format(log.fileno())
        if linked:
            Path("first").symlink_to(path)
            (path := Path("second.csv")).symlink_to("first")
        log.write(b"before\n")
        files.write_text(path, "output\n")
        log.write(b"after\n")
    assert Path("log").read_text() == "before\noutput\nafter\n"


def test_the_descriptor_of_another_process_is_added_to():
    script = "import sys; from sightword.files import write_text; write_text(sys.argv[1], 'b')"
    with Path("log").open("ab", buffering=0) as log:
        log.write(b"a")
        name = f"/proc/{os.getpid()}/fd/{log.fileno()}"
        subprocess.run([sys.executable, "-c", script, name], check=True)
    assert Path("log").read_text() == "ab"


def test_a_terminal_and_a_named_pipe():
    reader, terminal = os.openpty()
    with os.fdopen(reader, "rb", buffering=0) as screen, os.fdopen(terminal, "wb"):
        files.write_text(f"/dev/fd/{terminal}", "shown")
        assert screen.read(5) == b"shown"
    os.mkfifo("pipe")
    threading.Thread(target=files.write_text, args=("pipe", "piped")).start()
    assert Path("pipe").read_text() == "piped" and Path("pipe").is_fifo()


def test_a_stream_gets_nothing_of_a_job_that_fails():
    with Path("log").open("ab") as log, pytest.raises(KeyError):  # noqa: SIM117
        with files.replacing(f"/dev/fd/{log.fileno()}") as scratch:
            scratch.write_text("half")
            raise KeyError
    assert Path("log").read_text() == ""


def test_a_descriptor_that_takes_no_output_shows_before_any_work(cli):
    with Path("a.model").open("rb") as reading:
        for name in (f"/dev/fd/{reading.fileno()}", "/dev/fd/999"):
            done = cli("fit", "a.sight", "--data", "missing", "-o", name)
            assert (done.code, done.err) == (2, f"error: {name}: Bad file descriptor\n")


@pytest.mark.parametrize(
    ("line", "start"),
    [
        (f"init {DATA} -o", b"#"),
        (f"fit page.sight {DATA} -o", b"size=12"),
        ("predict a.model bars.npz --csv -o", b"source,prediction"),
        (f"transform a.sight {DATA} -o", b"source,label,part"),
        ("graph a.sight -o", b"digraph"),
        (f"show a.sight {DATA} -o", PNG),
        (f"explain a.model {DATA} -o", PNG),
        (f"explain a.model {DATA} --heat", PNG),
        ("probe a.sight -o", b"channel"),
        ("probe a.sight --json -o", b"{"),
        ("report a.sight -o", b"<!"),
        ("export a.model --no-unfamiliar -o", b"\x08"),
    ],
)
def test_commands_add_to_a_log(cli, line, start):
    Path("log").write_text("earlier\n")
    with Path("log").open("ab") as log:
        done = cli(*line.split(), f"/dev/fd/{log.fileno()}")
    assert done.code == 0, done.err
    assert Path("log").read_bytes().startswith(b"earlier\n" + start)


@pytest.mark.parametrize(
    ("line", "load", "classes"),
    [
        (f"fit a.sight {DATA}", sw.load_model, 3),
        ("learn a.model new bars.npz", sw.load_model, 4),
        ("forget a.model flat", sw.load_model, 2),
        (f"baseline small {DATA} --epochs 1", sw.load_baseline, 3),
    ],
)
def test_models_go_down_a_stream_whole(cli, line, load, classes):
    with Path("out").open("wb") as out:
        done = cli(*line.split(), "-o", f"/dev/fd/{out.fileno()}")
    assert done.code == 0, done.err
    assert len(load("out").classes) == classes


def test_stdout_holds_the_output_alone():
    done = command(f"fit a.sight {DATA} -o /dev/stdout", stdout=subprocess.PIPE)
    Path("piped.model").write_bytes(done.stdout)
    assert len(sw.load_model("piped.model").classes) == 3 and b"3 classes" in done.stderr
    Path("log").write_text("earlier\n")
    with Path("log").open("ab") as log:
        command("probe a.sight --json -o /dev/stdout", stdout=log)
    first, rest = Path("log").read_text().split("\n", 1)
    assert first == "earlier" and json.loads(rest)


def test_stderr_as_the_output():
    done = command("graph a.sight -o /dev/stderr", stdout=subprocess.PIPE)
    assert done.stderr.startswith(b"digraph") and not done.stdout


@pytest.mark.parametrize("name", ["mine.sight", "NEW.SIGHT", "link.model", "mine.txt", "mine"])
@pytest.mark.parametrize(
    "line",
    [
        "fit a.sight --data missing",
        "fit page.sight --head ridge --data missing",
        "baseline --data missing",
        "export missing.model",
        "learn missing.model new missing",
        "forget a.model flat",
    ],
)
def test_no_binary_file_takes_a_specs_place(cli, line, name):
    for spec in ("mine.sight", "mine.txt", "mine"):
        Path(spec).write_text("edge 0  # 0°\n", encoding="utf-8")
    Path("link.model").symlink_to("mine.sight")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = cli(*line.split(), "-o", name)
    assert done.code == 2 and "a spec" in done.err and "missing" not in done.err
    assert before == {path: path.read_bytes() for path in Path().iterdir()}


def test_nor_does_any_other_output(cli, model):
    Path("link.png").symlink_to("page.sight")
    before = Path("page.sight").read_bytes()
    assert cli("predict", "a.model", "bars.npz", "-o", "page.sight").code == 2
    assert cli("show", "a.sight", *DATA.split(), "-o", "link.png").code == 2
    with pytest.raises(sw.SightwordError, match=r"a \.sight file is for a spec"):
        model.save("page.sight")
    assert Path("page.sight").read_bytes() == before


@pytest.mark.parametrize("name", ["empty", "a.model", "copy"])
def test_a_model_replaces_a_model_or_an_empty_file(model, name):
    Path("empty").touch()
    Path("copy").write_bytes(Path("a.model").read_bytes())
    model.forget("flat").save(name)
    assert sw.load_model(name).classes == ("slanted", "upright")
