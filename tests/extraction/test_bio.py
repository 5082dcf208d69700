from itertools import pairwise, product

import numpy as np
import pytest

from connectionlens.extraction.bio import decode_spans, find_best_valid_labels

LABELS = ["O", "B-PER", "I-PER", "B-ORG", "I-ORG"]


def is_valid(label_ids):
    labels = ["O", *(LABELS[label_id] for label_id in label_ids)]
    return all(label[0] != "I" or label[1:] == previous[1:] for previous, label in pairwise(labels))


@pytest.mark.parametrize("seed", range(10))
def test_viterbi_decoding_matches_exhaustive_search(seed):
    logits = np.random.default_rng(seed).standard_normal((8, len(LABELS)), np.float32)
    expected = []
    for rows in np.split(logits, [3, 4]):
        paths = filter(is_valid, product(range(len(LABELS)), repeat=len(rows)))
        expected += max(paths, key=lambda path, rows=rows: rows[range(len(rows)), path].sum())
    assert find_best_valid_labels(logits, [3, 1, 4], LABELS).tolist() == expected


@pytest.mark.parametrize(
    "labels", ["B-PER I-PER B-PER B-MISC", "B-PER E-PER S-PER O", "I-PERSON I-PERSON B-PERSON I-MISC"]
)
def test_each_tagging_scheme_gives_the_same_spans(labels):
    spans = decode_spans(labels.split(), [1.0, 0.5, 1.0, 1.0], [(0, 3), (4, 7), (8, 11), (12, 15)])
    assert spans == [(0, 7, "person", 0.75), (8, 11, "person", 1.0)]
