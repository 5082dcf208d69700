"""Options shared by several commands."""

from pathlib import Path
from typing import Annotated

from typer import Option

from connectionlens.cli.output import OutputFormat

DbOption = Annotated[
    str | None,
    Option(
        "--db",
        metavar="DIR|URL",
        help="The graph: a directory, or postgresql://… Default: $CONNECTIONLENS_DB, else ./lens-data.",
    ),
]
FormatOption = Annotated[OutputFormat, Option("--format", help="The output format.")]
LimitOption = Annotated[int | None, Option("--limit", min=1, help="Print at most this many rows.")]
RulesOption = Annotated[Path | None, Option("--rules", metavar="FILE", help="A rules file.")]
EncodingOption = Annotated[
    str | None, Option("--encoding", help="The files' encoding, if not UTF-8, UTF-16 or Windows-1252.")
]
