"""Map the names of countries, regions and towns to ISO 3166-1 alpha-2 country codes."""

from functools import lru_cache

from connectionlens.text.normalization import normalize_text
from connectionlens.text.word_lists import load_word_file, load_word_map

_FILE = "names/territories"


def _normalize_territory(text: str) -> str:
    return normalize_text(text.replace(".", "")).removeprefix("the ")


@lru_cache(maxsize=1 << 14)
def parse_territory(text: str) -> str | None:
    """Return the code of the country that `text` names, or that contains the state or province it names."""
    name = _normalize_territory(text)
    return load_word_map(_FILE, "countries").get(name) or load_word_map(_FILE, "regions").get(name)


@lru_cache(maxsize=1 << 12)
def parse_country(text: str) -> str | None:
    """Return the country code for a value of a country field: a territory, a demonym or an ISO code."""
    name = _normalize_territory(text)
    # ISO 3166-2 codes, such as `US-DE`, start with the country.
    code = text.strip()[:2].upper()
    if text.strip()[2:3] in ("", "-") and code in load_word_file(_FILE)["alpha3"]:
        return code
    return (
        load_word_map(_FILE, "alpha3").get(name)
        or parse_territory(text)
        or load_word_map(_FILE, "demonyms").get(name)
    )


def get_default_country(town: str) -> str | None:
    """Return the country of the town that `town` denotes by default: by far the largest with that name."""
    return load_word_map(_FILE, "towns").get(normalize_text(town))
