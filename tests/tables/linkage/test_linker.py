"""Record linkage on synthetic rows."""

import random
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from connectionlens.loaders import read_table
from connectionlens.model.errors import InputError, UsageError
from connectionlens.model.table import Table
from connectionlens.tables.linkage.linker import link_tables

PEOPLE = """id|name|born|town
a|Jean Dupont|1970-03-02|Lyon
b|DUPONT, Jean|02/03/1970|Lyon
c|Jeanne Dupont|1981-11-20|Lyon
d|Marie Vasseur|1955-01-09|Paris
e|Marie Vaseur|1955-01-09|N/A
f|Paul Martin|1960-05-05|Lille
g|Paul Martin|1988-12-17|Nice
h|Ana Lopez|N/A|N/A
i|Omar Diallo|N/A|N/A"""


def table_from_rows(column_names, rows, name="table"):
    return Table(name, {column_name: [row[n] for row in rows] for n, column_name in enumerate(column_names)})


def parse_table(text, name="table"):
    column_names, *rows = (line.split("|") for line in text.splitlines())
    return table_from_rows(column_names, rows, name)


def get_pairs(linkage):
    return {(match.left, match.right) for match in linkage}


def generate_word(rng):
    return "".join(rng.choice("bcdfglmnprstv") + rng.choice("aeiou") for _ in range(3))


