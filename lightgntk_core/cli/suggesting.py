"""`lightgntk suggest`."""

import inspect
import json
from pathlib import Path
from typing import Annotated, Any

import typer

from lightgntk_core.cli import own_data, terminal
from lightgntk_core.cli.files import Force, refuse_existing
from lightgntk_core.cli.options import Json
from lightgntk_core.disk.atomic import write_atomically
from lightgntk_core.errors import UserError
from lightgntk_core.wording import counted, listed, printable

SHOWN_ROWS = 20


def _option(about: str, metavar: str | None = None) -> Any:
    return typer.Option(help=about, metavar=metavar)


def suggest(
    *,
    dataset: Annotated[str, _option("The library: a name or a path", "NAME_OR_PATH")],
    size: Annotated[int, _option("How many to suggest")],
    goal: Annotated[
        str, _option("What teaches a model most, or the best values", "learn|high|low")
    ] = "learn",
    of: Annotated[
        str | None, _option("The class, or the one of several labels, to look for", "NAME")
    ] = None,
    results: Annotated[
        list[Path] | None, _option("A sheet with results filled in; give every one so far", "FILE")
    ] = None,
    exclude: Annotated[
        list[str] | None, _option("An id not to suggest, or @FILE with one on each line", "ID")
    ] = None,
    embeddings: Annotated[
        Path | None, _option("A row of your own features for each item", "FILE")
    ] = None,
    seed: Annotated[int, _option("Decides the samples drawn from a large library")] = 0,
    device: Annotated[str, _option("auto, cpu, cuda or cuda:N")] = "auto",
    out: Annotated[Path | None, _option("Write the rows to a .csv or .parquet", "FILE")] = None,
    force: Force = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Choose what to label next, from a library with some labels or none."""
    from lightgntk_core.studies.suggestions import api
    from lightgntk_core.workspace.export import tables

    if out:
        _check_destination(out, [Path(dataset), *(results or ())], force)
    mapping = own_data.take_mapping(options | {"name": None})
    del mapping["name"]
    with own_data.shown_progress() as progress:
        made = api.suggest(
            dataset,
            size,
            goal=goal,
            of=of,
            results=results,
            exclude=[id for each in exclude or () for id in _ids(each)],
            embeddings=embeddings,
            seed=seed,
            device=device,
            progress=progress,
            **mapping,
        )
    if out:
        is_csv = out.suffix.lower() == ".csv"
        write_atomically(out, tables.csv(made.rows) if is_csv else made.rows.to_parquet())
    for note in made.notes:
        terminal.err.print(printable(note), soft_wrap=True)
    if as_json:
        print(json.dumps({"selected": made.ids, "labelled": made.labelled, "notes": made.notes}))
        return
    shown = made.rows.head(SHOWN_ROWS if out else len(made))
    forecasts = shown.filter(regex="^lightgntk_(prediction|uncertainty|nearest)").fillna("")
    header = ["id", *(column.removeprefix("lightgntk_") for column in forecasts)]
    rows = zip(made.ids, forecasts.to_numpy(object), strict=False)
    terminal.print_table(header, ([str(id), *map(str, cells)] for id, cells in rows))
    summary = f"{len(made):,} suggested, after {counted(made.labelled, 'label')}."
    advice = "--out FILE writes them as a sheet to fill in."
    if out:
        advice = f"Fill in column {listed(made.labels)} of {out}, and hand it back with --results."
    terminal.out.print(f"{summary} {advice}", soft_wrap=True)


def _ids(given: str) -> list[str]:
    from lightgntk_core.datasets.importing.readers.delimited import decoded

    if not given.startswith("@"):
        return [given]
    lines = decoded(given[1:], Path(given[1:]).expanduser().read_bytes()).splitlines()
    return [line for line in lines if line.strip()]


def _check_destination(out: Path, inputs: list[Path], force: bool) -> None:
    if out.suffix.lower() not in (".csv", ".parquet"):
        raise UserError(f"Cannot write {out.name}. Give --out a .csv or a .parquet file.")
    if out.exists() and any(path.exists() and path.samefile(out) for path in inputs):
        raise UserError(f"{out} is also an input, and would be lost. Give --out another name.")
    refuse_existing(out, force)  # It may be a sheet that has been filled in.


*_own, _ = inspect.signature(suggest).parameters.values()
_imports = [each for each in own_data.parameters() if each.name != "name"]
suggest.__signature__ = inspect.Signature([*_own, *_imports])  # type: ignore[attr-defined]
suggest.__annotations__ = {}
