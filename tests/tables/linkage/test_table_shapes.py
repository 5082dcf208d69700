"""Linkage must keep the obvious matches whatever the shape of the table. All names are synthetic."""

import random

import pytest

from benchmarks.linkage_datasets import add_typo, generate_ofac_duplicates, load_ofac_aliases
from connectionlens.loaders import read_table
from connectionlens.model.table import Table
from connectionlens.tables.linkage.linker import link_tables


def generate_word(rng, syllable_count=3):
    return "".join(rng.choice("bcdfghklmnprstvz") + rng.choice("aeiou") for _ in range(syllable_count))


def generate_names(rng, count):
    given_names = [generate_word(rng, 2).title() for _ in range(40)]
    return [f"{rng.choice(given_names)} {generate_word(rng, 4).title()}" for _ in range(count)]


def generate_texts(rng, count, word_count):
    vocabulary = [generate_word(rng) for _ in range(1500)]
    return [" ".join(rng.choices(vocabulary, k=word_count)) for _ in range(count)]


def get_pairs(linkage):
    return {(int(match.left), int(match.right)) for match in linkage}


def build_name_lists(rng, row_count, match_count):
    """The first `match_count` rows match, with one typo."""
    names = generate_names(rng, 2 * row_count)
    right_names = [add_typo(name, rng) for name in names[:match_count]] + names[row_count + match_count :]
    return Table("left", {"name": names[:row_count]}), Table("right", {"name": right_names})


@pytest.mark.parametrize(("row_count", "match_count"), [(50, 50), (500, 500), (500, 20), (500, 0)])
def test_name_lists_with_typos_are_linked_at_any_overlap(row_count, match_count):
    linkage = link_tables(*build_name_lists(random.Random(0), row_count, match_count))
    assert get_pairs(linkage) >= {(row, row) for row in range(1, match_count + 1)}
    # Two random names can sound alike.
    assert len(linkage) <= match_count + 1
    assert linkage.expected_matches == pytest.approx(match_count, abs=3)
    assert linkage.notes == []


def test_questions_include_unequal_names():
    left = Table("left", {"name": [*generate_names(random.Random(0), 300), "Ilse Vandermolen"]})
    right = Table("right", {"name": [*left.columns["name"][:150], "I. Vandermeulen"]})
    (question,) = link_tables(left, right).questions(1)
    assert (question.left, question.right) == ("301", "151")


@pytest.mark.parametrize(("entity_type", "min_f1"), [("people", 0.91), ("organizations", 0.73)])
def test_ofac_aliases_meet_f1_floor(data, entity_type, min_f1):
    tables, true_pairs = load_ofac_aliases(entity_type)
    assert link_tables(*tables).errors(Table.from_rows("truth", "ab", true_pairs)).f1 >= min_f1


def test_ofac_duplicates_are_found_despite_remarks(data):
    tables, true_pairs = generate_ofac_duplicates()
    errors = link_tables(*tables).errors(Table.from_rows("truth", "ab", true_pairs))
    assert errors.recall >= 0.96
    assert errors.precision >= 0.85


@pytest.mark.parametrize("is_deduplication", [False, True])
@pytest.mark.parametrize("column_type", ["phrase", "text", "long text", "number", "category"])
def test_irrelevant_column_and_row_order_keep_obvious_matches(column_type, is_deduplication):
    rng = random.Random(column_type)
    names = generate_names(rng, 300)
    rows = [(name, str(rng.randrange(1930, 2000)), generate_word(rng)) for name in names]
    copies = [(add_typo(name, rng), year, town) for name, year, town in rows[:30]]
    extras = {
        "phrase": generate_texts(rng, 330, 5),
        "text": generate_texts(rng, 330, 8),
        "long text": generate_texts(rng, 330, 40),
        "number": [str(rng.randrange(10**6)) for _ in range(330)],
        "category": rng.choices(["north", "south", "east"], k=330),
    }[column_type]
    rows = [
        (str(number), *row, extra)
        for number, (row, extra) in enumerate(zip(rows + copies, extras, strict=True))
    ]
    parts = [rows] if is_deduplication else [rows[:300], rows[300:]]
    column_names = ("id", "name", "born", "town", "extra")
    tables = [Table.from_rows("t", column_names, rng.sample(part, len(part))) for part in parts]
    pairs = {tuple(sorted(pair)) for pair in get_pairs(link_tables(*tables))}
    assert pairs == {(number, 300 + number) for number in range(30)}


