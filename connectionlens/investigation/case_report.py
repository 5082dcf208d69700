"""Renders a case as one self-contained HTML evidence file."""

from collections.abc import Mapping
from pathlib import PurePath

from connectionlens.export.evidence_report import (
    escape_html,
    render_label,
    render_page,
    render_quotation,
    render_step,
)
from connectionlens.export.path_redaction import PathRedactor
from connectionlens.investigation.case_diagram import render_diagram
from connectionlens.investigation.item_content import iter_edges
from connectionlens.investigation.results import Case, CaseItem, SourceState, Verdict

_SOURCE_NOTICES = {
    SourceState.CURRENT: "",
    SourceState.SUPERSEDED: "A file quoted here has changed since. The checksum identifies the version quoted.",
    SourceState.REMOVED: "A source of this item has been removed, and what it quoted from there is erased.",
}
_VERDICT_TEXTS = {
    Verdict.UNCHECKED: "Not checked.",
    Verdict.VERIFIED: "Marked as verified.",
    Verdict.FALSE: "Marked as FALSE. This step, and so this answer, does not hold.",
}


def render_case_report(case: Case, relative_paths: Mapping[str, str]) -> str:
    """Render the diagram, then each item with its quotations, verdicts and notes. Source paths are made relative."""
    # A quoted path is absent from `relative_paths` if it was removed while a copy of the file remained.
    quoted_paths = {edge.source for item in case.items for edge in iter_edges(item.content) if edge.source}
    redactor = PathRedactor({path: PurePath(path).name for path in quoted_paths} | dict(relative_paths))
    case = redactor.redact_result(case)
    diagram = render_diagram(case.nodes, case.edges) if case.nodes else ""
    if any(Verdict.FALSE in item.verdicts for item in case.items):
        diagram += "<p>The diagram omits the steps that are marked false.</p>"
    items = "\n".join(_render_item(case, item) for item in case.items)
    return render_page(f"<h2>Case: {render_label(case.case)}</h2>\n{_render_notes(case)}\n{diagram}\n{items}")


def _render_notes(case: Case, item_number: int | None = None, step_number: int | None = None) -> str:
    return "".join(
        f'<p style="white-space: pre-wrap"><b>Note, {note.added[:10]}:</b> {render_label(note.text)}</p>'
        for note in case.notes
        if (note.item, note.step) == (item_number, step_number)
    )


def _render_item(case: Case, item: CaseItem) -> str:
    labels = {node.id: render_label(node.label) for node in item.content.nodes}
    steps = "".join(
        render_step(
            step, labels, f"<p><b>{_VERDICT_TEXTS[verdict]}</b></p>{_render_notes(case, item.number, number)}"
        )
        for number, (step, verdict) in enumerate(zip(item.content.steps, item.verdicts, strict=True), 1)
    )
    quotations = "".join(render_quotation([edge]) for edge in item.content.quotations)
    return (
        f"<h2>{item.number}. {' · '.join(labels[node_id] for node_id in item.content.matches)}</h2>\n"
        f"<p>{item.kind.title()}, pinned on {item.added[:10]}. {escape_html(_SOURCE_NOTICES[item.status])}</p>\n"
        f"{_render_notes(case, item.number)}<ol>{steps}</ol>{quotations}"
    )
