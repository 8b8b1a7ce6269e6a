"""The workspace's breaker, and the pacing of low-priority and released starts."""

import pytest

from tests.support.engine import DAY, HOUR, MS, Driver, flow, spawn, wait
from tests.support.rules import hand_off

RAN, HELD, PACED = "completed", "held/breaker", "held/paced"
WINDOW = 300


def workspace(*workflows, **breaker):
    return Driver(*workflows or [flow("log_activity")], breaker=breaker, hourly_caps="off")


def tripped(limit, held=1, **breaker):
    acme = workspace(limit=limit, **breaker)
    acme.pings(f"ran{n}" for n in range(limit))
    acme.pings(f"held{n}" for n in range(held))
    return acme


def test_the_default_limit_is_5000_and_half_as_many_are_paced():
    acme = Driver(*(flow(id=f"w{n}") for n in range(100)))
    assert acme.pings(range(26), lane="low").tally == {RAN: 2500, PACED: 100}
    assert acme.pings(range(100, 151)).tally == {RAN: 5000, HELD: 100}


def test_the_start_that_would_pass_the_limit_is_held_and_opens_it():
    acme = workspace(limit=2)
    assert acme.pings("ab").breaker == []
    said = acme.ping(WINDOW - MS)
    assert (said.state, said.breaker, said.notices) == (HELD, ["open"], ["breaker_open"])


def test_the_window_rolls():
    acme = workspace(limit=2)
    acme.ping(0, subject="a")
    acme.ping(200, subject="b")
    assert acme.pings("cd", WINDOW + 5).states == [RAN, HELD]


def test_while_it_is_open_everything_is_held_for_as_long_as_it_takes():
    acme = workspace(flow(wait("1h")), limit=1)
    acme.pings("ab")
    assert acme.until(DAY).state == HELD
    assert acme.ping(subject="c", lane="low").state == HELD
    assert acme.command("workflow.start", workflow="w", subject="d").state == HELD
    assert acme.said.notices == ["breaker_open"]


def test_another_workspace_has_its_own_breaker():
    acme = tripped(1)
    acme.install("other", flow(), breaker={"limit": 1})
    assert acme.ping(workspace="other").state == RAN


def test_the_notification_ranks_the_workflows_that_ran_most():
    acme = workspace(flow(id="a", trigger="rare"), flow(id="b"), flow(id="idle", trigger=None), limit=4)
    acme.send("rare")
    [notice] = acme.pings("abcd").data("notification.")
    assert notice["severity"] == "urgent"
    assert notice["top_workflows"] == [{"workflow": "b", "executions": 3}, {"workflow": "a", "executions": 1}]


def test_only_beginning_counts_and_not_a_refusal_a_wake_or_a_hand_off():
    acme = workspace(flow(wait(1), hand_off("inner"), wait(20)), flow(id="inner", trigger=None), limit=2)
    acme.pings("aaab")
    acme.until(100)
    assert acme.said.tally == {RAN: 2, "skipped/dedup": 2}
    assert acme.ping().state == HELD


def test_a_start_by_a_step_counts():
    acme = workspace(flow(spawn("child")), flow(id="child", trigger=None), limit=1)
    assert acme.ping().by_workflow == {"w": RAN, "child": HELD}


@pytest.mark.parametrize(("limit", "trial", "paced"), [(60, 6, 3), (39, 3, 2), (5, 2, 2)])
def test_after_a_reset_both_counts_are_clear_and_both_limits_are_a_tenth_but_at_least_two(limit, trial, paced):
    acme = workspace(limit=limit)
    acme.pings("xy", lane="low")
    acme.pings(range(limit + 10))
    said = acme.command("breaker.reset")
    assert (said.breaker, said.tally) == (["half_open"], {RAN: paced, PACED: 10 - paced})
    said = acme.pings(f"live{n}" for n in range(trial + 1))
    assert (said.states, said.breaker, said.notices) == ([RAN] * trial + [HELD], ["open"], ["breaker_open"])


def test_one_window_after_the_reset_it_closes_and_has_its_whole_limit():
    acme = tripped(30, held=20)
    acme.command("breaker.reset", 1000)
    assert acme.until(1000 + WINDOW - MS).breaker == []
    said = acme.until(1000 + WINDOW)
    assert (said.breaker, said.notices, len(said.steps)) == (["closed"], ["breaker_closed"], 15)
    assert acme.pings(range(31)).tally == {RAN: 30, HELD: 1}


