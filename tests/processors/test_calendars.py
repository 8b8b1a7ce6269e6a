"""Calendars, and waits whose time is worked out. The clock begins on Monday 5 January 2026, at 09:00 UTC."""

import random
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.support.engine import DAY, HOUR, MINUTE, START, Driver, ask, flow, goal, refusal, say, stamp, wait
from tests.support.engine import without_windows as driver
from tests.support.rules import hand_off

OFFICE = {"hours": {"mon-fri": "09:00-17:00"}}
DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")


def at(text):
    return (datetime.fromisoformat(text) - START).total_seconds()


def ends(step, calendar, start):
    acme = Driver(flow(step | {"calendar": "desk"}, say("done")), calendars={"desk": calendar})
    acme.ping(at(start))
    acme.until(at(start) + 400 * DAY)
    return acme.said.step["time"]


@pytest.mark.parametrize(
    ("calendar", "start", "length", "end"),
    [
        (OFFICE, "2026-01-09T15:00Z", "4h", "2026-01-12T11:00:00Z"),
        (OFFICE, "2026-01-09T13:00Z", "4h", "2026-01-09T17:00:00Z"),
        (OFFICE, "2026-01-10T12:00Z", "1m", "2026-01-12T09:01:00Z"),
        (OFFICE | {"closed": ["2026-01-12"]}, "2026-01-09T15:00Z", "4h", "2026-01-13T11:00:00Z"),
        (OFFICE | {"timezone": "Europe/Berlin"}, "2026-03-27T15:00Z", "2h", "2026-03-30T08:00:00Z"),
        ({"hours": {"Mon, Wed": "9:00-12:00, 13:00-14:00"}}, "2026-01-05T11:30Z", "2h", "2026-01-07T09:30:00Z"),
        ({"hours": {"sat-mon": "22:00-06:00"}}, "2026-01-06T05:00Z", "4h", "2026-01-11T01:00:00Z"),
        ({"hours": {"mon": "closed", "tue": "09:00-10:00"}}, "2026-01-05T09:00Z", "1h", "2026-01-06T10:00:00Z"),
        ({"closed": ["2026-01-06"]}, "2026-01-05T23:00Z", "2h", "2026-01-07T01:00:00Z"),
    ],
)
def test_a_wait_counts_open_time(calendar, start, length, end):
    assert ends(wait(length), calendar, start) == end


@pytest.mark.parametrize(
    ("start", "end"), [("2026-01-09T16:59Z", "2026-01-09T16:59:00Z"), ("2026-01-09T17:00Z", "2026-01-12T09:00:00Z")]
)
def test_a_wait_until_open(start, end):
    assert ends({"do": "wait", "until": "open"}, OFFICE, start) == end


@pytest.mark.parametrize("seed", range(30))
def test_open_time_is_what_a_walk_by_quarter_hours_finds(seed):
    """From just before the clocks change. No span has an edge in the night, so the local time alone tells."""
    chance = random.Random(seed)
    zone = chance.choice(("Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "Asia/Kathmandu"))
    hours = {day: sorted(chance.sample([0, *range(5, 25)], 2)) for day in chance.sample(DAYS, chance.randint(1, 7))}
    start = datetime.fromisoformat(chance.choice(("2026-03-06", "2026-03-27", "2026-04-03", "2026-10-23")) + "T00:00Z")
    closed = [str((start + timedelta(days=chance.randrange(9))).date())]
    calendar = {"timezone": zone, "closed": closed, "hours": {day: f"{a}:00-{b}:00" for day, (a, b) in hours.items()}}
    quarters = chance.randint(1, 200)
    acme = driver(
        flow(wait(quarters * 15 * MINUTE, calendar="desk"), "notify", trigger="begin"),
        flow(say("{{ calendar.desk }}"), id="look"),
        calendars={"desk": calendar},
    )
    acme.send("begin", at(start.isoformat()))
    moment = start
    while quarters:
        local = moment.astimezone(ZoneInfo(zone))
        opens, closes = hours.get(DAYS[local.weekday()], (0, 0))
        is_open = opens <= local.hour < closes and str(local.date()) not in closed
        if chance.random() < 0.02:
            assert acme.ping(at(moment.isoformat())).texts == ["open" if is_open else "closed"]
        quarters, moment = quarters - is_open, moment + timedelta(minutes=15)
    acme.until(at(moment.isoformat()) + DAY)
    assert datetime.fromisoformat(acme.said.of("step.notify")[0]["time"]) == moment


def test_a_condition_knows_whether_it_is_open_and_event_data_comes_first():
    acme = driver(flow(say("away"), conditions={"calendar.desk": "closed"}), calendars={"desk": OFFICE})
    assert acme.states(0, 8 * HOUR - 1, 8 * HOUR) == ["skipped/conditions", "skipped/conditions", "completed"]
    assert acme.ping(data={"calendar": {"desk": "mine"}}).state == "skipped/conditions"


def test_more_open_time_than_ten_years_have_fails_the_execution():
    acme = Driver(flow(wait("3000d", calendar="desk")), calendars={"desk": OFFICE})
    assert acme.ping().state == "failed/bad_time"


@pytest.mark.parametrize(
    ("calendar", "words"),
    [
        ({"timezone": "Europe/Berlim"}, "calendars.desk.timezone: unknown time zone `Europe/Berlim`; did you mean"),
        ({"hours": {"mon-fry": "09:00-17:00"}}, "unknown day `fry`"),
        ({"hours": {"mon": "9-5"}}, 'hours.mon: "9-5" is no span of hours'),
        ({"hours": {"mon": "09:00-09:00"}}, "ends where it begins"),
        ({"hours": {"mon-fri": "09:00-17:00", "fri": "09:00-12:00"}}, "Friday is in both"),
        ({"hours": {}}, "has no open hours"),
        ({"closed": ["2026-02-30"]}, 'closed[0]: "2026-02-30" is not a date'),
    ],
)
def test_a_wrong_calendar_is_refused(calendar, words):
    [answer] = Driver().command("policy.set", policy={"calendars": {"desk": calendar}}).data("command.rejected")
    assert words in answer["detail"]


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (wait("1h", calendar="desk"), "steps[0].calendar: step `wait-1`: unknown calendar `desk`"),
        ({"do": "wait", "until": "open"}, "needs a `calendar`"),
        ({"do": "wait", "until": "09:00", "calendar": "desk"}, "`calendar` goes with `for`"),
        (wait("soon"), "is not a duration"),
        (wait("1h", if_past="skip"), "'continue' or 'stop'"),
    ],
)
def test_a_wrong_wait_is_refused(step, words):
    assert words in refusal(flow(step))


