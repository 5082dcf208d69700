"""Schema matching: pair the columns of two tables.

A wrong pairing makes true matches disagree, so an ambiguous pairing is omitted and reported as not
compared.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import product
from typing import Self

from connectionlens.tables.linkage.encoded_column import normalize_cells
from connectionlens.text.dates import starts_with_normalized_date
from connectionlens.text.normalization import tokenize_field_name

#: The columns of one comparison: those of the left table, then those of the right.
ColumnGroup = list[list[str]]
Columns = Mapping[str, Sequence[str]]

_SAMPLE_SIZE = 20_000
_MIN_OVERLAP = 0.2
#: Longer cells are free text, where token overlap is uninformative.
_MAX_NAME_WORD_COUNT = 4
_CODE_PATTERN = re.compile(r"\S*\w[/@.:_]\w\S*|\S*\d\S*|[a-z]+(?:-[a-z]+)+")


class _ContentType(Enum):
    DATE = auto()
    #: Numbers and binary columns, whose values overlap between unrelated columns.
    COMMON = auto()
    #: Identifiers and URLs, whose tokens are uninformative.
    CODE = auto()
    CATEGORY = auto()
    NAME = auto()
    TEXT = auto()


@dataclass(frozen=True, eq=False)
class _ColumnSummary:
    name: str
    content_type: _ContentType
    values: set[str]
    words: set[str]

    @classmethod
    def from_cells(cls, name: str, cells: Sequence[str]) -> Self:
        raw_values = sorted({cell.strip() for cell in cells} - {""}, key=lambda cell: (cell.lower(), cell))[
            :_SAMPLE_SIZE
        ]
        values = set(normalize_cells(raw_values)) - {""}
        words = [word for value in values for word in value.split()]
        if _is_mostly_true([starts_with_normalized_date(value) for value in values]):
            content_type = _ContentType.DATE
        elif _is_mostly_true([value.replace(" ", "").isdigit() for value in values]):
            content_type = _ContentType.COMMON
        elif len(values) <= min(20, len(cells) / 5):
            content_type = _ContentType.CATEGORY if len(values) > 2 else _ContentType.COMMON
        elif _is_mostly_true([_CODE_PATTERN.fullmatch(cell) for cell in raw_values]):
            content_type = _ContentType.CODE
        else:
            content_type = (
                _ContentType.NAME if len(words) <= _MAX_NAME_WORD_COUNT * len(values) else _ContentType.TEXT
            )
        return cls(name, content_type, values, set(words))


def match_columns(left: Columns, right: Columns) -> list[ColumnGroup]:
    """Pair columns by name, then by content. One column may pair with several: `name` with `first`, `last`."""
    right_by_key = {_normalize_column_name(name): name for name in reversed(list(right))}
    name_matches = {
        name: right_by_key.pop(_normalize_column_name(name))
        for name in left
        if _normalize_column_name(name) in right_by_key
    }
    if len(name_matches) == len(left) == len(right):
        return [[[left_column], [right_column]] for left_column, right_column in name_matches.items()]
    left_summaries, right_summaries = (
        {name: _ColumnSummary.from_cells(name, cells) for name, cells in side.items()}
        for side in (left, right)
    )
    groups = [
        [[left_summaries.pop(left_column)], [right_summaries.pop(right_column)]]
        for left_column, right_column in name_matches.items()
    ]
    unpaired = [list(left_summaries.values()), list(right_summaries.values())]
    for group in groups:
        _correct_name_pairing(group, unpaired)
    name_columns = [
        column
        for group in groups
        for side in group
        for column in side
        if column.content_type is _ContentType.NAME
    ]
    groups += _match_by_content(unpaired, set().union(*(column.words for column in name_columns)))
    return [[[column.name for column in side] for side in group] for group in groups]


def _normalize_column_name(name: str) -> str:
    return "".join(tokenize_field_name(name)) or name


def _is_mostly_true(items: Sequence[object]) -> bool:
    return sum(map(bool, items)) > 0.7 * len(items)


def _compute_overlap(left: set[str], right: set[str]) -> float:
    """Return the cosine similarity of two sets, or 0 if their overlap coefficient is below `_MIN_OVERLAP`."""
    shared_count = len(left & right)
    is_sufficient = shared_count > _MIN_OVERLAP * min(len(left), len(right))
    return float(shared_count / (len(left) * len(right)) ** 0.5) if is_sufficient else 0


def _correct_name_pairing(group: list[list[_ColumnSummary]], unpaired: list[list[_ColumnSummary]]) -> None:
    """Re-pair columns with equal names if one contains full names and the other surnames."""
    for side in (0, 1):
        (current,), (partner,) = group[side], group[1 - side]
        shared_count = len(current.values & partner.values)
        for column in unpaired[side] if partner.content_type is _ContentType.NAME else ():
            if (
                len(column.values & partner.values) > 10 * shared_count
                and _compute_overlap(column.words, current.words) > 0.5
            ):
                unpaired[side].remove(column)
                group[side] = [column]
                return


def _score_column_pairs(
    unpaired: list[list[_ColumnSummary]], name_tokens: set[str]
) -> Iterator[tuple[float, _ColumnSummary, _ColumnSummary]]:
    """Yield (affinity, left, right) for plausible pairs. `name_tokens` are the tokens of paired name columns."""
    token_types = {_ContentType.NAME} if name_tokens else {_ContentType.NAME, _ContentType.TEXT}
    weak_pairs = []
    for left_column, right_column in product(*unpaired):
        content_types = {left_column.content_type, right_column.content_type}
        use_tokens = content_types <= token_types or content_types == {_ContentType.DATE}
        affinity = max(
            _compute_overlap(left_column.values, right_column.values),
            use_tokens and _compute_overlap(left_column.words, right_column.words),
        )
        if affinity and content_types & {_ContentType.DATE, _ContentType.COMMON}:
            weak_pairs.append((affinity, left_column, right_column))
        # Skip a full name whose parts are already paired, which would be counted twice.
        elif affinity and not _is_mostly_true(
            [word in name_tokens for word in left_column.words & right_column.words]
        ):
            yield affinity, left_column, right_column
    left_counts, right_counts = (Counter(pair[side].name for _, *pair in weak_pairs) for side in (0, 1))
    for affinity, left_column, right_column in weak_pairs:
        is_high_overlap = len(left_column.values & right_column.values) > max(
            2, len(left_column.values | right_column.values) / 2
        )
        if is_high_overlap or left_counts[left_column.name] == right_counts[right_column.name] == 1:
            yield affinity, left_column, right_column


def _match_by_content(
    unpaired: list[list[_ColumnSummary]], name_tokens: set[str]
) -> list[list[list[_ColumnSummary]]]:
    groups: list[list[list[_ColumnSummary]]] = []
    ranked = sorted(
        _score_column_pairs(unpaired, name_tokens),
        key=lambda scored_pair: (-scored_pair[0], scored_pair[1].name, scored_pair[2].name),
    )
    for _, *pair in ranked:
        existing_groups = [
            next((group for group in groups if pair[side] in group[side]), None) for side in (0, 1)
        ]
        if not any(existing_groups):
            groups.append([[pair[0]], [pair[1]]])
        for side, existing_group in enumerate(existing_groups[::-1]):
            if (
                existing_group
                and not all(existing_groups)
                and len(existing_group[1 - side]) == 1
                and pair[side].content_type is _ContentType.NAME
            ):
                new_tokens = pair[side].words
                covered_tokens = set().union(*(column.words for column in existing_group[side]))
                if len((new_tokens - covered_tokens) & pair[1 - side].words) > _MIN_OVERLAP * len(new_tokens):
                    existing_group[side] = sorted(
                        [*existing_group[side], pair[side]], key=unpaired[side].index
                    )
    return groups
