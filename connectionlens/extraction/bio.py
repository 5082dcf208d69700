"""The tagger interface, and the decoding of per-token labels into entity spans."""

from collections.abc import Sequence
from functools import cache
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from connectionlens.model.entity import EntitySpan, EntityType

_ENTITY_TYPES = {
    **dict.fromkeys(("PER", "PERS", "PERSON", "PRS", "PERSNAME"), EntityType.PERSON),
    **dict.fromkeys(("ORG", "ORGANIZATION", "ORGANISATION", "ORGNAME"), EntityType.ORGANIZATION),
    **dict.fromkeys(("LOC", "LOCATION", "GPE", "PLACENAME", "GEOGNAME"), EntityType.LOCATION),
}


class Tagger(Protocol):
    """A loaded NER model."""

    def tag_segments(self, segments: Sequence[str]) -> list[list[EntitySpan]]:
        """Return the people, organizations and locations of each segment, independently of the others."""


def decode_spans(
    labels: Sequence[str], scores: Sequence[float], offsets: Sequence[tuple[int, int]]
) -> list[EntitySpan]:
    """Decode IO, BIO or BIOES `labels`. A span's confidence is the mean of its tokens' `scores`."""
    chunks: list[tuple[str, int, int]] = []
    open_category = ""
    for index, label in enumerate(labels):
        if label == "O":
            open_category = ""
            continue
        prefix, _, category = label.rpartition("-")
        continues = category == open_category and prefix not in ("B", "S", "U")
        chunks.append((category, chunks.pop()[1] if continues else index, index + 1))
        open_category = "" if prefix in ("E", "L", "S", "U") else category
    return [
        EntitySpan(
            offsets[start][0], offsets[stop - 1][1], entity_type, sum(scores[start:stop]) / (stop - start)
        )
        for category, start, stop in chunks
        if (entity_type := parse_entity_type(category))
    ]


def find_best_valid_labels(
    logits: NDArray[np.float32], token_counts: Sequence[int], labels: Sequence[str]
) -> NDArray[np.intp]:
    """Return each token's index in `labels`, such that `I-X` only follows `B-X` or `I-X` (Viterbi decoding).

    `logits` has a row for each token of consecutive segments, whose lengths are `token_counts`.
    """
    is_allowed = np.array(
        [[label[0] != "I" or label[1:] == previous[1:] for label in labels] for previous in labels]
    )
    penalties, outside_id = np.where(is_allowed, 0.0, -np.inf), labels.index("O")
    label_ids: NDArray[np.intp] = logits.argmax(1)
    ends = np.cumsum(token_counts)
    starts = ends - token_counts
    previous_ids = np.roll(label_ids, 1)
    previous_ids[starts] = outside_id
    invalid_tokens = np.flatnonzero(~is_allowed[previous_ids, label_ids])
    for segment in np.unique(ends.searchsorted(invalid_tokens, "right")):
        start, end = starts[segment], ends[segment]
        path_scores, backpointers = logits[start] + penalties[outside_id], []
        for row in logits[start + 1 : end]:
            candidates = path_scores[:, None] + penalties
            backpointers.append(candidates.argmax(0))
            path_scores = candidates.max(0) + row
        label_ids[end - 1] = path_scores.argmax()
        for index in range(end - 1, start, -1):
            label_ids[index - 1] = backpointers.pop()[label_ids[index]]
    return label_ids


@cache
def parse_entity_type(label: str) -> EntityType | None:
    """Return the entity type of a model's label (`B-ORG`, `PERSON`), or None for any other category."""
    return _ENTITY_TYPES.get(label.rpartition("-")[2].upper())
