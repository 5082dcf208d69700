"""Truth discovery: weight each row by the estimated reliability of its data source."""

from collections.abc import Iterable, Sequence

import numpy as np

from connectionlens.tables.arrays import Float64Array, Int64Array
from connectionlens.tables.constraints.voting import MajorityVote
from connectionlens.tables.encoding import NULL_CODE, EncodedTable

_ITERATION_COUNT = 10
#: A source column must explain this fraction of the negative log-likelihood of cell correctness.
_MIN_EXPLAINED_FRACTION = 0.01
#: Two sources are copies if each has this many errors, and they share this fraction of them.
_MIN_ERROR_COUNT, _MIN_SHARED_ERROR_FRACTION = 5, 0.9


def find_source_column(
    table: EncodedTable, votes: Sequence[MajorityVote], candidates: Iterable[str]
) -> str | None:
    """Return the column of `candidates` that best predicts cell correctness, or None if none is significant."""
    correct_counts, checked_counts = _count_vote_outcomes(votes, np.ones(table.row_count))[:2]
    baseline = _compute_negative_log_likelihood(
        np.zeros(table.row_count, np.int64), correct_counts, checked_counts
    )
    best_column, best_gain = None, _MIN_EXPLAINED_FRACTION * baseline
    for column_name in candidates:
        source_codes = table.codes[column_name] + 1
        if not any(_varies_within_groups(vote.groups, source_codes) for vote in votes):
            continue
        # The BIC penalty prevents a high-cardinality column from overfitting.
        gain = (
            baseline
            - _compute_negative_log_likelihood(source_codes, correct_counts, checked_counts)
            - source_codes.max() * np.log(checked_counts.sum() + 1) / 2
        )
        if gain > best_gain:
            best_column, best_gain = column_name, gain
    return best_column


def estimate_source_weights(
    source_codes: Int64Array, votes: Sequence[MajorityVote]
) -> tuple[Float64Array, Float64Array]:
    """Return the weight of each row and the accuracy of each source.

    Votes and accuracies are estimated alternately. A null cell counts as incorrect, and sources with the
    same errors share one vote.
    """
    source_codes = np.where(source_codes == NULL_CODE, source_codes.max(initial=0) + 1, source_codes)
    weights = np.ones(len(source_codes))
    for _ in range(_ITERATION_COUNT):
        correct_counts, checked_counts, errors = _count_vote_outcomes(votes, weights)
        reliability = (np.bincount(source_codes, correct_counts) + 1) / (
            np.bincount(source_codes, checked_counts) + 2
        )
        # Approximates the log odds for an accurate source; small but positive for an inaccurate one.
        source_weights = np.log1p((reliability / (1 - reliability)) ** 2)
        weights = (source_weights / _count_copying_sources(source_codes, *errors))[source_codes]
        weights /= weights.mean()
    return weights, reliability


def _count_vote_outcomes(
    votes: Sequence[MajorityVote], weights: Float64Array
) -> tuple[Float64Array, Float64Array, tuple[Int64Array, Int64Array]]:
    """Return the correct and checked cell counts of each row, and the (row, error id) pairs."""
    correct_counts, checked_counts = np.zeros(len(weights)), np.zeros(len(weights))
    rows, errors = [], []
    for vote_index, vote in enumerate(votes):
        result = vote.count_votes(weights)
        is_checked = (result.winner != NULL_CODE) & (result.voter_count > (vote.codes != NULL_CODE))
        is_correct = result.winner == vote.codes
        checked_counts += is_checked
        correct_counts += is_checked & is_correct
        is_wrong = (is_checked & ~is_correct)[vote.rows]
        rows.append(vote.rows[is_wrong])
        errors.append(vote.option_indices[is_wrong] * len(votes) + vote_index)
    return correct_counts, checked_counts, (np.concatenate(rows), np.concatenate(errors))


def _count_copying_sources(source_codes: Int64Array, rows: Int64Array, errors: Int64Array) -> Int64Array:
    """Return, per source, the number of sources with the same errors, including itself."""
    from scipy import sparse

    shape = source_codes.max() + 1, errors.max(initial=0) + 1
    error_matrix = sparse.csr_array((np.ones(len(rows)), (source_codes[rows], errors)), shape=shape).sign()
    counts = error_matrix.sum(axis=1)
    error_matrix = error_matrix.multiply((counts >= _MIN_ERROR_COUNT)[:, None]).tocsr()
    error_matrix.eliminate_zeros()
    shared = (error_matrix @ error_matrix.T).tocoo()
    is_copy = shared.data >= _MIN_SHARED_ERROR_FRACTION * np.maximum(counts[shared.row], counts[shared.col])
    return np.bincount(shared.row[is_copy], minlength=shape[0]).clip(1)


def _varies_within_groups(groups: Int64Array, source_codes: Int64Array) -> bool:
    """Return whether rows of one group often differ in source. Otherwise weights cannot change a vote."""
    group_source = np.zeros(groups.max(initial=0) + 2, np.int64)
    group_source[groups] = source_codes
    return bool(
        (group_source[groups] != source_codes)[groups != NULL_CODE].sum() > (groups != NULL_CODE).sum() / 4
    )


def _compute_negative_log_likelihood(
    source_codes: Int64Array, correct_counts: Float64Array, checked_counts: Float64Array
) -> float:
    """Return the negative log-likelihood of the outcomes under one Bernoulli rate per source."""
    successes, attempts = np.bincount(source_codes, correct_counts), np.bincount(source_codes, checked_counts)
    rate = (successes + 0.5) / (attempts + 1)
    return float(-(successes * np.log(rate) + (attempts - successes) * np.log1p(-rate)).sum())
