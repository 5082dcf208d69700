from itertools import combinations, permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectionlens.rules.matching_dependencies import MergeFunction
from connectionlens.tables.arrays import IndexPairs, pair_equal_keys
from connectionlens.tables.linkage.clustering import cluster_pairs, normalize_one_to_one
from connectionlens.tables.linkage.comparison_levels import ComparisonLevel, compare_pairs
from connectionlens.tables.linkage.encoded_column import EncodedColumn
from connectionlens.tables.linkage.input_rows import LinkageRows
from connectionlens.tables.linkage.record_fusion import merge_values
from connectionlens.tables.similarity_join import find_similar_pairs


@given(st.lists(st.integers(-1, 3), max_size=20), st.none() | st.integers(0, 20))
def test_pair_equal_keys_matches_brute_force(keys, split):
    expected = [
        (left_index, right_index)
        for left_index, right_index in combinations(range(len(keys)), 2)
        if keys[left_index] == keys[right_index] >= 0 and (split is None or left_index < split <= right_index)
    ]
    assert sorted(zip(*pair_equal_keys(np.array(keys, np.int64), split), strict=True)) == expected


@pytest.mark.parametrize("left_row_count", [1, 7, 250, 499])
def test_window_bounds_pair_count_and_covers_all_rows(left_row_count):
    pairs = pair_equal_keys(np.zeros(500, np.int64), left_row_count, window_size=5)
    assert pairs.size <= 5 * 500
    assert set(np.concatenate(pairs).tolist()) == set(range(500))


@pytest.mark.parametrize(
    ("left", "right", "level"),
    [
        ("Hélène", "HELENE", ComparisonLevel.EQUAL),
        ("06 12 34 56 78", "0612345678", ComparisonLevel.EQUAL),
        ("1987.0", "1987", ComparisonLevel.EQUAL),
        ("1970-03-02", "2/3/1970", ComparisonLevel.EQUAL),
        ("1970-03-22", "03/22/1970", ComparisonLevel.EQUAL),
        ("12,50", "12.5", ComparisonLevel.EQUAL),
        ("12.5", "-12.5", ComparisonLevel.DIFFERENT),
        ("Marchand", "Marhcand", ComparisonLevel.CLOSE),
        ("Jean Dupont", "Dupont, Jean", ComparisonLevel.CLOSE),
        ("J.", "Jonathan", ComparisonLevel.SIMILAR),
        ("Norvane Growth Fund II", "Norvane Growth Fund III", ComparisonLevel.LOOSE),
        ("Marchand", "Okoye", ComparisonLevel.DIFFERENT),
    ],
)
def test_comparison_level_of_value_pair(left, right, level):
    rows = LinkageRows.from_cells({"x": [left, right]}, 2, None)
    assert compare_pairs(rows, IndexPairs(np.array([0]), np.array([1]))).tolist() == [[level]]


def test_single_link_does_not_merge_two_clusters():
    edges = [*combinations(range(4), 2), *combinations(range(4, 8), 2), (3, 4)]
    probability = np.array([0.99] * 12 + [0.9])
    labels = cluster_pairs(8, None, IndexPairs(*np.array(edges).T), probability, 0.5)
    assert labels.tolist() == [0] * 4 + [4] * 4


def test_one_to_one_normalization_is_exact_for_one_row():
    odds = np.array([6.0, 2.0, 1.0])
    result = normalize_one_to_one(IndexPairs(np.zeros(3, np.int64), np.arange(1, 4)), np.log(odds))
    assert result == pytest.approx(odds / (1 + odds.sum()), abs=1e-4)


def test_similar_pairs_are_sorted_and_respect_limits():
    right = ["Borealis Pumps", "Norvane Labs SA", "NORVANE LABS", "Norvane Laboratories", ""]
    result = find_similar_pairs(["", "Norvane Labs"], right, top_k=2, min_score=0.3)
    assert [(pair.left, pair.right) for pair in result] == [(1, 2), (1, 1)]
    assert result[0].score == pytest.approx(1)
    assert find_similar_pairs([], right, 1, 0.5) == find_similar_pairs(right, [], 1, 0.5) == []


@given(st.lists(st.text("ab 1,", max_size=3), max_size=4), st.sampled_from(MergeFunction))
def test_merge_is_order_independent(cells, how):
    assert len({merge_values(order, how) for order in permutations(cells)}) == 1


@pytest.mark.parametrize(
    ("cells", "function", "expected"),
    [
        (["J. Roy", "Jo Roy", "Joanne Roy", ""], MergeFunction.LONGEST, "Joanne Roy"),
        (["Lyon", "Lyonn", "Lyon", "", "", ""], MergeFunction.COMMONEST, "Lyon"),
        (["b", "a", "b"], MergeFunction.UNION, "a; b"),
        (["25 Main St.", "Main St., Ottawa"], MergeFunction.UNION, "25 Main St., Ottawa"),
        (["York", "New York", "New York City"], MergeFunction.UNION, "New York City; York"),
        (["J. Roy", "Roy", "Joanne Roy", "J. Roy"], MergeFunction.INFORMATIVE, "Joanne Roy"),
        (["9", "10,5", "-3"], MergeFunction.MAX, "10,5"),
        (["$999.50", "$1,234"], MergeFunction.MAX, "$1,234"),
        (["01/02/2020", "15/12/2019"], MergeFunction.MIN, "15/12/2019"),
    ],
)
def test_merge_function_selects_expected_value(cells, function, expected):
    assert merge_values(cells, function) == expected


def test_negative_amount_differs_from_positive_amount():
    payment, refund, again = EncodedColumn.from_cells("amount", ["500", "-500", "500.00"]).codes
    assert refund != payment == again
