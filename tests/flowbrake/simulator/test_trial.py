"""Whatever a trial is given, it ends, and says which budget ended it."""

import sys

import pytest

from flowbrake.simulator import trial


def run(steps, repeat=1, **event):
    workflow = {"id": "w", "triggers": [{"event": "a"}], "steps": steps}
    timeline = [{"event": {"type": "a", "subject": "deal:{n}", **event}, "repeat": repeat}]
    return trial.run_trial({"workspace": "acme", "workflows": [workflow]}, {"timeline": timeline})


def test_large_steps_use_up_the_work():
    outputs, stopped_by = run([{"do": "log_activity", "text": "x" * 400_000}], repeat=100)
    assert stopped_by == "work"
    assert 0 < sum(each["type"] == "step.log_activity" for each in outputs) <= trial.MAX_OUTPUT_BYTES // 400_000


@pytest.mark.parametrize(("limit", "seconds"), [("CPU_SECONDS", 1), ("WALL_SECONDS", 0.5)])
def test_work_that_says_nothing_uses_up_the_time(monkeypatch, limit, seconds):
    monkeypatch.setattr(trial, limit, seconds)
    assert run([], repeat=10_000_000, type="unheard") == ([], "time")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux bounds a process's memory")
def test_memory_is_bounded(monkeypatch):
    monkeypatch.setattr(trial, "MAX_MEMORY", 100 << 20)
    assert run([], type="unheard").stopped_by is None
    assert run([], type="unheard", data={"items": [{}] * 2_000_000}).stopped_by == "memory"
