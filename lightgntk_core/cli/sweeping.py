"""`lightgntk sweep`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from lightgntk_core.cli import terminal
from lightgntk_core.cli.serving import Ray
from lightgntk_core.datasets import files
from lightgntk_core.disk.atomic import write_atomically
from lightgntk_core.errors import UserError
from lightgntk_core.pipeline.spec import Spec
from lightgntk_core.studies.sweeps import formats, grid
from lightgntk_core.studies.sweeps.ledger import Standing, standings
from lightgntk_core.studies.sweeps.table import tabulate
from lightgntk_core.wording import counted
from lightgntk_core.workspace import library


def sweep(
    paths: Annotated[list[Path], typer.Argument(help="Sweep files, or folders of them")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list the cells to run")] = False,
    table: Annotated[Path | None, typer.Option(help="A .md, .tex or .csv file to write")] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace a file that is not a sweep's table")
    ] = False,
    download: Annotated[
        bool | None,
        typer.Option(help="Fetch missing datasets; by default unless $LIGHTGNTK_DATA is set"),
    ] = None,
    ray: Ray = None,
) -> None:
    """Run a grid of experiments, or what is left of it, and print its table."""
    if table:
        _check_writable(table, force)
    sweeps = [grid.read(file) for path in paths for file in _files(path)]
    cells = list(dict.fromkeys(spec for each in sweeps for spec in each.cells))
    fetch = not os.environ.get("LIGHTGNTK_DATA") if download is None else download
    absent = _absent([*dict.fromkeys(spec.dataset for spec in cells)], fetch and not dry_run)
    found = standings(spec for spec in cells if spec.dataset not in absent)
    left = [spec for spec, standing in found.items() if not standing.result]
    done = len(found) - len(left)
    terminal.err.print(f"{counted(len(cells), 'cell')}: {done:,} done, {len(left):,} to run.")
    if dry_run:
        for name, reason in absent.items():
            terminal.out.print(f"{name} will be downloaded." if fetch else reason, soft_wrap=True)
        for spec in left:
            terminal.out.print(_described(spec), soft_wrap=True)
        return
    if left:
        _complete(left, ray)
    found = standings(cells)
    found |= {s: Standing(error=absent[s.dataset]) for s in cells if s.dataset in absent}
    tables = [tabulate(each, found) for each in sweeps]
    if table:
        _check_writable(table, force)  # A file may have appeared while the cells ran.
        table.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(table, formats.FORMATS[table.suffix.lower()](tables).encode())
    for each in tables:
        header, *rows = formats.rows(each)
        terminal.out.print(f"\n{each.title}", style="bold")
        terminal.print_table(header, rows)
        terminal.out.print(each.caption.replace("Bold marks", "* marks"), soft_wrap=True)


def _check_writable(table: Path, force: bool) -> None:
    if table.suffix.lower() not in formats.FORMATS:
        raise UserError(f"Cannot write {table.name}: end its name in {', '.join(formats.FORMATS)}.")
    if table.is_dir():
        raise UserError(f"{table} is a folder. Give --table the name of a file.")
    if table.exists() and not force and not formats.is_ours(table):
        raise UserError(
            f"{table} already exists, and is not just a table that a sweep wrote. "
            "Choose another name, or pass --force to replace it."
        )


def _files(path: Path) -> list[Path]:
    if not (found := sorted(path.rglob("*.toml")) if path.is_dir() else [path]):
        raise UserError(f"There is no .toml file in {path}.")
    return found


def _absent(names: list[str], fetch: bool) -> dict[str, str]:
    """Why each dataset that cannot be had is not run."""
    absent = {}
    for entry in map(library.find, names):
        try:
            if fetch and not files.available(entry):
                terminal.err.print(f"Downloading {entry.name}")
                files.download(entry)
        except UserError as error:
            absent[entry.name] = str(error)
        if not files.available(entry):
            absent.setdefault(entry.name, f"{entry.name} is not on this machine.")
    return absent


def _complete(cells: list[Spec], ray: str | None) -> None:
    from lightgntk_core.studies.sweeps.running import complete

    def announce(spec: Spec) -> None:
        place = f"{cells.index(spec) + 1}/{len(cells)}"
        terminal.err.print(f"{place} {_described(spec)}", soft_wrap=True)

    complete(cells, announce, ray)


def _described(spec: Spec) -> str:
    return f"{spec.label} on {spec.dataset}, {spec.budget}, {spec.evaluator}"
