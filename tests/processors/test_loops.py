"""Loops on purpose, and the step budget behind them."""

import pytest

from tests.support.engine import DAY, HOUR, MS, Driver, ask, branch, flow, go, goal, jump, refusal, say, stamp, wait
from tests.support.rules import hand_off

TOP, END = say("lap", id="top"), say("end")
LOST = "failed/jump_target_not_found"
TOO_FAST, OVER_BUDGET = "paused_by_failure/go_to_limit", "paused_by_failure/step_budget"


def run(*steps, others=(), until=30 * DAY, **policy):
    acme = Driver(flow(*steps), *others, **{"hold_for": "off"} | policy)
    acme.ping(conversation="c", data={"past": stamp(-1)})
    acme.until(until)
    return acme


def restart(acme):
    return acme.command("execution.restart", workflow="w")


@pytest.mark.parametrize(("cap", "jumps"), [(None, 10), (50, 10), (3, 3), (0, 0)])
def test_a_jump_falls_through_at_its_cap(cap, jumps):
    said = run(TOP, jump("top", max_jumps=cap), END).said
    assert said.texts == ["lap"] * (jumps + 1) + ["end"]
    assert said.logged[-2] == {"id": "jump_to-1", "do": "jump_to", "status": "ok", "reason": "jump_limit"}


def test_each_jump_has_its_own_count_which_an_outer_loop_does_not_clear():
    said = run(TOP, say("inner", id="inner"), jump("inner", max_jumps=2), jump("top", max_jumps=1)).said
    assert said.texts == ["lap", "inner", "inner", "inner", "lap", "inner"]
    assert said.reasons == ["jump_limit"] * 3


def test_a_jump_goes_forward_and_into_a_branch():
    said = run(jump("top"), say("skipped"), branch({"never": True}, [TOP], [say("else")]), END).said
    assert said.texts == ["lap", "end"]


@pytest.mark.parametrize(
    ("pause", "laps"),
    [
        (wait(5), 4),
        (wait(5 + MS), 3),
        (wait(15), 2),
        (wait(15 + MS), 1),
        (goal("never", timeout=1), 1),
        (ask(timeout=1), 1),
        ({"do": "wait", "until": "{{ past }}"}, 1),
        ({"do": "wait", "until": "09:00:01"}, 1),
    ],
    ids=str,
)
def test_waits_are_inline_up_to_fifteen_seconds_and_any_other_puts_the_target_out_of_reach(pause, laps):
    said = run(TOP, pause, jump("top"), END).said
    assert (said.texts.count("lap"), said.states[-1]) == (laps, LOST)


def test_an_inline_wait_is_a_timer_too():
    acme = run(TOP, wait(1), jump("top", max_jumps=2), END, until=0)
    assert acme.said.state == "waiting"
    acme.reopen()
    assert acme.until(HOUR).times == [1, 2, 3]


def test_the_wait_that_suspended_is_out_of_reach_and_the_step_after_it_is_not():
    assert run(wait(60, id="top"), jump("top")).said.states[-1] == LOST
    assert run(wait(60), TOP, jump("top", max_jumps=1)).said.texts == ["lap"] * 2


def test_at_its_cap_a_jump_does_not_look_for_its_target():
    assert run(TOP, wait(60), jump("top", max_jumps=0), END).said.texts == ["lap", "end"]


def test_a_suspension_clears_the_total_of_inline_waits():
    said = run(wait(15), wait(1), TOP, wait(7), jump("top", max_jumps=1), END).said
    assert said.texts == ["lap", "lap", "end"]


def test_a_suspension_clears_the_jump_counts_and_go_to_brings_the_steps_back_within_reach():
    said = run(TOP, jump("top", max_jumps=2), wait("1h"), go("top", max_laps=1), END).said
    assert said.texts == ["lap"] * 6 + ["end"]
    assert said.reasons == ["jump_limit", "jump_limit", "lap_limit"]


def test_go_to_brings_back_nothing_that_is_before_its_target():
    steps = TOP, wait(60), go("back"), say("skipped"), jump("top", id="back")
    assert run(*steps).said.states[-1] == LOST


