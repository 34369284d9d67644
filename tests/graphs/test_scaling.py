import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Data

import lightgntk_core as lg
from lightgntk_core.execution.reopening import distilled_set
from lightgntk_core.graphs import scaling
from lightgntk_core.graphs.schema import FeatureSchema
from lightgntk_core.workspace.runs import Run

POWERS = st.integers(-12, 12)


@given(st.lists(st.tuples(POWERS, POWERS, st.booleans()), min_size=1, max_size=4))
def test_scaled_columns_are_tame_and_restored_exactly(columns):
    noise = np.random.default_rng(0).normal(size=50)
    x = np.stack([shifted * 10.0**a + noise * 10.0**b for a, b, shifted in columns], 1)
    x = x.astype(np.float32)
    fitted, scaled = scaling.fit(x), x.copy()
    scaling.apply(scaled, fitted)
    schema = FeatureSchema(scaling=tuple((at, *pair) for at, pair in fitted.items()))
    assert np.array_equal(schema.unscale(torch.from_numpy(scaled)), x)
    assert np.sqrt(np.square(scaled).mean(0)).max() <= scaling.TAME


def test_years_are_shifted_and_tame_features_are_left_alone():
    years = np.arange(1990, 2030, dtype=np.float32)[:, None]
    assert scaling.fit(years) == {0: (2016, 16)}
    assert scaling.fit(np.eye(500, dtype=np.float32)) == {}


def informative(change=lambda column: column, count=600):
    """Nodes whose first column tells their class, and its values."""
    generator = np.random.default_rng(0)
    y, x = generator.integers(2, size=count), generator.normal(size=(count, 3))
    x[:, 0] = change(x[:, 0] + 3 * y)
    nodes = pd.DataFrame(x.astype(np.float32), columns=list("abc")).assign(label=y)
    same = np.argsort(y, kind="stable")
    edges = pd.DataFrame({"source": same[:-1:2], "target": same[1::2]})
    return {"nodes": nodes.rename_axis("id").reset_index(), "edges": edges}


def with_cell(value):
    return lambda column: np.where(np.arange(len(column)) == 5, value, column)


@pytest.mark.parametrize(
    "change",
    [with_cell(999), with_cell(-1e30), lambda c: with_cell(0)(2000 + c), lambda c: np.exp(2 * c)],
    ids=["999", "huge", "a zero among years", "heavy tail"],
)
def test_outliers_cost_no_score_and_come_back_in_exports(change):
    tables = informative(change)
    task = lg.load(tables)
    for method in ("ridge", "sntk"):
        options = {"steps": 60} if method == "sntk" else {"pretrain_steps": 10}
        result = lg.run(lg.Spec(dataset=task.name, method=method, **options))
        assert result.mean > 85
    assert np.array_equal(task.graph.raw_features(), tables["nodes"][list("abc")])


def test_a_stored_set_and_new_data_treat_an_outlier_as_the_import_did():
    tables = informative(with_cell(999))
    name = lg.load(tables).name
    run = lg.run(lg.Spec(dataset=name, method="random", per_class=500, pretrain_steps=5)).run
    assert distilled_set(Run.find(run)).tensors()["x"].max() == 999
    right = lg.predict(run, tables)["prediction"].astype(int) == tables["nodes"]["label"]
    assert right.mean() > 0.9


def test_an_outlier_among_sparse_features_is_pulled_in_and_restored():
    x = torch.eye(60).repeat(2, 1)
    x[5, 7] = 9999
    edges = torch.arange(120).view(2, -1)
    task = lg.load(Data(x=x.to_sparse(), edge_index=edges, y=torch.arange(120) % 2))
    assert task.graph.x.values.max() < 10 and torch.equal(task.graph.raw_features(), x)


def test_a_module_is_given_the_users_own_units():
    class Watching(torch.nn.Linear):
        def forward(self, x, edge_index):
            seen.append(x)
            return super().forward(x)

    seen, tables = [], informative(lambda column: with_cell(1e6)(351 + 20 * column))
    task = lg.load(tables)
    lg.evaluate(task, lg.distill(task, backbone=Watching(3, 4)), backbone=Watching(3, 4))
    own = tables["nodes"][list("abc")].to_numpy()
    assert np.array_equal(seen[0], own)
    assert {tuple(row) for x in seen for row in x.tolist()} == {*map(tuple, own.tolist())}
