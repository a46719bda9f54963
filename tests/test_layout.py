import ast
import tomllib

import sightword as sw

LEVELS = {"compiler": 1, "data": 1, "runtime": 2, "models": 3, "search": 4, "views": 5, "cli": 6}


def test_imports_run_one_way(root):
    checked = 0
    for path in (root / "src").glob("*/**/*.py"):
        package = path.relative_to(root / "src").parts[:-1]
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level > len(package):
                for name in [node.module] if node.module else [a.name for a in node.names]:
                    target = name.split(".")[0]
                    below = LEVELS.get(target, 0) < LEVELS[package[0]]
                    assert below or target == package[0], f"{path} imports {target}"
                    checked += 1
    assert checked > 100


def test_every_package_is_listed_for_the_wheel(root):
    listed = tomllib.loads((root / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {path.parent.relative_to(root / "src") for path in (root / "src").rglob("*.py")}
    found = {".".join(["sightword", *folder.parts]) for folder in folders}
    assert set(listed) == found | {"sightword.grammar", "sightword.specs"}


def test_every_public_name_exists_and_is_documented(root):
    reference = (root / "docs/python.md").read_text(encoding="utf-8")
    for name in sw.__all__:
        assert getattr(sw, name).__doc__, name
        assert f"`{name}" in reference, name
