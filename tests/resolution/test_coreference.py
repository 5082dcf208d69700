from itertools import count

from connectionlens.model.mention import AttributeValue, NodePosition, ValueSpan
from connectionlens.names.parser import parse_name
from connectionlens.resolution.attributes import AttributeKind
from connectionlens.resolution.coreference import PersonMention, group_person_mentions
from connectionlens.resolution.span_typing import type_spans


def build_position(node_id, field_id=1):
    return NodePosition(node_id, field_id, 1, 0, record_id=1, record_kind="row", record_parent_id=0)


def build_mention(text, position=None, is_whole_value=False, **fields):
    return PersonMention(position or build_position(2), parse_name("person", text), is_whole_value, **fields)


def resolve_in_text(*texts):
    return [
        person.name.text for person in group_person_mentions(list(map(build_mention, texts)), [], count())
    ]


def find_birth_date_owners(field_ids):
    mentions = [
        build_mention(text, build_position(node_id, field_id), is_whole_value=True)
        for text, node_id, field_id in zip(["Ines Varga", "Pavel Tolvane"], (2, 4), field_ids, strict=True)
    ]
    value = AttributeValue(build_position(5, 9), AttributeKind.BIRTH_DATE, "1970-05-04")
    return [
        person.name.text
        for person in group_person_mentions(mentions, [value], count())
        if person.get_values(value.kind)
    ]


def build_span(entity_type, text, node_count=1, is_typed_by_rule=False):
    return ValueSpan(1, node_count, entity_type, 0, len(text), 1.0, text, is_typed_by_rule, 500)


def test_short_form_resolves_to_only_full_name_in_record():
    assert resolve_in_text("Varga", "Ines Varga", "I. Varga", "P. Varga") == [*["Ines Varga"] * 3, "P. Varga"]


def test_ambiguous_short_form_stays_unresolved():
    assert resolve_in_text("Ines Varga", "Ivo Varga", "I. Varga")[-1] == "I. Varga"


def test_cited_author_does_not_resolve_to_record_author():
    assert resolve_in_text("Ines Varga", "Varga I")[-1] == "Varga I"


def test_gendered_title_restricts_antecedent():
    assert resolve_in_text("Victor Varga", "Mrs Varga", "Varga") == [
        "Victor Varga",
        "Mrs Varga",
        "Victor Varga",
    ]
    assert resolve_in_text("Victor Varga", "Ines Varga", "Mme Varga")[-1] == "Ines Varga"
    mentions = [build_mention("Ines Varga"), build_mention("Varga", left_context="Mr. ")]
    assert len(set(group_person_mentions(mentions, [], count()))) == 2


def test_dictionary_word_is_person_only_with_antecedent():
    mentions = [
        build_mention("Ines Lantern"),
        *(build_mention(text, needs_antecedent=True) for text in ("Lantern", "Tue")),
    ]
    full_name, short_form, weekday = group_person_mentions(mentions, [], count())
    assert (short_form, weekday) == (full_name, None)


def test_row_attribute_belongs_to_first_person():
    assert find_birth_date_owners(field_ids=(1, 2)) == ["Ines Varga"]


def test_flat_list_attribute_belongs_to_preceding_person():
    assert find_birth_date_owners(field_ids=(1, 1)) == ["Pavel Tolvane"]


def test_model_type_is_corrected_by_name_and_source_but_rule_type_is_kept():
    spans = [
        *(build_span("location", text, 5) for text in ("Halden", "Tolvane", "Norvex University")),
        build_span("organization", "Halden"),
        build_span("organization", "Tolvane", is_typed_by_rule=True),
        build_span("person", "Halden Universites"),
    ]
    types = [typed.name.type for typed in type_spans(spans)]
    assert types == ["location", "location", "organization", "location", "organization", "organization"]


def test_organization_that_source_shows_to_be_person_is_dropped():
    authors = [build_span("person", f"Varga {initial}") for initial in "ABCDEFGHIJ"]
    organizations = [
        build_span("organization", text) for text in ("Dorn HC", "Norvex AG", "Norvex UK", "Tolvane")
    ]
    typed_spans = type_spans([*authors, build_span("person", "Tolvane", 3), *organizations])
    assert [name.text for _, name, _ in typed_spans if name.type == "organization"] == [
        "Norvex AG",
        "Norvex UK",
    ]


def test_upper_case_surname_is_a_name_only_where_the_context_explains_its_case():
    def is_name(left_context, right_context):
        span = build_span("person", "TOLVANE")._replace(
            left_context=left_context, right_context=right_context
        )
        (typed_span,) = type_spans([span])
        return not typed_span.needs_antecedent

    assert is_name("IN MAY, ", " SIGNED THE LEASE.")
    assert is_name("En mai, Mme ", " a signé le bail.")
    assert not is_name("In May, ", " signed the lease.")
    assert not is_name("ANNEX ", "")
