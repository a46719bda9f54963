import json
import os
import re
import subprocess
import sys

import pytest
import typer

import sightword as sw
from sightword.cli.app import app


def test_check_summarises(cli, root):
    done = cli("check", root / "specs/depth/full.sight")
    assert done.code == 0
    assert done.out.splitlines()[1:] == [
        "  layer edges: 7 sentences, 343 dimensions",
        "  layer shapes: 33 sentences, 528 dimensions",
        "  head prototypes; images of 12×12 or more",
    ]
    assert "shapes/stripe 0/r0c0\tan upright edge with a" in cli("check", "full", "--names").out
    assert sw.Graph(**json.loads(cli("check", "full", "--json").out)) == sw.read_spec("full")


def test_check_reports_every_file_and_exits_with_2(cli, tmp_path):
    for name, text in (("a", "junctoin 0 30"), ("b", "corner\ncorner"), ("c", "edge 5")):
        (tmp_path / f"{name}.sight").write_text(text)
    done = cli("check", tmp_path, tmp_path / "d.sight")
    assert done.code == 2
    assert "b.sight: 8 sentences" in done.out
    for part in (
        "a.sight:1:1: error",
        "b.sight:2:1: warning",
        "c.sight:1:6: error",
        "no such file",
    ):
        assert part in done.err


def test_fmt_rewrites_in_place_and_leaves_a_wrong_file_alone(cli, tmp_path):
    good, bad = tmp_path / "good.sight", tmp_path / "bad.sight"
    good.write_bytes("\ufeffJUNCTION\t30 90 # Mine\r\n".encode())
    bad.write_text("JUNCTION  30")
    assert cli("fmt", good, "--check").code == 1
    assert cli("fmt", tmp_path).code == 2
    assert good.read_bytes() == b"junction 30 90  # Mine\n"
    assert bad.read_text() == "JUNCTION  30"
    assert cli("fmt", good, "--check").code == 0


def test_the_bundled_specs_are_tidy(cli, root):
    assert cli("fmt", "--check", *root.glob("specs/*/*.sight")).code == 0


@pytest.mark.parametrize(
    "command",
    ["check full", "fmt --check full", "graph full -o g.dot", "enumerate --count", "--help"],
)
def test_light_commands_do_not_import_torch(command, tmp_path):
    arguments = [sys.executable, "-X", "importtime", "-m", "sightword", *command.split()]
    done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "sklearn", "numba"}


def test_output_is_utf8_in_an_ascii_locale():
    environment = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    arguments = [sys.executable, "-m", "sightword", "check", "layer1"]
    done = subprocess.run(arguments, env=environment, capture_output=True, check=True)
    assert "images of 7×7 or more" in done.stdout.decode("utf-8")


def test_help_lists_every_command_by_job_with_build_first(cli):
    listed = re.findall(r"(?m)^  ([a-z]+)  ", cli("--help").out)
    assert listed[0] == "build" and sorted(listed) == sorted(typer.main.get_command(app).commands)
