"""Health, banners and notifications say what holds now, and each reader has marks of their own."""

import pytest
from playwright.sync_api import expect

from tests.support.buttons import button, paused_with, post
from tests.support.console import MAIL, accepted, command, event, publish, read_all

pytestmark = pytest.mark.browser


def test_health_shows_a_loop_that_a_guard_keeps_cutting_short_until_one_of_its_workflows_is_paused(admin, owner):
    for id, tag, adds in (("there", "a", "b"), ("back", "b", "a")):
        trigger = {"event": "tag.added", "where": {"tag": tag}}
        publish(owner, id=id, triggers=[trigger], steps=[{"do": "add_tag", "tag": adds}])
    lineage = {}
    for n, tag in enumerate("aba"):
        owner.post("/v1/events", json=event(n, subject="deal:1", type="tag.added", data={"tag": tag}, **lineage))
        lineage = {name: read_all(owner, "/v1/steps")[-1][name] for name in ("source", "cause")}
    admin.reload()
    expect(admin.get_by_role("heading", name="A loop keeps firing: there")).to_be_visible()
    expect(admin.get_by_text("Nothing is waiting")).to_have_count(0)
    button(admin, "Pause back").click()
    expect(admin.get_by_role("heading", name="back is paused")).to_be_visible()
    expect(admin.get_by_text("A loop keeps firing")).to_have_count(0)


def test_an_answer_follows_the_truth_and_does_not_come_back(admin, owner, serve):
    paused_with(owner, 0)
    admin.clock.install()
    admin.goto(f"{serve.url}/workflow?id=mail")
    button(admin, "Resume").click()
    expect(admin.get_by_text("The workflow is resumed")).to_be_visible()
    admin.mouse.move(0, 0)
    accepted(command(owner, "workflow.pause", workflow="mail"))
    admin.clock.fast_forward(5000)
    expect(admin.get_by_text("it has been paused again since")).to_be_visible()
    expect(admin.get_by_text("The workflow is resumed")).to_have_count(0)
    admin.reload()
    expect(admin.locator("#banners .banner")).to_have_count(0)


LONG_AGO = {"time": "2020-01-01T00:00:00Z"}
TROUBLES = {
    "cap": ({"hourly_caps": {"email": 0}}, {}, ("workflow.resume", {"workflow": "mail", "held": "discard"})),
    "breaker": ({"breaker": {"limit": 1}}, {}, ("breaker.reset", {"held": "discard", "to": "closed"})),
    "alarm": ({"old_news": "1d"}, LONG_AGO, ("execution.cancel", {"workflow": "mail"})),
    "failure": ({"max_steps": 1}, {}, ("execution.cancel", {"workflow": "mail"})),
}


@pytest.mark.parametrize(("policy", "attributes", "mend"), TROUBLES.values(), ids=TROUBLES)
def test_a_mended_notification_stays_mended_when_the_trouble_comes_again(admin, owner, serve, policy, attributes, mend):
    accepted(command(owner, "policy.set", policy=policy))
    publish(owner, steps=MAIL["steps"] * 2)
    post(owner, [0, 1], **attributes)
    post(owner, [2], type="time.passes")
    accepted(command(owner, mend[0], **mend[1]))
    post(owner, [3, 4], **attributes)
    admin.goto(f"{serve.url}/notifications")
    expect(admin.locator("article").last).to_contain_text("mended")
    admin.goto(serve.url)
    expect(admin.locator(".matter button").first).to_be_visible()


def test_an_overflow_is_mended_once_there_is_room(admin, owner, serve):
    accepted(command(owner, "policy.set", policy={"max_held": 2}))
    paused_with(owner, 3)
    accepted(command(owner, "held.discard", subject="deal:0"))
    admin.goto(f"{serve.url}/notifications")
    expect(admin.locator("article", has_text="Too much work is held")).to_contain_text("mended")


def test_mark_all_as_read_covers_every_page_for_that_reader_alone(admin, owner, serve, workspace):
    for n in range(32):
        publish(owner, id=f"w{n}", guards={"hourly_caps": {"email": 0}})
    publish(owner, id="late", triggers=[{"event": "late"}], guards={"hourly_caps": {"email": 0}})
    post(owner, [0])
    admin.goto(f"{serve.url}/notifications")
    admin.get_by_role("link", name="Older").click()
    admin.get_by_label("Keep this page up to date").uncheck()
    post(owner, [1], type="late")
    button(admin, "Mark all as read").click()
    expect(admin.locator("#unread")).to_have_text("1 unread")
    assert "33<span" in owner.get("/notifications").text
