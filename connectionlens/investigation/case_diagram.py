"""Lays out the nodes and edges of a case, and renders them as SVG."""

from collections.abc import Sequence
from math import sqrt

import networkx

from connectionlens.explore.results import Edge, EdgeBasis, Node
from connectionlens.export.evidence_report import format_node_label, get_node_color, truncate_label

_HORIZONTAL_MARGIN, _VERTICAL_MARGIN = 130, 40
#: The size of a connected component grows by this much with the square root of its node count.
_HORIZONTAL_SCALE, _VERTICAL_SCALE = 260, 130
#: The width of the evidence page.
_MAX_ROW_WIDTH = 800
_MAX_LABEL_LENGTH = 34
_TEXT_HALO = 'text-anchor="middle" paint-order="stroke" stroke="white" stroke-width="4"'


def compute_layout(nodes: Sequence[Node], edges: Sequence[Edge]) -> dict[str, tuple[float, float]]:
    """Return a position for each node id: a Kamada-Kawai layout of each component, packed in rows."""
    graph = networkx.Graph()
    graph.add_nodes_from(node.id for node in nodes)
    graph.add_edges_from((edge.from_, edge.to) for edge in edges)
    positions = {}
    left, top, bottom = 0.0, 0.0, 0.0
    for component in networkx.connected_components(graph):
        # Keep the order of `nodes`, since a subgraph view follows the order of a set.
        subgraph = networkx.Graph()
        subgraph.add_nodes_from(node_id for node_id in graph if node_id in component)
        subgraph.add_edges_from(graph.edges(subgraph))
        layout = networkx.kamada_kawai_layout(subgraph, scale=sqrt(len(component) - 1) / 2 or 1)
        min_x, min_y = (min(position[axis] for position in layout.values()) for axis in (0, 1))
        width = (max(x for x, _ in layout.values()) - min_x) * _HORIZONTAL_SCALE + 2 * _HORIZONTAL_MARGIN
        if left + width > _MAX_ROW_WIDTH:
            left, top = 0, bottom
        for node_id, (x, y) in layout.items():
            positions[node_id] = (
                left + _HORIZONTAL_MARGIN + (x - min_x) * _HORIZONTAL_SCALE,
                top + _VERTICAL_MARGIN + (y - min_y) * _VERTICAL_SCALE,
            )
        left += width
        bottom = max(bottom, *(positions[node_id][1] + _VERTICAL_MARGIN for node_id in component))
    return positions


def render_diagram(nodes: Sequence[Node], edges: Sequence[Edge]) -> str:
    """Render an SVG element. Inferred edges are dashed."""
    positions = compute_layout(nodes, edges)
    lines, labels = [], []
    for edge in edges:
        (x1, y1), (x2, y2) = positions[edge.from_], positions[edge.to]
        dashes = ' stroke-dasharray="5 4"' * (edge.basis == EdgeBasis.INFERRED)
        lines.append(
            f'<path d="M{x1:.0f} {y1:.0f}L{x2:.0f} {y2:.0f}" stroke="#9ca3af" stroke-width="2"{dashes}/>'
        )
        labels.append(
            f'<text x="{(x1 + x2) / 2:.0f}" y="{(y1 + y2) / 2:.0f}" font-size="11" fill="#6b7280" {_TEXT_HALO}>'
            f"{truncate_label(edge.label, _MAX_LABEL_LENGTH)}</text>"
        )
    for node in nodes:
        x, y = positions[node.id]
        labels.append(
            f'<circle cx="{x:.0f}" cy="{y:.0f}" r="8" fill="{get_node_color(node)}"/>'
            f'<text x="{x:.0f}" y="{y + 23:.0f}" font-size="13" {_TEXT_HALO}>'
            f"{truncate_label(format_node_label(node), _MAX_LABEL_LENGTH)}</text>"
        )
    width = round(max(x for x, _ in positions.values()) + _HORIZONTAL_MARGIN)
    height = round(max(y for _, y in positions.values()) + _VERTICAL_MARGIN)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" height="{height}" '
        f'font-family="sans-serif">{"".join(lines + labels)}</svg>'
    )
