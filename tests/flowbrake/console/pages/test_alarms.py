"""Work that the adaptive guards hold, in Chromium: what waits for an admin has buttons, and nothing else does."""

import pytest
from playwright.sync_api import expect

from tests.support.console import accepted, command, event, publish, read_all
from tests.support.workers import eventually

pytestmark = pytest.mark.browser

AWKWARD = 'deal:"><x-injected>\n1'
LONG_AGO = "2020-01-01T00:00:00Z"


def adaptive(owner, **policy):
    accepted(command(owner, "policy.set", policy={"preset": "adaptive", "loop": "off", **policy}))


def button(page, name):
    return page.get_by_role("button", name=name)


def held(owner):
    return {each["reason"]: each["executions"] for each in owner.get("/v1/status").json()["unfinished"]}


def stepped(owner):
    return [step["subject"] for step in read_all(owner, "/v1/steps")]


def fight(owner, subjects):
    """One write on each record, and two more held."""
    adaptive(owner, tug_of_war=1)
    steps = [{"do": "update_field", "field": "stage", "value": "won"}]
    publish(owner, id="sync", triggers=[{"event": "field.changed"}], steps=steps)
    change = {"type": "field.changed", "source": "api:erp", "data": {"field": "stage", "old": "won", "new": "open"}}
    owner.post("/v1/events", json=[event(n, subject=each, **change) for n, each in enumerate(subjects * 3)])


def test_each_button_touches_just_the_record_of_its_notification(admin, owner, serve):
    fight(owner, [AWKWARD, "deal:2"])
    for page in ("/", "/workflow?id=sync", "/notifications"):
        admin.goto(serve.url + page)
        expect(admin.get_by_role("heading", name="Another system keeps undoing").first).to_be_visible()
        expect(admin.get_by_text("of deal:2 back 1 times, and api:erp has changed it again")).to_be_visible()
        expect(button(admin, "Release 2 for subject")).to_have_count(2)
        assert admin.locator("x-injected").count() == admin.get_by_text("Nothing is waiting").count() == 0

    button(admin, 'Discard 2 for subject deal:"').click()
    expect(admin.get_by_text("mended")).to_have_count(1)
    assert held(owner) == {"tug_of_war": 2}
    admin.goto(serve.url)
    button(admin, "Release 2 for subject deal:2").click()
    expect(admin.get_by_text("Nothing is waiting for you.")).to_be_visible()
    assert stepped(owner) == [AWKWARD, *["deal:2"] * 3]


def test_records_that_no_notification_names_can_be_mended_too(admin, owner):
    fight(owner, [f"deal:{n}" for n in range(14)])
    admin.reload()
    expect(button(admin, "Discard 2 for subject")).to_have_count(3)
    button(admin, "Discard all 28").click()
    eventually(lambda: held(owner) == {}, "the work to go")


def test_only_the_party_that_floods_waits_for_an_admin(admin, owner, serve):
    adaptive(owner)
    publish(owner, guards={"hourly_caps": {"email": 100}, "party_share": 1})
    owner.post("/v1/events", json=[event(n, party="busy") for n in range(3)])
    admin.reload()
    expect(admin.get_by_text("goes on by itself")).to_be_visible()
    expect(admin.get_by_text("Nothing is waiting for you.")).to_be_visible()

    owner.post("/v1/events", json=[event(n, party="flood") for n in range(10, 41)])
    admin.reload()
    expect(admin.get_by_role("heading", name="One party is flooding a workflow: mail")).to_be_visible()
    expect(button(admin, "Discard")).to_have_text(["Discard 30 for party flood"])
    needs = {each["reason"]: each["needs_admin"] for each in owner.get("/v1/status").json()["unfinished"]}
    assert needs == {"party_flood": True, "party_share": False}
    button(admin, "Discard").click()
    eventually(lambda: held(owner) == {"party_share": 2}, "the flood to go")

    owner.post("/v1/events", json=event(50, party="flood"))  # which is only paced
    admin.goto(f"{serve.url}/notifications")
    expect(admin.get_by_text("mended")).to_be_visible()
    assert [each["needs_admin"] for each in owner.get("/v1/status").json()["unfinished"]] == [False]


