"""What the engine promises, checked from its inputs and outputs alone, with none of the guards' own code."""

import math
from collections import Counter, defaultdict

import orjson

from flowbrake.processors.guards.mode import HAS_RUN
from flowbrake.processors.model.limits import COMMAND_MEMORY
from flowbrake.processors.workspaces.ledger import LEDGERS
from flowbrake.processors.workspaces.partition import PARTITION, PLATFORM
from flowbrake.processors.workspaces.workspace import POLICIES, STANDINGS, WORKFLOWS
from tests.simulation import adaptive_promises
from tests.simulation.log import Log, kind_of, time_of

HOUR = 3_600_000
WINDOWS = {"30s": 30_000, "5m": 300_000}
DEFAULT_CAPS = {"email": 100, "notification": 200, "webhook": 500, "update": 1000, "message": 1000}
DEFAULT_BREAKER = {"limit": 5000, "window": "5m"}
HELD_AT_A_STEP = (
    "rate_cap",
    "cap_paced",
    "party_share",
    "party_flood",
    "frequency_cap",
    "repeats",
    "tug_of_war",
    "old_news",
)
FINAL = ("completed", "failed", "canceled", "skipped")
LASTING_ROWS = {table.letter for table in (PARTITION, PLATFORM, LEDGERS, STANDINGS, POLICIES, WORKFLOWS, HAS_RUN)}


def check_outputs(script, events, floors=DEFAULT_CAPS):
    """`events` are all outputs, to the end of every window. `floors` are the least that `auto` caps can be."""
    check_ids_and_faults(events)
    for workspace in {input.workspace for input in script}:
        inputs = [orjson.loads(input.value) for input in script if input.workspace == workspace]
        own = [event for event in events if event["workspace"] == workspace]
        executions = every_execution_ends_once(own)
        _every_input_has_its_outcome(inputs, own, executions)
        log = Log([input for input in script if input.workspace == workspace], own)
        _no_cap_is_passed(log, floors)
        _no_breaker_limit_is_passed(log)
        adaptive_promises.check(log)


def check_ids_and_faults(events):
    repeated = [id for id, count in Counter(event["id"] for event in events).items() if count > 1]
    assert not repeated, f"output ids are not unique: {repeated}"
    faults = [event["data"] for event in events if event["data"].get("reason") == "internal_error"]
    assert not faults, f"a fault in the engine: {faults[0]['detail']}"


def check_only_definitions_remain(rows):
    left = {key: value for key, value in rows.items() if chr(key[0]) not in LASTING_ROWS}
    assert not left, f"rows outlive every window: {left}"


def every_execution_ends_once(events):
    """Returns each one's last entry."""
    last, steps = {}, Counter()
    for event in events:
        data = event["data"]
        if event["type"].startswith(("execution.", "step.")):
            id = data["execution"]
            assert id not in last or last[id]["status"] not in FINAL, f"an execution went on after its end: {event}"
            if "seq" in data:
                steps[id] += 1
                assert data["seq"] == steps[id], f"a step is missing or repeated: {event}"
            else:
                last[id] = data
    assert steps.keys() <= last.keys(), "a step's execution was never logged"
    unfinished = [data for data in last.values() if data["status"] not in FINAL]
    assert not unfinished, f"an execution has no outcome: {unfinished[0]}"
    return last


def _every_input_has_its_outcome(inputs, events, executions):
    commands = [each for each in inputs if each.get("source") == "user:admin"]
    answers = [event for event in events if event["type"].startswith("command.")]
    answered = Counter(each["data"]["command"] for each in answers)
    assert answered == Counter(each["id"] for each in commands), "a command has no answer, or two"
    accepted = {}
    for answer in (each for each in answers if each["type"] == "command.accepted"):
        times = accepted.setdefault(answer["data"]["command"], [])
        assert not times or time_of(answer) - times[-1] >= COMMAND_MEMORY, "a command took effect twice"
        times.append(time_of(answer))

    owed = Counter(each["id"] for each in inputs if each.get("type") == "record.created")
    for command in commands:
        if command["type"] == "workflow.start" and command["id"] in accepted:
            owed[command["id"]] = len(command["data"].get("subjects", [None])) * len(accepted[command["id"]])
    found = Counter(
        data["event"]
        for data in executions.values()
        if data["workflow"] == "witness" or (data["event"] in accepted and data["parent"] is None)
    )
    assert found == owed, f"starts without an outcome: {owed - found}; outcomes without a start: {found - owed}"


