"""Time every method and evaluator through every interface, cold and warm, with peak memory."""

import json
import os
import shutil
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer

import lightgntk_core as lg
from benchmarks import inputs
from benchmarks.common import print_row
from benchmarks.interfaces import INTERFACES, TIMEOUTS, starting
from lightgntk_core.evaluators.registry import evaluators_for
from lightgntk_core.execution.footprint import estimate
from lightgntk_core.home import home
from lightgntk_core.methods.budget import LARGEST_SYNTHETIC
from lightgntk_core.methods.registry import methods_at
from lightgntk_core.pipeline.options import DEFAULTS
from lightgntk_core.workspace.runs import Run

REAL = "chembl", "Cora", "Cora:edge", "ogbg-molhiv", "ogbl-ddi"
Names = Annotated[list[str] | None, typer.Option()]


def cases(task: lg.Task, device: str) -> list[lg.Spec]:
    """Each method with its own evaluator, then the default method with each other one."""
    choices = [{"method": name} for name in methods_at(task.level)]
    choices += [
        {"method": "ridge", "evaluator": name} for name in evaluators_for("ridge", task.level)
    ]
    budget = min(DEFAULTS["per_class"], LARGEST_SYNTHETIC // len(task.classes))
    shared = {"dataset": task.name, "level": task.level, "per_class": budget, "device": device}
    return [*dict.fromkeys(lg.Spec(**shared, **choice) for choice in choices)]


def measure(spec: lg.Spec, interface: str, cap: float, cold: bool) -> dict[str, Any]:
    """Seconds with an empty cache and then for a new budget; or only with the cache as it is."""
    specs, cells = [spec], []
    first: dict[str, str] = {}
    if cold:
        shutil.rmtree(home() / "cache", ignore_errors=True)
        specs.append(spec.model_copy(update={"per_class": spec.per_class and spec.per_class - 1}))
    try:
        with closing(INTERFACES[interface](specs, cap)) as runs:
            for name, seconds in runs:
                result = lg.Result.of(Run.find(name))
                first = first or {
                    "peak": f"{result.peak_memory / 2**30:.2f}",
                    "score": f"{result.mean:.1f}",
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
    only: Annotated[list[str] | None, typer.Option(help="A method, or METHOD+EVALUATOR")] = None,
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
    if not names:
        for what, seconds in starting().items():
            print(f"{what}: {seconds:.2f} s\n")
    header = "Input", "Method", "Evaluator", "Device", *interfaces, "Peak GB", "Estimate", "Score"
    print_row(header, header=True)
    for given in names or (*REAL, *inputs.EXTREME):
        name, _, level = given.partition(":")
        inputs.provide(name)
        task = lg.load(name, level or None)
        for specs in zip(*(cases(task, each) for each in device or ["cpu"]), strict=True):
            if only and not {specs[0].method, f"{specs[0].method}+{specs[0].evaluator}"} & {*only}:
                continue
            for spec in specs:
                found = []
                for each in interfaces:
                    if (key := f"{spec.command()} {each} {cold}") not in known:
                        known[key] = measure(spec, each, cap, cold)
                        ledger.write_text(json.dumps(known))
                    found.append(known[key])
                print_row(
                    [
                        given,
                        spec.method,
                        spec.evaluator,
                        spec.device,
                        *(each["seconds"] for each in found),
                        found[0].get("peak", ""),
                        f"{estimate(task, spec) / 2**30:.2f}",
                        found[0].get("score", ""),
                    ]
                )


if __name__ == "__main__":
    typer.run(main)
