"""Render a `connect` result as an SVG diagram or as a self-contained HTML evidence report."""

import html
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import groupby
from pathlib import Path
from string import Template

from connectionlens.explore.outcome import describe_outcome
from connectionlens.explore.results import Answer, Connections, Edge, EdgeBasis, Node, Step

ConnectResult = Answer | Connections

_INVALID_XML_PATTERN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
#: Embeddings and isolates are dropped. The two overrides, which disguise text, become visible.
_BIDI_CONTROLS = dict.fromkeys(map(ord, "\u202a\u202b\u202c\u2066\u2067\u2068\u2069"), "") | {
    code: f"[U+{code:04X}]" for code in (0x202D, 0x202E)
}
_COLORS = {"person": "#2563eb", "organization": "#c2410c", "location": "#15803d", "record": "#6b7280"}
_DEFAULT_COLOR = "#7e22ce"
_ROW_HEIGHT, _INDENT, _MARGIN, _WIDTH = 58, 36, 24, 760
_MAX_LABEL_LENGTH = 80


def get_answers(result: ConnectResult) -> Sequence[Answer]:
    return result.answers if isinstance(result, Connections) else [result]


def sanitize_xml_text(text: str) -> str:
    """Replace the control characters that XML 1.0 forbids with U+FFFD."""
    return _INVALID_XML_PATTERN.sub("\ufffd", text)


def escape_html(text: object) -> str:
    """Escape `text`, and neutralize the bidirectional controls that could reorder the sentence around it."""
    return html.escape(sanitize_xml_text(str(text)).translate(_BIDI_CONTROLS))


def render_label(text: str) -> str:
    """Return `text` as HTML whose writing direction is isolated from its context."""
    return f"<bdi>{escape_html(text)}</bdi>"


def render_svg(result: ConnectResult) -> str:
    """Render each answer as a tree of records and entities, stacked vertically. Inferred links are dashed."""
    shapes: list[str] = []
    row = 0
    for answer in get_answers(result):
        positions: dict[str, tuple[int, int]] = {}
        for node, parent, edge, indent in _walk_tree(answer):
            x, y = positions[node.id] = _MARGIN + indent * _INDENT, _MARGIN + row * _ROW_HEIGHT
            row += 1
            if parent and edge:
                shapes.insert(0, _render_edge(edge, *positions[parent], x, y))
            shapes.append(_render_node(node, x, y, node.id in answer.matches))
        row += 1
    height = 2 * _MARGIN + max(0, row - 2) * _ROW_HEIGHT
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" width="{_WIDTH}" height="{height}" '
        f'font-family="sans-serif"><rect width="100%" height="100%" fill="white"/>{"".join(shapes)}</svg>'
    )


def _walk_tree(answer: Answer) -> Iterator[tuple[Node, str | None, Edge | None, int]]:
    """Traverse `answer` depth-first from its first match, indenting each side branch."""
    nodes, adjacency = {node.id: node for node in answer.nodes}, defaultdict(list)
    for edge in answer.edges:
        adjacency[edge.from_].append((edge.to, edge))
        adjacency[edge.to].append((edge.from_, edge))
    stack: list[tuple[str, str | None, Edge | None, int]] = [(answer.matches[0], None, None, 0)]
    visited = {answer.matches[0]}
    while stack:
        node, parent, parent_edge, indent = stack.pop()
        yield nodes[node], parent, parent_edge, indent
        children = {other: edge for other, edge in adjacency[node] if other not in visited}
        visited.update(children)
        stack += (
            (other, node, edge, indent + (order > 0)) for order, (other, edge) in enumerate(children.items())
        )


def _render_edge(edge: Edge, from_x: int, from_y: int, x: int, y: int) -> str:
    dashes = ' stroke-dasharray="5 4"' * (edge.basis == EdgeBasis.INFERRED)
    return (
        f'<path d="M{from_x} {from_y}V{y}H{x}" fill="none" stroke="#9ca3af" stroke-width="2"{dashes}/>'
        f'<text x="{from_x + 18}" y="{y - 25}" font-size="12" fill="#6b7280">'
        f"{truncate_label(edge.label)} ({edge.basis})</text>"
    )