def _count(times, event, window, limit, what):
    now = time_of(event)
    times.append(now)
    assert sum(now - time < window for time in times) <= limit, f"{what} of {limit} was passed by {event}"


def _no_cap_is_passed(log, floors):
    """Only `held.release` takes a step past a fixed cap. An `auto` one bends by a third of itself in each 5 minutes."""
    raised, paused, learned = {}, set(), defaultdict(dict)
    sent = defaultdict(lambda: defaultdict(list))
    for event in log:
        type, data = event["type"], event["data"]
        if type.startswith("step."):
            workflow, kind = log.workflow_of(event), kind_of(event)
            is_picked = log.was_picked(event, "held.release", "paused", "rate_cap", "cap_paced")
            assert workflow not in paused or is_picked, f"a paused workflow went on: {event}"
            caps = log.setting(workflow, "hourly_caps", DEFAULT_CAPS, dict.fromkeys(DEFAULT_CAPS, "auto"))
            cap, times = {**caps, **raised[workflow]}[kind], sent[workflow][kind]
            window = HOUR
            if cap == "auto":
                cap = max(floors[kind], learned[workflow].get(kind, 0))
                if sum(log.now - time < HOUR for time in times) >= cap:
                    cap, window = max(1, cap // 3), WINDOWS["5m"]
            if log.was_picked(event, "held.release", "rate_cap", "cap_paced"):
                cap = math.inf
            _count(times, event, window, cap, "an hourly cap")
        elif type == "workflow.caps_learned":
            learned[data["workflow"]] = data["hourly_caps"]
        elif type == "workflow.published":
            raised[data["workflow"]] = data["hourly_caps"]
        elif type == "workflow.paused":
            paused.add(data["workflow"])
        elif type in ("workflow.resumed", "workflow.deleted"):
            paused.discard(data["workflow"])
            sent.pop(data["workflow"], None)
            raised[data["workflow"]] = data.get("hourly_caps")


def _no_breaker_limit_is_passed(log):
    setting, state, counts, begun = DEFAULT_BREAKER, "closed", defaultdict(list), set()
    for event in log:
        type, data = event["type"], event["data"]
        if type.startswith("step."):
            assert state != "open" or log.was_picked(event, "held.release", "breaker", "paced"), (
                f"a step passed an open breaker: {event}"
            )
        elif type == "policy.changed":
            before, setting = setting, data["policy"].get("breaker", DEFAULT_BREAKER)
            if not (before and setting and before["window"] == setting["window"]):
                counts.clear()
        elif type == "breaker.changed":
            state = data["state"]
            if state != "open":
                counts.clear()
        elif type.startswith("execution.") and data["execution"] not in begun:
            has_run = data["steps"] or data["status"] == "completed" or data.get("paced")
            # One that is held at a step may have begun without any, so the log doesn't show when it was counted.
            if has_run or data["reason"] in HELD_AT_A_STEP:
                begun.add(data["execution"])
            if has_run and setting and not log.was_picked(event, "held.release", "breaker", "paced"):
                name = "paced" if data.get("paced") else "limit"
                if limit := setting.get(name, max(1, setting["limit"] // 2)):
                    limit = max(2, limit // 10) if state == "half_open" else limit
                    _count(counts[name], event, WINDOWS[setting["window"]], limit, f"the breaker's `{name}`")
