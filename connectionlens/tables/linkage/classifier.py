"""Supervised pair classification and active-learning query selection."""

from typing import Any

import numpy as np

from connectionlens.tables.arrays import BoolArray, Float64Array, IndexPairs, Int64Array
from connectionlens.tables.linkage.association_rules import AssociationRuleClassifier
from connectionlens.tables.linkage.clustering import compute_margin
from connectionlens.tables.linkage.features import Features
from connectionlens.tables.linkage.statistics import ClassifierType

#: The most confident unsupervised pairs serve as this many pseudo-labels, which regularizes few labels.
_PSEUDO_LABEL_COUNT = 400
_PSEUDO_LABEL_WEIGHT = 0.25
#: Minimum number of training examples of each class.
_MIN_EXAMPLES_PER_CLASS = 10


def classify_pairs(
    classifier_type: ClassifierType,
    pairs: IndexPairs,
    features: Features,
    unsupervised_probability: Float64Array,
    labeled_indices: Int64Array,
    is_match: BoolArray,
) -> Float64Array | None:
    """Return each pair's match probability, trained on `is_match` for the pairs at `labeled_indices`.

    Return None if either class has too few examples.
    """
    margins = [
        compute_margin(rows, features[name], features[name].min())
        for name in ("trigram similarity", "unspaced similarity", "odds")
        for rows in pairs
    ]
    matrix = np.column_stack([*features.values(), *margins, unsupervised_probability])
    matrix = (matrix - matrix.mean(axis=0)) / (matrix.std(axis=0) + 1e-9)
    unlabeled_indices = np.random.default_rng(0).permutation(
        np.setdiff1d(np.arange(pairs.size), labeled_indices)
    )
    confident_masks = (
        unsupervised_probability[unlabeled_indices] > 0.9,
        unsupervised_probability[unlabeled_indices] < 0.1,
    )
    pseudo_labeled = np.concatenate(
        [unlabeled_indices[mask][: _PSEUDO_LABEL_COUNT // 2] for mask in confident_masks]
    )
    if _count_minority_class(is_match) >= _MIN_EXAMPLES_PER_CLASS and len(pseudo_labeled):
        # Discard pseudo-labels that contradict a model trained on the user's labels.
        predictions = (
            _create_estimator(classifier_type)
            .fit(matrix[labeled_indices], is_match)
            .predict(matrix[pseudo_labeled])
        )
        pseudo_labeled = pseudo_labeled[predictions == (unsupervised_probability[pseudo_labeled] > 0.5)]
    targets = np.concatenate([is_match, unsupervised_probability[pseudo_labeled] > 0.5])
    if _count_minority_class(targets) < _MIN_EXAMPLES_PER_CLASS:
        return None
    weights = np.repeat([1, _PSEUDO_LABEL_WEIGHT], [len(labeled_indices), len(pseudo_labeled)])
    estimator = _create_estimator(classifier_type).fit(
        matrix[np.concatenate([labeled_indices, pseudo_labeled])], targets, sample_weight=weights
    )
    return np.asarray(estimator.predict_proba(matrix)[:, 1])


def _count_minority_class(is_match: BoolArray) -> int:
    return int(min(is_match.sum(), (~is_match).sum()))


def _create_estimator(classifier_type: ClassifierType) -> Any:
    if classifier_type is ClassifierType.RULES:
        return AssociationRuleClassifier()

    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.ensemble import ExtraTreesClassifier
    from sklearn.svm import SVC
    from sklearn.tree import DecisionTreeClassifier

    if classifier_type is ClassifierType.TREE:
        return DecisionTreeClassifier(max_depth=8, min_samples_leaf=5, random_state=0)
    if classifier_type is ClassifierType.SVM:
        return CalibratedClassifierCV(SVC(C=2), cv=3, ensemble=False)
    return ExtraTreesClassifier(150, min_samples_leaf=2, max_features=0.3, random_state=0)


def select_uncertain_pairs(pairs: IndexPairs, probability: Float64Array, count: int) -> list[int]:
    """Return the indices of the `count` pairs with probability nearest 0.5. No row occurs twice."""
    selected_indices: list[int] = []
    used_rows: set[int] = set()
    for pair_index in np.argsort(abs(probability - 0.5), kind="stable").tolist():
        rows = {int(pairs.left[pair_index]), int(pairs.right[pair_index])}
        if len(selected_indices) == count:
            break
        if used_rows.isdisjoint(rows):
            selected_indices.append(pair_index)
            used_rows |= rows
    return selected_indices
