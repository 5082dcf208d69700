"""Locate the towns of 15,000 inhabitants or more on a coarse grid, and identify states and provinces."""

from functools import cache
from typing import NamedTuple, Self

from connectionlens.names.territories import get_default_country
from connectionlens.text.normalization import normalize_text
from connectionlens.text.word_lists import load_word_file, load_word_map, split_terms

_FILE = "names/towns"
CELLS_PER_DEGREE = 2
#: About 100 km, which covers a metropolitan area.
_MAX_CELL_DISTANCE = 2


class Site(NamedTuple):
    """A country code and, if the town is known, the row and column of its grid cell."""

    country: str
    cell: tuple[int, ...] = ()

    @classmethod
    def from_text(cls, text: str) -> Self:
        """Invert `format_text`. A country code alone is a valid `text`."""
        country, *cell = text.split(",")
        return cls(country, tuple(map(int, cell)))

    def format_text(self) -> str:
        return ",".join(map(str, (self.country, *self.cell)))

    def is_near(self, other: Self) -> bool:
        """Return whether the sites can be one: in one country, and in nearby cells if both have a cell."""
        distances = (abs(left - right) for left, right in zip(self.cell, other.cell, strict=False))
        return self.country == other.country and max(distances, default=0) <= _MAX_CELL_DISTANCE


def locate_town(name: str, country: str | None) -> Site | None:
    """Return the site of the largest town called `name` in `country`, or by default in the world."""
    country = country or get_default_country(name)
    cell = country and _load_cells(country).get(normalize_text(name))
    return Site.from_text(f"{country},{cell}") if cell else None


def parse_state(text: str, country: str | None) -> str | None:
    """Return the ISO 3166-2 code of the state that `text` names, or abbreviates as `MA` does in `country`."""
    if len(abbreviation := text.replace(".", "")) <= 3:
        code = f"{country or 'US'}-{abbreviation}"
        return code if code in load_word_file(_FILE)["states"] else None
    return load_word_map(_FILE, "states").get(normalize_text(text))


@cache
def _load_cells(country: str) -> dict[str, str]:
    return dict(term.split(":") for term in split_terms(load_word_file(_FILE)["cells"].get(country, "")))
