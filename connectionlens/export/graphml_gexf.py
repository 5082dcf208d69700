"""Streaming GraphML and GEXF writers. networkx would need 2 kB of memory per node."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from operator import call
from pathlib import Path
from xml.sax.saxutils import escape

from connectionlens.export.csv_nquads import COLUMN_TYPES, GraphRows
from connectionlens.export.evidence_report import sanitize_xml_text

#: XML parsers normalize unescaped whitespace in attribute values to spaces.
_XML_ENTITIES = {'"': "&quot;", "\t": "&#9;", "\n": "&#10;", "\r": "&#13;"}
_CACHE_SIZE = 1024


def write_graphml(rows: GraphRows, file: Path) -> None:
    def iter_lines() -> Iterator[str]:
        yield '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
        for element, columns in ("node", rows.node_columns), ("edge", rows.edge_columns):
            for name in columns:
                yield f'<key id="{element}_{name}" for="{element}" attr.name="{name}" '
                yield f'attr.type="{_get_attribute_type(name)}"/>\n'
        yield '<graph edgedefault="directed">\n'
        format_row = _build_row_formatter(
            [(f'<data key="node_{name}">', "</data>") for name in rows.node_columns]
        )
        for node, *attributes in rows.nodes:
            yield f'<node id="{node}">{format_row(attributes)}</node>\n'
        format_row = _build_row_formatter(
            [(f'<data key="edge_{name}">', "</data>") for name in rows.edge_columns]
        )
        for edge_index, (origin, target, *attributes) in enumerate(rows.edges):
            yield f'<edge id="{edge_index}" source="{origin}" target="{target}">{format_row(attributes)}</edge>\n'
        yield "</graph>\n</graphml>\n"

    _write_xml(iter_lines(), file)


def write_gexf(rows: GraphRows, file: Path) -> None:
    def build_element_formatter(columns: Sequence[str]) -> Callable[[list[object]], str]:
        """Return a function that formats a row from its `label` attribute to its last `attvalue`."""
        label_index = columns.index("label")
        label = _build_row_formatter([(' label="', '"')])
        format_attributes = _build_row_formatter(
            [(f'<attvalue for="{name}" value="', '"/>') for name in columns if name != "label"]
        )
        return lambda values: (
            f"{label([values.pop(label_index)])}><attvalues>{format_attributes(values)}</attvalues>"
        )

    def iter_lines() -> Iterator[str]:
        yield '<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2">\n'
        yield '<graph defaultedgetype="directed" mode="static">\n'
        for element, columns in ("node", rows.node_columns), ("edge", rows.edge_columns):
            yield f'<attributes class="{element}" mode="static">\n'
            for name in columns:
                if name != "label":
                    yield f'<attribute id="{name}" title="{name}" type="{_get_attribute_type(name)}"/>\n'
            yield "</attributes>\n"
        yield "<nodes>\n"
        format_row = build_element_formatter(rows.node_columns)
        for node, *attributes in rows.nodes:
            yield f'<node id="{node}"{format_row(attributes)}</node>\n'
        yield "</nodes>\n<edges>\n"
        format_row = build_element_formatter(rows.edge_columns)
        for edge_index, (origin, target, *attributes) in enumerate(rows.edges):
            yield f'<edge id="{edge_index}" source="{origin}" target="{target}"{format_row(attributes)}</edge>\n'
        yield "</edges>\n</graph>\n</gexf>\n"

    _write_xml(iter_lines(), file)


def _get_attribute_type(column: str) -> str:
    return COLUMN_TYPES.get(column, "string").replace("float", "double")


def _build_row_formatter(tags: Sequence[tuple[str, str]]) -> Callable[[list[object]], str]:
    """Return a function that wraps each non-null value of a row in its column's tags."""

    def build_column_formatter(start_tag: str, end_tag: str) -> Callable[[object], str]:
        @lru_cache(_CACHE_SIZE)
        def format_value(value: object) -> str:
            if value is None:
                return ""
            text = (
                escape(sanitize_xml_text(value), _XML_ENTITIES)
                if isinstance(value, str)
                else str(value).lower()
            )
            return start_tag + text + end_tag

        return format_value

    columns = [build_column_formatter(*pair) for pair in tags]
    return lambda values: "".join(map(call, columns, values))


def _write_xml(lines: Iterator[str], file: Path) -> None:
    with file.open("w", encoding="utf-8") as stream:
        stream.write('<?xml version="1.0" encoding="utf-8"?>\n')
        stream.writelines(lines)
