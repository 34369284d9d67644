"""What a memory holds, and its file. The names in the records here are the format."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from torch import Tensor
from torch.nn import functional as F

from lightgntk_core.disk.atomic import write_atomically
from lightgntk_core.errors import UserError
from lightgntk_core.graphs.nested import Record
from lightgntk_core.pipeline.codec import decode, encode
from lightgntk_core.studies.continual.embedder import Embedder
from lightgntk_core.studies.continual.selector import Statistics

FORMAT = 1


@dataclass(frozen=True, eq=False)
class Items:
    """What one task left: embeddings, and a class index or a row of soft labels for each.

    `ids` holds the user's ids of selected samples, and is None for synthetic ones.
    """

    classes: tuple[str, ...]
    h: Tensor
    y: Tensor
    ids: list[Any] | None

    @property
    def targets(self) -> Tensor:
        return (F.one_hot(self.y, len(self.classes)) if self.y.dim() == 1 else self.y).float()


State = tuple[dict[str, Any], Embedder | None, tuple[Items, ...], Statistics | None]
RECORDS: dict[type, tuple[str, tuple[str, ...]]] = {
    Embedder: ("Embedder", ("level", "features", "damping", "weights", "columns")),
    Items: ("Items", ("classes", "h", "y", "ids")),
    Statistics: ("Statistics", ("means", "factor", "diagonal")),
}


def write(path: Path, state: State) -> None:
    options, embedder, items, statistics = state
    records = options, _record(embedder), tuple(map(_record, items)), _record(statistics)
    write_atomically(path, encode({"memory": FORMAT, "state": records}))


def size(items: tuple[Items, ...], statistics: Statistics | None) -> int:
    return len(encode((tuple(map(_record, items)), _record(statistics))))


def read(path: Path, device: torch.device) -> State:
    try:
        stored = decode(path.read_bytes(), device, types=())
        if stored["memory"] <= FORMAT:
            options, embedder, items, statistics = stored["state"]
            return (
                options,
                embedder and Embedder(**embedder.fields),
                tuple(Items(**each.fields) for each in items),
                statistics and Statistics(**statistics.fields),
            )
    except OSError as error:
        raise UserError(f"Could not read {path}: {error.strerror}. Check the path.") from error
    except (SafetensorError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise UserError(
            f"{path} is damaged, is not a memory, or was made by a newer LightGNTK. "
            "Give a file that Memory.save wrote."
        ) from error
    raise UserError(f"{path} was made by a newer LightGNTK; upgrade to open it.")


def _record(part: Embedder | Items | Statistics | None) -> Record | None:
    if part is None:
        return None
    title, names = RECORDS[type(part)]
    return Record(title, **{name: getattr(part, name) for name in names})
