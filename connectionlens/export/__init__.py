"""Export the graph or a `connect` result to exchange formats and reports."""

from collections.abc import Callable
from pathlib import Path

from connectionlens.export import csv_nquads, evidence_report, followthemoney, graphml_gexf
from connectionlens.export.evidence_report import ConnectResult
from connectionlens.export.path_redaction import PathRedactor
from connectionlens.model.atomic_write import write_atomically
from connectionlens.model.errors import UsageError, validate_choice
from connectionlens.storage.database import Database
from connectionlens.storage.relative_paths import get_relative_paths

_GRAPH_WRITERS = {
    "graphml": graphml_gexf.write_graphml,
    "gexf": graphml_gexf.write_gexf,
    "csv": csv_nquads.write_neo4j_csv,
    "nquads": csv_nquads.write_nquads,
}
_REPORT_RENDERERS: dict[str, Callable[[ConnectResult], str]] = {
    "svg": evidence_report.render_svg,
    "html": evidence_report.render_html,
}
_FORMAT_BY_SUFFIX = {"nq": "nquads", "json": "ftm", "jsonl": "ftm", "ijson": "ftm", "htm": "html"}
FORMATS = (*_GRAPH_WRITERS, "ftm", *_REPORT_RENDERERS)


def export_graph(db: Database, file: Path, to: str | None, answer: ConnectResult | None) -> list[Path]:
    """Atomically write the graph, or `answer`, and return the paths written. Requires a snapshot transaction."""
    suffix = file.suffix.lower().lstrip(".")
    if not to and suffix not in (*FORMATS, *_FORMAT_BY_SUFFIX):
        raise UsageError(
            f"Cannot infer a format from the suffix of {file}. Pass --to with one of: {', '.join(FORMATS)}."
        )
    export_format = validate_choice("format", to or _FORMAT_BY_SUFFIX.get(suffix, suffix), FORMATS)
    if export_format in _REPORT_RENDERERS and not answer:
        raise UsageError(f"Format {export_format} requires an answer. Pass the names to connect.")
    redactor = PathRedactor(get_relative_paths(db))
    answer = redactor.redact_result(answer)
    with write_atomically(file) as temp_file:
        if export_format in _GRAPH_WRITERS:
            rows = (
                csv_nquads.build_answer_rows(answer)
                if answer
                else csv_nquads.read_database_rows(db, redactor)
            )
            _GRAPH_WRITERS[export_format](rows, temp_file)
        elif export_format == "ftm":
            proxies = (
                followthemoney.iter_answer_proxies(answer)
                if answer
                else followthemoney.iter_database_proxies(db, redactor)
            )
            followthemoney.write_proxies(proxies, temp_file)
        elif answer:
            temp_file.write_text(_REPORT_RENDERERS[export_format](answer), "utf-8")
        return [file.with_name(path.name) for path in sorted(temp_file.parent.iterdir())]
