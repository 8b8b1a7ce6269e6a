"""Work in shadow meets the guards on counts of its own, and only says what it would have done."""

import pytest

from tests.support.engine import DAY, HOUR, Driver, Said, ask, flow, goal, lineage, say, spawn, wait, without_windows
from tests.support.rules import hand_off, on_field, write


def shadow(*steps, id="new", **more):
    return flow(*steps, id=id, status="shadow", **more)


def would_say(said):
    return [step["params"].get("text") for step in said.logged if "params" in step]


def live(said):
    return Said(output for output in said if not output["data"].get("shadow"))


def test_it_logs_its_filled_in_steps_and_emits_none():
    acme = Driver(shadow(say("Hello {{ name }}", subject="contact:{{ n }}"), wait("1h"), say("later")))
    said = acme.ping(data={"name": "Ann", "n": 7})
    assert (said.entry["shadow"], said.entry["timeline"], said.state) == (True, False, "waiting")
    assert (said.logged[0]["subject"], said.logged[0]["params"]) == ("contact:7", {"text": "Hello Ann"})
    assert acme.engine.gauges().executions == {}
    acme.reopen()
    assert would_say(acme.until(DAY)) == ["later"]
    assert acme.said.steps == []


def test_live_work_is_byte_for_byte_what_it_would_be_without_it():
    """Its floods trip its own cap, breaker and ceiling, and it would take every answer."""
    rules = [flow(say("hi"), ask(), say("thanks")), flow(say("auto"), id="auto", trigger="message.received")]
    limits = {"breaker": {"limit": 20}, "max_held": 16, "frequency_cap": {"message": {"limit": 9, "window": "1h"}}}
    runs = []
    for status in ("draft", "shadow"):
        others = [
            flow(ask(n + "{{ n }}"), id=f"a{n}", status=status, guards={"hourly_caps": {"message": 2}}) for n in "123"
        ]
        acme = Driver(*rules, *others, preset="adaptive", **limits)
        acme.platform(ceilings={"steps_an_hour": {"message": 40}})
        acme.said.clear()
        for n in range(8):
            acme.ping(n, subject=n, conversation=n, data={"n": n})
            for _ in range(2):
                acme.send("message.received", subject=n, conversation=n, source="contact", data={"text": str(n)})
        acme.until(30 * DAY)
        runs.append(acme.said)
    assert live(runs[1]) == runs[0]
    assert {"held/breaker", "held/cap_paced", "canceled/overflow"} <= set(runs[1].states) - set(runs[0].states)


def test_it_takes_no_answer():
    acme = Driver(shadow(ask(save_as="reply", timeout="1h"), say("got {{ reply }}")))
    acme.ping(conversation="c")
    assert acme.send("message.received", source="contact", conversation="c", data={"text": "yes"}) == []
    assert would_say(acme.until(DAY)) == ["got "]


def test_a_reply_that_a_live_question_takes_starts_nothing_in_shadow():
    acme = without_windows(flow(ask()), shadow(say("auto"), trigger="message.received"))
    acme.ping(conversation="c")
    replies = [acme.send("message.received", source="contact", conversation="c") for _ in range(2)]
    assert [would_say(said) for said in replies] == [[], ["auto"]]


def test_it_hears_goals_and_cancellations_and_a_try_succeeds():
    attempt = {"do": "try", "action": say("call"), "else": [say("failed")]}
    acme = Driver(shadow(goal("paid"), attempt, say("done"), cancel_on=[{"event": "left"}]))
    acme.pings("ab")
    assert would_say(acme.send("paid", subject="a")) == ["call", "done"]
    assert acme.send("left", subject="b").state == "canceled/cancel_on"


def test_what_it_calls_runs_in_shadow_too_and_no_live_rule_can_call_it():
    caller = flow(spawn("new"), hand_off("new"), id="caller", trigger="call")
    acme = Driver(flow(say("live"), trigger=None), shadow(hand_off("w"), spawn("w")), caller)
    assert would_say(acme.ping()) == ["live", "live"]
    assert acme.send("call").reasons == ["workflow_not_published"] * 2
    assert acme.said.steps == []


