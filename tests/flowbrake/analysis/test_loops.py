import pytest

from flowbrake.analysis import find_warnings
from tests.support.rules import ALL_OFF, BY_CAUSE_OFF, on, on_tag, rule, tag, warnings, workspace, write

PING, PONG = rule("ping", on_tag("a"), tag("b", id="serve")), rule("pong", on_tag("b"), tag("a", id="return"))


def test_a_loop_is_its_chain_of_workflows_and_steps():
    (found,) = warnings("loop", PING, PONG, rule("bystander", on_tag("a"), "notify"))
    assert found.workflows == ("ping", "pong")
    assert found.detail.startswith("ping (step serve, tag.added) -> pong (step return, tag.added) -> ping.")


def test_a_few_loops_that_touch_are_each_listed():
    hub = rule("hub", on_tag("hub"), tag("a"), tag("b"))
    found = warnings("loop", hub, rule("a", on_tag("a"), tag("hub")), rule("b", on_tag("b"), tag("hub")))
    assert [each.workflows for each in found] == [("hub", "a"), ("hub", "b")]


def test_with_every_guard_off_none_ends_it():
    (found,) = warnings("loop", PING, PONG, policy=ALL_OFF)
    assert "No guard ends it" in found.detail


def test_windows_and_caps_are_named_with_the_pace_that_they_need():
    (found,) = warnings("loop", PING, PONG, policy=BY_CAUSE_OFF)
    assert "No guard is sure to end it" in found.detail
    assert "`dedup` if a lap takes under 1m" in found.detail
    assert "`rate_cap` if 1,000 laps take under 1h" in found.detail


def test_a_window_that_the_loop_outwaits_is_not_named():
    slow = rule("pong", on_tag("b"), {"do": "wait", "for": "5m"}, tag("a"))
    (found,) = warnings("loop", PING, slow, policy=BY_CAUSE_OFF)
    assert "dedup" not in found.detail
    assert "rate_cap" not in found.detail


def test_a_budget_that_is_forgotten_between_starts_ends_nothing():
    daily = rule("daily", on_tag("a"), {"do": "wait", "for": "2d"}, tag("a"))
    (found,) = warnings("loop", daily, policy={**ALL_OFF, "cascade_budget": 500})
    assert "No guard ends it" in found.detail


def test_a_loop_that_needs_a_host_that_drops_the_tag_says_so():
    deaf = rule("deaf", {"event": "email.sent", "where": {"event.source": {"ne": "automation:deaf"}}}, "send_email")
    (found,) = warnings("loop", deaf)
    assert "No guard is sure" in found.detail
    assert "`ping_pong`" in found.detail
    assert "drops the tag from email.sent" in found.detail


def tangle(size, **more):
    return [rule(f"r{n}", on("field.changed"), write(f"f{n}", "{{ event.id }}"), **more) for n in range(size)]


def test_a_thousand_that_feed_each_other_are_one_tangle():
    (found,) = find_warnings(workspace(*tangle(1000)))
    assert (found.kind, len(found.workflows)) == ("loop", 1000)
    assert "Each meets a guard" in found.detail
    assert len(found.detail) < 1000


@pytest.mark.parametrize(
    ("step", "guards"),
    [
        (write("x", "{{ event.id }}"), BY_CAUSE_OFF),
        (write("x", 1, subject="deal:{{ event.id }}"), {**BY_CAUSE_OFF, "cycle": True, "self_trigger": True}),
    ],
)
def test_one_endless_loop_is_found_within_a_guarded_tangle(step, guards):
    reckless = [rule(name, on("field.changed"), step, guards=guards) for name in ("y", "z")]
    (found,) = warnings("loop", *tangle(20), *reckless)
    assert "No guard is sure" in found.detail
    assert "y (step" in found.detail
