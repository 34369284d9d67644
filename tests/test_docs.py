"""The manual's examples run, and its commands are ones that the real command line takes.

Those that need the benchmarks, and the continual one, are run beside their subjects' tests.
"""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer

import lightgntk_core as lg
from docs import api
from lightgntk_core import ContinualSpec, Spec, cli
from lightgntk_core.cli import main
from lightgntk_core.datasets import catalogue
from lightgntk_core.studies.sweeps import grid
from lightgntk_core.workspace import imported, library
from lightgntk_core.workspace.runs import Run
from tests.datasets.importing.samples import molecules

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def examples(name, language="python"):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


def example(name, language="python"):
    [code] = examples(name, language)
    return code


def lines(text):
    """The words after `lightgntk` of each command on a line of its own."""
    blocks = "".join(re.findall(r"```.*?```", text, re.DOTALL))
    found = re.findall(r"^lightgntk (.*)", blocks, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in found]


def test_every_command_is_one_that_the_command_line_takes():
    commands, specs = typer.main.get_command(cli.make_cli()).commands, 0
    for path in PAGES:
        if path.name == "plugins.md":  # Its command is run in test_plugins.py, with its plug-in.
            continue
        text = path.read_text(encoding="utf-8")
        whole, inline = lines(text), re.findall(r"`lightgntk (\w[^`]*)`", text)
        for name, *words in (*whole, *map(shlex.split, inline)):
            known = {flag for p in commands[name].params for flag in (*p.opts, *p.secondary_opts)}
            assert set(re.findall(r"--[a-z-]+", " ".join(words))) <= known, (path.name, words)
            partial = [name, *words] not in whole and "--dataset" not in words
            if partial or any("[" in word for word in words):
                continue
            given = commands[name].make_context(name, words).params
            model = {"run": Spec, "continual": ContinualSpec}.get(name)
            if model and catalogue.reserved(given["dataset"]):
                library.ready(model(**{k: given.get(k) for k in model.fields() if k != "backbone"}))
                specs += 1
        for module in re.findall(r"python -m (benchmarks\.\w+)", text):
            assert (ROOT / f"{module.replace('.', '/')}.py").exists(), (path.name, module)
    assert specs > 5


def test_the_commands_for_your_own_model_and_data_run(tmp_path, monkeypatch):
    """Sixty molecules stand in for every dataset."""
    monkeypatch.chdir(tmp_path)
    for name in ("bace.csv", "new.csv"):
        molecules().rename(columns={"label": "Class"}).to_csv(name, index=False)
    np.save("fingerprints.npy", np.eye(60))
    quick = {"chembl": "bace", "200": "2", "ogbg-molbace": "bace", "NAME": "bace"}
    names = page("own-data.md").partition("## Names")[2]
    for words in lines(page("own-model.md") + names):
        line = re.sub(r"\[(--out \S+)\]|\[.*?\]", r"\1", " ".join(words))
        quick["RUN"] = Run.all()[0].id if Run.all() else ""
        with pytest.raises(SystemExit, match="0"):
            main(" ".join(quick.get(word, word) for word in line.split()).split())
    assert len(pd.read_csv("scores.csv")) == 60 and imported.names() == []

    with pytest.raises(SystemExit, match="0"):
        main(["export", quick["RUN"], "--out", "set.pt"])
    exec(examples("export.md")[0], scope := {})
    assert len(scope["graphs"]) == 20 and all(graph.validate() for graph in scope["graphs"])


def test_the_python_example_runs():
    exec(examples("usage.md")[0], scope := {})
    assert len(scope["small"].ids) == 50 and scope["evaluation"].score > 80


def test_the_first_steps_run():
    exec(example("first-steps.md"), scope := {})
    assert len(scope["graphs"]) == 50 and scope["evaluation"].score > 65


def test_the_own_model_tutorial_runs():
    exec(examples("own-model.md")[-1], scope := {})
    assert len(scope["graphs"]) == 30 and scope["evaluation"].score > 60


def test_the_examples_of_your_own_judge_run():
    exec("".join(examples("own-model.md")[:-1]), scope := {})
    assert all(scope[name].score > 70 for name in ("by_svm", "by_sage", "by_function"))
    assert len(scope["picks"]) == 15


def test_the_outside_set_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(example("outside-sets.md"), scope := {})
    Path("picks.txt").write_text("\n".join(map(str, scope["ids"])))
    [words] = lines(page("outside-sets.md"))
    with pytest.raises(SystemExit, match="0"):
        main(words)
    assert [run.id for run in Run.all()][1:] == [scope["evaluation"].run]


def test_the_sweep_file_is_valid(tmp_path):
    (tmp_path / "digits.toml").write_text(example("sweeps.md", "toml"))
    assert len(grid.read(tmp_path / "digits.toml").cells) == 9


def test_every_option_is_documented():
    flags = {flag.removeprefix("no-") for flag in re.findall(r"--([a-z-]+)", page("usage.md"))}
    assert {name.replace("_", "-") for name in Spec.fields()} <= flags


def test_the_readme_s_example_runs():
    scope = {}
    exec(example("../README.md"), scope)
    assert len(scope["small"]) == len(scope["batch"]) == 20


def test_the_api_reference_has_every_name_as_its_docstring_is_now():
    assert {name for names in api.SECTIONS.values() for name in names} == {*lg.__all__}
    assert page("api.md") == api.page(), "run python -m docs.api"


def test_every_link_leads_somewhere():
    for path in PAGES:
        text = re.sub(r"```.*?```|`.*?`", "", path.read_text(encoding="utf-8"), flags=re.DOTALL)
        for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
            target = path.parent / name if name else path
            assert target.exists(), (path.name, name)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
                slugs = [
                    re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles
                ]
                assert anchor in slugs, (path.name, name, anchor)
