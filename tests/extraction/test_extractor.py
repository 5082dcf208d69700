import json
import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectionlens.extraction import Extractor
from connectionlens.model.entity import ExtractionRequest

TEXTS = [
    "Helena Marsh met the directors of Brightwater Holdings in Lisbon.",
    "JS and A.B. have received fees from Pfizer, Zentrovia, Roche, Quillon Biotech, Inc. and Bayer.",
    "The minister, Tom Abbott, flew from Canberra to Geneva to address the United Nations.",
    "Nothing of note happened on that day.",
    "Dr. Okafor is employed by Harlow Medical Systems, Boston, USA, and holds shares in Veridian Labs.",
    "Department of Physics, University of Northfield, Toronto, Canada.",
]
REQUESTS = [ExtractionRequest(text, "en") for text in TEXTS]
TOKENS = ["Pfizer", "Zed", "JS", "A.B.", "Dr.", "Inc.", "University", "of", "from", "II", "and", *",&/.:()\n"]


def extract_names(extractor, text, mode="en", masked_spans=()):
    [spans] = extractor.extract_entities([ExtractionRequest(text, mode, masked_spans)])
    return [(text[span.start : span.end], span.type) for span in spans]


def drop_confidences(results):
    return [[list(span[:3]) for span in spans] for spans in results]


def test_names_and_patterns_are_extracted_in_order(extractor):
    assert extract_names(extractor, f"{TEXTS[0]} She wrote to Tom.Hart@Brightwater.com on 3 May 2021.") == [
        ("Helena Marsh", "person"),
        ("Brightwater Holdings", "organization"),
        ("Lisbon", "location"),
        ("Tom.Hart@Brightwater.com", "email"),
        ("3 May 2021", "date"),
    ]


def test_disclosure_has_initials_as_people_and_list_items_as_organizations(extractor):
    companies = ["Pfizer", "Zentrovia", "Roche", "Quillon Biotech, Inc.", "Bayer"]
    assert extract_names(extractor, f"Declaration of Competing Interest {TEXTS[1]}") == [
        ("JS", "person"),
        ("A.B.", "person"),
        *((company, "organization") for company in companies),
    ]


@pytest.mark.parametrize("name", ["Dr. Abbott", "Tom Abbott", "J. Abbott"])
def test_context_separates_a_surname_from_a_company(extractor, name):
    names = extract_names(extractor, f"{name} reports grants from Abbott.")
    assert names == [(name.removeprefix("Dr. "), "person"), ("Abbott", "organization")]


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        (
            "fr",
            "Mme Odile Verchère dirige la société Talvex à Nantes.",
            ["Odile Verchère", "Talvex", "Nantes"],
        ),
        ("de", "Jens Rautberg leitet die Talvex GmbH in Kassel.", ["Jens Rautberg", "Talvex GmbH", "Kassel"]),
        ("es", "Inés Olmedo trabaja para Talvex S.A. en Sevilla.", ["Inés Olmedo", "Talvex S.A.", "Sevilla"]),
        ("it", "Secondo Marco Ferrandi, la Fiat esporta dall'Italia.", ["Marco Ferrandi", "Fiat", "Italia"]),
        (
            "ru",
            "Олег Варламов работает в компании «Талвекс» в Казани.",
            ["Олег Варламов", "Талвекс", "Казани"],
        ),
    ],
)
def test_default_model_reads_other_languages(extractor, language, text, expected):
    types = ("person", "organization", "location")
    assert extract_names(extractor, text, language) == list(zip(expected, types, strict=True))


def test_text_without_spaces_is_labelled_by_character(extractor):
    assert extract_names(extractor, "李文明住在上海。", "zh") == [("李文明", "person"), ("上海", "location")]


@pytest.mark.parametrize("name", ["MARGARET HOLLOWAY", "HOLLOWAY, Margaret", "Holloway, Margaret J."])
def test_register_spelling_is_one_person(extractor, name):
    assert extract_names(extractor, name) == [(name, "person")]


@pytest.mark.parametrize(
    "text", ["Mme", "Tue", "COMPTABLE", "Date of Birth", "Vice-Présidente", "Sales Director"]
)
def test_titles_jobs_and_labels_are_not_names(extractor, text):
    assert extract_names(extractor, text) == []


def test_eponyms_are_not_people(extractor):
    assert (
        extract_names(extractor, "Survival was estimated by the Kaplan-Meier method and Cox regression.")
        == []
    )


def test_signature_lines_are_separate_and_wrapped_lines_are_joined(extractor):
    signature = "Amelia Rookwood\nHead of Compliance\nTarrant Brothers Ltd\nLondon"
    assert extract_names(extractor, signature) == [
        ("Amelia Rookwood", "person"),
        ("Tarrant Brothers Ltd", "organization"),
        ("London", "location"),
    ]
    wrapped = "The payment was approved last week after a long call with Amelia\nRookwood and her lawyer."
    assert extract_names(extractor, wrapped) == [("Amelia\nRookwood", "person")]


@pytest.mark.parametrize("prefix", ["🎉👩‍💻 ", "\u200b\ufeff", "e\u0301\x00 \ud83d ", "<s> </s> "])
@pytest.mark.parametrize("name", ["Pﬁzer", "Nov\u00adartis", "Nestle\u0301"])
def test_offsets_index_the_original_text(extractor, prefix, name):
    assert (name, "organization") in extract_names(
        extractor, f"{prefix}She works for the company {name}® now."
    )


