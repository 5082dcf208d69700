import copy
import random
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectionlens.model.errors import UsageError
from connectionlens.model.table import Table
from connectionlens.tables.preparation.advice import advise_preparation
from connectionlens.tables.preparation.pipeline import Pipeline, Step
from connectionlens.tables.preparation.pipeline_runner import prepare_table
from connectionlens.tables.preparation.technique_catalog import load_technique_catalog

INLIERS = ["10", "11", "12", "13", "14", "15"]


def apply_steps(cells, *steps, **options):
    return prepare_table(Table("t", {"x": cells}), Pipeline(steps), **options).table.columns["x"]


@pytest.mark.parametrize(
    ("step", "cells", "expected"),
    [
        (Step("impute", "x", "mean"), ["1,5 €", " 2 €", "N/A"], ["1,5 €", " 2 €", "1,75 €"]),
        (
            Step("impute", "x", "mean"),
            ["12.0 oz", "16.0 oz.", "17 ounces", ""],
            ["12.0 oz", "16.0 oz.", "17 ounces", "15 oz"],
        ),
        (Step("impute", "x", "mode"), ["007", "007", "008", ""], ["007", "007", "008", "007"]),
        (Step("impute", "x", "mode"), [" red", " red", " ?"], [" red"] * 3),
        (Step("impute", "x", "constant", ("other",)), ["a", ""], ["a", "other"]),
        (Step("impute", "x", "previous"), ["", "Ada", ""], ["", "Ada", "Ada"]),
        (Step("impute", "x", "mean"), [*INLIERS, "ten", ""], [*INLIERS, "ten", "12"]),
        (Step("impute", "x", "forest"), ["", "N/A"], ["", "N/A"]),
        (Step("blank-nulls"), ["1", "N/A", "2"], ["1", "", "2"]),
        (Step("confirm-nulls", "x", values=("13",)), ["12", " 13"], ["12", ""]),
        (Step("blank-misfits"), [*INLIERS, "ten"], [*INLIERS, ""]),
        (Step("unify-spellings"), ["Orléans", "Orléans", "ORLEANS"], ["Orléans"] * 3),
        (Step("plain-numbers"), ["1.234,5 €", "2,125", "7"], ["1234.5", "2.125", "7"]),
        (Step("limit-outliers", "x", "clip"), [*INLIERS, "500"], [*INLIERS, "15"]),
        (Step("limit-outliers", "x", "blank"), [*INLIERS, "500"], [*INLIERS, ""]),
        (Step("limit-outliers", "x", "drop"), [*INLIERS, "500"], INLIERS),
        (Step("scale", "x", "range"), ["10", "15", "", "30"], ["0", "0.25", "", "1"]),
        (Step("scale", "x", "standard"), ["10", "30"], ["-1", "1"]),
        (Step("drop-duplicates"), ["5", "6", "5"], ["5", "6"]),
        (Step("drop-incomplete-rows"), ["5", "N/A", "", "6"], ["5", "6"]),
    ],
)
def test_action_produces_expected_cells(step, cells, expected):
    assert apply_steps(cells, step) == expected


def test_column_type_is_preserved_across_steps():
    cells = [*"0101010101", "90", ""]
    steps = Step("limit-outliers", "x", "blank"), Step("impute", "x", "mean")
    assert apply_steps(cells, *steps)[-2:] == ["0", "0"]
    steps = Step("confirm-nulls", "x", values=("refused",)), Step("impute", "x", "mean")
    assert apply_steps(["1,5", "refused", "2,5"], *steps) == ["1,5", "2", "2,5"]


def test_drop_near_duplicates_removes_matched_rows():
    syllables = ["ba", "ko", "mir", "del", "su", "van", "tor", "li"]
    rng = random.Random(0)
    words = [["".join(rng.choices(syllables, k=4)).title() for _ in range(4)] for _ in range(100)]
    rows = [[f"{a} {b}", f"{rng.randint(1, 99)} rue {change}", d] for a, b, change, d in words]
    rows += [[name[:-1], street, town] for name, street, town in rows[:10]]
    columns = map(list, zip(*rows, strict=True))
    table = Table("t", dict(zip(["name", "street", "town"], columns, strict=True)))
    result = prepare_table(table, Pipeline((Step("drop-near-duplicates"),)))
    assert [(change.row, change.reason) for change in result.changes] == [
        (100 + n, f"resembles row {n}") for n in range(1, 11)
    ]


def test_ambiguous_number_requires_decimal_option():
    cells, mean = ["1,200", "300", ""], Step("impute", "x", "mean")
    with pytest.raises(UsageError, match=r"'1,200'.*--decimal"):
        apply_steps(cells, mean)
    assert apply_steps(cells, mean, decimal=".")[-1] == "750"
    assert apply_steps(cells, mean, decimal=",")[-1] == "150,6"


