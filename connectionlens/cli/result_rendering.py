"""Render search hits, overlaps and answers as terminal text or as flat rows."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from connectionlens.cli.output import convert_to_mapping, print_message
from connectionlens.cli.terminal_text import format_source_path, highlight_spans, print_line, print_quotation
from connectionlens.explore.outcome import describe_outcome
from connectionlens.explore.results import (
    Connections,
    Overlap,
    ResolvedTerm,
    SearchResult,
    Step,
    StepKind,
    Strength,
    Suggestion,
)
from connectionlens.text.normalization import normalize_text
from connectionlens.text.plurals import format_count

_MAX_LISTED_ENTITIES = 10


def print_hits(hits: SearchResult) -> None:
    if not hits.total:
        print_message("No result.")
    for hit in hits:
        status = f"  ({hit.status})" * (hit.status != "real") + "  (superseded)" * hit.superseded
        print_line(0, f"{format_source_path(hit.source)}  {hit.location}{status}", dim=True)
        print(f"    {highlight_spans(hit.passage, hit.highlights)}")


def iter_facet_rows(result: SearchResult, limit: int | None) -> Iterator[dict[str, object]]:
    """Yield up to `limit` rows of each facet."""
    for name, facets in result.facets.items():
        yield from ({"facet": name, **convert_to_mapping(facet)} for facet in facets[:limit])


def print_overlap(rows: Sequence[Overlap]) -> None:
    if not rows:
        print_message("No result.")
    for row in rows:
        print_line(0, f"{row.name}  ({row.type}, id:{row.id})", bold=True)
        for quotation, source, location, count in (
            (row.left, row.left_source, row.left_location, row.left_mentions),
            (row.right, row.right_source, row.right_location, row.right_mentions),
        ):
            print_line(
                1, f"{format_source_path(source)}  {location}" + f"  (1 of {count:,})" * (count > 1), dim=True
            )
            print_line(2, f"“{highlight_spans(quotation, ())}”")


def report_term(term: ResolvedTerm) -> None:
    """Print a message if `term` is unknown, ambiguous or resolved to another spelling."""
    if not term.found:
        print_message(f"Nothing that can be connected matches {term.text!r}.")
        if term.nulls:
            print_message("It occurs only in nulls or denials, which `connectionlens search` shows.")
    elif term.ambiguous:
        print_message(f"{term.text!r} fits {len(term.entities)} entities. To choose one, give its id:")
        report_entities(term.entities)
    elif (
        term.entities
        and not term.text.startswith("id:")
        and normalize_text(term.entities[0].name) != normalize_text(term.text)
    ):
        print_message(f"{term.text!r} is taken to mean {term.entities[0].name}.")
    if term.suggestions:
        print_message(f"Other names like {term.text!r}:" if term.entities else "Did you mean:")
        report_entities(term.suggestions[: 3 if term.entities else None])


def report_entities(entities: Sequence[Suggestion]) -> None:
    for entity in entities[:_MAX_LISTED_ENTITIES]:
        counts = f"({entity.type}, {format_count(entity.mentions, 'mention')})"
        print_message(f"  {entity.name}  {counts}  id:{entity.id}  {entity.description}".rstrip())
    if len(entities) > _MAX_LISTED_ENTITIES:
        print_message(f"  and {len(entities) - _MAX_LISTED_ENTITIES:,} more")


def report_outcome(result: Connections, has_filters: bool) -> None:
    """Print what the list of answers does not show: a timeout, the absence of a connection, or weak answers."""
    if outcome := describe_outcome(result, has_filters):
        print_message(outcome + " Raise --timeout." * result.timed_out)
    if result.weak_count and all(answer.strength != Strength.WEAK for answer in result.answers):
        print_message(f"--weak would show {format_count(result.weak_count, 'weak connection')}.")


def print_answers(result: Connections) -> None:
    for rank, answer in enumerate(result.answers, 1):
        labels = {node.id: node.label for node in answer.nodes}
        names = " · ".join(labels[match] for match in answer.matches)
        summary = answer.summary[0].lower() + answer.summary[1:]
        print_line(0, f"{rank}. {names}: {summary}  ({answer.strength}, score {answer.score:.2g})", bold=True)
        if any(step.kind == StepKind.INFERRED for step in answer.steps):
            print_line(1, "A guess: this answer holds only if its inferred links are right.")
        for step in answer.steps:
            _print_step(step, labels)
        if answer.weakest_step is not None and (len(answer.steps) > 1 or answer.strength == Strength.WEAK):
            title = _format_step_title(answer.steps[answer.weakest_step], labels)
            print_line(1, f"Weakest step: {title}. {answer.weakness}", dim=True)
        print()


def iter_edge_rows(result: Connections) -> Iterator[dict[str, object]]:
    for rank, answer in enumerate(result.answers, 1):
        labels = {node.id: node.label for node in answer.nodes}
        for step in answer.steps:
            for edge in step.edges:
                row = {"answer": rank, "score": answer.score, "step": step.kind, **convert_to_mapping(edge)}
                yield row | {
                    "from": labels[edge.from_],
                    "to": labels[edge.to],
                    "note": step.note,
                    "strength": answer.strength,
                }


def _format_step_title(step: Step, labels: dict[str, str]) -> str:
    first = step.edges[0]
    if step.record and first.from_ == step.record.id and step.kind != StepKind.LINK:
        return " + ".join(labels[end] for end in step.ends)
    return f"{labels[first.from_]} — {first.label} — {labels[first.to]}"


def _print_step(step: Step, labels: dict[str, str]) -> None:
    print_line(1, _format_step_title(step, labels))
    if step.record:
        print_line(2, f"{format_source_path(step.record.source or '')}, {step.record.label}")
    print_line(2, step.note)
    for _, group in groupby(step.edges, lambda edge: (edge.node, edge.quotation)):
        if (edges := list(group))[0].quotation:
            print_quotation(2, edges, show_field=step.kind not in (StepKind.TIE, StepKind.RELATION))
