"""Reads the role, amount, share and period of a relation from the fields of its record."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache, partial

from connectionlens.model.relation import RelationDetails
from connectionlens.rules.selectors import Selectors
from connectionlens.rules.structure import DetailSelectors
from connectionlens.schema.selection import SelectedValue, ValueSelector
from connectionlens.schema.source_tree import TreeField
from connectionlens.text.dates import is_month_first, parse_date
from connectionlens.text.numbers import format_plain_number, parse_number, parse_numbers

_CURRENCY_BY_SYMBOL = {"€": "EUR", "£": "GBP"}
_CURRENCY_CODE_PATTERN = re.compile(r"(?<![A-Za-z])[A-Z]{3}(?![A-Za-z])")
_SHARE_RANGE_PATTERN = re.compile(r"([\d.,]+)\s*%?[\s-]*(?:-|–|to)[\s-]*([\d.,]+)\s*%?")
_ISO_DATE_PATTERN = re.compile(r"\d{4}-\d\d-\d\d(?=[T ])")
_DAY_AND_MONTH_PATTERN = re.compile(r"(\d\d?)[/-](\d\d?)[/-]\d\d")
_MAX_ROLE_LENGTH = 200
_MAX_SHARE = 100
_DATE_SAMPLE_SIZE = 2000


class DetailReader:
    """Parses numbers and dates by the conventions of their whole field: its decimal mark and its date order."""

    def __init__(
        self, selector: ValueSelector, get_name: Callable[[int], str | None] = lambda _: None
    ) -> None:
        """`get_name` returns the name of the record that a node references, by which a role is shown."""
        self._get_name = get_name
        self._selector, self._tree = selector, selector.tree
        self._get_numbers = cache(self._parse_field_numbers)
        self._get_date_parser = cache(self._build_date_parser)

    def read_details(
        self, selectors: DetailSelectors, anchors: Sequence[int], sum_amounts: bool = False
    ) -> tuple[RelationDetails, list[SelectedValue]]:
        """Return the details of a relation and the values that they come from. Earlier `anchors` take precedence."""
        selected = [
            self._select_values(alternatives, anchors) if alternatives else [] for alternatives in selectors
        ]
        roles, amounts, currencies, shares, starts, ends, dates = selected
        numbers = [number for value in amounts if (number := self._parse_number(value)) is not None]
        amount = (sum(numbers) if sum_amounts else numbers[0]) if numbers else None
        start, end, date = map(self._parse_date, (starts, ends, dates))
        details = RelationDetails(
            role=", ".join(
                dict.fromkeys(self._get_name(role.node) or " ".join(role.text.split()) for role in roles)
            )[:_MAX_ROLE_LENGTH],
            amount=amount,
            currency=None if amount is None else _find_currency(amounts[0], currencies),
            share=self._parse_share(shares[0]) if shares else None,
            start=start or (None if end else date),
            end=end or (None if start else date),
        )
        return details, [value for values in selected for value in values]

    def _select_values(self, alternatives: Selectors, anchors: Sequence[int]) -> list[SelectedValue]:
        for anchor in anchors:
            if values := self._selector.select_first(alternatives, anchor):
                return values
        return []

    def _parse_field_numbers(self, tree_field: TreeField) -> dict[str, float]:
        return parse_numbers(map(_strip_currency_code, self._tree.list_distinct_texts(tree_field)))

    def _parse_number(self, value: SelectedValue) -> float | None:
        text = _strip_currency_code(value.text)
        number = self._get_numbers(self._tree.get_field(value.node)).get(text)
        return parse_numbers([text]).get(text) if number is None else number

    def _parse_share(self, value: SelectedValue) -> str | None:
        bounds = match.groups() if (match := _SHARE_RANGE_PATTERN.fullmatch(value.text)) else (value.text,)
        numbers = [self._parse_number(value._replace(text=bound)) for bound in bounds]
        percentages = [format_plain_number(n) for n in numbers if n is not None and 0 <= n <= _MAX_SHARE]
        return "-".join(dict.fromkeys(percentages)) if len(percentages) == len(numbers) else None

    def _build_date_parser(self, tree_field: TreeField) -> Callable[[str], str | None]:
        """Take the order of day and month from `tree_field`, or else from the other fields of its collection."""
        for fields in ([tree_field], tree_field.collection.list_value_fields()):
            texts = [
                text for field in fields for text in self._tree.list_distinct_texts(field, _DATE_SAMPLE_SIZE)
            ]
            matches = [match for text in texts if (match := _DAY_AND_MONTH_PATTERN.match(text.strip()))]
            if not matches or any(max(map(int, match.groups())) > 12 for match in matches):
                return cache(
                    partial(_format_date, month_first=is_month_first(match.string for match in matches))
                )
        return cache(_format_ambiguous_date)

    def _parse_date(self, values: list[SelectedValue]) -> str | None:
        if not values:
            return None
        # Timestamps are all distinct, and their dates are not.
        text = match[0] if (match := _ISO_DATE_PATTERN.match(values[0].text)) else values[0].text
        return self._get_date_parser(self._tree.get_field(values[0].node))(text)


def _format_date(text: str, month_first: bool) -> str | None:
    date = parse_date(text, month_first, allow_serial=True)
    return date.isoformat() if date else None


def _format_ambiguous_date(text: str) -> str | None:
    """Return only the year of a date such as `01/02/2020`, which has two readings."""
    day_first, month_first = _format_date(text, False), _format_date(text, True)
    return day_first if day_first is None or day_first == month_first else day_first[:4]


def _strip_currency_code(text: str) -> str:
    return _CURRENCY_CODE_PATTERN.sub("", unicodedata.normalize("NFKC", text)).strip()


def _find_currency(amount: SelectedValue, currencies: list[SelectedValue]) -> str | None:
    """Return the unit written with `amount`, or else the first of `currencies`. `$` stays as is, being ambiguous."""
    code_match, number = _CURRENCY_CODE_PATTERN.search(amount.text), parse_number(amount.text)
    symbol = (number.prefix or number.suffix).strip() if number else ""
    stated = currencies[0].text.upper() if currencies else ""
    currency = code_match[0] if code_match else _CURRENCY_BY_SYMBOL.get(symbol) or stated or symbol
    return _CURRENCY_BY_SYMBOL.get(currency, currency) or None
