"""Walks all the pages that can be reached by links: on the demo, and with markup in every field."""

import re
import subprocess
import sys
from collections import Counter
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.console import accepted, command, publish, read_all
from tests.support.runs import EXAMPLES

pytestmark = pytest.mark.browser

PAGES = {"/", "/workflows", "/workflow", "/version", "/start", "/log", "/execution", "/cascade", "/record", "/review"}
PAGES |= {"/explain", "/notifications", "/tokens", "/edit", "/compare"}
MARKUP = "\"'></title></textarea></option></svg><x-injected a=`b`>&amp;{{7*7}}/../?#"
PHONE = {"width": 360, "height": 740}


def walk(tab, url, of_each=3):
    """Goes to a few pages of each kind, and yields at each."""
    ahead, seen, visits = ["/"], set(), Counter()
    while ahead:
        address = ahead.pop(0)
        path = urlsplit(address).path
        if address not in seen and visits[path] < of_each:
            seen.add(address)
            visits[path] += 1
            assert tab.goto(url + address).status == 200, address
            ahead += tab.eval_on_selector_all(
                "a[href^='/']:not(#stale a)", "links => links.map(a => a.getAttribute('href'))"
            )
            yield address
    assert visits.keys() == PAGES


def test_markup_in_any_field_stays_text(tab, serve, owner, workspace):
    trigger = {"event": "tag.added", "where": {"tag": MARKUP}}
    for name, caps in ((f"a{MARKUP}", {}), (f"b{MARKUP}", {}), (f"c{MARKUP}", {"update": 0})):
        definition = {"id": name, "triggers": [trigger], "guards": {"hourly_caps": caps, "max_depth": 1}}
        publish(owner, definition, steps=[{"id": MARKUP, "do": "add_tag", "tag": MARKUP, MARKUP: MARKUP}])
    publish(owner, definition, id=f"a{MARKUP}~v1-1", status="shadow", steps=[{"do": "add_tag", "tag": MARKUP}])
    added = {"type": "tag.added", "data": {"tag": MARKUP}} | dict.fromkeys(("subject", "conversation", "party"), MARKUP)
    owner.post("/v1/events", json=added | {"id": MARKUP, "source": MARKUP}).raise_for_status()
    step = read_all(owner, "/v1/steps")[0]
    owner.post("/v1/events", json=added | {"id": 2, "source": step["source"], "cause": step["cause"]})
    accepted(command(owner, "workflow.start", id=MARKUP, workflow=f"a{MARKUP}", subject=MARKUP))
    command(owner, "workflow.pause", workflow=MARKUP)

    tab.goto(f"{serve.url}/sign-in?token={serve.token('owner', workspace, name='<x-injected>')}")
    showing_it = set()
    for address in walk(tab, serve.url):
        assert tab.locator("x-injected").count() == 0, address
        if "<x-injected" in tab.locator("main").text_content():
            showing_it.add(urlsplit(address).path)
    assert showing_it == PAGES


@pytest.fixture
def demo(tab):
    """The demo's address, with the tab signed in."""
    with subprocess.Popen([sys.executable, EXAMPLES / "demo.py", "--no-browser"], stdout=subprocess.PIPE) as process:
        try:
            link = next(filter(None, (re.search(r"(\S+)/sign-in\S+", line.decode()) for line in process.stdout)))
            tab.goto(link[0])
            yield link[1]
        finally:
            process.terminate()


def test_the_demo_shows_its_troubles_and_fits_a_phone_with_nothing_from_outside(tab, demo):
    expect(tab.get_by_role("heading", name="The breaker is open")).to_be_visible()
    expect(tab.get_by_role("button", name="Resume and release 144")).to_be_visible()
    expect(tab.locator("section", has_text="Slow leaks")).to_contain_text("score-visit")
    for trouble in ("keep-region", "old_news", "503 from billing.example.com", "ceiling"):
        expect(tab.locator("main")).to_contain_text(trouble)
    tab.goto(f"{demo}/compare?workflow=welcome~v1-1")
    expect(tab.locator(".timeline > li").first).to_contain_text("Shadow skipped conditions")

    tab.get_by_role("link", name="Loops").click()
    tab.get_by_role("link", name="Cascade").first.click()
    expect(tab.locator("main li li li li")).to_contain_text("qualify-deal → assign-owner → sync-stage → qualify-deal")

    requests = []
    tab.on("request", lambda request: requests.append(request.url))
    tab.set_viewport_size(PHONE)
    for address in walk(tab, demo, of_each=2):
        assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], address
    assert all(url.startswith(f"{demo}/") for url in requests)
