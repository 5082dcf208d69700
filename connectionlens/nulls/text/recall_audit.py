"""Recall audit: sample the values that the bundled forest labeled null, and restore the false nulls.

The audit needs evidence independent of the forest. A value is a false null if the NER model finds an
organization in a clause that has neither a negation nor a boilerplate word.
"""

from collections.abc import Sequence

from connectionlens.model.column import Column, NullLabel, NullStatus
from connectionlens.model.entity import EntityType
from connectionlens.model.sampling import order_by_hash
from connectionlens.nulls.entity_profiles import SpanExtractor
from connectionlens.nulls.patterns import compile_pattern
from connectionlens.nulls.text.classifier import StatementNullReason
from connectionlens.nulls.text.clause_splitter import get_clause_splitter
from connectionlens.nulls.text.features import get_stem_concepts, stem_token, tokenize_clause
from connectionlens.text.spans import merge_spans

_SAMPLE_SIZE = 300
#: Above this estimated fraction of real values labeled null, every null value of the field is audited.
_MAX_FALSE_NULL_RATE = 0.01


def audit_null_labels(
    column: Column, labels: dict[int, NullLabel], extract_spans: SpanExtractor, sample_size: int | None
) -> tuple[dict[int, NullLabel], str]:
    """Return `labels` with the false nulls restored, and a summary of the estimated false-null rate."""
    null_indices = [index for index, label in labels.items() if label.reason in tuple(StatementNullReason)]
    if not null_indices:
        return labels, ""
    shuffled_indices = order_by_hash(column.values, null_indices)
    audited_count = min(sample_size or _SAMPLE_SIZE, len(shuffled_indices))
    restored = _find_false_nulls(column.values, shuffled_indices[:audited_count], extract_spans)
    estimated_false_nulls = len(restored) * len(shuffled_indices) / audited_count
    real_count = len(column.values) - sum(label.status is NullStatus.NULL for label in labels.values())
    false_null_rate = (
        estimated_false_nulls / (real_count + estimated_false_nulls) if estimated_false_nulls else 0.0
    )
    summary = (
        f"{len(shuffled_indices):,} values are null; an audit of {audited_count:,} restored {len(restored):,}, "
        f"for an estimated loss of {false_null_rate:.1%} of the real values"
    )
    if false_null_rate > _MAX_FALSE_NULL_RATE and audited_count < len(shuffled_indices):
        restored_remainder = _find_false_nulls(column.values, shuffled_indices[audited_count:], extract_spans)
        restored |= restored_remainder
        summary += f", so the rest were audited too, which restored {len(restored_remainder):,} more"
    return labels | restored, f"{summary}."


def _find_false_nulls(
    values: Sequence[str], indices: Sequence[int], extract_spans: SpanExtractor
) -> dict[int, NullLabel]:
    """Return a real label for each of `indices` whose value names an organization outside a denial."""
    clause_spans = {
        index: [(start, end) for start, end, _ in get_clause_splitter().split_clauses(values[index])]
        for index in indices
    }
    candidate_spans = {
        index: [(start, end) for start, end in ranges if _is_audit_candidate(values[index][start:end])]
        for index, ranges in clause_spans.items()
    }
    # Run the NER model only on values whose label it can change.
    candidate_indices = [index for index in indices if candidate_spans[index]]
    restored = {}
    for index, spans in zip(candidate_indices, extract_spans(candidate_indices), strict=True):
        organization_offsets = [span.start for span in spans if span.type is EntityType.ORGANIZATION]
        organization_clauses = {
            (start, end)
            for start, end in candidate_spans[index]
            if any(start <= offset < end for offset in organization_offsets)
        }
        if organization_clauses:
            masked_spans = merge_spans(set(clause_spans[index]) - organization_clauses)
            restored[index] = NullLabel(
                NullStatus.REAL, "restored by the audit: it names an organisation", 0.5, masked_spans
            )
    return restored


def _is_audit_candidate(clause: str) -> bool:
    """Return whether `clause` has a capitalized word and no negation, heading or boilerplate word."""
    words = tokenize_clause(clause)
    if not any(word[0].isupper() for word in words[1:]) or compile_pattern("negation").search(clause):
        return False
    is_boilerplate = any(get_stem_concepts().get(stem_token(word)) == "boilerplate" for word in words)
    return not is_boilerplate and not compile_pattern("interests").search(clause)