def test_a_breaker_that_opens_again_does_not_close_when_its_trial_would_have_ended():
    acme = tripped(2)
    acme.command("breaker.reset")
    acme.pings("abc", 10)
    assert acme.until(DAY) == []


def test_a_reset_to_closed_skips_the_trial():
    said = tripped(10, held=6).command("breaker.reset", to="closed")
    assert (said.breaker, said.tally) == (["closed"], {RAN: 5, PACED: 1})


def test_a_backlog_drains_in_order_and_never_trips_the_breaker():
    acme = tripped(10, held=40)
    acme.command("breaker.reset")
    acme.until(2 * HOUR)
    assert acme.said.records[10:] == [f"held{n}" for n in range(40)]
    assert acme.said.breaker == ["open", "half_open", "closed"]


def test_a_released_execution_that_has_begun_is_neither_counted_nor_paced():
    acme = workspace(flow(wait(60), "notify"), limit=5, paced=1)
    acme.pings("abcdef")
    acme.until(60)
    assert acme.command("breaker.reset").records == list("abcde")
    assert acme.pings("gh").states == ["waiting"] * 2


def test_paced_starts_go_on_by_themselves_as_room_appears():
    acme = workspace(limit=4)
    acme.ping(0, subject="a", lane="low")
    assert acme.pings("bcde", 100, lane="low").states == [RAN, PACED, PACED, PACED]
    said = acme.until(HOUR)
    assert said.records == list("cde")
    assert all(due <= at <= due + 10 for at, due in zip(said.times, [300, 400, 600], strict=True))
    assert said.states == [RAN] * 3


def test_live_work_neither_queues_behind_paced_work_nor_starves_it():
    acme = workspace(limit=4, paced=1)
    acme.pings("abc", lane="low")
    for window in range(3):
        assert acme.pings([f"live{n}" for n in range(4)], 1 + window * 310).states[-4:] == [RAN] * 4
    assert acme.said.tally == {RAN: 15}


def test_a_new_low_start_goes_behind_those_that_wait():
    acme = workspace(limit=4, paced=1)
    acme.pings("ab", lane="low")
    acme.ping(WINDOW, subject="c", lane="low")
    acme.until(HOUR)
    assert acme.said.records == list("abc")


def test_what_a_resume_releases_is_paced():
    acme = workspace(limit=4)
    acme.command("workflow.pause", workflow="w")
    assert acme.pings(range(9)).tally == {"held/paused": 9}
    assert acme.command("workflow.resume", workflow="w").tally == {RAN: 2, PACED: 7}


def test_paced_work_keeps_its_reason_and_stands_still_while_the_breaker_is_open():
    acme = workspace(limit=2)
    acme.pings("xy", lane="low")
    acme.pings("abc")
    assert acme.until(HOUR) == []
    assert acme.command("breaker.reset").records == ["y", "c"]


def test_paced_work_keeps_its_reason_in_a_paused_workflow_until_its_turn():
    acme = workspace(limit=2)
    acme.pings("xy", lane="low")
    assert acme.command("workflow.pause", workflow="w").states == []
    assert acme.until(HOUR).state == "held/paused"


def test_a_paused_workflow_comes_before_the_breaker():
    acme = tripped(1)
    acme.command("workflow.pause", workflow="w")
    assert acme.ping().state == "held/paused"
    assert acme.command("workflow.resume", workflow="w").state == HELD


def test_a_reset_on_a_closed_breaker_only_deals_with_what_is_held():
    acme = workspace(limit=2)
    acme.pings("xyz", lane="low")
    said = acme.command("breaker.reset", held="discard")
    assert (said.answer, said.breaker, said.states) == ("accepted", [], ["canceled/discarded"] * 2)


def test_switching_it_off_closes_it_and_releases_everything():
    said = tripped(2, held=9).command("policy.set", policy={"breaker": "off"})
    assert (said.breaker, said.tally) == (["closed"], {RAN: 9})


def test_a_higher_pace_applies_to_what_already_waits():
    acme = workspace(limit=2)
    acme.pings("abcd", lane="low")
    assert acme.command("policy.set", policy={"breaker": {"limit": 2, "paced": 3}}).records == ["b", "c"]
