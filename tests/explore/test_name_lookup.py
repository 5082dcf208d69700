from dataclasses import replace

import pytest

import connectionlens
from connectionlens.explore import name_cache, name_lookup, screening
from connectionlens.model.screening import ListEntry
from connectionlens.parallel import executor

RULES = '[[field]]\npath = "director"\nholds = "person"\n\n[[field]]\npath = "firm"\nholds = "organization"\n'
REGISTER = """director,birth_date,firm
"TOLVANIC, Radomir",1951-06-19,Orvane Marine Services Limited
Фёдор Аркадьевич Ковалёв,1964-03-02,Norvex Ltd
Guo Jianhua,1970-11-05,Altamir Ltd
Abdulaziz Khourani,1980-08-14,Halden Ltd
"""


@pytest.fixture
def register(lens, tmp_path):
    (tmp_path / "rules.toml").write_text(RULES)
    (tmp_path / "register.csv").write_text(REGISTER)
    lens.load(tmp_path / "register.csv", rules=tmp_path / "rules.toml", jobs=1)
    return lens


def test_show_and_screen_find_any_order_script_romanization_split_and_abbreviation(register):
    expected = {
        "Radomir Tolvanic": "TOLVANIC, Radomir",
        "Fyodor Kovalyov": "Фёдор Аркадьевич Ковалёв",
        "KOVALEV Fedor Arkadievich": "Фёдор Аркадьевич Ковалёв",
        "Jian Hua Guo": "Guo Jianhua",
        "Khourani Abd al Aziz": "Abdulaziz Khourani",
        "ORVANE MARINE SVCS LTD": "Orvane Marine Services Limited",
    }
    assert {query: register.show(query).entities[0].name for query in expected} == expected
    assert {row.name: row.match for row in register.screen(list(expected))} == expected


def test_typo_is_only_suggested_by_show(register):
    term = register.show("Radomir Tolbanic").term
    assert (term.found, [suggestion.name for suggestion in term.suggestions]) == (
        False,
        ["TOLVANIC, Radomir"],
    )


def test_surname_alone_is_weak_lead(register):
    row = next(row for row in register.screen(["Khourani"]) if row.type == "person")
    assert (row.match, row.score, row.reason) == ("Abdulaziz Khourani", 0.6, "only the surname is given")


def test_birth_date_column_raises_or_lowers_score(register, tmp_path):
    (list_path := tmp_path / "list.csv").write_text(
        "Full Name,DOB\nFyodor Kovalyov,03/02/1964\nFyodor Kovalyov,\nFyodor Kovalyov,12/31/1990\n"
    )
    agreeing, neutral, conflicting = register.screen(list_path, column="full name")
    assert agreeing.score > neutral.score > conflicting.score > 0
    assert agreeing.reason.endswith("both born 1964-03-02")
    assert conflicting.reason.endswith("but born 1964-03-02, not 1990-12-31")
    assert register.screen([ListEntry("Fyodor Kovalyov", "1964-03-02")])[0].score == agreeing.score


def test_line_with_several_names_screens_each(register, tmp_path):
    (list_path := tmp_path / "list.txt").write_text("Norvex Ltd; Guo, Jianhua\tAltamir\n")
    assert [row.match for row in register.screen(list_path)] == ["Norvex Ltd", "Guo Jianhua", "Altamir Ltd"]


@pytest.mark.parametrize("max_new_spellings", [0, 100])
def test_patched_name_index_equals_rebuilt_one(tmp_path, monkeypatch, max_new_spellings):
    monkeypatch.setattr(name_cache, "_MAX_NEW_SPELLINGS", max_new_spellings)
    (tmp_path / "rules.toml").write_text(RULES)
    queries = ["Radomir Tolbanic", "Ida Brandvolt", "Guo Jianhua", "Norvex", "Oskel Mining"]
    changed_register = REGISTER.replace("TOLVANIC, Radomir", "BRANDVOLD, Ida")
    with connectionlens.open(tmp_path / "graph") as lens:
        for content in REGISTER, changed_register, changed_register + "Li Wenjun,,Oskel Mining Ltd\n":
            (tmp_path / "register.csv").write_text(content)
            lens.load(tmp_path / "register.csv", rules=tmp_path / "rules.toml", jobs=1)
            patched_matches = lens.screen(queries)
        (cache_file,) = lens._db.cache_directory.glob("names-*")
        content, is_merged = cache_file.read_bytes(), max_new_spellings == 0
        assert (b"BRANDVOLD" in content, b"TOLVANIC" not in content) == (is_merged, is_merged)
        cache_file.unlink()
        assert patched_matches == lens.screen(queries)
        assert [match.name for match in patched_matches if not match.match] == ["Radomir Tolbanic"]


@pytest.mark.parametrize(("seconds_per_entity", "file_count"), [(1e-9, 1), (1e3, 0)])
def test_load_builds_name_index_only_if_that_adds_little(
    tmp_path, monkeypatch, seconds_per_entity, file_count
):
    monkeypatch.setattr(name_cache, "_SECONDS_PER_ENTITY", seconds_per_entity)
    monkeypatch.setattr(name_cache, "_MIN_PREPARED_SECONDS", 0)
    (tmp_path / "rules.toml").write_text(RULES)
    rows = "".join(f"Guo Jianhua,,Norvex Fund {number} Ltd\n" for number in range(1000))
    (tmp_path / "register.csv").write_text(REGISTER + rows)
    with connectionlens.open(tmp_path / "graph") as lens:
        lens.load(tmp_path / "register.csv", rules=tmp_path / "rules.toml", jobs=1)
        assert len(list(lens._db.cache_directory.glob("names-*"))) == file_count


def test_screen_follows_merge_and_undo(register):
    def list_matches():
        return [row.match for row in register.screen(["Norvex Ltd", "Halden Ltd"])]

    assert list_matches() == ["Norvex Ltd", "Halden Ltd"]
    register.review.merge("Norvex Ltd", "Halden Ltd")
    assert len(set(list_matches())) == 1
    register.review.undo()
    assert list_matches() == ["Norvex Ltd", "Halden Ltd"]


def test_long_list_in_worker_processes_equals_single_lookups(register, monkeypatch):
    queries = ["Radomir Tolbanic", "Fyodor Kovalyov", "1970-11-05", "Zoltan Quimby", "Halden"]
    monkeypatch.setattr(executor, "get_cpu_count", lambda: 2)
    monkeypatch.setattr(name_cache, "_BATCH_SIZE", 3)
    with monkeypatch.context() as patch:
        patch.setattr(name_lookup, "_MIN_QUERIES_PER_WORKER", 2)
        patch.setattr(screening, "_NAME_BATCH_SIZE", 2)
        rows = register.screen(queries)
    assert [replace(row, row=1) for row in rows] == [
        row for query in queries for row in register.screen([query])
    ]
    assert {row.name for row in rows if not row.match} == {"Zoltan Quimby"}


def test_query_without_suffix_skips_son_who_has_it_as_alias(lens, tmp_path):
    (path := tmp_path / "people.csv").write_text(
        "full_name,alias,birth_date\nAldo Tolvane,,1950-02-03\nAldo Tolvane Jr.,Aldo Tolvane,1981-04-05\n"
    )
    lens.load(path, jobs=1)
    term = lens.show("Aldo Tolvane").term
    assert [entity.name for entity in term.entities] == ["Aldo Tolvane"]
    assert [entity.name for entity in term.suggestions] == ["Aldo Tolvane Jr."]