def test_paced_work_asks_for_nothing(admin, owner, serve):
    adaptive(owner)
    publish(owner, guards={"hourly_caps": {"email": 1}})
    publish(owner, id="rare", guards={"frequency_cap": {"email": {"limit": 1, "window": "1d"}}})
    owner.post("/v1/events", json=[event(n, party="ann") for n in range(2)] + [event(2)])
    assert held(owner).keys() >= {"cap_paced", "frequency_cap"}
    for page in ("/workflow?id=mail", "/workflow?id=rare", "/"):
        admin.goto(serve.url + page)
        expect(admin.get_by_text("goes on by itself").first).to_be_visible()
        assert admin.locator(".matter").count() == 0
    expect(admin.get_by_text("Nothing is waiting for you.")).to_be_visible()


def test_a_reminder_stands_until_the_work_is_released_or_expires(admin, owner, serve):
    adaptive(owner)
    publish(owner, guards={"hold_for": "6s"})
    publish(owner, id="brief", guards={"hold_for": "400ms"})
    owner.post("/v1/events", json=event(0, time=LONG_AGO))
    # The reminder comes half way, and a longer `hold_for` then keeps the work.
    eventually(lambda: len(read_all(owner, "/v1/notifications")) == 4, "both reminders")
    publish(owner, guards={"hold_for": "1h"})

    admin.reload()
    button(admin.locator("section", has_text="Held work is about to expire: mail"), "Release 1").click()
    eventually(lambda: stepped(owner) == ["deal:0"], "the email")
    admin.goto(f"{serve.url}/notifications")
    expect(admin.locator("article", has_text="about to expire: mail")).to_contain_text("mended")
    expect(admin.locator("article", has_text="about to expire: brief")).to_contain_text("expired")


def test_an_agent_sees_the_evidence_and_no_button(tab, owner, serve, workspace):
    publish(owner, guards={"old_news": "2d"})
    owner.post("/v1/events", json=event(0, time=LONG_AGO))
    tab.goto(f"{serve.url}/sign-in?token={serve.token('agent', workspace)}")
    expect(tab.get_by_text("would write to someone about an event on deal:0")).to_be_visible()
    expect(tab.get_by_text("An admin can switch the preset.")).to_be_visible()
    assert tab.locator("main button").count() == 0


def test_a_form_that_names_too_little_discards_nothing(owner):
    fight(owner, ["deal:1"])
    for only in ("{}", "null", "{", '{"workflow": "sync"}'):
        assert owner.post("/actions/held", data={"held": "discard", "only": only}).status_code == 422
    assert held(owner) == {"tug_of_war": 2}


def test_a_skipped_step_shows_with_its_reason(admin, owner, serve):
    adaptive(owner)
    publish(owner)
    owner.post("/v1/events", json=[event(n, subject="deal:1") for n in range(2)])
    admin.goto(f"{serve.url}/explain?workflow=mail&subject=deal:1")
    expect(admin.get_by_role("heading", name="Its step send_email-1 was skipped (repeats)")).to_be_visible()
    admin.get_by_role("link", name="open this execution").first.click()
    expect(admin.locator(".ran")).to_contain_text("skipped send_email-1 send_email repeats the same event came")


def test_health_counts_what_the_windows_dropped_and_the_switch_keeps_the_policy(admin, owner):
    accepted(command(owner, "policy.set", policy={"cooldown": "5m", "burst": "off", "max_steps": 50}))
    publish(owner, guards={"max_depth": 2}, conditions={"size": 1})
    owner.post("/v1/events", json=[*(event(n, subject="deal:1", data={"size": 1}) for n in range(3)), event(9)])
    admin.reload()
    expect(admin.get_by_role("heading", name="The windows dropped 2 starts")).to_be_visible()
    kept = admin.get_by_role("list", name="Settings that stay").get_by_role("listitem")
    expect(kept).to_have_text(["cooldown: 5m in the policy", "max_depth: 2 in mail"])

    meanwhile = {"cooldown": "5m", "max_steps": 60}
    accepted(command(owner, "policy.set", policy=meanwhile))
    button(admin, "Switch to adaptive").click()
    expect(admin.get_by_text("The policy is changed.")).to_be_visible()
    expect(admin.get_by_text("The windows dropped")).to_have_count(0)
    assert owner.get("/v1/status").json()["policy"] == {**meanwhile, "preset": "adaptive"}
