"""The `review` commands, which record, list and undo the user's decisions."""

from collections.abc import Callable
from typing import Annotated

from typer import Argument, Option

import connectionlens
from connectionlens.api.review import ReviewApi
from connectionlens.cli.listing import FieldOption
from connectionlens.cli.options import DbOption, FormatOption, LimitOption
from connectionlens.cli.output import OutputFormat, print_message, print_rows
from connectionlens.cli.progress import display_progress
from connectionlens.model.results import Decision, ProgressEvent

_DEFAULT_QUEUE_ROWS = 20

ValueArgument = Annotated[str, Argument(help="The whole value, as `nulls` or `search` prints it.")]


def apply_decision(db: str | None, make_decision: Callable[[ReviewApi], Decision]) -> None:
    with connectionlens.open(db) as lens, display_progress() as progress:
        progress(ProgressEvent("Updating the graph"))
        decision = make_decision(lens.review)
    print_message(f"{'Undone' if decision.undone else f'Decision {decision.id}'}: {decision.summary}.")


def run_merge(
    names: Annotated[
        list[str], Argument(help="Names or entity ids. A single name selects all entities with that name.")
    ],
    db: DbOption = None,
) -> None:
    """Merge entities, or make a name that looks generic link records."""
    apply_decision(db, lambda review: review.merge(*names))


def run_split(
    name: Annotated[str, Argument(help="A name or an entity id.")],
    other: Annotated[str | None, Argument(help="What it must not be merged or linked with.")] = None,
    source: Annotated[
        str | None, Option("--source", help="Take out the mentions in this file or folder.")
    ] = None,
    location: Annotated[str, Option("--location", help="Take out the person at this location.")] = "",
    db: DbOption = None,
) -> None:
    """Separate two entities, or move some mentions to a new entity."""
    apply_decision(db, lambda review: review.split(name, other, source=source, location=location))


def run_ignore(name: Annotated[str, Argument(help="A name or an entity id.")], db: DbOption = None) -> None:
    """Mark a name as generic, so that it links no records."""
    apply_decision(db, lambda review: review.ignore(name))


def run_queue(
    db: DbOption = None, output_format: FormatOption = OutputFormat.TABLE, limit: LimitOption = None
) -> None:
    """List the pairs that are likely one entity, the most useful first. A table shows 20."""
    with connectionlens.open(db) as lens:
        pairs = lens.review.queue(
            limit or (_DEFAULT_QUEUE_ROWS if output_format is OutputFormat.TABLE else None)
        )
    print_rows(pairs, output_format, ["left", "left_name", "right", "right_name", "confidence", "reasons"])


def run_null(value: ValueArgument, field: FieldOption = None, db: DbOption = None) -> None:
    """Mark a value as a disguised missing value. Its links and mentions are removed."""
    apply_decision(db, lambda review: review.null(value, field=field))


def run_keep(value: ValueArgument, field: FieldOption = None, db: DbOption = None) -> None:
    """Mark a value as real. Its entities are extracted and linked."""
    apply_decision(db, lambda review: review.keep(value, field=field))


def run_undo(
    number: Annotated[int | None, Argument(help="Its id in `review log`. Default: the last.")] = None,
    db: DbOption = None,
) -> None:
    """Undo a decision."""
    apply_decision(db, lambda review: review.undo(number))


def run_log(db: DbOption = None, output_format: FormatOption = OutputFormat.TABLE) -> None:
    """List the decisions."""
    with connectionlens.open(db) as lens:
        print_rows(lens.review.log(), output_format, ["id", "action", "summary", "made", "undone"])
