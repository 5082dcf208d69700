"""Entity profiles: the entity types and counts that an informative value of a field contains."""

from collections.abc import Callable, Mapping, Sequence

from connectionlens.model.column import REAL_LABEL, Column, NullLabel, NullStatus
from connectionlens.model.entity import EntityCountConstraint, EntityProfile, EntitySpan, EntityType
from connectionlens.nulls.text.field_category import FieldCategory, classify_field

#: Runs the NER model on the values at the given indices.
SpanExtractor = Callable[[Sequence[int]], list[list[EntitySpan]]]

DISCLOSURE_PROFILE = (EntityCountConstraint(EntityType.ORGANIZATION, 1, None),)


def get_entity_profile(column: Column) -> EntityProfile:
    """Return the profile from the field's rule, else the built-in one for conflicts of interest, else `()`."""
    return column.rule.profile or (
        DISCLOSURE_PROFILE if classify_field(column) is FieldCategory.INTERESTS else ()
    )


def satisfies_profile(profile: EntityProfile, spans: Sequence[EntitySpan]) -> bool:
    """Return whether `spans` satisfy every count constraint of `profile`."""
    entity_types = [span.type for span in spans]
    return all(
        constraint.min_count
        <= entity_types.count(constraint.type)
        <= (len(entity_types) if constraint.max_count is None else constraint.max_count)
        for constraint in profile
    )


def format_profile(profile: EntityProfile) -> str:
    """Format `profile` in rules-file syntax: `Person+ Organization+`."""
    quantifiers = {(1, None): "+", (0, None): "*", (0, 1): "?", (1, 1): ""}
    return " ".join(
        constraint.type.title() + quantifiers.get((constraint.min_count, constraint.max_count), "")
        for constraint in profile
    )


def create_violation_label(profile: EntityProfile) -> NullLabel:
    """Return the label of a value that violates `profile`."""
    return NullLabel(NullStatus.NULL, f"misses the field's profile, {format_profile(profile)}", 0.8)


def detect_by_profile(
    indices: Sequence[int],
    profile: EntityProfile,
    extract_spans: SpanExtractor,
    labels: Mapping[int, NullLabel],
) -> dict[int, NullLabel]:
    """Run NER on the values at `indices` and return a null label for each that violates `profile`.

    Entities inside the masked spans of `labels` are ignored.
    """
    null_labels = {}
    for index, spans in zip(indices, extract_spans(indices), strict=True):
        masked_spans = labels.get(index, REAL_LABEL).masked_spans
        unmasked_spans = [
            span for span in spans if not any(start <= span.start < end for start, end in masked_spans)
        ]
        if not satisfies_profile(profile, unmasked_spans):
            null_labels[index] = create_violation_label(profile)
    return null_labels
