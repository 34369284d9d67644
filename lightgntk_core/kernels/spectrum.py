"""Sample the spectrum of L = D̃^-½ Ã D̃^-½, for many graphs at once.

What is kept or dropped is a whole group of eigenpairs: an eigenspace or, in a graph too large
to decompose, a band. So the result depends on neither node order nor device.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import torch
from threadpoolctl import ThreadpoolController
from torch import Tensor

from lightgntk_core.graphs.node_hashes import mix, uniform
from lightgntk_core.graphs.sparse import COLUMNS_AT_ONCE, Matrix, Sparse, offsets, spans

TOLERANCE = 1e-8
"""Eigenvalues closer than this belong to one eigenspace."""
_OPENMP = ThreadpoolController().select(user_api="openmp")


@dataclass(frozen=True)
class Groups:
    """Groups of eigenpairs, by graph and then by rising eigenvalue, and how many each holds."""

    owner: Tensor
    count: Tensor

    def total(self, values: Tensor) -> Tensor:
        """For each group, the sum of `values` over its graph."""
        sizes = self.owner.bincount()
        return torch.segment_reduce(values, "sum", lengths=sizes, unsafe=True)[self.owner]

    def before(self, values: Tensor) -> Tensor:
        """For each group, the sum of `values` over the lower groups of its graph."""
        running = offsets(values)
        return running[:-1] - running[offsets(self.owner.bincount())[self.owner]]


def keep(
    groups: Groups, strategy: str, p: float, keys: Tensor, seed: int, energy: Tensor | None = None
) -> Tensor:
    """Which groups to keep, for an expected rank of p·n. `keys` identifies each graph."""
    if p == 1:
        return torch.ones_like(groups.owner, dtype=torch.bool)
    size = groups.total(groups.count)
    if strategy in ("top", "bottom"):
        below = groups.before(groups.count)
        ahead = below if strategy == "bottom" else size - below - groups.count
        # The outermost group is always kept; another if at least half of it fits.
        return (ahead < 0.5) | (ahead + groups.count / 2 <= p * size + TOLERANCE)
    position = groups.before(torch.ones_like(groups.owner))
    draws = uniform(mix(keys[groups.owner]) + position, seed)
    return draws < (p if energy is None else _chances(groups, energy, p * size))


def _chances(groups: Groups, energy: Tensor, rank: Tensor) -> Tensor:
    """Probabilities proportional to energy per eigenpair, capped at 1, that sum to `rank`."""
    energy = energy + groups.count * (1e-6 * groups.total(energy) + 1e-30) / groups.total(
        groups.count
    )
    density, certain = energy / groups.count.clamp(min=1e-9), torch.zeros_like(energy).bool()
    while True:
        left = rank - groups.total(groups.count * certain)
        chances = density * left / groups.total(energy * ~certain).clamp(min=1e-300)
        if not (over := ~certain & (chances > 1)).any():
            return chances.masked_fill(certain, 1)
        certain |= over


@dataclass(frozen=True)
class LowRank:
    """Ũ(Λ̃(ŨᵀX)), with the kept eigenvectors of all graphs as two sparse factors."""

    expand: Sparse
    project: Sparse

    def __matmul__(self, signal: Tensor) -> Tensor:
        return self.expand @ (self.project @ signal)


@dataclass(frozen=True)
class Spectra:
    """Eigenpairs of each graph: graph g has those numbered ptr[g] to ptr[g + 1], like its nodes.

    `vectors` is flat. Graph g's start at `starts[g]`, one eigenvector after another.
    """

    ptr: Tensor
    values: Tensor
    vectors: Tensor
    starts: Tensor

    def __getitem__(self, graphs: slice) -> "Spectra":
        ptr = self.ptr[graphs.start : graphs.stop + 1]
        values = self.values[int(ptr[0]) : int(ptr[-1])]
        return Spectra(ptr - ptr[0], values, self.vectors, self.starts[graphs])

    def eigenspaces(self) -> tuple[Groups, Tensor]:
        """The groups, and the group of each eigenpair."""
        opens = self.values.diff(prepend=self.values[:1]) > TOLERANCE
        opens[self.ptr[:-1]] = True
        group = opens.cumsum(0) - 1
        owner = torch.repeat_interleave(self.ptr.diff())[opens]
        return Groups(owner, group.bincount().double()), group

    def energy(self, x: Matrix) -> Tensor:
        """λᵢ²‖uᵢᵀX‖² for each eigenpair."""
        transposed = self.operator(torch.ones_like(self.values, dtype=torch.bool)).project
        blocks = x.to_dense().split(COLUMNS_AT_ONCE, 1)
        return torch.stack([(transposed @ b).square_().sum(1) for b in blocks]).sum(0).double()

    def operator(self, kept: Tensor, scale: Tensor | None = None) -> LowRank:
        """diag(scale) L̃ diag(scale), where L̃ has only the `kept` eigenpairs."""
        chosen, nodes = kept.nonzero()[:, 0], len(self.values)
        owner = torch.searchsorted(self.ptr, chosen, right=True) - 1
        first, size = self.ptr[owner], self.ptr.diff()[owner]
        columns = spans(first, size)
        entries = self.vectors.take(spans(self.starts[owner] + (chosen - first) * size, size))
        if scale is not None:
            entries *= scale.take(columns)
        basis = Sparse(offsets(size), columns, entries, nodes)
        weighted = entries * self.values[chosen].to(entries.dtype).take(basis.rows)
        # Within a graph the basis is a dense rank × size block, so its transpose needs no sort.
        ranks = owner.bincount(minlength=len(self.starts))
        ptr = offsets(ranks.repeat_interleave(self.ptr.diff()))
        place = torch.arange(len(chosen), device=kept.device) - offsets(ranks)[owner]
        target = ptr.take(columns) + place.take(basis.rows)
        rows, values = torch.empty_like(columns), torch.empty_like(entries)
        expand = Sparse(
            ptr,
            rows.scatter_(0, target, basis.rows),
            values.scatter_(0, target, entries),
            len(chosen),
        )
        return LowRank(expand, Sparse(basis.ptr, columns, weighted, nodes))


def _alone() -> None:
    """Keep this thread's LAPACK calls from starting threads of their own."""
    torch.get_num_threads()  # Or torch's first use of the thread would undo the limit.
    _OPENMP.limit(limits=1)


