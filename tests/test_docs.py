"""Every example in the manual and the docstrings is compiled or run."""

import doctest
import importlib
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import typer

import sightword as sw
from sightword.cli.app import app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MODULES = [
    ".".join(["sightword", *path.relative_to(ROOT / "src").with_suffix("").parts])
    for path in sorted((ROOT / "src").rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, *languages):
    found = re.findall(r"^```(.*)\n((?s:.*?))^```", page.read_text(encoding="utf-8"), re.M)
    return [text for language, text in found if language in languages]


def pages_with(*languages):
    pages = [page for page in PAGES if blocks(page, *languages)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pages_with("sight")
@pytest.mark.filterwarnings("error::sightword.SpecWarning")
def test_specs_compile(page):
    for text in blocks(page, "sight"):
        assert sw.compile_spec(text).dimensions


@pages_with("python", "python no-run")
def test_python_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for text in blocks(page, "python no-run"):
        compile(text, page.name, "exec")
    namespace = {"__name__": "example"}
    for text in blocks(page, "python"):
        exec(compile(text, page.name, "exec"), namespace)


@pages_with("sh", "bash", "console", "")
def test_commands_and_their_flags_exist(page):
    commands = typer.main.get_command(app).commands
    text = "".join(blocks(page, "sh", "bash", "console", "")).replace("\\\n", " ")
    for name, rest in re.findall(r"^(?:\$ )?sightword (\w+)(.*)", text, re.M):
        known = {flag for p in commands[name].params for flag in (*p.opts, *p.secondary_opts)}
        words = shlex.split(rest.partition(" | ")[0], comments=True)
        assert {word for word in words if re.fullmatch(r"--?[a-z][\w-]*", word)} <= known | {
            "--help"
        }


@each_page
def test_links_lead_somewhere(page):
    links = re.findall(r'(?:\]\(|src=")(?!https?:)([^)#"]*)#?([\w-]*)', page.read_text("utf-8"))
    for name, anchor in links:
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w-]", "", h.replace(" ", "-")) for h in headings], anchor


@pytest.mark.parametrize("name", MODULES)
def test_docstrings_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = importlib.import_module(name)
    failed, attempted = doctest.testmod(module, optionflags=doctest.ELLIPSIS)
    assert attempted
    assert not failed


def test_the_c_examples_compile_and_the_first_runs(tmp_path, need):
    need(shutil.which("cc"), "there is no C compiler")
    sw.export_c("best/page-20", tmp_path / "garments.c")
    sw.export_c("dark: not pixel\nhead finds\npit: +2 dark -1", tmp_path / "washers.c")
    for name, text in zip("ab", blocks(ROOT / "docs/on-a-line.md", "c"), strict=True):
        (tmp_path / f"{name}.c").write_text(text, "utf-8")
    strict = "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"
    files = "a.c", "b.c", "garments.c", "washers.c"
    subprocess.run(["cc", *strict, *files, "-lm", "-o", "line"], cwd=tmp_path, check=True)
    legs = np.zeros((240, 320), np.uint8)
    legs[:, 100:145] = legs[:, 175:220] = legs[:70, 100:220] = 200
    frames = legs.tobytes() + bytes(legs.size)
    printed = subprocess.run([tmp_path / "line"], input=frames, capture_output=True).stdout
    assert re.fullmatch(rb"Trouser, \d+%\nstop the line: the picture is blank\n", printed)
