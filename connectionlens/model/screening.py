"""The input of screening."""

from typing import NamedTuple


class ListEntry(NamedTuple):
    """A name to screen, with the other cells of its row as written. A missing cell is empty."""

    name: str
    #: ISO 8601, possibly only a year or a month.
    birth_date: str = ""
    country: str = ""
    identifiers: tuple[str, ...] = ()
