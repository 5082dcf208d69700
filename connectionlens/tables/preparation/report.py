"""Self-contained HTML rendering of a table profile."""

from html import escape
from pathlib import Path

from connectionlens.tables.preparation.profiling import ColumnProfile, NumericSummary, Profile
from connectionlens.tables.preparation.technique_catalog import load_technique_catalog

_MAX_LISTED_VALUES = 5
_MAX_TEXT_LENGTH = 80
_CELL_STATES = ("present", "suspected", "disguised", "empty")


def render_html_report(profile: Profile) -> str:
    """Render the quality scores, the null counts of each column, and one plot per column."""
    style = (Path(__file__).parent / "data" / "report.css").read_text("utf-8")
    scores = "".join(
        # Round down, so that a table with a few issues never shows 100%.
        f"<div class=card><h3>{name.capitalize()}</h3><p class=score>{int(score * 1000) / 10:g}%</p>"
        f"<p class=aside>{load_technique_catalog().dimensions[name]}</p></div>"
        for name, score in profile.quality.items()
    )
    legend = "".join(f"<span><i class={state}></i>{state}</span>" for state in _CELL_STATES)
    return f"""<!doctype html>
<html lang=en><meta charset=utf-8><meta name=viewport content="width=device-width, initial-scale=1">
<meta http-equiv=Content-Security-Policy content="default-src 'none'; style-src 'unsafe-inline'">
<title>Profile of {_render_text(profile.table)}</title><style>{style}</style>
<h1>Profile of {_render_text(profile.table)}</h1>
{"".join(f"<p>{escape(line)}</p>" for line in [*profile.summary(), *profile.notes])}
<div class=cards>{scores}</div>
<h2>Missing cells</h2><p class=legend>{legend}</p>
<table class=overview>{"".join(_render_overview_row(*pair) for pair in enumerate(profile.columns))}</table>
<h2>Columns</h2>
<div class=cards>{"".join(_render_column_card(*pair) for pair in enumerate(profile.columns))}</div>
</html>
"""


def _render_text(value: str) -> str:
    return escape(value[:_MAX_TEXT_LENGTH] + "…" * (len(value) > _MAX_TEXT_LENGTH))


def _format_number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def _render_bar(style: str, count: int, total: int) -> str:
    return (
        f'<i class={style} style="width:{count / total:.2%}" title="{count:,} {style}"></i>' if count else ""
    )


def _render_overview_row(column_index: int, column: ColumnProfile) -> str:
    counts = (
        column.rows - column.missing - column.suspected,
        column.suspected,
        column.disguised,
        column.empty,
    )
    bars = "".join(
        _render_bar(state, count, column.rows) for state, count in zip(_CELL_STATES, counts, strict=True)
    )
    return (
        f'<tr><th><a href="#column-{column_index}">{_render_text(column.column)}</a>'
        f"<td><div class=bar>{bars}</div><td>{column.missing:,} missing"
    )


def _render_column_card(column_index: int, column: ColumnProfile) -> str:
    findings = [
        f"<li><b>{null.count:,} {state}</b> <q>{_render_text(null.value)}</q>: {escape(null.reason)}"
        for state, null_values in (
            ("disguised", column.disguised_values),
            ("suspected", column.suspected_values),
        )
        for null in null_values[:_MAX_LISTED_VALUES]
    ]
    findings += [
        f"<li><b>{issue.capitalize()}: {getattr(column, issue):,}</b>, such as "
        + ", ".join(f"<q>{_render_text(value)}</q>" for value in values)
        for issue, values in column.examples.items()
    ]
    return (
        f"<section class=card id=column-{column_index}><h3>{_render_text(column.column)}</h3>"
        f"<p class=aside>{column.type}{', key' * column.key} · {column.distinct:,} distinct · "
        f"selectivity {column.selectivity:.2g}</p>"
        f"{_render_histogram(column.numbers) if column.numbers else _render_frequent_values(column)}"
        f"<ul>{''.join(findings)}</ul></section>"
    )


def _render_histogram(numbers: NumericSummary) -> str:
    max_count = max(numbers.histogram)
    bars = "".join(
        f'<rect x="{bin_index + 0.05}" y="{max_count - count}" width="0.9" height="{count}">'
        f"<title>{count:,}</title></rect>"
        for bin_index, count in enumerate(numbers.histogram)
    )
    summary = " · ".join(
        f"{name}&nbsp;{_format_number(getattr(numbers, name))}"
        for name in ("minimum", "median", "mean", "maximum")
    )
    return (
        f'<svg role=img aria-label=Histogram viewBox="0 0 {len(numbers.histogram)} {max_count}" '
        f"preserveAspectRatio=none>{bars}</svg>"
        f"<p class=axis><span>{_format_number(numbers.low)}</span><span>{_format_number(numbers.high)}</span></p>"
        f"<p class=aside>{summary}</p>"
    )


def _render_frequent_values(column: ColumnProfile) -> str:
    rows = (
        f"<tr><th>{_render_text(value)}"
        f"<td><div class=bar>{_render_bar('present', count, column.rows)}</div><td>{count:,}"
        for value, count in column.commonest.items()
    )
    return f"<table>{''.join(rows)}</table>"
