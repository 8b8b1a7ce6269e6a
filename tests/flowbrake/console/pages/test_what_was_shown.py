"""Work arrives between a page and a click, and two admins race. A button still does just what it showed."""

import pytest
from playwright.sync_api import expect

from flowbrake.console.pages.pressing import LISTED_AT_ONCE
from tests.support.buttons import button, freeze, paused_with, post, sent, tally
from tests.support.console import MAIL, accepted, command, publish, read_all
from tests.support.workers import eventually

pytestmark = pytest.mark.browser

DISCARDED, CANCELED, PAUSED = "canceled/discarded", "canceled/manual", "held/paused"
WAIT = {"do": "wait", "for": "1d"}


def is_paused(owner):
    return bool(owner.get("/v1/workflows/mail").json()["paused"])


def open_the_breaker(owner):
    """It holds three executions of `mail` and two of `other`."""
    accepted(command(owner, "policy.set", policy={"breaker": {"limit": 1, "window": "1h", "paced": 1}}))
    publish(owner)
    publish(owner, id="other", triggers=[{"event": "other"}])
    post(owner, range(4))
    post(owner, range(4, 6), type="other")


@pytest.mark.parametrize(
    ("page", "name", "became", "stays_paused"),
    [
        ("/", "Discard 3", {DISCARDED: 3}, True),
        ("/workflow?id=mail", "Cancel 3 executions", {CANCELED: 3}, True),
        ("/", "Resume and release 3", {"completed": 3}, False),
        ("/workflow?id=mail", "latest for each record (2)", {"completed": 2, DISCARDED: 1}, False),
    ],
    ids=["discard", "cancel", "release", "latest"],
)
def test_what_came_after_the_page_stays_held(admin, owner, serve, page, name, became, stays_paused):
    paused_with(owner, 2, guards={"dedup": "off"})
    post(owner, [2], subject="deal:1")
    freeze(admin, serve.url + page)
    post(owner, [3], subject="deal:1")
    post(owner, range(4, 123))
    button(admin, name).click()
    expect(admin.get_by_role("status")).to_contain_text("the work that was shown, 3 executions")
    assert (tally(owner), is_paused(owner)) == ({**became, PAUSED: 120}, stays_paused)
    expect(button(admin, "elease 120")).to_be_visible()


def test_what_a_resume_left_behind_is_released_under_the_cap(admin, owner, serve):
    paused_with(owner, 1, guards={"hourly_caps": {"email": 3}})
    freeze(admin, serve.url)
    post(owner, range(1, 6))
    button(admin, "Resume and release 1").click()
    admin.get_by_role("button", name="Release 5", exact=True).click()
    expect(admin.get_by_text("reached its cap of 3")).to_be_visible()
    assert tally(owner) == {"completed": 3, "held/rate_cap": 3}


@pytest.mark.parametrize(("name", "became"), [("Release 1", "completed"), ("Discard 1", DISCARDED)])
def test_a_notification_s_buttons_leave_later_work_and_it_still_stands(admin, owner, serve, name, became):
    publish(owner, guards={"old_news": "1d"})
    post(owner, [0], time="2020-01-01T00:00:00Z")
    freeze(admin, f"{serve.url}/notifications")
    post(owner, [1, 2], time="2020-01-01T00:00:00Z")
    button(admin, name).click()
    expect(button(admin, "Release all 2")).to_be_visible()
    assert tally(owner) == {became: 1, "held/old_news": 2}


def test_restart_leaves_what_failed_since(admin, owner, serve):
    accepted(command(owner, "policy.set", policy={"max_steps": 1}))
    publish(owner, steps=MAIL["steps"] * 2)
    post(owner, [0])
    freeze(admin, serve.url)
    post(owner, [1])
    button(admin, "Restart 1 execution").click()
    expect(admin.get_by_text("The restart was accepted")).to_be_visible()
    assert sent(owner) == ["deal:0", "deal:1", "deal:0"]


def test_cancel_on_a_record_covers_one_that_has_moved_on_and_none_that_began_since(admin, owner, serve):
    paused_with(owner, 1, steps=[WAIT], guards={"dedup": "off", "cooldown": "off"})
    admin.goto(f"{serve.url}/explain?workflow=mail&subject=deal:0")
    accepted(command(owner, "workflow.resume", workflow="mail"))
    post(owner, [1], subject="deal:0")
    button(admin, "Cancel 1 execution").click()
    expect(admin.get_by_text("The cancellation was accepted")).to_be_visible()
    assert tally(owner) == {CANCELED: 1, "waiting": 1}


