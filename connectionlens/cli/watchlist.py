"""The `watchlist` commands."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import connectionlens
from connectionlens.cli.options import DbOption, EncodingOption, FormatOption, LimitOption
from connectionlens.cli.output import OutputFormat, print_message, print_rows


def run_add(
    file: Annotated[Path, Argument(help="A table, or a .txt file with one name per line.")],
    db: DbOption = None,
    name: Annotated[
        str | None, Option(help="The watchlist's name. Default: the file's, without its suffix.")
    ] = None,
    column: Annotated[
        list[str] | None, Option(help="The column of names. Repeat it to join several.")
    ] = None,
    replace: Annotated[
        bool,
        Option("--replace", help="Update an existing list. Remaining names keep their hits and dismissals."),
    ] = False,
    encoding: EncodingOption = None,
) -> None:
    """Save a list of names, and screen it now and after each load."""
    with connectionlens.open(db) as lens:
        watchlist = lens.watchlist.add(file, name, column=column or (), encoding=encoding, replace=replace)
    print_message(
        f"Saved watchlist {watchlist.watchlist!r}. Names: {watchlist.names:,}. Hits: {watchlist.hits:,}. "
        "`connectionlens watchlist hits` lists them."
    )


def run_list(db: DbOption = None, output_format: FormatOption = OutputFormat.TABLE) -> None:
    """List the watchlists, with their numbers of names, hits and new hits."""
    with connectionlens.open(db) as lens:
        print_rows(lens.watchlist.list(), output_format, ["watchlist", "names", "hits", "new", "created"])


def run_hits(
    watchlist: Annotated[str | None, Argument(help="A watchlist's name. Default: all.")] = None,
    db: DbOption = None,
    output_format: FormatOption = OutputFormat.TABLE,
    new: Annotated[
        bool, Option("--new", help="Omit the hits that you had listed before the last load.")
    ] = False,
    dismissed: Annotated[bool, Option("--dismissed", help="List the dismissed hits instead.")] = False,
    limit: LimitOption = None,
) -> None:
    """List the watched names that the graph matches, new hits first."""
    with connectionlens.open(db) as lens:
        hits = lens.watchlist.hits(watchlist, new=new, dismissed=dismissed, limit=limit)
    source_column = "new_sources" if new else "sources"
    print_rows(
        hits, output_format, ["hit", "watchlist", "name", "match", "score", "new", "reason", source_column]
    )


def run_dismiss(
    hits: Annotated[list[int], Argument(metavar="HIT...", help="Numbers from `watchlist hits`.")],
    db: DbOption = None,
    undo: Annotated[bool, Option("--undo", help="Restore dismissed hits.")] = False,
) -> None:
    """Hide hits, also when later sources name the same match."""
    with connectionlens.open(db) as lens:
        lens.watchlist.dismiss(*hits, undo=undo)
    print_message(f"{'Restored' if undo else 'Dismissed'}: {', '.join(map(str, hits))}.")


def run_remove(watchlist: Annotated[str, Argument(help="A watchlist's name.")], db: DbOption = None) -> None:
    """Delete a watchlist, with its hits and dismissals."""
    with connectionlens.open(db) as lens:
        lens.watchlist.remove(watchlist)
    print_message(f"Removed watchlist {watchlist!r}.")
