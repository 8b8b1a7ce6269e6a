"""A worker's counters, from the outputs of a real engine."""

import tracemalloc

from flowbrake.simulator import simulate
from flowbrake.streams.kafka.busiest import Busiest
from flowbrake.streams.kafka.metrics import Metrics


def test_failures_are_counted_by_reason_and_retries_apart_from_first_attempts():
    steps = [
        {"do": "try", "action": {"do": "webhook", "url": "https://example.com"}, "retries": 5},
        {"do": "notify", "attempt": 2, "first_attempt": "only a parameter"},
        {"do": "try", "action": {"do": "send_email"}, "retries": 1},
    ]
    scenario = {
        "workflows": [{"id": "sync", "triggers": [{"event": "go"}], "steps": steps}],
        "world": {"results": [{"step": "webhook", "fail": 3}, {"step": "send_email", "silent": True}]},
        "timeline": [{"at": "0s", "event": {"type": "go", "subject": "deal:1"}}],
    }
    outputs, metrics = [], Metrics()
    simulate(scenario, on_output=outputs.append)
    metrics.count_batch({}, outputs, 0)

    count = metrics.registry.get_sample_value
    assert count("flowbrake_step_failures_total", {"reason": "step_failed"}) == 3
    assert count("flowbrake_step_failures_total", {"reason": "no_result"}) == 2
    assert count("flowbrake_step_retries_total") == 4


def busiest(collector):
    (family,) = collector.collect()
    return {sample.labels["workspace"]: sample.value for sample in family.samples}


def test_ten_workspaces_are_shown_and_one_that_falls_quiet_leaves_no_series():
    now = 0
    collector = Busiest(lambda: now)
    collector.count([b""] * 99 + [b"w%d" % n for n in range(1, 31) for _ in range(n)])
    assert busiest(collector) == {f"w{n}": n for n in range(21, 31)}
    now = 200
    collector.count([b"w1"] * 50)
    assert busiest(collector) == {"w1": 51} | {f"w{n}": n for n in range(22, 31)}
    now = 301
    assert busiest(collector) == {"w1": 50}


def test_a_flood_of_workspaces_takes_bounded_memory_and_hides_no_busy_one():
    collector = Busiest(lambda: 0)
    tracemalloc.start()
    for batch in range(100):
        collector.count([b"busy"] * 5 + [b"%d/%d" % (batch, n) for n in range(1000)])
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 1_000_000 and busiest(collector)["busy"] == 500
