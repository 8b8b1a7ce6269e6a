"""The order of held work, its two bounds, and what a command can do with it."""

import pytest

from tests.support.engine import DAY, HOUR, MS, Driver, flow, say, wait, without_windows

DISCARDED = "canceled/discarded"


def paused(*workflows, **policy):
    acme = without_windows(*workflows or [flow(say("{{ n }}"))], **policy)
    acme.command("workflow.pause", workflow="w")
    return acme


@pytest.mark.parametrize(
    ("held", "sent"),
    [({}, [0, 1, 2, 3]), ({"held": "release"}, [0, 1, 2, 3]), ({"held": "discard"}, []), ({"held": "latest"}, [1, 3])],
)
@pytest.mark.parametrize("holder", ["pause", "breaker"])
def test_what_is_held_is_released_discarded_or_thinned_to_the_latest(holder, held, sent):
    acme = without_windows(flow(say("{{ n }}")), breaker={"limit": 1, "paced": 9})
    acme.command("workflow.pause", workflow="w") if holder == "pause" else acme.ping()
    for n, record in enumerate("abaa"):
        acme.ping(subject=record, data={"n": n})
    if holder == "pause":
        said = acme.command("workflow.resume", workflow="w", **held)
    else:
        said = acme.command("breaker.reset", to="closed", **held)
    assert (said.texts, said.tally[DISCARDED]) == (sent, 4 - len(sent))


def test_the_latest_is_kept_for_each_workflow_on_a_record():
    acme = without_windows(flow(id="a"), flow(id="b"), breaker={"limit": 2})
    acme.pings("rrr")
    assert acme.command("breaker.reset", held="latest").tally == {"completed": 2, DISCARDED: 2}


def test_the_latest_is_chosen_among_what_is_paced_and_what_the_breaker_holds():
    acme = without_windows(flow(say("{{ n }}")), breaker={"limit": 1})
    for n, lane in enumerate(["low", "low", "regular", "regular"]):
        acme.ping(lane=lane, data={"n": n})
    said = acme.command("breaker.reset", held="latest")
    assert (said.texts, said.tally[DISCARDED]) == ([3], 1)


def test_each_command_leaves_alone_what_the_other_covers():
    acme = Driver(flow(), flow(id="other", trigger="other"), breaker={"limit": 1})
    acme.pings("ab")
    acme.command("workflow.pause", workflow="other")
    acme.send("other")
    assert acme.command("workflow.resume", workflow="w", held="discard").states == []
    assert acme.command("breaker.reset", held="discard").by_workflow == {"w": DISCARDED}


def test_work_keeps_the_place_at_which_it_was_first_held_when_its_reason_changes():
    acme = Driver(flow("notify"), breaker={"limit": 1, "paced": 9})
    acme.pings("ab")
    acme.command("workflow.pause", workflow="w")
    acme.pings("c")
    assert acme.command("breaker.reset", to="closed").state == "held/paused"
    assert acme.command("workflow.resume", workflow="w").records == ["b", "c"]


def test_released_work_meets_no_cause_or_window_again():
    acme = paused()
    acme.pings("rrrrr")
    acme.command("policy.set", policy={})
    acme.publish(flow("notify", conditions={"never": True}))
    assert acme.command("workflow.resume", workflow="w").tally == {"completed": 5}


def test_held_work_expires_after_seven_days_for_good():
    acme = paused()
    acme.ping(10)
    assert acme.until(10 + 7 * DAY - MS) == []
    assert acme.until(10 + 7 * DAY).state == "canceled/expired"
    assert acme.command("workflow.resume", workflow="w").states == []


def test_a_new_reason_does_not_put_off_expiry():
    acme = Driver(flow(guards={"hold_for": "1h"}), breaker={"limit": 1})
    acme.pings("ab")
    acme.command("workflow.pause", workflow="w")
    assert acme.command("breaker.reset", HOUR - 1).state == "held/paused"
    assert acme.until(HOUR).state == "canceled/expired"


def test_running_puts_off_expiry():
    acme = Driver(flow(*["send_email"] * 3), hourly_caps={"email": 1}, hold_for=100)
    acme.ping()
    assert acme.command("workflow.resume", 90, workflow="w").state == "held/rate_cap"
    assert acme.until(190 - MS) == []
    assert acme.until(190).state == "canceled/expired"


def test_an_execution_that_a_failure_paused_expires_but_one_that_waits_does_not():
    acme = Driver(flow("notify", "notify", id="a"), flow(wait("30d"), id="b"), max_steps=1)
    acme.ping()
    assert acme.until(29 * DAY).by_workflow == {"a": "canceled/expired"}


def test_paced_work_expires_too():
    acme = Driver(flow(), breaker={"paced": 1}, hold_for=400)
    acme.pings("abc", lane="low")
    assert acme.until(HOUR).states == ["completed", "canceled/expired"]


@pytest.mark.parametrize("hold_for", ["2h", "off"])
def test_a_longer_hold_for_also_saves_what_is_already_held(hold_for):
    acme = paused(hold_for="1h")
    acme.ping()
    acme.command("policy.set", policy={"hold_for": hold_for})
    assert acme.command("workflow.resume", 2 * HOUR - 1, workflow="w").state == "completed"


@pytest.mark.parametrize("before", ["7d", "off"])
@pytest.mark.parametrize("where", ["policy", "guards"])
def test_a_shorter_hold_for_also_ends_what_is_already_held(before, where):
    acme = paused(hold_for=before)
    acme.pings("a", 0)
    acme.pings("b", HOUR)
    if where == "policy":
        changed = acme.command("policy.set", 1.5 * HOUR, policy={"hold_for": "1h"})
    else:
        changed = acme.publish(flow(say("{{ n }}"), guards={"hold_for": "1h"}), at=1.5 * HOUR)
    assert changed.states == ["canceled/expired"]
    assert acme.until(2 * HOUR - MS) == []
    assert acme.until(2 * HOUR).state == "canceled/expired"


def test_one_more_than_max_held_is_canceled_until_there_is_room():
    acme = paused(max_held=2)
    assert acme.pings("abc").states == ["held/paused", "held/paused", "canceled/overflow"]
    acme.send("record.archived", subject="a")
    assert acme.pings("de").states == ["held/paused", "canceled/overflow"]


def test_a_full_workspace_loses_nothing_when_held_work_changes_its_reason():
    acme = paused(max_held=3, breaker={"paced": 1})
    acme.pings("abc")
    acme.command("workflow.resume", workflow="w")
    acme.until(HOUR)
    assert acme.said.tally == {"completed": 3}


def test_a_step_that_overflows_at_a_cap_still_pauses_the_workflow():
    said = Driver(flow("send_email"), hourly_caps={"email": 0}, max_held=0).ping()
    assert (said.state, sorted(said.notices)) == ("canceled/overflow", ["overflow", "rate_cap"])


def test_overflow_is_notified_once_an_hour_for_the_whole_workspace():
    acme = paused(flow(), flow(id="other"), max_held=0)
    acme.command("workflow.pause", workflow="other")
    assert [len(acme.ping(at).notices) for at in (0, HOUR - MS, HOUR)] == [1, 0, 1]
