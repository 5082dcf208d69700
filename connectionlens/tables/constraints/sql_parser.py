"""Recursive-descent parser for the SQL subset of `table query`: SELECT, FROM, JOIN, WHERE, GROUP BY."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import NamedTuple, TypeVar

from connectionlens.model.errors import UsageError
from connectionlens.tables.missing_values import clean_cell

T = TypeVar("T")

_TOKEN_PATTERN = re.compile(
    r"""(?P<text>'(?:[^']|'')*'|‘[^’]*’)|(?P<quoted>"(?:[^"]|"")*"|`[^`]*`|“[^”]*”)"""
    r"|(?P<number>-?[0-9]+(?:\.[0-9]+)?(?![\w-]))|(?P<word>\w[\w-]*)|(?P<sign><=|>=|<>|!=|==|\S)"
)
_KEYWORD_PATTERN = re.compile(
    "SELECT|DISTINCT|FROM|AS|INNER|JOIN|ON|WHERE|AND|OR|NOT|IN|LIKE|IS|NULL|BETWEEN|GROUP"
    # Reserved but unsupported, so that `FROM a LEFT JOIN b` is rejected instead of parsed with the alias
    # LEFT.
    "|LEFT|RIGHT|FULL|OUTER|CROSS|NATURAL|ORDER|LIMIT|UNION|EXCEPT|HAVING",
    re.I | re.A,
)
_MAX_NESTING_DEPTH = 50


class Operator(StrEnum):
    EQUAL = "="
    NOT_EQUAL = "!="
    LESS = "<"
    GREATER_EQUAL = ">="
    GREATER = ">"
    LESS_EQUAL = "<="
    LIKE = "LIKE"
    NOT_LIKE = "NOT LIKE"
    IS_NULL = "IS NULL"
    IS_NOT_NULL = "IS NOT NULL"

    @property
    def negation(self) -> "Operator":
        """The opposite operator, which is declared next to this one."""
        members = list(Operator)
        return members[members.index(self) ^ 1]


class AggregateFunction(StrEnum):
    COUNT = "count"
    SUM = "sum"


class ColumnReference(NamedTuple):
    """A column reference. `alias` is empty if it is unqualified."""

    alias: str
    column: str
    location: str


Operand = ColumnReference | str | float


class Comparison(NamedTuple):
    left: Operand
    operator: Operator
    right: Operand = ""


class Junction(NamedTuple):
    """AND if `is_conjunction`, else OR."""

    is_conjunction: bool
    parts: "list[Condition]"


Condition = Comparison | Junction


class TableReference(NamedTuple):
    table: str
    alias: str
    location: str


class Aggregate(NamedTuple):
    function: AggregateFunction
    #: None for `COUNT(*)`.
    column: ColumnReference | None
    output_name: str


@dataclass
class SelectStatement:
    #: (column, output name) pairs. Empty for `*`, or if only aggregates are selected.
    columns: list[tuple[ColumnReference, str]] = field(default_factory=list)
    aggregates: list[Aggregate] = field(default_factory=list)
    group_by: list[ColumnReference] = field(default_factory=list)
    sources: list[TableReference] = field(default_factory=list)
    conditions: list[Condition] = field(default_factory=list)


def parse_select(text: str) -> SelectStatement:
    """Parse `text`. Raise `UsageError` with the position and the expected token on a syntax error."""
    return _Parser(text).parse_statement()


def _negate_condition(condition: Condition) -> Condition:
    """Push NOT down to the comparisons, preserving SQL's null semantics."""
    if isinstance(condition, Junction):
        return Junction(not condition.is_conjunction, [_negate_condition(part) for part in condition.parts])
    return condition._replace(operator=condition.operator.negation)


def _build_comparison(left: Operand, operator: Operator, right: Operand) -> Comparison:
    """Build a comparison. Empty cells are null, so `= ''` is rewritten to `IS NULL`."""
    if operator in (Operator.EQUAL, Operator.NOT_EQUAL) and "" in (left, right):
        return Comparison(
            right if left == "" else left,
            Operator.IS_NULL if operator is Operator.EQUAL else Operator.IS_NOT_NULL,
        )
    return Comparison(left, operator, right)


