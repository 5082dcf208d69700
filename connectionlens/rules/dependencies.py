"""Parser for dependencies given with `--fd`, in a text file, or in `[[dependency]]` sections.

Syntax: `name, born -> city` (functional), `country=FR, zip -> city` (conditional), `zip=75001 ->
city=Paris` (constant), `kind=firm, payer <= firms.csv[name]` (conditional inclusion), `people: name ->
city` (restricted to the table `people`).
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from connectionlens.model.errors import UsageError
from connectionlens.rules.parser import RulesFile

_QUOTED_PATTERN = re.compile(r'"(?:[^"]|"")*"|“[^”]*”')
_NEEDS_QUOTES_PATTERN = re.compile(r"""->|<=|:(?:\s|$)|^['#]|[,="“→⊆\[\]]""")


class Term(NamedTuple):
    """A column name with an optional required value."""

    column: str
    value: str = ""

    def __str__(self) -> str:
        return "=".join(_quote_name(part) for part in self if part)


@dataclass(frozen=True)
class Dependency:
    """A functional dependency `left -> right`, where `right` has exactly one term.

    If `target` is set, an inclusion dependency: each row's `left` values occur in the `right` columns of
    table `target`.
    """

    left: tuple[Term, ...]
    right: tuple[Term, ...]
    target: str = ""
    #: The constrained table. If empty, the dependency applies to every table that has its columns.
    table: str = ""
    #: Source location, for error messages.
    location: str = field(default="", compare=False)

    @property
    def columns(self) -> list[str]:
        """The referenced columns of the constrained table."""
        return [term.column for term in (self.left if self.target else self.left + self.right)]

    def __str__(self) -> str:
        left, right = (", ".join(map(str, side)) for side in (self.left, self.right))
        rule = f"{left} <= {_quote_name(self.target)}[{right}]" if self.target else f"{left} -> {right}"
        return f"{_quote_name(self.table)}: {rule}" if self.table else rule


#: One dependency string, or an iterable of strings and parsed dependencies.
Dependencies = str | Iterable[str | Dependency]


def read_dependencies(inputs: Dependencies = (), rules: str | Path | None = None) -> list[Dependency]:
    """Parse `inputs`, then the `rules` file (TOML, or one dependency per line). Duplicates are removed."""
    dependencies: list[Dependency] = []
    for item in [inputs] if isinstance(inputs, str) else inputs:
        dependencies += parse_dependencies(item, f"--fd {item!r}") if isinstance(item, str) else [item]
    if rules is not None:
        dependencies += (
            _read_plain_list(Path(rules)) if is_plain_list(rules) else _read_sections(RulesFile.read(rules))
        )
    return list(dict.fromkeys(dependencies))


def is_plain_list(rules: str | Path) -> bool:
    """Return whether `rules` has one dependency per line, as opposed to TOML."""
    return Path(rules).suffix.lower() != ".toml" and not any(
        line.startswith("[[") for line in _read_lines(Path(rules))
    )


def parse_dependencies(text: str, location: str, table: str = "") -> list[Dependency]:
    """Parse one line. `a -> b, c` yields two dependencies."""
    if len(prefix_parts := _split_outside_quotes(text, r":\s")) == 2:
        table, text = _parse_name(prefix_parts[0], location), prefix_parts[1]
    if len(sides := _split_outside_quotes(text, "->|→")) == 2:
        left = _parse_terms(sides[0], location)
        return [Dependency(left, (term,), "", table, location) for term in _parse_terms(sides[1], location)]
    if (
        len(sides := _split_outside_quotes(text, "<=|⊆")) == 2
        and len(target := _split_outside_quotes(sides[1], r"\[")) == 2
    ):
        left, right = _parse_terms(sides[0], location), _parse_terms(f"[{target[1]}", location)
        if not 0 < sum(not term.value for term in left) == sum(not term.value for term in right):
            raise UsageError(f"{location}: both sides of <= must have the same, non-zero number of columns.")
        return [Dependency(left, right, _parse_name(target[0], location), table, location)]
    raise UsageError(f"{location}: invalid dependency. Expected 'a, b -> c' or 'a <= other.csv[b]'.")


def _read_lines(path: Path) -> list[str]:
    try:
        return [line.strip() for line in path.read_text("utf-8-sig").splitlines()]
    except (OSError, UnicodeDecodeError) as error:
        raise UsageError(f"Cannot read rules file {path} as UTF-8: {error}") from error


def _read_plain_list(path: Path) -> Iterator[Dependency]:
    for line_number, line in enumerate(_read_lines(path), 1):
        if line and not line.startswith("#"):
            yield from parse_dependencies(line, f"{path}, line {line_number}")


def _read_sections(rules: RulesFile) -> Iterator[Dependency]:
    for entry in rules.iter_entries("dependency", ("rule", "table")):
        for text in entry.get_strings("rule"):
            yield from parse_dependencies(text, entry.error_context, entry.get_value("table", str, ""))


def _split_outside_quotes(text: str, separator: str) -> list[str]:
    """Split `text` at matches of `separator` outside double quotes."""
    masked_text = _QUOTED_PATTERN.sub(lambda quoted: "_" * len(quoted[0]), text)
    offsets = [
        0,
        *(end for separator_match in re.finditer(separator, masked_text) for end in separator_match.span()),
        len(text),
    ]
    return [text[start:end].strip() for start, end in zip(offsets[::2], offsets[1::2], strict=True)]


def _parse_terms(side: str, location: str) -> tuple[Term, ...]:
    if side.startswith("[") and side.endswith("]"):
        side = side[1:-1]
    terms = []
    for item in _split_outside_quotes(side, ","):
        parts = _split_outside_quotes(item, "=")
        if len(parts) > 2:
            raise UsageError(f"{location}: {item!r} has more than one =. Put the value in double quotes.")
        terms.append(Term(*(_parse_name(part, location) for part in parts)))
    return tuple(terms)


def _parse_name(text: str, location: str) -> str:
    if _QUOTED_PATTERN.fullmatch(text) or re.fullmatch(r"'.*'", text):
        text = text[1:-1].replace('""', '"').strip()
    elif '"' in text:
        raise UsageError(f"{location}: quotes in {text!r} must enclose the whole name or value.")
    if not text:
        raise UsageError(f"{location}: expected a column name or a value, found an empty string.")
    return text


def _quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"' if _NEEDS_QUOTES_PATTERN.search(name) else name
