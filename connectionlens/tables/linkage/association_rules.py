"""A pair classifier made of class association rules, as in CBA (Liu, Hsu and Ma)."""

from typing import NamedTuple, Self

import numpy as np

from connectionlens.tables.arrays import BoolArray, Float64Array

_THRESHOLD_QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95)
_MAX_ITEMSET_SIZE = 3
#: The number of itemsets per class that are extended at each size.
_BEAM_WIDTH = 20
_MAX_RULES = 60
#: Minimum weighted example count of a rule.
_MIN_SUPPORT = 3
#: Pseudo-count of the confidence estimate, which favors rules with high support.
_CONFIDENCE_SMOOTHING = 8


class AssociationRule(NamedTuple):
    #: Column indices of the item matrix.
    items: tuple[int, ...]
    match_probability: float


class AssociationRuleClassifier:
    """An ordered rule list with the scikit-learn interface. An item is a feature above or below a threshold."""

    def fit(
        self, features: Float64Array, is_match: BoolArray, sample_weight: Float64Array | None = None
    ) -> Self:
        """Repeatedly select the most confident frequent itemset, and remove the examples that it covers."""
        self._thresholds = np.quantile(features, _THRESHOLD_QUANTILES, axis=0)
        items = self._build_items(features)
        weights = np.ones(len(features)) if sample_weight is None else sample_weight
        self._rules: list[AssociationRule] = []
        while len(self._rules) < _MAX_RULES and (itemset := _find_best_itemset(items, is_match, weights)):
            is_covered = items[:, itemset].all(axis=1)
            self._rules.append(
                AssociationRule(itemset, _estimate_rate(is_match[is_covered], weights[is_covered]))
            )
            items, is_match, weights = items[~is_covered], is_match[~is_covered], weights[~is_covered]
        self._default_probability = _estimate_rate(is_match, weights) if len(weights) else 0.0
        return self

    def predict_proba(self, features: Float64Array) -> Float64Array:
        """Return the class probabilities of the first rule that covers each row."""
        items = self._build_items(features)
        probability = np.full(len(features), self._default_probability)
        for itemset, match_probability in reversed(self._rules):
            probability[items[:, itemset].all(axis=1)] = match_probability
        return np.column_stack([1 - probability, probability])

    def predict(self, features: Float64Array) -> BoolArray:
        return self.predict_proba(features)[:, 1] > 0.5

    def _build_items(self, features: Float64Array) -> BoolArray:
        is_above = np.hstack([features > thresholds for thresholds in self._thresholds])
        return np.hstack([is_above, ~is_above])


def _estimate_rate(is_match: BoolArray, weights: Float64Array) -> float:
    return float((weights @ is_match + 0.5) / (weights.sum() + 1))


def _find_best_itemset(items: BoolArray, is_match: BoolArray, weights: Float64Array) -> tuple[int, ...]:
    """Return the frequent itemset with the highest smoothed confidence for either class, or () if there is none."""
    matrix = items.astype(np.float32)
    best_itemset: tuple[int, ...] = ()
    best_confidence = 0.5
    for is_class in (is_match, ~is_match):
        beam: list[tuple[int, ...]] = [()]
        for _ in range(_MAX_ITEMSET_SIZE):
            covered = np.array([items[:, itemset].all(axis=1) * weights for itemset in beam], np.float32)
            support, hits = covered @ matrix, (covered * is_class) @ matrix
            confidence = (
                (hits + _CONFIDENCE_SMOOTHING / 2)
                / (support + _CONFIDENCE_SMOOTHING)
                * (hits >= _MIN_SUPPORT)
            )
            parents, extensions = np.unravel_index(
                np.argsort(-confidence, axis=None, kind="stable")[:_BEAM_WIDTH], confidence.shape
            )
            beam = [(*beam[parent], int(item)) for parent, item in zip(parents, extensions, strict=True)]
            if confidence.max() > best_confidence + 1e-6:
                best_itemset, best_confidence = beam[0], float(confidence.max())
    return best_itemset