def _strip_quotes(token: str) -> str:
    return token[1:-1].replace(2 * token[0], token[0])


class _TokenKind(StrEnum):
    """The values other than `END` are the group names of `_TOKEN_PATTERN`."""

    TEXT = auto()
    QUOTED = auto()
    NUMBER = auto()
    WORD = auto()
    SIGN = auto()
    END = auto()


class _Token(NamedTuple):
    kind: _TokenKind
    text: str
    location: str


class _Parser:
    def __init__(self, text: str) -> None:
        self._remaining_tokens = [_Token(_TokenKind.END, "", "At the end of the query")]
        for token_match in reversed(list(_TOKEN_PATTERN.finditer(text))):
            location = f"Query, character {token_match.start() + 1}"
            kind, token = _TokenKind(str(token_match.lastgroup)), token_match[0]
            if _KEYWORD_PATTERN.fullmatch(token):
                kind, token = _TokenKind.SIGN, token.upper()
            self._remaining_tokens.append(_Token(kind, token, location))

    def parse_statement(self) -> SelectStatement:
        query = SelectStatement()
        self._expect_token("SELECT")
        self._accept_token("DISTINCT")
        if not self._accept_token("*"):
            for output in self._parse_list(self._parse_output, ","):
                if isinstance(output, Aggregate):
                    query.aggregates.append(output)
                else:
                    query.columns.append(output)
        if self._accept_token("FROM"):
            query.sources.append(self._parse_table_reference())
            while separator := self._accept_token(",", "JOIN", "INNER"):
                if separator == "INNER":
                    self._expect_token("JOIN")
                query.sources.append(self._parse_table_reference())
                if separator != ",":
                    self._expect_token("ON")
                    query.conditions.append(self._parse_condition(0))
        if self._accept_token("WHERE"):
            query.conditions.append(self._parse_condition(0))
        if self._accept_token("GROUP"):
            if self._next_token.text.upper() != "BY":
                raise self._create_syntax_error("BY")
            self._remaining_tokens.pop()
            query.group_by = self._parse_list(self._parse_column, ",")
        self._accept_token(";")
        if self._next_token.kind is not _TokenKind.END:
            raise self._create_syntax_error(
                "the end of the query. Only FROM, JOIN … ON, WHERE and GROUP BY are supported"
            )
        return query

    def _parse_output(self) -> tuple[ColumnReference, str] | Aggregate:
        column = self._parse_column()
        if not self._accept_token("("):
            return column, self._parse_output_name("")
        if column.alias or column.column.lower() not in list(AggregateFunction):
            raise UsageError(f"{column.location}: unknown function {column.column!r}. Expected COUNT or SUM.")
        function = AggregateFunction(column.column.lower())
        argument = (
            None if function is AggregateFunction.COUNT and self._accept_token("*") else self._parse_column()
        )
        self._expect_token(")")
        default_name = f"{function}_{argument.column}" if argument else str(function)
        return Aggregate(function, argument, self._parse_output_name(default_name))

    def _parse_output_name(self, default: str) -> str:
        return self._parse_identifier("an output column name") if self._accept_token("AS") else default

    def _parse_table_reference(self) -> TableReference:
        location = self._next_token.location
        table = ".".join(self._parse_list(lambda: self._parse_identifier("a table"), "."))
        has_alias = self._accept_token("AS") or self._next_token.kind in (_TokenKind.WORD, _TokenKind.QUOTED)
        return TableReference(table, self._parse_identifier("an alias") if has_alias else "", location)

    def _parse_condition(self, depth: int) -> Condition:
        def parse_conjunction() -> Condition:
            return Junction(True, self._parse_list(lambda: self._parse_factor(depth), "AND"))

        parts = self._parse_list(parse_conjunction, "OR")
        return parts[0] if len(parts) == 1 else Junction(False, parts)

    def _parse_factor(self, depth: int) -> Condition:
        if depth > _MAX_NESTING_DEPTH:
            raise UsageError(
                f"{self._next_token.location}: conditions exceed the maximum nesting depth of {_MAX_NESTING_DEPTH}."
            )
        if self._accept_token("NOT"):
            return _negate_condition(self._parse_factor(depth + 1))
        if self._accept_token("("):
            inner = self._parse_condition(depth + 1)
            self._expect_token(")")
            return inner
        left = self._parse_operand()
        if symbol := self._accept_token("=", "==", "!=", "<>", "<", "<=", ">", ">="):
            return _build_comparison(
                left, Operator({"==": "=", "<>": "!="}.get(symbol, symbol)), self._parse_operand()
            )
        is_null, negate = self._accept_token("IS"), self._accept_token("NOT")
        if is_null:
            self._expect_token("NULL")
        condition = Comparison(left, Operator.IS_NULL) if is_null else self._parse_membership(left)
        return _negate_condition(condition) if negate else condition

    def _parse_membership(self, left: Operand) -> Condition:
        if self._accept_token("LIKE"):
            if self._next_token.kind is not _TokenKind.TEXT:
                raise self._create_syntax_error("a pattern in single quotes, such as '%bank%'")
            return Comparison(left, Operator.LIKE, self._parse_operand())
        if self._accept_token("BETWEEN"):
            low = Comparison(left, Operator.GREATER_EQUAL, self._parse_operand())
            self._expect_token("AND")
            return Junction(True, [low, Comparison(left, Operator.LESS_EQUAL, self._parse_operand())])
        if not self._accept_token("IN"):
            raise self._create_syntax_error("=, !=, <, <=, >, >=, LIKE, IN, BETWEEN or IS NULL")
        self._expect_token("(")
        choices = self._parse_list(self._parse_operand, ",")
        self._expect_token(")")
        return Junction(False, [_build_comparison(left, Operator.EQUAL, choice) for choice in choices])

    def _parse_operand(self) -> Operand:
        if self._next_token.kind is _TokenKind.TEXT:
            return clean_cell(_strip_quotes(self._remaining_tokens.pop().text))
        if self._next_token.kind is not _TokenKind.NUMBER:
            return self._parse_column()
        literal = self._remaining_tokens.pop().text
        # Integers of 2**53 or more stay strings, since a float cannot distinguish adjacent values.
        return literal if literal.isdigit() and float(literal) >= 2**53 else float(literal)

    def _parse_column(self) -> ColumnReference:
        expected = "a column name. Names with spaces, symbols or keywords need double quotes"
        location, first = self._next_token.location, self._parse_identifier(expected)
        return (
            ColumnReference(first, self._parse_identifier(expected), location)
            if self._accept_token(".")
            else ColumnReference("", first, location)
        )

    def _parse_identifier(self, expected: str) -> str:
        if self._next_token.kind is _TokenKind.QUOTED:
            return _strip_quotes(self._remaining_tokens.pop().text)
        if self._next_token.kind not in (_TokenKind.WORD, _TokenKind.NUMBER):
            raise self._create_syntax_error(expected)
        return self._remaining_tokens.pop().text

    def _parse_list(self, parse_item: Callable[[], T], separator: str) -> list[T]:
        items = [parse_item()]
        while self._accept_token(separator):
            items.append(parse_item())
        return items

    @property
    def _next_token(self) -> _Token:
        return self._remaining_tokens[-1]

    def _accept_token(self, *symbols: str) -> str:
        return (
            self._remaining_tokens.pop().text
            if self._next_token.kind is _TokenKind.SIGN and self._next_token.text in symbols
            else ""
        )

    def _expect_token(self, symbol: str) -> None:
        if not self._accept_token(symbol):
            raise self._create_syntax_error(symbol)

    def _create_syntax_error(self, expected: str) -> UsageError:
        prefix = f"found {self._next_token.text!r}, " if self._next_token.text else ""
        return UsageError(f"{self._next_token.location}: {prefix}expected {expected}.")
