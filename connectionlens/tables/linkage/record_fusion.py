"""Record fusion: merging the rows of each cluster. Every merge function is independent of row order."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import permutations
from typing import NamedTuple

from connectionlens.model.table import Table
from connectionlens.rules.matching_dependencies import MergeFunction
from connectionlens.tables.linkage.encoded_column import normalize_cells
from connectionlens.text.normalization import normalize_text
from connectionlens.text.numbers import parse_numbers

_WORD_PATTERN = re.compile(r"\w+")
#: Two values are spliced if the end of one and the start of the other share this many tokens.
_MIN_OVERLAP_TOKENS = 2
#: Larger sets of values are not searched for overlaps, since the search is cubic.
_MAX_COMBINED_VALUES = 20


class FusionSource(NamedTuple):
    """One input table of a fusion."""

    table: Table
    #: `table` with nulls blanked.
    clean_table: Table
    row_ids: list[str]
    #: The name of the output column that lists the ids of the merged rows of this table.
    id_column_name: str
    #: The output column name of each column that is paired with a column of an earlier table.
    paired_names: Mapping[str, str]


def merge_clusters(
    sources: Sequence[FusionSource], clusters: list[list[int]], functions: Mapping[str, MergeFunction]
) -> Table:
    """Return one row per cluster. Row indices run through all `sources`; `functions` is keyed by input column."""
    columns: dict[str, list[str]] = {}
    for output_name, names in _align_columns(sources).items():
        function = next(
            (functions[name] for name in names.values() if name in functions), MergeFunction.COMMONEST
        )
        raw_cells, clean_cells = (
            _stack_cells(sources, {index: tables[index].columns[name] for index, name in names.items()})
            for tables in ([source.table for source in sources], [source.clean_table for source in sources])
        )
        columns[output_name] = [
            merge_values((clean_cells[row] for row in rows), function)
            or merge_values((raw_cells[row] for row in rows), function)
            for rows in clusters
        ]
    id_columns: dict[str, list[str]] = {}
    for index, source in enumerate(sources):
        output_name, row_ids = source.id_column_name, _stack_cells(sources, {index: source.row_ids})
        while output_name in columns:
            output_name += "_"
        id_columns[output_name] = [
            "; ".join(sorted(filter(None, map(row_ids.__getitem__, rows)))) for rows in clusters
        ]
    return Table(sources[0].table.name, id_columns | columns)


def merge_values(cells: Iterable[str], function: MergeFunction) -> str:
    """Return the merged value of `cells`, ignoring empty ones."""
    counts = Counter(cell for cell in cells if cell.strip())
    if len(counts) <= 1:
        return next(iter(counts), "")
    values = sorted(counts)
    match function:
        case MergeFunction.LONGEST:
            return max(values, key=lambda value: (len(value.strip()), counts[value]))
        case MergeFunction.COMMONEST:
            return max(values, key=lambda value: (counts[value], len(value.strip())))
        case MergeFunction.UNION:
            return "; ".join(_combine_values(values))
        case MergeFunction.INFORMATIVE:
            return max(_combine_values(values, allow_initials=True), key=len)
        case MergeFunction.MIN | MergeFunction.MAX:
            return _sort_by_value(values)[0 if function is MergeFunction.MIN else -1]


def _align_columns(sources: Sequence[FusionSource]) -> dict[str, dict[int, str]]:
    """Map each output column to its input column in each source, by source index."""
    columns: dict[str, dict[int, str]] = {}
    for index, source in enumerate(sources):
        for name in source.clean_table.columns:
            output_name = source.paired_names.get(name, name)
            while index in columns.get(output_name, ()):
                output_name += "_"
            columns.setdefault(output_name, {})[index] = name
    return columns


def _stack_cells(sources: Sequence[FusionSource], cells_by_source: Mapping[int, list[str]]) -> list[str]:
    return [
        cell
        for index, source in enumerate(sources)
        for cell in cells_by_source.get(index, [""] * len(source.table))
    ]


def _combine_values(values: list[str], allow_initials: bool = False) -> list[str]:
    """Replace pairs of `values` by a value that has the information of both, until no such pair remains."""
    while len(values) <= _MAX_COMBINED_VALUES:
        for first, second in permutations(sorted(values, key=lambda value: (-len(value), value)), 2):
            if combined := _combine_pair(first, second, allow_initials):
                values = sorted({*values} - {first, second} | {combined})
                break
        else:
            break
    return values


def _combine_pair(first: str, second: str, allow_initials: bool) -> str | None:
    """Return `first` if it contains `second`, their splice if they overlap, else None."""
    first_words, second_words = (list(_WORD_PATTERN.finditer(value)) for value in (first, second))
    first_tokens, second_tokens = (
        [normalize_text(word[0]) for word in words] for words in (first_words, second_words)
    )
    if not second_tokens:
        return None
    if allow_initials:
        remaining = iter(first_tokens)
        if all(any(token in (other, other[:1]) for other in remaining) for token in second_tokens):
            return first
    # One shared token is too little: `York` and `New York` are different values, as are `A+` and `A-`.
    if (
        len(second_tokens) >= _MIN_OVERLAP_TOKENS
        and f" {' '.join(second_tokens)} " in f" {' '.join(first_tokens)} "
    ):
        return first
    for size in range(min(len(first_tokens), len(second_tokens)) - 1, _MIN_OVERLAP_TOKENS - 1, -1):
        if first_tokens[-size:] == second_tokens[:size]:
            return first[: first_words[-size].start()] + second[second_words[0].start() :]
    return None


def _sort_by_value(values: list[str]) -> list[str]:
    """Sort numbers numerically, dates chronologically, and other text alphabetically."""
    if len(numbers := parse_numbers(values)) == len(values):
        return sorted(values, key=numbers.__getitem__)
    return [value for _, value in sorted(zip(normalize_cells(values), values, strict=True))]
