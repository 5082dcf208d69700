"""Fills the schemas in `schemas/` with invented rows, and lists their true foreign keys and relations.

A schema starts with `[name]`. A table is a line `TABLE ROW_COUNT COLUMN...`, in which a column is one of:

    name:KIND          a key of `_Generator._KINDS`: `person`, `company`, `title`, `date`...
    name:id10*10       a serial integer, with an optional start and step
    name:gaps30+1000   increasing integers with this mean gap and offset
    name:d%03d         a formatted serial number
    name:AA-###        unique codes: `A`, `a`, `x` and `#` are an upper-case, lower-case, hexadecimal and decimal digit
    name:1-50, a|b     a random integer or choice
    name:repeat3###    each code three times, beside name:cycle1990*3 or name:cycle=a|b|c, as a composite key
    name>TABLE[.col]   a reference; then `?` if optional, `!` if unique, `^` if to few rows
    name&col           a further part of the preceding reference

`= TABLE TYPE SUBJECT OBJECT [AMOUNT]` names the columns of the relation that each row states; `self` is its own entity.
"""

import csv
import random
import re
import string
from collections.abc import Iterator
from itertools import accumulate, cycle, islice
from pathlib import Path
from typing import NamedTuple

SCHEMA_DIRECTORY = Path(__file__).parent / "schemas"
_COLUMN_PATTERN = re.compile(r"(\w+)([:>&])(.+?)([?!^]*)")
_ALPHABETS = {
    "A": string.ascii_uppercase,
    "a": string.ascii_lowercase,
    "x": "0123456789abcdef",
    "#": string.digits,
}
_GIVEN_NAMES = [
    "Anna",
    "David",
    "Elena",
    "Hugo",
    "Ines",
    "Jonas",
    "Laura",
    "Marco",
    "Nadia",
    "Omar",
    "Paula",
    "Peter",
    "Rosa",
    "Simon",
    "Sofia",
    "Victor",
]
_SYLLABLES = [
    "bor",
    "cal",
    "dun",
    "fen",
    "gar",
    "hol",
    "kes",
    "lom",
    "mar",
    "nev",
    "pel",
    "quin",
    "ros",
    "tal",
    "vex",
    "wim",
    "zor",
]
_NAME_KINDS = ("person", "company", "title")


class _Column(NamedTuple):
    name: str
    operator: str
    argument: str
    flags: str


class TrueRelation(NamedTuple):
    subject: str
    type: str
    object: str
    amount: float | None


class GeneratedSchema(NamedTuple):
    directory: Path
    #: Table, column, referenced table and referenced column.
    keys: set[tuple[str, ...]]
    relations: set[TrueRelation]


def generate_schemas(set_name: str, output_directory: Path, seed: int = 1) -> Iterator[GeneratedSchema]:
    """Write each schema of `schemas/{set_name}.txt` as CSV files into a directory of its own."""
    _, *sections = re.split(
        r"^\[(\w+)\]$", (SCHEMA_DIRECTORY / f"{set_name}.txt").read_text("utf-8"), flags=re.M
    )
    for name, text in zip(sections[::2], sections[1::2], strict=True):
        lines = [line.split() for line in text.splitlines() if line]
        generator = _Generator(random.Random(f"{name}{seed}"), [line for line in lines if line[0] != "="])
        generator.write_tables(output_directory / name)
        relations = {row for line in lines if line[0] == "=" for row in generator.iter_relations(*line[1:])}
        yield GeneratedSchema(output_directory / name, generator.keys, relations)


