"""A compressed-row matrix that multiplies, slices and differentiates on any device."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

COLUMNS_AT_ONCE = 256
"""Wide features go through a sparse product this many columns at a time."""


def offsets(counts: Tensor) -> Tensor:
    """Boundaries of consecutive segments: [2, 3] gives [0, 2, 5]."""
    return F.pad(counts.cumsum(0), (1, 0))


def spans(starts: Tensor, counts: Tensor) -> Tensor:
    """Concatenated ranges: starts [5, 0] and counts [2, 3] give [5, 6, 0, 1, 2]."""
    shift = (starts - offsets(counts)[:-1]).repeat_interleave(counts)
    return shift.add_(torch.arange(len(shift), device=shift.device))


def as_slice(indices: Tensor) -> Tensor | slice:
    """Consecutive indices as a slice, which selects without copying; any others as they are."""
    if not (indices.diff() == 1).all():
        return indices
    return slice(first := int(indices[0]), first + len(indices))


def batch_size_for(device: torch.device, size: int) -> int:
    """A batch size that suits the CPU's cache, raised to keep a GPU busy."""
    return size if device.type == "cpu" else 32 * size


def chunk_slices(costs: Tensor, limit: float) -> list[slice]:
    """Cut a sequence into consecutive slices that each cost about `limit`, or hold one item."""
    ends = (offsets(costs)[:-1] // limit).unique_consecutive(return_counts=True)[1].cumsum(0)
    bounds = [0, *ends.tolist()]
    return [slice(start, stop) for start, stop in zip(bounds, bounds[1:], strict=False)]


@dataclass(frozen=True, eq=False)
class Sparse:
    """CSR matrix with the part of `Tensor`'s interface that the library uses.

    Products go through `embedding_bag`, which is several times faster than torch's own
    sparse product on the CPU. Gradients flow to both factors, to any order.
    """

    ptr: Tensor
    columns: Tensor
    values: Tensor
    width: int
    symmetric: bool = False

    @staticmethod
    def from_sorted(
        rows: Tensor, columns: Tensor, values: Tensor, shape: tuple[int, int]
    ) -> Sparse:
        """Build from entries that are in row order."""
        return Sparse(offsets(rows.bincount(minlength=shape[0])), columns, values, shape[1])

    @staticmethod
    def from_scipy(matrix: Any) -> Sparse:
        csr = matrix.tocsr().sorted_indices()
        ptr, columns, values = map(torch.from_numpy, (csr.indptr, csr.indices, csr.data))
        return Sparse(ptr.long(), columns.long(), values.float(), int(csr.shape[1]))

    @staticmethod
    def one_hot(columns: Tensor, width: int) -> Sparse:
        """Row i has ones at `columns[i]`, of shape [rows, k]."""
        ptr = torch.arange(len(columns) + 1, device=columns.device) * columns.shape[1]
        return Sparse(ptr, columns.flatten(), torch.ones(columns.numel(), device=ptr.device), width)

    def __len__(self) -> int:
        return len(self.ptr) - 1

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.width

    @property
    def device(self) -> torch.device:
        return self.ptr.device

    @cached_property
    def counts(self) -> Tensor:
        """Stored entries in each row."""
        return self.ptr.diff()

    @cached_property
    def rows(self) -> Tensor:
        """The row of each stored entry."""
        return torch.repeat_interleave(self.counts, output_size=len(self.columns))

    def _transpose(self) -> Sparse:
        order = self.columns.argsort(stable=True)
        ptr = offsets(self.columns.bincount(minlength=self.width))
        return Sparse(ptr, self.rows[order], self.values[order], len(self))

    _transposed = cached_property(_transpose)

    @property
    def T(self) -> Sparse:
        if self.values.requires_grad:  # Learnt values change, and each has a gradient of its own.
            return self._transpose()
        return self if self.symmetric else self._transposed

    def __getitem__(self, rows: Tensor | slice) -> Sparse:
        if isinstance(rows, slice):
            start, stop, _ = rows.indices(len(self))
            ptr = self.ptr[start : stop + 1]
            held = slice(int(ptr[0]), int(ptr[-1]))
            return Sparse(ptr - ptr[0], self.columns[held], self.values[held], self.width)
        starts = self.ptr[rows]
        counts = self.ptr[rows + 1] - starts
        at = spans(starts, counts)
        return Sparse(offsets(counts), self.columns.take(at), self.values.take(at), self.width)

    def __matmul__(self, dense: Tensor) -> Tensor:
        if torch.is_grad_enabled() and (dense.requires_grad or self.values.requires_grad):
            return _Product.apply(self, self.values, dense)
        return F.embedding_bag(
            self.columns,
            dense.detach().contiguous(),
            self.ptr,
            mode="sum",
            per_sample_weights=self.values.detach().to(dense.dtype),
            include_last_offset=True,
        )

    def filter(self, keep: Tensor) -> Sparse:
        """Only the entries where `keep` is true."""
        at = keep.nonzero()[:, 0]
        ptr = torch.searchsorted(at, self.ptr)
        return replace(self, ptr=ptr, columns=self.columns.take(at), values=self.values.take(at))

    def compact(self) -> tuple[Sparse, Tensor]:
        """This matrix without its empty columns, and the columns that remain."""
        used, columns = self.columns.unique(return_inverse=True)
        return Sparse(self.ptr, columns, self.values, len(used)), used

    def row_sums(self) -> Tensor:
        return (self @ self.values.new_ones(self.width, 1))[:, 0]

    def to_dense(self) -> Tensor:
        dense = self.values.new_zeros(self.shape)
        dense[self.rows, self.columns] = self.values
        return dense

    def to_scipy(self) -> Any:
        from scipy.sparse import csr_array

        parts = (self.values, self.columns.int(), self.ptr.int())
        return csr_array(tuple(part.cpu().numpy() for part in parts), shape=self.shape)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, matrix: Sparse, values: Tensor, dense: Tensor) -> Tensor:
        ctx.matrix = matrix
        if ctx.needs_input_grad[1]:
            ctx.save_for_backward(dense)
        return matrix @ dense

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor | None, Tensor | None]:
        matrix, of_values, of_dense = ctx.matrix, None, None
        if ctx.needs_input_grad[1]:
            [dense] = ctx.saved_tensors
            of_values = (F.embedding(matrix.rows, grad) * F.embedding(matrix.columns, dense)).sum(1)
        if ctx.needs_input_grad[2]:
            of_dense = matrix.T @ grad
        return None, of_values, of_dense


Matrix = Tensor | Sparse
