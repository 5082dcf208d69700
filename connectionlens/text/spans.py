"""Operations on character spans."""

from collections.abc import Iterable

from connectionlens.model.entity import TextSpans


def merge_spans(spans: Iterable[tuple[int, int]]) -> TextSpans:
    """Return the union of `spans` as sorted spans that neither overlap nor touch."""
    merged_spans: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged_spans and start <= merged_spans[-1][1]:
            merged_spans[-1] = (merged_spans[-1][0], max(end, merged_spans[-1][1]))
        else:
            merged_spans.append((start, end))
    return tuple(merged_spans)
