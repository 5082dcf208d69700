"""The node and edge rows of an export, and their Neo4j CSV and N-Quads writers."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import pyoxigraph
from pyoxigraph import Literal, NamedNode, Quad

from connectionlens.export.evidence_report import ConnectResult, get_answers
from connectionlens.export.path_redaction import PathRedactor
from connectionlens.model.csv_writer import write_csv
from connectionlens.storage import views
from connectionlens.storage.database import Database

_ANSWER_NODE_COLUMNS = ("kind", "label", "source", "location")
_ANSWER_EDGE_COLUMNS = ("label", "basis", "confidence", "note", "quotation", "source", "checksum", "location")
#: The types of the non-text columns.
COLUMN_TYPES = {"confidence": "float", "specificity": "float", "connects": "boolean"}
_URN = "urn:connectionlens:"
_RDFS_LABEL = NamedNode("http://www.w3.org/2000/01/rdf-schema#label")


class GraphRows(NamedTuple):
    """The rows of an export.

    A node row is its id, then `node_columns`, `kind` first. An edge row is two ids, then `edge_columns`, `label` first.
    """

    node_columns: Sequence[str]
    nodes: Iterable[Sequence[Any]]
    edge_columns: Sequence[str]
    edges: Iterable[Sequence[Any]]


def read_database_rows(db: Database, redactor: PathRedactor) -> GraphRows:
    nodes = redactor.redact_rows(views.stream_located_nodes(db))
    return GraphRows(
        views.LOCATED_COLUMNS, nodes, views.EDGE_COLUMNS, redactor.redact_rows(views.stream_edges(db))
    )


def build_answer_rows(result: ConnectResult) -> GraphRows:
    nodes = {node.id: node for answer in get_answers(result) for node in answer.nodes}
    edges = dict.fromkeys(edge for answer in get_answers(result) for edge in answer.edges)
    return GraphRows(
        _ANSWER_NODE_COLUMNS,
        [[getattr(node, column) for column in ("id", *_ANSWER_NODE_COLUMNS)] for node in nodes.values()],
        _ANSWER_EDGE_COLUMNS,
        [[getattr(edge, column) for column in ("from_", "to", *_ANSWER_EDGE_COLUMNS)] for edge in edges],
    )


def write_neo4j_csv(rows: GraphRows, file: Path) -> None:
    """Write the nodes to `file` and the edges to a sibling file. Ids get a letter prefix, or Excel rounds them."""

    def write_table(path: Path, header: Sequence[str], lines: Iterable[Iterable[object]]) -> None:
        with path.open("w", encoding="utf-8-sig", newline="") as out:
            write_csv(
                out,
                [f"{name}:{COLUMN_TYPES[name]}" if name in COLUMN_TYPES else name for name in header],
                lines,
            )

    write_table(
        file,
        ["id:ID", ":LABEL", *rows.node_columns],
        (
            (f"n{node}", attributes[0].title().replace(" ", ""), *attributes)
            for node, *attributes in rows.nodes
        ),
    )
    write_table(
        file.with_name(f"{file.stem}.edges{file.suffix}"),
        [":START_ID", ":END_ID", ":TYPE", *rows.edge_columns],
        (
            (
                f"n{origin}",
                f"n{target}",
                re.sub(r"\W+", "_", attributes[0]).upper() or "_",
                *(str(value).lower() if isinstance(value, bool) else value for value in attributes),
            )
            for origin, target, *attributes in rows.edges
        ),
    )


def write_nquads(rows: GraphRows, file: Path) -> None:
    """Write each edge as the only triple of a named graph, with its attributes in the default graph."""

    def iter_attribute_quads(
        subject: NamedNode, columns: Sequence[str], values: Sequence[Any]
    ) -> Iterator[Quad]:
        for column, value in _iter_non_null(columns, values):
            yield Quad(
                subject, _RDFS_LABEL if column == "label" else NamedNode(_URN + column), Literal(value)
            )

    def iter_quads() -> Iterator[Quad]:
        for node, *attributes in rows.nodes:
            yield from iter_attribute_quads(NamedNode(f"{_URN}node:{node}"), rows.node_columns, attributes)
        for edge_index, (origin, target, *attributes) in enumerate(rows.edges):
            edge, label = (
                NamedNode(f"{_URN}edge:{edge_index}"),
                NamedNode(f"{_URN}label:{quote(attributes[0], safe='')}"),
            )
            yield Quad(NamedNode(f"{_URN}node:{origin}"), label, NamedNode(f"{_URN}node:{target}"), edge)
            yield from iter_attribute_quads(edge, rows.edge_columns, attributes)

    pyoxigraph.serialize(iter_quads(), file, pyoxigraph.RdfFormat.N_QUADS)


def _iter_non_null(columns: Sequence[str], values: Sequence[Any]) -> Iterator[tuple[str, Any]]:
    return ((column, value) for column, value in zip(columns, values, strict=True) if value is not None)
