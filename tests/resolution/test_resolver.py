import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from connectionlens.model.write_batch import SOURCE_SHIFT
from connectionlens.names.parser import parse_name
from connectionlens.resolution import person_links
from connectionlens.resolution.attributes import Attribute, AttributeKind
from connectionlens.resolution.clustering import Cluster
from connectionlens.resolution.link_types import BlockMember
from connectionlens.resolution.local_entity import LocalEntity
from connectionlens.resolution.resolver import Resolver

NAMES = ["Ines Varga", "I. Varga", "Ines K. Varga", "Ines B. Varga", "Ivo Varga", "Wei Wang"]
BIRTH_DATES = [Attribute(AttributeKind.BIRTH_DATE, date) for date in ("1970-05-04", "1970-11-23")]
ORCIDS = [Attribute(AttributeKind.ORCID, code) for code in "12"]
AFFILIATION = Attribute(AttributeKind.AFFILIATION, "norvex university")
ATTRIBUTES = [
    *BIRTH_DATES,
    *ORCIDS,
    AFFILIATION,
    Attribute(AttributeKind.BIRTH_DATE, "1970"),
    Attribute(AttributeKind.COAUTHOR, "person:pavel tolvane:"),
    *(Attribute(AttributeKind.COUNTRY, code) for code in ("FR", "NO")),
]
attribute_lists = st.lists(
    st.sampled_from(ATTRIBUTES), max_size=3, unique_by=lambda attribute: attribute.kind
)
person_lists = st.lists(st.tuples(st.sampled_from(NAMES), attribute_lists), max_size=8)


def resolve_names(named, source_ids=range(8), entity_type="person"):
    """Resolve each (name, attributes) in its own source. Return the local entities and the links."""
    members = [
        LocalEntity(
            source_id << SOURCE_SHIFT,
            source_id << SOURCE_SHIFT,
            parse_name(entity_type, name),
            {name: 1},
            tuple(attributes),
        )
        for (name, attributes), source_id in zip(named, source_ids, strict=False)
    ]
    checksums = {source_id: str(index) for index, source_id in enumerate(source_ids)}
    resolver = Resolver(sorted(members, key=lambda member: member.id), checksums, [])
    return members, sorted(resolver.find_links(resolver.blocks))


def classify_pair(left, right, entity_type="person"):
    (first, second), links = resolve_names([left, right], entity_type=entity_type)
    return "merged" if first.entity_id == second.entity_id else "linked" if links else "separate"


@settings(max_examples=200)
@given(person_lists)
def test_no_cluster_contains_conflicting_persons(persons):
    members, _ = resolve_names(persons)
    for entity_id in {member.entity_id for member in members}:
        cluster = [member for member in members if member.entity_id == entity_id]
        attributes = {attribute for member in cluster for attribute in member.attributes}
        assert not attributes >= set(BIRTH_DATES)
        assert not attributes >= set(ORCIDS)
        assert len({member.name.text for member in cluster} & set(NAMES[2:])) <= 1


@given(person_lists, st.permutations(range(8)))
def test_result_is_independent_of_source_ids(persons, source_ids):
    def summarize(members, links):
        return [(member.entity_id, member.match_basis) for member in members], links

    assert summarize(*resolve_names(persons)) == summarize(*resolve_names(persons, source_ids))


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ("Ines Varga", "Ines Klara Varga", "merged"),
        ("Wei Wang", "Wei D. Wang", "merged"),
        ("Wei Wang", "Wei-Dong Wang", "linked"),
        ("Jean Martin", "Jean-Pierre Martin", "linked"),
        ("Victor Varga", "Victor Varga Jr", "linked"),
        ("Victor Varga II", "Victor Varga III", "separate"),
    ],
)
def test_colleagues_with_similar_names(left, right, expected):
    assert classify_pair((left, [AFFILIATION]), (right, [AFFILIATION])) == expected


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        (
            ("John Paul Smith", "birth_date", "1961-04"),
            ("John Paul Smith", "birth_date", "1961-04"),
            "merged",
        ),
        (("John Smith", "birth_date", "1961-04"), ("John Smith", "birth_date", "1961-04-17"), "linked"),
        (("Ines Klara Varga", "birth_date", "1961-04"), ("Ines Varga", "birth_date", "1975-04"), "separate"),
        (("Ines Varga", "birth_date", "1961-01-01"), ("Ines Varga", "birth_date", "1961-04-17"), "merged"),
        (("Ines Varga", "birth_date", "1932-01-01"), ("Ines Varga", "birth_date", "1961-04-17"), "separate"),
        (
            ("John Smith", "address", "4 mill lane halden"),
            ("John Smith", "address", "4 mill lane halden"),
            "merged",
        ),
        (
            ("John Smith", "address", "4 mill lane halden"),
            ("John Smith", "address", "9 quay road orvane"),
            "separate",
        ),
        (("Ines Varga", "country", "HU"), ("Ines Varga", "country", "BR"), "linked"),
    ],
)
def test_person_attributes_merge_or_separate(left, right, expected):
    assert classify_pair(*((name, [Attribute(*attribute)]) for name, *attribute in (left, right))) == expected


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        (
            ("Norvex Ltd", "identifier", "gb-coh:41207"),
            ("Altamir Ltd", "identifier", "gb-coh:41207"),
            "merged",
        ),
        (
            ("Norvex Ltd", "identifier", "gb-coh:41207"),
            ("Norvex Ltd", "identifier", "gb-coh:98310"),
            "separate",
        ),
        (
            ("Norvex Ltd", "identifier", "registration:41207"),
            ("Altamir Ltd", "identifier", "registration:41207"),
            "separate",
        ),
        (
            ("Norvex Ltd", "identifier", "registration:41207"),
            ("Norvex Marine", "identifier", "gb-coh:41207"),
            "merged",
        ),
        (("Norvex Ltd", "country", "GB"), ("Norvex Ltd", "country", "CY"), "separate"),
        (
            ("TME", "expansion", "tolvanemarineengines"),
            ("TME", "expansion", "tolvanemarineengines"),
            "merged",
        ),
        (("TME", "expansion", "tolvanemarineengines"), ("TME", "expansion", "tramwaysmetroest"), "separate"),
    ],
)
def test_organization_attributes_merge_or_separate(left, right, expected):
    pair = ((name, [Attribute(*attribute)]) for name, *attribute in (left, right))
    assert classify_pair(*pair, entity_type="organization") == expected


def test_pair_filter_loses_no_link(monkeypatch):
    generator = random.Random(1)
    words = [
        "W",
        "Wei",
        "Ming",
        "Weiming",
        "Will",
        "William",
        "Wilhelm",
        "Viliam",
        "van",
        "M",
        "Walter",
        "Valter",
    ]
    affiliation = Attribute("affiliation", "quillon university")
    for _ in range(30):
        names = {" ".join([*generator.sample(words, generator.randint(1, 3)), "Tolvane"]) for _ in range(12)}
        members = [
            BlockMember(member, Cluster([member]))
            for name in sorted(names)
            for member in [LocalEntity(0, 0, parse_name("person", name), {name: 1}, (affiliation,))]
        ]
        filtered_links = list(person_links.link_persons(members))
        with monkeypatch.context() as patch:
            patch.setattr(person_links, "_MIN_FILTERED_BLOCK_SIZE", 100)
            assert filtered_links == list(person_links.link_persons(members)) != []
