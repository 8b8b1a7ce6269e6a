"""Results, remembered fields, calendars and schedules, in Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.console import accepted, command, event, publish, read_all
from tests.support.workers import eventually

pytestmark = pytest.mark.browser

ERROR = "<x-injected> `550` no such mailbox"
POLICY = {
    "remember": ["status"],
    "remember_for": "90d",
    "calendars": {"support": {"timezone": "Europe/Berlin", "hours": {"mon-sun": "00:00-24:00"}}},
}


def report(owner, step, **result):
    posted = {"id": step["id"], "type": "step.result", "source": "api:desk", "data": {"step": step["id"], **result}}
    assert owner.post("/v1/events", json=posted).status_code == 202


def test_a_failure_that_names_no_record_shows_wherever_its_execution_does(admin, owner, serve):
    publish(owner, steps=[{"do": "notify"}, {"do": "pick", "from": ["ann"], "save_as": "who"}, {"do": "send_email"}])
    owner.post("/v1/events", json=[event(n) for n in range(5)])
    emails = [step for step in read_all(owner, "/v1/steps") if step["type"] == "step.send_email"]
    for step in emails:
        report(owner, step, ok=False, error=ERROR)
    assert [each["type"] for each in read_all(owner, "/v1/log", subject="deal:0")][-1] == "result.failed"

    admin.reload()
    expect(admin.get_by_role("heading", name="A workflow's steps keep failing: mail")).to_be_visible()
    expect(admin.get_by_text("0 stopped", exact=True)).to_be_visible()
    admin.get_by_role("link", name="5 failures").click()
    expect(admin.locator("td.detail")).to_have_text([ERROR] * 5)
    expect(admin.locator("tbody tr").last).to_contain_text("deal:0")

    execution, cascade = emails[0]["data"]["execution"], emails[0]["data"]["cascade"]
    for page in (f"execution?id={execution}", "record?subject=deal:0", "explain?workflow=mail&subject=deal:0", "log"):
        admin.goto(f"{serve.url}/{page}")
        expect(admin.locator("main")).to_contain_text("completed 1 step failed")
        expect(admin.locator(".ran").first).to_contain_text("ok notify-1")
        expect(admin.locator(".ran").first).to_contain_text(f"failed send_email-1 send_email step_failed {ERROR}")
        assert admin.locator("x-injected").count() == 0
    admin.goto(f"{serve.url}/cascade?id={cascade}")
    expect(admin.locator(".tree")).to_contain_text("completed 1 step failed")


def test_triggers_steps_and_the_policy_are_in_words_and_outlast_the_switch(admin, owner, serve):
    accepted(command(owner, "policy.set", policy=POLICY))
    triggers = [{"when": {"record.status": "pending"}, "for": "72h", "calendar": "support"}, {"schedule": "0 8 * * 1"}]
    attempt = {"do": "try", "action": {"do": "webhook", "url": "https://example.com"}, "else": [{"do": "notify"}]}
    publish(owner, triggers=triggers, mode="single", steps=[attempt])
    owner.post("/v1/events", json=event(0, data={"status": "x" * 9000}))
    admin.reload()
    expect(admin.get_by_role("heading", name="A field is too large to remember")).to_be_visible()
    admin.get_by_role("button", name="Switch to adaptive").click()
    expect(admin.get_by_text("The policy is changed.")).to_be_visible()
    assert owner.get("/v1/status").json()["policy"] == {**POLICY, "preset": "adaptive"}

    admin.goto(f"{serve.url}/workflows")
    for words in ("a record's state, schedule 0 8 * * 1", "idle for 90d", "00:00-24:00, in Europe/Berlin. open now"):
        expect(admin.locator("main")).to_contain_text(words)
    admin.goto(f"{serve.url}/workflow?id=mail")
    for words in (
        'when record.status is "pending", for 72h of open time in the calendar support',
        'the schedule "0 8 * * 1" in UTC next at',
        "single: a start is skipped while",
    ):
        expect(admin.locator(".terms")).to_contain_text(words)
    expect(admin.locator(".program .program b")).to_have_text(["webhook", "notify"])

    accepted(command(owner, "policy.set", policy={}))
    admin.reload()
    expect(admin.locator("section", has_text="would be refused")).to_contain_text("add status to policy.remember")


def test_the_button_works_out_a_running_wait_again(admin, owner, serve):
    publish(owner, steps=[{"do": "wait", "for": "3d"}, {"do": "send_email"}])
    owner.post("/v1/events", json=event(0))
    publish(owner, steps=[{"do": "wait", "for": "1ms"}, {"do": "send_email"}])
    admin.goto(f"{serve.url}/workflow?id=mail")
    admin.get_by_role("button", name="Retime waits").click()
    expect(admin.get_by_text("its running waits are worked out again.")).to_be_visible()
    eventually(lambda: read_all(owner, "/v1/steps"), "the email")
    assert owner.get("/v1/workflows/mail").json()["version"] == 2
