"""Debounce, throttle, cooldown, dedup and burst."""

import pytest

from tests.support.engine import DAY, HOUR, MS, Driver, flow, say, spawn, stamp, without_windows
from tests.support.rules import WINDOWS_OFF, on

RAN = "completed"


def throttled(event="ping", length="5m"):
    return {"event": event, "throttle": length}


ONE_IN_A_WINDOW = pytest.mark.parametrize(
    ("workflow", "length", "refused"),
    [
        (flow("notify", trigger=throttled(), guards=WINDOWS_OFF), 300, "canceled/throttle"),
        (flow("notify"), 600, "skipped/cooldown"),
        (flow("notify", guards={"cooldown": "off"}), 60, "skipped/dedup"),
        (flow("notify", guards=WINDOWS_OFF | {"burst": {"limit": 1}}), 20, "skipped/burst"),
    ],
    ids=["throttle", "cooldown", "dedup", "burst"],
)


@ONE_IN_A_WINDOW
@pytest.mark.parametrize("side", [1, -1], ids=["after", "before"])
def test_a_window_ends_exactly_its_length_away_and_a_refusal_does_not_extend_it(workflow, length, refused, side):
    times = [HOUR + side * distance for distance in (0, 0, length - MS, length)]
    assert Driver(workflow).states(*times, conversation="c") == [RAN, refused, refused, RAN]


@ONE_IN_A_WINDOW
def test_a_late_event_meets_an_earlier_window_than_the_last(workflow, length, refused):
    times = [0, 3 * length, length - MS, 1.5 * length, 3 * length + 1]
    assert Driver(workflow).states(*times, conversation="c") == [RAN, RAN, refused, RAN, refused]


@ONE_IN_A_WINDOW
def test_a_held_start_opens_the_window(workflow, length, refused):
    acme = Driver(workflow)
    acme.command("workflow.pause", workflow="w")
    assert acme.states(0, 1, conversation="c") == ["held/paused", refused]
    assert acme.command("workflow.resume", workflow="w").state == RAN


@ONE_IN_A_WINDOW
def test_a_start_that_is_refused_for_its_cause_opens_none(workflow, length, refused):
    acme = Driver(workflow)
    assert acme.ping(conversation="c", source="automation:w").state == "skipped/self_trigger"
    assert acme.ping(conversation="c").state == RAN


@ONE_IN_A_WINDOW
def test_another_record_and_conversation_has_its_own(workflow, length, refused):
    acme = Driver(workflow)
    assert [acme.ping(subject=each, conversation=each).state for each in "aba"] == [RAN, RAN, refused]


def test_a_start_that_a_later_window_refuses_opens_no_earlier_one():
    acme = Driver(flow("notify", triggers=[on("plain"), throttled()]))
    acme.send("plain", 0)
    assert acme.states(30, 60, conversation="c") == ["skipped/dedup", RAN]


def test_a_throttle_is_shared_by_the_triggers_that_have_one_and_the_opener_sets_its_length():
    acme = without_windows(flow("notify", triggers=[throttled("short", 10), throttled("long", 100), on("free")]))
    sent = [("free", 0), ("short", 1), ("long", 10), ("free", 10), ("long", 11), ("short", 110), ("short", 111)]
    ran = [at for type, at in sent if acme.send(type, at).state == RAN]
    assert ran == [0, 1, 10, 11, 111]
    assert acme.said.tally == {RAN: 5, "canceled/throttle": 2}


@pytest.mark.parametrize(
    ("at", "made", "state"),
    [
        (HOUR, 300 - MS, "canceled/throttle"),
        (HOUR, -300 + MS, "canceled/throttle"),
        (HOUR, 300, RAN),
        (DAY + 300 - MS, 0, "canceled/throttle"),
        (DAY + 300, 0, RAN),
        (1, DAY, "canceled/throttle"),
    ],
)
def test_a_throttle_also_goes_by_the_events_own_time_for_a_day_more(at, made, state):
    acme = without_windows(flow("notify", trigger=throttled()))
    acme.ping(0, time=stamp(0))
    acme.until(at)
    assert acme.ping(at, time=stamp(made)).state == state


def test_an_activity_is_never_throttled_and_opens_a_window_only_if_none_is_open():
    acme = without_windows(flow("notify", triggers=[throttled("activity.call"), throttled()]))
    assert acme.states(0, 200, type="activity.call") == [RAN, RAN]
    assert acme.states(299, 300) == ["canceled/throttle", RAN]


def test_a_cooldown_covers_the_conversation_on_any_record():
    acme = Driver(flow("notify"))
    acme.ping(conversation="c")
    assert acme.ping(subject="a", conversation="c").state == "skipped/cooldown"
    assert acme.ping(subject="b").state == RAN
    assert acme.ping(60, conversation="other").state == RAN


