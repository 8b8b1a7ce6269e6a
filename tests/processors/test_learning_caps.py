"""Under the adaptive preset, caps pace, bend and learn, and only a flood pauses."""

from itertools import count

import pytest

from tests.support.engine import DAY, HOUR, MINUTE, Said, flow, wait
from tests.support.robots import adaptive

MAIL = flow("send_email")
HOOK = flow({"do": "webhook", "url": "/"})
_records = count()


def arrive(driver, how_many, start, every, **attributes):
    """Each from a party of its own, unless one is given."""
    said = Said()
    for n in range(how_many):
        record = f"r{next(_records)}"
        said += driver.ping(start + n * every, **{"subject": record, "party": record, **attributes})
    return said


def learned(driver):
    return [change["hourly_caps"]["email"] for change in driver.said.data("workflow.caps_learned")]


def test_past_a_cap_work_goes_on_by_itself_in_order_and_within_the_cap():
    driver = adaptive(MAIL, hourly_caps={"email": 10}, loop=False)
    records = [entry["subject"] for entry in arrive(driver, 25, 0, 10).of("execution.")]
    assert driver.said.tally == {"completed": 10, "held/cap_paced": 15}
    driver.until(DAY)
    times = driver.said.times
    assert driver.said.records == records and driver.said.notices == []
    assert all(later - earlier >= HOUR for earlier, later in zip(times, times[10:], strict=False))


def test_a_flood_pauses_the_workflow_and_its_release_is_paced_behind_live_work():
    driver = adaptive(MAIL)
    arrive(driver, 400, 0, 0.1)
    assert (driver.said.tally, driver.said.notices) == ({"completed": 100, "held/rate_cap": 300}, ["rate_cap"])
    assert len(driver.command("workflow.resume", at=DAY, workflow="w").steps) == 80
    assert arrive(driver, 1, DAY + 1, 0).state == "completed"
    driver.until(2 * DAY)
    assert (driver.said.tally, driver.said.notices, learned(driver)) == ({"completed": 401}, ["rate_cap"], [])


@pytest.mark.parametrize(("every", "notices"), [(5 * MINUTE, []), (1, ["rate_cap"])])
def test_work_that_a_wait_has_bunched_up_is_a_flood_only_if_it_came_as_one(every, notices):
    driver = adaptive(flow({"do": "wait", "until": "09:00"}, "send_email"))
    arrive(driver, 240, 1, every)
    driver.until(2 * DAY)
    assert (len(driver.said.steps), driver.said.notices) == (100 if notices else 240, notices)


def test_a_newcomer_waits_its_turn_though_there_is_room():
    driver = adaptive(MAIL, hourly_caps={"email": 1})
    arrive(driver, 2, 0, 1)
    driver.command("policy.set", policy={"preset": "adaptive"})
    assert arrive(driver, 1, 5, 0).state == "held/cap_paced"


def test_what_goes_on_by_itself_never_expires_but_a_flood_does():
    driver = adaptive(MAIL, hourly_caps={"email": 2}, hold_for="2h", party_share=50)
    arrive(driver, 15, 0, 1)
    assert (driver.until(DAY).notices, driver.said.tally) == ([], {"completed": 15})
    arrive(driver, 30, DAY, 1, party="pat")
    assert (driver.until(2 * DAY).notices, driver.said.tally["canceled/expired"]) == (["expiring"], 29)


def test_a_backlog_that_never_shrinks_is_a_flood_in_the_end():
    driver = adaptive(MAIL, hourly_caps={"email": 20})
    arrive(driver, 500, 0, 80)
    assert driver.said.notices == ["rate_cap"]


def test_a_cap_follows_the_busiest_hour_of_earlier_days_and_forgets_it():
    driver = adaptive(MAIL)
    arrive(driver, 90, 0, 30)
    assert arrive(driver, 270, DAY, 1).tally == {"completed": 270}
    assert arrive(driver, 1, DAY + 300, 0).state == "held/cap_paced"
    driver.until(2 * DAY)
    assert arrive(driver, 101, 40 * DAY, 1).tally == {"completed": 100, "held/cap_paced": 1}


