import time

import pytest

from retina._parallel.progress import Progress


def test_time_left_ignores_start_up_and_earlier_runs_and_logs_stay_short(capsys):
    now = [0.0]
    with Progress("Screening", 1100, done=100, clock=lambda: now[0]) as progress:
        now[0] += 30
        for step in range(1, 1001):
            now[0] += 0.5
            progress.advance()
            if step == 400:
                assert progress.seconds_left() == pytest.approx(300)
    lines = capsys.readouterr().err.splitlines()
    assert 5 < len(lines) < 15
    assert lines[0] == "Screening: 101 of 1,100"
    assert all(line.endswith("left") for line in lines[2:-1])
    assert lines[-1] == "Screening: 1,100 of 1,100 in 9 min"


def test_a_terminal_gets_a_bar(capsys, monkeypatch):
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    with Progress("Fitting [a]", 2.5, done=1) as progress:
        progress.advance(1.5)
    shown = capsys.readouterr().err
    assert "Fitting [a]" in shown and "100%" in shown


def test_a_slow_start_gives_no_estimate_and_long_steps_in_parallel_a_fair_one():
    now = [0.0]
    progress = Progress("Fitting", 904, clock=lambda: now[0])
    for now[0] in (100, 101, 102, 103):
        progress.advance()
        assert progress.seconds_left() is None
    now[0] = 200
    progress.advance()
    assert progress.seconds_left() == pytest.approx(899 * 100 / 4)


def test_a_log_is_told_that_a_long_step_goes_on(capsys, monkeypatch):
    monkeypatch.setattr("retina._parallel.progress._WATCH_SECONDS", 0.001)
    now, shown, deadline = [0.0], "", time.monotonic() + 30
    with Progress("Fitting", 3, clock=lambda: now[0]):
        now[0] = 180
        while "\n" not in shown and time.monotonic() < deadline:
            time.sleep(0.001)
            shown += capsys.readouterr().err
    assert shown == "Fitting: 0 of 3, still working after 3 min\n"
