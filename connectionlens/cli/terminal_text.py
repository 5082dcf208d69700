"""Print indented lines and highlighted quotations, styled if standard output is a terminal."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from connectionlens.cli.output import strip_control_characters

if TYPE_CHECKING:
    from connectionlens.explore.results import Edge

_INDENT = "   "


def print_line(depth: int, text: str, bold: bool = False, dim: bool = False) -> None:
    print(_INDENT * depth + _apply_style(" ".join(text.split("\n")).rstrip(), bold, dim))


def print_quotation(depth: int, edges: Sequence["Edge"], show_field: bool = True) -> None:
    """Print the quotation that `edges` share. `show_field` prefixes it with their label, a field name."""
    first, spans = edges[0], sorted({span for edge in edges for span in edge.highlights})
    field = f"{strip_control_characters(first.label)}: " * show_field
    quotation = "… " * first.cut_before + highlight_spans(first.quotation, spans) + " …" * first.cut_after
    print(f"{_INDENT * depth}{field}“{quotation}”  {_apply_style(first.location or '', dim=True)}")


def highlight_spans(text: str, spans: Sequence[tuple[int, int]]) -> str:
    """Return `text` on one line, with `spans` colored."""
    pieces: list[str] = []
    offset, text = 0, strip_control_characters(text)
    for start, end in spans:
        if start >= offset:
            pieces += text[offset:start], _apply_style(text[start:end], bold=True, color="yellow")
            offset = end
    return " ".join("".join((*pieces, text[offset:])).split())


def format_source_path(path: str) -> str:
    return path.removeprefix(f"{Path.cwd()}/")


def _apply_style(text: str, bold: bool = False, dim: bool = False, color: str | None = None) -> str:
    text = strip_control_characters(text)
    return typer.style(text, color, bold=bold or None, dim=dim or None) if sys.stdout.isatty() else text
