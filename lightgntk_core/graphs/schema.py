"""What a graph's feature columns mean, and how they differ from the user's own."""

from __future__ import annotations

from dataclasses import dataclass, replace

from torch import Tensor

AS_GIVEN = "as in the dataset"
SCALED = "\nScaled for training: "


@dataclass(frozen=True)
class Summary:
    """A column that sums up an attribute of a node's edges, and how it is standardised.

    Attributes:
        side: Which edges: in, out, or edge for those with no direction. Or the node itself.
        statistic: count, total, mean, min or max; or = and a category, for its share.
    """

    side: str
    attribute: str
    statistic: str
    shift: float
    scale: float

    @property
    def name(self) -> str:
        words = (self.side, self.attribute, self.statistic)
        return "_".join(filter(None, words)).replace("_=", "=")

    @property
    def is_directed(self) -> bool:
        return self.side in ("in", "out")

    def standardised(self, column: Tensor) -> Tensor:
        """NaN becomes the mean."""
        return ((column.double() - self.shift) / self.scale).nan_to_num().float()


@dataclass(frozen=True)
class FeatureSchema:
    """The facts that turn the features that models read back into the dataset's own.

    Attributes:
        encoding: How the columns derive from the dataset's files, in words.
        names: The user's name for each column, if there are any.
        categories: If the dataset's columns are integer codes, how many values each has. Models
            then read their one-hot encoding.
        scaling: A column, its shift and its scale, for each that models read as
            (value − shift) / scale.
        summaries: The columns that models read after the dataset's own.
    """

    encoding: str = AS_GIVEN
    names: tuple[str, ...] = ()
    categories: tuple[int, ...] = ()
    scaling: tuple[tuple[int, float, float], ...] = ()
    summaries: tuple[Summary, ...] = ()

    def describe(self) -> str:
        """The encoding and any scaling, in words. Content hashes cover this text."""
        terms = [f"(x{column} - {shift!r}) / {scale!r}" for column, shift, scale in self.scaling]
        return self.encoding + SCALED + ", ".join(terms) if terms else self.encoding

    def inputs(self) -> list[str]:
        """The name of each column that models read. There are none for plain numbers."""
        sizes = enumerate(self.categories)
        own = [f"x{at}={code}" for at, size in sizes for code in range(size)] or list(self.names)
        return own and own + [each.name for each in self.summaries]

    def scale(self, x: Tensor) -> Tensor:
        """Dense features in the user's own units, as models read them."""
        x = x.clone()
        for column, shift, scale in self.scaling:
            x[:, column] = ((x[:, column].double() - shift) / scale).to(x.dtype)
        return x

    def unscale(self, x: Tensor) -> Tensor:
        """Dense features in the user's own units."""
        if self.scaling:
            x = x.clone()
        for column, shift, scale in self.scaling:
            x[:, column] = (x[:, column].double() * scale + shift).to(x.dtype)
        return x

    def without_codes(self) -> FeatureSchema:
        """The schema of synthetic features, which are any numbers in the one-hot columns."""
        if not self.categories:
            return self
        blocks = ", ".join(map(str, self.categories))
        encoding = f"{self.encoding}, one-hot in blocks of {blocks} columns"
        return replace(self, encoding=encoding, categories=())
