"""Time and memory to distil generated graphs, each in a fresh process with an empty cache."""

import os
from dataclasses import replace
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import torch
import typer
from loky import ProcessPoolExecutor

import lightgntk_core as lg
from benchmarks.common import introduce, print_row, timed
from lightgntk_core.datasets import generated
from lightgntk_core.execution.devices import PeakMemory
from lightgntk_core.tasks.splits import make_task

METHOD = """Each graph has heavy-tailed degrees, and the node, edge, feature and class counts of the
named dataset, with an 80% training split. `collab` is at edge level, `motifs` is 100,000 graphs,
and `/10` is a tenth of the size. Seconds run from the graph to the set, and the peak is the whole
process's."""
SHAPES: dict[str, dict[str, Any]] = {
    "arxiv": {"size": 169_343, "classes": 40, "columns": 128, "degree": 13.8},
    "arxiv/10": {"size": 16_934, "classes": 40, "columns": 128, "degree": 13.8},
    "Flickr": {"size": 89_250, "classes": 7, "columns": 500, "degree": 10.1},
    "collab": {"size": 235_868, "classes": 40, "columns": 128, "degree": 10.9},
    "collab/10": {"size": 23_587, "classes": 40, "columns": 128, "degree": 10.9},
    "motifs": {"size": 100_000},
    "motifs/10": {"size": 10_000},
}
_PAPER = {"rounds": 1, "depth": 1, "hops": 1, "lr": 1e-3, "ridge": 1e-5}
CASES: list[tuple[str, dict[str, Any]]] = [
    *((shape, {"method": "sntk-guided", "size": 454}) for shape in ("arxiv/10", "arxiv")),
    ("arxiv", {"method": "sntk", "size": 454, **_PAPER}),
    ("arxiv", {"method": "sntk", "size": 454}),
    ("Flickr", {"method": "sntk-guided", "size": 223}),
    ("Flickr", {"method": "sntk", "size": 223, **_PAPER}),
    *((shape, {"method": "ridge"}) for shape in SHAPES),
]


def measure(shape: str, options: dict[str, Any], device: str) -> tuple[float, int]:
    """Seconds from the generated graph to the distilled set, pretraining included; peak bytes."""
    level = {"motifs": "graph", "collab": "edge"}.get(shape.split("/")[0], "node")
    make: Any = generated.motifs if level == "graph" else generated.blocks
    dataset = replace(make(**SHAPES[shape]), inductive=shape == "Flickr")

    def work() -> lg.Distilled:
        task = make_task(dataset, make.__name__, level, 0)
        return lg.distill(task, device=device, **options)

    with TemporaryDirectory() as empty, PeakMemory(torch.device(device)) as peak:
        os.environ["LIGHTGNTK_HOME"] = empty
        _, seconds = timed(work, repeats=1)
    return seconds, peak.bytes


def main(shapes: Annotated[list[str] | None, typer.Argument()] = None, device: str = "cpu") -> None:
    introduce("Generated graphs of the sizes of large benchmarks", METHOD)
    print_row(["Size of", "Options", "Seconds", "Peak GB"], header=True)
    for shape, options in CASES:
        if not shapes or shape in shapes:
            with ProcessPoolExecutor(1) as fresh:
                seconds, peak = fresh.submit(measure, shape, options, device).result()
            text = ", ".join(f"{name} {value}" for name, value in options.items())
            print_row(
                [shape, text.removeprefix("method "), f"{seconds:.1f}", f"{peak / 2**30:.2f}"]
            )


if __name__ == "__main__":
    typer.run(main)
