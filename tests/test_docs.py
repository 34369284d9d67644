import re
from pathlib import Path

from lightgntk_core import Spec
from lightgntk_core.experiments.sweeps import grid

ROOT = Path(__file__).parents[1]


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def example(name, language="python"):
    [code] = re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)
    return code


def test_the_python_example_runs():
    exec(example("usage.md"), scope := {})
    assert len(scope["small"].ids) == 50 and scope["evaluation"].score > 80


def test_the_own_model_tutorial_runs():
    exec(example("own-model.md"), scope := {})
    assert len(scope["graphs"]) == 30 and scope["evaluation"].score > 60


def test_the_sweep_file_is_valid(tmp_path):
    (tmp_path / "digits.toml").write_text(example("sweeps.md", "toml"))
    assert len(grid.read(tmp_path / "digits.toml").cells) == 9


def test_every_option_is_documented():
    flags = {flag.removeprefix("no-") for flag in re.findall(r"--([a-z-]+)", page("usage.md"))}
    assert {name.replace("_", "-") for name in Spec.model_fields} <= flags


def test_every_link_leads_somewhere():
    for path in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        text = re.sub(r"```.*?```|`.*?`", "", path.read_text(encoding="utf-8"), flags=re.DOTALL)
        for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
            target = path.parent / name if name else path
            assert target.exists(), (path.name, name)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
                slugs = [
                    re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles
                ]
                assert anchor in slugs, (path.name, name, anchor)
