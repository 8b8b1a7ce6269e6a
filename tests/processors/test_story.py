"""The log says why an execution began, went on and branched, and keeps no more of an event than that takes."""

import orjson

from tests.support.engine import Driver, ask, branch, flow, goal, say, wait, without_windows

BIG_DEAL = {"event": "ping", "where": {"stage": "won", "amount": {"gte": 1000}}}
TOLD = ("event_type", "trigger", "read", "missing", "woken_by", "timed_out")


def told(entry):
    return {name: entry[name] for name in TOLD if name in entry}


def test_the_first_entry_has_the_trigger_and_what_it_and_the_conditions_read():
    workflow = flow(wait("1h"), conditions={"owner.team": "sales", "lost": {"exists": False}})
    driver = Driver(workflow | {"triggers": [{"event": "other"}, BIG_DEAL]})
    said = driver.ping(data={"stage": "won", "amount": 5000, "owner": {"team": "sales", "pin": "secret"}})
    read = {"stage": "won", "amount": 5000, "owner.team": "sales"}
    assert told(said.entry) == {"event_type": "ping", "trigger": 1, "read": read, "missing": ["lost"]}
    assert b"secret" not in orjson.dumps(said)
    assert told(driver.until(3600).entry) == {}


def test_a_trigger_of_literals_tells_them_and_a_refused_start_tells_nothing():
    driver = Driver(flow(trigger={"event": "ping", "where": {"tag": "vip"}}))
    assert told(driver.ping(data={"tag": "vip"}).entry) == {"event_type": "ping", "trigger": 0, "read": {"tag": "vip"}}
    again = driver.ping(data={"tag": "vip"})
    assert (again.state, told(again.entry)) == ("skipped/dedup", {})


def test_a_command_meets_no_conditions_and_a_schedule_and_a_when_do():
    conditions = {"event.subject": {"exists": True}}
    driver = Driver(
        flow(id="daily", trigger={"schedule": "0 10 * * *"}, conditions=conditions),
        flow(id="stuck", trigger={"when": {"record.status": "pending"}}),
        remember=["status"],
    )
    assert told(driver.command("workflow.start", workflow="daily", subject="r").entry) == {
        "event_type": "workflow.start"
    }
    changed = driver.send("field.changed", data={"field": "status", "new": "pending"})
    assert told(changed.entry) == {"event_type": "field.changed", "trigger": 0, "read": {"record.status": "pending"}}
    assert told(driver.until(3600).entry) == {"event_type": "schedule", "read": {"event.subject": "schedule:daily"}}


def test_values_are_cut_short_and_so_is_their_number():
    data = {"text": "word " * 20 + "kim@example.com" * 9, "items": [{"a": 1}, *range(9)], "card": {"number": 4111}}
    data |= {f"n{number}": number for number in range(20)}
    entry = Driver(flow(conditions={path: {"exists": True} for path in data})).ping(data=data).entry
    short = {"text": "word " * 19 + "word…", "items": ["{…}", 0, 1, 2, 3, "…"], "card": "{…}"}
    assert entry["read"] == short | {f"n{number}": number for number in range(9)}


def test_a_branch_tells_its_arm_and_what_it_read():
    driver = without_windows(flow(branch({"amount": {"gt": 5}}, [say("big")], [say("small")])))
    big, unknown = driver.ping(data={"amount": 9}).logged[0], driver.ping().logged[0]
    assert (big["arm"], big["read"]) == ("then", {"amount": 9})
    assert (unknown["arm"], unknown["missing"], "read" in unknown) == ("else", ["amount"], False)


def test_values_never_make_an_entry_too_large():
    data = {f"n{number}": ["\x01" * 120] * 5 for number in range(12)}
    test = {"any": [{path: {"exists": True}} for path in data]}
    said = Driver(flow(*[branch(test, []) for _ in range(30)])).ping(data=data)
    assert (said.state, {step["arm"] for step in said.logged}) == ("completed", {"then"})
    assert len(orjson.dumps(said.entry)) < 200_000


def test_the_entry_after_a_wait_says_what_ended_it():
    steps = ask(id="q"), goal("paid", id="g", where={"sum": {"gt": 0}}), goal("never", timeout="1h")
    driver = Driver(flow(*steps))
    driver.ping(conversation="c")
    answer = driver.send("message.received", id="m", subject="chat", conversation="c", data={"text": "secret"})
    about = {"event": "m", "event_type": "message.received", "initiated_by": "api:crm", "subject": "chat"}
    assert told(answer.entry) == {"woken_by": about | {"step": "q", "as_answer": True}}
    woken_by = driver.send("paid", data={"sum": 3}).entry["woken_by"]
    assert (woken_by["step"], woken_by["as_answer"], woken_by["read"]) == ("g", False, {"sum": 3})
    assert told(driver.until(3600).entry) == {"timed_out": True}


def test_a_hand_off_names_its_target_and_that_ones_version():
    driver = Driver(flow({"do": "trigger_workflow", "workflow": "inner"}), flow(id="inner", trigger=None))
    driver.publish(flow(say("hi"), id="inner", trigger=None))
    step = driver.ping().logged[0]
    assert (step["target"], step["target_version"]) == ("inner", 2)


def test_an_erased_execution_ends_in_an_entry_that_tells_nothing():
    driver = Driver(flow(ask(), conditions={"email": {"exists": True}}))
    driver.ping(subject="contact:7", conversation="c", data={"email": "kim@example.com"})
    entry = driver.command("record.erase", subject="contact:7").entry
    assert (entry["reason"], told(entry)) == ("erased", {})
