"""The full content of one record: its tree, with each value's location, null label and mentions."""

from collections import defaultdict

from connectionlens.explore.results import Record, RecordMention, RecordNode
from connectionlens.explore.snapshot import Snapshot
from connectionlens.explore.term_resolution import get_vertex_index
from connectionlens.explore.vertex_details import format_record_label
from connectionlens.model.errors import UsageError
from connectionlens.model.write_batch import DERIVED_NODE_OFFSET
from connectionlens.storage import node_details
from connectionlens.storage.copy_format import parse_ranges
from connectionlens.storage.database import Database
from connectionlens.storage.record_versions import find_superseded_records


def get_record(db: Database, snapshot: Snapshot, id_: str) -> Record:
    """Return the record that contains the node `id_`."""
    vertex, vertices = get_vertex_index(db, snapshot, id_), snapshot.vertices
    if snapshot.is_shared_vertex(vertex):
        raise UsageError(f"Id {id_} is an entity or a shared value; expected a record or a node in one.")
    nodes = node_details.get_node_details(
        db, vertices.ids[snapshot.get_record_nodes(vertices.records[vertex])].tolist()
    )
    mentions: defaultdict[int, list[RecordMention]] = defaultdict(list)
    for mention in node_details.get_mentions(db, nodes):
        confidence = round(mention.confidence, 3)
        mentions[mention.node].append(
            RecordMention(str(mention.entity), mention.type, mention.start, mention.stop, confidence)
        )
    depths: dict[int, int] = {}
    parts = []
    # A composed name sorts directly after the surname node from which its id is derived.
    for node in sorted(nodes.values(), key=lambda node: (node.id & ~DERIVED_NODE_OFFSET, node.id)):
        depths[node.id] = depths.get(node.parent, -1) + 1
        position = (
            str(node.id),
            str(node.parent) if depths[node.id] else None,
            depths[node.id],
            node.kind,
            node.name,
            node.field,
            node.location,
        )
        null_label = node.status, node.reason or "", parse_ranges(node.masked_spans or [])
        parts.append(RecordNode(*position, node.value, *null_label, tuple(mentions[node.id])))
    root = nodes[min(nodes)]
    return Record(
        str(root.id),
        format_record_label(root),
        root.identifier,
        root.source,
        root.checksum,
        root.location,
        tuple(parts),
        bool(find_superseded_records(db, [root.id])),
    )