def test_being_held_clears_nothing():
    acme = run(TOP, jump("top", max_jumps=4), hourly_caps={"message": 3})
    said = acme.command("workflow.resume", workflow="w")
    assert (said.texts, said.state) == (["lap"] * 2, "completed")


def test_a_suspension_in_a_hand_off_suspends_the_caller():
    acme = run(TOP, hand_off("inner"), jump("top"), others=[flow(wait(60), id="inner", trigger=None)])
    assert acme.said.states[-1] == LOST


@pytest.mark.parametrize(
    ("steps", "allowed"),
    [
        ([TOP, wait(1), go("top")], True),
        ([TOP, goal("paid"), go("top")], True),
        ([TOP, ask(), go("top")], True),
        ([go("top"), END, TOP], True),
        ([TOP, branch({"a": 1}, [wait(60)], [{"do": "stop"}]), go("top")], True),
        ([TOP, branch({"a": 1}, [wait(60), go("top")])], True),
        ([go("top", id="top")], False),
        ([TOP, go("top", max_laps=2)], False),
        ([wait(60), TOP, go("top")], False),
        ([TOP, branch({"a": 1}, [wait(60)]), go("top")], False),
        ([TOP, jump("back"), wait(60), go("top", id="back")], False),
        ([TOP, go("back"), wait(60), go("top", id="back")], False),
    ],
)
def test_a_loop_through_go_to_must_wait_on_every_way_round(steps, allowed):
    assert (refusal(flow(*steps)) is None) == allowed


def test_the_twenty_first_jump_in_an_hour_is_not_made_until_a_restart():
    acme = run(TOP, wait(60), go("top", max_laps=25), END)
    assert (acme.said.texts, acme.said.states[-1]) == (["lap"] * 21, TOO_FAST)
    assert acme.said.entries[-1]["steps"] == []
    restart(acme)
    acme.until(31 * DAY)
    assert acme.said.texts == ["lap"] * 26 + ["end"]


def test_a_restart_clears_the_hours_jumps_at_once():
    acme = run(TOP, wait(1), go("top"), until=21)
    restart(acme)
    acme.until(HOUR)
    assert (len(acme.said.steps), acme.said.states[-1]) == (41, TOO_FAST)


@pytest.mark.parametrize(("lap", "state"), [(180 - MS, TOO_FAST), (180, "completed")])
def test_twenty_jumps_an_hour_can_go_on(lap, state):
    assert run(TOP, wait(lap), go("top", max_laps=50)).said.states[-1] == state


def test_max_laps_comes_before_the_hourly_limit():
    assert run(TOP, wait(1), go("top", max_laps=20)).said.reasons == ["lap_limit"]


@pytest.mark.parametrize(("budget", "state"), [(4, "completed"), (3, OVER_BUDGET)])
def test_the_budget_counts_steps_of_any_kind_over_waits_and_hand_offs(budget, state):
    acme = run(
        branch({}, [wait(60)]), hand_off("inner"), others=[flow(END, id="inner", trigger=None)], max_steps=budget
    )
    assert (acme.said.states[-1], len(acme.said.logged)) == (state, budget)


def test_the_budget_is_a_thousand_steps_and_a_restart_gives_as_many_again():
    acme = run(wait("1h", id="top"), go("top"))
    assert (len(acme.said.logged), acme.said.states[-1]) == (1000, OVER_BUDGET)
    restart(acme)
    acme.until(60 * DAY)
    assert (len(acme.said.logged), acme.said.states[-1]) == (2000, OVER_BUDGET)


def test_a_restarted_execution_is_held_if_its_workflow_is_paused():
    acme = run(TOP, END, max_steps=1)
    acme.command("workflow.pause", workflow="w")
    assert restart(acme).state == "held/paused"
    assert acme.command("workflow.resume", workflow="w").texts == ["end"]


def test_a_resume_restarts_nothing():
    assert run(TOP, END, max_steps=1).command("workflow.resume", workflow="w").states == []


def test_the_admin_hears_of_paused_executions_once_an_hour_for_each_workflow():
    acme = Driver(flow(TOP, END, id="a"), flow(TOP, END, id="b"), max_steps=1)
    heard = [acme.ping(at, subject=n).notices for n, at in enumerate([0, HOUR - MS, HOUR])]
    assert heard == [["execution_paused"] * 2, [], ["execution_paused"] * 2]
