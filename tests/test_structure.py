"""The source stays easy to read: a name means one thing, and no two files need each other."""

import ast
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).parent.parent
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        path.read_text("utf-8")
    )
    for path in (ROOT / "bayescli").rglob("*.py")
}


def imported_by(tree):
    """The modules that are imported anywhere in a file, for types or inside a function too."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            whole = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else node.module for name in whole)


def test_no_two_files_import_each_other():
    imports = {(name, other) for name, tree in MODULES.items() for other in imported_by(tree)}
    assert ("bayescli.report", "bayescli.figures") in imports
    assert sorted((a, b) for a, b in imports if a < b and (b, a) in imports) == []


def test_no_two_classes_share_a_name():
    homes = defaultdict(list)
    for module, tree in MODULES.items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(module)
    assert homes["Report"] == ["bayescli.report"]
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}
