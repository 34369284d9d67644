"""What the views say of a run is what that run did."""

import re
from dataclasses import replace

import pandas as pd
import pytest
import torch
from torch_geometric.data import Data

import lightgntk_core as lg
from lightgntk_core.inspection import whose
from lightgntk_core.inspection.condensed import SetKernels
from lightgntk_core.inspection.coverage import Coverage
from lightgntk_core.inspection.exporting import described
from lightgntk_core.inspection.fidelity import Fidelity
from lightgntk_core.inspection.grouping import Grouping
from lightgntk_core.inspection.headline import best_sets, headline
from lightgntk_core.inspection.run_embeddings import RunEmbeddings, lender_for
from lightgntk_core.inspection.similarity import Similarity
from lightgntk_core.inspection.worth import credit, ridge_errors, worth
from lightgntk_core.kernels import gradient
from lightgntk_core.kernels.ridge import with_bias
from lightgntk_core.methods.selection import ridge
from lightgntk_core.methods.synthesis.ridge_synth import rescaled_error
from lightgntk_core.tasks.targets import Labels, Numbers
from lightgntk_core.workspace.runs import Run
from tests.helpers import DATASET, assert_close

CHAINS = ["C" * n + end for n in range(1, 21) for end in ("O", "N", "Cl")]


def measured(*labels, **options):
    """The name of an imported set of molecules: `mass` and `<b>polar` are numbers."""
    table = pd.DataFrame({"id": [f"m{at}" for at in range(len(CHAINS))], "smiles": CHAINS})
    table["mass"] = [14.1 * len(each) + 0.3 * at for at, each in enumerate(CHAINS)]
    table["<b>polar"] = [None if at % 4 == 0 else 1 / (at + 1) for at in range(len(CHAINS))]
    table["long"] = [int(len(each) > 10) for each in CHAINS]
    table["amine"] = [None if at % 5 == 0 else int("N" in each) for at, each in enumerate(CHAINS)]
    return lg.load(
        table[["id", "smiles", *labels]], label=[*labels], name="measured", **options
    ).name


def run(dataset, **options):
    budget = {} if "size" in options else {"per_class": 3}
    return lg.run(lg.Spec(dataset=dataset, **{"pretrain_steps": 2} | budget | options))


def seen(result):
    return RunEmbeddings.of(Run.find(result.run), 0)


@pytest.mark.parametrize(
    "level, options",
    [("graph", {"p": 0.3}), ("node", {}), ("edge", {}), ("graph", {"size": 6})],
    ids=["sampled", "with validation", "links", "numbers"],
)
def test_worth_is_the_rise_in_the_run_s_own_objective(level, options):
    dataset = measured("mass") if "size" in options else DATASET[level]
    if level == "node":
        dataset = lg.load(few_labels(), name="few").name
    found = seen(run(dataset, level=level, method="ridge", ridge=0.1, **options))
    task, picks, fitted = found.task, found.distilled.picks, found.distilled.fitted
    assert fitted is not None or level != "node"
    assert_close(ridge_errors(found)[0], found.distilled.trace["objective"][-1], 1e-3)

    G, B = ridge.objective_for(task, found.as_run, fitted)
    h, targets = with_bias(found.as_run.train).double(), task.target.matrix(task.train.y)

    def error(rows):
        gram = h[rows].T @ h[rows] + 0.1 * torch.eye(h.shape[1])
        W = torch.linalg.solve(gram, h[rows].T @ targets[rows])
        return (W * (G @ W - 2 * B)).sum()

    expected = torch.stack([error(picks[picks != pick]) - error(picks) for pick in picks])
    assert_close(worth(found).values, expected, 1e-3)


def few_labels():
    """A graph with fewer training than validation nodes, as Cora has."""
    generator, y = torch.Generator().manual_seed(0), torch.arange(120) % 3
    x = torch.randn(120, 6, generator=generator) + torch.eye(3, 6)[y]
    edges, part = torch.randint(120, (2, 300), generator=generator), torch.arange(120) // 24
    masks = {"train_mask": part == 0, "val_mask": (part == 1) | (part == 2), "test_mask": part > 2}
    return Data(x=x, y=y, edge_index=edges, **masks)


def test_a_synthetic_sample_s_worth_is_at_the_head_s_best_scale():
    found = seen(run(DATASET["graph"], method="ridge-synth", steps=2, ridge=0.1))
    G, B = ridge.objective_for(found.task, found.as_run, None)
    h = with_bias(found.embed(found.distilled))[1:].double()
    targets = found.task.target.matrix(found.distilled.y)[1:]
    W = torch.linalg.solve(h.T @ h + 0.1 * torch.eye(h.shape[1]), h.T @ targets)
    assert_close(ridge_errors(found)[1], rescaled_error(W, G, B), 1e-3)


def test_a_method_without_that_objective_is_not_judged_by_it():
    herded = run(DATASET["graph"], method="herding")
    assert credit(seen(herded)) is None
    assert described(Run.find(herded.run)).extras.keys() == {"stands_for"}
    assert credit(seen(run(DATASET["graph"], method="gntk"))).name == "Score"


