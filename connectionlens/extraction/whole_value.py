"""Extracts a value that its field declares to be one name."""

import re

from connectionlens.extraction.tokenization import INVISIBLE_CHARACTERS
from connectionlens.model.entity import EntitySpan, EntityType

_PADDING = f" \t\r\n\u00a0\u202f,;:*{INVISIBLE_CHARACTERS}"
_MAX_LENGTH = {EntityType.PERSON: 100, EntityType.ORGANIZATION: 300, EntityType.LOCATION: 150}
_MAX_LOWERCASE_WORDS_IN_PERSON = 5
_URI_OR_EMAIL = re.compile(r"://|\S@\S")
_NUMBER = re.compile(r"\d\d")
_ALPHANUMERIC_NAME = re.compile(r"[^\W\d_].*\w|\d[^\W\d_]", re.DOTALL)


def extract_whole_value(text: str, entity_type: EntityType) -> list[EntitySpan]:
    """Return one span over `text` without its padding, or none if it cannot be a name of `entity_type`."""
    name = text.strip(_PADDING)
    if (
        len(name) > _MAX_LENGTH[entity_type]
        or _URI_OR_EMAIL.search(name)
        or not _ALPHANUMERIC_NAME.search(name)
    ):
        return []
    if entity_type is EntityType.PERSON and (
        _NUMBER.search(name) or sum(map(str.islower, name.split())) > _MAX_LOWERCASE_WORDS_IN_PERSON
    ):
        return []
    start = len(text) - len(text.lstrip(_PADDING))
    return [EntitySpan(start, start + len(name), entity_type, 1.0)]
