"""A TF-IDF model and a random forest, stored as arrays and evaluated with NumPy only."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache, cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from connectionlens.nulls.text.features import extract_features, stem_token, tokenize_clause

MODEL_PATH = Path(__file__).parents[1] / "data" / "clauses.npz"
_BATCH_SIZE = 256
_MIN_KNOWN_WORD_FRACTION = 0.3


@dataclass(frozen=True)
class TfidfModel:
    """A TF-IDF vectorizer for clauses."""

    stems: NDArray[np.str_]
    terms: NDArray[np.str_]
    idf: NDArray[np.float32]

    @cached_property
    def _known_stems(self) -> frozenset[str]:
        return frozenset(self.stems.tolist())

    @cached_property
    def _term_indices(self) -> dict[str, int]:
        return {term: column for column, term in enumerate(self.terms.tolist())}

    def covers_clause(self, clause: str) -> bool:
        """Return whether enough words of `clause` are in the vocabulary for it to be English or French."""
        first_token, *other_tokens = tokenize_clause(clause) or [""]
        words = [token for token in other_tokens if token.islower() and len(token) > 2]
        known_count = sum(stem_token(word) in self._known_stems for word in (first_token, *words))
        return known_count >= _MIN_KNOWN_WORD_FRACTION * len(words)

    def vectorize_clauses(self, clauses: Sequence[str]) -> NDArray[np.float32]:
        """Return one L2-normalized row per clause, with binary term frequencies."""
        clause_term_indices = [
            set(map(self._term_indices.get, extract_features(clause, self._known_stems))) - {None}
            for clause in clauses
        ]
        rows = np.repeat(np.arange(len(clauses)), [len(columns) for columns in clause_term_indices])
        columns = np.array([column for columns in clause_term_indices for column in columns], dtype=np.intp)
        weights = self.idf[columns]
        matrix = np.zeros((len(clauses), len(self.idf)), dtype=np.float32)
        matrix[rows, columns] = weights / np.sqrt(np.bincount(rows, weights**2))[rows]
        return matrix


@dataclass(frozen=True)
class RandomForest(TfidfModel):
    """The nodes of all trees as parallel arrays. A node's left child has the next index."""

    roots: NDArray[np.int32]
    #: -1 at a leaf.
    features: NDArray[np.int32]
    #: The largest feature value that selects the left child; at a leaf, the probability of the real class.
    thresholds: NDArray[np.float32]
    rights: NDArray[np.int32]

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as arrays:
            return cls(**arrays)

    def save_arrays(self, path: Path) -> None:
        np.savez_compressed(path, **{field.name: getattr(self, field.name) for field in fields(self)})

    def predict_probabilities(self, clauses: Sequence[str]) -> list[float]:
        """Return, for each of `clauses`, the probability that it is informative."""
        batches = (clauses[start : start + _BATCH_SIZE] for start in range(0, len(clauses), _BATCH_SIZE))
        return [
            score
            for batch in batches
            for score in self._predict_batch(self.vectorize_clauses(batch)).tolist()
        ]

    def _predict_batch(self, matrix: NDArray[np.float32]) -> NDArray[np.float64]:
        """Traverse all trees for all rows of `matrix` together, one tree level per iteration."""
        row_count, column_count = matrix.shape
        flat_matrix = matrix.ravel()
        nodes = np.tile(self.roots, row_count)
        rows = np.repeat(np.arange(row_count), len(self.roots))
        votes = np.zeros(row_count)
        while len(nodes):
            features, thresholds = self.features[nodes], self.thresholds[nodes]
            is_leaf = features < 0
            votes += np.bincount(rows[is_leaf], thresholds[is_leaf], row_count)
            takes_left_child = flat_matrix[rows * column_count + features] <= thresholds
            nodes, rows = np.where(takes_left_child, nodes + 1, self.rights[nodes])[~is_leaf], rows[~is_leaf]
        return votes / len(self.roots)


@cache
def load_bundled_forest() -> RandomForest:
    """Load the forest that `training/train_null_classifier.py` produces."""
    return RandomForest.load(MODEL_PATH)
