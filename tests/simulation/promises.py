"""What the engine promises, checked from its inputs and outputs alone, with none of the guards' own code."""

from collections import Counter, defaultdict
from datetime import datetime

import orjson

from flowbrake.processors.workspaces.ledger import LEDGERS
from flowbrake.processors.workspaces.partition import PARTITION
from flowbrake.processors.workspaces.workspace import POLICIES, WORKFLOWS

HOUR = 3_600_000
WINDOWS = {"30s": 30_000, "5m": 300_000}
DEFAULT_CAPS = {"email": 100, "notification": 200, "webhook": 500, "update": 1000, "message": 1000}
DEFAULT_BREAKER = {"limit": 5000, "window": "5m"}
CAP_KINDS = {"send_email": "email", "notify": "notification", "webhook": "webhook"} | dict.fromkeys(
    ("send_message", "ai_reply", "ask_question"), "message"
)
FINAL = ("completed", "failed", "canceled", "skipped")
LASTING_ROWS = {table.letter for table in (PARTITION, LEDGERS, POLICIES, WORKFLOWS)}


def check_outputs(script, events):
    """`events` are all outputs, to the end of every window."""
    repeated = [id for id, count in Counter(event["id"] for event in events).items() if count > 1]
    assert not repeated, f"output ids are not unique: {repeated}"
    faults = [event["data"] for event in events if event["data"].get("reason") == "internal_error"]
    assert not faults, f"a fault in the engine: {faults[0]['detail']}"

    for workspace in {input.workspace for input in script}:
        inputs = [orjson.loads(input.value) for input in script if input.workspace == workspace]
        own = [event for event in events if event["workspace"] == workspace]
        executions = _every_execution_ends_once(own)
        _every_input_has_its_outcome(inputs, own, executions)
        _no_cap_is_passed(own, executions)
        _no_breaker_limit_is_passed(own)


def check_only_definitions_remain(rows):
    left = {key: value for key, value in rows.items() if chr(key[0]) not in LASTING_ROWS}
    assert not left, f"rows outlive every window: {left}"


def _time(event):
    return round(datetime.fromisoformat(event["time"]).timestamp() * 1000)


def _every_execution_ends_once(events):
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
    accepted = Counter(each["data"]["command"] for each in answers if each["type"] == "command.accepted")
    assert max(accepted.values()) == 1, "a command took effect twice"

    owed = Counter(each["id"] for each in inputs if each.get("type") == "record.created")
    for command in commands:
        if command["type"] == "workflow.start" and command["id"] in accepted:
            owed[command["id"]] = len(command["data"].get("subjects", [None]))
    found = Counter(
        data["event"]
        for data in executions.values()
        if data["workflow"] == "witness" or (data["event"] in accepted and data["parent"] is None)
    )
    assert found == owed, f"starts without an outcome: {owed - found}; outcomes without a start: {found - owed}"


def _count(times, event, window, limit, what):
    now = _time(event)
    times.append(now)
    assert sum(now - time < window for time in times) <= limit, f"{what} of {limit} was passed by {event}"


def _no_cap_is_passed(events, executions):
    policy, own, raised, paused = {}, {}, {}, set()
    sent = defaultdict(lambda: defaultdict(list))
    for event in events:
        type, data = event["type"], event["data"]
        if type.startswith("step."):
            workflow, kind = executions[data["execution"]]["workflow"], CAP_KINDS.get(type[5:], "update")
            assert workflow not in paused, f"a paused workflow went on: {event}"
            cap = {**DEFAULT_CAPS, **policy, **own[workflow], **raised[workflow]}[kind]
            _count(sent[workflow][kind], event, HOUR, cap, "an hourly cap")
        elif type == "policy.changed":
            policy = data["policy"].get("hourly_caps", {})
        elif type == "workflow.published":
            own[data["workflow"]] = data["definition"].get("guards", {}).get("hourly_caps", {})
            raised[data["workflow"]] = data["hourly_caps"]
        elif type == "workflow.paused":
            paused.add(data["workflow"])
        elif type in ("workflow.resumed", "workflow.deleted"):
            paused.discard(data["workflow"])
            sent.pop(data["workflow"], None)
            raised[data["workflow"]] = data.get("hourly_caps")


def _no_breaker_limit_is_passed(events):
    setting, state, counts, begun = DEFAULT_BREAKER, "closed", defaultdict(list), set()
    for event in events:
        type, data = event["type"], event["data"]
        if type.startswith("step."):
            assert state != "open", f"a step passed an open breaker: {event}"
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
            # One that a cap holds may have begun without a step, so the log doesn't show when it was counted.
            if has_run or data["reason"] == "rate_cap":
                begun.add(data["execution"])
            if has_run and setting:
                name = "paced" if data.get("paced") else "limit"
                if limit := setting.get(name, max(1, setting["limit"] // 2)):
                    limit = max(2, limit // 10) if state == "half_open" else limit
                    _count(counts[name], event, WINDOWS[setting["window"]], limit, f"the breaker's `{name}`")
