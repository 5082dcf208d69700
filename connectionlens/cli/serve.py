"""The `serve` command."""

from contextlib import suppress
from typing import Annotated

from typer import Option

import connectionlens
from connectionlens.cli.ingest import ModelOptions, parse_model_options
from connectionlens.cli.options import DbOption
from connectionlens.cli.output import print_message


def run_serve(
    db: DbOption = None,
    port: Annotated[int, Option(min=0, max=65535, help="The port; 0 for any free one.")] = 8765,
    host: Annotated[
        str, Option(help="The address to listen on. A non-loopback address allows remote access.")
    ] = "127.0.0.1",
    model: ModelOptions = None,
) -> None:
    """Start the web app. Create the graph if it does not exist."""
    from connectionlens.pipeline.settings import ModelOptions as Models
    from connectionlens.web.server import Server

    models = parse_model_options(model)
    # Validate --model at startup rather than at the first upload.
    Models.from_arguments(models, "compiled")
    with connectionlens.open(db) as lens, suppress(KeyboardInterrupt):
        server = Server(lens, host, port, models)
        if server.remote:
            print_message("Warning: other machines can reach the app, and its traffic is not encrypted.")
        print_message(
            "Open this link in your browser. It grants read and write access to the graph. Ctrl-C stops the app."
        )
        print(server.link, flush=True)
        server.run()
