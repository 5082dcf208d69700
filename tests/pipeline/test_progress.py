import time

from connectionlens.cli import progress as cli_progress
from connectionlens.model.results import ProgressEvent
from connectionlens.pipeline.progress import Phase, ProgressTracker
from tests.helpers import write_files


def test_load_events_number_all_phases_in_order(lens, tmp_path, typed):
    events = []
    lens.load(write_files(tmp_path, {"a.csv": "person\nAda Byron\n"}), rules=typed, progress=events.append)
    numbers = [event.phase_number for event in events]
    assert numbers == sorted(numbers) and set(numbers) == {1, 2, 3, 4, 5}
    assert {event.phase_count for event in events} == {5}


def test_estimate_covers_later_phases_and_is_lower_bound_before_extraction(monkeypatch):
    clock, events = [0.0], []
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    tracker = ProgressTracker(events.append)
    tracker.plan_phases([Phase.READING, Phase.EXTRACTION, Phase.RESOLUTION])
    for phase, start_time in ((Phase.READING, 0), (Phase.EXTRACTION, 40)):
        clock[0] = start_time
        tracker.start_phase(phase)
        tracker(ProgressEvent(phase.name, 0, 100))
        clock[0] += 10
        tracker(ProgressEvent(phase.name, 25, 100))
    assert [(event.seconds_left, event.is_lower_bound) for event in events] == [
        (None, True),
        (30 + 16 + 40, True),
        (None, False),
        (30 + 40, False),
    ]


def test_log_reports_stage_that_sends_no_event(monkeypatch, capsys):
    monkeypatch.setattr(cli_progress, "_LOG_INTERVAL_SECONDS", 0.01)
    output = ""
    with cli_progress.display_progress() as progress:
        progress(ProgressEvent("Linking names", phase_number=4, phase_count=5, seconds_left=600))
        while output.count("Linking names") < 2:
            time.sleep(0.01)
            output += capsys.readouterr().err
    assert "[4/5] Linking names: " in output and "about 10 min left" in output


def test_extraction_progress_counts_shared_text_once(lens, tmp_path, monkeypatch):
    monkeypatch.setattr("connectionlens.pipeline.ner_stage._PLAN_NODE_COUNT", 1)
    files = {f"{name}.txt": f"The board met in the spring.\n\nIt chose {name}." for name in ("Ada", "Kofi")}
    events = []
    lens.load(write_files(tmp_path, files), models={"en": "none"}, progress=events.append)
    last_event = [event for event in events if event.stage == "Finding names"][-1]
    assert (
        last_event.done == last_event.total == len("The board met in the spring.It chose Ada.It chose Kofi.")
    )
