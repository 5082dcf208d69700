import pytest

from connectionlens.model.errors import UsageError
from connectionlens.model.table import Table
from connectionlens.tables.preparation.actions import COLUMN_ACTIONS, ROW_ACTIONS
from connectionlens.tables.preparation.advice import advise_preparation
from connectionlens.tables.preparation.imputation import IMPUTERS
from connectionlens.tables.preparation.technique_catalog import load_technique_catalog

LEARNING = {"neighbours", "regression", "matching", "forest"}


def get_actions(table, **options):
    return {(action.action, action.column): action for action in advise_preparation(table, **options).actions}


def test_catalog_references_are_valid():
    catalog = load_technique_catalog()
    assert catalog.techniques.keys() == COLUMN_ACTIONS.keys() | ROW_ACTIONS.keys()
    assert set(catalog.techniques["impute"].methods) == IMPUTERS.keys()
    for technique in catalog.techniques.values():
        assert technique.improves in catalog.dimensions
        assert set(technique.benefits) <= catalog.analyses.keys()
        assert set(technique.methods) <= catalog.methods.keys()


def test_predictors_are_imputed_and_target_is_not(people):
    actions = get_actions(people, goal="classification", target="class")
    assert actions["impute", "weight"].method in LEARNING
    assert actions["impute", ""].method in LEARNING
    assert actions["impute", "town"].method not in ("mean", "median")
    assert actions["drop-incomplete-rows", "class"].accept
    assert ("impute", "class") not in actions
    assert "'N/A'" in actions["blank-nulls", "weight"].reason


def test_destructive_actions_are_not_accepted_by_default(people):
    people.columns["height"][::6] = ["0"] * 20
    people.columns["weight"][1] = "812,5"
    actions = get_actions(people, goal="clustering")
    assert not actions["confirm-nulls", "height"].accept
    assert not actions["limit-outliers", "weight"].accept
    assert ("impute", "height") not in actions
    actions = get_actions(people, goal="clustering", confirmed={"height": ["0"]})
    assert actions["confirm-nulls", "height"].accept
    assert actions["impute", "height"].accept


def test_advice_depends_on_goal(people):
    people.columns["weight"][1] = "812,5"
    actions = get_actions(people, goal="statistics")
    assert not actions["impute", "weight"].accept
    assert ("limit-outliers", "weight") not in actions


def test_duplicates_are_dropped_by_default_only_with_identifier(people):
    duplicated = {name: [*cells, cells[1]] for name, cells in people.columns.items()}
    assert get_actions(Table("t", duplicated), goal="statistics")["drop-duplicates", ""].accept
    del duplicated["id"]
    assert not get_actions(Table("t", duplicated), goal="statistics")["drop-duplicates", ""].accept


@pytest.mark.parametrize(
    ("goal", "target"), [("classification", "class"), ("regression", "height"), ("clustering", None)]
)
def test_check_ranks_candidates_by_cross_validation(people, goal, target):
    action = get_actions(people, goal=goal, target=target, check=True)["impute", "weight"]
    scores = [candidate.score for candidate in action.candidates]
    assert len(scores) == 3
    assert scores == sorted(scores, reverse=True)
    assert scores[0] > 0.5
    assert action.method == action.candidates[0].method


@pytest.mark.parametrize(
    ("goal", "target", "message"),
    [
        ("clasification", "class", "Did you mean 'classification'"),
        ("classification", "clas", "--target.*Did you mean 'class'"),
        ("regression", None, "requires a target column"),
        ("regression", "town", "is not numeric"),
        ("classification", "id", "limited to 100"),
    ],
)
def test_invalid_goal_or_target_raises_usage_error(people, goal, target, message):
    with pytest.raises(UsageError, match=message):
        advise_preparation(people, goal=goal, target=target)


def test_advice_depends_on_algorithm(people):
    people.columns["income"] = [str(20_000 + 317 * (row * 37 % 120)) for row in range(120)]
    people.columns["weight"][1] = "812,5"
    options = {"goal": "classification", "target": "class"}
    assert not get_actions(people, **options)["scale", ""].accept
    assert get_actions(people, algorithm="neighbours", **options)["scale", ""].accept
    assert (
        get_actions(people, algorithm="forest", **options)
        .keys()
        .isdisjoint({("scale", ""), ("limit-outliers", "weight")})
    )
    with pytest.raises(UsageError, match="unknown algorithm for classification 'k-means'"):
        get_actions(people, algorithm="k-means", **options)
