import os
import runpy
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, Phase, settings

ROOT = Path(__file__).parent.parent

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    phases=(Phase.explicit, Phase.generate),  # Shrinking a random spec takes minutes.
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def _need(present, reason):
    if not present:
        # .ci/run provides everything, so there a skip would hide a fault.
        (pytest.fail if os.environ.get("SIGHTWORD_TESTS_NO_SKIP") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def need():
    """need(present, reason): skip without something that CI always has."""
    return _need


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    _need(folder.is_dir(), "../shared, which holds the reference files, is absent")
    return folder


@pytest.fixture(scope="session")
def fashion_folder():
    folder = Path("/usr/share/datasets/fashion-mnist")
    _need(folder.is_dir(), "Debian's dataset-fashion-mnist is not installed")
    return folder


@pytest.fixture(scope="module")
def browser():
    _need(shutil.which("chromium"), "Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def cli(capsys):
    """Run a command in this process; the result has .code, .out and .err."""
    from sightword.cli.app import main

    def run(*args):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(arg) for arg in args])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stop.value.code or 0, out=out, err=err)

    return run


@pytest.fixture(scope="session")
def script(root):
    return lambda path: SimpleNamespace(**runpy.run_path(str(root / path)))
