"""All that a guard remembers is deleted in the end, and nothing that is still needed."""

import pytest

from tests.support.engine import DAY, Driver, ask, flow, go, goal, spawn, wait
from tests.support.rules import tag

HELD_PAIRS = {"ping_pong": {"limit": 2}, "dedup": "off", "cooldown": "off"}
TRAFFIC = {
    "windows and writes": ([flow(tag("vip"), "send_email", trigger={"event": "ping", "throttle": "5m"})], {}),
    "cascades": ([flow(spawn("t")), flow(id="t", trigger=None)], {}),
    "debounce": ([flow()], {"debounce": 90}),
    "a large burst": ([flow()], {"burst": {"limit": 999}}),
    "waits": ([flow(ask(), goal("paid"))], {}),
    "paused by failure": ([flow(wait(1, id="top"), go("top"))], {}),
    "caps": ([flow("send_email")], {"hourly_caps": {"email": 1}}),
    "breaker": ([flow()], {"breaker": {"limit": 1}}),
    "probed pairs": ([flow("send_email")], HELD_PAIRS),
    "pairs whose work expires": ([flow("send_email")], HELD_PAIRS | {"hold_for": 10}),
}


def rows(acme):
    return sum(1 for _ in acme.store.scan(b"", b"\xff"))


@pytest.mark.parametrize("kind", TRAFFIC)
def test_what_is_left_in_the_end_does_not_grow_with_the_traffic(kind):
    def left(records):
        acme = Driver(*TRAFFIC[kind][0], **TRAFFIC[kind][1])
        for at in (0, 60, 120, 480):
            for record in range(records):
                acme.ping(at, subject=record, conversation=record, party=record)
        for record in range(records):
            acme.command("workflow.start", workflow="w", subjects=[record])
        most = rows(acme)
        acme.until(30 * DAY)
        return most, rows(acme)

    (few, after_few), (many, after_many) = left(2), left(12)
    assert many > few
    assert after_many == after_few


def test_a_deleted_workflow_leaves_nothing_behind():
    def left(workflows):
        acme = Driver(*(flow(tag("vip"), wait("90d"), id=f"w{n}") for n in range(workflows)))
        acme.ping()
        for n in range(workflows):
            acme.command("workflow.delete", workflow=f"w{n}")
        acme.until(8 * DAY)
        return rows(acme)

    assert left(9) == left(1)


def test_a_window_that_is_opened_again_is_not_swept_with_the_first():
    acme = Driver(flow(), dedup="2d")
    acme.states(0, 2 * DAY)
    acme.until(4 * DAY - 1)
    assert acme.ping().state == "skipped/dedup"


def test_an_input_that_is_a_few_minutes_late_still_finds_its_window():
    acme = Driver(flow(), echo="off")
    acme.ping(0)
    acme.until(60 + 299)
    assert acme.ping(59).state == "skipped/dedup"


def test_a_pause_an_open_breaker_and_a_long_wait_never_expire():
    acme = Driver(flow(wait("400d")), flow(id="paused", trigger="other"), breaker={"limit": 1})
    acme.command("workflow.pause", workflow="paused")
    acme.pings("ab")
    acme.until(399 * DAY)
    acme.reopen()
    assert (acme.ping().state, acme.send("other").state) == ("held/breaker", "held/paused")
    assert acme.until(400 * DAY).state == "held/breaker"
