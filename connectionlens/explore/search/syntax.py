"""Parse a search query into an expression tree.

```text
query       = conjunction { "OR" conjunction }
conjunction = { ["AND"] ["NOT"] ( "(" query ")" | term ) }
term        = word ["*" | "~" [N]] | '"' words '"' ["*" | "~" N]
```
"""

import re
from typing import NamedTuple

from connectionlens.explore.phrases import Phrase, parse_phrase
from connectionlens.model.errors import QuerySyntaxError

MAX_EDIT_DISTANCE = 2
_MAX_NESTING_DEPTH = 20
_OPERATORS = ("AND", "OR", "NOT")
_TOKEN_PATTERN = re.compile(
    r"""["“„«](?P<quoted>[^"“”»]*+)(?P<closing_quote>["“”»]?)(?P<modifier>\*|~[0-9]*)?
        |[()]
        |[^\s()]+""",
    re.VERBOSE,
)
_FUZZY_SUFFIX_PATTERN = re.compile(r"~([0-9]*)$")


class Term(NamedTuple):
    """A word, a prefix or a quoted phrase."""

    #: The text without quotes and without a `~` suffix, and its offset in the query.
    text: str
    offset: int
    phrase: Phrase
    is_quoted: bool = False
    #: For `word~N`: the maximum edit distance.
    max_edits: int = 0
    #: For `"a b"~N`: the maximum number of other words between the words, which may be in any order.
    max_gap: int | None = None


class Conjunction(NamedTuple):
    """Matches if all of `required` and none of `excluded` match. `required` is never empty."""

    required: tuple["Expression", ...]
    excluded: tuple["Expression", ...]


class Disjunction(NamedTuple):
    alternatives: tuple["Expression", ...]


Expression = Term | Conjunction | Disjunction


def parse_query(query: str) -> Expression:
    """Return the expression tree of `query`. Raise `UsageError` if it is malformed, too long or has no word."""
    parse_phrase(query)
    return _Parser(query).parse_query()


def list_required_terms(expression: Expression) -> list[Term]:
    """Return the terms of `expression` that are not negated, in query order."""
    if isinstance(expression, Term):
        return [expression]
    operands = expression.required if isinstance(expression, Conjunction) else expression.alternatives
    return [term for operand in operands for term in list_required_terms(operand)]


class _Parser:
    """A recursive-descent parser over the token matches of one query."""

    def __init__(self, query: str) -> None:
        self._query = query
        # A stack, with the first token on top. Free-standing punctuation, such as `&`, is dropped.
        self._tokens = [
            token
            for token in reversed(list(_TOKEN_PATTERN.finditer(query)))
            if token[0] in "()" or token["quoted"] is not None or Phrase.from_text(token[0]).words
        ]

    def parse_query(self) -> Expression:
        expression = self._parse_disjunction(depth=0)
        if self._tokens:
            raise self._build_error("')' has no matching '('")
        return expression

    def _parse_disjunction(self, depth: int) -> Expression:
        alternatives = [self._parse_conjunction(depth)]
        while self._accept_token("OR"):
            alternatives.append(self._parse_conjunction(depth))
        return alternatives[0] if len(alternatives) == 1 else Disjunction(tuple(alternatives))

    def _parse_conjunction(self, depth: int) -> Expression:
        start_offset = self._get_offset()
        required: list[Expression] = []
        excluded: list[Expression] = []
        while not (required or excluded) or self._peek_token() not in (None, "OR", ")"):
            if required or excluded:
                self._accept_token("AND")
            operands = excluded if self._accept_token("NOT") else required
            operands.append(self._parse_operand(depth))
        if not required:
            raise self._build_error("NOT requires a term to exclude from, as in 'a NOT b'", start_offset)
        return required[0] if len(required) == 1 and not excluded else Conjunction((*required,), (*excluded,))

    def _parse_operand(self, depth: int) -> Expression:
        start_offset, token_text = self._get_offset(), self._peek_token()
        if token_text is None:
            raise self._build_error("expected a term, found the end of the query")
        if token_text in (*_OPERATORS, ")"):
            hint = f'. To search for the word, write "{token_text}" in quotes' * (token_text != ")")
            raise self._build_error(f"expected a term, found {token_text!r}{hint}")
        if not self._accept_token("("):
            token = self._tokens.pop()
            return self._parse_word(token) if token["quoted"] is None else self._parse_quoted(token)
        if depth == _MAX_NESTING_DEPTH:
            raise self._build_error(
                f"parentheses are nested more than {_MAX_NESTING_DEPTH} deep", start_offset
            )
        expression = self._parse_disjunction(depth + 1)
        if not self._accept_token(")"):
            raise self._build_error("'(' is not closed", start_offset)
        return expression

    def _parse_word(self, token: re.Match[str]) -> Term:
        suffix = _FUZZY_SUFFIX_PATTERN.search(token[0])
        if not suffix:
            return Term(token[0], token.start(), Phrase.from_text(token[0]))
        text, max_edits = token[0][: suffix.start()], int(suffix[1] or 1)
        phrase, suffix_offset = Phrase.from_text(text), token.start() + suffix.start()
        if not phrase.words or phrase.is_prefix:
            raise self._build_error("'~' must directly follow a whole word", suffix_offset)
        if max_edits > MAX_EDIT_DISTANCE:
            raise self._build_error(f"the edit distance is limited to {MAX_EDIT_DISTANCE}", suffix_offset)
        return Term(text, token.start(), phrase, max_edits=max_edits)

    def _parse_quoted(self, token: re.Match[str]) -> Term:
        text, modifier = token["quoted"], token["modifier"] or ""
        if not token["closing_quote"]:
            raise self._build_error("the quotation mark is not closed", token.start())
        if modifier == "~":
            raise self._build_error("expected a word count after '~', as in \"a b\"~5", token.end() - 1)
        if not (phrase := Phrase.from_text(text + "*" * (modifier == "*"))).words:
            raise self._build_error("the quoted phrase has no word", token.start())
        max_gap = int(modifier[1:]) if modifier.startswith("~") else None
        return Term(text, token.start("quoted"), phrase, is_quoted=True, max_gap=max_gap)

    def _peek_token(self) -> str | None:
        return self._tokens[-1][0] if self._tokens else None

    def _accept_token(self, token_text: str) -> bool:
        """Consume the next token if it equals `token_text`, and return whether it did."""
        if is_match := self._peek_token() == token_text:
            self._tokens.pop()
        return is_match

    def _get_offset(self) -> int:
        return self._tokens[-1].start() if self._tokens else len(self._query)

    def _build_error(self, reason: str, offset: int | None = None) -> QuerySyntaxError:
        return QuerySyntaxError(reason, self._get_offset() if offset is None else offset)
