"""Check what a release holds and imports: `contents.py CHECKOUT SDIST WHEEL`."""

import ast
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from collections.abc import Iterator
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

PACKAGES = {"lightgntk_core", "lightgntk_app"}
BESIDE_THE_APP = {"app.py", "pages", ".streamlit"}


def differences(what: str, held: set[str], expected: set[str]) -> Iterator[str]:
    yield from (f"The {what} holds the stray file {name}" for name in sorted(held - expected))
    yield from (f"The {what} lacks {name}" for name in sorted(expected - held))


def imports(code: bytes) -> Iterator[str]:
    """Every top-level name that is imported, inside functions too."""
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


def undeclared(checkout: Path, wheel: zipfile.ZipFile) -> Iterator[str]:
    project = tomllib.loads((checkout / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = (each for name, each in project["optional-dependencies"].items() if name != "dev")
    lines = sum(extras, project["dependencies"])
    declared = {canonicalize_name(Requirement(line).name) for line in lines}
    providers = packages_distributions()
    for name in (name for name in wheel.namelist() if name.endswith(".py")):
        for module in sorted(set(imports(wheel.read(name))) - sys.stdlib_module_names - PACKAGES):
            if declared.isdisjoint(map(canonicalize_name, providers.get(module, [module]))):
                yield f"{name} imports {module}, which is not a declared dependency"


def faults(checkout: Path, sdist: Path, built: Path) -> Iterator[str]:
    listing = subprocess.check_output(["git", "ls-files", "-z"], cwd=checkout, text=True)
    tracked = set(filter(None, listing.split("\0")))
    with tarfile.open(sdist) as archive:
        held = {name.partition("/")[2] for name in archive.getnames()}
    # A file that is missing here is missing from the wheel too, if it matters.
    yield from differences("sdist", held - tracked, {"PKG-INFO"})
    expected = {name for name in tracked if name.split("/")[0] in PACKAGES}
    expected |= {f"lightgntk_app/{n}" for n in tracked if n.split("/")[0] in BESIDE_THE_APP}
    with zipfile.ZipFile(built) as wheel:
        held = {name for name in wheel.namelist() if ".dist-info/" not in name}
        yield from differences("wheel", held, expected)
        yield from undeclared(checkout, wheel)


if __name__ == "__main__":
    sys.exit("\n".join(faults(*map(Path, sys.argv[1:]))) or None)
