"""Adds the position in the whole build, and its estimated remaining time, to the progress events of the stages."""

import time
from collections.abc import Sequence
from enum import Enum, auto

from connectionlens.model.results import ProgressCallback, ProgressEvent


class Phase(Enum):
    READING = auto()
    STRUCTURE = auto()
    EXTRACTION = auto()
    RESOLUTION = auto()
    SNAPSHOT = auto()


#: Each phase's duration relative to that of reading, measured on PubMed XML. The value for extraction covers
#: only patterns: a model's time is known once it runs, so earlier estimates are lower bounds.
_RELATIVE_DURATIONS = {
    Phase.STRUCTURE: 0.1,
    Phase.EXTRACTION: 0.4,
    Phase.RESOLUTION: 1.0,
    Phase.SNAPSHOT: 0.2,
}


class ProgressTracker:
    """A `ProgressCallback` that completes each event and passes it to `callback`."""

    def __init__(self, callback: ProgressCallback) -> None:
        self._callback = callback
        self._phases: list[Phase] = []
        self._phase: Phase | None = None
        self._phase_start_time = time.monotonic()
        self._reading_seconds: float | None = None
        # The time and progress of the first event of each stage label, from which its rate is measured.
        self._first_events: dict[str, tuple[float, float]] = {}

    def plan_phases(self, phases: Sequence[Phase]) -> None:
        self._phases = list(phases)

    def start_phase(self, phase: Phase) -> None:
        now = time.monotonic()
        if self._phase is Phase.READING:
            self._reading_seconds = now - self._phase_start_time
        self._phase, self._phase_start_time = phase, now

    def __call__(self, event: ProgressEvent) -> None:
        if self._phase in self._phases and not event.is_waiting:
            index = self._phases.index(self._phase)
            later_phases = self._phases[index + 1 :]
            event = event._replace(
                phase_number=index + 1,
                phase_count=len(self._phases),
                seconds_left=self._estimate_seconds_left(event, later_phases),
                is_lower_bound=Phase.EXTRACTION in later_phases,
            )
        self._callback(event)

    def _estimate_seconds_left(self, event: ProgressEvent, later_phases: list[Phase]) -> float | None:
        now = time.monotonic()
        elapsed_seconds, reading_seconds = now - self._phase_start_time, self._reading_seconds
        first_time, first_done = self._first_events.setdefault(event.stage, (now, event.done))
        if event.total and event.done > first_done:
            seconds_left = (now - first_time) * (event.total - event.done) / (event.done - first_done)
            if self._phase is Phase.READING:
                reading_seconds = elapsed_seconds + seconds_left
        elif reading_seconds and self._phase and self._phase is not Phase.EXTRACTION:
            seconds_left = max(0, _RELATIVE_DURATIONS[self._phase] * reading_seconds - elapsed_seconds)
        else:
            return None
        return seconds_left + (reading_seconds or 0) * sum(
            _RELATIVE_DURATIONS[phase] for phase in later_phases
        )