def test_it_sees_the_lineage_and_the_record_that_a_live_rule_would():
    acme = Driver(flow(write("stage", "won")), remember=["owner"])
    acme.send("record.created", data={"owner": "Kim"})
    acme.publish(shadow(say("{{ record.owner }}"), trigger=on_field("stage")))
    step = acme.ping().step
    said = acme.send("field.changed", data={"field": "stage", "new": "won"})
    assert (would_say(said), said.entry["parent"]) == (["Kim"], step["data"]["execution"])
    assert acme.send("field.changed", 600, data={"field": "stage", "new": 1}, **lineage(step)).entry["depth"] == 2


@pytest.mark.parametrize("others", [[], [shadow(id="other", trigger=None)]], ids=["alone", "beside another"])
def test_going_live_begins_afresh_and_sends_nothing_of_the_shadows(others):
    rule = shadow("send_email", wait("1h"), "send_email", mode="once", guards={"hourly_caps": {"email": 2}})
    acme = Driver(rule, *others)
    assert acme.pings("abc").states == ["waiting", "waiting", "held/rate_cap"]
    assert acme.publish(rule | {"status": "published"}, max_cancels=0).tally == {"canceled/left_shadow": 3}
    assert acme.ping(subject="a").state == "waiting"
    assert acme.until(DAY).records == ["a"]


def test_the_end_of_shadow_leaves_no_row_but_a_ledger():
    acme = Driver(shadow(wait("1h"), mode="once", trigger={"schedule": "* * * * *"}))
    assert acme.until(60).state == "waiting"
    acme.command("workflow.delete", workflow="new")
    assert [key for key, value in acme.store.scan(b"", b"\xff") if b"~4:acme" in key + value] == [b"L~4:acme"]
    assert acme.until(DAY) == []


def test_executions_that_began_live_finish_live():
    rule = flow(wait("1h"), say("bye"))
    acme = Driver(rule)
    acme.ping(subject="before")
    acme.publish(rule | {"status": "shadow"})
    acme.ping(subject="after")
    said = acme.until(DAY)
    assert (said.records, would_say(said)) == (["before"], ["bye"])


@pytest.mark.parametrize("by", ["policy", "platform"])
def test_a_whole_workspace_can_be_in_shadow(by):
    acme = Driver(flow(say("event")), flow(say("hourly"), id="clock", trigger={"schedule": "30 * * * *"}))
    acme.reopen()
    for is_on, said_by in ((True, would_say), (False, lambda said: said.texts)):
        policy = {"shadow": is_on}
        acme.command("policy.set", policy=policy) if by == "policy" else acme.platform(defaults=policy)
        said = Said([*acme.until(acme.now + HOUR), *acme.ping()])
        assert (said_by(said), len(said.entries)) == (["hourly", "event"], 2)


def test_commands_reach_it_and_are_answered_once():
    acme = Driver(shadow(say("hi"), wait("1h")))
    acme.command("workflow.pause", workflow="new")
    started = acme.command("workflow.start", workflow="new", subject="r")
    assert (started.answer, started.state) == ("accepted", "held/paused")
    assert would_say(acme.command("workflow.resume", workflow="new")) == ["hi"]
    canceled = acme.command("execution.cancel", execution=started.entry["execution"])
    assert (canceled.answer, canceled.state) == ("accepted", "canceled/manual")


def test_its_timers_wait_for_the_inputs_of_a_workspace_that_is_behind():
    pile = flow(wait(60), id="pile", trigger=None)
    acme = Driver(pile, shadow(wait(90), say("late"), cancel_on=[{"event": "left"}]), breaker="off")
    acme.ping()
    acme.command("workflow.start", workflow="pile", subjects=list(range(2400)))
    acme.send("left", 61, finish=False)
    acme.engine.tick(acme.engine.clock + 60_000)
    assert acme.until(DAY).by_workflow["new"] == "canceled/cancel_on"
