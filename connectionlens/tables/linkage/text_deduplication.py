"""Deduplication of free-text rows with a bundled logistic regression.

Self-training needs one-to-one matches, which one table does not have: a row's nearest neighbor may be one of many
duplicates, or another edition. The features here are independent of the schema, so weights trained on public
tables by `training/train_deduplication_model.py` apply to any table.
"""

import json
import re
from functools import cache
from pathlib import Path

import numpy as np

from connectionlens.tables.arrays import Float64Array, IndexPairs, sigmoid
from connectionlens.tables.linkage.clustering import compute_row_maximum
from connectionlens.tables.linkage.comparison_levels import compute_numeric_similarity
from connectionlens.tables.linkage.encoded_column import EncodedColumn
from connectionlens.tables.linkage.features import Features
from connectionlens.tables.linkage.input_rows import LinkageRows
from connectionlens.tables.linkage.name_comparison import NameComparator
from connectionlens.tables.similarity_join import compute_dot_products

WEIGHTS_PATH = Path(__file__).parent / "data" / "deduplication_weights.json"
#: Pairs below this trigram similarity are non-matches, and are excluded from training.
MIN_SIMILARITY = 0.3
#: The fraction of rows with a duplicate at which the weights need no prior correction.
_REFERENCE_DUPLICATE_FRACTION = 0.5
_PRIOR_CORRECTION_RANGE = (-4, 0.3)
_PRIOR_ITERATIONS = 10
#: Minimum log odds of rows that are equal except for one typo in the title.
_TYPO_LOG_ODDS = 3
#: Minimum log odds of rows with the same long title and similar other fields, whose years differ by at most one.
_SAME_WORK_LOG_ODDS = 1
_EDITION_LOG_ODDS = -0.5
_NON_MATCH_LOG_ODDS = -15
#: Minimum title information, in nats, for `_TYPO_LOG_ODDS` and for `_SAME_WORK_LOG_ODDS`.
_MIN_COPY_INFORMATION, _MIN_WORK_INFORMATION = 10, 30
_YEAR_PATTERN = re.compile(r"(?:1[5-9]|20)\d\d")


@cache
def load_weights() -> dict[str, float]:
    return dict(json.loads(WEIGHTS_PATH.read_text("utf-8")))


def score_duplicates(rows: LinkageRows, pairs: IndexPairs, features: Features) -> Float64Array:
    """Return the match log odds of each pair, corrected for the estimated fraction of duplicated rows."""
    is_similar = features["trigram similarity"] >= MIN_SIMILARITY
    pairs = pairs.take(is_similar)
    features = compute_deduplication_features(
        rows, pairs, {name: x[is_similar] for name, x in features.items()}
    )
    scores = sum((weight * features[name] for name, weight in load_weights().items()), np.zeros(pairs.size))
    min_scores = np.where(features["same work"], _SAME_WORK_LOG_ODDS, -np.inf)
    min_scores[features["typo copy"] > 0] = _TYPO_LOG_ODDS
    # Editions would sustain a high estimate, so only pairs with equivalent titles or a shared code count.
    is_evident = (features["title extension"] < 1) | (features["min codes present"] > 0)
    # Without a shared code, a substituted token or an extra token at another price indicates another edition.
    is_edition = (features["title substitution"] == 1) | (
        features["amount conflict"] * features["title extension"] > 0.1
    )
    max_scores = np.where(is_edition & (features["min codes present"] == 0), _EDITION_LOG_ODDS, np.inf)
    correction = 0.0
    for _ in range(_PRIOR_ITERATIONS):
        probability = sigmoid(np.clip(scores + correction, min_scores, max_scores))
        match_counts = np.bincount(np.concatenate(pairs), np.tile(probability * is_evident, 2))
        fraction = (np.minimum(match_counts, 1).sum() + 1) / (len(rows) + 2)
        correction = float(
            np.clip(np.log(fraction / _REFERENCE_DUPLICATE_FRACTION), *_PRIOR_CORRECTION_RANGE)
        )
    log_odds = np.full(len(is_similar), float(_NON_MATCH_LOG_ODDS))
    log_odds[is_similar] = np.clip(scores + correction, min_scores, max_scores)
    return log_odds


