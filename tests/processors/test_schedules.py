"""The trigger `schedule`. The clock begins on Monday 5 January 2026, at 09:00 UTC."""

import random
from datetime import datetime, timedelta

import pytest

from tests.support.engine import DAY, HOUR, START, Driver, flow, refusal, say, wait


def timed(*expressions, zone="UTC", steps=("notify",), **more):
    triggers = [{"schedule": expression, "timezone": zone} for expression in expressions]
    return flow(*steps, **more) | {"triggers": triggers}


def runs(start, hours, *expressions):
    """In Berlin, by UTC."""
    acme = Driver()
    acme.publish(timed(*expressions, zone="Europe/Berlin"), at=(datetime.fromisoformat(start) - START).total_seconds())
    return [step["time"][8:16] for step in acme.until(acme.now + hours * HOUR).steps]


def test_a_fixed_time_comes_once_on_the_days_when_the_clocks_change():
    assert runs("2026-03-28T00:00Z", 72, "30 2 * * *") == ["28T01:30", "29T01:00", "30T00:30"]
    assert runs("2026-10-24T00:00Z", 72, "30 2 * * *") == ["24T00:30", "25T00:30", "26T01:30"]


def test_a_schedule_for_every_hour_keeps_its_pace_and_brings_no_fixed_time_back():
    assert runs("2026-10-24T23:30Z", 3, "10 * * * *", "30 2 * * *") == ["25T00:10", "25T00:30", "25T01:10", "25T02:10"]


@pytest.mark.parametrize("seed", range(15))
def test_it_fires_at_the_hours_that_a_walk_finds(seed):
    chance = random.Random(seed)
    hours, days, weekdays = chance.sample(range(24), 2), chance.sample(range(1, 32), 3), chance.sample(range(7), 2)
    days, weekdays = chance.choice(((days, []), ([], weekdays), (days, weekdays)))
    listed = [",".join(map(str, numbers)) or "*" for numbers in (hours, days, [], weekdays)]
    acme = Driver(timed(" ".join(["0", *listed])))
    moments = [START + timedelta(hours=n) for n in range(1, 90 * 24 + 1)]
    wanted = [it for it in moments if it.hour in hours and (it.day in days or it.isoweekday() % 7 in weekdays)]
    assert [datetime.fromisoformat(step["time"]) for step in acme.until(90 * DAY).steps] == wanted


@pytest.mark.parametrize("preset", ["classic", "adaptive"])
def test_no_guard_takes_a_steady_schedule_for_a_loop(preset):
    acme = Driver(timed("*/5 * * * *", steps=[{"do": "send_email", "text": "digest"}]), preset=preset)
    said = acme.until(3 * DAY)
    assert (said.tally, said.notices) == ({"completed": 3 * 288}, [])


def test_a_run_has_its_own_record_and_time_and_survives_a_restart():
    acme = Driver(timed("@daily", "0 0 * * *", steps=[say("{{ at }} {{ event.source }}")]))
    acme.reopen()
    said = acme.until(DAY)
    assert (said.records, said.texts) == (["schedule:w"], ["2026-01-06T00:00:00Z system:schedule"])


@pytest.mark.parametrize(
    ("days", "count"), [("sat-sun", 2), ("FRI-SUN", 3), ("5-0", 3), ("sun-sun", 1), ("sun-tue", 3)]
)
def test_a_range_of_days_may_end_on_sunday(days, count):
    assert len(Driver(timed(f"0 8 ? * {days}")).until(7 * DAY).steps) == count


def test_an_edit_a_draft_and_a_deletion_take_effect_at_once():
    acme = Driver(timed("0 12 * * *"))
    acme.publish(timed("0 13 * * *"))
    acme.publish(timed("0 13 * * *", steps=["send_email"]), at=4 * HOUR)
    acme.publish(timed("0 13 * * *", status="draft"), at=DAY)
    acme.publish(timed("0 13 * * *"), at=3 * DAY)
    acme.command("workflow.delete", 4 * DAY, workflow="w")
    acme.until(9 * DAY)
    assert (acme.said.times, acme.engine.next_due) == ([4 * HOUR, 3 * DAY + 4 * HOUR], None)


def test_conditions_a_mode_and_a_pause_apply():
    steps, rules = [wait("30h")], {"conditions": {"calendar.desk": "open"}, "mode": "single"}
    acme = Driver(timed("0 12 * * *", steps=steps, **rules), calendars={"desk": {"closed": ["2026-01-05"]}})
    acme.command("workflow.pause", 3 * DAY, workflow="w")
    acme.until(4 * DAY)
    assert acme.said.states == ["skipped/conditions", "waiting", "skipped/already_running", "completed", "held/paused"]


def test_it_keeps_to_real_time_after_the_clock_is_set_back():
    acme = Driver(timed("0 12 * * *"))
    acme.until(HOUR)
    acme.engine.set_back(round(START.timestamp() * 1000))
    assert acme.until(2 * DAY).times == [3 * HOUR, DAY + 3 * HOUR]


@pytest.mark.parametrize(
    ("trigger", "words"),
    [
        ({"schedule": "0 8 * *"}, 'triggers[0].schedule: "0 8 * *" is no schedule, which has five fields'),
        ({"schedule": "0 0 8 * * *"}, "five fields"),
        ({"schedule": "0 25 * * *"}, "bad hour"),
        ({"schedule": "0 0 31 2 *"}, "bad day-of-month"),
        ({"schedule": "0 0 */31 * 1#5"}, "names a day that never comes"),
        ({"schedule": "0 8 * * *", "timezone": "CEST"}, "triggers[0].timezone: unknown time zone"),
        ({"cron": "0 8 * * *"}, "did you mean `schedule`?"),
    ],
)
def test_a_wrong_schedule_is_refused(trigger, words):
    assert words in refusal(flow("notify", trigger=trigger))
