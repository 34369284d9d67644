"""`lightgntk export` and `lightgntk datasets`."""

from pathlib import Path
from typing import Annotated

import typer

from lightgntk_core import terminal
from lightgntk_core.data import catalogue, files
from lightgntk_core.errors import UserError
from lightgntk_core.storage.runs import Run, write_atomically


def export(
    run: Annotated[str, typer.Argument(help="A run's id, or a unique start or end of it")],
    out: Annotated[Path, typer.Option(help="The .npz file to write")],
    seed: Annotated[int | None, typer.Option(help="By default the run's first")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing file")] = False,
) -> None:
    """Write a run's distilled set to a file."""
    if out.suffix.lower() != ".npz":
        raise UserError(f"Cannot export to {out.name}: the name must end in .npz.")
    found = Run.find(run)
    from lightgntk_core.experiments.stored import distilled_set
    from lightgntk_core.storage.export import to_npz

    distilled = distilled_set(found, seed)
    if out.exists() and not force:
        raise UserError(
            f"{out} already exists. Choose another name, or pass --force to replace it."
        )
    out.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(out, to_npz(distilled))
    terminal.out.print(f"Wrote {len(distilled)} items to {out}", soft_wrap=True)


def datasets() -> None:
    """List the datasets."""

    def row(entry: catalogue.Entry) -> list[str]:
        place = (
            "built in" if not entry.urls else "on disk" if files.available(entry) else "download"
        )
        return [entry.name, ", ".join(entry.levels), entry.metric, place, entry.about]

    terminal.print_table(
        ["name", "levels", "metric", "files", "about"], map(row, catalogue.ENTRIES)
    )
    terminal.out.print(
        "\nAny classification set of the TU collection works by name, such as ENZYMES.\n"
        "Generated sets take a size, such as motifs-5000 or blocks-100000."
    )
