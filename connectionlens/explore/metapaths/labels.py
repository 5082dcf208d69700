"""Describe a metapath as a line of text."""

from collections.abc import Sequence

from connectionlens.explore.metapaths.segments import RelationSignature, Signature
from connectionlens.explore.vertex_details import SHARED_VALUE_KIND
from connectionlens.model.entity import EntityType
from connectionlens.model.tree import Field
from connectionlens.storage.graph_arrays import ENTITY_TYPES, RELATION_TYPES


def format_metapath(
    signatures: Sequence[Signature], start: EntityType, end: EntityType, field_labels: Sequence[str]
) -> str:
    """Return a label such as `[person] — ceo — (row) — company — [organization]`.

    A second signature runs from `end` to the intermediate vertex, so it is written backwards.
    """
    first, *others = signatures
    parts = [_format_segment(first, field_labels, is_backwards=False)]
    for second in others:
        parts.append(f"[{ENTITY_TYPES[first.end_type] if first.end_type >= 0 else SHARED_VALUE_KIND}]")
        parts.append(_format_segment(second, field_labels, is_backwards=True))
    return " ".join((f"[{start}]", *parts, f"[{end}]"))


def _format_segment(signature: Signature, field_labels: Sequence[str], is_backwards: bool) -> str:
    if isinstance(signature, RelationSignature):
        if signature.relation_type < 0:
            return f"— tie in {field_labels[signature.field]} —"
        relation_type = RELATION_TYPES[signature.relation_type]
        return f"— {relation_type} →" if signature.is_reversed == is_backwards else f"← {relation_type} —"
    start, ancestor, end = (field_labels[field] for field in signature[:3])
    if start == ancestor == end:
        return f"— same {start} —"
    return f"— {end} — ({ancestor}) — {start} —" if is_backwards else f"— {start} — ({ancestor}) — {end} —"


def format_field_label(field: Field) -> str:
    """Return the field's name prefixed by its parent's, which distinguishes an author from an investigator."""
    steps = [step for step in field.path.split("/")[:-1] if step.isidentifier() and step != "items"]
    return f"{steps[-1]}/{field.name}" if steps and "://" not in field.path else field.name
