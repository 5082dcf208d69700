"""The `export` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import connectionlens
from connectionlens.cli.explore import WeakOption
from connectionlens.cli.options import DbOption
from connectionlens.cli.output import print_message
from connectionlens.model.errors import LensError


def run_export(
    file: Annotated[Path, Argument(help="The file to write.")],
    names: Annotated[
        list[str] | None,
        Argument(metavar="[NAME NAME...]", help="Export how these are connected, not the whole graph."),
    ] = None,
    db: DbOption = None,
    to: Annotated[
        str | None,
        Option(
            help="graphml, gexf, csv, nquads or ftm; for an answer also svg or html. Default: by the suffix."
        ),
    ] = None,
    k: Annotated[int, Option("--limit", "--top", "-k", min=1, help="How many answers.")] = 1,
    avoid: Annotated[list[str] | None, Option(metavar="NAME", help="As for `connect`.")] = None,
    weak: WeakOption = False,
) -> None:
    """Write the graph for another tool, or an answer with its evidence."""
    from connectionlens.cli import result_rendering

    with connectionlens.open(db) as lens:
        result = lens.connect(*names, k=k, avoid=avoid or (), weak=weak) if names else None
        for term in result.terms if result else ():
            result_rendering.report_term(term)
        if result and not result.answers:
            result_rendering.report_outcome(result, has_filters=bool(avoid))
            raise LensError("No answer to export.")
        for path in lens.export(file, to=to, answer=result):
            print_message(f"Wrote {path}.")
