"""Render entity profiles as terminal text or as flat rows."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from connectionlens.cli.terminal_text import format_source_path, print_line, print_quotation
from connectionlens.explore.relation_labels import format_period, format_role, format_terms
from connectionlens.explore.results import DeclaredTie, EntityProfile, ShowResult, SourceSummary
from connectionlens.model.entity import EntityType
from connectionlens.model.relation import Relation
from connectionlens.text.plurals import format_count


def print_profile(profile: EntityProfile) -> None:
    counts = f"{profile.type}, {format_count(profile.mentions, 'mention')}, id:{profile.id}"
    print_line(0, f"{profile.name}  ({counts})", bold=True)
    print_line(1, f"Spellings: {'; '.join(profile.spellings)}")
    for kind, values in profile.attributes.items():
        print_line(1, f"{kind.replace('_', ' ').capitalize()}: {'; '.join(values)}")
    if not profile.joins and profile.type != EntityType.DATE:
        print_line(
            1, "This name may fit many, so it links no records. `connectionlens review merge` overrules that."
        )
    labels = {profile.id: profile.name} | {node.id: node.label for node in profile.alike.nodes}
    for edge in profile.alike.edges:
        statement = f"{labels[edge.from_]} {edge.label} {labels[edge.to]}"
        print_line(1, f"Inferred, score {edge.confidence:.2f}: {statement} ({edge.note})")
    if profile.timeline:
        print()
        is_truncated = profile.timeline_count > len(profile.timeline)
        print_line(1, "Timeline" + f"  (the latest of {profile.timeline_count:,})" * is_truncated, bold=True)
        for relation in profile.timeline:
            print_line(2, f"{format_period(relation.start, relation.end)}: {_format_relation(relation)}")
    for summary in profile.sources:
        print()
        _print_source_summary(summary)
    print()


def iter_profile_rows(result: ShowResult) -> Iterator[dict[str, object]]:
    for profile in result.entities:
        for summary in profile.sources:
            for what, name, how, note, location, quotation in _iter_summary_rows(profile, summary):
                yield {
                    "entity": profile.name,
                    "id": profile.id,
                    "source": summary.source,
                    "what": what,
                    "name": name,
                    "how": how,
                    "note": note,
                    "location": location,
                    "quotation": quotation,
                }


def _iter_summary_rows(profile: EntityProfile, summary: SourceSummary) -> Iterator[tuple[str | None, ...]]:
    for tie in summary.ties:
        edge, other = tie.evidence, tie.organization if profile.type == EntityType.PERSON else tie.person
        yield "tie", other, edge.label, edge.note, edge.location, edge.quotation
    for relation in summary.relations:
        other = relation.object if relation.subject_id == profile.id else relation.subject
        role = format_role(relation.role, relation.type)
        yield "relation", other, role, _format_relation(relation), relation.location, relation.quote
    for edge in summary.mentions:
        yield "mention", "", edge.label, edge.note, edge.location, edge.quotation
    for neighbor in summary.neighbours:
        yield "neighbour", neighbor.node.label, neighbor.kind, "", "", ""


def _print_source_summary(summary: SourceSummary) -> None:
    counts = {"tie": summary.tie_count, "relation": summary.relation_count, "mention": summary.mention_count}
    heading = ", ".join(format_count(count, noun) for noun, count in counts.items() if count)
    print_line(1, f"{format_source_path(summary.source)}  ({heading})", bold=True)
    for _, ties in groupby(summary.ties, lambda tie: (tie.evidence.node, tie.evidence.quotation)):
        _print_ties(list(ties))
    for relation in summary.relations:
        period = format_period(relation.start, relation.end)
        print_line(2, f"Relation: {_format_relation(relation)}" + f", {period}" * bool(period))
        print_line(3, f"“{relation.quote}”  {relation.location}")
    for edge in summary.mentions:
        if not any(tie.evidence.node == edge.node for tie in summary.ties):
            print_quotation(2, [edge])
    neighbors = sorted(summary.neighbours, key=lambda neighbor: neighbor.kind)
    for kind, group in groupby(neighbors, lambda neighbor: neighbor.kind):
        names = (
            neighbor.node.label + f" ({neighbor.records} records)" * (neighbor.records > 1)
            for neighbor in group
        )
        print_line(2, f"Neighbours ({kind}): {'; '.join(names)}")
    if summary.neighbour_count > len(neighbors):
        print_line(
            2, f"and {format_count(summary.neighbour_count - len(neighbors), 'more neighbour')}", dim=True
        )


def _print_ties(ties: Sequence[DeclaredTie]) -> None:
    """Print `ties`, which share one quotation."""
    for (person, organization, note), group in groupby(
        ties, lambda tie: (tie.person, tie.organization, tie.evidence.note)
    ):
        relations = ", ".join(dict.fromkeys(tie.evidence.label for tie in group))
        print_line(2, f"Tie: {person} — {relations} — {organization}{'. ' * bool(note)}{note}")
    print_quotation(3, [tie.evidence for tie in ties], show_field=False)


def _format_relation(relation: Relation) -> str:
    statement = f"{relation.subject} — {format_role(relation.role, relation.type)} — {relation.object}"
    return ", ".join((statement, *format_terms(relation.amount, relation.currency, relation.share)))
