"""Infers from a sample what a field without a rule holds: names of one type or several, no names, or text."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from connectionlens.extraction.routing import WHOLE_VALUE_MODES, get_mode_without_model, needs_model
from connectionlens.model.column import Column
from connectionlens.model.entity import EntitySpan, EntityType, ExtractFunction, ExtractionRequest
from connectionlens.model.sampling import order_by_hash
from connectionlens.names.institutions import has_institution_word
from connectionlens.names.legal_forms import ends_with_legal_form
from connectionlens.text.normalization import tokenize_field_name
from connectionlens.text.word_lists import load_word_set

#: A field with fewer distinct values is not sampled.
MIN_SAMPLED_VALUE_COUNT = 400
_SAMPLE_SIZE = 200
#: After a sample without names, one value in this many is still checked.
_CHECK_INTERVAL = 10
#: The share of the sample that must be one name each, and the share of those that must have one type.
_MIN_NAME_SHARE, _MIN_TYPE_SHARE = 0.8, 0.97
#: A model often mistypes a bare surname or town, so less agreement suffices if the field name confirms it.
_MIN_TYPE_SHARE_WITH_FIELD_NAME = 0.6
_MAX_NAME_WORD_COUNT = 8
_INNER_CAPITAL = re.compile(r"\w\W+[A-ZÀ-ÖØ-Þ]")
_PARTY_SEPARATOR = re.compile(r";|\w\w ?/|\b[cC]/[oO]\b")
_PART_SEPARATOR = re.compile(r"\(|,.*,|\b(?:and|AND)\b")
_PLURALS = {"person": "people", "organization": "organisations", "location": "places"}

#: Returns the model's name spans for the values at the given indices.
_Predict = Callable[[Sequence[int]], list[list[EntitySpan]]]


class _Inference(NamedTuple):
    modes_by_index: dict[int, str | None]
    summary: str


def infer_modes(
    column: Column, modes: list[str | None], extract: ExtractFunction
) -> tuple[list[str | None], str]:
    """Return the new extraction mode of each value of `column`, and a summary for the user."""
    values = column.values

    def predict(indices: Sequence[int]) -> list[list[EntitySpan]]:
        results = extract([ExtractionRequest(values[index], str(modes[index])) for index in indices])
        return [[span for span in spans if span.type in WHOLE_VALUE_MODES] for spans in results]

    indices = order_by_hash(values, (index for index, mode in enumerate(modes) if needs_model(mode)))
    sample = indices[:_SAMPLE_SIZE]
    predictions = predict(sample)
    type_counts = Counter(
        filter(None, map(_get_whole_value_type, (values[index] for index in sample), predictions))
    )
    if not any(predictions):
        inference = _skip_values(values, indices[_SAMPLE_SIZE:], predict)
    elif type_counts.total() >= _MIN_NAME_SHARE * len(sample):
        inference = _assign_types(column, indices, type_counts, predict)
    else:
        count = sum(map(bool, predictions))
        inference = _Inference(
            {}, f"Mixed text, with names in {count} of {len(sample)} sampled values: all are read."
        )
    return [inference.modes_by_index.get(index, mode) for index, mode in enumerate(modes)], inference.summary


def _skip_values(values: list[str], indices: list[int], predict: _Predict) -> _Inference:
    """Skip the values that have no inner capital, unless a systematic sample of them has a name."""
    candidates = [index for index in indices if not _INNER_CAPITAL.search(values[index])]
    checked = candidates[::_CHECK_INTERVAL]
    for start in range(0, len(checked), _SAMPLE_SIZE):
        if any(predict(checked[start : start + _SAMPLE_SIZE])):
            return _Inference(
                {},
                f"No name in the first {_SAMPLE_SIZE} sampled values, but a later check found one: all are read.",
            )
    skipped = set(candidates) - set(checked)
    return _Inference(
        {index: get_mode_without_model(values[index]) for index in skipped},
        f"No name in {_SAMPLE_SIZE + len(checked):,} sampled values: {len(skipped):,} more like them are skipped.",
    )


def _assign_types(
    column: Column, indices: list[int], type_counts: Counter[str], predict: _Predict
) -> _Inference:
    """Make each value one name. The model types only those that the field and their form leave open."""
    values = column.values
    [(majority_type, count)] = type_counts.most_common(1)
    field_name = "".join(tokenize_field_name(column.field.name))
    is_confirmed = field_name in load_word_set("extraction/field_names", majority_type)
    is_uniform = (
        count >= (_MIN_TYPE_SHARE_WITH_FIELD_NAME if is_confirmed else _MIN_TYPE_SHARE) * type_counts.total()
    )
    modes: dict[int, str | None] = {}
    for index in indices:
        if majority_type != EntityType.LOCATION and _is_organization_name(values[index]):
            modes[index] = EntityType.ORGANIZATION.value
        elif is_uniform and _can_have_type(values[index], majority_type):
            modes[index] = majority_type
    typed_count = len(modes)
    remaining = [index for index in indices if index not in modes]
    for index, spans in zip(remaining, predict(remaining), strict=True):
        if entity_type := _get_whole_value_type(values[index], spans):
            modes[index] = entity_type
    types = _PLURALS[majority_type] if is_uniform else "several types"
    return _Inference(
        modes, f"Names of {types}: {typed_count:,} of {len(indices):,} values are typed without the model."
    )


def _get_whole_value_type(value: str, spans: list[EntitySpan]) -> str | None:
    """Return the type of `value` if it is one name, even one that the model split: `DOE, JANE`."""
    letter_counts: Counter[str] = Counter()
    for span in spans:
        letter_counts[span.type.value] += _count_letters(value[span.start : span.end])
    has_person = bool(letter_counts[EntityType.PERSON])
    # A rare surname is often missed, so half of a person's name suffices if the rest is capitalized too.
    min_coverage = 0.4 if has_person and (value.isupper() or value.istitle()) else 0.8
    if not spans or letter_counts.total() < min_coverage * _count_letters(value):
        return None
    if len(spans) == 1:
        return spans[0].type.value
    if _has_several_parts(value):
        return None
    if has_institution_word(value):
        return EntityType.ORGANIZATION.value if "," not in value else None
    # Half of a rare name is often labelled as a location or a company. `Lyon, France` stays two locations.
    is_list = all(" " in value[span.start : span.end] for span in spans) and "," in value
    return EntityType.PERSON.value if has_person and not is_list else None


def _is_organization_name(value: str) -> bool:
    # In `Smith AG`, the two capitals may be initials.
    if ends_with_legal_form(value) and (value.isupper() or len(value.rpartition(" ")[2]) > 2):
        return not _PARTY_SEPARATOR.search(value)
    return (
        " " in value and not value.islower() and has_institution_word(value) and not _has_several_parts(value)
    )


def _has_several_parts(value: str) -> bool:
    is_long = len(value.split()) > _MAX_NAME_WORD_COUNT
    return is_long or bool(_PARTY_SEPARATOR.search(value) or _PART_SEPARATOR.search(value))


def _can_have_type(value: str, entity_type: str) -> bool:
    if value.islower() or _has_several_parts(value):
        return False
    return entity_type == EntityType.ORGANIZATION or not (
        has_institution_word(value) or any(map(str.isdigit, value))
    )


def _count_letters(text: str) -> int:
    return sum(map(str.isalpha, text))