def generate_colleagues(row_count, duplicate_count):
    """Generate people who share an employer, its town and its phone number. Some are duplicated with a typo."""
    rng = random.Random(0)
    employers = [
        (generate_word(rng), generate_word(rng), str(rng.randrange(10**9))) for _ in range(row_count // 4)
    ]
    rows = [
        (
            f"p{n}",
            generate_word(rng),
            generate_word(rng),
            str(rng.randrange(1930, 2000)),
            *rng.choice(employers),
        )
        for n in range(row_count)
    ]
    rows += [(f"q{n}", row[1], row[2][:-1] + "y", *row[3:]) for n, row in enumerate(rows[:duplicate_count])]
    return table_from_rows(("id", "first", "last", "born", "employer", "town", "phone"), rows)


def test_small_table_is_linked_with_defaults():
    assert get_pairs(link_tables(parse_table(PEOPLE))) == {("a", "b"), ("d", "e")}


@pytest.mark.parametrize("duplicate_count", [0, 60])
def test_colleagues_are_not_duplicates(duplicate_count):
    assert get_pairs(link_tables(generate_colleagues(600, duplicate_count))) == {
        (f"p{n}", f"q{n}") for n in range(duplicate_count)
    }


def test_result_is_independent_of_row_and_column_order():
    table = generate_colleagues(300, 40)
    reversed_table = Table(
        "turned", {column_name: cells[::-1] for column_name, cells in reversed(table.columns.items())}
    )
    original, reordered = (
        {(frozenset(match[:2]), match.probability) for match in link_tables(t)}
        for t in (table, reversed_table)
    )
    assert original == reordered


def test_swapped_columns_still_match():
    rows = list(generate_colleagues(300, 0).rows())
    first = rows[0]
    table = table_from_rows("iflbetp", [*rows, ("swapped", first[2], first[1], *first[3:])])
    (match,) = link_tables(table, id="i")
    assert match[:2] == ("p0", "swapped")
    assert "swapped" in match.reason


def test_columns_are_paired_by_content():
    left = parse_table("first|last|mail\nAnn|Lee|ann@x.org\nBob|Ray|bob@y.org\nCy|Holt|cy@z.org")
    right = parse_table("courriel|nom\ndi@x.org|Di Fox\nann@x.org|Ann Lee\n|Bob Ray")
    linkage = link_tables(left, right)
    assert set(linkage.input.comparisons) == {"first+last=nom", "mail=courriel"}
    assert get_pairs(linkage) == {("1", "2"), ("2", "3")}


def test_many_to_one_matches_are_found():
    rng = random.Random(0)
    names = sorted({generate_word(rng) + generate_word(rng) for _ in range(100)})
    payments = rng.choices(names, [1 / rank for rank in range(1, 101)], k=1000)
    match = get_pairs(link_tables(Table("firms", {"name": names}), Table("paid", {"name": payments})))
    assert match == {(str(names.index(name) + 1), str(n)) for n, name in enumerate(payments, 1)}


def test_model_numbers_distinguish_products():
    left = parse_table(
        "title\nnorvo wireless speaker system black nv-410x\nnorvo wireless speaker system black nv-520z\n"
        "kelda steam iron with travel pouch kd77\nbrum cordless hedge trimmer two batteries br9000"
    )
    right = parse_table(
        "title\nnorvo nv520z speaker system wireless\nkelda kd77 travel steam iron\n"
        "norvo nv410x speaker system wireless\ntalis oak dining table six seats"
    )
    assert get_pairs(link_tables(left, right)) == {("1", "3"), ("2", "1"), ("3", "2")}


def test_explain_gives_evidence_per_column():
    linkage = link_tables(parse_table(PEOPLE))
    match = list(linkage)[1]
    assert match.reason == "equal: born; similar: name"
    evidence = {column.column: column for column in linkage.explain([match])[0]}
    assert (evidence["town"].right, evidence["town"].agreement, evidence["town"].weight) == (
        "N/A",
        "missing",
        0,
    )
    assert evidence["born"].weight > 0


def test_errors_reports_both_error_rates():
    linkage = link_tables(parse_table(PEOPLE))
    errors = linkage.errors(parse_table("left|right\nb|a\nf|g"))
    assert (errors.missed_rate, errors.false_rate, errors.f1) == (0.5, 1 / 34, 0.5)
    errors = linkage.errors(parse_table("left|right|label\na|b|1\na|c|0"))
    assert (errors.missed, errors.false) == (0, 0)


def test_truth_file_without_header_is_accepted():
    assert link_tables(parse_table(PEOPLE)).errors(parse_table("a|b\nd|e")).f1 == 1


def test_keys_are_profiled():
    profiles = {profile.column: profile for profile in link_tables(generate_colleagues(300, 100)).keys()}  # noqa: SIM118
    assert profiles["first"].role == "approximate key"
    assert profiles["born"].role == "differentiating key"
    assert profiles["last"].accuracy == 0


def test_labels_override_scores():
    labels = parse_table("left|right|label\na|b|no\ng|f|yes\nd|e|")
    assert get_pairs(link_tables(parse_table(PEOPLE), labels=labels)) == {("d", "e"), ("f", "g")}


@pytest.mark.parametrize("model", ["forest", "tree", "svm", "rules"])
def test_classifier_follows_labels(model):
    """The labels state that a typo in the surname indicates a different person."""
    table = generate_colleagues(300, 100)
    rows = [*table.rows(), *((f"r{n}", *row[1:]) for n, row in enumerate(list(table.rows())[100:200], 100))]
    labels = [(f"p{n}", f"q{n}", "no") for n in range(80)] + [
        (f"p{n}", f"r{n}", "yes") for n in range(100, 180)
    ]
    match = get_pairs(
        link_tables(table_from_rows(table.columns, rows), labels=table_from_rows("xyz", labels), model=model)
    )
    assert match == {(f"p{n}", f"r{n}") for n in range(100, 200)}


def test_questions_are_uncertain_unlabeled_and_disjoint():
    questions = link_tables(parse_table(PEOPLE)).questions(3)
    assert len({row for question in questions for row in question[:2]}) == 6
    assert questions[0][:2] in {("f", "g"), ("a", "c"), ("b", "c")}
    next_questions = link_tables(
        parse_table(PEOPLE), labels=table_from_rows("xyz", [(*questions[0][:2], "no")])
    ).questions(9)
    assert questions[0][:2] not in get_pairs(next_questions)


def test_merging_keeps_every_row_and_prefers_real_values():
    merged = link_tables(parse_table(PEOPLE)).merged()
    assert merged.columns["rows"] == ["a; b", "c", "d; e", "f", "g", "h", "i"]
    assert list(merged.rows())[2] == ("d; e", "Marie Vasseur", "1955-01-09", "Paris")
    assert merged.columns["town"][-1] == "N/A"


def test_merging_two_tables_keeps_the_columns_of_both():
    left, right = (
        parse_table("name|seat\nAnn Lee|North\nBob Ray|South"),
        parse_table("Name|fee\nAnn Lee|75\nDi Fox|30"),
    )
    assert list(link_tables(left, right).merged().rows()) == [
        ("1", "1", "Ann Lee", "North", "75"),
        ("2", "", "Bob Ray", "South", ""),
        ("", "2", "Di Fox", "", "30"),
    ]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"id": "idd"}, UsageError, "Did you mean 'id'"),
        ({"id": "town"}, UsageError, "'Lyon' occurs in 3 rows"),
        ({"on": ["nam"]}, UsageError, "Did you mean 'name'"),
        ({"on": ["id"]}, UsageError, "is the id column"),
        ({"threshold": 50}, UsageError, "at most 1"),
        ({"labels": parse_table("l|r|label\na|z|1")}, InputError, "row 'z'"),
        ({"labels": parse_table("l|r|label\na|b|perhaps")}, InputError, "'perhaps'"),
        ({"labels": parse_table("l|r|answer\na|b|no\na|c|nope")}, InputError, "'nope'"),
        ({"labels": parse_table("l|r|label\na|b|1\nb|a|0")}, InputError, "both yes and no"),
        ({"labels": parse_table("l|r|label\na|b|")}, InputError, "labels no pair"),
    ],
)
def test_invalid_options_raise_errors(options, error, message):
    with pytest.raises(error, match=message):
        link_tables(parse_table(PEOPLE), **options)


