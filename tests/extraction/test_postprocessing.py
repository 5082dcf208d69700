import re

import pytest

from connectionlens.extraction.postprocessing import postprocess_spans
from connectionlens.model.entity import EntitySpan, EntityType


def postprocess(bracketed_text, entity_type=EntityType.ORGANIZATION):
    text = re.sub(r"[][]", "", bracketed_text)
    spans = [
        EntitySpan(match.start() - 2 * index, match.end() - 2 * index - 2, entity_type, 0.9)
        for index, match in enumerate(re.finditer(r"\[.*?]", bracketed_text))
    ]
    return [text[span.start : span.end] for span in postprocess_spans(text, spans)]


@pytest.mark.parametrize(
    ("bracketed_text", "expected"),
    [
        ("[Albarosa/Zed; Quill]", ["Albarosa", "Zed", "Quill"]),
        (
            "[University of Utopia, Eastside], [Zed, Inc.], [Quill A/S]",
            ["University of Utopia, Eastside", "Zed, Inc.", "Quill A/S"],
        ),
        ("[Zed], [Inc.] and [Quill] & Co.", ["Zed, Inc.", "Quill & Co."]),
        ("[Zed,] [Quill (UK]) [“Alba Institute for] x", ["Zed", "Quill (UK)", "Alba Institute"]),
        ("It paid [Quarmby Fund] 2 LP.", ["Quarmby Fund 2 LP"]),
        ("[Ltd.], [12], [X]", []),
        ("[Norvex Review]. 2019;12(3):45", []),
    ],
)
def test_organization_boundaries(bracketed_text, expected):
    assert postprocess(bracketed_text) == expected


def test_county_abbreviation_does_not_extend_a_location():
    assert postprocess("[Cork], Co. [Cork]", EntityType.LOCATION) == ["Cork", "Cork"]
