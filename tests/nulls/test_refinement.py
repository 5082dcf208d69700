import re

from connectionlens.model.column import NO_RULE, Column, FieldRule, NullFilterMode, NullLabel, NullStatus
from connectionlens.model.entity import EntityCountConstraint, EntitySpan, EntityType
from connectionlens.nulls import detect_nulls, get_entity_profile, refine_null_labels
from connectionlens.nulls.text.classifier import StatementNullReason

FUNDING = FieldRule(
    profile=(
        EntityCountConstraint(EntityType.PERSON, 1, None),
        EntityCountConstraint(EntityType.ORGANIZATION, 1, None),
    )
)
TIES = [f"Dr Lee consults for Beta on trial {number}." for number in range(100)]
DENIALS = [f"Author {number} declares no conflict of interest." for number in range(100)]


class FakeSpanExtractor:
    """Find the entities of these tests by pattern, and record which values were requested."""

    TYPES = (("Lee", EntityType.PERSON), ("Beta|Acme", EntityType.ORGANIZATION))

    def __init__(self, values):
        self.values, self.extracted_texts = values, set()

    def __call__(self, indices):
        texts = [self.values[index] for index in indices]
        self.extracted_texts.update(texts)
        return [
            [
                EntitySpan(*match.span(), entity_type, 1.0)
                for name, entity_type in self.TYPES
                for match in re.finditer(name, text)
            ]
            for text in texts
        ]


def refine_labels(texts, mode, column_name="CoiStatement", rule=NO_RULE, sample_size=None, labels=None):
    """Return the null texts, the texts passed to the extractor, and the summary."""
    column, extractor = Column.from_cells(column_name, texts, rule), FakeSpanExtractor(texts)
    refined_labels, summary = refine_null_labels(
        column, labels or detect_nulls([column], mode)[0], mode, extractor, sample_size
    )
    return (
        {texts[index] for index in refined_labels if refined_labels[index].status is NullStatus.NULL},
        extractor.extracted_texts,
        summary,
    )


def test_profile_mode_uses_entities_only():
    texts = ["Dr Lee holds a patent.", "Dr Lee has no ties to Acme.", TIES[0]]
    assert refine_labels(texts, NullFilterMode.PROFILE)[0] == {texts[0]}
    assert refine_labels(texts, NullFilterMode.AUTO)[0] == {texts[1]}


def test_forest_mode_skips_extraction_outside_sample():
    nulls, extracted_texts, summary = refine_labels(TIES + DENIALS, NullFilterMode.FOREST, sample_size=40)
    assert nulls == set(DENIALS)
    assert 0 < len(extracted_texts & nulls) < 40
    assert f"excluded {len(nulls - extracted_texts)}" in summary


def test_sample_is_independent_of_order():
    texts = TIES + DENIALS
    assert refine_labels(texts, NullFilterMode.FOREST, sample_size=40) == refine_labels(
        texts[::-1], NullFilterMode.FOREST, sample_size=40
    )


def test_single_class_sample_skips_no_value():
    nulls, extracted_texts, _ = refine_labels([*DENIALS, TIES[0]], NullFilterMode.FOREST, sample_size=1)
    assert TIES[0] in extracted_texts
    assert nulls == set(DENIALS)


def test_user_profile_applies_to_unmasked_text():
    texts = ["Beta paid Dr Lee.", "Paid by Beta.", "Dr Lee wrote it. She has no ties to Acme."]
    assert refine_labels(texts, NullFilterMode.AUTO, "note", FUNDING)[0] == set(texts[1:])


def test_field_without_profile_is_unchanged():
    assert not get_entity_profile(Column.from_cells("title", ["Sleep and memory"]))
    assert refine_labels(["Sleep and memory"], NullFilterMode.PROFILE, "title") == (set(), set(), "")


def test_audit_runs_no_model_on_denials():
    nulls, extracted_texts, summary = refine_labels(TIES + DENIALS, NullFilterMode.AUTO)
    assert (nulls, extracted_texts) == (set(DENIALS), set())
    assert "loss of 0.0%" in summary


def test_audit_covers_all_nulls_when_false_null_rate_is_high():
    texts = TIES + DENIALS
    incorrect_labels = dict.fromkeys(
        range(50, 200), NullLabel(NullStatus.NULL, StatementNullReason.BOILERPLATE)
    )
    nulls, _, summary = refine_labels(texts, NullFilterMode.AUTO, sample_size=20, labels=incorrect_labels)
    assert nulls == set(DENIALS)
    assert "the rest were audited" in summary
