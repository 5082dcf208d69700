from itertools import product

import pytest

from connectionlens.extraction import field_type_inference
from connectionlens.model.column import Column

GIVEN_NAMES = ["Helen", "Thomas", "Maria", "Peter", "Susan", "David", "Laura", "James"]
SURNAMES = ["Marshall", "Okafor", "Lindqvist", "Romero", "Baker", "Novak", "Fischer"]
PEOPLE = [" ".join(name) for name in product(GIVEN_NAMES, SURNAMES)]
COMPANIES = [
    f"{name.upper()} {trade} LIMITED" for name, trade in product(SURNAMES, ["SHIPPING", "TIMBER", "WINES"])
]


@pytest.fixture(autouse=True)
def reduce_sample_size(monkeypatch):
    monkeypatch.setattr(field_type_inference, "_SAMPLE_SIZE", 20)


def infer_modes(extractor, field_name, values):
    """Return the mode of each value, the summary, and the values passed to the model."""
    extracted_texts = set()

    def extract(requests):
        extracted_texts.update(request.text for request in requests)
        return extractor.extract_entities(requests)

    column = Column.from_cells(field_name, values)
    modes, summary = field_type_inference.infer_modes(column, ["en"] * len(values), extract)
    return dict(zip(values, modes, strict=True)), summary, extracted_texts


def test_uniform_field_is_typed_from_a_sample_except_outliers(extractor, monkeypatch):
    # Large enough that one sampled outlier stays under the 3% that a uniform field may have.
    monkeypatch.setattr(field_type_inference, "_SAMPLE_SIZE", 40)
    modes, summary, extracted_texts = infer_modes(
        extractor, "who", [*PEOPLE, "Harlow Bank", "to be confirmed"]
    )
    assert {modes[name] for name in PEOPLE} == {"person"}
    assert (modes["Harlow Bank"], modes["to be confirmed"]) == ("organization", "en")
    assert len(extracted_texts) <= 42
    assert summary.startswith("Names of people")


def test_field_of_people_and_companies_gives_whole_values(extractor):
    people = [f"{surname}, {given}".upper() for given, surname in product(GIVEN_NAMES[:3], SURNAMES)]
    modes, summary, extracted_texts = infer_modes(extractor, "name", people + COMPANIES)
    assert {modes[name] for name in people} == {"person"}
    assert {modes[name] for name in COMPANIES} == {"organization"}
    assert not extracted_texts.issuperset(COMPANIES)
    assert "several types" in summary


def test_field_name_alone_forces_no_type(extractor):
    jobs = [f"{rank} {job}" for rank, job in product(["retired", "junior", "senior"], "abcdefghij")]
    modes, summary, _ = infer_modes(extractor, "company", jobs + PEOPLE[:10] + COMPANIES)
    assert set(modes.values()) == {"en"}
    assert summary.startswith("Mixed text")


def test_field_without_names_is_skipped_except_values_with_a_capital(extractor):
    notes = [f"paid in {count} parts" for count in range(2000)]
    modes, summary, _ = infer_modes(extractor, "note", [*notes, "paid by Helen Baker", "paid on 3 may 2020"])
    assert modes["paid by Helen Baker"] == "en"
    assert modes["paid on 3 may 2020"] is not None
    assert list(modes.values()).count(None) > 1700
    assert summary.startswith("No name in")


def test_result_is_independent_of_value_order(extractor):
    values = PEOPLE + COMPANIES
    assert infer_modes(extractor, "name", values) == infer_modes(extractor, "name", values[::-1])
