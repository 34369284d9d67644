"""Time every method, learner and evaluator in every interface, cold and warm, with peak memory."""

import json
import os
import shutil
from contextlib import closing
from itertools import product
from pathlib import Path
from typing import Annotated, Any

import typer

import lightgntk_core as lg
from benchmarks import inputs
from benchmarks.common import introduce, print_row
from benchmarks.interfaces import INTERFACES, TIMEOUTS
from lightgntk_core.evaluators.registry import EVALUATORS, evaluators_for
from lightgntk_core.execution.footprint import estimate
from lightgntk_core.home import home
from lightgntk_core.methods.budget import LARGEST_SYNTHETIC
from lightgntk_core.methods.registry import METHODS, methods_at
from lightgntk_core.methods.selection.committee import VIEWS
from lightgntk_core.pipeline.options import AUTO, COMMITTEE, DEFAULTS, method_of
from lightgntk_core.pipeline.target_rules import DEFAULT_SIZE
from lightgntk_core.tasks.scores import score_text
from lightgntk_core.workspace.runs import Run

REAL = "chembl", "esol", "tox21", "Cora", "Cora:edge", "ogbg-molhiv", "ogbl-ddi"
METHOD = """Seconds are for one seed with an empty cache, and then for a slightly smaller budget.
With `--no-cold` they are for one run on the cache as earlier rows left it. The library's seconds
leave out importing torch, the command line's are the whole process's, and the browser's run from
the click on Launch to the result. The peak is the whole process's, with 0.3 GB of libraries, and
the estimate is of what the run adds. A budget is 10 per class, 4 with 500 classes, or 100 in all if
there are no classes."""
Names = Annotated[list[str] | None, typer.Option()]


def cases(task: lg.Task, device: str) -> dict[str, lg.Spec]:
    """The default, and then each other method, learner and evaluator, and the size search."""
    level, kind, usual = task.level, task.target.kind, method_of({"level": task.level})
    budget: dict[str, Any] = {"size": DEFAULT_SIZE}
    if task.target.has_classes:
        budget = {"per_class": min(DEFAULTS["per_class"], LARGEST_SYNTHETIC // len(task.classes))}
    choices = {"default": budget}
    for name in methods_at(level):
        if kind in METHODS[name].targets:
            choices[name] = budget | {"method": name}
    for name in VIEWS if usual == COMMITTEE else ():
        choices[f"for-{name}"] = budget | {"learner": name}
    for name in evaluators_for(usual, level):
        if kind in EVALUATORS[name].targets:
            choices[f"by-{name}"] = budget | {"evaluator": name}
    choices["auto"] = {"size": AUTO}
    titles: dict[lg.Spec, str] = {}
    for title, choice in choices.items():
        titles.setdefault(lg.Spec(dataset=task.name, level=level, device=device, **choice), title)
    return {title: spec for spec, title in titles.items()}


def smaller(spec: lg.Spec) -> lg.Spec:
    """The same with another budget, if it has one."""
    for option, change in (("within", 1), ("per_class", -1), ("size", -1)):
        if spec.get(option):
            return spec.model_copy(update={option: spec.get(option) + change})
    return spec


def measure(spec: lg.Spec, interface: str, cap: float, cold: bool) -> dict[str, Any]:
    """Seconds with an empty cache and then for a new budget; or only with the cache as it is."""
    specs, cells = [spec], []
    first: dict[str, str] = {}
    if cold:
        shutil.rmtree(home() / "cache", ignore_errors=True)
        specs.append(smaller(spec))
    try:
        with closing(INTERFACES[interface](specs, cap)) as runs:
            for name, seconds in runs:
                result = lg.Result.of(Run.find(name))
                first = first or {
                    "peak": f"{result.peak_memory / 2**30:.2f}",
                    "score": score_text(result.scores, result.metric),
                }
                cells.append(f"{seconds:.1f}")
    except TIMEOUTS:
        cells.append(f"over {cap:g}")
    except lg.UserError as error:
        cells.append("refused")
        typer.echo(error, err=True)
    shutil.rmtree(home() / "workspace" / "runs", ignore_errors=True)
    return {"seconds": " / ".join(cells), **first}


def main(
    names: Annotated[list[str] | None, typer.Argument(help="Inputs, as NAME or NAME:LEVEL")] = None,
    only: Annotated[
        list[str] | None, typer.Option(help="default, auto, a method, for-LEARNER or by-EVALUATOR")
    ] = None,
    interface: Names = None,
    device: Names = None,
    cold: Annotated[bool, typer.Option(help="Empty the cache before each case")] = True,
    cap: Annotated[float, typer.Option(help="The most seconds for one run")] = 600,
    folder: Annotated[Path, typer.Option(help="Holds the inputs, and resumes")] = Path("cache"),
) -> None:
    os.environ["LIGHTGNTK_HOME"] = str(folder.resolve() / "suite")
    (ledger := home() / "measured.json").parent.mkdir(parents=True, exist_ok=True)
    known = json.loads(ledger.read_text()) if ledger.exists() else {}
    interfaces = interface or [*INTERFACES]
    introduce("Runs", METHOD)
    header = "Input", "Case", "Method", "Evaluator", "Device", *interfaces
    print_row([*header, "Peak GB", "Estimate", "Score"], header=True)
    for given in names or (*REAL, *inputs.EXTREME):
        name, _, level = given.partition(":")
        inputs.provide(name)
        task = lg.load(name, level or None)
        by_device = [cases(task, each) for each in device or ["cpu"]]
        wanted = [title for title in by_device[0] if not only or title in only]
        for title, specs in product(wanted, by_device):
            spec, found = specs[title], []
            for each in interfaces:
                if (key := f"{spec.command()} {each} {cold}") not in known:
                    known[key] = measure(spec, each, cap, cold)
                    ledger.write_text(json.dumps(known))
                found.append(known[key])
            what = given, title, spec.method, spec.evaluator, spec.device
            memory = found[0].get("peak", ""), f"{estimate(task, spec) / 2**30:.2f}"
            seconds = [each["seconds"] for each in found]
            print_row([*what, *seconds, *memory, found[0].get("score", "")])


if __name__ == "__main__":
    typer.run(main)
