"""docs/own-images.md, run as written on a copy that is installed outside the checkout."""

import os
import re
import shlex
import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest

SHIPPED = ("pyproject.toml", "README.md", "LICENSE", ".gitignore", "src", "grammar", "specs")
# Dependencies are borrowed from this environment, so nothing is fetched.
OFFLINE = ("--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir", "--quiet")
ENVIRONMENT = {k: v for k, v in os.environ.items() if not k.startswith(("GIT_", "PYTHONPATH"))}


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, env=ENVIRONMENT, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done.stdout


def install(way, root, tmp_path):
    """The folder of scripts in a fresh environment that has the package."""
    source, home = tmp_path / "source", tmp_path / "environment"
    source.mkdir()
    for name in SHIPPED:
        if (root / name).is_dir():
            shutil.copytree(
                root / name, source / name, ignore=shutil.ignore_patterns("__pycache__")
            )
        else:
            shutil.copy(root / name, source)
    if way == "wheel":
        run(sys.executable, "-m", "pip", "wheel", *OFFLINE, "-w", "..", ".", cwd=source)
        (target,) = tmp_path.glob("sightword-*.whl")
    else:
        settings = ("-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false")
        for command in (["init"], ["add", "."], [*settings, "commit", "-m", "Test"]):
            run("git", *command, cwd=source)
        target = f"git+{source.as_uri()}"
    venv.create(home, symlinks=True)
    (packages,) = home.glob("lib/*/site-packages")
    # A folder named in a .pth file is searched, but its own .pth files, which are what would lead
    # to the checkout, are not run.
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    pip = (home / "bin/python", "-m", "pip")
    run(*pip, "install", *OFFLINE, "--ignore-installed", "--no-compile", target, cwd=tmp_path)
    shutil.rmtree(source)
    return home / "bin"


@pytest.fixture(scope="module")
def installed(root, tmp_path_factory):
    return install("wheel", root, tmp_path_factory.mktemp("wheel"))


def test_installing_from_git_gives_the_same_files_and_command(installed, root, tmp_path, need):
    need(shutil.which("git"), "git is not installed")

    def contents(scripts):
        (package,) = scripts.parent.glob("lib/*/site-packages/sightword")
        found = (p for p in package.rglob("*") if p.is_file() and "__pycache__" not in p.parts)
        return {path.relative_to(package): path.read_bytes() for path in found}

    from_git = install("git", root, tmp_path)
    assert Path("grammar/sightword.lark") in contents(from_git)
    assert Path("grammar/sightword.tmLanguage.json") in contents(from_git)
    assert contents(from_git) == contents(installed)
    assert "871 dimensions" in run(from_git / "sightword", "check", "full", cwd=tmp_path)


def test_from_a_folder_of_pictures_to_predictions(installed, root, tmp_path):
    work = tmp_path / "work"
    work.mkdir()
    where = run(installed / "python", "-c", "import sightword; print(sightword.__file__)", cwd=work)
    assert Path(where.strip()).is_relative_to(installed.parent)

    page = (root / "docs/own-images.md").read_text("utf-8")
    printed = {}
    for language, block in re.findall(r"(?ms)^```(python|sh)\n(.*?)^```", page):
        if language == "python":
            printed["python"] = run(installed / "python", "-c", block, cwd=work)
        elif not block.startswith("pip install"):
            for program, *arguments in map(shlex.split, block.splitlines()):
                printed[arguments[0]] = run(installed / program, *arguments, cwd=work)

    assert list(printed) == ["python", "build", "explain", "predict", "init", "search", "fit"]
    assert "head votes" in printed["build"] and (work / "signs-model/report.html").is_file()
    assert float(re.search(r"page.sight +([\d.]+)", printed["build"])[1]) > 85
    assert printed["explain"].startswith("square (") and (work / "where.png").is_file()
    assert re.search(r"round +31 +9", printed["init"])
    assert float(re.search(r"accuracy ([\d.]+)%", printed["fit"])[1]) > 85
    predictions = re.findall(r"(?m)^new/(\w+)\.png +(\w+)", printed["predict"])
    assert predictions == [(name, name) for name in ("round", "square", "triangle")]
    assert (work / "run/best.sight").read_text("utf-8").count("layer ") >= 4
