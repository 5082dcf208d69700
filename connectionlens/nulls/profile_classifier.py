"""The forest method of Bouganim, Galhardas and Manolescu: predict the entity profile from a labeled sample."""

from collections.abc import Callable, Sequence
from functools import cache

from connectionlens.model.column import NullLabel, NullStatus
from connectionlens.model.entity import EntityProfile
from connectionlens.model.sampling import order_by_hash
from connectionlens.nulls.entity_profiles import SpanExtractor, detect_by_profile
from connectionlens.text.normalization import tokenize

#: The paper's smallest sample: 1% of its values. A larger field uses 1% of its own.
SAMPLE_SIZE = 823
_MAX_TERM_COUNT = 20_000


def detect_by_forest(
    values: Sequence[str],
    indices: Sequence[int],
    profile: EntityProfile,
    extract_spans: SpanExtractor,
    sample_size: int | None,
) -> dict[int, NullLabel]:
    """Return a label for each null among the values at `indices`.

    A sample labeled by `profile` trains the forest. NER then runs only on the remaining values that the
    forest predicts to be real, and those must also satisfy `profile`.
    """
    shuffled_indices = order_by_hash(values, indices)
    size = sample_size or max(SAMPLE_SIZE, len(shuffled_indices) // 100)
    sample, unlabeled = shuffled_indices[:size], shuffled_indices[size:]
    null_labels = detect_by_profile(sample, profile, extract_spans, {})
    probabilities = predict_real_probabilities(
        [values[i] for i in sample], [i not in null_labels for i in sample], [values[i] for i in unlabeled]
    )
    for index, probability in zip(unlabeled, probabilities, strict=True):
        if probability < 0.5:
            null_labels[index] = NullLabel(
                NullStatus.NULL, "a forest predicts that it misses the field's profile", 1 - probability
            )
    return null_labels | detect_by_profile(
        [index for index in unlabeled if index not in null_labels], profile, extract_spans, {}
    )


def predict_real_probabilities(
    sample: Sequence[str], is_real: Sequence[bool], unlabeled: Sequence[str]
) -> list[float]:
    """Train a forest on `sample` and return the probability that each text of `unlabeled` is real."""
    # A single-class sample cannot train a classifier, so no value is skipped.
    if not unlabeled or len(set(is_real)) < 2 or not any(map(tokenize, sample)):
        return [1.0] * len(unlabeled)
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline

    stem = _create_stemmer()
    vectorizer = TfidfVectorizer(
        analyzer=lambda text: list(map(stem, tokenize(text))), max_features=_MAX_TERM_COUNT
    )
    classifier = make_pipeline(vectorizer, RandomForestClassifier(random_state=0)).fit(sample, is_real)
    return [float(probabilities[1]) for probabilities in classifier.predict_proba(unlabeled)]


def _create_stemmer() -> Callable[[str], str]:
    import snowballstemmer

    return cache(snowballstemmer.stemmer("english").stemWord)
