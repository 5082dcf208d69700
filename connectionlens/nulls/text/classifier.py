"""Clause-level null classification of free text.

A value is null if none of its clauses is informative. In a real value, denials and boilerplate become
masked spans, which NER skips, so that a denied organization links nobody.

The bundled forest classifies English and French clauses. In the other languages that have patterns, a denial
pattern alone decides.
"""

from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

from connectionlens.model.column import REAL_LABEL, Column, NullLabel, NullStatus
from connectionlens.nulls.patterns import FOREST_LANGUAGES, compile_pattern
from connectionlens.nulls.text import negation
from connectionlens.nulls.text.clause_splitter import Clause, ClauseSplitter, get_clause_splitter
from connectionlens.nulls.text.field_category import FieldCategory, classify_field, has_disclosure_heading
from connectionlens.nulls.text.random_forest import load_bundled_forest
from connectionlens.text.spans import merge_spans


class StatementNullReason(StrEnum):
    """Why a statement is null. The values are stored in `NullLabel.reason`."""

    DENIAL = "denies any tie or interest"
    BOILERPLATE = "only boilerplate: it declares nothing"


#: The minimum probability of an informative clause. It is below 0.5 because a false null loses a disclosure,
#: whereas a false real value only costs time.
_REAL_THRESHOLD = 0.35
#: The minimum probability at which the forest overrides a denial pattern.
_DENIAL_OVERRIDE_THRESHOLD = 0.6
#: A real value with a lower confidence gets a stored label, for `nulls --uncertain`.
_CONFIDENCE_THRESHOLD = 0.75


class _ClauseInput(NamedTuple):
    """A clause and the forest's inputs for it. An empty input is not classified and has probability 1."""

    clause: Clause
    text: str = ""
    #: The suffix of the clause that starts at a denial pattern.
    denial: str = ""
    #: Whether a pattern alone marks the whole clause as uninformative.
    is_pattern_null: bool = False


class _Statement(NamedTuple):
    """A value that needs classification, split into clauses."""

    text: str
    splitter: ClauseSplitter
    clause_inputs: list[_ClauseInput]


def classify_statements(column: Column, prior_labels: dict[int, NullLabel]) -> dict[int, NullLabel]:
    """Return labels for the free-text values of `column`. They replace `prior_labels` of the same values."""
    category = classify_field(column)
    statements = {
        index: statement
        for index, text in _select_candidates(column.values, category)
        if (statement := _parse_statement(text, category))
        and prior_labels.get(index, REAL_LABEL).status is not NullStatus.NULL
    }
    if not statements:
        return {}
    clause_inputs = [item for statement in statements.values() for item in statement.clause_inputs]
    forest_inputs = list({text for item in clause_inputs for text in (item.text, item.denial) if text})
    predictions = load_bundled_forest().predict_probabilities(forest_inputs)
    probabilities = dict(zip(forest_inputs, predictions, strict=True)) | {"": 1.0}
    labels = {}
    for index, statement in statements.items():
        label = _classify_statement(statement, probabilities, category)
        if label.status is NullStatus.NULL or label.masked_spans or label.confidence < _CONFIDENCE_THRESHOLD:
            labels[index] = _merge_labels(prior_labels.get(index, REAL_LABEL), label)
    return labels


def _select_candidates(texts: list[str], category: FieldCategory) -> Iterable[tuple[int, str]]:
    """Return the index and text of the values that can have a disclosure heading or a denial."""
    if category is FieldCategory.INTERESTS:
        return enumerate(texts)
    has_no_trigger = negation.index_trigger_words().keys().isdisjoint
    return (
        (index, text)
        for index, text in enumerate(texts)
        if " " in text and (":" in text or not has_no_trigger(text.lower().split()))
    )


def _parse_statement(text: str, category: FieldCategory) -> _Statement | None:
    """Split `text` into clauses, or return None if nothing in it can be masked."""
    if category is not FieldCategory.TITLES and ":" in text and has_disclosure_heading(text):
        category = FieldCategory.INTERESTS
    pattern_names = ("denial", "absence") if category is FieldCategory.DECLARATIONS else ("denial",)
    denial_languages = negation.find_denial_languages(text, pattern_names)
    if not denial_languages and not (category is FieldCategory.INTERESTS and any(map(str.isalpha, text))):
        return None
    other_languages = tuple(language for language in denial_languages if language not in FOREST_LANGUAGES)
    splitter = get_clause_splitter(FOREST_LANGUAGES + other_languages)
    clauses = splitter.split_clauses(text)
    if category is not FieldCategory.INTERESTS:
        clauses = list(_split_relative_clauses(text, clauses, splitter))
    clause_inputs = [_build_clause_input(text, clause, category, other_languages) for clause in clauses]
    return _Statement(text, splitter, clause_inputs)


