import ast
import graphlib
import subprocess
import sys
import tomllib

import pytest

import sightword as sw

LEVELS = [
    {"errors", "extras", "hooks", "memory", "streams", "wording"},
    {"files", "pickling"},
    {"own_files"},
    {"graph", "data"},
    {"compiler", "runtime"},
    {"models"},
    {"search"},
    {"views"},
    {"building"},
    {"editor"},
    {"cli"},
]


@pytest.fixture(scope="module")
def imports(root):
    """What each module imports of the package, also inside functions and for types alone."""
    paths = {
        path.relative_to(root / "src").with_suffix("").parts: path
        for path in (root / "src").rglob("*.py")
    }
    found = {}
    for name, path in paths.items():
        found[name] = set()
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level:
                base = (*name[: -node.level], *(node.module or "").split("."))
                base = tuple(filter(None, base))
                for alias in node.names:
                    options = ((*base, alias.name), (*base, alias.name, "__init__"), base)
                    found[name].add(next((o for o in options if o in paths), (*base, "__init__")))
    return found


def test_imports_run_one_way(imports):
    level = {package: rank for rank, packages in enumerate(LEVELS, 1) for package in packages}
    pairs = [(m, t) for m, targets in imports.items() if m[0] in level for t in targets]
    assert len(pairs) > 500
    for module, target in pairs:
        if target[0] == "migrations":  # A migration stands at the level of whoever needs it.
            for used in (used for used in imports[target] if used[0] != "migrations"):
                assert level[used[0]] <= level[module[0]], (module, target, used)
        elif (module, target) != (("cli", "app"), ("__init__",)):  # For the version.
            assert target[0] == module[0] or level[target[0]] < level[module[0]], (module, target)


def test_no_import_goes_in_a_circle(imports):
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports)


def test_nothing_reaches_the_package_by_its_name(root):
    for path in (root / "src").glob("*/**/*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom | ast.Call):
                text = ast.unparse(node)
                assert not text.startswith(("import sightword", "from sightword")), path
                assert "import_module('sightword" not in text, path


def test_stored_models_and_graphs_are_used_without_the_parser(root):
    script = """
import pickle, sys, numpy, sightword as sw
graph = sw.Graph.from_json(open("graph-v1.json", "rb").read())
assert sw.Graph.from_json(graph.to_json()) == graph and graph.to_spec() and graph.columns
assert "torch" not in sys.modules
images = numpy.eye(12, dtype="uint8")[None] * 200
sw.load_model("bars-v1.model").predict(images)
sw.load_model("bars-v2.model").unfamiliar(images)
pickle.load(open("estimators-v1.pickle", "rb"))["ridge"].predict(images)
print("lark" in sys.modules)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=root / "tests/samples", capture_output=True, text=True
    )
    assert done.stdout == "False\n", done.stderr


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
