"""The pages say what happened: an execution's story, why nothing ran, how many there were, and a long cascade."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.console import accepted, command, event, publish, read_all
from tests.support.engine import ask, branch, say, spawn, wait
from tests.support.workers import eventually

pytestmark = pytest.mark.browser

EMAIL = {"id": "thanks", "do": "send_email", "subject": "{{ contact }}", "to": "{{ email }}", "text": "Hi {{ name }}"}
ORDER = {"amount": 1200, "country": "DE", "contact": "contact:7", "email": "kim@example.com", "name": "Kim"}


def post(owner, *events):
    owner.post("/v1/events", json=list(events)).raise_for_status()


def main_of(admin, serve, address):
    admin.goto(serve.url + address)
    return admin.locator("main")


def last_execution(owner):
    return [each["data"]["execution"] for each in read_all(owner, "/v1/log") if "execution" in each["data"]][-1]


def test_an_execution_shows_its_event_trigger_branch_and_what_each_version_sent(admin, owner, serve):
    triggers = [{"event": "other"}, {"event": "record.created", "where": {"amount": {"gte": 1000}}}]
    steps = [branch({"country": "US"}, [say("Howdy")], [EMAIL]), ask("Happy?", id="q")]
    publish(owner, triggers=triggers, steps=[*steps, say("old words")])
    post(owner, event(1, conversation="c", party="kim", data=ORDER | {"pin": "9-secret"}))
    publish(owner, triggers=triggers[::-1], steps=[*steps, say("Bye {{ name }}")])
    post(owner, event(2, type="message.received", source="contact", subject="c", conversation="c", data={"text": "y"}))

    main = main_of(admin, serve, f"/execution?id={last_execution(owner)}")
    expect(main).to_contain_text("e1 record.created")
    expect(main).to_contain_text("By this trigger of version 1: record.created where amount ≥ 1000")
    expect(main).to_contain_text(re.compile(r"amount\s*1200"))
    tested, mailed, asked, parted = main.locator(".ran > li").all()
    expect(tested).to_contain_text(re.compile(r'took else\s+because country is "US" did not hold\s+country\s*"DE"'))
    expect(mailed).to_contain_text(re.compile(r"contact:7\s+to\s*kim@example.com\s+text\s*Hi Kim"))
    expect(mailed).to_contain_text("by version 1, and no failure has been reported")
    expect(asked).to_contain_text(re.compile(r"Party\s*kim\s*Conversation\s*c"))
    expect(parted).to_contain_text("Bye Kim Sent to the host by version 2")
    expect(main).to_contain_text("q took the message e2 from contact as its answer")
    assert "9-secret" not in admin.content()


def test_a_shadow_is_marked_shows_its_steps_and_is_in_no_live_count(admin, owner, serve):
    publish(owner, status="shadow", steps=[EMAIL], guards={"hourly_caps": {"email": 1}})
    publish(owner, id="live", triggers=[{"event": "go"}], steps=[])
    post(owner, event(0, type="go"), event(1, data=ORDER), event(2, data=ORDER))
    eventually(lambda: len(read_all(owner, "/v1/log", shadow=True)) == 2)
    assert owner.get("/v1/status").json()["unfinished"] == []

    main = main_of(admin, serve, "/")
    expect(admin.locator(".legend li")).to_have_text(["1 ran", "0 held", "0 stopped"])
    expect(main).not_to_contain_text("rate_cap")
    expect(main_of(admin, serve, "/workflow?id=mail")).to_contain_text("Executions in shadow")
    expect(admin.locator(".legend li")).to_have_text(["1 ran", "1 held", "0 stopped"])
    main_of(admin, serve, "/log")
    admin.get_by_label("Shadow").select_option("Only shadow")
    admin.get_by_role("button", name="Filter").click()
    expect(admin.locator("td.outcome")).to_have_text(["shadow held rate_cap", "shadow completed"])
    admin.get_by_role("link", name="open this execution").last.click()
    expect(main).to_contain_text("nothing was sent")
    expect(admin.locator(".ran")).to_contain_text(re.compile(r"not sent\s+thanks.*Hi Kim\s+Would have been sent", re.S))
    admin.go_back()
    admin.get_by_role("link", name="open this execution").first.click()
    expect(main).to_contain_text("shadow held")
    expect(main.get_by_role("button")).to_have_count(0)


def test_why_it_did_not_run_knows_of_drafts_answers_and_hand_offs(admin, owner, serve):
    publish(owner, id="chat", steps=[{"do": "trigger_workflow", "workflow": "inner"}, ask()])
    publish(owner, id="inner", triggers=[], steps=[say("Hello")])
    publish(owner, id="reply", triggers=[{"event": "message.received"}])
    publish(owner, status="draft")
    post(owner, event(1, conversation="c"))
    post(owner, event(2, type="message.received", source="contact", subject="deal:1", conversation="c"))
    publish(owner)
    publish(owner, id="late")

    for workflow, said in (
        ("mail", r"The event e1 \(record.created\) came at .*, when mail was a draft"),
        ("late", r"The event e1 \(record.created\) came at .*, when late didn't exist"),
        ("reply", "The message e2 at .* was taken as the answer to a question of chat"),
        ("inner", "inner ran on deal:1 as part of chat, by a hand-off"),
    ):
        main = main_of(admin, serve, f"/explain?workflow={workflow}&subject=deal:1")
        expect(admin.locator(".matter h2")).to_contain_text(re.compile(said))
        expect(main).not_to_contain_text("No event")

    main_of(admin, serve, "/explain?workflow=mail&subject=DEAL:1").get_by_role("link", name="Search for it").click()
    expect(admin.get_by_role("region", name="Records")).to_contain_text("deal:1")


def test_the_chart_counts_an_execution_once_and_a_cap_shows_all_that_was_sent(admin, owner, serve):
    publish(owner, guards={"hourly_caps": {"email": 3}})
    accepted(command(owner, "workflow.pause", workflow="mail"))
    post(owner, *map(event, range(8)))
    accepted(command(owner, "workflow.resume", workflow="mail", hourly_caps={"email": 3}))
    publish(owner, id="drip", triggers=[{"event": "go"}], steps=[wait("1d")])
    post(owner, event(20, type="go"))
    accepted(command(owner, "execution.cancel", workflow="drip"))
    post(owner, *map(event, range(30, 34)))
    admin.reload()
    expect(admin.locator(".legend li")).to_have_text(["3 ran", "9 held", "1 stopped"])
    main_of(admin, serve, "/workflows")
    expect(admin.locator("td[data-label='Ran in 24 h']")).to_have_text(["0", "3"])

    accepted(command(owner, "workflow.resume", workflow="mail", hourly_caps={"email": 50}))
    main = main_of(admin, serve, "/")
    expect(admin.locator(".legend li")).to_have_text(["12 ran", "0 held", "1 stopped"])
    expect(main).to_contain_text("12 sent Since it was resumed, which began the count again: 9 of 50")


def test_a_cascade_too_large_for_a_page_shows_the_refusal_that_was_clicked(admin, owner, serve):
    guards = {"cascade_budget": "off", "dedup": "off", "burst": "off", "recursion": "off"}
    publish(owner, id="leaf", triggers=[], steps=[], guards=guards)
    publish(owner, id="wide", triggers=[], steps=[spawn("leaf")] * 35, guards=guards)
    publish(owner, id="last", triggers=[], steps=[], guards={"max_depth": 2})
    publish(owner, id="late", triggers=[], steps=[wait("500ms"), spawn("last")])
    publish(owner, steps=[*[spawn("wide")] * 30, spawn("late")])
    post(owner, event(1))
    eventually(lambda: read_all(owner, "/v1/log", reason="depth"))

    main = main_of(admin, serve, "/review")
    main.get_by_role("link", name="Cascade").click()
    expect(admin.locator(".tree [aria-current]")).to_contain_text("last on deal:1 skipped depth")
    expect(admin.locator(".tree").first.locator("b")).to_have_text(["mail", "late", "last"])
    admin.get_by_role("link", name="Later").click()
    expect(admin.locator(".tree").last).to_contain_text("last on deal:1 skipped depth")