def test_the_log_tells_when_the_cap_of_an_idle_workflow_falls():
    driver = adaptive(MAIL)
    arrive(driver, 90, 0, 30)
    arrive(driver, 50, 10 * DAY, 30)
    for day, caps in ((28, [270]), (29, [270, 150]), (38, [270, 150]), (39, [270, 150, 100])):
        driver.until(day * DAY)
        assert learned(driver) == caps
    assert driver.engine.next_due is None


def test_within_a_day_a_cap_at_most_triples():
    driver = adaptive(MAIL)
    for hour, load in enumerate((100, 200, 300, 300)):
        arrive(driver, load, hour * HOUR, HOUR / load)
    assert learned(driver) == [200, 300]


def test_a_cap_that_is_written_as_a_number_never_learns():
    driver = adaptive(MAIL, hourly_caps={"email": 100})
    arrive(driver, 90, 0, 30)
    assert arrive(driver, 101, DAY, 1).tally["held/cap_paced"] == 1


def test_a_flood_teaches_nothing_even_where_it_began_in_the_hour_before():
    driver = adaptive(MAIL)
    arrive(driver, 400, HOUR - 8, 0.1)
    driver.command("workflow.resume", workflow="w", held="discard")
    assert arrive(driver, 400, DAY, 0.1).tally["completed"] == 100


def test_one_busy_party_teaches_nothing():
    driver = adaptive(MAIL, loop=False)
    arrive(driver, 80, 0, 30, party="pat")
    arrive(driver, 1, DAY, 0)
    assert learned(driver) == []


@pytest.mark.parametrize(("every", "ran"), [(3, 900), (0.01, 500)])
def test_a_cap_on_what_reaches_no_person_bends_for_work_that_is_spread_out(every, ran):
    assert arrive(adaptive(HOOK), 900, 0, every).tally["completed"] == ran


def test_one_party_gets_its_share_and_then_its_turn():
    driver = adaptive(MAIL, loop=False)
    assert arrive(driver, 100, 0, 1, party="pat").tally == {"completed": 80, "held/party_share": 20}
    assert arrive(driver, 1, 200, 0).state == "completed"
    driver.until(2 * HOUR)
    assert (driver.said.tally, driver.said.notices) == ({"completed": 101}, [])


def test_a_party_that_floods_is_held_until_an_admin_acts():
    driver = adaptive(MAIL)
    [notice] = arrive(driver, 300, 0, 0.2, party="pat").data("notification.")
    assert arrive(driver, 2, 3000, 3000, party="pat").states == ["held/party_flood"] * 2
    assert driver.until(DAY).steps == [] and arrive(driver, 1, DAY, 0).state == "completed"
    assert driver.command(notice["action"]["type"], **notice["action"]["data"]).tally == {"canceled/discarded": 222}
    assert arrive(driver, 1, DAY + 1, 0, party="pat").state == "completed"


@pytest.mark.parametrize(
    ("steps", "times"),
    [
        ([wait("4h"), "notify"], [4 * HOUR]),
        ([wait("1h"), wait("3h"), "notify"], [4 * HOUR]),
        ([{"do": "goal", "event": "reply", "timeout": "4h"}, "notify"], [4 * HOUR]),
        (["send_email", wait("4h"), "notify"], [3 * HOUR, 4 * HOUR]),
        (["send_email", wait("4h"), "log_activity"], [3 * HOUR, 7 * HOUR]),
        (["send_email", "notify", wait("4h"), "send_email"], [3 * HOUR, 3 * HOUR, 7 * HOUR]),
    ],
)
def test_a_wait_that_was_held_keeps_its_deadline_unless_it_is_the_readers_time(steps, times):
    driver = adaptive(flow(*steps))
    driver.command("workflow.pause", workflow="w")
    driver.ping()
    driver.command("workflow.resume", at=3 * HOUR, workflow="w")
    driver.until(DAY)
    assert driver.said.times == times


def test_the_admin_is_told_again_a_day_before_held_work_expires():
    driver = adaptive(MAIL)
    driver.command("workflow.pause", workflow="w")
    arrive(driver, 3, 0, MINUTE)
    assert driver.until(6 * DAY - 1).notices == []
    [notice] = driver.until(7 * DAY - 1).data("notification.expiring")
    assert notice["action"] == {"type": "workflow.resume", "data": {"workflow": "w"}}
    assert driver.until(8 * DAY).tally == {"canceled/expired": 3}
