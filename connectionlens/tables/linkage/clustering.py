"""Clustering of scored pairs, and one-to-one normalization of match probabilities."""

import numpy as np

from connectionlens.tables.arrays import Float64Array, IndexPairs, Int64Array, find_run_starts, sigmoid

#: Minimum fraction of linked pairs between two clusters for a merge.
_MIN_LINK_DENSITY = 0.2
#: Edge strength that forces a merge.
MUST_LINK_STRENGTH = 1e6
MIN_REPEAT_RATE = 1e-6
_PROPAGATION_ITERATIONS = 15
_CONFIDENT_LOG_ODDS = 3.0


def cluster_pairs(
    row_count: int,
    left_row_count: int | None,
    pairs: IndexPairs,
    probability: Float64Array,
    threshold: float,
    min_density: float = _MIN_LINK_DENSITY,
) -> Int64Array:
    """Return the cluster id of each row. `left_row_count` is None for deduplication.

    Each iteration merges mutual-best cluster pairs, provided that the smaller cluster has on average one
    link per row into the larger and the link density is sufficient. A probability of `MUST_LINK_STRENGTH`
    forces a merge; negative infinity forbids it.
    """
    labels = np.arange(row_count)
    is_significant = abs(probability) > threshold / 10
    edges, mass, best = pairs.take(is_significant), probability[is_significant], probability[is_significant]
    while True:
        sizes = np.bincount(labels, minlength=row_count)
        left_sizes, right_sizes = sizes[edges.left], sizes[edges.right]
        possible_pair_counts = left_sizes * right_sizes
        if left_row_count is not None:
            left = np.bincount(labels[:left_row_count], minlength=row_count)
            possible_pair_counts = left[edges.left] * (right_sizes - left[edges.right]) + left[
                edges.right
            ] * (left_sizes - left[edges.left])
        density = mass / possible_pair_counts
        allowed = (
            (best >= threshold)
            & (mass >= threshold * np.minimum(left_sizes, right_sizes))
            & (density >= min(min_density, threshold))
        )
        if not allowed.any():
            return labels
        merged = _select_mutual_best(row_count, edges.take(allowed), np.minimum(density[allowed], 2))
        relabeling = np.arange(row_count)
        relabeling[merged.right] = merged.left
        labels = relabeling[labels]
        edges = IndexPairs(relabeling[edges.left], relabeling[edges.right]).sort_endpoints()
        external = np.flatnonzero(edges.left != edges.right)
        keys = edges.keys
        order = external[np.argsort(keys[external])]
        run_starts = find_run_starts(keys[order])
        edges = edges.take(order[run_starts])
        mass, best = np.add.reduceat(mass[order], run_starts), np.maximum.reduceat(best[order], run_starts)


def _select_mutual_best(row_count: int, edges: IndexPairs, scores: Float64Array) -> IndexPairs:
    # Near ties are broken randomly; otherwise a clique of equal rows merges only one pair per iteration.
    priority = np.round(scores * 20).astype(np.int64) << 32 | np.random.default_rng(0).permutation(edges.size)
    best = np.zeros(row_count, np.int64)
    np.maximum.at(best, edges.left, priority)
    np.maximum.at(best, edges.right, priority)
    return edges.take((best[edges.left] == priority) & (best[edges.right] == priority))


def normalize_one_to_one(
    pairs: IndexPairs,
    log_odds: Float64Array,
    repeat_rates: tuple[float, float] = (MIN_REPEAT_RATE, MIN_REPEAT_RATE),
    iteration_count: int = _PROPAGATION_ITERATIONS,
) -> Float64Array:
    """Return the marginal probability of each pair in a bipartite matching, by belief propagation.

    `repeat_rates` gives, for the left and right table, the odds factor of each additional match of one
    row.
    """
    pair_odds = np.exp(np.clip(log_odds, -30, 25))
    from_left = from_right = np.ones(pairs.size)
    for _ in range(iteration_count):
        from_left = _compute_messages(pairs.left, pair_odds * from_right, repeat_rates[0])
        from_right = _compute_messages(pairs.right, pair_odds * from_left, repeat_rates[1])
    return sigmoid(np.log(pair_odds * from_left * from_right))


def _compute_messages(rows: Int64Array, incoming_odds: Float64Array, repeat_rate: float) -> Float64Array:
    """Return the factor by which the competing pairs of a row reduce the odds of each pair."""
    log_terms = np.log1p(repeat_rate * incoming_odds)
    competing_terms = np.clip(np.bincount(rows, log_terms)[rows] - log_terms, 0, 50)
    return np.asarray(np.exp(competing_terms) / (1 + np.expm1(competing_terms) / repeat_rate))


def estimate_repeat_fractions(pairs: IndexPairs, log_odds: Float64Array) -> Float64Array:
    """Return, for the left and right table, the fraction of confident matches that repeat one of its rows."""
    fractions = []
    for rows, partners in (pairs, pairs.swap_sides()):
        is_best = log_odds >= compute_row_maximum(partners, log_odds) - 0.5
        matched_rows = rows[(log_odds > _CONFIDENT_LOG_ODDS) & is_best]
        fractions.append(1 - len(np.unique(matched_rows)) / len(matched_rows) if len(matched_rows) else 0)
    return np.array(fractions, float)


def compute_row_maximum(rows: Int64Array, scores: Float64Array) -> Float64Array:
    """Return, for each pair, the maximum score among the pairs of its row."""
    best = np.full(rows.max(initial=0) + 1, -np.inf)
    np.maximum.at(best, rows, scores)
    return best[rows]


def compute_margin(rows: Int64Array, scores: Float64Array, floor: float) -> Float64Array:
    """Return each score minus the best other score of its row, or minus `floor` if there is none."""
    best = compute_row_maximum(rows, scores)
    is_best = scores == best
    second_best = np.maximum(compute_row_maximum(rows, np.where(is_best, floor, scores)), floor)
    return scores - np.where(is_best & (np.bincount(rows, is_best)[rows] == 1), second_best, best)
