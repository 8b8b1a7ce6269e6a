"""What cancels an unfinished execution, in whatever way it is unfinished."""

import pytest

from tests.support.engine import DAY, ask, flow, goal, lineage, say, wait, without_windows
from tests.support.rules import hand_off, on, write

LOST = {"field": "stage", "new": "lost"}
CANCEL_ON = [on("field.changed", **LOST)]
AFTER = say("after")
UNFINISHED = {
    "wait": ([wait("1h")], {}),
    "inline wait": ([wait(1)], {}),
    "question": ([ask()], {}),
    "goal": ([goal("paid")], {}),
    "hand-off": ([hand_off("inner")], {}),
    "debounce": ([], {"debounce": 30}),
    "cap": (["send_email"], {"hourly_caps": {"email": 0}}),
    "budget": (["notify"], {"max_steps": 1}),
}
CANCELERS = {
    "manual": lambda acme: acme.command("execution.cancel", execution=acme.said.entry["execution"]),
    "record_archived": lambda acme: acme.send("record.archived"),
    "cancel_on": lambda acme: acme.send("field.changed", data=LOST),
    "unsafe_edit": lambda acme: acme.command("workflow.delete", workflow="w"),
}


@pytest.mark.parametrize("reason", CANCELERS)
@pytest.mark.parametrize("place", UNFINISHED)
def test_a_cancellation_is_for_good(place, reason):
    steps, policy = UNFINISHED[place]
    workflow = flow(*steps, AFTER, cancel_on=CANCEL_ON)
    acme = without_windows(workflow, flow(wait("1h"), id="inner", trigger=None), **policy)
    execution = acme.ping(conversation="c").entry["execution"]
    entry = CANCELERS[reason](acme).entry
    assert (entry["execution"], entry["status"], entry["reason"]) == (execution, "canceled", reason)

    acme.publish(workflow)
    for type in ("message.received", "paid", "record.archived"):
        acme.send(type, conversation="c")
    for type in ("workflow.resume", "execution.restart"):
        acme.command(type, workflow="w")
    acme.until(30 * DAY)
    assert acme.said.entries[-1] == entry
    assert acme.engine.gauges().executions == {}


def test_canceled_work_leaves_the_queue_of_paced_starts():
    acme = without_windows(flow("notify"), breaker={"paced": 1})
    acme.pings("abc", lane="low")
    assert acme.send("record.archived", subject="b").state == "canceled/record_archived"
    assert acme.until(310).records == ["c"]


@pytest.mark.parametrize(
    ("cancel", "canceled"),
    [
        (lambda acme: acme.command("execution.cancel", workflow="w"), ["w on r", "w on r", "w on r2"]),
        (lambda acme: acme.command("execution.cancel", workflow="w", subject="r"), ["w on r", "w on r"]),
        (CANCELERS["cancel_on"], ["w on r", "w on r"]),
        (CANCELERS["record_archived"], ["w on r", "w on r", "w2 on r", "w2 on r"]),
        (lambda acme: acme.send("field.changed", data=LOST | {"new": "won"}), []),
    ],
)
def test_what_each_cancellation_covers(cancel, canceled):
    acme = without_windows(flow(wait("1h"), cancel_on=CANCEL_ON), flow(wait("1h"), id="w2"))
    acme.pings(["r", "r2", "r"])
    entries = cancel(acme).of("execution.canceled")
    assert sorted(f"{entry['data']['workflow']} on {entry['subject']}" for entry in entries) == canceled


@pytest.mark.parametrize(
    ("report", "states"),
    [
        (lambda step: lineage(step), []),
        (lambda step: {"source": "automation:w"}, []),
        (lambda step: {"source": "api:sync"}, []),
        (lambda step: {"source": "user"}, ["canceled/cancel_on"]),
        (lambda step: {"source": "contact", "cause": step["cause"]}, ["canceled/cancel_on"]),
    ],
    ids=["tag and cause", "tag", "echo", "user", "a reaction that keeps the cause"],
)
def test_cancel_on_passes_over_an_event_that_is_tagged_as_the_workflows_own(report, states):
    acme = without_windows(flow(write("stage", "lost"), wait("1h"), cancel_on=CANCEL_ON))
    assert acme.send("field.changed", data=LOST, **report(acme.ping().step)).states == states


def test_another_workflows_write_cancels_and_a_draft_still_cancels():
    acme = without_windows(flow(wait("1h"), cancel_on=CANCEL_ON))
    acme.ping()
    acme.publish(flow(wait("1h"), cancel_on=CANCEL_ON, status="draft"))
    assert acme.send("field.changed", data=LOST, source="automation:other").state == "canceled/cancel_on"


def test_an_event_cancels_first_then_wakes_then_starts():
    acme = without_windows(flow(goal("ping"), AFTER, id="z", cancel_on=[on("ping")]), flow(goal("ping"), id="y"))
    acme.ping()
    said = acme.ping()
    assert said.states == ["canceled/cancel_on", "completed", "waiting", "waiting"]
    assert [entry["workflow"] for entry in said.entries] == list("zyyz")


def test_a_message_that_cancels_the_asker_is_no_answer_and_starts_workflows():
    stop = on("message.received", text="STOP")
    acme = without_windows(flow(ask(), AFTER, cancel_on=[stop]), flow(say("bye"), id="a", trigger=stop))
    acme.ping(conversation="c")
    assert acme.send("message.received", conversation="c", data={"text": "STOP"}).texts == ["bye"]


def test_an_archived_record_can_still_start_workflows():
    acme = without_windows(flow(wait("1h"), triggers=[on("ping"), on("record.archived")]))
    acme.ping()
    assert acme.send("record.archived").states == ["canceled/record_archived", "waiting"]
