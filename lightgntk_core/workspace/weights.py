"""A model as a safetensors file: its arrays, and the facts of its making."""

from __future__ import annotations

import gzip
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
from safetensors import SafetensorError
from torch import Tensor

from lightgntk_core.disk.atomic import write_atomically
from lightgntk_core.encoders.base import Encoder
from lightgntk_core.encoders.gin import Gin, restore_gin
from lightgntk_core.errors import UserError
from lightgntk_core.evaluators.registry import EVALUATORS
from lightgntk_core.graphs.attributes import FEATURE
from lightgntk_core.graphs.graph import Graph
from lightgntk_core.graphs.schema import SCALED
from lightgntk_core.tasks.task import Task
from lightgntk_core.workspace.imports import layouts
from lightgntk_core.workspace.runs import Run, read_packed

FORMAT = 2
"""Format 2 added a calibration, the columns' names, any width and depth, and other models."""
_PREFIX, _KEY = "backbone.", "lightgntk"


@dataclass(frozen=True, eq=False)
class Weights:
    """`tensors` holds `backbone.*` and, once fine-tuned, `head` and its `calibration`.

    A model with no backbone holds its evaluator's own arrays, with `shape` and `calibration`.

    `facts` holds the spec and seed, the class names, and how the features are encoded. The
    `layout` of an imported dataset is among them, except in older files.
    """

    tensors: dict[str, Tensor]
    facts: dict[str, Any]

    def __repr__(self) -> str:
        kind = "fine-tuned" if "head" in self.tensors else "pretrained"
        if self.stands_alone:
            kind = self.facts["spec"]["evaluator"]
        return f"Weights({kind} on {self.facts['spec']['dataset']})"

    @property
    def stands_alone(self) -> bool:
        return stands_alone(self.tensors, self.facts["spec"].get("evaluator"))

    @property
    def inputs(self) -> int:
        """How many columns of node features the model reads."""
        return int(self.tensors["shape"][0]) if self.stands_alone else len(self.backbone().counted)

    @property
    def columns(self) -> list[str]:
        return self.facts.get("columns") or layouts.columns(self.facts.get("layout", {}))

    @staticmethod
    def of(backbone: Encoder, facts: dict[str, Any]) -> Weights:
        return Weights(backbone.state_dict(prefix=_PREFIX), _with_layout(facts))

    @staticmethod
    def parse(data: bytes, name: str) -> Weights:
        try:
            tensors = safetensors.torch.load(data)
            header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
            facts = json.loads(header["__metadata__"][_KEY])
            newer = facts.pop("format") > FORMAT
            if not (newer or Weights(tensors, facts).stands_alone):
                Weights(tensors, facts).backbone()
        except (SafetensorError, LookupError, ValueError, TypeError, RuntimeError) as error:
            raise UserError(
                f"{name} is not a backbone that LightGNTK saved. Export one from a run, "
                "as a .safetensors file."
            ) from error
        if newer:
            raise UserError(f"{name} was made by a newer LightGNTK; upgrade to open it.")
        return Weights(tensors, facts)

    def to_bytes(self) -> bytes:
        tensors = {
            name: value.detach().cpu().contiguous().clone() for name, value in self.tensors.items()
        }
        return safetensors.torch.save(tensors, {_KEY: json.dumps({"format": FORMAT, **self.facts})})

    def save(self, path: str | Path) -> None:
        write_atomically(Path(path), self.to_bytes())

    def backbone(self) -> Gin:
        if self.stands_alone:
            raise UserError(
                f"This is a {self.facts['spec']['evaluator']} model, not a backbone. "
                "Export the weights of a run with the finetune evaluator."
            )
        own = {n.removeprefix(_PREFIX): t for n, t in self.tensors.items() if n.startswith(_PREFIX)}
        return restore_gin(self.facts["spec"]["level"], own)

    def backbone_for(self, task: Task) -> Gin:
        """The backbone, if it reads this task's features and has learnt none of its answers."""
        backbone, spec = self.backbone(), self.facts["spec"]
        layouts.require_columns(self.columns, task, "This backbone")
        theirs, ours = self.facts["encoding"].partition(SCALED)[0], task.graph.schema.encoding
        made = f"{spec['level']} level, {len(backbone.counted)} columns, {theirs}"
        here = f"{task.level} level, {task.graph.x.shape[1]} columns, {ours}"
        if made != here:
            raise UserError(
                f"This backbone was made for {spec['dataset']} ({made}), "
                f"so it cannot read {task.name} ({here})."
            )
        answers = "labels" if "head" in self.tensors else None
        if backbone.predicts_links:
            answers = "links"
        other_split = (
            spec["dataset"] == task.name and self.facts["data"] != task.visible.fingerprint
        )
        if answers and other_split:
            split = self.facts["seed"] if spec["split_seed"] is None else spec["split_seed"]
            raise UserError(
                f"This backbone learnt {answers} of {task.name} that may be in this split's test "
                f"set. Use its own split (split_seed {split}), or pretrain afresh."
            )
        return backbone

    def caveats(self, task: Task) -> tuple[str, ...]:
        source, schema, notes = self.facts["spec"]["dataset"], task.graph.schema, []
        if bool(self.columns) != bool(schema.inputs()) and not schema.categories:
            notes.append(
                "The backbone's features are matched by position, as only one side names them."
            )
        if "head" in self.tensors:
            notes.append(f"The backbone was fine-tuned on labels of {source}.")
        if self.facts["encoding"] != task.encoding:
            notes.append(f"The backbone saw features that were scaled otherwise, in {source}.")
        return tuple(notes)


def stands_alone(tensors: dict[str, Tensor], evaluator: str) -> bool:
    """Whether these are a model that has no backbone, and that its evaluator's `outputs` runs."""
    return "shape" in tensors and evaluator in EVALUATORS.built_in


def edge_columns(graph: Graph) -> dict[str, tuple[str, ...]]:
    """The name and any categories of each edge feature."""
    attributes = graph.listing.of_edges if graph.listing else ()
    return {each.name: each.categories for each in attributes if each.role == FEATURE}


def keep(weights: Weights, run: Run, seed: int, stage: str) -> None:
    """Keep a seed's `pretrained` or `tuned` weights with its run."""
    data = Weights(weights.tensors, _with_layout(weights.facts)).to_bytes()
    write_atomically(run.weights_path(seed, stage), gzip.compress(data, compresslevel=1))


def kept(run: Run, seed: int, stage: str) -> Weights | None:
    path = run.weights_path(seed, stage)
    return Weights.parse(read_packed(path), path.name) if path.exists() else None


def _with_layout(facts: dict[str, Any]) -> dict[str, Any]:
    return facts | {"layout": layouts.of(facts["spec"]["dataset"])}
