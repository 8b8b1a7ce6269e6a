"""Hourly caps, and pausing and resuming a workflow."""

import pytest

from tests.support.engine import DAY, HOUR, MINUTE, MS, Driver, ask, flow, say, wait
from tests.support.rules import tag, write

KINDS = {
    "email": [{"do": "send_email"}],
    "notification": [{"do": "notify"}],
    "webhook": [{"do": "webhook", "url": "https://example.com"}],
    "message": [say("hi"), {"do": "ai_reply"}, ask()],
    "update": [
        write("stage", "won"),
        tag("vip"),
        {"do": "remove_tag", "tag": "vip"},
        {"do": "create_record"},
        {"do": "log_activity"},
        {"do": "custom", "name": "score"},
    ],
}


def resume(acme, at=None, **arguments):
    return acme.command("workflow.resume", at, workflow="w", **arguments)


@pytest.mark.parametrize(("kind", "step"), [(kind, step) for kind, steps in KINDS.items() for step in steps], ids=str)
def test_a_step_counts_against_its_own_kind_alone(kind, step):
    acme = Driver(flow(step), hourly_caps=dict.fromkeys(KINDS, 0) | {kind: 1}, cooldown="off")
    said = acme.pings("ab", conversation="c")
    assert (said.records, said.states[-1]) == (["a"], "held/rate_cap")


@pytest.mark.parametrize(
    ("kind", "cap"), [("email", 100), ("notification", 200), ("webhook", 500), ("update", 1000), ("message", 1000)]
)
def test_the_default_caps(kind, cap):
    said = Driver(flow(*[KINDS[kind][0]] * 100)).pings(range(11))
    assert (len(said.steps), said.notices) == (cap, ["rate_cap"])


def test_an_execution_is_held_at_the_step_and_goes_on_from_it():
    acme = Driver(flow(say("before"), "send_email", say("after")), hourly_caps={"email": 1})
    acme.ping(subject="a")
    held = acme.ping(subject="b")
    assert (held.state, held.texts, held.notices) == ("held/rate_cap", ["before"], ["rate_cap"])
    assert [step["id"] for step in held.logged] == ["send_message-1"]
    released = resume(acme)
    assert [step["id"] for step in released.logged] == ["send_email-1", "send_message-2"]
    assert [step["seq"] for step in released.data("step.")] == [2, 3]


@pytest.mark.parametrize(("at", "state"), [(HOUR - MS, "held/rate_cap"), (HOUR + MINUTE, "completed")])
def test_the_hour_rolls_never_shorter_and_at_most_a_minute_longer(at, state):
    acme = Driver(flow("send_email"), hourly_caps={"email": 2})
    acme.ping(0, subject="a")
    acme.ping(30 * MINUTE, subject="b")
    assert acme.ping(at, subject="c").state == state
    assert acme.ping(at, subject="d").state == "held/rate_cap"


def test_a_workflow_stays_paused_when_the_hour_is_over_and_others_run():
    acme = Driver(flow("send_email"), flow("send_email", id="other", trigger="other"), hourly_caps={"email": 1})
    acme.pings("ab")
    assert acme.send("other").state == "completed"
    assert acme.until(DAY) == []
    late = acme.ping()
    assert (late.state, late.notices) == ("held/rate_cap", [])


def test_resuming_clears_the_counts_and_a_backlog_can_reach_the_cap_again():
    acme = Driver(flow("send_email"), hourly_caps={"email": 2})
    acme.pings("abcdefg")
    said = resume(acme)
    assert (said.records, said.notices) == (["c", "d"], ["rate_cap"])
    assert resume(acme).records == ["e", "f"]
    assert acme.said.tally == {"completed": 6, "held/rate_cap": 1}


def test_caps_given_on_resuming_stay_until_an_edit_changes_that_kind():
    def sent(records):
        count = len(acme.pings(records).steps)
        resume(acme, held="discard")
        return count

    acme = Driver(flow("send_email", guards={"hourly_caps": {"email": 1}}))
    resume(acme, hourly_caps={"email": 3})
    acme.command("policy.set", policy={"dedup": "off", "burst": "off"})
    acme.publish(flow("send_email", guards={"hourly_caps": {"email": 1, "webhook": 9}}))
    acme.reopen()
    assert [sent("abcde"), sent("abcde")] == [3, 3]
    acme.publish(flow("send_email", guards={"hourly_caps": {"email": 2}}))
    assert sent("abcde") == 2


def test_an_edit_neither_clears_the_counts_nor_ends_the_pause():
    acme = Driver(flow("send_email"), hourly_caps={"email": 1})
    acme.ping(subject="a")
    acme.publish(flow({"do": "send_email", "to": "x"}))
    assert acme.ping(subject="b").state == "held/rate_cap"
    acme.publish(flow("send_email", guards={"hourly_caps": "off"}))
    assert acme.ping(subject="c").state == "held/rate_cap"


@pytest.mark.parametrize(("cap", "state"), [(9, "held/paused"), (0, "held/rate_cap")])
def test_a_pause_by_command_holds_as_paused_unless_a_cap_came_first(cap, state):
    acme = Driver(flow("send_email"), hourly_caps={"email": cap})
    acme.ping(subject="a")
    assert acme.command("workflow.pause", workflow="w").notices == []
    assert acme.ping(subject="b").state == state


@pytest.mark.parametrize("cap_comes_first", [True, False])
def test_the_log_keeps_a_commands_pause_beside_a_caps_since_hosts_heed_only_that(cap_comes_first):
    acme = Driver(flow("send_email"), hourly_caps={"email": 0})
    if cap_comes_first:
        acme.ping(subject="a")
    acme.command("workflow.pause", workflow="w")
    acme.ping(subject="b")
    acme.command("held.release", reason="paused")
    pauses = [(it["reason"], it.get("also_by_command")) for it in acme.said.data("workflow.paused")]
    assert pauses == [("rate_cap" if cap_comes_first else "paused", None), ("rate_cap", True)]


def test_an_execution_that_wakes_in_a_paused_workflow_is_held_and_does_not_wait_again():
    acme = Driver(flow(wait("1h"), say("after")))
    acme.ping()
    assert acme.command("workflow.pause", workflow="w").states == []
    assert acme.until(2 * HOUR).state == "held/paused"
    assert resume(acme).texts == ["after"]


def test_an_answer_that_comes_during_a_pause_is_kept():
    acme = Driver(flow(ask(save_as="name"), say("Hi {{ name }}")))
    acme.ping(conversation="c")
    acme.command("workflow.pause", workflow="w")
    assert acme.send("message.received", conversation="c", data={"text": "Kim"}).state == "held/paused"
    assert resume(acme).texts == ["Hi Kim"]


def test_a_question_that_a_cap_holds_is_not_open():
    acme = Driver(flow(ask()), hourly_caps={"message": 0})
    acme.ping(conversation="c")
    assert acme.send("message.received", conversation="c") == []
    assert resume(acme, hourly_caps={"message": 1}).state == "waiting"


def test_work_released_from_a_pause_is_still_paced_by_the_cap():
    driver = Driver(flow(say("{{ event.subject }}")), preset="adaptive", hourly_caps={"message": 2})
    driver.command("workflow.pause", workflow="w")
    driver.pings("abc")
    assert driver.command("held.release", workflow="w").texts == ["a"]
    assert driver.until(4 * 3600).texts == ["b", "c"]
