"""Write api.md from the docstrings: `python -m docs.api`."""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import lightgntk_core as lg

PAGE = Path(__file__).with_suffix(".md")
HEAD = """# Python API

Every name here belongs to `lightgntk_core`, which the examples import as `lg`. The names that the
manual shows keep working from release to release. [Usage](usage.md#python) shows them at work, and
lists [every option](usage.md#options). This page is generated from the docstrings."""
COMPONENT = "name about levels targets uses_encoder"
SECTIONS = {
    "Distil and score": {
        **dict.fromkeys(["load", "distill", "evaluate", "pretrain"], ""),
        "Task": "name level classes metric encoding graph target train valid test names",
        "Distilled": "ids y labels_read notes extent learning_curve to_pyg",
        "Selection": "picks node_ids",
        "Synthetic": "of_nodes",
        "Evaluation": "score metric validation evaluator also by_label measured predicted "
        "features_only untrained weights run",
        "UserError": "",
    },
    "Stored runs": {
        "Spec": "command",
        "run": "",
        "Result": "run spec metric source scores mean std seconds references also by_label "
        "learning_curves summary",
        **dict.fromkeys(["export", "predict", "compare", "rank"], ""),
    },
    "Choosing what to label": {"suggest": "", "Suggestions": "ids rows labels labelled notes"},
    "Continual learning": {
        "load_tasks": "",
        "Memory": "items classes bytes learn predict score save load",
        "ContinualSpec": "",
        "run_continual": "",
        "ContinualResult": "run rows ap af matrix summary",
    },
    "Plug-ins": {
        "register": "",
        "Method": f"{COMPONENT} evaluators synthetic soft_labels in_order_up_to distill",
        "Selector": "",
        "Problem": "task quota generator progress embeddings encoder strata select "
        "select_by_stratum",
        "Evaluator": f"{COMPONENT} evaluate",
        "Trial": "task generator progress graph train valid backbone embeddings validate conclude",
    },
}
"""Each public name, with the members that are public."""


def page() -> str:
    blocks = [HEAD]
    for title, names in SECTIONS.items():
        blocks.append(f"## {title}")
        for name, members in names.items():
            blocks += _entry(name, getattr(lg, name), members.split())
    return "\n\n".join(blocks) + "\n"


def _entry(name: str, thing: Any, members: list[str]) -> Iterator[str]:
    yield f"### {name}"
    if inspect.isfunction(thing) or thing is lg.Memory:
        yield f"```text\nlg.{name}{_parameters(thing)}\n```"
    for paragraph in (inspect.getdoc(thing) or "").split("\n\n"):
        if paragraph.startswith("Args:"):
            yield _table("Argument", _described(paragraph))
        elif paragraph.startswith("Returns:"):
            yield "**Returns.** " + " ".join(paragraph.split()[1:])
        elif paragraph.startswith(">>>"):
            yield "```pycon\n" + re.sub(r"(?m)^>>>.*", _qualified, paragraph) + "\n```"
        elif not paragraph.startswith("Attributes:"):
            yield paragraph
    if members:
        yield _table("Member", dict(_member(thing, each) for each in members))


def _qualified(line: re.Match[str]) -> str:
    return re.sub(rf"(?<![\w.])({'|'.join(lg.__all__)})\(", r"lg.\1(", line[0])


def _member(owner: type, name: str) -> tuple[str, str]:
    """From the attributes of the class or of a base, or else from the member's own docstring."""
    for base in owner.__mro__:
        listed = inspect.cleandoc(base.__doc__ or "").partition("Attributes:")[2]
        for names, text in _described(listed.partition("\n\n")[0]).items():
            if name in names.split(", "):
                return name, text
    member = getattr(owner, name)
    title = f"{name}{_parameters(member)}" if inspect.isfunction(member) else name
    return title, " ".join(member.__doc__.split())


def _described(section: str) -> dict[str, str]:
    entries = re.findall(r"^ {4}(\S.*?): (.*(?:\n {8}.*)*)", section, re.MULTILINE)
    return {names: " ".join(text.split()) for names, text in entries}


def _parameters(function: Any) -> str:
    """With names and plain defaults, and no types."""
    shown = [
        each.replace(annotation=each.empty, default=_plain(each))
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    return str(inspect.Signature(shown)).replace("Ellipsis", "...")


def _plain(parameter: inspect.Parameter) -> Any:
    return ... if inspect.isfunction(parameter.default) else parameter.default


def _table(noun: str, rows: dict[str, str]) -> str:
    lines = (f"| `{name}` | {text} |" for name, text in rows.items())
    return "\n".join([f"| {noun} | Meaning |", "|---|---|", *lines])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
