"""A clock that was ahead is set back. Each test begins at 0, jumps to `JUMP`, and is set back at `NOW`."""

import pytest

from tests.support.engine import DAY, HOUR, MINUTE, START, Driver, ask, flow, goal, say, seconds, stamp, wait

JUMP, NOW = 2 * DAY + HOUR, 10 * MINUTE


def set_back(driver, to=NOW):
    driver.engine.set_back(round((START.timestamp() + to) * 1000))
    driver.slice()
    driver.reopen()
    assert driver.now == to


@pytest.mark.parametrize(
    ("step", "begun_before", "begun_meanwhile"),
    [
        (wait("3d"), 3 * DAY, NOW + 3 * DAY),
        (wait("{{ nothing }}3d"), 3 * DAY, NOW + 3 * DAY),
        (goal("paid", timeout="3d"), 3 * DAY, NOW + 3 * DAY),
        ({"do": "wait", "until": stamp(5 * DAY)}, 5 * DAY, 5 * DAY),
    ],
)
def test_a_wait_ends_at_its_time_or_after_its_length(step, begun_before, begun_meanwhile):
    driver = Driver(flow(step, say("done")))
    driver.ping(0, subject="before")
    driver.until(JUMP)
    driver.ping(MINUTE, subject="meanwhile")
    set_back(driver)

    said = driver.until(30 * DAY)
    assert dict(zip(said.records, said.times, strict=True)) == {"before": begun_before, "meanwhile": begun_meanwhile}


def test_a_when_fires_after_its_length():
    driver = Driver(flow(say("done"), trigger={"when": {"record.status": "open"}, "for": "3d"}), remember=["status"])
    driver.send("record.created", 0, subject="before", data={"status": "open"})
    driver.until(JUMP)
    driver.send("record.created", MINUTE, subject="meanwhile", data={"status": "open"})
    set_back(driver)

    said = driver.until(30 * DAY)
    assert dict(zip(said.records, said.times, strict=True)) == {"before": 3 * DAY, "meanwhile": NOW + 3 * DAY}


def test_a_wait_outlasts_two_settings_back():
    driver = Driver(flow(wait("9d"), say("done")))
    driver.ping(0)
    for to in (NOW, 2 * NOW):
        driver.until(JUMP)
        set_back(driver, to)

    assert driver.until(30 * DAY).times == [9 * DAY]


def test_a_time_of_day_is_kept():
    driver = Driver(flow({"do": "wait", "until": "12:00"}, say("done")))
    driver.until(JUMP)
    driver.ping(MINUTE, subject="meanwhile")
    set_back(driver)
    driver.ping(NOW, subject="after")

    assert driver.until(30 * DAY).times == [3 * HOUR, 3 * HOUR]


def test_what_begins_afterwards_is_said_as_if_nothing_had_happened():
    def story(driver):
        attributes = {"conversation": "c", "time": stamp(NOW)}
        said = [driver.ping(NOW, id="a", **attributes), driver.ping(NOW + 1, id="b", **attributes)]
        return [*said, driver.raw(b"{", NOW + 2)[0]["time"], driver.until(30 * DAY)]

    steps = wait("1m"), {"do": "wait", "until": stamp(DAY)}, ask(timeout="1h"), say("done")
    disturbed, undisturbed = (Driver(flow(*steps), old_news="1d") for _ in range(2))
    disturbed.until(JUMP)
    set_back(disturbed)

    assert story(disturbed) == story(undisturbed)


def test_counts_fall_again_and_a_window_ends():
    driver = Driver(flow(say("hi")), breaker={"limit": 3, "window": "5m"})
    driver.until(JUMP)
    driver.pings("abc", MINUTE)
    set_back(driver)

    assert driver.pings("abc", NOW + 6 * MINUTE).tally == {"completed": 3}


def test_held_work_loses_none_of_its_time():
    driver = Driver(flow(say("hi")))
    driver.command("workflow.pause", workflow="w")
    driver.ping(0, subject="before")
    driver.until(JUMP)
    driver.ping(MINUTE, subject="meanwhile")
    set_back(driver)

    expired = {each["subject"]: seconds(each["time"]) for each in driver.until(30 * DAY).of("execution.canceled")}
    assert expired == {"before": 7 * DAY, "meanwhile": NOW + 7 * DAY}


def test_rows_expire_by_the_new_time():
    driver = Driver(flow(say("hi")))
    driver.until(JUMP)
    driver.ping(MINUTE)
    set_back(driver)
    driver.until(NOW + DAY + HOUR)

    assert not list(driver.store.scan(b"d", b"e"))
