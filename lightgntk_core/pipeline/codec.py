"""Nested dataclasses of tensors as safetensors bytes. Reading them never runs code."""

import json
from typing import Any

import numpy as np
import safetensors.numpy
import safetensors.torch
import torch
from torch import Tensor

from lightgntk_core.evaluators.trial import Evaluation
from lightgntk_core.graphs.attributes import Attribute
from lightgntk_core.graphs.graph import Graph
from lightgntk_core.graphs.listing import Listing
from lightgntk_core.graphs.nested import Record, outline
from lightgntk_core.graphs.schema import FeatureSchema, Summary
from lightgntk_core.graphs.sparse import Sparse
from lightgntk_core.kernels.embedding import Embedded
from lightgntk_core.kernels.spectrum import Spectra
from lightgntk_core.methods.distilled import Selection, Synthetic
from lightgntk_core.tasks.dataset import Dataset, FileOrder, Split
from lightgntk_core.tasks.targets import TARGETS
from lightgntk_core.tasks.task import Task

_TYPES = (
    Sparse,
    Summary,
    FeatureSchema,
    Attribute,
    Listing,
    Graph,
    Split,
    FileOrder,
    Dataset,
    *TARGETS.values(),
    Task,
    Spectra,
    Embedded,
    Selection,
    Synthetic,
    Evaluation,
)


def encode(value: Any) -> bytes:
    tensors: list[Tensor] = []
    text = json.dumps(outline(value, tensors)).encode()
    named = {str(index): tensor.cpu().contiguous().numpy() for index, tensor in enumerate(tensors)}
    named["outline"] = np.frombuffer(text, np.uint8)
    return safetensors.numpy.save(named)  # Unlike torch's, it takes views without copies.


def decode(
    data: bytes, device: torch.device | str = "cpu", types: tuple[type, ...] = _TYPES
) -> Any:
    """The value that was encoded. Dataclasses among `types` are rebuilt; others stay records."""
    tensors, known = safetensors.torch.load(data), {kind.__name__: kind for kind in types}

    def rebuild(node: Any) -> Any:
        match node:
            case {"tensor": index}:
                return tensors[str(index)].to(device)
            case {"type": name, "fields": parts}:
                fields = {key: rebuild(part) for key, part in parts.items()}
                return known[name](**fields) if name in known else Record(name, **fields)
            case {"dict": parts}:
                return {key: rebuild(part) for key, part in parts.items()}
            case {"tuple": parts}:
                return tuple(map(rebuild, parts))
        return node

    return rebuild(json.loads(tensors["outline"].numpy().tobytes()))
