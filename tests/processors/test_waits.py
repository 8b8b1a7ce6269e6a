"""Waiting for a time, an answer or an event."""

import pytest

from tests.support.engine import DAY, HOUR, MS, START, Driver, ask, flow, goal, say, seconds, stamp, without_windows
from tests.support.rules import on

MESSAGE = "message.received"
ECHO = say("<{{ got }}>")


def hear(acme, text="yes", at=None, **attributes):
    return acme.send(MESSAGE, at, **{"source": "contact", "conversation": "c", "data": {"text": text}} | attributes)


def asking(*others, **question):
    acme = without_windows(flow(ask(save_as="got", **question), ECHO), *others)
    acme.ping(conversation="c")
    return acme


@pytest.mark.parametrize(
    ("now", "until", "zone", "woken"),
    [
        ("2026-01-05T09:00:00Z", "17:30", None, "2026-01-05T17:30:00Z"),
        ("2026-01-05T09:00:00Z", "09:00", None, "2026-01-06T09:00:00Z"),
        ("2026-01-06T08:59:59.999Z", "09:00", None, "2026-01-06T09:00:00Z"),
        ("2026-01-05T09:00:00Z", "00:00", "Asia/Kathmandu", "2026-01-05T18:15:00Z"),
        ("2026-01-05T23:00:00Z", "09:00", "Pacific/Kiritimati", "2026-01-06T19:00:00Z"),
        ("2026-01-06T01:00:00Z", "20:00", "America/Los_Angeles", "2026-01-06T04:00:00Z"),
        # Berlin skips 02:00 to 03:00 on 29 March, and repeats that hour on 25 October.
        ("2026-03-28T08:00:00Z", "09:00", "Europe/Berlin", "2026-03-29T07:00:00Z"),
        ("2026-03-28T12:00:00Z", "02:30", "Europe/Berlin", "2026-03-29T01:00:00Z"),
        ("2026-03-29T01:00:00Z", "02:30", "Europe/Berlin", "2026-03-30T00:30:00Z"),
        ("2026-10-24T12:00:00Z", "02:30", "Europe/Berlin", "2026-10-25T00:30:00Z"),
        ("2026-10-25T00:45:00Z", "02:30", "Europe/Berlin", "2026-10-26T01:30:00Z"),
        ("2026-10-03T00:00:00Z", "02:15", "Australia/Lord_Howe", "2026-10-03T15:30:00Z"),
    ],
)
def test_a_wait_for_a_time_of_day_ends_at_the_next_one_strictly_ahead(now, until, zone, woken):
    acme = Driver(flow({"do": "wait", "until": until} | ({"timezone": zone} if zone else {}), "notify"))
    acme.ping(seconds(now))
    assert acme.until(acme.now + 3 * DAY).times == [seconds(woken)]


@pytest.mark.parametrize(
    ("visit", "before", "woken"),
    [
        (stamp(DAY), {}, DAY),
        (stamp(DAY), {"before": "1h"}, DAY - HOUR),
        ("2026-01-05T12:00:00+02:00", {}, HOUR),
        (int(START.timestamp()) + 90, {}, 90),
        (int(START.timestamp()) * 1000 + 500, {}, 0.5),
        (stamp(-DAY), {}, 0),
        (stamp(60), {"before": "1h"}, 0),
    ],
)
def test_a_wait_for_a_time_from_the_event(visit, before, woken):
    acme = Driver(flow({"do": "wait", "until": "{{ visit.at }}", **before}, "notify"))
    acme.ping(data={"visit": {"at": visit}})
    acme.until(2 * DAY)
    assert (acme.said.states, acme.said.times) == (["waiting", "completed"], [woken])


@pytest.mark.parametrize("data", [{}, {"at": None}, {"at": "tomorrow"}, {"at": "09:00"}, {"at": True}, {"at": 1e300}])
def test_a_time_that_cannot_be_read_fails_the_execution(data):
    said = Driver(flow({"do": "wait", "until": "{{ at }}"}, "notify")).ping(data=data)
    assert (said.state, said.steps) == ("failed/bad_time", [])
    assert [(step["status"], step["reason"]) for step in said.logged] == [("failed", "bad_time")]


def test_an_answer_is_saved_and_starts_nothing_but_the_next_message_does():
    acme = asking(flow(say("started"), id="listener", trigger=MESSAGE))
    assert hear(acme, subject="any").by_workflow == {"w": "completed"}
    assert acme.said.texts == ["?", "<yes>"]
    assert hear(acme).texts == ["started"]


@pytest.mark.parametrize(
    "attributes",
    [
        {"conversation": "other"},
        {"conversation": None},
        {"source": "ai"},
        {"source": "automation:w"},
        {"data": {"text": "away", "auto_reply": True}},
    ],
)
def test_some_messages_answer_no_question(attributes):
    acme = asking()
    assert hear(acme, **attributes) == []
    assert hear(acme).texts == ["<yes>"]


def test_the_oldest_open_question_takes_each_message():
    acme = without_windows(flow(ask(), ask(), "notify"))
    acme.pings("ba", conversation="c")
    assert [hear(acme).step["subject"] for _ in range(4)] == list("baba")


