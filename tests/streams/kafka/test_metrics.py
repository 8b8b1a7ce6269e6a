"""A worker's counters, from the outputs of a real engine."""

from flowbrake.simulator import simulate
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
