"""Cases that seeds have found, in which a sweep changed an output."""

import orjson

from flowbrake.processors.model.limits import DAY, HOUR, MINUTE, SECOND
from tests.simulation.script import Call, Input, Settle, Sweep, run_undisturbed
from tests.simulation.world import START

GREET = {"id": "greet", "triggers": [{"event": "ping"}], "steps": [{"do": "log_activity"}]}
UNLIMITED = {"breaker": False, "hourly_caps": False, "echo": False}


def sent(id, at, type, lane="regular", **more):
    event = {"id": id, "workspace": "w", "type": type, "source": "user", **more}
    return Input("w", lane, 0, at, orjson.dumps(event))


def command(id, at, type, **data):
    return sent(id, at, type, "commands", data=data)


def entries(script):
    """The executions' log entries, which must be the same without the sweeps."""
    outputs = run_undisturbed(script).outputs
    assert outputs == run_undisturbed(call for call in script if not isinstance(call, Sweep)).outputs
    events = [orjson.loads(value) for _, _, value, _ in outputs]
    return [event["data"] for event in events if event["type"].startswith("execution.")]


def test_a_bulk_start_that_an_outage_cut_in_two_still_meets_its_own_windows():
    policy = {**UNLIMITED, "burst": {"limit": 1, "window": "1m"}}
    script = [
        Call("install", ("w", policy, [GREET], START)),
        command("bulk", START, "workflow.start", workflow="greet", subjects=["twice", *range(2000), "twice"]),
        Call("tick", (START + HOUR,)),
        Call("work", ()),
        Sweep(START + HOUR),
        Settle(START + HOUR),
    ]
    assert entries(script)[-1]["reason"] == "burst"


def test_a_late_input_that_waits_in_the_inbox_still_meets_the_window_of_its_time():
    wait = {"id": "wait", "steps": [{"do": "wait", "for": "1h"}]}
    script = [
        Call("install", ("w", UNLIMITED, [GREET, wait], START)),
        sent("first", START, "ping", subject="r"),
        command("bulk", START, "workflow.start", workflow="wait", subjects=list(range(2000))),
        Settle(START + 30 * MINUTE),
        Call("tick", (START + HOUR,)),
        sent("late", START + SECOND, "ping", "low", subject="r"),
        Sweep(START + HOUR),
        Settle(START + HOUR),
    ]
    assert entries(script)[-1]["reason"] == "dedup"


def test_a_cascade_that_is_forgotten_gives_no_time_at_which_its_budget_ends():
    listeners = [{**GREET, "id": id, "triggers": [{"event": id}]} for id in ("free", "barred")]
    listeners[1]["guards"] = {"cascade_budget": 0}
    script = [Call("install", ("w", {}, [GREET, *listeners], START)), sent("first", START, "ping", subject="r")]
    cause = orjson.loads(run_undisturbed(script).outputs[-2][2])["cause"]
    script += [
        sent("second", START, "free", subject="r", cause=cause),
        Settle(START + 2 * DAY),
        Sweep(START + 2 * DAY),
        sent("third", START + 2 * DAY, "barred", subject="r", cause=cause),
    ]
    last = entries(script)[-1]
    assert (last["reason"], last.get("until")) == ("cascade_budget", None)
