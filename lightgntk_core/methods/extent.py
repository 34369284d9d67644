"""How large a distilled set really is, with all the nodes and edges that its items bring."""

from pydantic import BaseModel, ConfigDict

from lightgntk_core.wording import counted


class Extent(BaseModel):
    """Edges are undirected, without loops. Shares of the dataset's are from 0 to 1.

    A set that was stored in format 1 does not know its shares.
    """

    model_config = ConfigDict(frozen=True)

    node_count: int
    edge_count: int
    node_share: float | None = None
    edge_share: float | None = None

    def __str__(self) -> str:
        """In words.

        >>> print(Extent(node_count=770, edge_count=1, node_share=0.2843, edge_share=0.0002))
        770 nodes (28.4% of the dataset's) and 1 edge (0.02%)
        """
        nodes, edges = counted(self.node_count, "node"), counted(self.edge_count, "edge")
        if self.node_share is None or self.edge_share is None:
            return f"{nodes} and {edges}"
        return (
            f"{nodes} ({100 * self.node_share:.3g}% of the dataset's) "
            f"and {edges} ({100 * self.edge_share:.3g}%)"
        )
