"""Lists the reasons why a query may miss something that the input files contain."""

from connectionlens.model.results import CoverageWarning
from connectionlens.pipeline.stages import STAGES
from connectionlens.storage import maintenance, sources, stage_status
from connectionlens.storage.database import Database
from connectionlens.text.plurals import format_count


def list_gaps(db: Database) -> list[CoverageWarning]:
    """Return one warning for unloaded files, one for unfinished stages and one for unreadable files, as apply."""
    path_counts = sources.count_incomplete_paths(db)
    source_counts = stage_status.count_pending_sources(db)
    stages = [
        f"{stage.label.lower()} ({format_count(source_counts[stage.name], 'source')})"
        for stage in STAGES
        if stage.name in source_counts
    ]
    if maintenance.is_purge_pending(db):
        stages.append("purging removed text from disk")
    is_running = bool(path_counts.queued or stages) and db.is_write_locked()
    gaps = []
    if path_counts.queued:
        cause = "A load is running" if is_running else "A load was interrupted"
        text = f"{cause}, and has yet to read {format_count(path_counts.queued, 'path')}."
        gaps.append(CoverageWarning(text, "load"))
    if stages:
        prefix = "Stages in progress" if is_running else "Unfinished stages"
        gaps.append(CoverageWarning(f"{prefix}: {', '.join(stages)}.", "extract"))
    if unread_count := path_counts.failed + path_counts.partial:
        gaps.append(CoverageWarning(f"{unread_count:,} of the files could not be read in full.", "sources"))
    return gaps


def describe_gap(gap: CoverageWarning) -> str:
    """Return the text of `gap`, followed by the command that resolves or explains it."""
    remedies = {
        "load": "Run the same `connectionlens load` again to finish.",
        "extract": "Run `connectionlens extract` to finish.",
        "sources": "`connectionlens sources` gives the causes.",
    }
    return f"Results may be incomplete. {gap.text} {remedies[gap.operation]}"
