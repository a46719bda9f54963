"""Too little memory, a folder that takes no file, a killed job and a damaged cache."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from bars import SPEC, bars

import sightword as sw
from sightword import files, memory


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def python(script, **variables):
    return subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, env=os.environ | variables
    )


@pytest.mark.parametrize(
    ("line", "file"), [("0::/a/b", "a/memory.max"), ("4:memory:/x", "memory/memory.limit_in_bytes")]
)
def test_a_container_s_limit_counts(tmp_path, monkeypatch, cli, line, file):
    Path(file).parent.mkdir(), Path(file).write_text("16000000000\n")
    Path("memory.max").write_text("max\n"), Path("cgroup").write_text(f"3:cpu:/\n{line}\n")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "MEMBERSHIP", tmp_path / "cgroup")
    done = cli("fit", "layer1", "--data", "digits", "--size", 1280, "-o", "a.model")
    assert done.code == 2 and "over half of the memory" in done.err
    Path(file).write_text("5000000\n")
    assert memory.limit() == 5_000_000


@pytest.mark.skipif(sys.platform != "linux", reason="psutil reads these limits on Linux")
def test_ulimit_counts():
    script = "import resource as r; r.setrlimit(r.RLIMIT_AS, (2**29, -1))\n"
    done = python(script + "from sightword import memory; print(memory.limit())")
    assert 2**28 < int(done.stdout) <= 2**29


@pytest.mark.parametrize("maker", [np.empty, lambda size: __import__("torch").empty(size)])
def test_running_out_of_memory_is_a_message(cli, monkeypatch, maker):
    monkeypatch.setattr("sightword.models.fitting.examples", lambda *_, **__: maker(2**50))
    done = cli("fit", "layer1", "--data", "digits", "-o", "a.model")
    assert done.code == 2 and "error: there is not enough memory; use a smaller --size" in done.err


@pytest.mark.parametrize("command", [["baseline"], ["report", "layer1"], ["fit", "layer1"]])
def test_an_unwritable_folder_shows_before_any_work(cli, need, command):
    need(Path("/proc/self").is_dir(), "needs a folder that not even root can write to")
    done = cli(*command, "--data", "missing", "-o", "/proc/out.html")
    assert done.code == 2 and done.err.startswith("error: /proc/out.html: ")


def test_what_a_killed_job_left_is_cleared_by_the_next():
    script = "from sightword.files import replacing; import os\n"
    python(script + "with replacing('a[1].csv') as p: p.write_text('half'); os._exit(1)")
    assert len([*Path().iterdir()]) == 1
    with files.replacing("a[1].csv") as living:
        living.write_text("slow")
        files.write_text("a[1].csv", "quick")
    assert [(p.name, p.read_text()) for p in Path().iterdir()] == [("a[1].csv", "slow")]


def test_a_killed_fit_leaves_nothing():
    script = "import os, sightword.cli.app as app, sightword.models.fitting as fitting\n"
    script += "fitting.examples = lambda *_, **__: os._exit(9)\n"
    done = python(script + "app.main('fit layer1 --data digits -o a.model'.split())")
    assert done.returncode == 9 and not [*Path().iterdir()]


def test_a_model_s_name_need_not_be_utf8():
    model, name = sw.fit_model(SPEC, bars(30)), os.fsdecode(b"caf\xe9.model")
    model.save(name)
    assert sw.load_model(name).graph == model.graph


def test_control_characters_are_spelled_out(cli):
    Path("a.sight").write_text('ink grid=1 says "a\x1b[2Jb\x07"')
    assert "a\\x1b[2Jb\\x07" in cli("check", "a.sight", "--names").out
    Path("a.csv").write_text("file,label\n\x1b[2J.png,a\n" + "b.png,b\n" * 3)
    assert "\\x1b[2J.png" in cli("init", "--data", "a.csv", "-o", "b.sight").err
