"""What keeps a new level, target or method from cutting through the whole source."""

import ast
from pathlib import Path

from lightgntk_core.component import ALL_LEVELS

ROOT = Path(__file__).parents[1]
SOURCE = [
    path
    for folder in ("lightgntk_core", "lightgntk_app", "pages")
    for path in (ROOT / folder).rglob("*.py")
]


def names_a_level(node):
    return any(getattr(part, "value", None) in ALL_LEVELS for part in ast.walk(node))


def switches(node):
    """A level is compared with a level's name, or looks up an entry of a table of all three."""
    if isinstance(node, ast.Compare):
        return "level" in ast.unparse(node) and names_a_level(node)
    if isinstance(node, ast.Dict):
        return {getattr(key, "value", None) for key in node.keys} == set(ALL_LEVELS)
    return False


def test_few_files_switch_on_the_level():
    trees = {path: ast.parse(path.read_text(encoding="utf-8")) for path in SOURCE}
    found = [path.name for path, tree in trees.items() if any(map(switches, ast.walk(tree)))]
    found.remove("graphml.py")  # GraphML's kinds of element happen to have the same names.
    assert "splits.py" in found and len(found) <= 12, found
