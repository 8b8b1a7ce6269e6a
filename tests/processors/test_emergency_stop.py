"""`workspace.pause` holds everything until `workspace.resume`."""

import pytest

from tests.support.engine import DAY, HOUR, Driver, ask, flow, say, spawn, wait, without_windows


def test_no_way_in_gets_past_a_stop_and_nothing_is_lost():
    acme = Driver(
        flow(say("start")),
        flow(wait("1h"), say("wait"), spawn("child"), id="drip", trigger="signup"),
        flow(say("child"), id="child", trigger=None),
        flow(ask("question"), say("answer"), id="chat", trigger="opened"),
        flow(say("schedule"), id="daily", trigger={"schedule": "0 12 5 1 *"}),
    )
    acme.send("signup")
    acme.send("opened", conversation="c")
    acme.install("other", flow(say("neighbour")))
    acme.said.clear()
    acme.command("workspace.pause")
    acme.reopen()
    acme.ping()
    acme.ping(workspace="other")
    acme.command("workflow.start", workflow="w", subjects=["a"])
    acme.send("message.received", source="contact", conversation="c", data={"text": "yes"})
    acme.until(DAY)
    for type, arguments in (("held.release", {}), ("workflow.resume", {"workflow": "w"}), ("breaker.reset", {})):
        acme.command(type, **arguments)
    assert (acme.said.texts, acme.engine.gauges().stopped) == (["neighbour"], 1)
    assert acme.engine.gauges().executions == {"held/workspace_paused": 5}
    assert acme.command("workspace.resume").texts == ["start", "start", "answer", "wait", "schedule", "child"]
    assert acme.engine.gauges().stopped == 0


@pytest.mark.parametrize(("held", "sent"), [("release", ["a", "a", "b"]), ("latest", ["a", "b"]), ("discard", [])])
def test_resuming_takes_held(held, sent):
    acme = without_windows(flow("notify"))
    acme.command("workspace.pause")
    acme.pings("aab")
    said = acme.command("workspace.resume", held=held)
    assert (said.records, said.data("workspace.resumed")[0]["held"]) == (sent, held)


def test_resuming_the_workspace_leaves_a_paused_workflow_and_its_work_alone():
    acme = Driver(flow("notify"))
    acme.command("workflow.pause", workflow="w")
    acme.command("workspace.pause")
    acme.ping()
    acme.command("workspace.resume", held="discard")
    assert acme.command("workflow.resume", workflow="w").records == ["r"]


@pytest.mark.parametrize("lasts", [1, DAY])
@pytest.mark.parametrize("ceilings", [{}, {"steps_an_hour": {"update": 2}}, {"starts_a_minute": 2}], ids=str)
def test_a_discard_covers_what_waited_its_turn_however_short_the_stop(ceilings, lasts):
    acme = Driver(flow("log_activity"), breaker={"paced": 5})
    acme.platform(ceilings=ceilings)
    acme.pings("abc")
    acme.command("workflow.start", workflow="w", subjects=list(range(20)))
    sent = len(acme.said.steps)
    acme.command("workspace.pause")
    acme.until(lasts)
    acme.command("workspace.resume", held="discard")
    acme.until(2 * DAY)
    assert acme.said.tally == {"completed": sent, "canceled/discarded": 23 - sent}


def test_the_answer_to_a_release_says_what_it_cannot_lift():
    def release():
        return acme.command("held.release").data("command.")[0]["detail"]

    acme = Driver(flow("send_email"))
    acme.platform(ceilings={"steps_an_hour": {"email": 1}})
    assert release() == "any held work is released"
    acme.pings("ab")
    assert release() == "any held work is released, but none passes a ceiling of the platform"
    acme.command("workspace.pause")
    assert release() == "any held work is released, but none goes on until the workspace is resumed"


def test_shadow_that_begins_during_a_stop_is_stopped_too():
    acme = Driver()
    acme.command("workspace.pause", source="operator")
    acme.publish(flow("notify", status="shadow"))
    assert acme.ping().state == "held/workspace_paused"
    assert acme.command("workspace.resume", source="operator").state == "completed"


def test_a_second_resume_discards_nothing_that_the_first_released():
    acme = Driver(flow("log_activity"), breaker="off", hourly_caps="off")
    acme.command("workspace.pause")
    acme.pings(range(600))
    acme.command("workspace.resume", finish=False)
    acme.command("workspace.resume", held="discard")
    assert len(acme.said.steps) == 600


def test_only_the_operator_ends_the_operators_stop():
    acme = Driver(flow("notify"))
    acme.command("workspace.pause")
    assert acme.command("workspace.pause", source="operator:kim").notices == ["workspace_paused"]
    acme.command("workspace.pause")
    acme.command("workspace.delete")
    acme.publish(flow("notify"))
    acme.ping()
    assert acme.command("workspace.resume", source="user:operator").answer == "paused_by_operator"
    assert acme.command("workspace.resume", source="operator:lee").records == ["r"]


def test_a_try_waits_for_a_host_that_keeps_its_step_back():
    acme = Driver(flow({"do": "try", "action": {"do": "webhook", "url": "u"}, "timeout": "1h", "retries": 1}))
    acme.ping()
    acme.command("workspace.pause")
    assert acme.until(DAY - 1) == []
    acme.command("workspace.resume")
    assert acme.until(DAY - 2 + HOUR) == []
    assert acme.until(DAY + HOUR).data("result.failed")[0]["reason"] == "no_result"
