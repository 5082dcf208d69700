"""Fit a tagged span to the whole name, so that a truncated or padded name is not taken for another entity."""

import re

from connectionlens.model.entity import EntityType
from connectionlens.names.institutions import has_institution_word, is_institution, is_institution_word
from connectionlens.names.legal_forms import ends_with_legal_form, match_legal_form_suffix
from connectionlens.names.organization import get_generic_words, is_dictionary_word, load_organization_words
from connectionlens.names.person import get_common_surnames, is_given_name
from connectionlens.names.titles import get_job_titles, strip_job_title
from connectionlens.text.normalization import normalize_text

_GENERATION_SUFFIX = re.compile(r"(?:,? (?:Jr|Sr|JR|SR)\b\.?| (?:II|III|IV)\b)(?![-'’.]\w)")
_SERIAL_NUMBER = re.compile(r" (?:(?:No|Nr)\.? ?)?(?:\d{1,4}|[IVX]{1,5})\b")
_CAPITALIZED_WORD = re.compile(r"(?:['’]s)? ([A-ZÀ-Þ][\w-]+)")
_PRECEDING_WORD = re.compile(r"\b([A-ZÀ-Þ]\w+) $")
_LOCATION_QUALIFIER = re.compile(r" (?:of|de|du|di) [A-ZÀ-Þ][\w-]+(?: [A-ZÀ-Þ][a-zà-ÿ][\w-]*){0,2}")
_GENITIVE = re.compile(r" (?:of|de|du|di|for) ")
#: The year, volume and pages that follow a journal's title: `. 2019;12(3):45`, ` 12(3), 45`, ` 12, 45-67`.
_CITATION_NUMBERS = re.compile(
    r"[.,]?\s(?:\(?(?:19|20)\d\d\)?(?:\s[A-Z][a-z]{2}(?:\s\d\d?)?)?\s?[;,]\s?\d{1,4}\s?[(:,]"
    r"|\d{1,4}\s?(?:\(\d{1,4}\)\s?[:,]|:\s?e?\d|,\s?\d{1,5}[-–]\d))"
)
_ADDRESSEE = re.compile(r"([^\W\d_]+),\s+(?=\S+\s+\S)")
#: The rest of a name such as `Ward, Dorn & Hale Ltd`.
_PARTNER_LIST = re.compile(r"&|,| (?:and|et|und) ")
_PERSON_OF = re.compile(
    r"(([A-ZÀ-Þ]\w+)(?: [A-Z]\.)? ([A-ZÀ-Þ][\w'’-]+)) of (?:the )?([A-Z][\w&'’-]*(?: [A-Z][\w&'’-]*){0,5})"
)
_WORD = re.compile(r"\w+")
_MAX_ADDED_WORDS = 3
_CONTEXT_LENGTH = 24


def extend_name_span(text: str, start: int, end: int, entity_type: str) -> tuple[int, int]:
    """Return the offsets of the whole name that contains `text[start:end]`.

    A person gains a generation suffix. An organization gains a serial number (`Quarmby Fund 2 LP`), or the words
    that make it another institution (`Norvex Children's Hospital`, `Institut Varga of Halden`).
    """
    if entity_type == EntityType.PERSON:
        suffix = _GENERATION_SUFFIX.match(text, end)
        return start, suffix.end() if suffix else end
    if entity_type != EntityType.ORGANIZATION:
        return start, end
    if number := _SERIAL_NUMBER.match(text, end):
        form_end = match_legal_form_suffix(text, number.end())
        if form_end or (start == 0 and number.end() == len(text)):
            return start, form_end or number.end()
    if not is_institution(text[start:end]):
        prefix = _PRECEDING_WORD.search(text, max(0, start - _CONTEXT_LENGTH), start)
        if prefix and is_institution_word(normalize_text(prefix[1])):
            start = prefix.start()
        else:
            return start, _find_institution_end(text, end)
    qualifier = None if _GENITIVE.search(text, start, end) else _LOCATION_QUALIFIER.match(text, end)
    return start, qualifier.end() if qualifier else end


def skip_addressee(text: str) -> int:
    """Return the offset of the company in a tagged span that starts with a greeting: `Ines, Norvex Trading Ltd`."""
    if not (addressee := _ADDRESSEE.match(text)):
        return 0
    name = text[addressee.end() :]
    is_complete = len(name.split()) > 2 and ends_with_legal_form(name)
    is_greeting = is_complete or is_given_name(normalize_text(addressee[1]))
    return addressee.end() if "\n" in addressee[0] or (is_greeting and not _PARTNER_LIST.search(name)) else 0


def skip_job_title(text: str) -> int:
    """Return the offset of the organization in `Trésorière de l'Association Norvex`, or 0 if there is no title."""
    if strip_job_title(text) is None:
        return 0
    follows_connector = False
    for word in list(_WORD.finditer(text))[1:]:
        token = normalize_text(word[0])
        if token in load_organization_words("connectors") or token == "at":
            follows_connector = True
        elif token in get_job_titles() or token in load_organization_words("stop_words"):
            follows_connector = False
        elif follows_connector:
            # In `Directeur des ventes chez Norvex`, the title goes on.
            is_title_part = (
                word[0].islower() and is_dictionary_word(token) and token not in get_generic_words()
            )
            return 0 if is_title_part else word.start()
        elif is_institution_word(token) or token in load_organization_words("unit_heads"):
            return word.start()
    return 0


def match_leading_person(text: str, start: int) -> tuple[int, int] | None:
    """Match `Ann Lee of Northfield University` at `start`. Return the person's end and the organization's start."""
    if not (match := _PERSON_OF.match(text, start)):
        return None
    given_name, surname = normalize_text(match[2]), normalize_text(match[3])
    is_surname = surname in get_common_surnames() or not is_dictionary_word(surname)
    is_person = is_given_name(given_name) and is_surname and not has_institution_word(match[1])
    is_organization = has_institution_word(match[4]) or ends_with_legal_form(match[4])
    return (match.end(1), match.start(4)) if is_person and is_organization else None


def _find_institution_end(text: str, end: int) -> int:
    """Return the end of the capitalized words after `end` if the last is an institution word, else `end`."""
    index = end
    for _ in range(_MAX_ADDED_WORDS):
        if not (word := _CAPITALIZED_WORD.match(text, index)):
            break
        index = word.end()
        if is_institution_word(normalize_text(word[1])):
            # In `Norvex University of Halden`, the institution word starts a second name.
            return end if _GENITIVE.match(text, index) else index
    return end


def is_journal_citation(text: str, end: int) -> bool:
    """Return whether the name that ends at offset `end` of `text` is a journal's title in a bibliography."""
    return _CITATION_NUMBERS.match(text, end) is not None
