"""Adds to, annotates and reads cases."""

from connectionlens.investigation import item_content
from connectionlens.investigation.results import (
    Case,
    CaseItem,
    CaseNote,
    ItemContent,
    ItemKind,
    SourceState,
    Verdict,
)
from connectionlens.investigation.step_signatures import compute_signature
from connectionlens.model.errors import UsageError, build_unknown_name_error
from connectionlens.storage import cases
from connectionlens.storage.cases import CaseRow, ItemRow
from connectionlens.storage.database import Database


def find_case(db: Database, name: str, create: bool = False) -> CaseRow:
    """Return the case `name`. Raise `UsageError` if it does not exist, unless `create` is true."""
    if not (name := name.strip()):
        raise UsageError("A case name cannot be empty.")
    if create:
        cases.create_case(db, name)
    rows_by_name = {row.name: row for row in cases.list_cases(db)}
    if name not in rows_by_name:
        raise build_unknown_name_error("case", name, rows_by_name)
    return rows_by_name[name]


def add_item(db: Database, case: CaseRow, kind: ItemKind, content: ItemContent) -> int:
    """Append `content` to `case`, and return its item number. Call it in a transaction."""
    checksums = item_content.get_checksums(content)
    if checksums - cases.lock_sources(db, checksums).keys():
        raise UsageError(f"This {kind} quotes a source that has been removed. Run the query again.")
    number = cases.insert_item(db, case.id, kind, item_content.serialize_content(content), checksums)
    stable_ids = {node.id for node in content.nodes if node.kind not in ("record", "text")}
    cases.insert_steps(
        db, case.id, number, (compute_signature(step, stable_ids)._asdict() for step in content.steps)
    )
    return number


def annotate_case(
    db: Database,
    case: CaseRow,
    text: str,
    item_number: int | None,
    step_number: int | None,
    verdict: Verdict | None,
) -> None:
    """Add the note `text`, if any, to `case` or to one of its items or steps, and set that step's `verdict`."""
    if not (text.strip() or verdict):
        raise UsageError("Expected the text of a note, a verdict, or both.")
    if (verdict and step_number is None) or (step_number is not None and item_number is None):
        raise UsageError(
            "A verdict requires a step number (--step), and a step requires an item number (--item)."
        )
    if item_number is not None:
        step_counts = {item.number: len(item.content["steps"]) for item in cases.list_items(db, case.id)}
        if item_number not in step_counts:
            raise UsageError(f"Case {case.name!r} has no item {item_number}.")
        if step_number is not None and not 1 <= step_number <= step_counts[item_number]:
            raise UsageError(
                f"Item {item_number} has no step {step_number}; its step count is {step_counts[item_number]}."
            )
        if verdict and step_number:
            cases.set_verdict(db, case.id, item_number, step_number, verdict)
    if text.strip():
        cases.insert_note(db, case.id, item_number, step_number, text.strip())


def read_case(db: Database, case: CaseRow) -> Case:
    verdicts = cases.get_verdicts(db, case.id)
    items = tuple(_build_item(db, row, verdicts) for row in cases.list_items(db, case.id))
    notes = tuple(
        CaseNote(
            row.id, row.item_number, row.step_number, row.body, row.created_at.isoformat(timespec="seconds")
        )
        for row in cases.list_notes(db, case.id)
    )
    false_edges = {
        edge
        for item in items
        for step, verdict in zip(item.content.steps, item.verdicts, strict=True)
        if verdict is Verdict.FALSE
        for edge in step.edges
    }
    nodes_by_id = {node.id: node for item in items for node in item.content.nodes}
    # Several items can contain the same edge with different highlights.
    edges_by_key = {
        (edge.from_, edge.to, edge.label): edge
        for item in items
        for edge in item.content.edges
        if edge not in false_edges and edge.from_ != edge.to and {edge.from_, edge.to} <= nodes_by_id.keys()
    }
    shown_ids = {node_id for key in edges_by_key for node_id in key[:2]}
    shown_ids.update(node_id for item in items for node_id in item.content.matches)
    nodes = tuple(node for node in nodes_by_id.values() if node.id in shown_ids)
    return Case(case.name, items, notes, nodes, tuple(edges_by_key.values()))


def _build_item(db: Database, row: ItemRow, verdicts: dict[tuple[int, int], str]) -> CaseItem:
    content = item_content.parse_content(row.content)
    source_ids = cases.get_source_ids(db, item_content.get_checksums(content))
    content = item_content.update_ids(db, content, source_ids)
    labels = {node.id: node.label for node in content.nodes}
    state = SourceState.CURRENT if all(source_ids.values()) else SourceState.SUPERSEDED
    return CaseItem(
        row.number,
        ItemKind(row.kind),
        " · ".join(labels[node_id] for node_id in content.matches),
        row.created_at.isoformat(timespec="seconds"),
        SourceState.REMOVED if row.has_removed_source else state,
        content,
        tuple(Verdict(verdicts[row.number, number]) for number in range(1, len(content.steps) + 1)),
    )
