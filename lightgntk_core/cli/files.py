"""`lightgntk export`, `lightgntk predict` and `lightgntk datasets`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from lightgntk_core.cli import own_data, terminal
from lightgntk_core.datasets import catalogue, files
from lightgntk_core.disk.atomic import write_atomically
from lightgntk_core.errors import UserError
from lightgntk_core.studies.continual.result import memory_path
from lightgntk_core.wording import printable_lines
from lightgntk_core.workspace import imported, library
from lightgntk_core.workspace.runs import Run

RunId = Annotated[str, typer.Argument(help="A run's id, or a unique start or end of it")]
Seed = Annotated[int | None, typer.Option(help="By default the run's first")]
Force = Annotated[bool, typer.Option("--force", help="Replace an existing file")]
WEIGHTS = ".safetensors"


def export(
    run: RunId,
    out: Annotated[Path, typer.Option(help="The file to write; its suffix sets the format")],
    seed: Seed = None,
    pretrained: Annotated[
        bool, typer.Option("--pretrained", help="The backbone as it was before fine-tuning")
    ] = False,
    graphslim: Annotated[
        bool, typer.Option("--graphslim", help="Write GraphSlim's files into the folder --out")
    ] = False,
    splits: Annotated[
        bool, typer.Option("--splits", help="Add the validation and test ids")
    ] = False,
    force: Force = False,
) -> None:
    """Write a run's set (.csv, .npz, .pt, .graphml, .zip), report (.html) or .safetensors."""
    from lightgntk_core.execution.reopening import graphslim_files, weights_of
    from lightgntk_core.inspection.exporting import SUFFIXES, contents

    if splits and (graphslim or out.suffix.lower() == WEIGHTS):
        raise UserError("--splits goes with a set's .csv, .npz, .pt, .graphml or .zip. Choose one.")
    if graphslim:
        if pretrained:
            raise UserError("Give --graphslim or --pretrained, not both.")
        made = graphslim_files(Run.find(run), seed)
        for name in made:
            refuse_existing(out / name, force)
        for name, data in made.items():
            _write(out / name, data, force, name.partition("_")[0])
        return
    if (suffix := out.suffix.lower()) not in (known := [*SUFFIXES, WEIGHTS]):
        raise UserError(f"Cannot export to {out.name}: the name must end in {', '.join(known)}.")
    found = Run.find(run, "runs", "continual")
    if pretrained and (found.kind == "continual" or suffix != WEIGHTS):
        raise UserError(
            f"--pretrained writes the weights of a run that is not continual, as {WEIGHTS}. "
            "Leave it out, or change the run or the name."
        )
    if found.kind == "continual":
        what, data = "the memory", _memory(found, seed, suffix)
    elif suffix == WEIGHTS:
        stage = "pretrained" if pretrained else "tuned"
        what, data = f"the {stage} weights", weights_of(found, seed, stage).to_bytes()
    else:
        distilled, written = contents(found, out, seed, splits)
        for path in written:
            refuse_existing(path, force)
        for path, data in written.items():
            _write(path, data, force, f"{len(distilled)} items" if path == out else "the splits")
        if suffix != ".csv" or distilled.ids is None:  # The picks' own rows come with no graph.
            terminal.err.print(f"The set holds {distilled.extent}.", soft_wrap=True)
        if reason := distilled.extras.get("left_out"):
            terminal.err.print(f"The picks' worth is left out. {reason}", soft_wrap=True)
        return
    _write(out, data, force, what)


def predict(
    run: RunId,
    file: Annotated[Path, typer.Argument(help="New molecules, graphs, nodes or pairs, unlabelled")],
    out: Annotated[Path | None, typer.Option(help="A CSV file; by default standard output")] = None,
    column: own_data.Columns = None,
    seed: Seed = None,
    force: Force = False,
) -> None:
    """Score new data with a run's trained model."""
    from lightgntk_core import prediction
    from lightgntk_core.workspace.export import tables

    table = prediction.predict(run, file, seed, **own_data.roles(column))
    if "skipped" in table:
        terminal.err.print(f"{table['skipped'].count():,} of {len(table):,} rows were skipped.")
    data = tables.csv(table)
    if out is not None:
        _write(out, data, force, f"{len(table):,} rows")
    elif sys.stdout.isatty():
        typer.echo(printable_lines(data.decode()), nl=False)
    else:
        typer.echo(data, nl=False)


def _memory(run: Run, seed: int | None, suffix: str) -> bytes:
    from lightgntk_core.studies.continual.memory_rows import memory_csv

    seed = run.record["spec"]["seed"] if seed is None else seed
    path = memory_path(run, seed)
    if suffix not in (WEIGHTS, ".csv"):
        raise UserError(
            f"A continual run exports its memory, so the name must end in {WEIGHTS} or .csv."
        )
    if not path.exists():
        raise UserError(f"Run {run.id} has no memory of that seed. Choose one that it finished.")
    return path.read_bytes() if suffix == WEIGHTS else memory_csv(run, seed)


def refuse_existing(out: Path, force: bool) -> None:
    if out.exists() and not force:
        raise UserError(
            f"{out} already exists. Choose another name, or pass --force to replace it."
        )


def _write(out: Path, data: bytes, force: bool, what: str) -> None:
    refuse_existing(out, force)
    out.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(out, data)
    terminal.out.print(f"Wrote {what} to {out}", soft_wrap=True)


def datasets(
    report: Annotated[
        str | None, typer.Option(metavar="NAME", help="Show an imported set's report")
    ] = None,
    delete: Annotated[
        str | None, typer.Option(metavar="NAME", help="Delete an imported set; its runs stay")
    ] = None,
) -> None:
    """List the datasets."""
    if report is not None:
        name = imported.find(report)
        terminal.out.print(imported.record(name).report(name), soft_wrap=True)
        for each in imported.remarks(imported.root() / name):
            terminal.out.print("  Row {row}, id {id!r}: {reason}".format(**each), soft_wrap=True)
    if delete is not None:
        imported.delete(delete)
        terminal.out.print(f"Deleted {delete}.")
    if report is not None or delete is not None:
        return

    def row(entry: catalogue.Entry) -> list[str]:
        place = "imported" if entry.imported else "built in"
        if entry.urls:
            place = "on disk" if files.available(entry) else "download"
        return [entry.name, ", ".join(entry.levels), entry.metric, place, entry.about]

    terminal.print_table(
        ["name", "levels", "metric", "files", "about"], map(row, library.entries())
    )
    terminal.out.print(
        "\nAny classification set of the TU collection works by name, such as ENZYMES.\n"
        "Generated sets take a size, such as motifs-5000 or blocks-100000.\n"
        "Import your own with `lightgntk run --dataset PATH`, or on the app's Data page."
    )
