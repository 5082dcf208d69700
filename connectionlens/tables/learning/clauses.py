"""Clause representation, formatting and JSON serialization."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from connectionlens.model.errors import UsageError
from connectionlens.rules.dependencies import Dependency, parse_dependencies
from connectionlens.rules.matching_dependencies import Attribute, Condition, MatchingDependency

_FORMAT = "connectionlens learned rules 1"


class Cell(NamedTuple):
    """A column of one clause row. Row 0 is the example; each atom adds the next row."""

    row: int
    column: str


class Atom(NamedTuple):
    """A row of `table` joined to `source`: by equality on `column`, or by similarity if `match` is set."""

    table: str
    column: str
    source: Cell
    #: Index of a matching dependency.
    match: int | None = None


@dataclass(frozen=True)
class ConstantLiteral:
    cell: Cell
    value: str


@dataclass(frozen=True)
class EqualityLiteral:
    cell: Cell
    other: Cell


@dataclass(frozen=True)
class SimilarityLiteral:
    """Requires the similarity join of `row` to score at least `min_similarity`."""

    row: int
    min_similarity: float


@dataclass(frozen=True)
class SimilarityGapLiteral:
    """Requires the similarity join of `row` to score within `max_gap` of the best match."""

    row: int
    max_gap: float


BodyLiteral = ConstantLiteral | EqualityLiteral | SimilarityLiteral | SimilarityGapLiteral
#: The tag of each literal type in a rules file.
_LITERAL_TAGS = {
    ConstantLiteral: "Is",
    EqualityLiteral: "Same",
    SimilarityLiteral: "Alike",
    SimilarityGapLiteral: "Near",
}


@dataclass(frozen=True)
class Clause:
    """A conjunctive query: an example is covered if some binding of `atoms` satisfies all `literals`."""

    atoms: tuple[Atom, ...]
    literals: tuple[BodyLiteral, ...]

    def _build_aliases(self) -> list[str]:
        """Return an alias per row: the table name, numbered from its second occurrence."""
        tables = ["example", *(atom.table for atom in self.atoms)]
        return [
            f"{name}#{occurrence}" if (occurrence := tables[: index + 1].count(name)) > 1 else name
            for index, name in enumerate(tables)
        ]

    def format_text(self, matches: Sequence[MatchingDependency]) -> str:
        aliases = self._build_aliases()

        def format_cell(cell: Cell) -> str:
            return f"{aliases[cell.row]}.{cell.column}"

        parts = []
        for row, atom in enumerate(self.atoms, 1):
            if atom.match is None:
                parts.append(f"{format_cell(Cell(row, atom.column))} = {format_cell(atom.source)}")
                continue
            rule = matches[atom.match]
            min_similarity = max(
                [
                    rule.min_similarity,
                    *(
                        literal.min_similarity
                        for literal in self.literals
                        if isinstance(literal, SimilarityLiteral) and literal.row == row
                    ),
                ]
            )
            gaps = [
                literal.max_gap
                for literal in self.literals
                if isinstance(literal, SimilarityGapLiteral) and literal.row == row
            ]
            gap_text = "".join(
                f", within {gap:.0%} of the closest" if gap else ", the closest" for gap in gaps
            )
            for source, target, exact in orient_conditions(rule, atom.table):
                sign, limits = ("=", "") if exact else ("~", f" (at least {min_similarity:.0%}{gap_text})")
                endpoints = (
                    format_cell(Cell(row, target.column)),
                    format_cell(Cell(atom.source.row, source.column)),
                )
                parts.append(f"{endpoints[0]} {sign} {endpoints[1]}{limits}")
        for literal in self.literals:
            match literal:
                case ConstantLiteral(cell, value):
                    parts.append(f"{format_cell(cell)} = {value!r}")
                case EqualityLiteral(cell, other):
                    parts.append(f"{format_cell(cell)} = {format_cell(other)}")
        return " and ".join(parts)


def orient_conditions(rule: MatchingDependency, table: str) -> list[Condition]:
    """Return the conditions of `rule`, oriented so that `table` is on the right."""
    forward = rule.tables[1] == table
    return [item if forward else Condition(item.right, item.left, item.exact) for item in rule.conditions]


@dataclass(frozen=True)
class Theory:
    """Learned clauses and the settings required to apply them to tables."""

    #: The columns of an example.
    head: tuple[str, ...]
    #: For each head column, the table column that contains its candidate values.
    homes: tuple[Attribute, ...]
    clauses: tuple[Clause, ...]
    dependencies: tuple[Dependency, ...]
    matches: tuple[MatchingDependency, ...]
    top: int
    confirmed: dict[str, dict[str, bool]]

    def to_json(self) -> str:
        rules = [
            {
                "reads": clause.format_text(self.matches),
                "atoms": clause.atoms,
                "tests": [
                    [_LITERAL_TAGS[type(literal)], *vars(literal).values()] for literal in clause.literals
                ],
            }
            for clause in self.clauses
        ]
        data = {
            "format": _FORMAT,
            "head": self.head,
            "homes": self.homes,
            "dependencies": [str(item) for item in self.dependencies],
            "matches": [{"when": rule.conditions, "least": rule.min_similarity} for rule in self.matches],
            "top": self.top,
            "nulls": self.confirmed,
            "rules": rules,
        }
        return json.dumps(data, ensure_ascii=False, indent=1)

    @classmethod
    def read(cls, path: str | Path) -> Self:
        """Load a theory from a file written with `to_json`."""
        try:
            data = json.loads(Path(path).read_text("utf-8-sig"))
            if data["format"] != _FORMAT or len(data["head"]) != len(data["homes"]):
                raise ValueError(f"expected format {_FORMAT!r}")
            matches = tuple(_deserialize_match(entry, str(path)) for entry in data["matches"])
            return cls(
                tuple(map(str, data["head"])),
                tuple(Attribute(*map(str, attribute)) for attribute in data["homes"]),
                tuple(_deserialize_clause(entry, data["head"], matches) for entry in data["rules"]),
                tuple(item for text in data["dependencies"] for item in parse_dependencies(text, str(path))),
                matches,
                int(data["top"]),
                {column_name: dict(values) for column_name, values in dict(data["nulls"]).items()},
            )
        except (OSError, ValueError, LookupError, TypeError, RecursionError) as error:
            raise UsageError(f"Cannot read {path} as rules saved by `table learn --out`: {error}") from error


def _deserialize_match(entry: Any, location: str) -> MatchingDependency:
    conditions = tuple(
        Condition(Attribute(*map(str, left)), Attribute(*map(str, right)), bool(exact))
        for left, right, exact in entry["when"]
    )
    if not conditions:
        raise ValueError(f"the `when` list of a matching dependency is empty ({location})")
    return MatchingDependency(conditions, min_similarity=float(entry["least"]), location=location)


def _deserialize_clause(entry: Any, head: Sequence[str], matches: Sequence[MatchingDependency]) -> Clause:
    atoms: list[Atom] = []

    def parse_cell(data: Any) -> Cell:
        row, column = data
        if row not in range(len(atoms) + 1) or (row == 0 and column not in head):
            raise ValueError(f"invalid cell reference {data}")
        return Cell(int(row), str(column))

    for table, column, source, match in entry["atoms"]:
        if match is not None:
            endpoints = [atoms[parse_cell(source).row - 1].table, table]
            if not source[0] or sorted(endpoints) != sorted(matches[match].tables):
                raise ValueError(f"match {match} is not between {' and '.join(endpoints)}")
        atoms.append(Atom(str(table), str(column), parse_cell(source), match))
    literals: list[BodyLiteral] = []
    for type_name, first, second in entry["tests"]:
        if type_name == "Is":
            literals.append(ConstantLiteral(parse_cell(first), str(second)))
        elif type_name == "Same":
            literals.append(EqualityLiteral(parse_cell(first), parse_cell(second)))
        elif type_name in ("Alike", "Near") and first > 0 and atoms[first - 1].match is not None:
            literals.append(
                SimilarityLiteral(first, float(second))
                if type_name == "Alike"
                else SimilarityGapLiteral(first, float(second))
            )
        else:
            raise ValueError(f"invalid literal {type_name} on {first}")
    return Clause(tuple(atoms), tuple(literals))
