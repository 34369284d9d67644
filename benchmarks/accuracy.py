"""Score methods on the benchmarks. Finished stages are cached, so a stopped suite resumes."""

from dataclasses import dataclass
from statistics import fmean
from typing import Annotated, Any, Literal

import typer

import lightgntk_core as lg
from benchmarks.common import GRAPH_SETS, print_row
from lightgntk_core.experiments.result import score_text
from lightgntk_core.methods.registry import METHODS

SELECTORS = [name for name, method in METHODS.items() if not method.synthetic]
PAPER_RIDGE = {"Cora": 1.0, "PubMed": 1e-3}
"""GC-SNTK's own λ for each dataset, from its Table 2."""


@dataclass(frozen=True)
class Suite:
    """A table: a row for each dataset and budget, a column for each method."""

    cells: list[dict[str, Any]]
    columns: dict[str, dict[str, Any]]


def _grid(datasets: tuple[str, ...], budgets: tuple[int, ...]) -> list[dict[str, Any]]:
    return [{"dataset": name, "per_class": budget} for name in datasets for budget in budgets]


def _sizes(**sizes: tuple[int, ...]) -> list[dict[str, Any]]:
    return [{"dataset": name, "size": size} for name, each in sizes.items() for size in each]


def _methods(*names: str, **shared: Any) -> dict[str, dict[str, Any]]:
    return {name: {"method": name, **shared} for name in names}


SUITES = {
    "graph": Suite(_grid(GRAPH_SETS, (1, 10, 50)), _methods(*SELECTORS)),
    "node": Suite(_grid(("Cora", "CiteSeer", "PubMed"), (1, 10)), _methods(*SELECTORS)),
    "edge": Suite(
        _grid(("ogbl-ddi",), (1, 10, 50)),
        _methods("ridge", "lightgntk", "random", "herding", "whole"),
    ),
    "condensers": Suite(
        _sizes(Cora=(35, 70), CiteSeer=(30, 60), PubMed=(15, 30)),
        _methods(
            "sntk-guided", "sntk", "gcond", "doscond", "random", "herding", "whole", evaluator="gcn"
        ),
    ),
    "larger": Suite(
        _grid(("Photo", "CS"), (10,)),
        _methods("sntk-guided", "random", "herding", "whole", evaluator="gcn"),
    ),
    "sntk": Suite(
        _sizes(Cora=(35, 70), PubMed=(15, 30)),
        {
            "X": {"method": "sntk"},
            "X, A": {"method": "sntk", "variant": "xa"},
            "NTK": {"method": "sntk", "kernel": "ntk"},
            "dot": {"method": "sntk", "kernel": "dot"},
        },
    ),
}


def main(
    suite: Literal["graph", "node", "edge", "condensers", "larger", "sntk"],
    column: Annotated[list[str] | None, typer.Option(help="Only these columns")] = None,
    seeds: int = 5,
    device: str = "auto",
) -> None:
    columns = {name: SUITES[suite].columns[name] for name in column or SUITES[suite].columns}
    print_row(["Dataset", "Budget", *columns], header=True)
    table = []
    for cell in SUITES[suite].cells:
        results = []
        for options in columns.values():
            paper = (
                {"ridge": PAPER_RIDGE.get(cell["dataset"])} if options["method"] == "sntk" else {}
            )
            results.append(lg.run(lg.Spec(**cell, **options, **paper, seeds=seeds, device=device)))
        table.append(results)
        beside = "; ".join(f"{name}: {score_text(s)}" for name, s in results[0].references.items())
        print_row(
            [*cell.values(), *(score_text(r.scores) for r in results), *filter(None, [beside])]
        )
    by_column = list(zip(*table, strict=True))
    print_row(["Mean", "", *(f"{fmean(r.mean for r in each):.1f}" for each in by_column)])


if __name__ == "__main__":
    typer.run(main)
