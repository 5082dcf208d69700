"""Linkage with matching dependencies, on synthetic rows."""

from itertools import permutations

import pytest

from connectionlens.model.errors import UsageError
from connectionlens.model.table import Table
from connectionlens.tables.linkage.linker import link_tables

AUTHORS = Table(
    "author.csv",
    {
        "name": ["J. Marchetti", "Julia Marchetti", "Jo Marchetti", "Tom Okoye", "T. Okoye"],
        "paper": ["p1", "p2", "p3", "p4", "p5"],
        "lab": ["Turin", "Milan", "Turin", "Lagos", "N/A"],
    },
)
PAPERS = Table(
    "paper.csv",
    {
        "id": ["p1", "p2", "p3", "p4", "p5"],
        "title": ["Sorting rivers", "Sorting Rivers.", "Bees at night", "Salt roads", "Salt roads, part one"],
        "book": ["b1", "b2", "b3", "b1", "b2"],
    },
)
BOOKS = Table("book.csv", {"id": ["b1", "b2", "b3"], "kind": ["annual"] * 3})

BY_TITLE = 'when = "paper.title = paper.title"'
BY_PAPER = """when = "author.name ~ author.name"
least = 0.4
through = "author.paper -> paper.id"
merge = ["name: longest", "lab: union"]"""
BY_PAPERS_OF_BOOK = 'when = "book.kind = book.kind"\nthrough = "book.id -> paper.book"'
BY_BOOK = 'when = "paper.title ~ paper.title"\nleast = 0.5\nthrough = "paper.book -> book.id"'


@pytest.fixture
def link_with_rules(tmp_path):
    def run_link(*rules, tables=(AUTHORS,), **options):
        path = tmp_path / "rules.toml"
        path.write_text("".join(f"[[match]]\n{rule}\n" for rule in rules))
        return link_tables(*tables, rules=path, others=[PAPERS, BOOKS], **options)

    return run_link


def test_through_rule_requires_matching_referenced_rows(link_with_rules):
    assert link_with_rules(BY_PAPER).clusters() == []
    assert link_with_rules(BY_PAPER, BY_TITLE).clusters() == [[0, 1]]


def test_fixpoint_is_independent_of_rule_order(link_with_rules):
    for rules in permutations([BY_TITLE, BY_PAPER, BY_PAPERS_OF_BOOK, BY_BOOK]):
        assert link_with_rules(*rules).clusters() == [[0, 1], [3, 4]]


def test_merge_functions_of_rules_are_applied(link_with_rules):
    merged = link_with_rules(BY_TITLE, BY_PAPER, BY_PAPERS_OF_BOOK, BY_BOOK).merged()
    assert merged.columns["name"] == ["Julia Marchetti", "Jo Marchetti", "Tom Okoye"]
    assert merged.columns["lab"] == ["Milan; Turin", "Turin", "Lagos"]


def test_labels_override_rule_blocks(link_with_rules):
    labels = Table("labels", {"left": ["1"], "right": ["2"], "label": ["no"]})
    assert link_with_rules(BY_TITLE, BY_PAPER, labels=labels).clusters() == []


def test_rule_across_two_tables_ignores_nulls(link_with_rules):
    other = Table("staff.csv", {"who": ["Ms Marchetti", "Al Berg"], "site": ["MILAN", "N/A"]})
    linkage = link_with_rules('when = "lab = site"', tables=(AUTHORS, other))
    assert [match[:3] for match in linkage] == [("2", "1", 1.0)]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ('when = "author.name"', "table.column ~ table.column"),
        ('when = "autor.name ~ autor.name"', "Did you mean 'author'"),
        ('when = "nme ~ name"', "Did you mean 'name'"),
        ('when = ["author.name ~ author.name", "paper.id = author.paper"]', "the same two tables"),
        ('when = "name ~ name"\nmerge = "name: longst"', "Did you mean 'longest'"),
        ('when = "name ~ name"\nmerge = "labo: union"', "Did you mean 'lab'"),
        ('when = "name ~ name"\nleast = 80', "at most 1"),
        ('when = "author.name ~ author.name"\nthrough = "paper.id -> author.paper"', "exactly one reference"),
        (BY_TITLE, "No .* rule compares author"),
    ],
)
def test_invalid_rule_raises_usage_error(link_with_rules, rule, message):
    with pytest.raises(UsageError, match=message):
        link_with_rules(rule)
