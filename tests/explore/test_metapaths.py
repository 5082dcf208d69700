from itertools import product

import pytest

import connectionlens
from connectionlens.explore.metapaths.counting import MetapathIndex
from connectionlens.model.errors import UsageError


def test_paths_rank_ties_first_and_separate_own_affiliations(case):
    kinds = case.paths("person", "organization")
    assert (kinds[0].kind, kinds[0].count) == ("tie", 1)
    in_papers = {(k.kind, k.count) for k in kinds if k.path.count("[") == 2 and "affiliation" in k.path}
    assert in_papers == {("fields", 7), ("co-occurrence", 12)}


@pytest.mark.parametrize("types", [("person", "organization"), ("person", "person"), ("location", "person")])
def test_path_rows_count_matches_metapath_count(case, types):
    kinds = case.paths(*types)
    assert any(kind.path.count("[") == 3 for kind in kinds)
    for kind in kinds:
        rows = case.path_rows(*types, kind.number)
        assert len(rows) == len(set(rows)) == kind.count
        assert all(row.from_id != row.to_id and row.via != "Freedonia" for row in rows)


def test_another_session_reads_the_counts_from_the_cache(case, monkeypatch):
    def list_paths(lens):
        # The last kinds come first, so that signatures are met in another order than when they were counted.
        kinds = lens.paths("person", "organization")[::-1]
        return [(kind, lens.path_rows("person", "organization", kind.number)) for kind in kinds]

    expected = list_paths(case)
    monkeypatch.setattr(
        MetapathIndex, "_compute_summary", lambda _: pytest.fail("the paths were counted again")
    )
    with connectionlens.open(case.address) as other:
        assert list_paths(other) == expected


def test_fields_with_equal_labels_are_one_kind(lens, load_files):
    record = "<entry><name>{}</name><company>{}</company></entry>"
    entries = [record.format("Ilse Brandvold", "Norvex Labs"), record.format("Amadou Keita", "Talmor Trust")]
    load_files(
        {f"{root}.xml": f"<{root}><list>{''.join(entries)}</list></{root}>" for root in ("old", "new")}
    )
    kinds = lens.paths("person", "organization")
    assert len({kind.path for kind in kinds}) == len(kinds)
    assert kinds[0].count == len(lens.path_rows("person", "organization", 1)) == 4


def test_two_record_path_reports_intermediate(case):
    (kind,) = (kind for kind in case.paths("person", "person") if "shared value" in kind.path)
    (row,) = case.path_rows("person", "person", kind.number)
    assert ({row.from_, row.to}, row.via) == ({"Ilse Brandvold", "Marek Dobrovolny"}, "RN-5501937")


def test_paths_handle_empty_result_and_invalid_arguments(case, lens):
    assert case.paths("email", "date") == lens.paths("person", "person") == []
    with pytest.raises(UsageError, match="organization"):
        case.paths("person", "organisaton")
    with pytest.raises(UsageError):
        case.path_rows("person", "person", 999)


def test_long_author_list_is_counted_exactly(lens, load_files):
    names = ["".join(letters) for letters in product("bdklmnrstv", "aeiou", "bdklmnrstv")]
    authors = "".join(f"<author><name>Ilse{name} {name.title()}vold</name></author>" for name in names)
    load_files({"a.xml": f"<papers><paper><pmid>1</pmid>{authors}</paper></papers>"})
    (kind,) = lens.paths("person", "person")
    assert (kind.kind, kind.count) == ("co-occurrence", len(names) * (len(names) - 1) // 2)
    assert len(lens.path_rows("person", "person", 1, limit=3)) == 3
