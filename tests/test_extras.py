"""The command that installs an extra names where Sightword came from, and never PyPI."""

import json
import re
from importlib.metadata import PathDistribution

import pytest

from sightword import extras

GIT = {"vcs_info": {"vcs": "git", "commit_id": "abc123"}}
IN_A_CLONE = "pip install '.[onnx]' in a clone of Sightword"


@pytest.fixture
def command_for(tmp_path, monkeypatch):
    def command(origin):
        if origin:
            (tmp_path / "direct_url.json").write_text(json.dumps(origin))
        monkeypatch.setattr(extras, "distribution", lambda _: PathDistribution(tmp_path))
        return extras.install_command("onnx")

    return command


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://example.org/a/b.git", "https://example.org/a/b.git"),
        ("https://me:secret@example.org:8443/b.git?key=secret", "https://example.org:8443/b.git"),
        ("https://secret@example.org/b.git", "https://example.org/b.git"),
        ("ssh://git:secret@example.org/b.git", "ssh://git@example.org/b.git"),
    ],
)
def test_from_a_git_url_without_its_credentials(command_for, url, shown):
    assert command_for({"url": url, **GIT}) == f"pip install 'sightword[onnx] @ git+{shown}@abc123'"


def test_from_a_folder_inside_a_repository(command_for):
    origin = {"url": "https://example.org/b", "subdirectory": "sw", **GIT}
    assert command_for(origin).endswith("/b@abc123#subdirectory=sw'")


@pytest.mark.parametrize(("editable", "flag"), [(True, "-e "), (False, "")])
def test_from_a_clone(command_for, tmp_path, editable, flag):
    (clone := tmp_path / "my clone").mkdir()
    origin = {"url": clone.as_uri(), "dir_info": {"editable": editable}}
    assert command_for(origin) == f"pip install {flag}'{clone}[onnx]'"


def test_from_somewhere_unknown_or_gone(command_for, tmp_path):
    assert command_for(None) == IN_A_CLONE
    assert command_for({"url": (tmp_path / "gone").as_uri(), "dir_info": {}}) == IN_A_CLONE
    signed = {"url": "https://example.org/secret/a.whl", "archive_info": {}}
    assert command_for(signed) == IN_A_CLONE


def test_no_message_or_page_names_the_package_on_pypi(root):
    for path in [root / "README.md", *root.glob("docs/*.md"), *root.glob("src/**/*.py")]:
        assert not re.search(r"sightword\[[^]]*\](?! @)", path.read_text("utf-8")), path
