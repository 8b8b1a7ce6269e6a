"""A workflow's `mode`, for each record."""

import pytest

from tests.support.engine import DAY, HOUR, Driver, ask, flow, say, spawn, wait, without_windows

STEPS = (say("hello {{ n }}"), wait("3h"), say("bye {{ n }}"))


@pytest.mark.parametrize("preset", ["classic", "adaptive"])
@pytest.mark.parametrize(
    ("mode", "texts", "others"),
    [
        ("parallel", "hello 0, hello 1, bye 0, bye 1, hello 9000, bye 9000", {}),
        ("single", "hello 0, bye 0, hello 9000, bye 9000", {"skipped/already_running": 1}),
        ("restart", "hello 0, hello 1, bye 1, hello 9000, bye 9000", {"canceled/restarted": 1}),
        ("once", "hello 0, bye 0", {"skipped/already_ran": 2}),
    ],
)
def test_each_mode(preset, mode, texts, others):
    acme = Driver(flow(*STEPS, mode=mode), preset=preset)
    for hour in (0, 1, 9000):
        acme.until(hour * HOUR)
        acme.ping(data={"n": hour})
        acme.reopen()
    acme.until(400 * DAY)
    assert (", ".join(acme.said.texts), acme.said.tally) == (texts, {"completed": texts.count("bye"), **others})
    assert acme.ping(subject="another").state == "waiting"


@pytest.mark.parametrize("mode", ["restart", "once"])
def test_a_start_that_a_guard_refuses_uses_nothing_up_and_ends_nothing(mode):
    acme = without_windows(flow(*STEPS, mode=mode, conditions={"n": 1}))
    for n in (0, 1, 0):
        acme.ping(data={"n": n})
    acme.until(DAY)
    assert acme.said.texts == ["hello 1", "bye 1"]


@pytest.mark.parametrize(("mode", "last"), [("single", "bye 0"), ("once", "bye 0"), ("restart", "bye 99")])
def test_held_starts_meet_the_mode_when_they_are_released(mode, last):
    acme = without_windows(flow(*STEPS, mode=mode))
    acme.command("workflow.pause", workflow="w")
    for n in range(100):
        acme.ping(data={"n": n})
    acme.command("workflow.resume", workflow="w")
    assert acme.until(DAY).texts == [last]


def test_a_restart_leaves_someone_to_take_the_answer():
    acme = Driver(flow(ask(), "notify", mode="restart"), preset="adaptive")
    acme.states(0, 30, conversation="c")
    assert acme.send("message.received", source="contact", conversation="c").step["type"] == "step.notify"


def test_it_covers_starts_by_commands_and_steps():
    acme = without_windows(flow(say("once"), mode="once"), flow(spawn("w"), id="parent", trigger="go"))
    acme.command("workflow.start", workflow="w", subjects=["r", "r", "s"])
    acme.send("go")
    assert acme.said.records == ["r", "s"]


def test_it_sees_what_was_under_way_before_it_was_set():
    acme = without_windows(flow(*STEPS))
    acme.ping()
    acme.publish(flow(*STEPS, mode="single"))
    assert acme.ping().state == "skipped/already_running"
