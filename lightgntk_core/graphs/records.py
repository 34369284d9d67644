"""The explicit form in which graphs are stored and hashed.

Stored files and content hashes follow these names, never those of a class or a field, so classes
can change freely. A new field joins its record only where it is set: data that lacks it then keeps
its hash. Any other change here needs a new run format, and a migration.
"""

from dataclasses import replace
from typing import Any

from lightgntk_core.graphs.attributes import Attribute
from lightgntk_core.graphs.graph import Graph
from lightgntk_core.graphs.listing import Listing
from lightgntk_core.graphs.nested import Record
from lightgntk_core.graphs.schema import FeatureSchema, Summary
from lightgntk_core.graphs.sparse import Matrix, Sparse


def matrix_record(matrix: Matrix) -> Any:
    if not isinstance(matrix, Sparse):
        return matrix
    return Record(
        "Sparse",
        ptr=matrix.ptr,
        columns=matrix.columns,
        values=matrix.values,
        width=matrix.width,
        symmetric=matrix.symmetric,
    )


def graph_record(graph: Graph) -> Record:
    """The numbers of a graph. The words that describe its features are in `schema_record`."""
    record = Record(
        "Graph",
        x=matrix_record(graph.x),
        adjacency=matrix_record(graph.adjacency),
        ptr=graph.ptr,
        categories=graph.schema.categories,
    )
    if graph.outliers is not None:
        record.fields["outliers"] = matrix_record(graph.outliers)
    return record


def schema_record(schema: FeatureSchema) -> Record:
    record = Record("Schema", encoding=schema.encoding, names=schema.names, scaling=schema.scaling)
    if schema.summaries:
        record.fields["summaries"] = summary_rows(schema)
    return record


def summary_rows(schema: FeatureSchema) -> list[list[Any]]:
    """Each summary's side, attribute, statistic, shift and scale, as JSON holds them."""
    return [[s.side, s.attribute, s.statistic, s.shift, s.scale] for s in schema.summaries]


def listing_record(listing: Listing) -> Record:
    """Stored beside its graph's record. A task's hash leaves it out, as format 1 had none."""
    return Record(
        "Listing",
        ends=listing.ends,
        ptr=listing.ptr,
        directed=listing.directed,
        of_edges=tuple(map(_attribute_record, listing.of_edges)),
        of_nodes=tuple(map(_attribute_record, listing.of_nodes)),
    )


def _attribute_record(attribute: Attribute) -> Record:
    return Record(
        "Attribute",
        role=attribute.role,
        name=attribute.name,
        values=attribute.values,
        categories=attribute.categories,
        dates=attribute.dates,
    )


def read_listing(stored: Record) -> Listing:
    parts = stored.fields
    of_edges, of_nodes = (tuple(map(_read_attribute, parts[of])) for of in ("of_edges", "of_nodes"))
    return Listing(parts["ends"], parts["ptr"], parts["directed"], of_edges, of_nodes)


def _read_attribute(stored: Record) -> Attribute:
    parts = stored.fields
    return Attribute(
        parts["role"], parts["name"], parts["values"], parts["categories"], parts["dates"]
    )


def read_matrix(stored: Any) -> Matrix:
    if not isinstance(stored, Record):
        return stored
    parts = stored.fields
    return Sparse(
        parts["ptr"], parts["columns"], parts["values"], parts["width"], parts["symmetric"]
    )


def read_graph(stored: Record, schema: FeatureSchema) -> Graph:
    parts: dict[str, Any] = {name: read_matrix(part) for name, part in stored.fields.items()}
    schema = replace(schema, categories=parts["categories"])
    return Graph(parts["x"], parts["adjacency"], parts["ptr"], schema, parts.get("outliers"))


def read_schema(stored: Record) -> FeatureSchema:
    parts = stored.fields
    summaries = tuple(Summary(*row) for row in parts.get("summaries", ()))
    return FeatureSchema(parts["encoding"], parts["names"], (), parts["scaling"], summaries)
