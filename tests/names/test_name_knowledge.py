import pytest

from connectionlens.names.boundaries import extend_name_span, is_journal_citation
from connectionlens.names.classification import classify_name
from connectionlens.names.false_positives import is_non_name
from connectionlens.names.identifiers import compute_email_key, normalize_identifier
from connectionlens.names.institutions import is_eponym
from connectionlens.names.legal_forms import ends_with_legal_form, is_legal_form
from connectionlens.names.organization import parse_organization
from connectionlens.names.territories import get_default_country, parse_country, parse_territory

PERSON, ORGANIZATION = "person", "organization"


@pytest.mark.parametrize("form", ["OOO", "GmbH", "S.A.", "Ltd.", "plc", "SARL", "Oyj"])
def test_legal_form_functions_agree(form):
    assert is_legal_form(form)
    assert ends_with_legal_form(f"Norvex {form}")
    assert parse_organization(f"Norvex {form}").tokens == ("norvex",)


def test_surname_and_lower_case_word_are_not_legal_forms():
    assert not ends_with_legal_form("Ilka Sas")
    assert not is_legal_form("company")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Université Pavel et Ines Varga", True),
        ("12 rue Ines Varga, Halden", True),
        ("a grant of the Ines Varga Foundation", True),
        ("Ines Varga University of Halden", False),
        ("Halden University, Ines Varga", False),
        ("Pavel et Ines Varga", False),
    ],
)
def test_eponym_is_detected_from_context(text, expected):
    assert is_eponym(*text.split("Ines Varga")) == expected


@pytest.mark.parametrize(
    ("entity_type", "marked_text", "expected"),
    [
        (PERSON, "[Aldo Tolvane] III", "Aldo Tolvane III"),
        (PERSON, "[Aldo Tolvane], Jr. signed", "Aldo Tolvane, Jr."),
        (ORGANIZATION, "[Norvex Fund] 2 LP invested", "Norvex Fund 2 LP"),
        (ORGANIZATION, "[Norvex Fund] IV", "Norvex Fund IV"),
        (ORGANIZATION, "She left [Norvex] 3 years ago", "Norvex"),
        (ORGANIZATION, "at the [Norvex] Children's Hospital, Halden", "Norvex Children's Hospital"),
        (ORGANIZATION, "la Fondation [Norvex] a payé", "Fondation Norvex"),
        (ORGANIZATION, "[Institut Varga] of Halden, Norway", "Institut Varga of Halden"),
        (ORGANIZATION, "[Norvex] University of Halden", "Norvex"),
        (ORGANIZATION, "[Norvex] of Halden", "Norvex"),
    ],
)
def test_span_is_extended_to_whole_name(entity_type, marked_text, expected):
    text = marked_text.replace("[", "").replace("]", "")
    start, end = extend_name_span(text, marked_text.index("["), marked_text.index("]") - 1, entity_type)
    assert text[start:end] == expected


@pytest.mark.parametrize(
    ("suffix", "expected"),
    [
        (". 2019;12(3):45-9.", True),
        (" 12, 45–67 (2019)", True),
        (" 7(2):1", True),
        (" in 2019, 12 staff", False),
        (", 12 High St", False),
    ],
)
def test_journal_is_detected_from_citation_numbers(suffix, expected):
    assert is_journal_citation(f"Norvex{suffix}", len("Norvex")) == expected


@pytest.mark.parametrize(
    ("entity_type", "text", "expected"),
    [
        *(
            (PERSON, text, True)
            for text in ("Mme", "Tue", "INFORMATICIEN", "Maire de Halden", "Study Design")
        ),
        *(
            (PERSON, text, False)
            for text in ("Baker", "Tolvane", "Rich Stone", "Président Ines Varga", "王伟")
        ),
        *(
            (ORGANIZATION, text, True)
            for text in (
                "Député",
                "Directeur général",
                "and Tolvane",
                "GmbH",
                "Histoire",
                "The Honorable",
                "Laboratory tests",
            )
        ),
        *((ORGANIZATION, text, False) for text in ("Apple", "Vice Media", "Ministry of Health", "Norvex")),
    ],
)
def test_titles_fragments_and_dictionary_words_are_non_names(entity_type, text, expected):
    assert is_non_name(entity_type, text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Halden Universités", ORGANIZATION),
        ("OOO Norvex", ORGANIZATION),
        ("Ines Varga Holdings", ORGANIZATION),
        ("TOLVANE, Radovan", PERSON),
        ("Ada Bank", None),
        ("Norvex", None),
    ],
)
def test_classify_name_uses_tokens(text, expected):
    assert classify_name(text) == expected


def test_country_is_parsed_from_names_demonyms_regions_and_codes():
    values = ["England", "British", "Royaume-Uni", "U.K.", "gb", "GBR", "Великобритания"]
    assert set(map(parse_country, values)) == {"GB"}
    assert (parse_territory("Texas"), parse_territory("British"), parse_country("Atlantis")) == (
        "US",
        None,
        None,
    )
    assert get_default_country("Paris") == "FR"


def test_identifier_requires_valid_check_digit():
    assert normalize_identifier("siren", "732 829 320") == "732829320"
    assert normalize_identifier("siren", "732 829 321") is None
    assert normalize_identifier("gb-coh", "00686734") == normalize_identifier("gb-coh", "686734.0")
    assert normalize_identifier("registration", "000000000") is None


def test_no_reply_address_has_no_key():
    assert compute_email_key("shares-dm-noreply@norvex.example") is None
    assert compute_email_key("Noreen.Reply@norvex.example") == "email:noreen.reply@norvex.example"
