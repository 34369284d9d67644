import re
from pathlib import Path

from lightgntk_core import Spec

USAGE = (Path(__file__).parents[1] / "docs/usage.md").read_text(encoding="utf-8")


def test_the_python_example_runs():
    [example] = re.findall(r"```python\n(.*?)```", USAGE, re.DOTALL)
    exec(example, scope := {})
    assert len(scope["small"].ids) == 50 and scope["evaluation"].score > 80


def test_every_option_is_documented():
    flags = {flag.removeprefix("no-") for flag in re.findall(r"--([a-z-]+)", USAGE)}
    assert {name.replace("_", "-") for name in Spec.model_fields} <= flags
