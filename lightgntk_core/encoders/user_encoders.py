"""Encoders that the user brings: a pretrained module, or precomputed embeddings."""

import inspect
from copy import deepcopy
from dataclasses import replace

import torch
from torch import Tensor, nn

from lightgntk_core.encoders.base import Batch, Encoder
from lightgntk_core.errors import UserError
from lightgntk_core.graphs.graph import Graph, pooling
from lightgntk_core.graphs.nested import fingerprint
from lightgntk_core.graphs.sparse import Matrix
from lightgntk_core.tasks.task import Task


class Wrapped(Encoder):
    """A copy of a PyG-style module. It stays in evaluation mode, even while it is fine-tuned.

    It is called as `module(x, edge_index)`, with `batch=` if it takes one, or as `module(data)`.
    At graph level it may return a row for each graph, or one for each node to be averaged.
    """

    title = "your own module"

    def __init__(self, level: str, module: nn.Module) -> None:
        super().__init__(level)
        self.module = deepcopy(module).eval()
        self.arguments = [*inspect.signature(module.forward).parameters]

    def train(self, mode: bool = True) -> "Wrapped":
        return self

    def content_hash(self) -> None:
        """Its code has no hash."""

    def inputs(self, graph: Graph) -> tuple[Tensor, Tensor]:
        links = graph.adjacency
        edge_index = torch.stack([links.rows, links.columns])
        return graph.raw_features(), edge_index[:, links.rows != links.columns]

    def describe(self, batch: Batch) -> Tensor:
        x, graphs = batch.x, not self.level.shares_graph
        ptr = batch.anchors if graphs else batch.anchors.new_tensor([0, len(x)])
        h = self._call(x, batch.operator, ptr)
        if graphs and len(h) == len(x):
            return pooling(ptr, len(x)) @ h / ptr.diff()[:, None]
        wanted = len(ptr) - 1 if graphs else len(x)
        if len(h) != wanted:
            raise UserError(
                f"The backbone returned {len(h):,} rows for {wanted:,} {self.level.item_noun}s. "
                "It must return one embedding for each."
            )
        return h

    def _call(self, x: Matrix, edge_index: object, ptr: Tensor) -> Tensor:
        batch = torch.repeat_interleave(ptr.diff())
        weight = next(self.module.parameters(), None)
        if weight is not None and isinstance(x, Tensor) and x.is_floating_point():
            x = x.to(weight.dtype)
        try:
            if len(self.arguments) == 1:
                from torch_geometric.data import Data

                h = self.module(Data(x=x, edge_index=edge_index, batch=batch, ptr=ptr))
            elif "batch" in self.arguments:
                h = self.module(x, edge_index, batch=batch)
            else:
                h = self.module(x, edge_index)
        except (TypeError, RuntimeError, AttributeError, IndexError) as error:
            raise UserError(
                f"The backbone failed on x of shape {[*x.shape]}: {error}. It is called as "
                "module(x, edge_index), with batch= if it takes one, or as module(data)."
            ) from error
        if not isinstance(h, Tensor) or h.dim() != 2:
            found = f"shape {[*h.shape]}" if isinstance(h, Tensor) else f"a {type(h).__name__}"
            raise UserError(f"The backbone must return one matrix of embeddings, not {found}.")
        if not h.isfinite().all():
            raise UserError("The backbone's output is not finite. Check its weights and features.")
        return h.float()


class Lookup(Encoder):
    """Precomputed embeddings, with a row for each graph or node. It has no weights to train."""

    title = "precomputed embeddings"

    def __init__(self, level: str, embeddings: Tensor) -> None:
        super().__init__(level)
        self.embeddings = embeddings

    def content_hash(self) -> str:
        return fingerprint(self.embeddings)

    def view(self, task: Task) -> Task:
        graph = task.level.with_vectors(task.graph, self.embeddings.to(task.device))
        return replace(task, graph=graph)

    def describe(self, batch: Batch) -> Tensor:
        return batch.x.to_dense()
