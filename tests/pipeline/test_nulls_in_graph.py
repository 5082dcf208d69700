import csv
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import connectionlens
from connectionlens.model.errors import UsageError
from tests.helpers import write_files

NULLS = [
    "N/A",
    "Unknown",
    "Néant",
    "not applicable",
    "[Données non publiées]",
    "000000000",
    "123456789",
    "The authors declare no conflict of interest.",
    "Dr Lee has no financial ties to Pfizer.",
]
FIELDS = ["company", "person", "siren", "address", "CoiStatement"]
ENDPOINTS = ["Quillon", "Marrowgate"]


def serialize_rows(file_format, rows):
    if file_format == "json":
        return json.dumps(rows)
    if file_format == "xml":
        cells = ("".join(f"<{key}>{value}</{key}>" for key, value in row.items()) for row in rows)
        return "<rows>" + "".join(f"<row>{row}</row>" for row in cells) + "</rows>"
    writer = csv.DictWriter(out := io.StringIO(), list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue()


@settings(max_examples=25)
@given(
    st.dictionaries(st.sampled_from(FIELDS), st.sampled_from(NULLS), min_size=1),
    st.sampled_from([str, str.upper, str.lower, "  {} ".format]),
    st.sampled_from(["json", "xml", "csv"]),
    st.booleans(),
)
def test_null_never_joins_records_and_stays_searchable(
    new_address, tmp_path_factory, shared, spell, form, split
):
    rows = [{"label": end} | {field: spell(value) for field, value in shared.items()} for end in ENDPOINTS]
    groups = [[row] for row in rows] if split else [rows]
    directory = write_files(
        tmp_path_factory.mktemp("in"), {f"{n}.{form}": serialize_rows(form, g) for n, g in enumerate(groups)}
    )
    with connectionlens.open(new_address()) as lens:
        assert lens.load(directory).complete
        connection = lens.connect(*ENDPOINTS)
        assert connection.complete and not connection.answers
        for value in shared.values():
            assert len(lens.search(value)) >= 2


def test_null_decision_applies_immediately_survives_reload_and_can_be_undone(lens, tmp_path, typed):
    body = "label,company\nQuillon,Acme Ltd\nMarrowgate,Acme Ltd\nTessaly,Unknown\n"
    lens.load(write_files(tmp_path, {"a.csv": body}), rules=typed)
    assert lens.connect(*ENDPOINTS).answers

    lens.review.null(" Acme  Ltd", field="company")
    lens.review.keep("Unknown")
    for _ in range(2):
        assert not lens.connect(*ENDPOINTS).answers
        assert [(null.value, null.reason) for null in lens.nulls()] == [("Acme Ltd", "decided by the user")]
        assert "Acme Ltd" not in [entity.name for entity in lens.entities()]
        lens.remove(tmp_path)
        lens.load(tmp_path, rules=typed)

    assert lens.review.undo(1).action == "null"
    assert lens.connect(*ENDPOINTS).answers
    assert [decision.undone for decision in lens.review.log()] == [True, False]
    with pytest.raises(UsageError, match="No field has"):
        lens.review.null("Acme")


def test_keep_decision_extracts_entities(lens, sample_directory):
    lens.load(sample_directory / "articles.xml")
    assert not lens.mentions("Halden")
    lens.review.keep("Hannah Weiss has no financial ties to Halden Biotech.")
    assert [mention.text for mention in lens.mentions("Halden")] == ["Halden Biotech"]


def test_text_without_model_stays_pending(lens, tmp_path):
    files = {
        "a.txt": "Ministeri on saanut lahjoituksen yritykseltä eikä ole ilmoittanut siitä kenellekään.",
        "en.txt": "The minister has received a gift from Pfizer.",
    }
    report = lens.load(write_files(tmp_path, files))
    assert list(report.pending) == ["fi"]
    assert [row.status for row in lens.sources()] == ["partial", "loaded"]
    assert [entity.name for entity in lens.entities()] == ["Pfizer"]
    assert lens.stats().pending == len(lens.search("lahjoituksen")) == 1
    assert lens.extract(models={"fi": "compact"}).complete
    assert [(row.status, row.models) for row in lens.sources()] == [
        ("loaded", ["compact"]),
        ("loaded", ["compact+bert"]),
    ]
