"""Runs loads, extractions and removals sequentially, each in a subprocess.

In the server process they would hold the GIL against requests, and the model's memory would never be released.
"""

import json
import logging
import os
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from connectionlens.lens import Lens
from connectionlens.model.errors import LensError
from connectionlens.model.results import ProgressEvent, Report
from connectionlens.web.job_worker import JobAction, JobRequest
from connectionlens.web.uploads import reuse_source_paths

#: How long a load waits for an announced upload, so that files dropped together are loaded in one job.
_UPLOAD_BATCH_TIMEOUT_SECONDS = 10


class JobOptions(NamedTuple):
    """`rules` is the content of a rules file. `models` pairs languages with models that override the server's."""

    encoding: str | None = None
    rules: str = ""
    models: tuple[tuple[str, str], ...] = ()


DEFAULT_JOB_OPTIONS = JobOptions()


class JobState(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    STOPPED = "stopped"


@dataclass
class Job:
    id: int
    action: JobAction
    state: JobState = JobState.WAITING
    stage: str = "Starting"
    #: The completed fraction of the stage, and the estimated time to finish it. None while unknown.
    share: float | None = None
    seconds_left: float | None = None
    report: Report | None = None
    error: str | None = None

    @property
    def is_active(self) -> bool:
        return self.state in (JobState.WAITING, JobState.RUNNING)


@dataclass
class _QueueEntry:
    job: Job
    paths: list[str]
    options: JobOptions
    earliest_start_time: float
    process: subprocess.Popen[str] | None = None


class JobQueue:
    def __init__(self, lens: Lens, models: Mapping[str, str]) -> None:
        self._lens, self._models = lens, dict(models)
        self._entries: list[_QueueEntry] = []
        self._lock = threading.Lock()
        self._executor = ThreadPoolExecutor(1, "jobs")

    def list_jobs(self) -> list[Job]:
        return [entry.job for entry in self._entries]

    def list_active_jobs(self) -> list[Job]:
        return [job for job in self.list_jobs() if job.is_active]

    def submit_job(
        self,
        action: JobAction,
        *paths: str,
        options: JobOptions = DEFAULT_JOB_OPTIONS,
        expects_more: bool = False,
    ) -> Job:
        """Queue a job, or extend the last one if both are loads with equal `options` and it has not started.

        The `paths` of a load are upload directories, which are deleted when it ends.
        """
        with self._lock:
            earliest_start_time = time.monotonic() + _UPLOAD_BATCH_TIMEOUT_SECONDS * expects_more
            entry = self._entries[-1] if self._entries else None
            if (
                entry
                and entry.job.action is action is JobAction.LOAD
                and entry.job.state is JobState.WAITING
                and entry.options == options
            ):
                entry.paths += paths
                entry.earliest_start_time = earliest_start_time
            else:
                entry = _QueueEntry(
                    Job(len(self._entries) + 1, action), [*paths], options, earliest_start_time
                )
                self._entries.append(entry)
                self._executor.submit(self._run_job, entry)
            return entry.job

    def cancel_jobs(self) -> None:
        """Stop loads and extractions; committed work is kept. Removals continue, so that their purge completes."""
        with self._lock:
            for entry in self._entries:
                if entry.job.is_active and entry.job.action is not JobAction.REMOVE:
                    entry.job.state = JobState.STOPPED
                    if entry.process:
                        entry.process.terminate()

    def close(self) -> None:
        if any(job.action is JobAction.LOAD for job in self.list_active_jobs()):
            logging.getLogger(__name__).warning(
                "A load was stopped. Upload again the files that Sources does not list."
            )
        self.cancel_jobs()
        self._executor.shutdown()

    def _run_job(self, entry: _QueueEntry) -> None:
        job = entry.job
        result: dict[str, Any] = {
            "error": "The worker process exited unexpectedly. See the server's terminal."
        }
        try:
            if process := self._start_worker(entry):
                with process:
                    self._send_request(entry, process)
                    result = _read_worker_output(job, process) or result
        except (OSError, LensError) as error:
            result = {"error": f"Cannot run the job: {error}"}
        finally:
            for directory in entry.paths if job.action is JobAction.LOAD else ():
                shutil.rmtree(directory, ignore_errors=True)
            if job.state is not JobState.STOPPED:
                job.error = result.get("error")
                job.report = TypeAdapter(Report | None).validate_python(result.get("report"))
                job.state = JobState.FAILED if job.error else JobState.DONE

    def _start_worker(self, entry: _QueueEntry) -> subprocess.Popen[str] | None:
        """Wait for the upload batch to close, then start the worker. Return None if the job was cancelled."""
        while entry.job.state is JobState.WAITING and time.monotonic() < entry.earliest_start_time:
            time.sleep(0.05)
        with self._lock:
            if entry.job.state is JobState.WAITING:
                entry.job.state = JobState.RUNNING
                entry.process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "connectionlens.web.job_worker"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    text=True,
                    start_new_session=True,
                    # Keep the working directory off `sys.path`, also in the worker's own subprocesses.
                    env=os.environ | {"PYTHONSAFEPATH": "1"},
                )
            return entry.process

    def _send_request(self, entry: _QueueEntry, process: subprocess.Popen[str]) -> None:
        """Write the request to standard input. Command-line arguments would expose a password to other users."""
        assert process.stdin
        with process.stdin:
            if entry.job.action is JobAction.LOAD:
                entry.paths = reuse_source_paths(entry.paths, self._lens.sources())
            encoding, rules, models = entry.options
            request = JobRequest(
                entry.job.action,
                entry.paths,
                self._lens.address,
                self._models | dict(models),
                encoding,
                rules,
            )
            json.dump(asdict(request), process.stdin)


def _read_worker_output(job: Job, process: subprocess.Popen[str]) -> dict[str, Any] | None:
    """Copy progress events to `job`. Return the result message, or None if the worker exits without one."""
    assert process.stdout
    for line in process.stdout:
        message: dict[str, Any] = json.loads(line)
        if "progress" not in message:
            return message
        event = ProgressEvent(*message["progress"])
        job.stage, job.seconds_left = event.stage, event.seconds_left
        job.share = min(1, event.done / event.total) if event.total else None
    return None
