"""Every method, in the order in which pickers offer them."""

from lightgntk_core.methods.base import Method
from lightgntk_core.methods.outside import OutsidePicks, OutsideSynthetic
from lightgntk_core.methods.selection import (
    committee,
    herding,
    k_center,
    lightgntk,
    random,
    ridge,
    whole,
)
from lightgntk_core.methods.synthesis import doscond, gcond, kidd, ridge_synth, sntk, sntk_guided
from lightgntk_core.registry import Registry

METHODS: Registry[Method] = Registry(
    Method,  # type: ignore[type-abstract]
    "lightgntk.methods",
    [
        committee.CommitteeSelection,
        ridge.RidgeSelection,
        ridge_synth.RidgeSynthesis,
        lightgntk.LightGntk,
        lightgntk.Gntk,
        random.Random,
        herding.Herding,
        k_center.KCenter,
        sntk_guided.GuidedSntk,
        sntk.GcSntk,
        gcond.GCond,
        doscond.DosCond,
        kidd.Kidd,
        whole.Whole,
    ],
    unlisted=[OutsidePicks, OutsideSynthetic],
)


def methods_at(level: str) -> list[str]:
    return [name for name, method in METHODS.items() if level in method.levels]
