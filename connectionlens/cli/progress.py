"""Progress display for long-running commands."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from connectionlens.cli.output import print_message
from connectionlens.model.results import ProgressCallback, ProgressEvent

_LOG_INTERVAL_SECONDS = 8.0
_BAR_INTERVAL_SECONDS = 0.25


@contextmanager
def display_progress() -> Iterator[ProgressCallback]:
    """Yield a progress callback: a bar if standard error is a terminal, else periodic log lines.

    A timer drives both, so that a stage that sends no event is still shown as running.
    """
    status = _ProgressStatus()
    if not sys.stderr.isatty():

        def log_event(event: ProgressEvent) -> None:
            if event.is_waiting and event.stage != status.event.stage:
                print_message(f"{event.stage}.")
            status.update(event)

        with _call_periodically(lambda: print_message(status.format_line()), _LOG_INTERVAL_SECONDS):
            yield log_event
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (bars.SpinnerColumn(), bars.TextColumn("{task.description}", markup=False), bars.BarColumn())
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        task = bar.add_task("")

        def redraw_bar() -> None:
            event = status.event
            bar.update(task, description=status.format_line(), completed=event.done, total=event.total or 1)
            bar.refresh()

        with _call_periodically(redraw_bar, _BAR_INTERVAL_SECONDS):
            yield status.update


class _ProgressStatus:
    """The latest event and its time."""

    def __init__(self) -> None:
        self.event = ProgressEvent("Starting")
        self._start_time = self._event_time = time.monotonic()

    def update(self, event: ProgressEvent) -> None:
        self.event, self._event_time = event, time.monotonic()

    def format_line(self) -> str:
        """Return a line such as `[3/5] Finding names: 40%, 2 min elapsed, about 4 min left.`"""
        event, now = self.event, time.monotonic()
        details = [f"{event.done / event.total:.0%}"] if event.total else []
        details.append(f"{_format_duration(now - self._start_time)} elapsed")
        if (seconds_left := (event.seconds_left or 0) - (now - self._event_time)) >= 1:
            details.append(
                f"{'at least' if event.is_lower_bound else 'about'} {_format_duration(seconds_left)} left"
            )
        position = f"[{event.phase_number}/{event.phase_count}] " if event.phase_count else ""
        return f"{position}{event.stage}: {', '.join(details)}."


def _format_duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


@contextmanager
def _call_periodically(function: Callable[[], None], interval_seconds: float) -> Iterator[None]:
    is_stopped = threading.Event()

    def run_timer() -> None:
        while not is_stopped.wait(interval_seconds):
            function()

    thread = threading.Thread(target=run_timer, daemon=True)
    thread.start()
    try:
        yield
    finally:
        is_stopped.set()
        thread.join()