@pytest.mark.parametrize("filler", ["Nothing happened. ", "and so on ", "!?*", "x"])
def test_long_text_is_processed_to_its_end(extractor, filler):
    assert extract_names(extractor, f"{filler * 20_000} said Helena Marsh.")[-1] == ("Helena Marsh", "person")


def test_masked_spans_are_skipped(extractor):
    denial = "Ann Lee has no ties to Bayer (ann@example.org). "
    names = extract_names(extractor, denial + TEXTS[0], masked_spans=((0, len(denial)),))
    assert names == extract_names(extractor, TEXTS[0])


def test_whole_value_mode_gives_one_name_unless_implausible(extractor):
    assert extract_names(extractor, "\n  de la Tour, Anne ", "person") == [("de la Tour, Anne", "person")]
    assert extract_names(extractor, "ann@example.org", "person") == [("ann@example.org", "email")]
    assert extract_names(extractor, "see the note at the end of the report", "person") == []
    assert extract_names(extractor, "SCI [redacted]", "organization", masked_spans=((4, 14),)) == []


@given(st.text(max_size=40) | st.lists(st.sampled_from(TOKENS), max_size=20).map(" ".join))
def test_spans_are_sorted_disjoint_and_within_the_text(extractor, text):
    [spans] = extractor.extract_entities([ExtractionRequest(text, "en")])
    offsets = [0, *(offset for span in spans for offset in span[:2]), len(text)]
    assert offsets == sorted(offsets)


def test_results_are_independent_of_batch_and_thread_count(extractor):
    texts = [
        f"{left[:-1]}{' and then' * count} {right}" for left in TEXTS for count, right in enumerate(TEXTS)
    ]
    requests = [ExtractionRequest(text, "en") for text in texts]
    batch_results = Extractor({}, "compiled", thread_count=2).extract_entities(requests)
    assert [extractor.extract_entities([request])[0] for request in requests] == batch_results


def test_flair_engine_runs_the_same_weights():
    actual, expected = (
        Extractor({"en": "compact"}, engine, thread_count=1).extract_entities(REQUESTS)
        for engine in ("flair", "compiled")
    )
    assert drop_confidences(actual) == drop_confidences(expected)


def test_cached_model_gives_the_same_names_with_avx2_offline_and_without_torch(extractor):
    expected = drop_confidences(extractor.extract_entities(REQUESTS))
    program = f"""
import json, sys
from connectionlens.extraction import Extractor
from connectionlens.model.entity import ExtractionRequest
results = Extractor({{}}, "compiled", 1).extract_entities([ExtractionRequest(text, "en") for text in {TEXTS}])
imported = {{"torch", "flair", "huggingface_hub", "openvino_telemetry"}} & set(sys.modules)
print(json.dumps([[[span[:3] for span in spans] for spans in results], sorted(imported)]))
"""
    environment = {
        **os.environ,
        "ONEDNN_MAX_CPU_ISA": "AVX2",
        "HF_HUB_OFFLINE": "1",
        "CUDA_VISIBLE_DEVICES": "",
    }
    process = subprocess.run(
        [sys.executable, "-c", program], env=environment, check=True, capture_output=True
    )
    assert json.loads(process.stdout) == [expected, []]


@pytest.mark.parametrize(
    ("text", "name", "entity_type"),
    [
        ("She took a payment from Petrov last year.", "Petrov", "person"),
        ("The board includes Harlow Bank, John Smith and Mary Jones.", "John Smith", "person"),
        ("BP has paid $4 billion in fines.", "BP", "organization"),
        pytest.param(
            "BP has paid fees to the harbour.",
            "BP",
            "organization",
            marks=pytest.mark.xfail(reason="the wording of a disclosure makes the model read BP as initials"),
        ),
        ("RPW is the Director of the unit.", "RPW", "person"),
        ("FB, JSe, and AS are employed by Zentrovia.", "JSe", "person"),
        ("He has grants from Pfizer and Zentrovia.", "Zentrovia", "organization"),
        ("Hartwell School of Medicine, Boston, USA.", "Hartwell School of Medicine", "organization"),
        ("Ann Lee of Northfield University, Toronto, Canada.", "Ann Lee", "person"),
        ("She consults for Quillon Therapeutics L.J. is a member.", "Quillon Therapeutics", "organization"),
        (
            "Victoria University of Northfield Trust paid.",
            "Victoria University of Northfield Trust",
            "organization",
        ),
        ("Department of Biology, University of Northfield, Seattle, WA, USA.", "Seattle", "location"),
        ("The shares went to Quarmby Growth Fund IV LP in May.", "Quarmby Growth Fund IV LP", "organization"),
    ],
)
def test_ambiguous_name_is_typed_from_its_context(extractor, text, name, entity_type):
    assert (name, entity_type) in extract_names(extractor, text)


def test_model_none_leaves_only_patterns():
    names = extract_names(Extractor({"de": "none"}, "compiled", 1), "Anna Berg: anna@example.org", "de")
    assert names == [("anna@example.org", "email")]
