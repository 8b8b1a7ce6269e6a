"""`held.release` and `held.discard` touch the held work that they name, and resume nothing."""

import pytest

from tests.support.engine import Driver, flow, say, stamp, wait


@pytest.fixture
def paused():
    """Each of `a` and `b` holds the records 1 and 2 of kim, and 3 of lee."""
    driver = Driver(flow(say("a"), id="a"), flow(say("b"), id="b"), flow(wait("1d"), id="waits"))
    for id in "ab":
        driver.command("workflow.pause", workflow=id)
    for n, party in enumerate(("kim", "kim", "lee"), 1):
        driver.ping(n, subject=str(n), party=party, conversation=f"c{n}", source=f"api:{party}")
    return driver


@pytest.mark.parametrize(("command", "state"), [("held.release", "completed"), ("held.discard", "canceled/discarded")])
@pytest.mark.parametrize(
    ("only", "touched"),
    [
        ({}, "a1 b1 a2 b2 a3 b3"),
        ({"workflow": "b"}, "b1 b2 b3"),
        ({"party": "kim", "workflow": "a"}, "a1 a2"),
        ({"subject": 3}, "a3 b3"),
        ({"conversation": "c2"}, "a2 b2"),
        ({"event_source": "api:lee"}, "a3 b3"),
        ({"held_before": stamp(2)}, "a1 b1"),
        ({"reason": "breaker"}, ""),
    ],
    ids=str,
)
def test_it_touches_what_it_names_in_order(paused, command, state, only, touched):
    said = paused.command(command, **only)
    assert [entry["data"]["workflow"] + entry["subject"] for entry in said.of("execution.")] == touched.split()
    assert said.answer == "accepted" and set(said.states) <= {state}
    assert paused.ping(subject="new").by_workflow["a"] == "held/paused"


@pytest.mark.parametrize(
    ("only", "answer"),
    [
        ({"workflow": "c"}, "workflow_not_found"),
        ({"reason": "dedup"}, "bad_arguments"),
        ({"party": None}, "bad_arguments"),
        ({"party": ""}, "bad_arguments"),
        ({"parti": "kim"}, "bad_arguments"),
        ({"held_before": "yesterday"}, "bad_arguments"),
    ],
    ids=str,
)
def test_a_slip_discards_nothing(paused, only, answer):
    said = paused.command("held.discard", **only)
    assert (said.answer, said.entries) == (answer, [])


@pytest.mark.parametrize("policy", [{"hourly_caps": {"message": 1}}, {"breaker": {"limit": 1}}], ids=str)
def test_released_work_passes_the_guard_that_held_it_which_stays_shut(policy):
    driver = Driver(flow(say("Hi")), **policy)
    driver.pings("abc")
    assert driver.command("held.release", subject="c").records == ["c"]
    assert driver.ping(subject="d").entry["status"] == "held"


def test_released_work_meets_the_other_guards():
    driver = Driver(flow(say("Hi")), old_news="1d")
    driver.ping(time=0)
    driver.command("workflow.pause", workflow="w")
    assert driver.command("held.release", reason="old_news").state == "held/paused"
    assert driver.command("workflow.resume", workflow="w").state == "completed"


def test_it_passes_only_until_it_next_waits():
    driver = Driver(flow(say("Hi"), wait("1m"), say("More")))
    driver.command("workflow.pause", workflow="w")
    driver.ping()
    assert driver.command("held.release").texts == ["Hi"]
    assert driver.until(60).state == "held/paused"


def test_many_are_worked_off_in_slices():
    driver = Driver(flow(say("Hi")), hourly_caps=False)
    driver.command("workflow.pause", workflow="w")
    driver.pings(range(600), party=None)
    first = driver.command("held.release", workflow="w", finish=False)
    assert 0 < len(first.steps) < 600
    driver.reopen()
    assert len(first.steps + driver.until(1).steps) == 600
