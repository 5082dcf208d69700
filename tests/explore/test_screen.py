import pytest

import connectionlens
from connectionlens.model.errors import UsageError


def get_matches(rows):
    return [(row.name, row.match) for row in rows]


def test_screen_returns_row_with_reason_for_each_name(case):
    rows = case.screen(["BRANDVOLD, Ilse", "Yousef Karamanli", "Zebedee Nobody", "", "???", "Zebedee Nobody"])
    assert [(row.row, row.match) for row in rows] == [
        (1, "Ilse Brandvold"),
        (2, "Yusuf Karamanli"),
        (3, None),
        (5, None),
        (6, None),
    ]
    assert rows[0].score > rows[1].score > rows[2].score == 0
    assert all(row.reason for row in rows)


def test_screen_finds_unextracted_name_in_text_but_not_in_null(case):
    assert get_matches(case.screen(["Pfizzle", "Unknown"])) == [("Pfizzle", "Pﬁzzle"), ("Unknown", None)]
    assert "only in nulls" in case.screen(["Unknown"])[0].reason
    assert case.screen(["Contract, Pfizzle"])[0].match == "Pﬁzzle contract"


def test_screen_requires_close_match_for_location(case):
    assert get_matches(case.screen(["Sylvania", "Sylvanis"])) == [
        ("Sylvania", "Sylvania"),
        ("Sylvanis", None),
    ]


def test_screen_groups_generic_name_into_one_low_score_row(lens, load_files):
    load_files({"a.csv": "ceo,size\nJ. Quarmby,1\nJ. Quarmby,2\nJ. Quarmby,3\n"})
    (row,) = lens.screen(["Joan Quarmby"])
    assert (row.match, row.mentions, row.score) == ("J. Quarmby", 3, 0.7)


def test_cached_index_gives_same_results_and_is_erased_on_remove(tmp_path):
    (rules := tmp_path / "rules.toml").write_text('[[field]]\npath = "ceo"\nholds = "person"')
    names = ["Ida Quarmbey", "Tom Ferow"]
    with connectionlens.open(tmp_path / "graph") as lens:
        for name, expected in (
            ("Ida Quarmby", ["Ida Quarmby", None]),
            ("Tom Ferrow", ["Ida Quarmby", "Tom Ferrow"]),
        ):
            (file := tmp_path / f"{name}.csv").write_text(f"ceo,size\n{name},1\n{name},2\n")
            lens.load(file, rules=rules)
            first = lens.screen(names)
            assert [row.match for row in first] == expected
            assert lens.screen(names) == first
        (cache_file,) = lens._db.cache_directory.glob("names-*")
        cache_file.write_bytes(cache_file.read_bytes()[:40])
        assert lens.screen(names) == first
        lens.remove(file)
        (cache_file,) = lens._db.cache_directory.glob("names-*")
        content = cache_file.read_bytes().lower()
        assert b"quarmby" in content and b"ferrow" not in content
        assert [row.match for row in lens.screen(names)] == ["Ida Quarmby", None]


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("list.txt", "Brandvold, Ilse\n\nNorvex Labs\n", "utf-16"),
        ("bare.csv", "Ilse Brandvold\nNorvex Labs\n", "utf-8"),
        ("headed.csv", "Name\nIlse Brandvold\nNorvex Labs\n", "utf-8-sig"),
        ("wide.csv", "n°;full name;année\n1;Ilse Brandvold;2001\n2;Norvex Labs;2002\n", "cp1252"),
        ("split.csv", "last_name,first_name,age\nBrandvold,Ilse,41\nNorvex Labs,,9\n", "utf-8"),
    ],
)
def test_screen_reads_list_formats_and_encodings(case, tmp_path, name, text, encoding):
    (tmp_path / name).write_text(text, encoding)
    assert [row.match for row in case.screen(tmp_path / name)] == ["Ilse Brandvold", "Norvex Labs"]


def test_screen_detects_legacy_encoding_of_list(case, tmp_path):
    (file := tmp_path / "list.txt").write_text(
        "Иван Петров\nМария Соколова\nСеверная компания\n" * 9, "cp1251"
    )
    assert case.screen(file)[0].name == "Иван Петров"


def test_screen_requires_column_when_ambiguous(case, tmp_path):
    (file := tmp_path / "deals.csv").write_text("buyer,seller,price\nNorvex Labs,Wexcombe Dairy,10\n")
    with pytest.raises(UsageError, match="--column"):
        case.screen(file)
    assert get_matches(case.screen(file, column="seller")) == [("Wexcombe Dairy", "Wexcombe Dairy")]
