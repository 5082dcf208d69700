import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectionlens.extraction.routing import assign_modes
from connectionlens.model.column import Column, FieldRule
from connectionlens.model.tree import Kind

ENGLISH = "The firm was sold in the spring and it has not been heard of since."
FRENCH = "La société a été vendue au printemps et elle ne répond plus aux courriers de la mairie."


def get_modes(*values, **rule):
    return assign_modes([Column.from_cells("field", values, FieldRule(**rule))])[0]


def test_numbers_booleans_and_codes_have_no_mode():
    assert get_modes("12", "-3,5 %", "true", "Non", "AB-123-CD", "x", "3M") == [None] * 6 + ["en"]


def test_lone_dates_emails_and_uris_need_only_patterns():
    modes = get_modes("12/03/2020", "2020-03-12T10:00:00Z", "ann@example.org", "https://example.org/a")
    assert set(modes) == {"patterns"}


def test_field_rule_sets_the_mode():
    assert get_modes("Ann Lee", "42", holds="person") == ["person", None]
    assert get_modes("Ann Lee", "seen on 3 May 2020", holds="skip") == [None, "patterns"]
    assert get_modes(ENGLISH, language="fr") == ["fr"]


def test_iris_are_skipped_and_rdf_language_tags_are_used():
    iris, literals = Column.from_cells("p", ["http://example.org/Ann"]), Column.from_cells("q", ["Berlin"])
    iris.field = iris.field._replace(kind=Kind.REFERENCE)
    literals.field = literals.field._replace(kind=Kind.LITERAL, detail="@de-AT")
    assert assign_modes([iris, literals]) == [[None], ["de"]]


@pytest.mark.parametrize(
    ("text", "expected_code"),
    [
        (FRENCH, "fr"),
        ("Die Firma wurde im Frühjahr verkauft und hat sich seitdem nicht gemeldet.", "de"),
        ("La empresa fue vendida en primavera y no se ha sabido más de su director.", "es"),
        ("Yritys myytiin keväällä, eikä siitä ole sen jälkeen kuulunut mitään.", "fi"),
        ("该公司于2019年春季被出售。", "zh"),
        ("その会社は春に売却された。", "ja"),
        ("Компания была продана весной.", "ru"),
        ("Петренко Олег", "ru"),
        ("Компанію було продано навесні, і відтоді про неї нічого не відомо.", "uk"),
        ("Service de Médecine, Hôpital de la Rive, Université du Lac et des Monts, France.", "en"),
        ("TNF-α and IL-1β", "en"),
    ],
)
def test_value_leaves_its_field_language_only_for_prose_or_script(text, expected_code):
    assert get_modes(text, *(f"{ENGLISH} ({index})" for index in range(5)))[0] == expected_code


def test_short_value_takes_the_source_language():
    columns = [Column.from_cells("a", ["Boulangerie Martin"]), Column.from_cells("b", [FRENCH])]
    assert assign_modes(columns) == [["fr"], ["fr"]]


def test_list_of_foreign_names_keeps_the_default_language():
    names = ("Ana de la Cruz", "Piet van der Berg", "Nguyễn Thị Minh Khai Trần Văn Hương", "Väinö Hämäläinen")
    assert set(get_modes(*names)) == {"en"}


def test_minor_language_without_a_default_model_takes_the_source_language():
    assert get_modes("한국어", *(f"{ENGLISH} ({index})" for index in range(9)))[0] == "en"


@given(st.text(st.characters(), max_size=80))
def test_any_text_gets_one_mode(text):
    assert len(get_modes(f"{text} {text} and so on, {text}")) == 1


def test_one_value_in_an_unmeasured_language_does_not_set_the_source_language():
    finnish = "Yritys myytiin keväällä, eikä siitä ole sen jälkeen kuulunut mitään."
    assert get_modes(finnish, "Talvex Ltd", "Ann Lee") == ["fi", "en", "en"]
