"""The `[[tie]]` section: the fields that state person-organization relations."""

from collections.abc import Iterable
from typing import NamedTuple

from connectionlens.model.entity import TIE_RELATIONS
from connectionlens.model.errors import UsageError, build_unknown_name_error
from connectionlens.model.relation import RelationType
from connectionlens.rules.parser import RulesFile
from connectionlens.rules.path_patterns import PathPatterns, parse_path_patterns
from connectionlens.rules.structure import DETAIL_KEYS, DetailSelectors, parse_relation_type

_PATH_KEYS = ("person", "statement", "organization", "year")


class TieRule(NamedTuple):
    """Selects either a free-text `statement` by `person`, or an `organization` field with a fixed `relation`."""

    person: PathPatterns
    statement: PathPatterns
    organization: PathPatterns
    year: PathPatterns
    relation: str
    #: Elements, selected by an attribute, whose persons are not the declarers.
    exclude: PathPatterns
    #: None: derive it from the relation of each tie.
    type: RelationType | None
    #: Selected from the parent of the `organization` field.
    details: DetailSelectors


def parse_tie_rules(files: Iterable[RulesFile]) -> list[TieRule]:
    rules = []
    for entry in (
        entry for file in files for entry in file.iter_entries("tie", (*TieRule._fields[:-1], *DETAIL_KEYS))
    ):
        person, statement, organization, year = (
            parse_path_patterns(entry, key, key == "person") for key in _PATH_KEYS
        )
        if bool(statement) == bool(organization):
            raise UsageError(
                f"{entry.error_context}: exactly one of 'statement' and 'organization' is required."
            )
        if (relation := entry.get_value("relation", str, "other")) not in TIE_RELATIONS:
            raise build_unknown_name_error("relation", relation, TIE_RELATIONS, entry.error_context)
        exclude = parse_path_patterns(entry, "exclude", required=False)
        if not all(pattern.attribute for pattern in exclude):
            raise UsageError(f"{entry.error_context}: 'exclude' needs a condition, as in Author[@ValidYN=N].")
        rules.append(
            TieRule(
                person,
                statement,
                organization,
                year,
                relation,
                exclude,
                parse_relation_type(entry),
                DetailSelectors.from_entry(entry),
            )
        )
    return rules
