"""`trigger_workflow`, which runs another workflow inside this execution, and `start_workflow`, which starts one."""

import pytest

from tests.support.engine import HOUR, Driver, ask, flow, jump, lineage, say, spawn, wait, without_windows
from tests.support.rules import hand_off, on

AFTER = say("after")


def target(*steps, id="t", trigger=None, **more):
    return flow(*steps, id=id, trigger=trigger, **more)


def test_the_targets_steps_run_in_the_callers_execution_with_their_own_tag():
    said = Driver(flow(say("before"), hand_off("t"), AFTER), target(say("{{ n }}"))).ping(data={"n": 1})
    assert (said.texts, said.by_workflow) == (["before", 1, "after"], {"w": "completed"})
    assert [step["source"] for step in said.steps] == ["automation:w", "automation:t", "automation:w"]
    execution = said.entry["execution"]
    assert [(step["execution"], step["seq"]) for step in said.data("step.")] == [(execution, n) for n in (1, 2, 3)]


def test_a_hand_off_can_begin_at_a_step_and_jump_back_from_there():
    inner = target(say("1", id="first"), say("2", id="second"), jump("first", max_jumps=1))
    assert Driver(flow(hand_off("t", step="second"), AFTER), inner).ping().texts == ["2", "1", "2", "after"]


def test_the_target_meets_no_guard_and_opens_no_window():
    guards = {"burst": {"limit": 1}, "hourly_caps": {"message": 0}}
    acme = Driver(
        flow(hand_off("t"), hand_off("t")), target(say("t"), trigger="own", conditions={"ok": 1}, guards=guards)
    )
    said = acme.ping()
    assert (said.texts, said.reasons) == (["t", "t"], [])
    assert acme.send("own", data={"ok": 1}).state == "held/rate_cap"


def test_the_targets_steps_count_against_the_caller():
    acme = Driver(flow(hand_off("t"), AFTER), target("send_email", trigger="own"), hourly_caps={"email": 1})
    assert acme.pings("ab").states == ["completed", "held/rate_cap"]
    assert acme.send("own").state == "completed"
    assert acme.command("workflow.resume", workflow="w").logged[0]["do"] == "send_email"


def test_the_target_is_on_the_path_only_while_it_runs():
    acme = without_windows(flow(hand_off("t"), AFTER), target(say("t"), trigger="own"))
    inside, after = (lineage(step) for step in acme.ping().steps)
    assert acme.send("own", **inside).state == "skipped/self_trigger"
    assert acme.ping(**inside).state == "skipped/cycle"
    assert acme.send("own", **after).entry["depth"] == 2
    assert acme.said.states[-1] == "completed"


def test_the_whole_execution_waits_with_the_target_and_shares_its_answers():
    acme = Driver(flow(hand_off("t"), say("Hi {{ name }}")), target(ask(save_as="name")))
    assert acme.ping(conversation="c").by_workflow == {"w": "waiting"}
    acme.reopen()
    assert acme.send("message.received", conversation="c", data={"text": "Kim"}).texts == ["Hi Kim"]


def test_a_stop_in_the_target_ends_the_caller_too():
    said = Driver(flow(hand_off("t"), AFTER), target("stop")).ping()
    assert (said.state, said.steps) == ("canceled/stopped", [])


def ladder(last):
    """`t` hands off down to the fifth workflow of the chain, which takes this step."""
    return [target(hand_off("3")), target(hand_off("4"), id="3"), target(hand_off("5"), id="4"), target(last, id="5")]


@pytest.mark.parametrize(
    ("others", "reason"),
    [
        ([target(hand_off("w"))], "chain_reentry"),
        ([target(hand_off("t", step="nowhere"))], "chain_reentry"),
        (ladder(hand_off("3")), "chain_reentry"),
        (ladder(hand_off("missing")), "chain_depth"),
        ([], "workflow_not_found"),
        ([target(hand_off("paused draft", step="nowhere"))], "workflow_not_published"),
        ([target(hand_off("paused", step="nowhere"))], "workflow_paused"),
        ([target(hand_off("idle", step="nowhere"))], "step_not_found"),
        ([target(spawn("missing"))], "workflow_not_found"),
        ([target(spawn("paused draft"))], "workflow_not_published"),
    ],
)
def test_a_refusal_is_one_failed_step_with_the_first_reason_and_the_caller_goes_on(others, reason):
    fixtures = [target(id="idle"), target(id="paused"), target(id="paused draft", status="draft")]
    acme = Driver(flow(hand_off("t"), AFTER), *others, *fixtures)
    for name in ("paused", "paused draft"):
        acme.command("workflow.pause", workflow=name)
    said = acme.ping()
    assert (said.state, said.texts) == ("completed", ["after"])
    assert [step["reason"] for step in said.logged if step["status"] == "failed"] == [reason]


