"""Dictionary-encoded, normalized columns, and the statistics that classify their content."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from connectionlens.model.dictionary_encoding import factorize
from connectionlens.model.sampling import sample_evenly
from connectionlens.names.person import get_known_names
from connectionlens.tables.arrays import BoolArray, Float64Array, IndexPairs, Int64Array
from connectionlens.tables.similarity_join import apply_tf_idf, build_ngram_matrix
from connectionlens.text.dates import is_month_first, parse_date, starts_with_normalized_date
from connectionlens.text.normalization import normalize_text
from connectionlens.text.numbers import parse_numbers

if TYPE_CHECKING:
    from scipy.sparse import csr_array

#: Longer cells are truncated before comparison.
MAX_COMPARED_LENGTH = 1000

_MIN_SERIAL_VALUES = 30
_MIN_OPEN_VOCABULARY_SIZE = 100
_MIN_TEXT_WORD_COUNT = 4
MIN_NAME_WORD_COUNT, MAX_NAME_WORD_COUNT = 1.5, 7

_NUMERAL_PATTERN = re.compile(r"\b(?:\d+|[ivx]{2,4}|[iv]$)\b")
_INTEGER_PATTERN = re.compile(r"([-−])?(\d+)(?:[.,]0{1,2})?")
#: Prefilter for dates that end with the year. A date that starts with it is already in the normalized order.
_YEAR_LAST_PATTERN = re.compile(r"(?:\w{1,10}[-/., ]{1,2}){2,4}\d{4}")


@dataclass(frozen=True)
class EncodedColumn:
    """A column in which cells that differ only in case, accents, punctuation or spaces share a code."""

    name: str
    #: The normalized value of each code, sorted.
    values: list[str]
    #: The code of each row; -1 for null.
    codes: Int64Array
    #: The numeric value of each code, if the column contains real-valued amounts.
    amounts: Float64Array | None = None

    @classmethod
    def from_cells(cls, name: str, cells: Sequence[str]) -> Self:
        raw_values, raw_codes = factorize(cells)
        if (amounts := _parse_amounts(raw_values)) is None:
            return cls.from_normalized(name, normalize_cells(raw_values), raw_codes)
        column = cls.from_normalized(name, amounts, raw_codes)
        return replace(column, amounts=np.array(column.values, float))

    @classmethod
    def from_normalized(cls, name: str, forms: list[str], form_indices: Int64Array) -> Self:
        """Encode the column in which row `i` has the normalized value `forms[form_indices[i]]`."""
        forms_by_key = {form.replace(" ", ""): form for form in sorted(forms) if form}
        codes_by_key = {key: code for code, key in enumerate(forms_by_key)}
        codes = np.array([codes_by_key.get(form.replace(" ", ""), -1) for form in forms], np.int64)
        return cls(name, list(forms_by_key.values()), codes[form_indices])

    @cached_property
    def counts(self) -> Int64Array:
        return np.bincount(self.codes[self.codes >= 0], minlength=len(self.values))

    def count_by_table(self, left_row_count: int) -> list[Int64Array]:
        left_counts = np.bincount(self.codes[:left_row_count] + 1, minlength=len(self.values) + 1)[1:]
        return [left_counts, self.counts - left_counts]

    @property
    def fill_rate(self) -> float:
        """The fraction of non-null rows."""
        return float(self.counts.sum() / len(self.codes))

    @property
    def selectivity(self) -> float:
        """Distinct values divided by non-null cells."""
        return len(self.values) / int(self.counts.sum())

    @cached_property
    def collision_probability(self) -> float:
        """The probability that two random non-null cells are equal."""
        return float(((self.counts / self.counts.sum()) ** 2).sum())

    @property
    def information(self) -> float:
        """The collision entropy in nats, weighted by the fill rate."""
        return float(-self.fill_rate * np.log(self.collision_probability))

    @cached_property
    def mean_word_count(self) -> float:
        return 1 + "".join(self.values).count(" ") / len(self.values)

    @cached_property
    def digit_fraction(self) -> float:
        sample = "".join(sample_evenly(self.values, 100)).replace(" ", "")
        return sum(map(str.isdigit, sample)) / len(sample)

    @property
    def is_numeric(self) -> bool:
        """Whether the values are mostly digits, like dates, phone numbers and codes."""
        return self.digit_fraction > 0.4

    @cached_property
    def is_date(self) -> bool:
        """Whether most values are dates or timestamps."""
        sample = sample_evenly(self.values, 100)
        return sum(map(starts_with_normalized_date, sample)) > 0.7 * len(sample)

    @cached_property
    def is_serial(self) -> bool:
        """Whether every row has a unique code."""
        return len(self.values) >= _MIN_SERIAL_VALUES and self.selectivity == 1 and self.is_code

    @cached_property
    def is_code(self) -> bool:
        """Whether the values are numeric or share a prefix, like references and URLs."""
        prefixes = {value[:3] for value in self.values}
        return self.is_numeric or (len(self.values) >= _MIN_SERIAL_VALUES and len(prefixes) <= 2)

    @property
    def is_open_vocabulary(self) -> bool:
        """Whether the column has too many distinct non-numeric values to be categorical."""
        return len(self.values) >= _MIN_OPEN_VOCABULARY_SIZE and not self.is_numeric

    @cached_property
    def is_closed_vocabulary(self) -> bool:
        """Whether few cells have a unique value, as in a category or a foreign key."""
        return self.selectivity < 0.1 and bool((self.counts == 1).sum() < 0.02 * self.counts.sum())

    @property
    def is_name(self) -> bool:
        """Whether the values are selective phrases of a few words, like person or organization names."""
        is_selective = self.selectivity >= 0.2 or self.is_open_vocabulary
        is_alphabetic = self.digit_fraction < 0.1 and not self.is_code
        return (
            MIN_NAME_WORD_COUNT <= self.mean_word_count <= MAX_NAME_WORD_COUNT
            and is_selective
            and is_alphabetic
        )

    @property
    def is_text(self) -> bool:
        """Whether the values are titles or descriptions, which two sources rarely word identically."""
        return self.mean_word_count >= _MIN_TEXT_WORD_COUNT and self.selectivity >= 0.3 and not self.is_code

    @cached_property
    def has_person_names(self) -> bool:
        """Whether many of the tokens are known given names or surnames, or initials."""
        tokens = " ".join(
            self.decode_cells(np.arange(0, len(self.codes), 1 + len(self.codes) // 300))
        ).split()
        known_names = get_known_names()
        is_name_token = [token in known_names or (len(token) == 1 and token.isalpha()) for token in tokens]
        return not self.is_code and len(set(tokens)) > 20 and sum(is_name_token) > 0.15 * len(tokens)

    @cached_property
    def compact_forms(self) -> list[NDArray[np.object_]]:
        """The values without spaces: in original token order and, for multi-word columns, with sorted tokens."""
        forms = [[value.replace(" ", "") for value in self.values]]
        if self.mean_word_count > 1.3 and not self.is_numeric:
            forms.append(["".join(sorted(value.split())) for value in self.values])
        return [np.array(values, object) for values in forms]

    @cached_property
    def trigrams(self) -> "csr_array":
        """The TF-IDF trigram vector of each value."""
        return apply_tf_idf(build_ngram_matrix(self.values, 3))

    @cached_property
    def lengths(self) -> Int64Array:
        return np.fromiter(map(len, self.compact_forms[0]), np.int64, len(self.values))

    @cached_property
    def _numeral_codes(self) -> Int64Array:
        """Per value, codes of its first and last Arabic or Roman numeral token; 0 if it has none."""
        numerals = [_NUMERAL_PATTERN.findall(value) or [""] for value in self.values]
        codes = factorize(["", *(tokens[index] for tokens in numerals for index in (0, -1))])[1]
        return codes[1:].reshape(-1, 2)

    @cached_property
    def has_numeral(self) -> BoolArray:
        """Whether each value has a numeral token."""
        return self._numeral_codes[:, 0] > 0

    def find_numeral_conflicts(self, codes: IndexPairs) -> BoolArray:
        """Return which pairs of values have different numerals, like adjacent addresses or successive funds."""
        left, right = self._numeral_codes[codes.left], self._numeral_codes[codes.right]
        # An extra numeral on one side, such as an apartment number, is no conflict.
        has_two = (left[:, 0] != left[:, 1]) & (right[:, 0] != right[:, 1])
        differs = (left[:, 0] != right[:, 0]) | (has_two & (left[:, 1] != right[:, 1]))
        return np.asarray(differs & (left[:, 0] > 0) & (right[:, 0] > 0))

    def decode_cells(self, rows: Int64Array | None = None) -> list[str]:
        values = [*self.values, ""]
        return list(map(values.__getitem__, (self.codes if rows is None else self.codes[rows]).tolist()))


def _parse_amounts(raw_values: list[str]) -> list[str] | None:
    """Return `raw_values` as float literals, or None unless all are numeric and over 20% are fractional."""
    cells = [cell for cell in raw_values if cell.strip()]
    # Test the first cell alone, which rejects most columns.
    if not parse_numbers(cells[:1]) or len(numbers := parse_numbers(cells)) < len(cells):
        return None
    if sum(not number.is_integer() for number in numbers.values()) <= len(raw_values) / 5:
        return None
    return [repr(numbers[cell]) if cell in numbers else "" for cell in raw_values]


def normalize_cells(raw_cells: list[str]) -> list[str]:
    """Normalize `raw_cells`. Dates become `YYYY MM DD`, and `1987.0` becomes `1987`."""
    cells = [cell.strip()[:MAX_COMPARED_LENGTH] for cell in raw_cells]
    digit_indices = [index for index, cell in enumerate(cells) if cell[-1:].isdigit()]
    date_indices = [index for index in digit_indices if _YEAR_LAST_PATTERN.fullmatch(cells[index])]
    month_first = is_month_first(cells[index] for index in date_indices)
    for index in date_indices:
        if (date := parse_date(cells[index], month_first)) and date.day:
            cells[index] = date.isoformat()
    for index in digit_indices:
        if integer := _INTEGER_PATTERN.fullmatch(cells[index]):
            # Normalization removes the sign, which distinguishes a refund from its payment.
            cells[index] = f"minus {integer[2]}" if integer[1] else integer[2]
    return list(map(normalize_text, cells))
