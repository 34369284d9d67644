"""Every evaluator, in the order in which pickers offer them."""

from lightgntk_core.evaluators import (
    finetune,
    gin,
    graph_gnns,
    krr,
    node_gnns,
    prototype,
    sft,
    tabular,
)
from lightgntk_core.evaluators.base import Evaluator
from lightgntk_core.methods.registry import METHODS
from lightgntk_core.registry import Registry

EVALUATORS: Registry[Evaluator] = Registry(
    Evaluator,  # type: ignore[type-abstract]
    "lightgntk.evaluators",
    [
        finetune.FineTune,
        sft.Sft,
        prototype.Prototype,
        gin.FreshGin,
        graph_gnns.Gine,
        graph_gnns.Gcn,
        graph_gnns.Gat,
        node_gnns.Sgc,
        node_gnns.Appnp,
        node_gnns.Sage,
        node_gnns.Gnn,
        krr.Krr,
        tabular.Forest,
        tabular.Logistic,
        tabular.Mlp,
    ],
)


def evaluators_for(method: str, level: str) -> list[str]:
    synthetic = METHODS[method].synthetic
    suited = [name for name, evaluator in EVALUATORS.items() if evaluator.suits(level, synthetic)]
    return [name for name in suited if not METHODS[method].clashes(EVALUATORS[name])]


def default_evaluator(method: str, level: str) -> str:
    if level in METHODS[method].evaluator_at:
        return METHODS[method].evaluator_at[level]
    synthetic = METHODS[method].synthetic
    preferred = (name for name in METHODS[method].evaluators if name in EVALUATORS)
    return next(
        (name for name in preferred if EVALUATORS[name].suits(level, synthetic)), "finetune"
    )