def test_target_is_not_used_for_imputation(people):
    pipeline = Pipeline((Step("impute", method="regression"),), target="class")
    reversed_target = Table("t", people.columns | {"class": people.columns["class"][::-1]})
    first, second = (prepare_table(table, pipeline).table.columns for table in (people, reversed_target))
    assert first["weight"] == second["weight"]
    assert first["class"] == people.columns["class"]


def test_decisions_are_recorded_relative_to_advice(people, tmp_path):
    advised = advise_preparation(people, goal="classification", target="class").pipeline
    steps = {(step.action, step.column): step for step in advised.steps}
    steps["impute", "weight"] = replace(steps["impute", "weight"], method="median")
    steps["impute", "town"] = replace(steps["impute", "town"], accept=False)
    del steps["blank-nulls", "weight"]
    path = tmp_path / "steps.toml"
    path.write_text(replace(advised, steps=(*steps.values(), Step("drop-column", "id"))).to_toml(), "utf-8")
    assert {
        (change.action, change.column): change.choice for change in prepare_table(people, path).choices
    } == {
        ("blank-nulls", "weight"): "rejected",
        ("plain-numbers", "weight"): "skipped",
        ("drop-incomplete-rows", "class"): "accepted",
        ("impute", ""): "skipped",
        ("impute", "weight"): "changed",
        ("impute", "town"): "rejected",
        ("drop-column", "id"): "added",
    }


@given(st.text(min_size=1))
def test_pipeline_file_round_trips_any_column_name(tmp_path_factory, text):
    step = Step("confirm-nulls", text, values=(text,), reason=text)
    pipeline = Pipeline((step,), "regression", text, ",", (("impute", text, "mean"),))
    path = tmp_path_factory.getbasetemp() / "any.toml"
    path.write_text(pipeline.to_toml(), "utf-8")
    assert Pipeline.read(path) == pipeline


STEPS = [
    Step(action, method=method)
    for action, technique in load_technique_catalog().techniques.items()
    for method in technique.methods or [""]
    if action not in ("confirm-nulls", "drop-column", "drop-near-duplicates")
]
ROWS = st.tuples(
    st.sampled_from(["1", " 2", "2,5", "900", "", "N/A"]),
    st.sampled_from(["red", "RED", "blue", ""]),
    st.sampled_from(["007", "010"]),
)


@given(st.lists(ROWS, min_size=1, max_size=12), st.lists(st.sampled_from(STEPS), max_size=4))
def test_change_log_replays_to_output_table(rows, steps):
    table = Table("t", dict(zip("abc", map(list, zip(*rows, strict=True)), strict=True)))
    original = copy.deepcopy(table)
    result = prepare_table(table, Pipeline(tuple(steps)))
    replayed = {number: dict(zip("abc", row, strict=True)) for number, row in enumerate(rows, 1)}
    for change in result.changes:
        if change.column is None:
            del replayed[change.row]
        else:
            assert replayed[change.row][change.column] == change.old
            replayed[change.row][change.column] = change.new
    assert [tuple(row.values()) for row in replayed.values()] == list(result.table.rows())
    assert table == original


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ('action = "imput"', "Did you mean 'impute'"),
        ('action = "impute"\nmethod = "meen"', "Did you mean 'mean'"),
        ('action = "impute"\nmetod = "mean"', "Did you mean 'method'"),
        ('action = "impute"', "needs a method"),
        ('action = "blank-nulls"\ncolumn = "wieght"', "Did you mean 'weight'"),
        ('action = "blank-nulls"\naccept = "no"', "true or false"),
        ('action = "impute"\ncolumn = "town"\nmethod = "mean"', "of type category"),
        ('action = "drop-column"\ncolumn = "id"', "an earlier step removed"),
    ],
)
def test_malformed_step_error_includes_location(people, tmp_path, step, message):
    path = tmp_path / "steps.toml"
    path.write_text(f'[[step]]\naction = "drop-column"\ncolumn = "id"\n[[step]]\n{step}')
    with pytest.raises(UsageError, match=rf"steps.toml, \[\[step\]\] 2: .*{message}"):
        prepare_table(people, path)


@pytest.mark.parametrize(
    "method", ["mean", "median", "random", "neighbours", "regression", "matching", "forest"]
)
def test_imputed_counts_are_integers_and_respect_orderings(method):
    rng = random.Random(0)
    exams = [rng.randrange(5, 200) for _ in range(200)]
    columns = {"exams": list(map(str, exams)), "passes": [str(rng.randint(1, count)) for count in exams]}
    columns["passes"][::4], columns["exams"][::6] = [""] * 50, [""] * 34
    table = prepare_table(Table("t", columns), Pipeline((Step("impute", method=method),))).table
    assert all(int(pass_count) <= int(exam_count) for exam_count, pass_count in table.rows())
