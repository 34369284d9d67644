"""The tutorial's plug-ins and an awkward one, as a package that can be installed and removed."""

import importlib
import os
import shutil
import sys
from contextlib import contextmanager

from lightgntk_core.evaluators.registry import EVALUATORS
from lightgntk_core.methods.registry import METHODS
from tests.test_docs import example, examples

ABOUT = "**Odd** <b>one</b> ![x](http://127.0.0.1/x.png) :red[y]"
ODD = f'''
from typing import Literal

from pydantic import PositiveInt

from blend import Blend


class Odd(Blend):
    """Each of its first five options has the name of a built-in one, and another type or range."""

    name = "odd"
    about = {ABOUT!r}

    steps: float = 0.5
    rounds: int = 50
    kernel: bool = False
    gradient: Literal[1, 2] = 1
    ridge: Literal["low", "high"] = "low"
    cap: PositiveInt | None = None
    twice: bool | None = None
    remark: str = "none"

    def distill(self, problem):
        import dataclasses

        return dataclasses.replace(super().distill(problem), notes=(repr(self.model_dump()),))
'''
CENTRAL, USE, NEAREST, BLEND = examples("plugins.md")
FILES = {"central": CENTRAL, "nearest": NEAREST, "blend": BLEND, "odd": ODD}
TUTORIAL_ENTRY = example("plugins.md", "toml").splitlines()[-1].replace('"', "")
ENTRY_POINTS = f"""
[lightgntk.methods]
{TUTORIAL_ENTRY}
blend = blend:Blend
odd = odd:Odd
[lightgntk.evaluators]
nearest = nearest:Nearest
"""


def restart():
    """Forget every plug-in, as a new process would."""
    for registry in (METHODS, EVALUATORS):
        registry.registered.clear()
        vars(registry).pop("_installed", None)
    for name in FILES:
        sys.modules.pop(name, None)
    importlib.invalidate_caches()


@contextmanager
def installed(folder, monkeypatch, entry_points=ENTRY_POINTS):
    """For this process and those that it starts."""
    site = folder / "site"
    (info := site / "central-0.1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: central\nVersion: 0.1\n")
    (info / "entry_points.txt").write_text(entry_points)
    for name, code in FILES.items():
        (site / f"{name}.py").write_text(code)
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    restart()
    try:
        yield site
    finally:
        shutil.rmtree(site)
        restart()