def format_node_label(node: Node) -> str:
    return f"{Path(node.source).name}: {node.label}" if node.kind == "record" and node.source else node.label


def get_node_color(node: Node) -> str:
    return _COLORS.get(node.kind, _DEFAULT_COLOR)


def _render_node(node: Node, x: int, y: int, is_match: bool) -> str:
    weight = ' font-weight="bold"' * is_match
    return (
        f'<circle cx="{x}" cy="{y}" r="8" fill="{get_node_color(node)}"/>'
        f'<text x="{x + 18}" y="{y + 5}" font-size="15"{weight}>{truncate_label(format_node_label(node))}</text>'
    )


def truncate_label(text: str, max_length: int = _MAX_LABEL_LENGTH) -> str:
    return escape_html(next(iter(textwrap.wrap(text, max_length, max_lines=1, placeholder="…")), ""))


def render_html(result: ConnectResult) -> str:
    """Render each step with its basis, and each quotation with its source, checksum and location."""
    notes = _list_notes(result) if isinstance(result, Connections) else []
    answers = [render_answer(rank, answer) for rank, answer in enumerate(get_answers(result), 1)]
    return render_page("\n".join([*(f"<p>{note}</p>" for note in notes), *answers]))


def render_page(body: str) -> str:
    """Wrap the HTML fragment `body` in the self-contained evidence page."""
    return Template((files(__package__) / "evidence.html").read_text("utf-8")).substitute(body=body)


def _list_notes(result: Connections) -> list[str]:
    """Return HTML sentences on what limited the search."""
    notes = [
        escape_html(text)
        for text in (describe_outcome(result, bool(result.avoided)), *result.warnings)
        if text
    ]
    if result.avoided:
        notes.append(f"Excluded from the search: {' · '.join(map(render_label, result.avoided))}.")
    unmatched = (term.text for term in result.terms if not term.found)
    return notes + [f"Nothing that can be connected matches “{render_label(text)}”." for text in unmatched]


def render_answer(rank: int, answer: Answer) -> str:
    labels = {node.id: render_label(node.label) for node in answer.nodes}
    steps = "\n".join(render_step(step, labels) for step in answer.steps)
    title = " · ".join(labels[match] for match in answer.matches)
    strength = f"Strength: <b>{answer.strength}</b>."
    if answer.weakest_step is not None:
        strength += f" Step {answer.weakest_step + 1} is the weakest. {escape_html(answer.weakness)}"
    return f"<h2>{rank}. {title}</h2>\n<p>{strength}</p>\n{render_svg(answer)}\n<ol>{steps}</ol>"


def render_step(step: Step, labels: dict[str, str], remarks: str = "") -> str:
    """Render `step` as a list item. `labels` maps node ids to HTML, and `remarks` is HTML."""
    groups = groupby(step.edges, lambda edge: (edge.node, edge.quotation))
    quotations = "".join(render_quotation(list(edges)) for _, edges in groups)
    title = " and ".join(labels[end] for end in step.ends)
    return f"<li><h3>{title}</h3><p>{escape_html(step.note)}</p>{remarks}{quotations}</li>"


def render_quotation(edges: list[Edge]) -> str:
    first, offset, quoted = edges[0], 0, "… " * edges[0].cut_before
    for start, end in sorted({span for edge in edges for span in edge.highlights}):
        if start >= offset:
            quoted += (
                f"{escape_html(first.quotation[offset:start])}"
                f"<mark>{escape_html(first.quotation[start:end])}</mark>"
            )
            offset = end
    quoted += escape_html(first.quotation[offset:]) + " …" * first.cut_after
    properties = {
        "Basis": f"{first.label}: {first.basis}, confidence {min(edge.confidence for edge in edges):.2f}",
        "Note": first.note,
        "Source": first.source,
        "Location": first.location,
        "SHA-256": first.checksum,
    }
    rows = "".join(
        f"<dt>{name}</dt><dd>{escape_html(value)}</dd>" for name, value in properties.items() if value
    )
    blockquote = f'<blockquote dir="auto">{quoted}</blockquote>' * bool(quoted)
    return f"{blockquote}<dl>{rows}</dl>"
