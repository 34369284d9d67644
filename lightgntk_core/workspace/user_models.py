"""The user's own backbone or embeddings, in any form: as an encoder, or stored under a name."""

from pathlib import Path
from typing import Any

import safetensors.torch
from torch import Tensor, nn

from lightgntk_core.encoders.base import Encoder
from lightgntk_core.encoders.user_encoders import Lookup, Wrapped
from lightgntk_core.errors import UserError
from lightgntk_core.tasks.task import Task
from lightgntk_core.workspace import model_store
from lightgntk_core.workspace.weights import Weights


def own_encoder(task: Task, kind: str, given: Any) -> tuple[Encoder, tuple[str, ...]]:
    """The encoder for the option `kind`, and what the user should know about it.

    `given` is the name of a stored model, a path, an upload's name and bytes, or the thing itself.
    """
    if kind == "embeddings":
        return Lookup(task.level, _embeddings(task, given)), ()
    if isinstance(given, nn.Module):
        return Wrapped(task.level, given), ()
    saved = _weights(given)
    return saved.backbone_for(task), saved.caveats(task)


def store_backbone(given: Any) -> str:
    saved = _weights(given)
    return model_store.keep(
        "backbone", _stem(given, saved.facts["spec"]["dataset"]), saved.to_bytes()
    )


def store_embeddings(task: Task, given: Any) -> str:
    """The rows follow one dataset's order, so the matrix is kept under that dataset's name."""
    data = safetensors.torch.save({task.name: _embeddings(task, given).contiguous()})
    return model_store.keep("embeddings", _stem(given, task.name), data)


def _weights(given: Any) -> Weights:
    if model_store.holds("backbone", given):
        return Weights.parse(model_store.find("backbone", given).read_bytes(), given)
    if isinstance(given, Weights):
        return given
    from lightgntk_core.datasets.importing.opening import file_of

    if file := file_of(given):
        return Weights.parse(file[1], file[0])
    raise UserError(
        "backbone must be a torch.nn.Module, the result of pretrain, or a saved backbone's "
        f"path. This is of type {type(given).__name__}."
    )


def _embeddings(task: Task, given: Any) -> Tensor:
    if not model_store.holds("embeddings", given):
        from lightgntk_core.datasets.importing.embeddings import read_embeddings

        return read_embeddings(task, given)
    stored = safetensors.torch.load(model_store.find("embeddings", given).read_bytes())
    [(owner, matrix)] = stored.items()
    if owner != task.name:
        raise UserError(
            f"{given} embeds {owner}, not {task.name}. Give the file again for {task.name}."
        )
    return matrix


def _stem(given: Any, otherwise: str) -> str:
    name = given[0] if isinstance(given, tuple) else given
    return Path(name).stem if isinstance(name, str | Path) else otherwise
