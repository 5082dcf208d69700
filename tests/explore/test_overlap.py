import pytest

from connectionlens.model.errors import UsageError


def test_overlap_lists_shared_entities_with_evidence_from_each_side(case):
    (row,) = case.overlap("companies.csv", "papers.xml")
    assert (row.name, row.type, row.left, row.right) == (
        "Ilse Brandvold",
        "person",
        "Ilse Brandvold",
        "Ilse Brandvold",
    )
    assert (row.left_location, row.right_source.endswith("papers.xml")) == ("row 2, column ceo", True)
    assert not case.overlap("companies.csv", "papers.xml", type="organization")


def test_overlap_compares_file_with_rest_of_its_directory(case, case_directory):
    rows = case.overlap(case_directory / "files", "officials.json")
    assert {row.name for row in rows} == {"Norvex Labs", "Quillon Freight"}
    assert {row.left_source.rpartition("/")[2] for row in rows} == {"companies.csv"}
    page = case.overlap(case_directory / "files", "officials.json", limit=1, offset=1)
    assert (page, page.total) == (rows[1:], 2)


def test_overlap_rejects_identical_sides(case):
    with pytest.raises(UsageError, match="different sources"):
        case.overlap("papers.xml", "*.xml")
