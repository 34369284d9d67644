"""GraphSlim's files: `adj`, `feat` and `label`, as `KIND_DATASET_RATE_SEED.pt`."""

import io
import json
import re
import zipfile
from dataclasses import replace
from pathlib import Path

import torch

from lightgntk_core.errors import UserError
from lightgntk_core.methods.distilled import Distilled
from lightgntk_core.workspace.export.formats import provenance, scoring_facts

KINDS = ("adj", "feat", "label")
NAME = re.compile(r"(?:adj|feat|label)(_.+)?\.pt")
MOST_NODES = 20_000
"""The adjacency is dense."""


def siblings(path: Path) -> list[Path]:
    """The three files that `path` is one of, and then the one in which we record their origin."""
    ending = path.stem[len(path.stem.partition("_")[0]) :]
    names = [*(f"{kind}{ending}.pt" for kind in KINDS), f"about{ending}.json"]
    return [path.with_name(name) for name in names]


def only_set_in(folder: Path) -> Path:
    found = [path for path in folder.glob("feat*.pt") if NAME.fullmatch(path.name)]
    if len(found) != 1:
        raise UserError(f"{folder} holds {len(found)} of GraphSlim's sets. Give one feat_….pt.")
    return found[0]


def files(distilled: Distilled, training_nodes: int) -> dict[str, bytes]:
    """Each file by name. GraphSlim labels every node, so only the edges among the items stay."""
    spec, graph, anchors = distilled.origin["spec"], distilled.graph, distilled.anchors
    if graph is None or anchors is None or anchors.dim() != 1 or len(anchors) > MOST_NODES:
        raise UserError(
            f"GraphSlim's files hold up to {MOST_NODES:,} nodes at node level only. Export .pt."
        )
    graph = graph.subgraph(anchors)
    tensors = (
        graph.adjacency.to_dense().fill_diagonal_(0),
        graph.raw_features().float(),
        distilled.y,
    )
    rate = float(f"{len(distilled) / training_nodes:.3g}")
    first = Path(f"adj_{spec['dataset'].lower()}_{rate}_{distilled.origin['seed']}.pt")
    *paths, about = siblings(first)
    facts = {"spec": provenance(distilled), **scoring_facts(distilled)}
    facts |= replace(distilled, graph=graph).extent.model_dump(exclude_none=True)
    made = {about.name: json.dumps(facts).encode()}
    for path, tensor in zip(paths, tensors, strict=True):
        file = io.BytesIO()
        torch.save(tensor.cpu().clone(), file)
        made[path.name] = file.getvalue()
    return made


def zipped(files: dict[str, bytes]) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return file.getvalue()
