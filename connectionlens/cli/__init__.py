"""The command-line interface: a thin layer over the Python API."""

import gc
import io
import os
import sys
from collections.abc import Callable, Mapping

import typer

from connectionlens.cli import (
    benchmark,
    case,
    explore,
    export,
    ingest,
    listing,
    review,
    serve,
    structure,
    watchlist,
)
from connectionlens.cli.output import print_message, report_incomplete_graph
from connectionlens.cli.table import constraints, learn, link, prepare
from connectionlens.model.errors import LensError, UsageError

_Commands = Mapping[str, Callable[..., None]]

_COMMANDS: _Commands = {
    "load": ingest.run_load,
    "extract": ingest.run_extract,
    "sources": listing.run_sources,
    "stats": listing.run_stats,
    "search": explore.run_search,
    "connect": explore.run_connect,
    "show": explore.run_show,
    "relations": structure.run_relations,
    "ties": structure.run_ties,
    "schema": structure.run_schema,
    "overlap": explore.run_overlap,
    "paths": explore.run_paths,
    "screen": explore.run_screen,
    "export": export.run_export,
    "serve": serve.run_serve,
    "nulls": listing.run_nulls,
    "fields": listing.run_fields,
    "entities": listing.run_entities,
    "mentions": listing.run_mentions,
    "remove": ingest.run_remove,
    "recover": ingest.run_recover,
    "backup": ingest.run_backup,
    "restore": ingest.run_restore,
    "bench": benchmark.run_bench,
}
_REVIEW_COMMANDS: _Commands = {
    "queue": review.run_queue,
    "merge": review.run_merge,
    "split": review.run_split,
    "ignore": review.run_ignore,
    "null": review.run_null,
    "keep": review.run_keep,
    "key": structure.run_key,
    "undo": review.run_undo,
    "log": review.run_log,
}
_WATCHLIST_COMMANDS: _Commands = {
    "add": watchlist.run_add,
    "list": watchlist.run_list,
    "hits": watchlist.run_hits,
    "dismiss": watchlist.run_dismiss,
    "remove": watchlist.run_remove,
}
_CASE_COMMANDS: _Commands = {
    "add": case.run_add,
    "note": case.run_note,
    "list": case.run_list,
    "export": case.run_export,
    "remove": case.run_remove,
}
_TABLE_COMMANDS: _Commands = {
    "link": link.run_link,
    "profile": prepare.run_profile,
    "advise": prepare.run_advise,
    "prepare": prepare.run_prepare,
    "check": constraints.run_check,
    "repair": constraints.run_repair,
    "query": constraints.run_query,
    "learn": learn.run_learn,
}


def _create_group(description: str, commands: _Commands) -> typer.Typer:
    group = typer.Typer(
        help=description,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name, function in commands.items():
        group.command(name)(function)
    return group


def _report_warnings_on_exit(context: typer.Context) -> None:
    context.with_resource(report_incomplete_graph())


app = _create_group(
    "Load documents into one graph, and find how the entities in them are connected.", _COMMANDS
)
app.callback()(_report_warnings_on_exit)
app.add_typer(
    _create_group("Correct nulls and entities. Decisions survive reloads.", _REVIEW_COMMANDS), name="review"
)
app.add_typer(
    _create_group("Screen saved lists of names after each load.", _WATCHLIST_COMMANDS), name="watchlist"
)
app.add_typer(
    _create_group("Keep findings, with notes and a verdict on each step.", _CASE_COMMANDS), name="case"
)
app.add_typer(_create_group("Link, check and prepare tables.", _TABLE_COMMANDS), name="table")


def _reduce_overhead() -> None:
    """Skip start-up work that a single command does not need."""
    # At the default threshold, cycle collection rescans the imported modules and the result rows many times.
    gc.set_threshold(100_000)
    # Typer validates with Pydantic, which would read the metadata of every installed package to find plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # Typer builds the parser of each registered command.
    if invoked := [command for command in app.registered_commands if [command.name] == sys.argv[1:2]]:
        app.registered_commands, app.registered_groups = invoked, []


def main() -> None:
    _reduce_overhead()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app()
    except (LensError, OSError) as error:
        print_message(f"Error: {error}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
    finally:
        # Exclude all objects from the collections that run when the interpreter exits.
        gc.freeze()