def test_the_heatmap_is_the_sampled_kernel_that_the_run_chose_by():
    found = seen(run(DATASET["graph"], method="lightgntk", p=0.25))
    kernel = Similarity(found, "jacobian")
    lowest = gradient.kernel(kernel.train, kernel.valid).amin(1)
    assert_close(lowest, found.distilled.trace["scores"], 1e-3)
    assert not torch.allclose(found.as_run.train, found.train, atol=0.01)
    assert 0.25 in Fidelity(found).rates


def test_bernoulli_draws_disagree_with_each_other_and_bottom_s_never_do():
    """That is the Kernel page's reason why `bottom` can beat `bernoulli`."""
    found = seen(run("chembl", method="random"))
    origin = found.distilled.origin | {"seed": 1}
    one, other = (
        Fidelity(found),
        Fidelity(replace(found, distilled=replace(found.distilled, origin=origin))),
    )
    assert torch.equal(one.sampled("bottom", 0.3), other.sampled("bottom", 0.3))
    draws = torch.stack([each.sampled("bernoulli", 0.3).flatten() for each in (one, other)])
    assert draws.corrcoef()[0, 1] < 0.3 < one.correlation("bottom", 0.3)
    assert one.correlation("bernoulli", 0.3) < one.correlation("bottom", 0.3)


def test_a_view_says_whose_backbone_it_shows_and_whether_the_method_used_it():
    bare = lg.run(lg.Spec(dataset=DATASET["graph"], per_class=2, evaluator="logistic"))
    without = Run.find(bare.run)
    assert "untrained" in whose.network(without, 0, lender_for(without, 0))
    sampled = lg.run(lg.Spec(dataset=DATASET["graph"], method="lightgntk", gradient="loss"))
    borrowed = whose.network(without, 0, lender_for(without, 0))
    assert f"borrowed from run {sampled.run}" in borrowed
    assert "committee did not make the set" in whose.kernel(bare.spec, borrowed, "jacobian")
    assert "committee did not make the set" in whose.embeddings(bare.spec, borrowed)
    own = whose.network(Run.find(sampled.run), 0, None)
    assert whose.kernel(sampled.spec, own, "loss").endswith(
        "bernoulli spectrum at p = 0.1, from this run's backbone, whose weights are random. "
        "The method lightgntk made the set by it."
    )
    assert "made the set by it" not in whose.kernel(sampled.spec, own, "jacobian")
    assert "by sampled ones" in whose.embeddings(sampled.spec, own)
    assert [*SetKernels.of(seen(bare)).kernels] == ["Forest", "Regression", "GCN", "GIN"]


def test_coverage_counts_no_pick_s_distance_to_itself():
    found = seen(run(DATASET["node"], method="random", per_class=20))
    covered = Coverage(found, found.distilled)
    apart = torch.cdist(found.valid, covered.h)
    apart[found.task.valid.y[:, None] != found.distilled.y] = torch.inf
    assert_close(covered.distances, apart.amin(1))
    assert covered.distances.min() > 0.01


def test_numbers_are_grouped_in_ranges_and_gaps_stand_apart():
    y = torch.stack([torch.arange(10.0), torch.tensor([0, 1, torch.nan, 1, 0] * 2)], 1)
    ranges = Grouping.of(Numbers.of(("a", "b"), "rmse", y), y)
    assert ranges.groups(y).tolist() == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4] and ranges.span == (0, 9)
    assert ranges.names[0] == "0 to 2" and ranges.texts(y[3:4]) == ["3"]
    flags = Grouping.of(Labels.of(("a", "b"), "roc-auc", y), y, 1)
    assert flags.texts(y[:3]) == ["no", "yes", "not measured"] and not flags.strata(y).any()


def test_the_headline_gives_the_size_the_share_and_both_references():
    ours, random, whole = (run(DATASET["graph"], method=m) for m in ("ridge", "random", "whole"))
    share = 100 * ours.size / whole.size
    assert headline(ours, [ours, random, whole]) == (
        f"Trained on {ours.size} samples ({share:.2g}% of the {whole.size} for training), the "
        f"model's test accuracy is {ours.mean:.1f}, against {whole.mean:.1f} on all "
        f"the data and {random.mean:.1f} on {ours.size} random samples."
    )
    assert f"% of the {whole.size} " in headline(ours, []) and "against" not in headline(ours, [])


def test_the_report_ranks_an_error_the_right_way_round(tmp_path):
    name = measured("mass", "<b>polar", metric="rmse")
    results = [run(name, method=method, size=8) for method in ("committee", "random")]
    best = min(results, key=lambda result: result.mean)
    assert best_sets(results) == [best.run] and results[0].mean != results[1].mean
    text = lg.export(results[0], tmp_path / "report.html")[0].read_text("utf-8")
    assert re.findall(r'<tr class="best"><td>(\w+)', text) == [best.spec.method]
    assert "RMSE (lower is better)" in text and text.count("a perfect prediction") == 2
    assert "<th>Labels</th>" in text and "Classes" not in text
    assert "share explained" in text and "correlation" not in text
    assert [*SetKernels.of(seen(results[0])).kernels] == ["Forest", "Regression"]
    assert "<tr><td>&lt;b&gt;polar</td>" in text and "<b>" not in text