@pytest.mark.parametrize("row_count", [20, 200, 4000])
def test_growing_the_table_keeps_obvious_matches(row_count):
    rng = random.Random(0)
    names = generate_names(rng, row_count)
    table = Table("t", {"name": [add_typo(name, rng) for name in names[:5]] + names})
    assert get_pairs(link_tables(table)) >= {(row, row + 5) for row in range(1, 6)}


def test_unrelated_text_does_not_hide_matching_titles():
    rng = random.Random(0)
    titles = generate_texts(rng, 200, 7)
    left = Table("left", {"title": titles, "notes": generate_texts(rng, 200, 14)})
    right = Table(
        "right",
        {"title": [title.rsplit(" ", 1)[0] for title in titles], "notes": generate_texts(rng, 200, 14)},
    )
    assert get_pairs(link_tables(left, right)) == {(row, row) for row in range(1, 201)}


def test_volumes_of_a_series_are_not_duplicates():
    rng = random.Random(0)
    suffixes = [("[Disc 1]", "[Disc 2]"), ("Vol. I", "Vol. II"), ("II", "III"), ("Live", "Remastered")] * 10
    rows = [
        (f"{name} {suffix}", f"artist{index}")
        for index, (name, pair) in enumerate(zip(generate_names(rng, 40), suffixes, strict=True))
        for suffix in pair
    ]
    rows += [(name, f"artist{rng.randrange(200)}") for name in generate_names(rng, 250)]
    assert len(link_tables(Table.from_rows("albums", ("title", "artist"), rows))) == 0


def test_different_people_who_share_an_account_are_not_duplicates():
    rng = random.Random(0)
    given_names = ["Anne", "Paul", "Marie", "David", "Sarah", "Peter", "Laura", "Thomas", "Julie", "Mark"]
    accounts = [
        (f"https://{generate_word(rng)}.example", *map(str, rng.sample(range(10**9), 3))) for _ in range(300)
    ]
    rows = [
        (f"{given_names[index % 7 + index // 300]} {generate_word(rng, 4)}", *account)
        for index, account in enumerate(accounts + accounts[:40])
    ]
    assert len(link_tables(Table.from_rows("people", ("name", "url", "phone", "fax", "account"), rows))) == 0


@pytest.mark.parametrize("is_deduplication", [False, True])
def test_citations_match_when_year_is_missing_or_differs(is_deduplication):
    rng = random.Random(0)
    originals = [
        (title, authors, str(rng.randrange(1990, 2010)))
        for title, authors in zip(generate_texts(rng, 150, 8), generate_names(rng, 450)[::3], strict=True)
    ]
    originals = [(title, f"{authors}, {authors[::-1]}", year) for title, authors, year in originals]
    copies = [
        (title, authors, [year, year, year, "", str(int(year) + 1)][index % 5])
        for index, (title, authors, year) in enumerate(originals)
    ]
    parts = [originals + copies] if is_deduplication else [originals, copies]
    linkage = link_tables(*(Table.from_rows("t", ("title", "authors", "year"), part) for part in parts))
    assert get_pairs(linkage) == {(row, row + 150 * is_deduplication) for row in range(1, 151)}


def test_fit_on_categories_only_is_reported_as_degenerate():
    rng = random.Random(0)
    table = Table(
        "t", {"color": rng.choices(["red", "blue"], k=200), "size": rng.choices(["small", "large"], k=200)}
    )
    assert "every compared column is a category" in link_tables(table).notes[0]


def test_tables_without_duplicates_have_almost_no_pairs(data):
    tables = [read_table(path) for path in sorted((data / "databases" / "northwind").glob("*.csv"))]
    tables = [table for table in tables if len(table) > 10]
    assert 2 * sum(len(link_tables(table)) for table in tables) <= 0.001 * sum(map(len, tables))