@pytest.mark.parametrize(
    ("written", "n", "times"), [("{{ n }}", 90, [90]), ("{{ n }}h", 2, [2 * HOUR]), ("{{ n }}", "x", [])]
)
def test_a_length_can_be_a_placeholder(written, n, times):
    acme = Driver(flow(wait(written), say("done")))
    acme.ping(data={"n": n})
    assert acme.until(DAY).times == times
    assert acme.said.states[-1] == ("completed" if times else "failed/bad_time")


@pytest.mark.parametrize(("until", "state"), [(-1, "canceled/too_late"), (0, "completed"), (1, "completed")])
def test_if_past_stops_only_where_the_time_has_gone_by(until, state):
    acme = Driver(flow({"do": "wait", "until": stamp(until), "if_past": "stop"}, say("done")))
    acme.ping()
    acme.until(DAY)
    assert acme.said.states[-1] == state


def test_a_date_alone_begins_at_midnight_in_the_steps_zone():
    acme = Driver(flow({"do": "wait", "until": "{{ day }}", "timezone": "Europe/Berlin"}, say("done")))
    acme.ping(data={"day": "2026-01-07"})
    assert acme.until(9 * DAY).step["time"] == "2026-01-06T23:00:00Z"


def pause(step):
    return flow(step | {"id": "pause"}, say("done", id="done"))


@pytest.mark.parametrize(
    ("old", "new", "hours"),
    [
        (wait("5h"), wait("3h"), 3),
        (wait("5h"), wait("9h"), 9),
        (wait("5h"), wait("1h"), 2),
        (wait("5h"), wait("9h", calendar="desk"), 25),
        (wait("9h", calendar="desk"), wait("9h"), 9),
        (wait("{{ n }}h"), wait("{{ n }}d"), 96),
        (wait("5h"), {"do": "wait", "until": "12:00"}, 3),
        ({"do": "wait", "until": "20:00"}, {"do": "wait", "until": "12:00"}, 3),
        (goal("paid", timeout="5h"), goal("paid", timeout="3h"), 3),
        (ask(timeout="5h"), ask(timeout="7h"), 7),
    ],
)
def test_retime_works_a_wait_out_from_its_start(old, new, hours):
    acme = Driver(pause(old), calendars={"desk": OFFICE})
    acme.ping(conversation="c", data={"n": 4})
    acme.publish(pause(new), at=2 * HOUR, retime=True)
    acme.until(9 * DAY)
    assert acme.said.times[-1] == hours * HOUR


def test_retime_can_come_after_edits_that_left_the_timers_alone():
    acme = Driver(pause(wait("50h")))
    for hour, length in enumerate(("60h", "70h", "10h")):
        acme.ping(hour * HOUR, subject=str(hour))
        assert acme.publish(pause(wait(length))).entries == []
    acme.reopen()
    acme.publish(pause(wait("10h")), retime=True)
    assert acme.publish(pause(wait("10h")), retime=True).entries == []
    assert acme.until(9 * DAY).times == [10 * HOUR, 11 * HOUR, 12 * HOUR]


def test_retime_reaches_a_caller_that_waits_in_a_hand_off_and_sees_a_changed_calendar():
    inner = pause(wait("9h", calendar="desk")) | {"id": "inner", "triggers": []}
    acme = Driver(flow(hand_off("inner")), inner, calendars={"desk": OFFICE})
    acme.ping()
    acme.command("policy.set", policy={"calendars": {"desk": OFFICE | {"closed": ["2026-01-06"]}}})
    acme.publish(inner, retime=True)
    assert acme.until(9 * DAY).times == [2 * DAY + HOUR]
