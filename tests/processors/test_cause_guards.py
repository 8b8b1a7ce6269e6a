"""The guards that refuse a start for its content or its lineage."""

import pytest

from tests.support.engine import DAY, HOUR, MS, Driver, ask, flow, goal, lineage, wait, without_windows
from tests.support.rules import on

MESSAGE = "message.received"


def chain(length, **more):
    """`w0` to `w<length - 1>`, each started by the event of its own name."""
    return [flow("notify", id=f"w{n}", trigger=f"w{n}", **more) for n in range(length)]


def relay(acme, *types, **attributes):
    """Sends each type with the lineage of the step before it. Returns what the last one caused."""
    carried = {}
    for type in types:
        said = acme.send(type, **carried, **attributes)
        carried = lineage(said.step) if said.steps else {}
    return said


def test_a_duplicate_is_known_by_source_and_id_for_a_day_that_repeats_do_not_extend():
    acme = without_windows(flow("notify"))
    assert acme.states(0, DAY - MS, DAY, id="x") == ["completed", "skipped/duplicate", "completed"]
    assert acme.ping(id="x", subject="other").state == "skipped/duplicate"
    assert acme.ping(id="x", source="api:other").state == "completed"


def test_an_event_that_was_refused_counts_as_seen_but_one_that_matched_nothing_does_not():
    acme = Driver(flow("notify", conditions={"ok": True}))
    assert acme.send("other", id="x") == []
    assert acme.ping(id="x").state == "skipped/conditions"
    assert acme.ping(id="x", data={"ok": True}).state == "skipped/duplicate"


@pytest.mark.parametrize(
    ("workflow", "type", "first"),
    [
        (flow(goal("paid")), "paid", "completed"),
        (flow(ask()), MESSAGE, "completed"),
        (flow(wait("1h"), cancel_on=[on("lost")]), "lost", "canceled/cancel_on"),
        (flow(wait("1h")), "record.archived", "canceled/record_archived"),
    ],
)
def test_an_event_wakes_or_cancels_only_once(workflow, type, first):
    acme = without_windows(workflow)
    assert acme.send(type, id="x", conversation="c") == []
    acme.ping(conversation="c")
    assert acme.send(type, id="x", conversation="c").state == first
    acme.ping(conversation="c")
    assert acme.send(type, id="x", conversation="c") == []


@pytest.mark.parametrize(
    ("data", "state"),
    [
        ({"old": "a", "new": "a"}, "skipped/no_change"),
        ({"old": None, "new": None}, "skipped/no_change"),
        ({"old": {"a": 1, "b": [2]}, "new": {"b": [2.0], "a": 1}}, "skipped/no_change"),
        ({"old": 1, "new": True}, "completed"),
        ({"old": [0], "new": [False]}, "completed"),
        ({"old": "1", "new": 1}, "completed"),
        ({"new": None}, "completed"),
        ({"old": None}, "completed"),
        ({}, "completed"),
    ],
)
def test_no_change_needs_both_values_and_their_equality(data, state):
    acme = Driver(flow("notify", triggers=[on("field.changed"), on("ping")]))
    assert acme.send("field.changed", data=data).state == state
    assert acme.ping(subject="other", data=data).state == "completed"


@pytest.mark.parametrize("source", ["system", "system:mailer", "ai", "ai:bot", "automation:other"])
def test_our_own_message_starts_nothing_but_our_other_events_do(source):
    acme = Driver(flow("notify", triggers=[on(MESSAGE), on("ping")]))
    assert acme.send(MESSAGE, source=source).state == "skipped/own_message"
    assert acme.ping(source=source).state == "completed"


@pytest.mark.parametrize("source", ["contact", "user:ann", "api:system", "systematic", "airline"])
def test_anyone_elses_message_does(source):
    assert Driver(flow("notify", trigger=MESSAGE)).send(MESSAGE, source=source).state == "completed"


@pytest.mark.parametrize(
    ("more", "mark", "state"),
    [
        ({}, True, "skipped/auto_reply"),
        ({}, "true", "completed"),
        ({}, 1, "completed"),
        ({"trigger": on("ping", auto_reply=True)}, True, "completed"),
        ({"trigger": on("ping", any=[{"auto_reply": {"exists": True}}])}, True, "completed"),
        ({"conditions": {"auto_reply": True}}, True, "skipped/auto_reply"),
        ({"triggers": [on("ping"), on("ping", auto_reply=True)]}, True, "skipped/auto_reply"),
    ],
)
def test_an_auto_reply_starts_only_a_trigger_that_names_it(more, mark, state):
    assert Driver(flow("notify", **more)).ping(data={"auto_reply": mark}).state == state


def test_self_trigger_goes_by_the_tag_or_by_the_cause_on_any_record():
    acme = Driver(flow("notify"))
    cause = acme.ping().step["cause"]
    assert acme.ping(subject="a", source="automation:w").state == "skipped/self_trigger"
    assert acme.ping(subject="b", source="user", cause=cause).state == "skipped/self_trigger"
    assert acme.ping(subject="c", source="automation:w2").state == "completed"


def test_a_cycle_names_the_workflows_of_the_loop_and_no_others():
    entry = relay(without_windows(*chain(3), max_depth=9), "w0", "w1", "w2", "w1").entry
    assert entry["reason"] == "cycle"
    assert "w1 → w2 → w1" in entry["detail"]
    assert "w0" not in entry["detail"]


