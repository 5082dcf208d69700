"""Names in addresses and affiliations. `[o ...]`, `[l ...]` and `[p ...]` mark the spans that a tagger reports."""

import random
import re
from itertools import count

import pytest

from connectionlens.model.mention import ValueSpan
from connectionlens.resolution.resolver import Resolver
from connectionlens.resolution.source_names import SourceNames
from connectionlens.resolution.span_typing import type_spans

TYPES = {"o": "organization", "l": "location", "p": "person"}
MARKED_SPAN = re.compile(r"\[(\w) ([^\]]+)\]")


def parse_spans(marked_text, confidence=1):
    text = MARKED_SPAN.sub(r"\2", marked_text)
    for index, match in enumerate(MARKED_SPAN.finditer(marked_text)):
        start = match.start() - 4 * index
        end = start + len(match[2])
        contexts = text[max(0, start - 40) : start], text[end : end + 40]
        yield ValueSpan(1, 1, TYPES[match[1]], start, end, confidence, match[2], False, len(text), *contexts)


def build_local_entities(marked_texts):
    source_names = SourceNames(0, count())
    return [source_names.add_value(list(type_spans(list(parse_spans(text))))) for text in marked_texts]


def cluster_first_names(*marked_texts):
    """Return, for the first name of each text, the index of the first text that starts with the same entity."""
    by_text = build_local_entities(marked_texts)
    Resolver({member for members in by_text for member in members}, {0: ""}, [])
    entity_ids = [members[0].entity_id for members in by_text]
    return list(map(entity_ids.index, entity_ids))


@pytest.mark.parametrize(
    ("marked_text", "expected"),
    [
        ("[l Paris], [l Texas]", ["US", "US-TX"]),
        ("[l Halden], [l MA], [l USA]", ["US", "US-MA"]),
        ("[l Portland], OR 97201", ["US", "US-OR"]),
        ("[l Milano], MI", []),
        ("[l Paris] and [l Texas]", []),
        ("[l Paris], [l Lisbon], [l Portugal]", []),
    ],
)
def test_town_takes_country_and_state_that_follow_it(marked_text, expected):
    ((town, *_),) = build_local_entities([marked_text])
    assert [value for _, value in town.attributes] == expected


@pytest.mark.parametrize(
    ("marked_text", "expected"),
    [
        (
            "[o Department of Pediatrics], [o School of Medicine], [o Tolvane University], [l Oslo]",
            "Department of Pediatrics, Tolvane University",
        ),
        ("[o Facultad de Medicina], [o Universidad Tolvane]", "Facultad de Medicina, Universidad Tolvane"),
        ("Paid by the [o Ministry of Health], [o Tolvane University] and others", "Ministry of Health"),
        ("[o Department of Pediatrics]; [o Tolvane University], [l Oslo]", "Department of Pediatrics"),
        ("[o Norvex], [o Tolvane University], [l Oslo]", "Norvex"),
        ("[o Amadou, Norvex Trading Ltd] will pay", "Norvex Trading Ltd"),
        ("[o Ward, Dorn & Hale Ltd] will pay", "Ward, Dorn & Hale Ltd"),
    ],
)
def test_entity_name_gains_parent_and_loses_greeting(marked_text, expected):
    ((organization, *_),) = build_local_entities([marked_text])
    assert organization.name.text == expected


@pytest.mark.parametrize(
    ("marked_text", "expected"),
    [
        ("[o Tolvane University], [o Bethesda], [o MD], [l USA]", "olll"),
        ("[o Tolvane University], [o Zhengzhou], [o People's Republic of China]", "oll"),
        ("[o Research Unit], [o Nokia], [l Espoo], [l Finland]", "ooll"),
        ("Fees from [o Norvex], [o Orange], [o Nokia]", "ooo"),
        ("the area under the curve ([o AUC]) of [o AUC]", ""),
        ("the [o Arctic University Council] ([o AUC])", "oo"),
        ("[p Dornhale Tolvane], [o Dornhale Tolvane] and [o Dornhale Tolvane]", "ooo"),
    ],
)
def test_types_are_corrected_from_context(marked_text, expected):
    (members,) = build_local_entities([marked_text])
    assert "".join(member.name.type[0] for member in members) == expected


@pytest.mark.parametrize(
    ("marked_text", "expected"),
    [
        ("We measured [o Family Income] and [o Chloramphenicol] in [o Geelong] last year", ["location"]),
        ("She has shares in [o ORVA] and in [o Norvex Ltd] since last year", ["organization"] * 2),
        ("[o Norvex]", ["organization"]),
        ("Shown by the method of [p Tolvane] last year", ["person"]),
        ("[p Junior]", []),
    ],
)
def test_uncertain_span_needs_form_of_name(marked_text, expected):
    typed_spans = type_spans(list(parse_spans(marked_text, confidence=0.6)))
    assert [typed.name.type for typed in typed_spans if not typed.needs_antecedent] == expected


def test_institution_is_one_entity_per_metropolitan_area():
    towns = ["[l Boston], [l USA]", "[l Somerville], MA", "[l Seattle], [l USA]", "[l Shanghai]"]
    assert cluster_first_names(*(f"[o Institut Tolvane], {town}" for town in towns)) == [0, 0, 2, 3]


def test_company_is_one_entity_in_all_towns():
    assert cluster_first_names("[o Norvex], [l Boston]", "[o Norvex], [l Shanghai]", "[o Norvex]") == [
        0,
        0,
        0,
    ]


def test_institution_without_address_joins_only_main_site():
    bare, paris, shanghai = (f"[o Institut Tolvane]{town}" for town in ("", ", [l Paris]", ", [l Shanghai]"))
    assert cluster_first_names(bare, shanghai) == [0, 1]
    assert cluster_first_names(bare, shanghai, paris, paris, paris) == [0, 1, 0, 0, 0]
    assert cluster_first_names(bare, *[shanghai] * 3, *[paris] * 3) == [0, 1, 1, 1, 4, 4, 4]


def test_sites_do_not_depend_on_text_order():
    generator = random.Random(0)
    towns = ["Boston", "Providence", "New Haven", "Hartford", "Newark", "Philadelphia", "Halden"]
    for _ in range(20):
        texts = [f"[o Institut Tolvane], [l {town}], [l USA]" for town in generator.choices(towns, k=8)]
        forward, backward = cluster_first_names(*texts), cluster_first_names(*texts[::-1])[::-1]
        assert forward == list(map(backward.index, backward))