@pytest.mark.parametrize("name", ["Discard 5", "latest for each record", "Re-enable and release 5"])
def test_a_stale_breaker_page_does_nothing(admin, owner, serve, name):
    open_the_breaker(owner)
    freeze(admin, serve.url)
    accepted(command(owner, "breaker.reset"))
    before = tally(owner)
    assert before["held/paced"] >= 3
    button(admin, name).click()
    expect(admin.get_by_role("alert")).to_contain_text("things had changed")
    assert tally(owner) == before


def test_a_stale_resume_does_not_end_a_later_pause(admin, owner, serve):
    paused_with(owner, 0)
    freeze(admin, serve.url)
    for kind in ("workflow.resume", "workflow.pause"):
        accepted(command(owner, kind, workflow="mail"))
    button(admin, "Resume").click()
    expect(admin.get_by_role("alert")).to_contain_text("things had changed")
    assert is_paused(owner)


def test_the_breaker_says_whose_work_it_would_discard_and_stays_open(admin, owner):
    open_the_breaker(owner)
    admin.reload()
    assert "of mail (3), other (2)" in button(admin, "Discard 5").get_attribute("data-confirm")
    button(admin, "Discard these 2 of other").click()
    expect(admin.get_by_role("list", name="Whose work is held")).to_have_text("3 of mail")
    assert tally(owner, workflow="other") == {DISCARDED: 2}
    button(admin, "Discard 3").click()
    expect(button(admin, "Discard")).to_have_count(0)
    expect(admin.get_by_role("heading", name="The breaker is open")).to_be_visible()


def test_resume_under_an_open_breaker_says_that_nothing_is_sent(admin, owner, serve):
    open_the_breaker(owner)
    accepted(command(owner, "workflow.pause", workflow="mail"))
    post(owner, [9])
    admin.goto(f"{serve.url}/workflow?id=mail")
    expect(admin.locator("form", has_text="Resume and release 1")).to_contain_text("the breaker is open")
    button(admin, "Resume and release 1").click()
    expect(admin.get_by_role("alert")).to_contain_text("the breaker is open, so nothing is sent")
    expect(admin.get_by_text("The workflow is resumed")).to_have_count(0)


def test_a_stopped_workspace_releases_what_was_shown_and_can_have_hosts_drop_their_steps(admin, owner, serve):
    publish(owner)
    accepted(command(owner, "workspace.pause"))
    post(owner, [0])
    freeze(admin, serve.url)
    post(owner, [1, 2])
    admin.get_by_label("have hosts drop the earlier steps").check()
    button(admin, "Resume the workspace and release 1").click()
    expect(admin.get_by_role("heading", name="Work is left from when the workspace was stopped")).to_be_visible()
    eventually(lambda: tally(owner) == {"completed": 1, "held/workspace_paused": 2}, "the release")
    assert read_all(owner, "/v1/log", type="workspace.resumed")[0]["data"]["held"] == "discard"


def test_one_bulk_start_is_canceled_alone(admin, owner, serve):
    publish(owner, steps=[WAIT])
    post(owner, [0])
    for count in (5, 7):
        accepted(command(owner, "workflow.start", workflow="mail", subjects=[f"b{count}:{n}" for n in range(count)]))
    admin.goto(f"{serve.url}/workflow?id=mail")
    button(admin, "Cancel this start on 5 records").click()
    expect(admin.get_by_text("7 of 7 unfinished")).to_be_visible()
    expect(button(admin, "Cancel this start")).to_have_count(1)
    assert tally(owner) == {CANCELED: 5, "waiting": 8}


def test_more_than_one_command_can_list_is_covered_whole(admin, owner, serve):
    count = LISTED_AT_ONCE + 1
    paused_with(owner, count, steps=[WAIT])

    def unfinished():
        return {each["reason"]: each["executions"] for each in owner.get("/v1/status").json()["unfinished"]}

    accepted(command(owner, "policy.set", policy={"breaker": "off"}))
    eventually(lambda: unfinished() == {"paused": count}, "all to be held")
    freeze(admin, serve.url)
    post(owner, [count])
    button(admin, f"Resume and release {count:,}").click()
    eventually(lambda: unfinished() == {None: count, "paused": 1}, "the release")
