"""The explicit form in which graphs are stored and hashed.

Stored files and content hashes follow these names, never those of a class or a field, so classes
can change freely. A new field joins its record only where it is set: data that lacks it then keeps
its hash. Any other change here needs a new run format, and a migration.
"""

from dataclasses import replace
from typing import Any

from lightgntk_core.graphs.graph import Graph
from lightgntk_core.graphs.nested import Record
from lightgntk_core.graphs.schema import FeatureSchema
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
    return Record("Schema", encoding=schema.encoding, names=schema.names, scaling=schema.scaling)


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
    return FeatureSchema(parts["encoding"], parts["names"], scaling=parts["scaling"])
