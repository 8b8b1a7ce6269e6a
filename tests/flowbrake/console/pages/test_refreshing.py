"""A page says when it is out of date and why, keeps the reader's place, and gives times in the reader's zone."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from tests.support.console import MAIL, accepted, command, event, publish, read_all

pytestmark = pytest.mark.browser


@pytest.fixture
def watcher(admin):
    """The page's timers can be made to fire early."""
    admin.clock.install()
    return admin


def refresh(page):
    with page.expect_request(lambda request: request.resource_type == "fetch"):
        page.clock.fast_forward(5000)


def test_a_page_in_use_says_that_it_has_stopped_refreshing(watcher, owner):
    publish(owner)
    accepted(command(owner, "workflow.pause", workflow="mail"))
    owner.post("/v1/events", json=event(0))
    watcher.reload()
    watcher.get_by_role("button", name="Discard 1").focus()
    owner.post("/v1/events", json=event(1))
    refresh(watcher)
    expect(watcher.get_by_text("stopped refreshing while you use it")).to_be_visible()

    watcher.get_by_role("button", name="Refresh now").click()
    expect(watcher.get_by_role("button", name="Discard 2")).to_be_visible()
    expect(watcher.get_by_text("stopped refreshing while you use it")).to_be_hidden()
    watcher.get_by_label("Keep this page up to date").uncheck()
    expect(watcher.get_by_text("stopped refreshing, as you asked")).to_be_visible()


def test_an_outage_and_an_ended_sign_in_are_told_apart(watcher, serve, workspace):
    watcher.goto(f"{serve.url}/notifications")
    watcher.route("**/notifications", lambda route: route.abort(), times=1)
    refresh(watcher)
    expect(watcher.get_by_text("The console isn't answering")).to_be_visible()

    watcher.request.post(f"{serve.url}/sign-out", headers={"origin": serve.url})
    refresh(watcher)
    expect(watcher.get_by_text("Your sign-in has ended")).to_be_visible()
    expect(watcher.get_by_text("The console isn't answering")).to_be_hidden()
    watcher.get_by_role("link", name="Sign in again").click()
    watcher.get_by_label("Token").fill(serve.token("admin", workspace))
    watcher.get_by_role("button", name="Sign in").click()
    expect(watcher.get_by_role("heading", name="Notifications")).to_be_visible()


def test_a_refresh_keeps_the_place_in_a_graph_on_a_phone(watcher, owner, serve):
    for n in range(3):
        trigger = {"event": "tag.added", "where": {"tag": f"t{n}"}}
        publish(owner, id=f"w{n}", triggers=[trigger], steps=[{"do": "add_tag", "tag": f"t{n + 1}"}])
    watcher.set_viewport_size({"width": 360, "height": 740})
    watcher.goto(f"{serve.url}/workflow?id=w1")
    graph = watcher.get_by_role("group", name="What triggers what")
    top = graph.evaluate("box => (box.scrollIntoView(), box.scrollLeft = 150, scrollY)")
    publish(owner, id="w3", triggers=[{"event": "tag.added", "where": {"tag": "t2"}}])
    refresh(watcher)
    expect(graph).to_contain_text("w3")
    assert graph.evaluate("box => [box.scrollLeft, scrollY]") == [150, top]


def test_the_breaker_s_banner_goes_from_a_page_that_is_not_live(watcher, owner, serve):
    accepted(command(owner, "policy.set", policy={"breaker": {"limit": 1}}))
    publish(owner)
    owner.post("/v1/events", json=[event(0), event(1)])
    watcher.goto(f"{serve.url}/log")
    expect(watcher.get_by_text("The breaker is open")).to_be_visible()
    accepted(command(owner, "breaker.reset", to="closed"))
    refresh(watcher)
    expect(watcher.get_by_text("The breaker is open")).to_be_hidden()


def test_times_are_in_the_reader_s_zone_also_in_sentences_and_on_the_axis(browser, owner, serve, workspace):
    zone = "Asia/Kathmandu"
    publish(owner, steps=[{"do": "wait", "for": "3d"}, *MAIL["steps"]])
    owner.post("/v1/events", json=event(0))
    (entry,) = read_all(owner, "/v1/log", status="waiting")
    began = datetime.fromisoformat(entry["time"]).astimezone(ZoneInfo(zone))
    with browser.new_context(timezone_id=zone) as context:
        page = context.new_page()
        page.goto(f"{serve.url}/sign-in?token={serve.token('agent', workspace)}")
        labels = [text for text in page.locator(".chart text").all_text_contents() if ":" in text]
        assert len(labels) >= 3 and set(labels) <= {"23:45", "05:45", "11:45", "17:45"}
        expect(page.locator("footer")).to_contain_text("Times are in Asia/Kat")

        page.goto(f"{serve.url}/execution?id={entry['data']['execution']}")
        expect(page.locator("main")).to_contain_text(f"until {began + timedelta(days=3):%Y-%m-%d %H:%M:%S}")
        expect(page.locator("main time").first).to_contain_text(f"{began:%H:%M:%S}")
        assert "UTC" not in page.locator("body").inner_text()
