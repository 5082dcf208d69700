"""Subprocess that reads a `JobRequest` from standard input, and writes progress and the result as JSON lines."""

import json
import os
import shutil
import sys
import tempfile
from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path

import connectionlens
from connectionlens.lens import Lens
from connectionlens.model.errors import LensError
from connectionlens.model.results import ProgressCallback, Report


class JobAction(StrEnum):
    LOAD = "load"
    EXTRACT = "extract"
    REMOVE = "remove"


@dataclass(frozen=True)
class JobRequest:
    action: JobAction
    paths: list[str]
    address: str
    models: dict[str, str]
    encoding: str | None
    #: The content of a rules file, or empty.
    rules: str


def _execute_job(lens: Lens, request: JobRequest, progress: ProgressCallback) -> Report | None:
    if request.action == JobAction.REMOVE:
        lens.remove(request.paths, progress=progress)
        return None
    if request.action == JobAction.EXTRACT:
        return lens.extract(models=request.models, progress=progress)
    try:
        with tempfile.TemporaryDirectory() as temp_directory:
            rules_path = Path(temp_directory, "rules.toml") if request.rules else None
            if rules_path:
                rules_path.write_text(request.rules, "utf-8")
            return lens.load(
                request.paths,
                models=request.models,
                rules=rules_path,
                encoding=request.encoding,
                progress=progress,
            )
    finally:
        # The server deletes them too, but it may have been killed.
        for directory in request.paths:
            shutil.rmtree(directory, ignore_errors=True)


def main() -> None:
    request = JobRequest(**json.load(sys.stdin))
    os.nice(5)
    with os.fdopen(os.dup(1), "w") as channel, connectionlens.open(request.address) as lens:
        # Flair logs to standard output, so redirect that to standard error.
        os.dup2(2, 1)

        def send_message(**message: object) -> None:
            print(json.dumps(message), file=channel, flush=True)

        try:
            report = _execute_job(lens, request, lambda event: send_message(progress=event))
            send_message(report=report and asdict(report))
        except LensError as error:
            send_message(error=str(error))


if __name__ == "__main__":
    main()
