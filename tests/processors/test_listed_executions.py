"""A command that lists executions, or names one bulk start, touches nothing else, whatever has happened in between."""

import pytest

from tests.support.engine import Driver, Said, flow, say, wait, without_windows

DISCARDED = "canceled/discarded"


def entries(said):
    return [entry["id"] for entry in said.of("execution.")]


def subjects(said):
    return [entry["subject"] for entry in said.of("execution.")]


@pytest.fixture
def paused():
    driver = Driver(flow(say("Hi")), flow(say("Other"), id="other", trigger="pong"), hourly_caps=False)
    for id in ("w", "other"):
        driver.command("workflow.pause", workflow=id)
    return driver


@pytest.mark.parametrize(
    ("command", "more", "state"),
    [
        ("held.discard", {}, DISCARDED),
        ("held.release", {}, "completed"),
        ("execution.cancel", {}, "canceled/manual"),
        ("workflow.resume", {"workflow": "w"}, "completed"),
        ("workflow.resume", {"workflow": "w", "held": "discard"}, DISCARDED),
    ],
)
def test_work_of_the_same_millisecond_is_left_alone(paused, command, more, state):
    seen = paused.pings("abc", at=1)
    paused.pings("xyz", at=1)
    said = paused.command(command, executions=entries(seen), **more)
    assert (said.answer, subjects(said), set(said.states)) == ("accepted", list("abc"), {state})


def test_an_entry_stands_for_its_execution_only_until_that_moves_on():
    driver = Driver(flow(say("Hi"), wait("1m"), say("More")))
    driver.command("workflow.pause", workflow="w")
    seen = driver.ping()
    driver.command("held.release")
    assert driver.until(60).state == "held/paused"
    for command in ("held.discard", "held.release", "execution.cancel", "execution.restart"):
        said = driver.command(command, executions=entries(seen))
        assert (said.answer, said.entries) == ("state_changed", [])
    assert driver.command("execution.cancel", executions=[seen.entry["execution"]]).state == "canceled/manual"


def test_a_list_covers_only_what_the_command_otherwise_would(paused):
    paused.publish(flow(wait("1d"), id="waits"))
    everything = entries(Said(paused.ping(subject="a") + paused.send("pong", subject="b")))
    assert paused.command("execution.restart", executions=everything).entries == []
    assert paused.command("held.discard", executions=everything, party="kim").entries == []
    assert paused.command("workflow.resume", workflow="w", executions=everything).by_workflow == {"w": "completed"}
    assert paused.command("held.discard", executions=everything).by_workflow == {"other": DISCARDED}


def test_only_the_listed_are_restarted():
    driver = Driver(flow(say("1"), say("2")), max_steps=1)
    seen, _ = driver.ping(subject="a"), driver.ping(subject="b")
    assert driver.command("execution.restart", executions=entries(seen)).records == ["a"]


def test_a_discard_does_not_overtake_an_earlier_release(paused):
    seen = entries(paused.pings(range(600)))
    first = paused.command("workflow.resume", workflow="w", finish=False)
    assert len(first.steps) < 600
    second = paused.command("held.discard", executions=seen)
    assert len(first.steps + second.steps) == 600
    assert "unless an earlier release takes it first" in second.data("command.")[0]["detail"]


def test_a_long_list_is_worked_off_in_slices_through_a_restart(paused):
    seen = entries(paused.pings(range(600)))
    first = paused.command("held.discard", executions=seen + seen[:5], finish=False)
    assert 0 < len(first.entries) < 600
    paused.reopen()
    assert subjects(Said(first + paused.until(1))) == [str(n) for n in range(600)]


def test_work_that_is_not_excused_meets_the_guard_that_held_it():
    driver = Driver(flow(say("Hi")), hourly_caps={"message": 2})
    driver.pings("abcdef")
    assert driver.command("workflow.resume", workflow="w", executions=[]).entries == []
    assert driver.command("held.release", excuse=False).records == ["c", "d"]


def test_a_command_for_a_state_that_has_passed_is_refused():
    driver = Driver(flow(say("Hi")), breaker={"limit": 1})
    driver.pings("ab")
    assert driver.command("breaker.reset", to="closed", expected_state="half_open").answer == "state_changed"
    driver.command("workflow.pause", workflow="w")
    driver.command("workspace.pause")
    for command, arguments in (
        ("breaker.reset", {"expected_state": "open"}),
        ("workflow.resume", {"workflow": "w", "expected_state": "paused"}),
        ("workspace.resume", {"expected_state": "paused"}),
    ):
        answers = [driver.command(command, executions=[], **arguments).answer for _ in range(2)]
        assert answers == ["accepted", "state_changed"]


def test_the_answer_to_a_bulk_start_names_its_first_execution():
    said = Driver(flow(wait("1d"))).command("workflow.start", workflow="w", subjects=["a", "b"])
    first = said.entries[0]["execution"]
    assert said.data("command.")[0]["bulk"] == {"workflow": "w", "records": 2, "first_execution": first}


def test_one_bulk_start_is_canceled_with_the_records_that_it_has_not_reached():
    driver = without_windows(flow(wait("1d"), say("Hi")), breaker=False)
    driver.ping(id="b1", subject="live")
    records = [f"r{n}" for n in range(900)]
    for id in ("b1", "b2"):
        begun = driver.command("workflow.start", id=id, workflow="w", subjects=records, finish=False)
        assert len(begun.entries) < 900
    driver.command("execution.cancel", workflow="w", event="b1", event_source="user:ann")
    assert driver.said.tally == {"canceled/manual": 900, "waiting": 901}
    canceled = {(each["event"], each["initiated_by"]) for each in driver.said.data("execution.canceled")}
    assert canceled == {("b1", "user:ann")}


@pytest.mark.parametrize(
    ("command", "arguments"),
    [
        ("held.discard", {"executions": None}),
        ("held.discard", {"executions": "all"}),
        ("held.discard", {"executions": ["x"] * 10_001}),
        ("held.discard", {"excuse": False}),
        ("execution.cancel", {"executions": None, "workflow": "w"}),
        ("execution.cancel", {"executions": ["x"], "workflow": "w"}),
        ("execution.cancel", {"workflow": "w", "event": "e1"}),
        ("execution.cancel", {"workflow": "w", "event": None, "event_source": None}),
        ("workflow.resume", {"workflow": "w", "held": "latest", "executions": []}),
        ("workflow.resume", {"workflow": "w", "executions": None}),
    ],
    ids=lambda given: str(given)[:50],
)
def test_a_slip_touches_nothing(paused, command, arguments):
    paused.ping()
    said = paused.command(command, **arguments)
    assert (said.answer, said.entries) == ("bad_arguments", [])


@pytest.mark.parametrize("names", [[], ["-e1"], ["\u0000-e"], ["é-e1-e2"]], ids=ascii)
def test_a_list_that_names_nothing_discards_nothing(paused, names):
    paused.ping()
    assert paused.command("held.discard", executions=names).answer == "state_changed"
