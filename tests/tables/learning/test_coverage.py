"""Subsumption-based coverage, compared with explicit enumeration of all repairs."""

import random
from collections import Counter
from itertools import combinations, product

from hypothesis import given, settings
from hypothesis import strategies as st

from connectionlens.rules.matching_dependencies import MatchingDependency
from connectionlens.tables.learning import Learner, Theory, apply_rules
from connectionlens.tables.learning.clauses import Atom, Cell, Clause, ConstantLiteral, EqualityLiteral
from connectionlens.tables.similarity_join import find_similar_pairs
from tests.tables.factories import build_table

HEADINGS = {"films": ["film", "title", "genre"], "awards": ["title", "prize", "genre"]}
MATCH = MatchingDependency.parse("films.title ~ awards.title", min_similarity=0.2)
TITLES = ["Night Train", "Night Train Returns", "Night Train Forever", "Opal"]
FILMS, GENRES, PRIZES = ["alpha", "beta"], ["drama", "comedy", ""], ["gold", "silver"]
FDS = {
    "films: film -> title": ("films", 0, 1),
    "films: title -> genre": ("films", 1, 2),
    "awards: title -> prize": ("awards", 0, 1),
}

FILM = Atom("films", "film", Cell(0, "film"))
AWARD = Atom("awards", "title", Cell(1, "title"), 0)
SHAPES = [
    (FILM, FILM),
    (FILM, AWARD),
    (FILM, AWARD, AWARD),
    (FILM, AWARD, Atom("films", "title", Cell(2, "title"), 0)),
    (FILM, Atom("films", "genre", Cell(1, "genre")), AWARD, Atom("awards", "title", Cell(2, "title"), 0)),
    (FILM, AWARD, Atom("awards", "title", Cell(2, "title"))),
]


def generate_clause(rng):
    atoms = rng.choice(SHAPES)
    cells = [Cell(row, column) for row, atom in enumerate(atoms, 1) for column in HEADINGS[atom.table]]
    values = {"film": FILMS, "title": TITLES, "genre": GENRES[:2], "prize": PRIZES}
    literals = [ConstantLiteral(cell, value) for cell in cells for value in values[cell.column]]
    literals += [
        EqualityLiteral(left_cell, right_cell)
        for left_cell, right_cell in combinations(cells, 2)
        if left_cell.column == right_cell.column
    ]
    # Two literals on one column are the most likely to require conflicting repairs.
    column = rng.choice(cells).column
    if rng.random() < 0.7:
        literals = [literal for literal in literals if literal.cell.column == column]
    return Clause(atoms, tuple(rng.sample(literals, rng.randint(1, 2))))


def enumerate_value_repairs(tables, dependencies):
    """Yield every assignment of a modal value to each row group."""
    groups = []
    for name, left, right in map(FDS.get, dependencies):
        for key in {row[left] for row in tables[name]}:
            rows = [index for index, row in enumerate(tables[name]) if row[left] == key]
            counts = Counter(tables[name][index][right] for index in rows if tables[name][index][right])
            if counts:
                groups.append([(name, rows, right, v) for v in counts if counts[v] == max(counts.values())])
    for choices in product(*groups):
        repaired = {name: [list(row) for row in rows] for name, rows in tables.items()}
        for name, rows, right, value in choices:
            for index in rows:
                repaired[name][index][right] = value
        yield repaired


def enumerate_matchings(pairs):
    """Yield every one-to-one matching over `pairs`."""
    for size in range(len(TITLES) + 1):
        for chosen in combinations(pairs, size):
            if len({left for left, _ in chosen}) == len({right for _, right in chosen}) == size:
                yield set(chosen)


def is_covered(clause, film, tables, unified):
    def is_satisfied(rows):
        def get_value(cell):
            return rows[cell.row][cell.column]

        for row, atom in enumerate(clause.atoms, 1):
            values = get_value(atom.source), rows[row][atom.column]
            pair = values if atom.table == "awards" else values[::-1]
            if not (values[0] == values[1] != "" if atom.match is None else pair in unified):
                return False
        return all(
            get_value(literal.cell)
            == (literal.value if isinstance(literal, ConstantLiteral) else get_value(literal.other))
            != ""
            for literal in clause.literals
        )

    rows = [
        [dict(zip(HEADINGS[atom.table], row, strict=True)) for row in tables[atom.table]]
        for atom in clause.atoms
    ]
    return any(map(is_satisfied, product([{"film": film}], *rows)))


@settings(max_examples=100)
@given(st.integers(0, 10**9))
def test_coverage_equals_coverage_in_some_repair(seed):
    rng = random.Random(seed)
    films, awards = (
        [tuple(map(rng.choice, columns)) for _ in range(3)]
        for columns in ((FILMS, TITLES, GENRES), (TITLES, PRIZES, GENRES))
    )
    dependencies = rng.sample(list(FDS), rng.randint(0, 3))
    tables = {"films": films, "awards": awards}
    repairs = list(enumerate_value_repairs(tables, dependencies))
    left = sorted({row[1] for repair in repairs for row in repair["films"]})
    right = sorted({row[0] for row in awards})
    similar = [(left[a], right[b]) for a, b, _ in find_similar_pairs(left, right, 5, MATCH.min_similarity)]
    worlds = list(product(repairs, enumerate_matchings(similar)))
    input_tables = [build_table(name, ",".join(HEADINGS[name]), *rows) for name, rows in tables.items()]
    learner = Learner(input_tables, fd=dependencies, match=[MATCH])
    for clause in (generate_clause(rng) for _ in range(12)):
        matches = learner.apply(
            Theory(("film",), (), (clause,), (), (), 5, {}), build_table("e", "film", *FILMS)
        )
        assert [example_match.fits for example_match in matches] == [
            any(is_covered(clause, film, *world) for world in worlds) for film in FILMS
        ]


def test_value_is_unified_with_at_most_one_value():
    films = build_table("films", "film,title,genre", "alpha,Night Train,drama")
    awards = build_table(
        "awards", "title,prize,genre", "Night Train Returns,gold,", "Night Train Forever,silver,"
    )
    gold, silver = ConstantLiteral(Cell(2, "prize"), "gold"), ConstantLiteral(Cell(3, "prize"), "silver")

    def is_example_covered(*literals):
        theory = Theory(("film",), (), (Clause((FILM, AWARD, AWARD), literals),), (), (MATCH,), 5, {})
        return apply_rules([films, awards], theory, build_table("e", "film", "alpha"))[0].fits

    assert (is_example_covered(gold), is_example_covered(silver), is_example_covered(gold, silver)) == (
        True,
        True,
        False,
    )
