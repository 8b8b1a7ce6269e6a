"""Restoring the lineage of an event that comes back without its cause."""

import pytest

from tests.support.engine import HOUR, MS, flow, lineage, say, without_windows
from tests.support.rules import hand_off, on, tag, write

WON = {"field": "stage", "new": "won"}
REPORTS = ("field.changed", "tag.added", "tag.removed", "report")
WATCHER = flow("notify", id="watcher", triggers=[on(type) for type in REPORTS])


def after(*steps, watcher=WATCHER, **policy):
    """`w` has run these steps on the record `r`."""
    acme = without_windows(flow(*steps or [write("stage", "won")]), watcher, **policy)
    acme.ping(0)
    return acme


def depth(acme, type="field.changed", at=None, data=WON, **attributes):
    return acme.send(type, at, data=data, **attributes).entry["depth"]


@pytest.mark.parametrize(
    ("step", "type", "data"),
    [
        (write("stage", "won"), "field.changed", WON | {"old": "open"}),
        (write("stage", None), "field.changed", {"field": "stage", "new": None}),
        (write("size", {"a": 1, "b": 2}), "field.changed", {"field": "size", "new": {"b": 2.0, "a": 1}}),
        (write("{{ event.type }}", "{{ event.subject }}"), "field.changed", {"field": "ping", "new": "r"}),
        (tag("vip"), "tag.added", {"tag": "vip"}),
        ({"do": "remove_tag", "tag": "vip"}, "tag.removed", {"tag": "vip"}),
    ],
)
def test_the_first_report_of_a_write_gets_its_tag_and_cause_and_the_second_does_not(step, type, data):
    acme = after(step)
    writer, entry = acme.said.entry, acme.send(type, data=data).entry
    assert (entry["initiated_by"], entry["depth"]) == ("automation:w", 2)
    assert (entry["parent"], entry["cascade"]) == (writer["execution"], writer["cascade"])
    assert depth(acme, type, data=data) == 1


@pytest.mark.parametrize(
    "other",
    [
        {"data": {"field": "n", "new": True}},
        {"data": {"field": "n", "new": "1"}},
        {"data": {"field": "m", "new": 1}},
        {"data": {"field": "n", "new": 1}, "subject": "other"},
        {"data": {"field": "n", "new": 1}, "type": "report"},
        {"data": {"tag": "vip"}, "type": "tag.removed"},
    ],
)
def test_another_change_is_no_echo_and_uses_nothing_up(other):
    acme = after(write("n", 1), tag("vip"))
    assert depth(acme, **other) == 1
    assert depth(acme, data={"field": "n", "new": 1}) == depth(acme, "tag.added", data={"tag": "vip"}) == 2


@pytest.mark.parametrize(("at", "expected"), [(HOUR - MS, 2), (HOUR, 1)])
def test_a_write_is_remembered_for_an_hour(at, expected):
    acme = after()
    acme.until(at)
    assert depth(acme, at=at) == expected


def test_a_users_report_stays_the_users_and_uses_the_memory_up():
    acme = after()
    assert [depth(acme, source="user:ann"), depth(acme)] == [1, 1]


def test_a_report_with_its_cause_uses_the_memory_up():
    acme = after()
    assert [depth(acme, **lineage(acme.said.step)), depth(acme)] == [2, 1]


def test_a_report_that_matches_no_trigger_uses_the_memory_up():
    acme = after(watcher=flow(id="watcher", trigger=on("field.changed", old="open")))
    assert acme.send("field.changed", data=WON) == []
    assert depth(acme, data=WON | {"old": "open"}) == 1


def test_each_of_two_equal_writes_is_remembered_and_a_duplicate_uses_neither_up():
    acme = after()
    acme.ping(1)
    first, second = (entry["execution"] for entry in acme.said.entries)
    assert acme.send("field.changed", id="x", data=WON).entry["parent"] == first
    assert acme.send("field.changed", id="x", data=WON).state == "skipped/duplicate"
    assert [acme.send("field.changed", data=WON).entry["parent"] for _ in range(2)] == [second, None]


def test_a_write_is_remembered_on_the_record_that_it_was_aimed_at():
    acme = after(write("stage", "won", subject="other"))
    assert [depth(acme), depth(acme, subject="other")] == [1, 2]


def test_an_unreadable_cause_is_restored_but_a_readable_one_stands():
    assert depth(after(), cause="garbled") == 2
    acme = after()
    elsewhere = acme.send("report", subject="other")
    acme.publish(WATCHER | {"guards": {"self_trigger": "off"}})
    entry = acme.send("field.changed", data=WON, cause=elsewhere.step["cause"]).entry
    assert (entry["parent"], entry["initiated_by"]) == (elsewhere.entry["execution"], "api:crm")


def test_a_remembered_write_comes_before_the_tag():
    assert after().send("field.changed", data=WON, source="automation:x").entry["initiated_by"] == "automation:w"


def test_a_rules_own_write_does_not_trigger_it_when_it_comes_back_untagged():
    acme = without_windows(flow(write("stage", "won"), trigger="field.changed"))
    assert acme.states(0, 1, 2, type="field.changed", data=WON) == ["completed", "skipped/self_trigger", "completed"]


def test_a_tag_alone_gets_the_cause_of_that_workflows_last_step_on_the_record_as_often_as_it_comes():
    acme = after(say("hi"))
    last = acme.ping(100).entry["execution"]
    acme.ping(200, subject="other")
    parents = [acme.send("report", at, source="automation:w").entry["parent"] for at in (300, 3700 - MS, 3700)]
    assert parents == [last, last, None]


def test_a_hand_offs_step_is_remembered_under_the_targets_tag():
    acme = without_windows(flow(hand_off("inner")), flow(say("hi"), id="inner", trigger=None))
    acme.ping()
    assert acme.ping(source="automation:inner").state == "skipped/cycle"


def test_a_tag_that_no_step_explains_stands_for_one_execution_on_that_record():
    acme = without_windows(flow("notify"), WATCHER)
    said = acme.send("report", source="automation:w")
    assert (said.entry["depth"], said.entry["parent"]) == (2, None)
    assert acme.ping(**lineage(said.step)).state == "skipped/cycle"
    assert acme.ping(subject="other", **lineage(said.step)).entry["depth"] == 3


@pytest.mark.parametrize("priority", ["low", "regular"])
def test_that_execution_has_its_workflows_priority(priority):
    acme = without_windows(flow("notify", priority=priority), WATCHER)
    assert acme.send("report", source="automation:w").step["priority"] == priority


@pytest.mark.parametrize("deaf", ["w", "watcher"])
def test_echo_that_is_off_on_the_writer_or_on_the_receiver_restores_nothing(deaf):
    workflows = [flow(write("stage", "won")), WATCHER]
    acme = without_windows(*(each | {"guards": {"echo": "off"}} if each["id"] == deaf else each for each in workflows))
    acme.ping()
    assert depth(acme) == 1


def test_with_echo_off_a_cause_and_a_workflows_own_tag_still_count():
    acme = after(echo="off")
    assert depth(acme, **lineage(acme.said.step)) == 2
    assert acme.ping(source="automation:w").state == "skipped/self_trigger"