def test_a_question_in_another_workflow_is_older_too_whatever_its_timeout():
    acme = asking(flow(ask(timeout=60), id="a", trigger="later"))
    acme.send("later", conversation="c")
    assert hear(acme).by_workflow == {"w": "completed"}


def test_an_intercepted_message_answers_nothing_and_starts_every_workflow_that_matches():
    opt_out = flow(say("bye"), id="a", trigger=on(MESSAGE, text="STOP") | {"intercept": True})
    acme = asking(opt_out, flow(say("seen"), id="b", trigger=MESSAGE))
    assert hear(acme, "STOP").texts == ["bye", "seen"]
    assert hear(acme).texts == ["<yes>"]


@pytest.mark.parametrize(("more", "texts"), [({"status": "draft"}, ["<yes>"]), ({"conditions": {"never": True}}, [])])
def test_it_is_the_match_that_intercepts_whether_or_not_the_start_runs(more, texts):
    assert hear(asking(flow(id="a", trigger={"event": MESSAGE, "intercept": True}, **more))).texts == texts


def test_a_later_trigger_of_a_workflow_intercepts_too():
    acme = asking(flow(say("bye"), id="a", triggers=[on(MESSAGE), on(MESSAGE, text="STOP") | {"intercept": True}]))
    assert hear(acme, "STOP").texts == ["bye"]


def test_an_answer_also_wakes_goals():
    acme = asking(flow(goal(MESSAGE), id="watcher"))
    assert hear(acme).by_workflow == {"w": "completed", "watcher": "completed"}


def test_the_message_that_starts_a_workflow_does_not_answer_its_question():
    assert hear(Driver(flow(ask(), trigger=MESSAGE))).state == "waiting"


@pytest.mark.parametrize(("timeout", "length"), [({}, 7 * DAY), ({"timeout": "1h"}, HOUR)])
@pytest.mark.parametrize(("early", "text"), [(MS, "<yes>"), (0, "<>")])
def test_a_question_times_out_with_nothing_saved(timeout, length, early, text):
    acme = asking(**timeout)
    assert hear(acme, at=length - early).texts == [text]
    assert acme.until(30 * DAY) == []


def test_a_timeout_removes_an_earlier_answer():
    acme = Driver(flow(ask(save_as="got"), ask(save_as="got"), ECHO))
    acme.ping(conversation="c")
    hear(acme)
    assert acme.until(7 * DAY).texts == ["<>"]


def test_a_question_with_no_conversation_sends_nothing_and_fails():
    said = Driver(flow(ask())).ping()
    assert (said.state, said.steps) == ("failed/no_conversation", [])


def test_a_goal_is_met_by_its_event_on_its_record_before_that_event_starts_anything():
    step = goal("paid", where={"sum": {"gt": 5}}, save_as="got")
    acme = without_windows(flow(step, ECHO), flow(say("started"), id="a", trigger=on("paid", sum=9)))
    acme.pings("rr")
    assert acme.send("paid", data={"sum": 5}) + acme.send("paid", subject="other", data={"sum": 6}) == []
    assert acme.send("paid", data={"sum": 9}).texts == ["<true>", "<true>", "started"]
    assert acme.until(30 * DAY) == []


@pytest.mark.parametrize(("early", "text"), [(MS, "<true>"), (0, "<false>")])
def test_a_goal_saves_false_after_seven_days(early, text):
    acme = Driver(flow(goal("paid", save_as="got"), ECHO))
    acme.ping()
    assert acme.send("paid", 7 * DAY - early).texts == [text]


def test_one_event_meets_one_goal_of_an_execution_and_none_that_it_started():
    acme = Driver(flow(goal("ping"), say("1"), goal("ping"), say("2")))
    assert [acme.ping().texts for _ in range(3)] == [[], ["1"], ["2"]]


def test_a_goal_can_read_saved_answers_and_the_steps_after_it_still_see_the_first_event():
    acme = Driver(flow(ask(save_as="form.size"), goal("paid", where={"form.size": "L"}), say("{{ form.size }}{{ n }}")))
    acme.ping(conversation="c", data={"n": 1})
    hear(acme, "L")
    acme.reopen()
    assert acme.send("paid", data={"n": 2}).texts == ["L1"]


def test_a_goal_is_met_by_an_event_that_no_workflow_may_start_on():
    acme = Driver(flow(goal("field.changed")))
    acme.ping()
    assert acme.send("field.changed", source="automation:w", data={"old": 1, "new": 1}).state == "completed"


@pytest.mark.parametrize(
    ("given", "zone", "until"),
    [
        ("2026-07-01T15:00:00", "Europe/Berlin", "2026-07-01T13:00:00Z"),
        ("2026-07-01T15:00:00Z", "Europe/Berlin", "2026-07-01T15:00:00Z"),
        ("2026-07-01T15:00:00", None, None),
        ("0001-01-01T00:00:00", "Europe/Berlin", None),
    ],
)
def test_a_filled_time_with_no_zone_is_read_in_the_steps(given, zone, until):
    entry = Driver(flow({"do": "wait", "until": "{{ at }}", "timezone": zone})).ping(data={"at": given}).entry
    assert (entry.get("until"), entry["reason"]) == (until, None if until else "bad_time")
