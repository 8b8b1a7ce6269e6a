"""An admin puts things right in Chromium, and the host gets each step once."""

import pytest
from playwright.sync_api import expect

from tests.support.console import MAIL, accepted, command, event, publish, read_all
from tests.support.workers import eventually

pytestmark = pytest.mark.browser


def press(page, name):
    page.get_by_role("button", name=name).click()


def follow(page, name):
    page.get_by_role("link", name=name).first.click()


def mailed(owner):
    return sorted(step["subject"] for step in read_all(owner, "/v1/steps"))


def states(owner):
    """The last status and reason of each execution."""
    entries = [each["data"] for each in read_all(owner, "/v1/log") if each["type"].startswith("execution.")]
    return list({data["execution"]: (data["status"], data["reason"]) for data in entries}.values())


def wait_until_all_completed(owner, count):
    eventually(lambda: states(owner) == [("completed", None)] * count, "every execution to complete")


def deals(count):
    return [f"deal:{n}" for n in range(count)]


def test_a_cap_pauses_a_workflow_and_resuming_sends_the_held_emails_once(admin, owner):
    publish(owner, guards={"hourly_caps": {"email": 3}})
    owner.post("/v1/events", json=[event(n) for n in range(8)])
    follow(admin, "Notifications")
    expect(admin.get_by_role("heading", name="An hourly cap was reached: mail")).to_be_visible()
    assert mailed(owner) == deals(3)

    admin.get_by_label("Raise the email cap to").fill("50")
    with admin.expect_request("**/actions/resume") as sent:
        press(admin, "Resume and release 5")
    expect(admin.get_by_text("The workflow is resumed.")).to_be_visible()
    expect(admin.get_by_text("mended")).to_be_visible()
    wait_until_all_completed(owner, 8)
    assert mailed(owner) == deals(8)

    # The same form again, as after a double click, is no second command.
    accepted(command(owner, "workflow.pause", workflow="mail"))
    assert admin.request.post(sent.value.url, data=sent.value.post_data, headers=sent.value.all_headers()).ok
    assert len(read_all(owner, "/v1/log", type="workflow.resumed")) == 1


def test_the_breaker_opens_and_re_enabling_by_keyboard_sends_the_held_emails_once(admin, owner):
    accepted(command(owner, "policy.set", policy={"breaker": {"limit": 4, "window": "1h", "paced": 100}}))
    publish(owner)
    owner.post("/v1/events", json=[event(n) for n in range(9)])
    expect(admin.get_by_role("heading", name="The breaker is open")).to_be_visible()  # with no reload
    expect(admin.get_by_role("list", name="The workflows that ran most")).to_contain_text("mail ran 4 times")
    assert mailed(owner) == deals(4)

    for _ in range(30):
        admin.keyboard.press("Tab")
        if admin.locator(":focus").inner_text() == "Re-enable and release 5":
            break
    admin.keyboard.press("Enter")
    expect(admin.get_by_text("The breaker is reset.")).to_be_visible()
    wait_until_all_completed(owner, 9)
    assert mailed(owner) == deals(9)
    assert read_all(owner, "/v1/log", type="breaker.changed")[-1]["data"]["state"] == "half_open"


@pytest.mark.parametrize(
    ("button", "released"), [("Latest for each record (2)", ["e1", "e2"]), ("Discard 3", [])], ids=["latest", "discard"]
)
def test_held_work_is_thinned_or_discarded(admin, owner, serve, button, released):
    publish(owner, guards={"dedup": "off"})
    admin.goto(f"{serve.url}/workflow?id=mail")
    press(admin, "Pause mail")
    expect(admin.get_by_text("Its starts are held until you resume it.")).to_be_visible()
    owner.post("/v1/events", json=[event(0, subject="deal:1"), event(1), event(2)])
    admin.reload()
    press(admin, button)
    eventually(lambda: all(status != "held" for status, _ in states(owner)), "the held work to go")
    assert [step["data"]["event"] for step in read_all(owner, "/v1/steps")] == released
    assert states(owner).count(("canceled", "discarded")) == 3 - len(released)


def test_a_pasted_list_starts_each_record_once_and_a_mistake_loses_none_of_it(admin, owner, serve):
    publish(owner)
    admin.goto(f"{serve.url}/workflow?id=mail")
    follow(admin, "Start…")
    admin.get_by_label("Records").fill("deal:0\r\n\n deal:1 \ndeal:2\ndeal:1")
    admin.get_by_label("Data").fill("{oops")
    press(admin, "Start")
    expect(admin.get_by_role("alert")).to_contain_text("data is not JSON")
    admin.get_by_label("Data").fill("")
    press(admin, "Start")
    wait_until_all_completed(owner, 3)
    assert mailed(owner) == deals(3)


def test_an_execution_is_restarted_and_then_canceled(admin, owner):
    accepted(command(owner, "policy.set", policy={"max_steps": 2}))
    publish(owner, steps=[*MAIL["steps"] * 3, {"do": "wait", "for": "1d"}])
    owner.post("/v1/events", json=event(0))
    follow(admin, "Notifications")
    press(admin, "Restart 1 execution")
    eventually(lambda: states(owner) == [("waiting", None)], "the restart")
    follow(admin, "mail")
    press(admin, "Cancel 1 execution")
    eventually(lambda: states(owner) == [("canceled", "manual")], "the cancellation")
    assert mailed(owner) == ["deal:0"] * 3


def test_an_agent_sees_the_matter_and_no_button(tab, owner, serve, workspace):
    publish(owner, guards={"hourly_caps": {"email": 0}})
    owner.post("/v1/events", json=event(0))
    tab.goto(f"{serve.url}/notifications")
    tab.get_by_label("Token").fill(serve.token("agent", workspace))
    press(tab, "Sign in")
    expect(tab.get_by_text("1 execution held. An admin can resume the workflow.")).to_be_visible()
    expect(tab.get_by_role("button", name="Resume")).to_have_count(0)


def test_a_workflow_over_its_budget_may_be_paused_and_is_mended_by_an_edit(admin, owner):
    publish(owner, conditions={"any": [{"text": {"contains": f"{n}"}} for n in range(1000)]})
    owner.post("/v1/events", json=event(1, data={"text": "x" * 400_000}))
    follow(admin, "Notifications")
    expect(admin.get_by_role("heading", name="A workflow went over its budget: mail")).to_be_visible()
    press(admin, "Pause mail")
    expect(admin.get_by_text("The workflow is paused.")).to_be_visible()
    expect(admin.get_by_text("will fail until the workflow is edited")).to_be_visible()
    expect(admin.get_by_role("button", name="Pause mail")).to_have_count(0)

    publish(owner)
    follow(admin, "Notifications")
    expect(admin.get_by_text("mended")).to_be_visible()
