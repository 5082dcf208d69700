"""The in-memory table type of the `table` commands."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from connectionlens.model.errors import build_unknown_name_error


@dataclass(frozen=True, slots=True)
class Table:
    """Equal-length columns, keyed by name. Cells are raw strings; an empty string is null."""

    name: str
    columns: dict[str, list[str]]
    #: The path of the file or loaded source that the table was read from, if any.
    source: str = field(default="", compare=False)

    @classmethod
    def from_rows(cls, name: str, column_names: Iterable[str], rows: Iterable[Sequence[str]]) -> Self:
        rows = list(rows)
        return cls(
            name,
            {column_name: [row[index] for row in rows] for index, column_name in enumerate(column_names)},
        )

    def select_columns(self, column_names: Iterable[str]) -> Self:
        return replace(self, columns={name: self.columns[name] for name in column_names})

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def find_column_name(self, name: str) -> str | None:
        """Return `name` if it is a column, else the only column that differs in case, spacing or Unicode form."""
        if name in self.columns:
            return name
        key = _normalize_column_name(name)
        matches = [column_name for column_name in self.columns if _normalize_column_name(column_name) == key]
        return matches[0] if len(matches) == 1 else None

    def resolve_column_name(self, name: str, location: str = "") -> str:
        """Like `find_column_name`, but raise `UsageError`, prefixed with `location`, if `name` is unknown."""
        if (column_name := self.find_column_name(name)) is None:
            raise build_unknown_name_error(f"column of {self.name}", name, self.columns, location)
        return column_name

    def column(self, heading: str, location: str = "") -> list[str]:
        """Return the cells of the column that `resolve_column_name` finds."""
        return self.columns[self.resolve_column_name(heading, location)]

    def rows(self) -> Iterator[tuple[str, ...]]:
        return zip(*self.columns.values(), strict=True)


def _normalize_column_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())