def test_a_workflow_may_come_again_on_another_record_but_not_back_on_the_first():
    acme = without_windows(*chain(2), max_depth=9)
    step = relay(acme, "w0", "w1").step
    step = acme.send("w0", subject="other", **lineage(step)).step
    step = acme.send("w1", subject="other", **lineage(step)).step
    assert acme.send("w0", **lineage(step)).state == "skipped/cycle"


def test_two_branches_of_a_cascade_do_not_share_a_path():
    acme = without_windows(*chain(2))
    root = lineage(acme.send("w0").step)
    assert acme.states(0, 0, type="w1", **root) == ["completed"] * 2


@pytest.mark.parametrize(("policy", "limit"), [({}, 3), ({"max_depth": 1}, 1), ({"max_depth": 50}, 50)])
def test_a_chain_runs_to_the_depth_limit_and_no_further(policy, limit):
    acme = Driver(*chain(limit + 1), **policy)
    assert relay(acme, *(f"w{n}" for n in range(limit + 1))).state == "skipped/depth"
    entries = acme.said.entries
    assert [entry["depth"] for entry in entries] == list(range(1, limit + 2))
    assert [entry["parent"] for entry in entries] == [None, *(entry["execution"] for entry in entries[:-1])]
    assert len({entry["cascade"] for entry in entries}) == 1


def test_lineage_outlasts_a_wait_a_restart_and_a_year():
    acme = Driver(*chain(1), flow(wait("30d"), "notify", id="slow", trigger="slow"))
    relay(acme, "w0", "slow")
    acme.reopen()
    step = acme.until(365 * DAY).step
    assert acme.send("w0", **lineage(step)).state == "skipped/cycle"


def test_a_path_that_outgrows_the_cause_loses_its_oldest_pairs():
    acme = without_windows(flow("log_activity"), self_trigger="off", max_depth="off")
    step = acme.ping(subject=0).step
    for record in range(1, 300):
        step = acme.ping(subject=record, **lineage(step)).step
    assert len(step["cause"].encode()) <= 4096
    assert acme.ping(subject=250, **lineage(step)).state == "skipped/cycle"
    assert acme.ping(subject=0, **lineage(step)).entry["depth"] == 301
    assert acme.said.states[-1] == "completed"


@pytest.mark.parametrize("spoil", [lambda cause: cause[:-1], lambda cause: "", lambda cause: 7, lambda cause: [cause]])
def test_a_cause_that_cannot_be_read_counts_as_none(spoil):
    acme = Driver(flow("notify"))
    entry = acme.ping(subject="other", cause=spoil(acme.ping().step["cause"])).entry
    assert (entry["status"], entry["depth"]) == ("completed", 1)


def test_a_cascade_has_500_starts_below_its_first_level_and_another_has_its_own():
    acme = Driver(*chain(2), hourly_caps="off")
    first, second = (lineage(acme.send("w0", subject=record).step) for record in "ab")
    states = [acme.send("w1", subject=record, **first).state for record in range(501)]
    assert states == ["completed"] * 500 + ["skipped/cascade_budget"]
    assert acme.send("w1", **second).state == "completed"


def test_the_budget_counts_what_a_later_guard_refuses_but_not_an_earlier_one():
    acme = Driver(*chain(2), cascade_budget=2)
    root = lineage(acme.send("w0").step)
    assert acme.send("w0", **root).state == "skipped/self_trigger"
    assert acme.states(0, 1, 2, type="w1", **root) == ["completed", "skipped/dedup", "skipped/cascade_budget"]


def test_the_budget_is_forgotten_a_day_after_the_last_start_that_passed():
    acme = Driver(*chain(2), cascade_budget=2)
    root = lineage(acme.send("w0").step)
    states = acme.states(0, HOUR, HOUR + DAY - MS, HOUR + DAY, type="w1", **root)
    assert states == ["completed", "completed", "skipped/cascade_budget", "completed"]


def test_the_first_guard_to_object_gives_the_reason():
    """One event that every guard objects to, and the guards taken away one by one."""
    policy = {"max_depth": 1, "cascade_budget": 0, "burst": {"limit": 1}}
    trigger = {"event": MESSAGE, "throttle": "1h"}
    acme = Driver(flow("notify", trigger=trigger, conditions={"ok": True}), **policy)
    acme.send(MESSAGE, id="x", source="ai")
    cause = acme.send(MESSAGE, conversation="c", data={"ok": True}).step["cause"]

    def reason(**attributes):
        return acme.send(MESSAGE, conversation="c", cause=cause, **attributes).entry["reason"]

    assert reason(id="x", source="ai", data={"auto_reply": True}) == "duplicate"
    assert reason(source="ai", data={"auto_reply": True}) == "own_message"
    assert reason(data={"auto_reply": True}) == "auto_reply"
    assert reason() == "conditions"
    for name in ("self_trigger", "cycle", "depth", "cascade_budget", "throttle", "cooldown", "dedup", "burst"):
        assert reason(data={"ok": True}) == name
        if name == "throttle":
            acme.publish(flow("notify", trigger=MESSAGE))
        else:
            policy["max_depth" if name == "depth" else name] = "off"
            acme.command("policy.set", policy=policy)
    assert reason() is None


def test_no_change_comes_before_auto_reply_and_each_can_be_switched_off():
    def state(**guards):
        acme = Driver(flow("notify", trigger="field.changed", guards=guards))
        return acme.send("field.changed", data={"old": 1, "new": 1, "auto_reply": True}).state

    assert state() == "skipped/no_change"
    assert state(no_change="off") == "skipped/auto_reply"
    assert state(no_change="off", auto_reply="off") == "completed"
