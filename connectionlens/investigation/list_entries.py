"""Read the entries to screen from a file, a table or a list of names."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from connectionlens.model.errors import InputError, UsageError
from connectionlens.model.screening import ListEntry
from connectionlens.model.table import Table
from connectionlens.text.dates import is_month_first, parse_date
from connectionlens.text.normalization import normalize_text, tokenize_field_name
from connectionlens.text.word_lists import load_word_set

_NAME_SEPARATOR = re.compile(r"[\t;]")


def read_list_entries(
    names: str | Path | Table | Iterable[str | ListEntry],
    columns: Sequence[str] = (),
    encoding: str | None = None,
) -> list[ListEntry]:
    """Return the entries of `names`. A `.txt` file has one name per line, and any other file is a table.

    The cells of `columns` are joined into the name. Without `columns`, the headers decide.
    """
    from connectionlens import loaders

    if isinstance(names, str | Path):
        path = Path(names).expanduser()
        is_plain_list = path.suffix.lower() == ".txt" and not columns and path.is_file()
        names = _read_lines(path, encoding) if is_plain_list else loaders.read_table(path, encoding)
    if isinstance(names, Table):
        return _read_table_entries(names, columns)
    return [ListEntry(name) if isinstance(name, str) else name for name in names]


def _read_lines(path: Path, encoding: str | None) -> list[str]:
    """Return the names in the text file `path`. Tabs and semicolons separate names on one line; commas do not."""
    from connectionlens.loaders.source import Source

    try:
        source = Source(str(path), path, encoding)
        names = [name.strip() for line in source.lines() for name in _NAME_SEPARATOR.split(line)]
        if source.warnings:
            raise InputError("; ".join(source.warnings))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return names


def _read_table_entries(table: Table, columns: Sequence[str]) -> list[ListEntry]:
    headers_by_key = {normalize_text(header): header for header in table.columns}
    name_columns = [
        column if column in table.columns else headers_by_key.get(normalize_text(column), column)
        for column in columns
    ] or _detect_name_columns(table)
    names = [
        " ".join(" ".join(cells).split()) for cells in zip(*map(table.column, name_columns), strict=True)
    ]
    # A single column may have no header, and its first name must not be dropped as one.
    if not columns and len(table.columns) == 1 and not _is_header(name_columns[0]):
        return list(map(ListEntry, [name_columns[0], *names]))

    def read_columns(list_name: str) -> list[Sequence[str]]:
        headers = [header for header in _select_headers(table, list_name) if header not in name_columns]
        return list(map(table.column, headers)) or [[""] * len(names)]

    dates = read_columns("birth_date")[0]
    month_first = is_month_first(dates)
    iso_dates = (
        date.isoformat() if (date := parse_date(text, month_first, allow_serial=True)) else ""
        for text in dates
    )
    identifiers = (tuple(filter(None, cells)) for cells in zip(*read_columns("identifier"), strict=True))
    return list(map(ListEntry, names, iso_dates, read_columns("country")[0], identifiers))


def _get_header_terms(header: str) -> set[str]:
    """Return the tokens of `header` and the whole normalized header."""
    tokens = tokenize_field_name(header)
    return {*tokens, " ".join(tokens)}


def _select_headers(table: Table, list_name: str) -> list[str]:
    terms = load_word_set("investigation/list_headers", list_name)
    return [header for header in table.columns if not terms.isdisjoint(_get_header_terms(header))]


def _is_header(text: str) -> bool:
    tokens = set(tokenize_field_name(text))
    header_tokens = load_word_set("investigation/list_headers", "name", "given", "family", "qualifiers")
    return text.isdigit() or tokens <= header_tokens or "name" in tokens


def _detect_name_columns(table: Table) -> list[str]:
    if len(table.columns) == 1:
        return list(table.columns)
    attributes = {
        header for kind in ("birth_date", "country", "identifier") for header in _select_headers(table, kind)
    }
    given, middle, family, named = (
        [header for header in _select_headers(table, list_name) if header not in attributes]
        for list_name in ("given", "middle", "family", "name")
    )
    if len(given) == len(family) == 1 and given != family and {*named} <= {*given, *middle, *family}:
        return given + middle + family
    if len(named) == 1 and not given:
        return named
    raise UsageError(
        f"Cannot detect the column of names. Pass --column with one of: {', '.join(table.columns)}."
    )
