"""Walk nested dataclasses of tensors: to move them, hash them or take them apart."""

import hashlib
import json
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

import torch
from torch import Tensor

T = TypeVar("T")


class Record:
    """Named values of one kind, as they are stored and hashed. Their order counts."""

    def __init__(self, kind: str, /, **fields: Any) -> None:
        self.kind, self.fields = kind, fields


def moved(value: T, device: torch.device | str) -> T:
    """A new `value` with every tensor in it on `device`, and nothing that it had memoised."""
    if isinstance(value, Tensor):
        return value.to(device)  # type: ignore[return-value]
    if is_dataclass(value) and not isinstance(value, type):
        parts = {field.name: moved(getattr(value, field.name), device) for field in fields(value)}
        return replace(value, **parts)
    if isinstance(value, tuple) and value and is_dataclass(value[0]):
        return tuple(moved(item, device) for item in value)  # type: ignore[return-value]
    return value


def outline(value: Any, tensors: list[Tensor]) -> Any:
    """A JSON-ready description of `value`, whose tensors are appended to `tensors`.

    A dataclass is described by the names in the code, which only suits the disposable cache.
    """
    if isinstance(value, Tensor):
        tensors.append(value.detach())
        return {"tensor": len(tensors) - 1}
    if is_dataclass(value):
        named = {field.name: getattr(value, field.name) for field in fields(value)}
        value = Record(type(value).__name__, **named)
    if isinstance(value, Record):
        parts = {name: outline(part, tensors) for name, part in value.fields.items()}
        return {"type": value.kind, "fields": parts}
    if isinstance(value, dict):
        return {"dict": {key: outline(item, tensors) for key, item in value.items()}}
    if isinstance(value, tuple):
        return {"tuple": [outline(item, tensors) for item in value]}
    return value


def size(value: Any) -> int:
    """The bytes of its tensors."""
    tensors: list[Tensor] = []
    outline(value, tensors)
    return sum(tensor.nbytes for tensor in tensors)


def fingerprint(value: Any) -> str:
    """A content hash that is the same on every device."""
    tensors: list[Tensor] = []
    digest = hashlib.sha256(json.dumps(outline(value, tensors), sort_keys=True).encode())
    for tensor in tensors:
        digest.update(f"{tensor.dtype}{tuple(tensor.shape)}".encode())
        digest.update(tensor.cpu().contiguous().flatten().numpy().data)
    return digest.hexdigest()