def decompose(adjacency: Sparse, degree: Tensor, ptr: Tensor) -> Spectra:
    """One float64 `eigh` for each graph size in a block-diagonal `adjacency`."""
    sizes = ptr.diff()
    ordered, order = sizes.sort(stable=True)
    starts = torch.empty_like(sizes).scatter_(0, order, offsets(ordered**2)[:-1])
    owner = torch.repeat_interleave(sizes)
    local = torch.arange(len(owner), device=ptr.device) - ptr[owner]
    u, v, root = adjacency.rows, adjacency.columns, degree.double().rsqrt()
    dense = root.new_zeros(int(sizes.square().sum()))
    at = (starts[owner] + local * sizes[owner]).take(u) + local.take(v)
    dense.scatter_(0, at, adjacency.values * root.take(u) * root.take(v))

    distinct, counts = ordered.unique_consecutive(return_counts=True)
    blocks = zip(dense.split((counts * distinct**2).tolist()), distinct.tolist(), strict=True)
    stacks = [part for block, n in blocks for part in block.view(-1, n, n).split(256)]
    # LAPACK takes one matrix at a time. CUDA batches them, and must be loaded by one thread.
    threads = 1 if dense.is_cuda else torch.get_num_threads()
    with ThreadPoolExecutor(threads, initializer=_alone) as pool:
        solved = list(pool.map(torch.linalg.eigh, stacks))
    values = root.new_empty(len(root))
    values.scatter_(
        0, spans(ptr[order], ordered), torch.cat([s.eigenvalues.flatten() for s in solved])
    )
    vectors = torch.cat([s.eigenvectors.mT.flatten() for s in solved]).float()
    return Spectra(ptr, values, vectors, starts)