class _Generator:
    _KINDS = {  # noqa: RUF012
        "given": "{given}",
        "family": "{word}",
        "person": "{given} {word}",
        "company": "{word} {form}",
        "title": "{word} {noun}",
        "city": "{city}",
        "country": "{country}",
        "street": "{number} {word} Street",
        "email": "{word}@example.org",
        "text": "an invented remark on item {number} of the list",
        "date": "{year}-{month:02}-{day:02}",
        "money": "{number}.{day:02}",
    }

    def __init__(self, generator: random.Random, tables: list[list[str]]) -> None:
        self._random, self.keys = generator, set[tuple[str, ...]]()
        self._row_counts = {table: int(count) for table, count, *_ in tables}
        self._columns = {
            table: {
                match[1]: _Column(*match.groups())
                for match in map(_COLUMN_PATTERN.fullmatch, columns)
                if match
            }
            for table, _, *columns in tables
        }
        self._values: dict[tuple[str, str], list[str]] = {}
        #: For each reference, the index of the row that each of its values points to.
        self._target_rows: dict[tuple[str, str], list[int | None]] = {}

    def write_tables(self, directory: Path) -> None:
        directory.mkdir(parents=True)
        for table, columns in self._columns.items():
            with (directory / f"{table}.csv").open("w", encoding="utf-8", newline="") as file:
                rows = zip(*(self._get_values(table, name) for name in columns), strict=True)
                csv.writer(file).writerows([columns, *rows])

    def iter_relations(
        self, table: str, relation_type: str, subject: str, target: str, amount: str = ""
    ) -> Iterator[TrueRelation]:
        for row in range(self._row_counts[table]):
            names = [self._get_name(table, column, row) for column in (subject, target)]
            if all(names) and names[0] != names[1]:
                value = float(self._get_values(table, amount)[row]) if amount else None
                yield TrueRelation(names[0], relation_type, names[1], value)

    def _get_name(self, table: str, name: str, row: int) -> str:
        if (table, name) in self._target_rows:
            target_row = self._target_rows[table, name][row]
            target, _ = self._parse_target(self._columns[table][name])
            return "" if target_row is None else self._get_name(target, "self", target_row)
        if name != "self":
            return self._get_values(table, name)[row]
        columns = {column.argument: column.name for column in reversed(self._columns[table].values())}
        kinds = (
            ("given", "family")
            if "given" in columns
            else [next(c.argument for c in self._columns[table].values() if c.argument in _NAME_KINDS)]
        )
        return " ".join(self._get_values(table, columns[kind])[row] for kind in kinds)

    def _parse_target(self, column: _Column) -> tuple[str, str]:
        if column.argument in self._columns:
            return column.argument, next(iter(self._columns[column.argument]))
        table, _, name = column.argument.rpartition(".")
        return table, name

    def _get_values(self, table: str, name: str) -> list[str]:
        if (table, name) not in self._values:
            column = self._columns[table][name]
            self._values[table, name] = (
                self._draw_values(column.argument, self._row_counts[table])
                if column.operator == ":"
                else self._draw_references(table, column)
            )
        return self._values[table, name]

    def _draw_references(self, table: str, column: _Column) -> list[str]:
        if column.operator == "&":
            columns = list(self._columns[table].values())
            main = columns[columns.index(column) - 1]
            targets = self._get_values(self._parse_target(main)[0], column.argument)
            return [targets[row or 0] for row in self._target_rows[table, main.name]]
        target = self._parse_target(column)
        targets, count = self._get_values(*target), self._row_counts[table]
        self.keys.add((table, column.name, *target))
        pool = list(range(len(targets)))
        if "^" in column.flags:
            pool = self._random.sample(pool, max(3, len(pool) // 6))
        rows = (
            sorted(self._random.sample(pool, count))
            if "!" in column.flags
            else self._random.choices(pool, k=count)
        )
        if "!" in column.flags and target[0] == table:
            self._random.shuffle(rows)
        optional_rows = [None if "?" in column.flags and self._random.random() < 0.3 else row for row in rows]
        self._target_rows[table, column.name] = optional_rows
        return ["" if row is None else targets[row] for row in optional_rows]

    def _draw_values(self, kind: str, count: int) -> list[str]:
        draw, serials = self._random, range(1, count + 1)
        values: list[str] | list[int] | range
        if kind in self._KINDS:
            values = [self._fill_template(self._KINDS[kind]) for _ in serials]
        elif match := re.fullmatch(r"id(\d*)\*?(\d*)", kind):
            values = [int(match[1] or 1) + index * int(match[2] or 1) for index in range(count)]
        elif match := re.fullmatch(r"gaps(\d+)\+?(\d*)", kind):
            gaps = (draw.randint(1, 2 * int(match[1]) - 1) for _ in serials)
            values = list(accumulate(gaps, initial=int(match[2] or 0)))[1:]
        elif match := re.fullmatch(r"repeat(\d)(.*)", kind):
            codes = self._draw_values(match[2] or "AAA", count // int(match[1]))
            values = [code for code in codes for _ in range(int(match[1]))]
        elif match := re.fullmatch(r"cycle(?:=(.+)|(\d+)\*(\d))", kind):
            period = match[1].split("|") if match[1] else self._draw_values(f"id{match[2]}", int(match[3]))
            values = list(islice(cycle(period), count))
        elif match := re.fullmatch(r"(\d+)-(\d+)", kind):
            values = [draw.randint(int(match[1]), int(match[2])) for _ in serials]
        elif "|" in kind:
            values = draw.choices(kind.split("|"), k=count)
        elif "%" in kind:
            values = [kind % serial for serial in serials]
        else:
            draws = (
                "".join(draw.choice(_ALPHABETS.get(char, char)) for char in kind) for _ in range(3 * count)
            )
            values = list(dict.fromkeys(draws))[:count]
        return list(map(str, values))

    def _fill_template(self, template: str) -> str:
        draw = self._random
        return template.format(
            given=draw.choice(_GIVEN_NAMES),
            word="".join(draw.choices(_SYLLABLES, k=4)).title(),
            form=draw.choice(("Ltd", "Holdings Ltd", "GmbH", "SAS", "Inc")),
            noun=draw.choice(("river", "garden", "blues", "engine", "season", "window")),
            city=draw.choice(("Lyon", "Porto", "Leeds", "Turin", "Ghent", "Graz")),
            country=draw.choice(("France", "Portugal", "Italy", "Belgium")),
            number=draw.randint(1, 9000),
            year=draw.randint(1960, 2020),
            month=draw.randint(1, 12),
            day=draw.randint(1, 28),
        )
