"""Score new graphs, molecules or nodes with a run's fine-tuned model."""

import logging
from typing import Any

import pandas as pd
import torch

from lightgntk_core.data.task import Split
from lightgntk_core.errors import UserError
from lightgntk_core.evaluation.training import Classifier
from lightgntk_core.experiments.stored import weights_of
from lightgntk_core.importing.unseen import read_unseen
from lightgntk_core.storage.runs import Run


@torch.no_grad()
def predict(run: str, data: Any, seed: int | None = None, **mapping: Any) -> pd.DataFrame:
    """A row for each item of `data`: its id, its likeliest class, and each class's probability.

    `data` takes the forms that `load` does, and needs no labels. An item that cannot be read
    keeps a row at the end, with the reason under `skipped`.
    """
    saved = weights_of(Run.find(run), seed)
    spec, classes = saved.facts["spec"], saved.facts["classes"]
    if spec["level"] == "edge":
        raise UserError("predict scores graphs, molecules and nodes. This run predicts links.")
    unseen, backbone = read_unseen(spec["dataset"], data, **mapping), saved.backbone()
    model, items = (
        Classifier(backbone, saved.tensors["head"]),
        torch.arange(len(unseen.ids)),
    )
    if unseen.graph.x.shape[1] != (columns := len(backbone.counted)):
        raise UserError(
            f"The model reads {columns:,} feature columns, and this data has "
            f"{unseen.graph.x.shape[1]:,}. Give it the features of {spec['dataset']}."
        )
    for note in unseen.notes:
        logging.getLogger(__name__).warning(note)
    chances = model(model.backbone.batches(unseen.graph, Split(items, items))).softmax(1)
    table = pd.DataFrame({"id": unseen.ids, "prediction": [classes[c] for c in chances.argmax(1)]})
    table[[f"p({name})" for name in classes]] = chances.double().numpy().round(6)
    skipped = [{"id": each["id"], "skipped": each["reason"]} for each in unseen.skipped]
    return pd.concat([table, pd.DataFrame(skipped)], ignore_index=True) if skipped else table