ROWS = st.lists(
    st.tuples(*[st.sampled_from(["", "-", "Ann", "Anne Lee", "7", "2.5", "王伟", "a b c d e f"])] * 2),
    max_size=6,
)


@settings(max_examples=100)
@given(ROWS, st.none() | ROWS)
def test_matches_are_all_pairs_of_each_cluster(left, right):
    try:
        linkage = link_tables(
            table_from_rows("xy", left), None if right is None else table_from_rows("xy", right)
        )
    except UsageError as error:
        assert "no column" in str(error)
        return
    offset = 0 if right is None else len(left)
    assert get_pairs(linkage) == {
        (str(a + 1), str(b + 1 - offset))
        for rows in linkage.clusters()
        for a, b in combinations(rows, 2)
        if right is None or a < offset <= b
    }
    assert all(0.5 <= match.probability <= 1 for match in linkage)
    assert len(linkage.merged()) == len(left + (right or [])) - sum(len(r) - 1 for r in linkage.clusters())


@pytest.mark.parametrize(("name", "min_f1"), [("dblp_acm", 0.987), ("abt_buy", 0.9), ("amazon_google", 0.7)])
def test_public_dataset_meets_f1_floor(data, name, min_f1):
    left, right, truth = (
        read_table(data / "linkage" / name / f"{n}.csv") for n in ("tableA", "tableB", "matches")
    )
    assert link_tables(left, right).errors(truth).f1 >= min_f1


@pytest.mark.parametrize(
    "born", ["14/03/1961", "3/14/1961", "14 Mar 1961", "March 14th, 1961", "14 mars 1961"]
)
def test_date_formats_compare_equal(born):
    (match,) = link_tables(parse_table(f"name|born\nAnn Lee|1961-03-14\nAnn Lee|{born}\nBob Ray|25/12/1970"))
    assert match.reason in ("equal: born, name", "equal: name, born")


def test_coincidentally_overlapping_columns_are_not_paired():
    rng = random.Random(0)
    first_names = [generate_word(rng) for _ in range(60)]
    people = [(rng.choice(first_names), generate_word(rng) + generate_word(rng)) for _ in range(300)]

    def generate_number():
        return str(rng.randrange(100))

    def generate_date():
        return f"{rng.randrange(2015, 2020)}-{rng.randrange(1, 13):02}-{rng.randrange(1, 29):02}"

    members = table_from_rows(
        ("name", "surname", "first", "posts", "likes", "joined", "seen"),
        [
            (f"{a} {b}", b, a, generate_number(), str(rng.randrange(400)), generate_date(), generate_date())
            for a, b in people[:60]
        ],
    )
    filings = table_from_rows(
        ("first", "name", "sorted as", "district", "filed"),
        [(a, b, f"{b} {a}", generate_number(), generate_date()) for a, b in people[30:]],
    )
    linkage = link_tables(members, filings)
    assert set(linkage.input.comparisons) == {"surname=name", "first"}
    assert get_pairs(linkage) == {(str(31 + n), str(1 + n)) for n in range(30)}
