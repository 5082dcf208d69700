"""The encoded rows of one or two tables."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations, filterfalse, permutations, repeat
from typing import NamedTuple, Self

import numpy as np

from connectionlens.tables.arrays import BoolArray, IndexPairs, Int64Array
from connectionlens.tables.linkage.encoded_column import MAX_NAME_WORD_COUNT, EncodedColumn
from connectionlens.tables.linkage.name_comparison import NameComparator
from connectionlens.tables.linkage.text_columns import join_cells, select_text_columns

#: Relations between two columns are searched among this many most informative columns, since the cost is quadratic.
MAX_RELATED_COLUMNS = 20
#: A name column must be among this many most informative columns.
_MAX_NAME_COLUMN_RANK = 4
#: The name column dominates if the other short columns together have less information than this, in nats.
_MAX_MINOR_INFORMATION = 5


class SwappableColumns(NamedTuple):
    first: int
    second: int
    #: By code of the first column, the code of that value in the second; -2 if it is absent or null.
    mapped_codes: Int64Array


@dataclass(frozen=True)
class LinkageRows:
    """Encoded rows, sorted by content so that no result depends on the input order."""

    #: In descending order of information, except that a selective name column is first and descriptions are last.
    columns: list[EncodedColumn]
    #: The input index of each row. Right-table indices follow the left-table indices.
    input_indices: Int64Array
    #: None for deduplication.
    left_row_count: int | None
    #: The columns that form the text of a free-text row. Empty for structured rows.
    text_columns: list[EncodedColumn] = field(default_factory=list)

    @classmethod
    def from_cells(
        cls, cells: Mapping[str, Sequence[str]], row_count: int, left_row_count: int | None
    ) -> Self:
        """Encode the columns of `cells` that have a value in each table."""
        encoded = (EncodedColumn.from_cells(name, column) for name, column in cells.items())
        sides = (
            (slice(None),) if left_row_count is None else (slice(left_row_count), slice(left_row_count, None))
        )
        columns = _sort_by_information(
            column for column in encoded if all((column.codes[side] >= 0).any() for side in sides)
        )
        is_right = np.arange(row_count) >= (left_row_count or 0)
        order = np.lexsort([*(column.codes for column in columns[::-1]), is_right])
        columns = [replace(column, codes=column.codes[order]) for column in columns]
        if text_columns := select_text_columns(columns, left_row_count):
            return cls(columns, order, left_row_count, text_columns)
        columns = _sort_by_information(_remove_redundant_tokens(columns))
        columns.sort(key=_is_long_text)
        if (index := _find_name_column(columns)) is not None and columns[index].selectivity >= 0.4:
            columns.insert(0, columns.pop(index))
        return cls(columns, order, left_row_count)

    def __len__(self) -> int:
        return len(self.input_indices)

    @cached_property
    def sorted_indices(self) -> Int64Array:
        """The inverse permutation of `input_indices`."""
        return np.argsort(self.input_indices)

    @property
    def row_counts(self) -> list[int]:
        """The row count of each table."""
        return (
            [len(self)]
            if self.left_row_count is None
            else [self.left_row_count, len(self) - self.left_row_count]
        )

    @property
    def pair_count(self) -> int:
        """The number of possible pairs."""
        if self.left_row_count is None:
            return len(self) * (len(self) - 1) // 2
        return self.left_row_count * (len(self) - self.left_row_count)

    @property
    def is_free_text(self) -> bool:
        return bool(self.text_columns)

    @cached_property
    def short_columns(self) -> list[EncodedColumn]:
        """The columns other than descriptions; a prefix of `columns` for structured rows."""
        return list(filterfalse(_is_long_text, self.columns)) or self.columns

    @cached_property
    def name_column_index(self) -> int | None:
        """The index of the most informative name column of structured rows."""
        return None if self.is_free_text else _find_name_column(self.columns)

    @cached_property
    def name_comparator(self) -> NameComparator | None:
        index = self.name_column_index
        return None if index is None else NameComparator(self.columns[index], self.left_row_count)

    @cached_property
    def is_name_list(self) -> bool:
        """Whether a name column is the only substantial evidence."""
        if self.name_comparator is None:
            return False
        others = [column for column in self.short_columns if column is not self.name_comparator.column]
        # In a small table even a unique column has little measured information.
        if any(column.selectivity * column.fill_rate > 0.5 for column in others):
            return False
        return sum(column.information for column in others) < _MAX_MINOR_INFORMATION

    @cached_property
    def texts(self) -> list[str]:
        """Each row as one text, without amounts and descriptions, which would dominate the similarity."""
        textual = [column for column in self.short_columns if column.amounts is None]
        return join_cells(self.text_columns or textual or self.columns)

    @cached_property
    def swappable_columns(self) -> list[SwappableColumns]:
        """The pairs of selective columns that share values, such as given names and surnames."""
        codes_by_column = {
            index: {value: code for code, value in enumerate(column.values)}
            for index, column in enumerate(self.columns[:MAX_RELATED_COLUMNS])
            if column.collision_probability <= 0.2
        }
        return [
            SwappableColumns(first, second, np.array([*map(codes.get, values, repeat(-2)), -2]))
            for (first, values), (second, codes) in combinations(codes_by_column.items(), 2)
            if not codes.keys().isdisjoint(values.keys())
        ]

    def find_exact_copies(self, pairs: IndexPairs) -> BoolArray:
        """Return which `pairs` are equal in all columns and have too much content to be a coincidence."""
        selective = [column for column in self.columns if column.is_text or column.is_open_vocabulary]
        is_copy, indices = np.zeros(pairs.size, bool), np.arange(pairs.size)
        if not selective:
            return is_copy
        for column in self.columns:
            indices = indices[column.codes[pairs.left[indices]] == column.codes[pairs.right[indices]]]
        rows = pairs.left[indices]
        fill_rates = np.mean([column.codes[rows] >= 0 for column in self.columns], axis=0)
        is_copy[indices] = (fill_rates > 0.5) & np.any(
            [column.codes[rows] >= 0 for column in selective], axis=0
        )
        return is_copy

    def sample_random_pairs(self, pair_count: int) -> IndexPairs:
        rng = np.random.default_rng(0)
        left = rng.integers(self.left_row_count or len(self), size=pair_count)
        right = rng.integers(self.left_row_count or 0, len(self), pair_count)
        return IndexPairs(left, right).take(left != right)


def _find_name_column(columns: list[EncodedColumn]) -> int | None:
    """Return the index of the column that most probably names the rows: person names, else selective short phrases."""
    ranks = {
        index: (column.selectivity < 0.4, not column.has_person_names, column.is_text)
        for index, column in enumerate(columns[:_MAX_NAME_COLUMN_RANK])
        if column.is_name and column.fill_rate >= 0.5
    }
    return min(ranks, key=ranks.__getitem__, default=None)


def _is_long_text(column: EncodedColumn) -> bool:
    """Return whether `column` is a description, which in structured rows is only supporting evidence."""
    return column.mean_word_count > MAX_NAME_WORD_COUNT


def _sort_by_information(columns: Iterable[EncodedColumn]) -> list[EncodedColumn]:
    return sorted(columns, key=lambda column: (-column.information, column.name))


def _remove_redundant_tokens(columns: list[EncodedColumn]) -> list[EncodedColumn]:
    """Remove from each column the tokens that it repeats from other columns, so that they count once.

    Beside a first name and a surname, only the middle names of a full name remain.
    """
    if not columns:
        return []
    row_count = len(columns[0].codes)
    sample = np.linspace(0, row_count - 1, min(row_count, 300)).astype(np.int64)
    tokens = [
        [set(cell.split()) for cell in column.decode_cells(sample)]
        for column in columns[:MAX_RELATED_COLUMNS]
    ]
    parts: dict[int, list[EncodedColumn]] = {}
    for whole, part in permutations(range(len(tokens)), 2):
        if _contains_tokens(tokens[whole], tokens[part]) and (
            whole > part or not _contains_tokens(tokens[part], tokens[whole])
        ):
            parts.setdefault(whole, []).append(columns[part])
    remainders = (
        _subtract_tokens(column, parts[index]) if index in parts else column
        for index, column in enumerate(columns)
    )
    return [column for column in remainders if column.values]


def _contains_tokens(wholes: list[set[str]], parts: list[set[str]]) -> bool:
    is_subset = [part <= whole for whole, part in zip(wholes, parts, strict=True) if whole and part]
    return len(is_subset) >= 3 and sum(is_subset) >= 0.9 * len(is_subset)


def _subtract_tokens(whole: EncodedColumn, parts: list[EncodedColumn]) -> EncodedColumn:
    combination_ids = whole.codes
    for part in parts:
        keys = combination_ids * (len(part.values) + 1) + part.codes
        _, rows, combination_ids = np.unique(keys, return_index=True, return_inverse=True)
    part_texts = map(" ".join, zip(*(part.decode_cells(rows) for part in parts), strict=True))
    remainders = [
        " ".join(filterfalse(part_text.split().__contains__, cell.split()))
        for cell, part_text in zip(whole.decode_cells(rows), part_texts, strict=True)
    ]
    return EncodedColumn.from_normalized(whole.name, remainders, combination_ids)