def test_a_child_is_an_execution_of_its_own_with_the_events_data_one_level_deeper():
    said = Driver(flow(spawn("t")), target(say("{{ n }}"))).ping(data={"n": 1}, conversation="c", party="kim")
    parent, child = said.entries
    assert (child["parent"], child["cascade"], child["depth"]) == (parent["execution"], parent["cascade"], 2)
    assert child["execution"] != parent["execution"]
    assert [said.step[name] for name in ("subject", "conversation", "party")] == ["r", "c", "kim"]
    assert said.texts == [1]


@pytest.mark.parametrize("pause", [wait(1), wait("1h"), {"do": "stop"}, {"do": "wait", "until": "{{ unreadable }}"}])
def test_children_start_in_order_when_the_parent_next_waits_or_ends_and_only_once(pause):
    acme = Driver(flow(spawn("u"), spawn("t"), say("parent"), pause), target(say("t")), target(say("u"), id="u"))
    assert acme.ping().texts == ["parent", "u", "t"]
    assert acme.until(HOUR).steps == []


@pytest.mark.parametrize("held", ["release", "discard"])
def test_being_held_is_no_wait_and_no_end(held):
    acme = Driver(flow(spawn("t"), "send_email"), target(say("t")), hourly_caps={"email": 1})
    acme.ping(subject="a")
    assert acme.ping().by_workflow == {"w": "held/rate_cap"}
    assert acme.command("workflow.resume", workflow="w", held=held).by_workflow["t"] == "completed"


@pytest.mark.parametrize(
    ("workflows", "policy", "last"),
    [
        ([flow(spawn("w"))], {}, "skipped/self_trigger"),
        ([flow(spawn("t")), target(spawn("w"))], {}, "skipped/cycle"),
        ([flow(hand_off("t")), target(spawn("w"))], {}, "skipped/cycle"),
        ([flow(spawn("t")), target()], {"max_depth": 1}, "skipped/depth"),
        ([flow(spawn("t"), spawn("t")), target()], {"cascade_budget": 1}, "skipped/cascade_budget"),
        ([flow(*[spawn("t")] * 4), target()], {}, "skipped/burst"),
    ],
)
def test_a_child_meets_the_guards_of_lineage_and_burst(workflows, policy, last):
    *earlier, state = Driver(*workflows, **policy).ping().states
    assert (set(earlier), state) == ({"completed"}, last)


def test_a_child_of_a_message_is_not_taken_for_our_own_message_or_an_auto_reply():
    acme = Driver(flow(spawn("t"), trigger=on("message.received", auto_reply=True)), target())
    assert acme.send("message.received", data={"auto_reply": True}).by_workflow["t"] == "completed"


def test_a_child_of_a_paused_workflow_is_held():
    acme = Driver(flow(spawn("t")), target())
    acme.command("workflow.pause", workflow="t")
    assert acme.ping().by_workflow == {"w": "completed", "t": "held/paused"}


def test_canceling_the_parent_leaves_its_child_alone():
    acme = Driver(flow(spawn("t"), wait(60)), target(wait(60)))
    acme.ping()
    acme.command("execution.cancel", workflow="w")
    assert acme.until(HOUR).by_workflow == {"t": "completed"}


def test_archiving_a_held_parents_record_starts_no_child_on_it():
    acme = Driver(flow(spawn("t"), "send_email"), target(AFTER), hourly_caps={"email": 0})
    assert acme.ping().state == "held/rate_cap"
    assert acme.send("record.archived").by_workflow == {"w": "canceled/record_archived"}
