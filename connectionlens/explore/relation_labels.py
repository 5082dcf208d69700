"""Describe typed relations in words."""

from collections.abc import Sequence

from connectionlens.storage.node_details import RelationRow


def format_relation_label(rows: Sequence[RelationRow]) -> str:
    """Return the label of the edge for `rows`: `fees (2021)` for a tie, `Secretary (directorship)` otherwise."""
    labels = (
        row.tie_relation + f" ({row.year})" * bool(row.year)
        if row.tie_relation
        else format_role(row.role, row.type)
        for row in rows
    )
    return ", ".join(dict.fromkeys(labels))


def format_relation_note(rows: Sequence[RelationRow]) -> str:
    """Return the roles, amounts, shares and periods that the label of `rows` leaves out."""
    details = "; ".join(dict.fromkeys(filter(None, map(_format_details, rows))))
    sentences = [f"{details[:1].upper()}{details[1:]}."] if details else []
    if (coverage := rows[0].key_coverage) is not None:
        sentences.append(describe_discovered_key(coverage))
    return " ".join(sentences + ["Unclear: the text fits several people."] * rows[0].unclear)


def describe_discovered_key(coverage: float) -> str:
    return f"It rests on a foreign key that was discovered from the values (coverage {coverage:.1%})."


def format_role(role: str, relation_type: str) -> str:
    return f"{role} ({relation_type})" if role and role.lower() != relation_type else relation_type


def format_terms(amount: float | None, currency: str | None, share: str | None) -> list[str]:
    """Return a phrase for the amount and one for the share, as far as they are known."""
    terms = (
        []
        if amount is None
        else [f"amount {amount:,.2f}".removesuffix(".00") + f" {currency}" * bool(currency)]
    )
    return terms + [f"share {share}%"] * bool(share)


def format_period(start: str | None, end: str | None) -> str:
    if start and start == end:
        return start
    return " ".join(f"{word} {date}" for word, date in (("from", start), ("until", end)) if date)


def _format_details(row: RelationRow) -> str:
    role = f"role {row.role}" * bool(row.tie_relation and row.role and row.role != row.tie_relation)
    parts = (
        role,
        *format_terms(row.amount, row.currency, row.share),
        format_period(row.start_date, row.end_date),
    )
    return ", ".join(filter(None, parts))
