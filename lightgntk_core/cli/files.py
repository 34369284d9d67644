"""`lightgntk export` and `lightgntk datasets`."""

from pathlib import Path
from typing import Annotated

import typer

from lightgntk_core import terminal
from lightgntk_core.data import catalogue, files, imported
from lightgntk_core.errors import UserError
from lightgntk_core.storage.runs import Run, write_atomically


def export(
    run: Annotated[str, typer.Argument(help="A run's id, or a unique start or end of it")],
    out: Annotated[Path, typer.Option(help="The file to write; its suffix sets the format")],
    seed: Annotated[int | None, typer.Option(help="By default the run's first")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing file")] = False,
) -> None:
    """Write a run's distilled set to a .csv, .npz, .pt, .graphml or .zip file."""
    from lightgntk_core.experiments.stored import distilled_set
    from lightgntk_core.storage.export import FORMATS

    if (suffix := out.suffix.lower()) not in FORMATS:
        raise UserError(f"Cannot export to {out.name}: the name must end in {', '.join(FORMATS)}.")
    distilled = distilled_set(Run.find(run), seed)
    if out.exists() and not force:
        raise UserError(
            f"{out} already exists. Choose another name, or pass --force to replace it."
        )
    out.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(out, FORMATS[suffix].write(distilled))
    terminal.out.print(f"Wrote {len(distilled)} items to {out}", soft_wrap=True)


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
        ["name", "levels", "metric", "files", "about"], map(row, catalogue.entries())
    )
    terminal.out.print(
        "\nAny classification set of the TU collection works by name, such as ENZYMES.\n"
        "Generated sets take a size, such as motifs-5000 or blocks-100000.\n"
        "Import your own with `lightgntk run --dataset PATH`, or on the app's Data page."
    )