def _split_relative_clauses(text: str, clauses: list[Clause], splitter: ClauseSplitter) -> Iterator[Clause]:
    """Separate relative clauses from the denials among `clauses`.

    Disclosures are not split this way, because a name in a relative clause would be extracted as a relation.
    """
    for clause in clauses:
        denial = negation.find_denial(text[clause.start : clause.end], splitter.languages)
        yield from splitter.split_relative_clause(text, clause, clause.end - len(denial))


def _build_clause_input(
    text: str, clause: Clause, category: FieldCategory, other_languages: tuple[str, ...]
) -> _ClauseInput:
    """Return the forest's inputs for `clause`. Outside disclosures, it sees only clauses worded like one."""
    clause_text = text[clause.start : clause.end]
    if other_languages and (
        negation.find_denial(clause_text, other_languages)
        or compile_pattern("interests", other_languages).fullmatch(clause_text.strip(" .:"))
    ):
        return _ClauseInput(clause, is_pattern_null=True)
    denial = negation.find_denial(clause_text)
    # The forest knows no negation in `rejected claims that he works for Acme`.
    if denial and compile_pattern("refutation").match(denial):
        return _ClauseInput(clause, is_pattern_null=True)
    if category is FieldCategory.INTERESTS:
        is_disclosure = negation.is_explicit_disclosure(clause_text, FOREST_LANGUAGES + other_languages)
        # The forest would take the Portuguese `no` (in the) for a negation.
        needs_forest = not is_disclosure and load_bundled_forest().covers_clause(clause_text)
    elif denial and compile_pattern("interests").search(clause_text):
        needs_forest = True
    else:
        needs_forest = category is FieldCategory.DECLARATIONS and negation.states_only_absence(clause_text)
    return _ClauseInput(clause, clause_text if needs_forest else "", denial)


def _classify_statement(
    statement: _Statement, probabilities: dict[str, float], category: FieldCategory
) -> NullLabel:
    text, splitter, clause_inputs = statement
    masked_spans = []
    max_score = 0.0
    next_real_clause: Clause | None = None
    for clause_input in reversed(clause_inputs):
        mask_start, score = _find_mask_start(text, clause_input, probabilities)
        if mask_start < clause_input.clause.end:
            if next_real_clause and splitter.inherits_subject(text, next_real_clause):
                mask_start = _find_subject_end(text, clause_input, splitter.languages)
            masked_spans.append((mask_start, clause_input.clause.end))
        max_score = max(max_score, score)
        next_real_clause = clause_input.clause if score >= _REAL_THRESHOLD else None
    if max_score < _REAL_THRESHOLD and category is not FieldCategory.TITLES:
        is_negated = compile_pattern("negation", splitter.languages).search(text)
        null_reason = StatementNullReason.DENIAL if is_negated else StatementNullReason.BOILERPLATE
        confidence = 1 - 0.5 * max_score / _REAL_THRESHOLD
        return NullLabel(NullStatus.NULL, null_reason.value, round(confidence, 2))
    reason = "states something, beside denials or boilerplate" if masked_spans else "seems to state something"
    confidence = 0.5 + 0.5 * abs(max_score - _REAL_THRESHOLD) / (1 - _REAL_THRESHOLD)
    return NullLabel(NullStatus.REAL, reason, round(confidence, 2), merge_spans(masked_spans))


def _find_mask_start(
    text: str, clause_input: _ClauseInput, probabilities: dict[str, float]
) -> tuple[int, float]:
    """Return the offset at which masking starts (the clause's end for none), and the clause's probability."""
    start, end, _ = clause_input.clause
    probability = 0.0 if clause_input.is_pattern_null else probabilities[clause_input.text]
    if probability < _REAL_THRESHOLD:
        return start, probability
    denial_probability = probabilities[clause_input.denial]
    if denial_probability >= _DENIAL_OVERRIDE_THRESHOLD:
        return end, probability
    if unmasked_length := negation.find_subject_start(
        text[start:end], end - start - len(clause_input.denial)
    ):
        return start + unmasked_length, probability
    return start, denial_probability * _REAL_THRESHOLD / _DENIAL_OVERRIDE_THRESHOLD


def _find_subject_end(text: str, clause_input: _ClauseInput, languages: tuple[str, ...]) -> int:
    """Return the mask offset that preserves the subject of a clause, for the next clause to inherit."""
    start, end, _ = clause_input.clause
    if clause_input.denial:
        return end - len(clause_input.denial)
    # A clause that starts with a preposition has its object before the verb: `Von Acme hat er kein Geld`.
    if clause_input.is_pattern_null and compile_pattern("preposition", languages).match(text, start, end):
        return start
    verb = compile_pattern("verb", languages).search(text, start, end)
    return verb.start() if verb else start


def _merge_labels(prior_label: NullLabel, label: NullLabel) -> NullLabel:
    if label.status is NullStatus.NULL or prior_label.status is NullStatus.REAL:
        return label
    return prior_label._replace(masked_spans=merge_spans(prior_label.masked_spans + label.masked_spans))
