"""Dictionary-encoded columns, field rules and the null labels of values."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import TYPE_CHECKING, NamedTuple, Self

from connectionlens.model.entity import EntityProfile, TextSpans
from connectionlens.model.tree import Field, Kind

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class FieldContent(StrEnum):
    """The values of the rules key `holds`. With an entity type, each value is one name of that type."""

    PERSON = auto()
    ORGANIZATION = auto()
    LOCATION = auto()
    #: Run no NER.
    SKIP = auto()
    #: Always run NER.
    TEXT = auto()


class FieldRule(NamedTuple):
    """The settings that a preset or the user's rules file assigns to a field."""

    #: A `FieldContent` value, or empty to infer it from a sample.
    holds: str = ""
    #: The entity counts that a value must satisfy to be non-null.
    profile: EntityProfile = ()
    language: str = ""
    #: The scheme (`pmid`, `orcid`) of which the values are identifiers.
    identifier: str = ""
    #: False to disable joins on equal values.
    joins: bool = True
    #: The attribute type that the value gives the nearest person: `birth_date`, `orcid`, `affiliation`.
    evidence: str = ""


NO_RULE = FieldRule()


@dataclass(slots=True)
class Column:
    """The distinct values of a field and their occurrences, dictionary-encoded."""

    field: Field
    values: list[str]
    #: The occurrence count of each value.
    counts: list[int]
    #: For each occurrence, in document order: its index in `values`, and the node index of its record.
    codes: "NDArray[np.int64]"
    record_indices: "NDArray[np.int64]"
    rule: FieldRule = NO_RULE

    @classmethod
    def from_cells(cls, column_name: str, cells: Sequence[str], rule: FieldRule = NO_RULE) -> Self:
        """Encode a table column. Each row is a record, and an empty cell is no occurrence."""
        import numpy as np

        from connectionlens.model.dictionary_encoding import factorize

        values, codes = factorize(["", *cells])
        row_indices = np.flatnonzero(codes[1:])
        codes = codes[row_indices + 1] - 1
        field = Field(column_name, column_name, Kind.CELL)
        return cls(field, values[1:], np.bincount(codes).tolist(), codes, row_indices, rule)


class NullFilterMode(StrEnum):
    """The method that detects disguised missing values."""

    AUTO = "auto"
    FOREST = "forest"
    PROFILE = "profile"
    OFF = "off"


class NullStatus(StrEnum):
    """The null classification of a value. Only `REAL` values join records."""

    REAL = "real"
    NULL = "null"
    #: Possibly valid, such as an amount of 0. It counts as missing only after the user confirms it.
    SUSPECTED = "suspected"
    #: Partly redacted, such as `SCI [Données non publiées]`.
    REDACTED = "redacted"


class NullLabel(NamedTuple):
    """The null classification of one value of one column."""

    status: NullStatus
    reason: str = ""
    #: The confidence in `status`, from 0.5 to 1.
    confidence: float = 1.0
    #: The spans of a real or redacted value that are excluded from NER: negated statements and redactions.
    masked_spans: TextSpans = ()


REAL_LABEL = NullLabel(NullStatus.REAL)


class LabeledValue(NamedTuple):
    """The result of a detector that compares the columns of a source."""

    column_index: int
    value_index: int
    label: NullLabel