def compute_deduplication_features(rows: LinkageRows, pairs: IndexPairs, pair_features: Features) -> Features:
    """Return symmetric, schema-independent features. `pair_features` are those of `compute_features`."""
    similarity = pair_features["trigram similarity"]
    features = {"intercept": np.ones(pairs.size)}
    for name in ("coverage", "numbers absent", "codes absent", "codes present"):
        sides = pair_features[f"left {name}"], pair_features[f"right {name}"]
        features[f"min {name}"], features[f"max {name}"] = np.minimum(*sides), np.maximum(*sides)
    best_similarities = compute_row_maximum(np.concatenate(pairs), np.tile(similarity, 2)).reshape(2, -1)
    features["gap to nearest"] = best_similarities.min(axis=0) - similarity

    title = _select_title_column(rows)
    codes = IndexPairs(title.codes[pairs.left], title.codes[pairs.right])
    indices = np.flatnonzero(np.minimum(*codes) >= 0)
    comparator = NameComparator(title, None)
    scores = comparator.compare(codes.take(indices))
    title_similarity, information, is_typo = (
        similarity.copy(),
        np.zeros(pairs.size),
        np.zeros(pairs.size, bool),
    )
    title_similarity[indices], information[indices], is_typo[indices] = scores[:3]
    features["title similarity"] = title_similarity
    # Editions of one product differ by a few tokens, in both titles (a color) or in one (an upgrade).
    unmatched = np.sort([comparator.value_information[side] for side in codes], axis=0) - information
    unmatched[:, np.minimum(*codes) < 0] = 0
    features["title substitution"], features["title extension"] = np.clip(unmatched / 6, 0, 1) * ~is_typo
    features["small title substitution"] = features["title substitution"] * np.maximum(
        title_similarity - 0.5, 0
    )
    # A long title that is nearly equal identifies a work, whatever the other columns say.
    features["specific title"] = np.clip((title_similarity - 0.8) * 5, 0, 1) * np.clip(
        information / 30 - 0.3, 0, 1
    )

    return features | _compare_other_columns(rows, pairs, title, information * is_typo)


def _compare_other_columns(
    rows: LinkageRows, pairs: IndexPairs, title: EncodedColumn, title_information: Float64Array
) -> Features:
    """Return the conflicts outside `title`. `title_information` is 0 unless the titles are equal up to a typo."""
    number_conflicts, amount_conflict = np.zeros((2, pairs.size))
    is_copy, is_same_work = (
        title_information > _MIN_COPY_INFORMATION,
        title_information > _MIN_WORK_INFORMATION,
    )
    text_column_names = {column.name for column in rows.text_columns} - {title.name}
    for column in rows.columns:
        if column.name not in text_column_names and column.amounts is None:
            continue
        codes = IndexPairs(column.codes[pairs.left], column.codes[pairs.right])
        is_unequal = (np.minimum(*codes) >= 0) & (codes.left != codes.right)
        is_copy &= ~is_unequal
        if column.amounts is not None:
            ratio = compute_numeric_similarity(column.amounts[codes.left], column.amounts[codes.right])
            amount_conflict = np.maximum(amount_conflict, is_unequal * (1 - ratio))
            is_same_work &= ~is_unequal
        elif column.is_numeric:
            number_conflicts += is_unequal
            years = np.array(
                [float(value) if _YEAR_PATTERN.fullmatch(value) else np.nan for value in column.values]
            )
            is_same_work &= ~is_unequal | (abs(years[codes.left] - years[codes.right]) <= 1)
        else:
            is_same_work &= ~is_unequal | (compute_dot_products(column.trigrams, codes) > 0.3)
    return {
        "number conflicts": np.minimum(number_conflicts, 2),
        "amount conflict": amount_conflict,
        "typo copy": is_copy.astype(float),
        "same work": is_same_work.astype(float),
    }


def _select_title_column(rows: LinkageRows) -> EncodedColumn:
    """Return the text column with the most content. A list of authors is the last choice."""
    return max(
        (column for column in rows.text_columns if column.is_text),
        key=lambda column: (not column.has_person_names, column.fill_rate * column.lengths.mean()),
    )
