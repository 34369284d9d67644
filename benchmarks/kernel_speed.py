"""Time kernel scoring, from graphs to scores, beside the per-sample baseline."""

from dataclasses import replace
from functools import partial
from statistics import geometric_mean
from typing import Annotated

import torch
import typer
from torch import Tensor

import lightgntk_core as lg
from benchmarks import per_sample
from benchmarks.common import GRAPH_SETS, introduce, print_row, timed
from lightgntk_core.encoders.gin import Gin
from lightgntk_core.execution.pipelines import pipeline_for
from lightgntk_core.kernels.embedding import Sampling, embed
from lightgntk_core.kernels.gradient import jacobians, lowest_similarity
from lightgntk_core.methods.distilled import Synthetic

METHOD = """This is the time from graphs to the published rule's scores. The baseline is a stock PyG
GIN with the same weights, with one forward pass and one autograd call for each graph, and its exact
scores are checked against ours. Sampling is Bernoulli with p = 0.1. Each time is the best of up to
three. DD's big graphs use band filters, an approximation, where the baseline decomposes them."""
P = 0.1


def measure(name: str, device: str) -> list[float]:
    """Seconds for the exact baseline and ours, then the sampled baseline, ours cold and cached."""
    pipeline = pipeline_for(lg.load(name), lg.Spec(dataset=name, level="graph", device=device), 0)
    task, backbone = pipeline.task.visible, pipeline.encoder
    assert isinstance(backbone, Gin)
    one_hot = replace(task.graph, schema=task.graph.schema.without_codes())
    graphs = Synthetic(y=torch.cat([task.train.y, task.valid.y]), graph=one_hot).to_pyg()
    graphs = [graph.to(task.device) for graph in graphs]
    baseline = partial(per_sample.scores, backbone, graphs, len(task.train))

    def ours(sampling: Sampling | None = None) -> Tensor:
        h = embed(backbone, task, sampling)
        return lowest_similarity(jacobians(h.train), jacobians(h.valid))

    (expected, slow), (actual, fast) = timed(baseline), timed(ours)
    torch.testing.assert_close(actual, expected, rtol=1e-3, atol=1e-3)
    cold = Sampling("bernoulli", P, seed=0)
    cached = replace(cold, decomposer=pipeline.spectra)
    ours(cached)
    work = partial(baseline, P), partial(ours, cold), partial(ours, cached)
    return [slow, fast, *(timed(each)[1] for each in work)]


def main(
    datasets: Annotated[list[str] | None, typer.Argument()] = None, device: str = "cpu"
) -> None:
    introduce("Kernel scores", METHOD)
    header = "Dataset", "Per sample", "Exact", "Per sample, `eigh`", "Sampled", "Spectra cached"
    print_row(header, header=True)
    ratios = []
    for name in datasets or GRAPH_SETS:
        slow, exact, slow_eigh, cold, cached = measure(name, device)
        pairs = (slow, exact), (slow_eigh, cold), (slow_eigh, cached)
        ratios.append([theirs / ours for theirs, ours in pairs])
        cells = [f"{ours:.3f} s, {theirs / ours:.1f}×" for theirs, ours in pairs]
        print_row([name, f"{slow:.2f} s", cells[0], f"{slow_eigh:.2f} s", *cells[1:]])
    means = [f"**{geometric_mean(column):.1f}×**" for column in zip(*ratios, strict=True)]
    print_row(["Geometric mean", "", means[0], "", *means[1:]])


if __name__ == "__main__":
    typer.run(main)
