"""Classification of free-text fields. A field's category determines which clauses may be masked."""

import re
from enum import Enum, auto
from functools import cache, lru_cache

from connectionlens.model.column import Column
from connectionlens.model.sampling import sample_evenly
from connectionlens.nulls.patterns import (
    build_alternation,
    compile_pattern,
    get_word_list,
    matches_field_name,
)
from connectionlens.text.normalization import tokenize_field_name

_MIN_VALUE_COUNT = 3
_SAMPLE_SIZE = 40
_MAX_STATEMENT_LENGTH = 5000


class FieldCategory(Enum):
    #: Conflicts of interest. Denials and boilerplate are masked.
    INTERESTS = auto()
    #: Funding, comments and other activities. Denials and statements of absence are masked.
    DECLARATIONS = auto()
    #: Titles. Denials are masked, but the value is never null.
    TITLES = auto()
    #: Any other text. Only explicit denials are masked.
    OTHER = auto()


def classify_field(column: Column) -> FieldCategory:
    """Return the category of `column`, inferred from its field name or else from its values."""
    category = _classify_by_name(column.field.name, column.field.path)
    if category in (FieldCategory.INTERESTS, FieldCategory.TITLES):
        return category
    if _contains_disclosures(column.values):
        return FieldCategory.INTERESTS
    return FieldCategory.DECLARATIONS if column.rule.profile else category


def has_disclosure_heading(text: str) -> bool:
    """Return whether `text` starts with a heading such as `Competing interests:`."""
    return bool(_compile_heading_pattern().match(text)) and len(text) <= _MAX_STATEMENT_LENGTH


@cache
def _compile_heading_pattern() -> re.Pattern[str]:
    return re.compile(
        rf"\s{{0,40}}(?i:declarations? of )?{build_alternation('interests')}(?i: statement)?\s?:"
    )


@lru_cache(maxsize=4096)
def _classify_by_name(name: str, path: str) -> FieldCategory:
    if get_word_list("containers", "headings").issuperset(tokenize_field_name(name)):
        name = " ".join(re.findall(r"[^\W\d][\w -]*", path)[-2:])
    for category in (FieldCategory.TITLES, FieldCategory.INTERESTS, FieldCategory.DECLARATIONS):
        if matches_field_name(name, category.name.lower()):
            return category
    return FieldCategory.OTHER


def _contains_disclosures(values: list[str]) -> bool:
    """Return whether most `values` match disclosure or denial patterns, and several are formal statements."""
    if len(values) < _MIN_VALUE_COUNT:
        return False
    sample = sample_evenly(values, _SAMPLE_SIZE)
    min_count = max(_MIN_VALUE_COUNT, len(sample) / 4)
    keyword_texts = [
        text
        for text in sample
        if 15 < len(text) <= _MAX_STATEMENT_LENGTH and _compile_stem_pattern().search(text.lower())
    ]
    if len(keyword_texts) < min_count:
        return False
    formal_statements = {
        text
        for text in keyword_texts
        if has_disclosure_heading(text) or compile_pattern("denial").search(text)
    }
    statement_count = sum(
        text in formal_statements or bool(compile_pattern("disclosure").search(text)) for text in sample
    )
    return len(formal_statements) >= min_count and statement_count >= 0.6 * len(sample)


@cache
def _compile_stem_pattern() -> re.Pattern[str]:
    return re.compile("|".join(sorted(get_word_list("interest_stems"))))
