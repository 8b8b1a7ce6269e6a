"""Which workflows are called slow leaks, from the log of a real engine."""

import random
from contextlib import closing

import pytest

from flowbrake.console.history import History, Record
from flowbrake.console.pages.leaks import find_leaks, stands_out
from flowbrake.processors.model.clock import parse_time
from flowbrake.processors.model.limits import HOUR
from flowbrake.simulator import simulate

START = "2026-01-05T00:00:00Z"


@pytest.mark.parametrize(
    ("recent", "earlier", "is_leak"),
    [
        (11_000, [10_000] * 7, True),
        (10_990, [10_000] * 7, False),  # beyond chance, but under a tenth
        (13, [10] * 7, False),  # a third more, but within chance
        (11_000, [7_000, 13_000] * 3, False),  # it always varies by more
        (500, [10, 10], False),  # too little past
        (500, [0] * 7, False),
    ],
)
def test_a_leak_is_a_tenth_up_and_beyond_chance(recent, earlier, is_leak):
    assert stands_out(recent, earlier) == is_leak


def test_chance_alone_is_seldom_called_a_leak():
    dice = random.Random(1)
    counts = [sum(dice.random() < 0.1 for _ in range(500)) for _ in range(2000)]
    assert sum(stands_out(counts[n], counts[n - 24 : n]) for n in range(24, len(counts))) <= 10


def test_only_the_workflow_that_rose_stands_out(tmp_path):
    hourly = {"steady": [60] * 8, "leaking": [60] * 7 + [110], "new": [0] * 6 + [5, 110]}
    scenario = {
        "start": START,
        "workflows": [{"id": name, "triggers": [{"event": name}], "steps": []} for name in hourly],
        "timeline": [
            {"at": f"{hour}h", "event": {"type": name, "subject": "deal:{n}"}, "repeat": count, "every": "10s"}
            for name, counts in hourly.items()
            for hour, count in enumerate(counts)
            if count
        ],
    }
    outputs = []
    simulate(scenario, on_output=outputs.append)
    with closing(History(tmp_path / "history.sqlite")) as history:
        history.fold(Record("log", n, topic, value) for n, (topic, _, value, _) in enumerate(outputs))
        leaks = find_leaks(history.of("demo").rollups, parse_time(START) + 8 * HOUR)
    assert leaks == [("leaking", "hour", 110, 60)]
