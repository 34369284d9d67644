"""Give picked molecules their SMILES."""

from dataclasses import replace

from lightgntk_core.datasets import catalogue, features
from lightgntk_core.methods.distilled import Distilled, Selection
from lightgntk_core.tasks.task import Task


def with_smiles(distilled: Distilled, task: Task) -> Distilled:
    """A task that the workspace cannot load by its name has none."""
    named = task.split_seed is not None or catalogue.reserved(task.name)
    if not (isinstance(distilled, Selection) and named and task.encoding == features.ATOMS):
        return distilled
    from lightgntk_core.workspace.imports.smiles import smiles_of

    smiles = smiles_of(task.name)
    if smiles is None or len(smiles) != len(task.graph.sizes):
        return distilled
    picked = task.train.anchors.cpu()[distilled.picks.cpu()].tolist()
    return replace(distilled, extras={"smiles": [smiles[at] for at in picked]})
