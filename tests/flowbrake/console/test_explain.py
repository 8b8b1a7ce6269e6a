"""`flowbrake explain` against a real console."""

import re

import pytest

from tests.support.broker import free_ports
from tests.support.console import accepted, command, event, publish, read_all
from tests.support.runs import flowbrake


@pytest.fixture
def explain(serve, workspace, owner):
    publish(owner, triggers=[{"event": "record.created", "where": {"size": {"gte": 10}}}])
    publish(owner, id="idea", status="draft")
    owner.post("/v1/events", json=[event(n, subject="deal:1", data={"size": 10}) for n in range(2)])

    def ask(workflow, subject, role="agent", url=serve.url):
        token = serve.token(role, workspace)
        return flowbrake("explain", "--workflow", workflow, "--subject", subject, "--url", url, "--token", token)

    return ask


def test_each_start_is_listed_with_its_guard_setting_and_end(explain):
    printed = explain("mail", "deal:1").stdout
    assert printed.startswith("The latest start on deal:1 was skipped (dedup)")
    assert re.search(r"skipped \(dedup\), started by user with e1\n.*\n  setting  dedup: 1m\n  ends     20", printed)
    assert "completed, started by user with e0\n  step     send_email-1: ok" in printed


@pytest.mark.parametrize(
    ("workflow", "status", "said"),
    [
        ("mail", 0, "No event on deal:2 matched a trigger of mail"),
        ("mail", 0, "Its triggers wait for:\n  record.created where size ≥ 10"),
        ("idea", 0, "idea is a draft"),
        ("absent", 1, "no workflow absent"),
    ],
)
def test_with_no_start_it_says_why(explain, workflow, status, said):
    result = explain(workflow, "deal:2")
    assert (result.returncode, said in result.stdout) == (status, True), result.stdout


def test_a_console_that_refuses_or_is_absent_gets_one_sentence(explain):
    refused = explain("mail", "deal:1", role="host")
    absent = explain("mail", "deal:1", url=f"http://127.0.0.1:{free_ports(1)[0]}")
    assert (refused.returncode, absent.returncode) == (2, 2)
    assert "(403)" in refused.stderr and "Can't ask the console" in absent.stderr
    assert refused.stderr.count("\n") == absent.stderr.count("\n") == 1


def test_a_skipped_step_and_what_waits_for_an_admin_are_named(explain, owner):
    publish(owner, id="news", guards={"dedup": "off", "repeats": "on", "old_news": "2d"})
    owner.post("/v1/events", json=[event(5), event(6, subject="deal:5"), event(7, time="2020-01-01T00:00:00Z")])
    accepted(command(owner, "workflow.pause", workflow="news"))
    printed = explain("news", "deal:5").stdout
    assert (
        "step     send_email-1: skipped (repeats): the same event came 0 ms ago, and set off the same words" in printed
    )
    assert "The workflow was paused by a command." in printed
    assert "(old_news): 1 held in this workflow. `held.release` lets such work go." in printed


def test_each_attempt_is_listed_and_a_schedule_says_where_its_starts_are(explain, owner):
    publish(owner, id="sync", steps=[{"id": "crm", "do": "try", "action": {"do": "notify"}, "else": []}])
    publish(owner, id="digest", triggers=[{"schedule": "@yearly"}])
    owner.post("/v1/events", json=event(5))
    result = {"step": read_all(owner, "/v1/steps")[-1]["id"], "ok": False, "error": "down\x1b[2J"}
    owner.post("/v1/events", json={"id": "r", "type": "step.result", "source": "api", "data": result})
    printed = explain("sync", "deal:5").stdout
    assert "ran to its end. Its step `crm` failed (step_failed): down" in printed and "\x1b" not in printed
    assert "crm, attempt 1: sent\n  step     crm, attempt 1: failed (step_failed): down" in printed
    assert "Its starts are under schedule:digest" in explain("digest", "deal:5").stdout