@pytest.mark.parametrize("type", ["field.changed", "tag.added", "tag.removed", "video.watched"])
def test_some_types_neither_open_nor_meet_a_cooldown(type):
    acme = Driver(flow("notify", triggers=[on(type), on("ping")]))
    states = [acme.send(each, 60 * n, conversation="c").state for n, each in enumerate([type, "ping", type, "ping"])]
    assert states == [RAN, RAN, RAN, "skipped/cooldown"]


def test_a_burst_is_three_in_any_twenty_seconds():
    states = Driver(flow("notify"), dedup="off").states(0, 15, 19, 20 - MS, 20, 21, 35)
    assert states == [RAN, RAN, RAN, "skipped/burst", RAN, "skipped/burst", RAN]


def test_a_late_start_is_refused_only_if_one_window_would_hold_too_many():
    states = Driver(flow("notify"), dedup="off").states(0, 1, 30, 31, 15, 16, 17)
    assert states == [RAN] * 5 + ["skipped/burst"] * 2


def test_a_large_burst_limit_holds_too():
    acme = Driver(flow(), dedup="off", burst={"limit": 300, "window": 60})
    assert acme.states(*[0] * 300, 60 - MS, 61) == [RAN] * 300 + ["skipped/burst", RAN]


def test_each_trigger_has_its_own_burst_and_commands_and_steps_share_one():
    target = flow("notify", triggers=[on("a"), on("b")], guards={"dedup": "off", "burst": {"limit": 1}})
    acme = Driver(target, flow(spawn("w"), id="parent"))
    assert [acme.send(type).state for type in "aba"] == [RAN, RAN, "skipped/burst"]
    assert acme.command("workflow.start", workflow="w", subject="r").state == RAN
    assert acme.ping().by_workflow["w"] == "skipped/burst"


@pytest.mark.parametrize(
    "start",
    [
        lambda acme: acme.command("workflow.start", workflow="w", subject="r", conversation="c"),
        lambda acme: acme.send("spawn", conversation="c"),
    ],
    ids=["command", "step"],
)
def test_a_start_by_a_command_or_a_step_neither_opens_nor_meets_the_other_windows(start):
    target = flow("notify", trigger=throttled(), conditions={"ok": True}, guards={"debounce": 1})
    acme = Driver(target, flow(spawn("w"), id="parent", trigger="spawn", guards=WINDOWS_OFF))
    assert start(acme).by_workflow["w"] == RAN
    acme.ping(conversation="c", data={"ok": True})
    assert acme.until(1).state == RAN
    assert start(acme).by_workflow["w"] == RAN


def test_a_debounce_goes_on_with_the_last_event_after_a_quiet_period():
    acme = Driver(flow(say("{{ n }}!")), debounce=30)
    assert acme.ping(0, data={"n": 1}).state == "waiting"
    assert acme.ping(30 - MS, data={"n": 2}).states == ["skipped/debounce", "waiting"]
    assert acme.ping(40, subject="other", data={"n": 3}).state == "waiting"
    said = acme.until(HOUR)
    assert (said.texts, said.times) == (["2!", "3!"], [59.999, 70])


def test_an_event_exactly_one_period_later_replaces_nothing():
    acme = without_windows(flow("notify"), debounce=30)
    acme.ping(0)
    assert acme.ping(30).states == [RAN, "waiting"]


def test_a_record_that_never_settles_goes_on_every_ten_periods():
    acme = Driver(flow("notify"), debounce=30)
    acme.states(*range(0, 700, 20))
    assert acme.said.times == [300, 600]


def test_a_start_that_is_refused_for_its_cause_replaces_nothing():
    acme = Driver(flow("notify"), debounce=30)
    acme.ping(0)
    assert acme.ping(20, source="automation:w").state == "skipped/self_trigger"
    assert acme.until(HOUR).times == [30]


@pytest.mark.parametrize(("second", "state"), [(60 - MS, "skipped/dedup"), (60, RAN)])
def test_a_debounced_start_meets_the_other_windows_at_the_moment_when_it_goes_on(second, state):
    acme = Driver(flow("notify"), debounce=30)
    acme.ping(0)
    assert acme.ping(second).states == [RAN, "waiting"]
    assert acme.until(HOUR).state == state


def test_a_debounced_start_keeps_its_triggers_throttle_over_a_restart():
    acme = without_windows(flow("notify", trigger=throttled()), debounce=30)
    acme.states(0, 100)
    acme.reopen()
    assert acme.until(HOUR).state == "canceled/throttle"


def test_a_throttle_remembers_a_whole_day_of_windows():
    acme = Driver(flow(triggers=[throttled()]))
    assert set(acme.states(*range(0, DAY, 300))) == {RAN}
    assert acme.ping(DAY + 1, time=stamp(60)).state == "canceled/throttle"
